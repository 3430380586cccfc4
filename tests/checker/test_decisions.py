"""Ungated answers, early adjudications and disclosed values, on programs whose answers were worked out by reasoning."""

import pytest

import polynb
from tests.support.edits import edited

DESK = """module desk
enum Kind { Refund, Other, Spam }
type Form = { kind: Kind, urgent: bool }
service machine Desk {
  state { n: 0..2 = 0 }
  action Sorted(kind: Kind, conf: Conf)
  action Unsorted()
  action Later()
  decision sort() -> Kind { provider "p"  labels { egress:external }  timeout 2s
    ok(r) -> Sorted(r.answer, r.conf)  failed -> Unsorted() }
  effect pay() { labels { write:store }  class compensable }
  on Sorted { n' = (n + 1) % 3  if kind is Refund && conf >= 0.8 { emit pay() } }
  on Unsorted { n' = (n + 1) % 3 }
  on Later { n' = (n + 1) % 3 }
}"""
GATE = "kind is Refund && conf >= 0.8"
MARGIN = ("conf: Conf", "conf: Conf, margin: Conf", "r.conf", "r.conf, r.margin")
TRI = ("-> Kind {", "-> Tri { band 0.3..0.7", "Sorted(kind: Kind", "Sorted(kind: Tri")
BY_FIELD = ("-> Kind", "-> Form", "conf: Conf", "urgent: bool, conf: Conf")
BY_FIELD += ("r.answer, r.conf", "r.answer.kind, r.answer.urgent, r.conf.kind")
WHOLE = ("-> Kind", "-> Form", "Sorted(kind: Kind", "Sorted(form: Form", "r.conf", "r.conf.urgent")
ADJUDICATE = "{ adjudicate sort as Wrong  n' = (n + 1) % 3 }"
LATER = "on Later { n' = (n + 1) % 3 }"
ONLY_AN_ANSWER_COUNTS = ("on Unsorted { n' = (n + 1) % 3 }", "on Unsorted { n' = 0 }")
ONE_ACTION = (
    "kind: Kind, conf: Conf",
    "answered: bool",
    "r.answer, r.conf",
    "true",
    "-> Unsorted()",
    "-> Sorted(false)",
)
ONE_ACTION += (GATE, "false")


def second(ok):
    lines = f'provider "p" labels {{ egress:external }} timeout 2s ok(r) -> {ok} failed -> Unsorted()'
    return ("effect pay", f"decision recheck() -> Kind {{ {lines} }} effect pay")


def findings(text):
    """Each as its code, its subject and its witness's length."""
    report = polynb.Program.from_source(text).check()
    assert report.verdict in ("CLEAN", "FINDINGS"), str(report)
    found = (each for each in report.diagnostics if each.severity != "warning")
    return sorted(
        f"{each.code} {each.subject.rpartition('.')[2]} {len(each.witness) if each.witness else '-'}" for each in found
    )


@pytest.mark.parametrize(
    ("expected", "edits"),
    [
        ([], ()),
        (["PL6201 sort 1"], (GATE, "kind is Refund")),
        ([], (GATE, "kind is Refund", "compensable", "reversible")),
        (["PL6201 sort 1"], (GATE, "kind is Spam || conf >= 0.8")),
        (["PL6201 sort 1"], (GATE, "conf >= 0.0")),
        ([], (GATE, "conf > 0.0")),
        ([], (GATE, "conf < 1.0")),
        (["PL6201 sort 1"], (GATE, "conf <= 1.0")),
        ([], (GATE, "conf != 0.5")),
        (["PL6201 sort 1"], (GATE, "conf >= 0.8 || conf < 0.8")),
        # No confidence is safe in every state, though each state has a safe one.
        (["PL6201 sort 1"], (GATE, "(n == 0 && conf >= 0.8) || (n == 1 && conf < 0.8)")),
        # The witness may use a confidence above the threshold: it is the answer that is ungated.
        (["PL6201 sort 1"], (GATE, "kind is Refund && (conf >= 0.8 || n == 2)")),
        (["PL6201 sort 3"], (GATE, "kind is Refund && n == 2")),
        ([], (GATE, "true", "on Sorted {", 'on Sorted { require conf >= 0.5 else reject "unsure"')),
        ([], (GATE, "true", "on Sorted {", 'guard all when action == Sorted && conf < 0.5 reject "no" on Sorted {')),
        ([], (GATE, "false", LATER, "on Later { n' = (n + 1) % 3  emit pay() }")),
        ([], (GATE, "false", "on Unsorted {", "on Unsorted { emit pay()")),
        (["PL6201 sort 1"], (GATE, "true", "kind: Kind, conf: Conf", "", "r.answer, r.conf", "")),
        ([], (*MARGIN, GATE, "margin >= 0.2")),
        ([], (*MARGIN, GATE, "conf >= 0.8 || margin >= 0.2")),
        (["PL6201 sort 1"], (*MARGIN, GATE, "margin >= 0.2 || kind is Other")),
        ([], (*TRI, GATE, "kind is True && conf >= 0.8")),
        (["PL6201 sort 1"], (*TRI, GATE, "kind is Unknown")),
        ([], (*BY_FIELD, GATE, "urgent && conf >= 0.8")),
        (["PL6201 sort 1"], (*BY_FIELD, GATE, "conf >= 0.8 || (urgent && kind is Spam)")),
        ([], (*WHOLE, GATE, "form.urgent && conf >= 0.8")),
        (["PL6201 sort 1"], (*WHOLE, GATE, "conf >= 0.8 || (form.urgent && form.kind is Spam)")),
        (["PL6201 recheck 1", "PL6201 sort 1"], (*second("Sorted(r.answer, r.conf)"), GATE, "kind is Refund")),
        # `recheck` always delivers `Other`, which never pays.
        (["PL6201 sort 1"], (*second("Sorted(Other, r.conf)"), GATE, "kind is Refund")),
        ([], second("Sorted(Refund, r.margin)")),
    ],
    ids=str,
)
def test_ungated_decision(expected, edits):
    assert findings(edited(DESK, *edits)) == expected


@pytest.mark.parametrize(
    ("expected", "edits"),
    [
        (["PL6203 sort 1"], (LATER, f"on Later {ADJUDICATE}")),
        ([], ("on Sorted {", "on Sorted { adjudicate sort as Correct")),
        (["PL6203 sort 1"], ("on Unsorted {", "on Unsorted { adjudicate sort as Wrong")),
        ([], (*ONLY_AN_ANSWER_COUNTS, LATER, f'on Later {{ if n == 0 {{ reject "early" }} else {ADJUDICATE} }}')),
        # A failure also moves `n`, and is no answer.
        (["PL6203 sort 2"], (LATER, f'on Later {{ if n == 0 {{ reject "early" }} else {ADJUDICATE} }}')),
        # An answer of another decision does not count, unless one action delivers both.
        (["PL6203 recheck 1"], (*second("Later()"), "on Sorted {", "on Sorted { adjudicate recheck as Wrong")),
        ([], (*second("Sorted(r.answer, r.conf)"), "on Sorted {", "on Sorted { adjudicate recheck as Wrong")),
        # One action delivers the answer and the failure, and only a constant tells them apart.
        ([], (*ONE_ACTION, "on Sorted {", "on Sorted { if answered { adjudicate sort as Wrong }")),
        (["PL6203 sort 1"], (*ONE_ACTION, "on Sorted {", "on Sorted { adjudicate sort as Wrong")),
        # `recheck` delivers only `Other`, so `Sorted(Refund, …)` is not its answer.
        (
            ["PL6203 recheck 1"],
            (*second("Sorted(Other, r.conf)"), "on Sorted {", "on Sorted { adjudicate recheck as Wrong"),
        ),
    ],
    ids=str,
)
def test_early_adjudication(expected, edits):
    assert findings(edited(DESK, *edits)) == expected


@pytest.mark.parametrize(
    ("edits", "only_when"),
    [
        ((), "kind is Spam && conf > 0.999"),
        (TRI, "kind is Unknown && conf == 0.001"),
        (MARGIN, "kind is Other && conf < 0.3 && margin > 0.6"),
        (WHOLE, "form.kind is Spam && form.urgent && conf == 0.437"),
        (("-> Kind", "-> 0..90", "Sorted(kind: Kind", "Sorted(kind: 0..90"), "kind == 57 && conf > 0.1"),
    ],
    ids=str,
)
def test_every_answer_is_explored(edits, only_when):
    text = edited(DESK, *edits, GATE, only_when, "on Later {", "never unpaid: emit pay on Later {")
    assert findings(text) == ["PL3002 unpaid 1"]


def test_a_policy_adds_its_thresholds_but_gates_nothing():
    policy = """
    policy care { scope "desk"
      obligation sure "Pay only when sure." rule {
        when effect.kind == "pay"  require decision("sort").conf > 0.9 else deny } }"""
    assert "Sorted.conf in {0, 0.8, 0.901}" in str(polynb.Program.from_source(DESK + policy).check())
    assert findings(edited(DESK, GATE, "kind is Refund") + policy) == ["PL6201 sort 1"]


TILL = """module till
service machine Till {
  state { odd: bool = false  kept: int check 0..3 = 0  copy: int check 0..3 = 0
          slots: map<0..1, bool> = [false, false] }
  action Enter(amount: int check 0..3 disclosed)
  action Copy()
  action Pay(amount: int check 0..3)
  effect pay(amount: int) { labels { write:store }  class compensable }
  effect log(amount: int) { labels { write:store }  class reversible }
  on Enter { odd' = !odd  kept' = amount  emit log(amount) }
  on Copy { copy' = kept }
  on Pay { odd' = !odd  emit pay(amount) }
}"""
PAYS = "emit pay(amount)"
THROUGH_A_KEY = ("kept' = amount", "slots' = slots with [slot] = true", PAYS, "emit flag(slots[1])")


@pytest.mark.parametrize(
    ("reaches", "edits"),
    [
        (False, ()),
        (True, ("emit log", "emit pay")),
        (True, ("emit log(amount)", "let twice = amount * 2  let more = twice + 1  emit pay(more)")),
        (True, (PAYS, "emit pay(kept)")),
        (True, (PAYS, "emit pay(copy)")),
        (False, (PAYS, "emit pay(copy)", " disclosed", " strict")),
        (False, (PAYS, "emit pay(copy)", "copy' = kept", "copy' = 1")),
        (False, ("emit log(amount)", "let x = amount  emit log(x)", PAYS, "let x = 1  emit pay(x)")),
        # A condition chooses among checked values, and puts nothing in the payload.
        (False, ("emit log(amount)", "if amount > 1 { emit pay(2) }")),
        (True, ("kept' = amount", "slots' = slots with [0] = amount > 1", PAYS, "emit flag(slots[1])")),
        # A strict parameter refuses what is outside its domain, whoever sends it.
        (False, ("emit log(amount)", "after 1s -> Pay(amount) as soon")),
        (True, ("emit log(amount)", "after 1s -> Pay(amount) as soon", "0..3)", "0..3 disclosed)")),
        (True, ("0..3 disclosed", "0..3, slot: 0..1 check 0..0 disclosed", *THROUGH_A_KEY)),
        # A field holds only what some parameter brought.
        (False, (" disclosed", "", "kept: int check 0..3", "kept: int check 0..3 disclosed", PAYS, "emit pay(copy)")),
    ],
    ids=str,
)
def test_disclosed_value(reaches, edits):
    flag = "effect flag(on: bool) { labels { write:store }  class compensable } effect log"
    assert [each[:6] for each in findings(edited(TILL, "effect log", flag, *edits))] == ["PL1301"] * reaches
