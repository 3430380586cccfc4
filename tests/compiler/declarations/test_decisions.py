import hashlib
import json
import os

import pytest
import rfc8785

from polynb.model.machines import Filling, Retry
from tests.support.edits import assert_only, compiled, edited

DESK = """module desk
audience { public }
enum Kind { Refund, Other }
type Form = { kind: Kind, urgent: bool }
machine Desk {
  state { done: bool = false }
  action Sorted(kind: Kind, conf: Conf)  action Unsorted()  action Cited(rows: Items)
  on Sorted { done' = true }
  on Unsorted { done' = false }
  on Cited { done' = true }
  decision sort(body: Content, orders: Items) -> Kind {
    provider "small"  labels { egress:external }  timeout 2s  audience public
    ok(r) -> Sorted(r.answer, r.conf)
    failed -> Unsorted()
  }
}"""
ROUTED = (
    edited(DESK, 'provider "small"', "route ladder")
    + """
budget purse { cap USD 20 per month }
route ladder {
  tier small provider "p" prices "prices.json" calibration "map.json"
  escalate when conf < 0.8 or failed
  budget purse
}"""
)
NO_ANSWER = ("Sorted(r.answer, r.conf)", "Unsorted()")
PRICED = (
    'provider "small"',
    'provider "small" prices "prices.json" budget purse',
    "enum",
    "budget purse { cap USD 1 per run } enum",
)
PRICES = {
    "v": 1,
    "provider": "p",
    "model": "small-1",
    "currency": "USD",
    "perMillionTokens": {"input": 1_000_000, "output": 5_000_000, "reasoning": 6_000_000},
    "source": "https://p.example/prices",
    "readOn": "2026-01-31",
}
CALIBRATION = {"decision": "sort", "version": 1, "fittedFor": "small-1", "points": [[0, 0], [900, 800]]}


def sealed(fields):
    return {**fields, "digest": "sha256:" + hashlib.sha256(rfc8785.dumps(fields)).hexdigest()}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "prices.json").write_text(json.dumps(PRICES), encoding="utf-8-sig")
    (tmp_path / "map.json").write_text(json.dumps(sealed(CALIBRATION)))
    return tmp_path


def test_a_placeholder_file_gives_one_warning_however_often_it_is_named(folder):
    (folder / "prices.json").write_text(json.dumps({**PRICES, "placeholder": True}))
    tier = '  tier large provider "p" prices "./prices.json" calibration "map.json"\n  escalate when'
    [unit] = compiled(edited(ROUTED, "  escalate when", tier), folder=folder).units
    assert [each.subject for each in unit.diagnostics if "placeholder" in each.message] == ["prices.json"]


def test_a_decision_is_lowered():
    text = edited(DESK, "-> Kind", "-> Form", "r.answer, r.conf", "r.answer.kind, r.margin.urgent")
    decision = compiled(text).model.machines["desk.Desk"].decision("sort")
    assert (decision.kind, decision.risk, decision.retry) == ("decision.sort", "none", Retry(1, timeout_ms=2000))
    assert decision.outcomes[0].fillings == (Filling("kind", ("answer", "kind")), Filling("conf", ("margin", "urgent")))


@pytest.mark.parametrize(
    "case",
    [
        ("PL1201 exactly one", 'provider "small"', ""),
        ("PL1201 exactly one", "timeout", "route r timeout"),
        ("PL1201 `ok(r)`", "ok(r) -> Sorted(r.answer, r.conf)", ""),
        ("PL1201 no `exhausted`", "timeout", "exhausted -> Unsorted() timeout"),
        ("PL6202 `timeout`", "timeout 2s", ""),
        ("PL6202 `failed`", "failed -> Unsorted()", ""),
        ("PL1002", "timeout 2s", "timeout 2s timeout 3s"),
        ("PL6101", "on Unsorted { done' = false }", ""),
        ("PL6833", "audience public", "audience staff"),
        ("PL1101", "-> Kind", "-> int"),
        ("PL1101", "-> Kind", "-> Form", "urgent: bool", "urgent: string"),
        ("PL1201 cannot hold", "-> Kind", "-> Principal"),
        ("PL1201 cannot hold", "-> Kind", "-> map<Kind, bool>"),
        ("PL1001", "-> Kind", "-> Kidn"),
        ("ok", "-> Kind", "-> Content", *NO_ANSWER),
        ("ok", "-> Kind", "-> 0..5", "kind: Kind, conf", "kind: 0..5, conf"),
        ("PL1201 exactly", "-> Kind", "-> 0..5", "kind: Kind, conf", "kind: 0..6, conf"),
        ("PL1201 needs a `band`", "-> Kind", "-> Tri", *NO_ANSWER),
        ("ok", "-> Kind {", "-> Tri { band 0.3..0.7", *NO_ANSWER),
        ("PL1201 upward", "-> Kind {", "-> Tri { band 0.7..0.3", *NO_ANSWER),
        ("PL1201 `r.conf.kind`", "-> Kind", "-> Form", "r.answer", "r.answer.kind"),
        ("PL1001 did you mean `r.answer`?", "r.answer", "r.anser"),
        ("PL1201 needs a value", ", r.conf", ""),
        ("PL1001", NO_ANSWER[0], "Cited(r.cites)"),
        ("ok", NO_ANSWER[0], "Cited(r.cites) cites orders"),
        ("PL1201 `Items`", "timeout", "cites body timeout"),
        ("ok", *PRICED),
        ("PL1001 no budget", *PRICED[:2]),
        ("PL6845", *PRICED, "USD 1", "USD 0.009"),
    ],
    ids=str,
)
def test_decision_rule(case, folder):
    assert_only(case[0], edited(DESK, *case[1:]), folder=folder)


@pytest.mark.parametrize(
    "case",
    [
        ("ok",),
        ("PL1001 did you mean `ladder`?", "route ladder  ", "route lader "),
        ("PL1201 only with `provider`", "timeout", 'prices "prices.json" budget purse timeout'),
        ("PL1201 record", "-> Kind", "-> Form", *NO_ANSWER),
        ("PL6839", "-> Kind", "-> Content", *NO_ANSWER),
        ("PL6839", "timeout", "cites orders timeout"),
        (
            "PL1201 already serves",
            "decision sort",
            "decision b() -> bool { route ladder timeout 1s ok(r) -> Unsorted() failed -> Unsorted() } decision sort",
        ),
        ("PL1201 needs `tier`", "tier small", "//"),
        ("PL1201 needs `escalate when`", "escalate when", "//"),
        ("PL1201 needs `budget`", "  budget purse", ""),
        ("PL1001 no budget", "  budget purse", "  budget wallet"),
        ("PL1002", "escalate", 'tier small provider "p" prices "prices.json" escalate'),
        ("PL6841", "escalate", 'tier large provider "p" prices "prices.json" escalate'),
        ("ok", ' calibration "map.json"', "", "conf < 0.8 or", ""),
        ("PL1201 between 0 and 1", "0.8", "80"),
        ("PL1001 does not exist", "prices.json", "absent.json"),
        ("PL1001 is a folder", "map.json", "."),
        ("PL1001", "map.json", "a\\u0000b"),
        ("PL1001", "map.json", "a" * 300),
        ("PL1201 needs a cap", "cap USD 20 per month", ""),
        ("PL1201 above zero", "USD 20", "USD 0.0"),
        ("PL1002", "per month", "per month on exhausted deny on exhausted escalate"),
        ("PL6844", "USD", "EUR"),
        ("PL6844", "per month", "per month cap EUR 1 per day"),
        # 4,000 tokens at 1 USD a million, and 1,000 at the dearest other price of 6, come to 0.01 USD.
        ("ok", "per month", "per month cap USD 0.01 per run"),
        ("PL6845 reserves 0.010001 USD", "USD 20", "USD 0.01", '"map.json"', '"map.json" max input tokens 4001'),
        ("ok", "USD 20", "USD 0.005", '"map.json"', '"map.json" max tokens 100'),
    ],
    ids=str,
)
def test_route_rule(case, folder):
    assert_only(case[0], edited(ROUTED, *case[1:]), folder=folder)


@pytest.mark.parametrize(
    ("expected", "name", "content"),
    [
        ("PL6843", "prices", {**PRICES, "source": "http://p.example"}),
        ("PL6843", "prices", {key: value for key, value in PRICES.items() if key != "source"}),
        ("PL6843", "prices", {**PRICES, "readOn": "2026-02-31"}),
        ("PL6842", "prices", {**PRICES, "model": "small-2"}),
        ("PL1201 `output`", "prices", {**PRICES, "perMillionTokens": {"input": 1}}),
        ("PL1201", "prices", {**PRICES, "perMillionTokens": {"input": -1, "output": 1}}),
        ("PL1201", "prices", {**PRICES, "v": 2}),
        ("ok", "prices", {**PRICES, "perMillionTokens": {"input": 1.5e6, "output": 0}, "note": [0.5, 1e300]}),
        ("ok", "prices", {**PRICES, "source": "HTTPS://P.EXAMPLE", "readOn": "2026-01-31T09:00:00Z"}),
        ("ok", "prices", json.dumps(PRICES, indent="\t").replace("\n", "\r\n").encode()),
        ("PL6843 `source` and no date", "prices", {**PRICES, "source": None, "readOn": None}),
        ("PL6843 in the wrong form", "prices", {**PRICES, "readOn": 20260131}),
        ("PL6843 in the wrong form", "prices", {**PRICES, "readOn": "25/12/2026"}),
        ("PL1201 millionths", "prices", {**PRICES, "perMillionTokens": {"input": 0.15, "output": 1}}),
        ("PL1201 millionths", "prices", {**PRICES, "perMillionTokens": {"input": True, "output": 1}}),
        ("PL1201 millionths", "prices", {**PRICES, "perMillionTokens": {"input": 2**53, "output": 1}}),
        ("PL1201 malformed", "prices", {**PRICES, "note": float("nan")}),
        ("PL1201 malformed", "prices", {**PRICES, "model": "\ud800"}),
        ("PL1201 more than once", "prices", json.dumps(PRICES).replace("{", '{"currency": "EUR", ', 1).encode()),
        ("PL1201 line 2, column 1", "prices", b'{"v": 1,\n]'),
        ("PL1201 thousandths", "map", sealed({**CALIBRATION, "points": [[0, 0], [0.9, 0.8]]})),
        ("PL1201 malformed", "prices", []),
        ("PL1201 malformed", "prices", b"{"),
        ("PL1201 malformed", "prices", b"\xff"),
        pytest.param("PL1201 malformed", "prices", b"[" * 100_000, id="deep"),
        pytest.param("PL0902", "prices", b" " * 5_000_000, id="large"),
        ("PL1201 `digest`", "map", {**sealed(CALIBRATION), "version": 2}),
        ("PL1201 `digest`", "map", CALIBRATION),
        ("PL1201 malformed", "map", {**sealed(CALIBRATION), "version": 2**60}),
        ("PL1201 rise", "map", sealed({**CALIBRATION, "points": [[0, 500], [900, 400]]})),
        ("PL1201", "map", sealed({**CALIBRATION, "points": [[0, 1001]]})),
    ],
)
def test_file_rule(expected, name, content, folder):
    (folder / f"{name}.json").write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
    assert_only(expected, ROUTED, folder=folder)


@pytest.mark.parametrize(
    ("words", "files", "edits"),
    [
        (None, {}, ()),
        (None, {"map": sealed({**CALIBRATION, "decision": "desk.Desk.sort"})}, ()),
        ("decision 'rank'", {"map": sealed({**CALIBRATION, "decision": "rank"})}, ()),
        ("every confidence is 0", {"map": sealed({**CALIBRATION, "points": []})}, ()),
        ("0.000015 USD", {"prices": {**PRICES, "perMillionTokens": {"input": 3, "output": 15}}}, ()),
        ("0 tokens", {}, ('"map.json"', '"map.json" max tokens 0')),
    ],
)
def test_what_is_valid_but_hardly_meant_earns_a_warning(words, files, edits, folder):
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    [unit] = compiled(edited(ROUTED, *edits), folder=folder).units
    assert [(found.severity, words in found.message) for found in unit.diagnostics] == [("warning", True)] * bool(words)


def test_a_pipe_in_place_of_a_file_is_not_opened(folder):
    os.mkfifo(folder / "pipe")
    assert_only("PL1001 a pipe", edited(ROUTED, "map.json", "pipe"), folder=folder)
