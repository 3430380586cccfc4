from contextlib import suppress

import pytest

import polynb
from polynb.handler import PermanentError, Response, TransportError
from polynb.runtime.capabilities.transports import with_defaults
from tests.capabilities.errand import KEYED, LOCAL, REFUNDS, WEB, Errand
from tests.support.stores import no_store, on_both

pytestmark = on_both

CALLS = {
    "egress.get": lambda caps: caps.egress.get(REFUNDS),
    "egress.post": lambda caps: caps.egress.post(REFUNDS),
    "api.get": lambda caps: caps.api.get(REFUNDS),
    "api.post": lambda caps: caps.api.post(REFUNDS),
    "store.read": lambda caps: caps.store.read("orders", "k"),
    "store.write": lambda caps: caps.store.write("orders", "k", 1),
    "secrets.get": lambda caps: caps.secrets.get("PAY_KEY"),
    "exec.run": lambda caps: caps.exec.run(["lp", "a"]),
}
ALL = """labels { egress:public, read:store, write:store, read:private, exec }  class none
    targets { egress: "https://pay.example/", store: "orders", secrets: "PAY_KEY", exec: "lp" }"""


@pytest.mark.parametrize(
    ("lines", "granted"),
    [
        (WEB, ["egress.get", "egress.post"]),
        (LOCAL, ["store.read", "store.write", "secrets.get", "exec.run"]),
        ('labels { read:store }  targets { store: "orders" }', ["store.read"]),
        ('labels { write:store }  targets { store: "orders" }', ["store.write"]),
        ("labels { egress:external, exec, read:private, write:store, admin }  class none", []),
    ],
)
def test_a_call_needs_its_label_and_its_target(lines, granted):
    errand = Errand(lines)
    results = errand.each(*CALLS.values())
    assert [name for name, each in zip(CALLS, results, strict=True) if not isinstance(each, str)] == granted
    assert (len(errand.sent), len(errand.rows("audit"))) == (len(granted), len(CALLS) - len(granted))


def test_a_name_must_be_a_target_of_its_own_kind():
    errand = Errand(LOCAL)
    results = errand.each(
        lambda caps: caps.store.read("orders/../keys", "k"),
        lambda caps: caps.store.write("PAY_KEY", "k", 1),
        lambda caps: caps.secrets.get("PAY_KEY_2"),
        lambda caps: caps.exec.run(["./lp"]),
        lambda caps: caps.exec.run("lp; id"),
        lambda caps: caps.exec.run([]),
    )
    assert (results, errand.sent) == (["outside-targets"] * 4 + ["malformed-command"] * 2, [])


def test_an_attempt_that_is_over_has_no_capabilities():
    errand, kept = Errand(ALL), []
    calls = [call for name, call in CALLS.items() if not name.startswith("api")]

    def act(caps):
        kept.append(caps)
        if len(kept) == 1:
            errand.clock.advance(5001)
        for call in calls:
            with pytest.raises(polynb.handler.CapabilityRefused):
                call(kept[0])

    assert errand.perform(act) == "ok"
    assert [row.reason for row in errand.rows("audit")] == ["timed-out"] * 6 + ["ended"] * 6
    assert (errand.sent, len(kept)) == ([], 2)


def test_a_call_has_what_is_left_of_the_lease():
    errand = Errand(WEB)
    errand.each(lambda caps: errand.clock.advance(3500), CALLS["egress.get"])
    assert errand.sent[0].timeout == 1.5


def test_the_key_is_the_intent_and_serves_one_write():
    errand, own = Errand(KEYED), {"Idempotency-Key": "a", "IDEMPOTENCY-KEY": "b", "idempotency_key": "c"}
    results = errand.each(
        lambda caps: caps.egress.post("https://evil.example/"),
        lambda caps: caps.egress.post(REFUNDS, headers=own).status,
        lambda caps: caps.egress.get(REFUNDS, headers=own).status,
        CALLS["egress.post"],
    )
    assert results == ["outside-targets", 200, 200, "second-write"]
    intent = errand.events("outcome")[0]["intent"]
    assert [request.headers for request in errand.sent] == [{"idempotency-key": intent}, {}]


def test_headers_cannot_redirect_a_request_or_show_a_secret():
    errand = Errand(
        WEB, Response(200, {"Set-Cookie": "a", "AUTHORIZATION": "b", "Proxy-Authorization": "c", "ETag": "d"})
    )
    reserved = [{"hOsT": "evil.example"}, {"Content-Length": "0"}, {"X_HTTP_Method_Override": "POST"}]
    malformed = [{"Host ": "a"}, {"a": "b\r\nHost: c"}, {"a": "b\n"}, {"a": 1}]
    tried = [*reserved, *malformed, {"Authorization": "Bearer own"}]
    results = errand.each(*(lambda caps, each=each: caps.egress.get(REFUNDS, headers=each).headers for each in tried))
    assert results == ["reserved-header"] * 3 + ["malformed-header"] * 4 + [{"etag": "d"}]
    assert [request.headers for request in errand.sent] == [{"authorization": "Bearer own"}]


@pytest.mark.parametrize("fault", [OSError(), KeyboardInterrupt()], ids=["error", "crash"])
@pytest.mark.parametrize(
    ("call", "times"), [("store.write", 1), ("exec.run", 1), ("store.read", 2), ("egress.post", 2)]
)
def test_a_write_with_no_key_is_not_retried_after_a_restart_either(address, call, times, fault):
    with Errand(ALL, fault, store=address) as first, suppress(KeyboardInterrupt):
        first.perform(CALLS[call])
    with Errand(ALL, store=address, clock=first.clock) as second:
        second.bind("go", lambda payload, caps, ctx: CALLS[call](caps))
        assert (second.drain(), len(first.sent + second.sent)) == ("ok" if times == 2 else "exhausted", times)


@pytest.mark.parametrize(
    ("calls", "answers", "end"),
    [
        (["egress.get"], [OSError()], "failed"),
        (["egress.post"], [Response(402)], "failed"),
        (["egress.post"], [Response(200)], "failed"),
        (["egress.post", "egress.post"], [Response(404), Response(400)], "failed"),
        (["store.write"], [PermanentError()], "failed"),
        (["exec.run"], [(1, b"", b"")], "failed"),
        (["egress.post"], [Response(503)], "exhausted"),
        (["egress.post"], [OSError()], "exhausted"),
        (["egress.post", "egress.post"], [Response(200), Response(400)], "exhausted"),
        (["egress.post", "egress.get"], [Response(200), Response(404)], "exhausted"),
        (["egress.post"], [Response(303, {"location": "/done"}), Response(404)], "exhausted"),
        (["store.write"], [None], "exhausted"),
        (["exec.run"], [(-9, b"", b"")], "exhausted"),
    ],
)
def test_a_refusal_is_failed_only_if_no_write_may_have_landed(calls, answers, end):
    def act(caps):
        for call in calls:
            with suppress(TransportError):
                CALLS[call](caps)
        raise PermanentError

    errand = Errand(ALL, *answers)
    assert (errand.perform(act), len(errand.sent)) == (end, len(answers))


def test_a_missing_transport_is_named(caplog):
    errand = Errand(LOCAL)
    errand.kernel.transports = with_defaults({"http": None})
    assert errand.perform(CALLS["store.read"]) == "exhausted"
    assert 'there is no `store` transport; pass `transports={"store": …}`' in caplog.text
    assert "test_guard.py" in caplog.messages[-1]


@no_store
def test_transports_of_the_wrong_kind_are_refused():
    async def later(request):
        pass

    for wrong in [{"htp": print}, {"http": "https://a.example"}, {"store": {}}, {"http": later}]:
        with pytest.raises(polynb.Refusal, match="PL6408"):
            with_defaults(wrong)
    with pytest.raises(TypeError, match="transports must be a dict"):
        polynb.load(transports=print)
