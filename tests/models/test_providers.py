"""The real SDKs, against HTTP servers on 127.0.0.1 that answer as the services do."""

import json
import logging
import math

import pytest

from polynb.adapters.providers.anthropic_messages import Anthropic
from polynb.adapters.providers.openai_compatible import OpenAICompatible
from polynb.adapters.standins.server import Answer, StandIn
from polynb.runtime.models.questions import Question
from tests.models.desk import ANSWERED, COST, FAILED, RESERVATION, Desk, text_of
from tests.support.stores import no_store, on_both

pytestmark = on_both

KEY, BODY = "key-MARKER", 'body-MARKER "}, "answer": "B"'
SPAM = '{"answer": "A"}'


def token(text, share=1.0, rivals=()):
    listed = [{"token": each, "logprob": math.log(p)} for each, p in {text: share, **dict(rivals)}.items()]
    return listed[0] | {"top_logprobs": listed}


class OpenAIServer(StandIn):
    path, limit, cut, refused = "/v1/chat/completions", "max_completion_tokens", "length", "content_filter"

    def provider(self, **options):
        return OpenAICompatible("small-1", base_url=f"{self.url}/v1", api_key=KEY, **options)

    def body(self, text=SPAM, end="stop", tokens=None, cached=0):
        choice = {"message": {"content": text}, "finish_reason": end, "logprobs": tokens and {"content": tokens}}
        usage = {"prompt_tokens": 100 + cached, "completion_tokens": 10}
        usage["prompt_tokens_details"] = {"cached_tokens": cached}
        return {"model": "small-1", "choices": [choice], "usage": usage}

    def _respond(self, request):
        return Answer(200, self.body())


class AnthropicServer(OpenAIServer):
    path, limit, cut, refused = "/v1/messages", "max_tokens", "max_tokens", "refusal"

    def provider(self, **options):
        return Anthropic("small-1", base_url=self.url, api_key=KEY, **options)

    def body(self, text=SPAM, end="end_turn", cached=None):
        usage = {"input_tokens": 100, "output_tokens": 10, "cache_read_input_tokens": cached}
        usage["cache_creation_input_tokens"] = None
        return {"model": "small-1", "content": [{"type": "text", "text": text}], "stop_reason": end, "usage": usage}


@pytest.fixture(params=[OpenAIServer, AnthropicServer])
def server(request, caplog):
    for name in (None, "openai", "anthropic", "httpx2", "httpcore2"):
        caplog.set_level(logging.DEBUG, name)
    with request.param() as server:
        yield server
    assert not [each for each in caplog.get_records("call") if "MARKER" in each.getMessage()]


def asked(server, text=BODY, timeout="10s"):
    desk = Desk(text_of(timeout=timeout))
    desk.provide("small", server.provider())
    end = desk.ask(text=text)
    assert "MARKER" not in str(desk.rows("events"))
    desk.assert_sound()
    return end, desk.reasons()[0], desk.money()[0][0], len(server.requests)


def test_one_call_is_one_request_with_the_body_as_data(server):
    server.answer_with(200, server.body(cached=50))
    assert asked(server) == (ANSWERED, None, COST + 5, 1)
    [request] = server.requests
    sent = request.json()
    assert (request.path, sent[server.limit], request.bearer or request.headers["x-api-key"]) == (server.path, 100, KEY)
    assert json.loads(sent["messages"].pop()["content"]) == {"text": BODY}
    assert "MARKER" not in str(sent) + repr(server.provider())


ERROR = {"error": {"message": f"{KEY} {BODY}"}}
FAULTS = {
    "not JSON": (lambda s: s.answer_with(200, b"<html>MARKER"), "malformed", RESERVATION),
    "deep": (lambda s: s.answer_with(200, b'{"x":' + b"[" * 100_000), "malformed", RESERVATION),
    "prose": (lambda s: s.answer_with(200, s.body(f"MARKER {SPAM}")), "malformed", COST),
    "no such answer": (lambda s: s.answer_with(200, s.body('{"answer": "Z"}')), "malformed", COST),
    "no usage": (lambda s: s.answer_with(200, s.body() | {"usage": None}), None, RESERVATION),
    "cut off": (lambda s: s.answer_with(200, s.body(end=s.cut)), "cut-off", COST),
    "refusing": (lambda s: s.answer_with(200, s.body(end=s.refused)), "refusal", COST),
    "half sent": (lambda s: s.answer_with(200, b'{"id', {"Content-Length": "99"}), "answer-lost", RESERVATION),
    "lost": (lambda s: s.lose_answer(), "answer-lost", RESERVATION),
    "rate limit": (lambda s: s.answer_with(429, ERROR, {"x-should-retry": "true"}), "rate-limited", 0),
    "bad key": (lambda s: s.answer_with(401, ERROR), "rejected", 0),
    "overloaded": (lambda s: s.answer_with(529, ERROR), "server-error", RESERVATION),
    "redirect": (lambda s: s.answer_with(307, b"", {"Location": f"{s.url}/elsewhere"}), "redirected", 0),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_answer_fails_with_the_right_charge(server, fault, caplog):
    arrange, reason, spent = FAULTS[fault]
    arrange(server)
    assert asked(server) == (FAILED if reason else ANSWERED, reason, spent, 1)
    assert caplog.text.count(f"has no answer to `sort`: {reason}") == bool(reason)


@pytest.mark.parametrize(("key", "warnings"), [("sort", 0), ("srot", 1)])
def test_a_decision_that_the_instructions_lack_is_named(server, caplog, key, warnings):
    desk = Desk()
    desk.provide("small", server.provider(instructions={key: "Sort it."}))
    assert desk.ask() == ANSWERED
    assert caplog.text.count("has no instructions for `sort`") == warnings


@no_store
def test_settings_that_could_not_be_sent_are_refused_at_once(server):
    for name, value in [("extra_body", {"a": {1}}), ("extra_body", ["ab"]), ("instructions", {"sort": ["a"]})]:
        with pytest.raises(TypeError, match=name):
            server.provider(**{name: value})


def test_a_slow_answer(server):
    server.delay_answer(60)
    assert asked(server, timeout="200ms")[:3] == (FAILED, "timeout", RESERVATION)


@pytest.mark.parametrize(
    ("text", "reason"), [("word " * 1000, "too-long"), (b"\xff", "not-text")], ids=["long", "bytes"]
)
def test_what_is_never_sent_costs_nothing(server, text, reason):
    assert asked(server, text) == (FAILED, reason, 0, 0)


def test_a_server_that_is_down(server):
    server.close()
    assert asked(server) == (FAILED, "unreachable", 0, 0)


@no_store
def test_a_request_cannot_be_widened(server):
    with pytest.raises(ValueError, match="cannot set max_tokens"):
        server.provider(extra_body={"max_tokens": 10**6})


@pytest.mark.parametrize(
    ("answers", "tokens", "shares"),
    [
        ("xyz", [token('{"answer": "'), token("A", 0.6, {"B": 0.2, "And": 0.1}), token('"}')], {"x": 0.75, "y": 0.25}),
        ("xyz", [token('{"answer":'), token('"B"', 0.5, {'"B': 0.3, ' "C': 0.2}), token("}")], {"y": 0.8, "z": 0.2}),
        ("xyz", [token('{"answer": "'), token("A", 0.3), token('"}')], {"x": 0.5}),
        (range(501), [token('{"answer":'), token(" 4", 0.8), token("0", 0.5), token("}", 0.5, {"0": 0.5})], {40: 0.2}),
    ],
    ids=["normalised", "joined to a quote", "no rival listed", "a number"],
)
@no_store
def test_confidence_comes_from_logprobs(answers, tokens, shares):
    with OpenAIServer() as server:
        server.answer_with(200, server.body("".join(each["token"] for each in tokens), tokens=tokens))
        reply = server.provider()(Question("d", {}, {}, {}, answers))
    assert reply["distribution"] == pytest.approx(shares)


@no_store
def test_a_record_that_cites_with_a_stated_confidence():
    items, answers = {"rows": [{"id": "o-1"}, {"id": "o-2"}]}, {"amount": range(501), "urgent": (True, False)}
    said = {"amount": 40, "urgent": "B", "amount-confidence": 90, "urgent-confidence": 60, "cited-items": [2]}
    with AnthropicServer() as server:
        server.answer_with(200, server.body(json.dumps(said)))
        reply = server.provider(stated_confidence=True)(Question("d", {}, {}, items, answers, "rows"))
    assert (reply["answer"], reply["cites"]) == ({"amount": 40, "urgent": False}, ["o-2"])
    assert reply["distribution"] == {"amount": {40: 0.9}, "urgent": {False: 0.6}}
    assert server.requests[0].json()["output_config"]["format"]["schema"]["required"] == list(said)
