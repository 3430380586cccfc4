"""The harness's real providers, with their SDKs, against a stand-in on 127.0.0.1."""

import json

import pytest

from examples.harness.__main__ import KEY, main
from examples.harness.accounting import Billed, Meter
from examples.harness.host import HERE
from examples.harness.interfaces import Edit, Finish, Message, Receipt, Reply, Usage
from examples.harness.live import LiveAgent, anthropic_chat, openai_chat
from polynb.adapters.standins.server import StandIn
from tests.support.system import require_program

TRANSCRIPT = [Message("user", "Fix «it»"), Message("assistant", '{"type":"Finish"}'), Message("user", "It failed.")]


def anthropic_answer(text, whole):
    usage = {"input_tokens": 10, "output_tokens": 5, "cache_read_input_tokens": 70, "cache_creation_input_tokens": 20}
    stop = "end_turn" if whole else "max_tokens"
    return {"type": "message", "content": [{"type": "text", "text": text}], "stop_reason": stop, "usage": usage}


def openai_answer(text, whole):
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 70}}
    return {"choices": [{"message": {"content": text}, "finish_reason": "stop" if whole else "length"}], "usage": usage}


class Model(StandIn):
    def __init__(self, chat, answer, usage):
        super().__init__()
        self.answer, self.usage = answer, usage
        options = {"base_url": self.url, "api_key": "key"}
        self.agent = LiveAgent(chat("large", **options), chat("small", **options))

    def says(self, text, whole=True):
        self.answer_with(200, self.answer(text, whole))

    def _respond(self, request):
        raise AssertionError(f"the test has no answer for {request.path}")


@pytest.fixture(
    scope="module",
    params=[(anthropic_chat, anthropic_answer, Usage(10, 5, 70, 20)), (openai_chat, openai_answer, Usage(30, 5, 70))],
    ids=["anthropic", "openai"],
)
def model(request):
    with Model(*request.param) as server:
        yield server


@pytest.mark.parametrize("fusion", [False, True])
def test_it_sends_the_transcript_and_reads_a_tool_and_its_usage(model, fusion):
    model.says('So:\n```json\n{"type": "Edit", "path": "a.py", "text": "x = {}"}\n```')
    assert model.agent.act(TRANSCRIPT, fusion) == Reply(Edit("a.py", "x = {}"), model.usage)
    sent = model.requests[-1].json()
    assert [Message(each["role"], each["content"]) for each in sent["messages"][-3:]] == TRANSCRIPT
    assert (sent["model"], sent.get("max_tokens") or sent["max_completion_tokens"]) == ("large", 4000)
    assert ('"then"' in (sent.get("system") or sent["messages"][0]["content"])) == fusion


@pytest.mark.parametrize(
    ("text", "whole"), [('{"type": "Finish"}', False), ("Done!", True), ('{"type": "Fly"}', True), ('{"ty', True)]
)
def test_an_answer_that_is_cut_off_or_unreadable_is_no_tool_but_is_billed(model, text, whole):
    model.says(text, whole)
    assert model.agent.act(TRANSCRIPT, False) == Reply(None, model.usage)


def test_the_main_model_summarises_and_the_cheap_one_reduces(model):
    model.says("So far, so good.")
    model.says('{"status": 1, "quotes": ["boom"], "digest": "abc"}')
    assert model.agent.summarise(TRANSCRIPT).value == "So far, so good."
    assert model.agent.reduce("a boom", 1, "abc").value == Receipt(1, ["boom"], "abc")
    assert [each.json()["model"] for each in model.requests[-2:]] == ["large", "small"]


def test_a_failed_call_is_not_retried_and_is_on_the_bill(model):
    model.answer_with(500, {"error": {"message": "sorry"}})
    model.says('{"type": "Finish"}')
    meter = Meter(model.agent)
    with pytest.raises(Exception, match="sorry"):
        meter.act(TRANSCRIPT, False)
    assert meter.act(TRANSCRIPT, False).value == Finish()
    assert meter.bill == [Billed("act", None, "InternalServerError"), Billed("act", model.usage)]


def test_a_redirect_is_not_followed(model):
    model.answer_with(307, headers={"Location": f"{model.url}/elsewhere"})
    with pytest.raises(Exception, match="307"):
        model.agent.act(TRANSCRIPT, False)
    assert model.requests[-1].path != "/elsewhere"


def test_one_option_puts_a_real_provider_and_its_prices_behind_the_machines(tmp_path, monkeypatch, capsys):
    require_program("bwrap")
    monkeypatch.setenv(KEY, "my-key\n")
    tests = "import done, unittest\nclass T(unittest.TestCase):\n  def test(self): assert done.x == 1"
    (tmp_path / "t.toml").write_text(f"[[stages]]\ngoal = 'Set done.x.'\ntests = {json.dumps(tests)}")
    for name in ("agent.json", "reducer.json"):
        mine = {"model": "mine", "perMillionTokens": {"input": 1_000_000, "output": 2_000_000, "cacheRead": 100_000}}
        (tmp_path / name).write_text(json.dumps(json.loads((HERE / "prices" / name).read_text()) | mine))
    with Model(openai_chat, openai_answer, None) as server:
        server.says('{"type": "Finish"}', whole=False)
        server.says('{"type": "Edit", "path": "done.py", "text": "x = 1"}')
        server.says('{"type": "Finish"}')
        server.answer_with(500)
        main(["--provider", "openai", "--base-url", server.url, "--prices", str(tmp_path), "--tasks", str(tmp_path)])
    assert [(each.bearer, each.json()["model"]) for each in server.requests] == [("my-key", "mine")] * 4
    out = " ".join(capsys.readouterr().out.split())
    assert "t off 1/1 - 3 0/0 0 0 0/0 0.000141 t on 0/1 Model 1" in out  # three times 30 + 10 + 7
    assert "3 of 4 charges match the provider's usage t, on, call 1 (InternalServerError): charged 0.048000" in out
