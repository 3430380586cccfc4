"""Each kind of broken lowering or code generation must be refused with PL2501."""

import pytest
from msgspec.structs import replace

from polynb.checker import check, cycles, side_searches
from polynb.checker.options import Options
from polynb.compiler import Source, compile_sources
from polynb.diagnostics import Code, Verdict
from polynb.encoding import judging, steps, translation
from polynb.encoding.codec import Codec
from polynb.engine import codegen, ir, layout, search
from polynb.model import domains, representatives
from polynb.model import expressions as e
from polynb.model import machines as m
from polynb.model import statements as s
from polynb.model.types import Check, Data

TILL = """
module till
enum Stage { Open, Paying, Closed }
claims Clerk { principal: Principal }
machine Till {
  state { stage: Stage = Open  sum: -3..3 = 0  half: -2..2 = 0
          owner: Principal = none  marks: map<0..1, bool> = [false, false] }
  terminal stage is Closed
  action Add(n: int check -3..3)
  action Mark(at: 0..1)
  action Pay(tip: 0..90)
  action Paid()
  action Close()
  guard all when stage is Paying && action != Paid reject "busy"
  on Add(n) { sum' = n  half' = n / 2 }
  on Mark(at) by c: Clerk { marks' = marks with [at] = true  owner' = c.principal }
  on Pay(tip) {
    require sum > 0 else reject "empty"
    require tip < 40 else reject "too-kind"
    stage' = Paying
    emit charge(amount: sum)
    emit receipt()
    after 5s -> Close() as idle
  }
  on Paid { require stage is Paying else reject "idle"  stage' = Open  half' = half + 1 }
  on Close { stage' = Closed }
  effect charge(amount: int) { labels { write:store } ok -> Paid() }
  effect receipt() { labels { write:store } }
  invariant small: sum < 3
  step property steady: action == Paid implies post.sum == pre.sum
  path property once: count("charge") <= 1
  liveness ends: eventually stage is Closed under fair { Pay, Add }
}
"""


def rewrite(node, change):
    if isinstance(node, tuple):
        return tuple(new for item in node if (new := rewrite(item, change)) is not ...)
    if isinstance(node, Data):
        return change(replace(node, **{name: rewrite(getattr(node, name), change) for name in node.__struct_fields__}))
    return node


def on(kind, change, where=lambda node: True):
    return lambda node: change(node) if isinstance(node, kind) and where(node) else node


def swap_intents(handler):
    *rest, first, second, timer = handler.body
    return replace(handler, body=(*rest, second, first, timer))


LOWERINGS = {
    "a dropped guard": on(m.Guard, lambda _: ...),
    "a dropped require": on(s.Require, lambda _: ..., lambda node: node.reason == "empty"),
    "a wrong reason": on(s.Require, lambda node: replace(node, reason="other")),
    "swapped intents": on(m.Handler, swap_intents, lambda node: isinstance(node.body[-1], s.After)),
    "a dropped intent": on(s.Emit, lambda _: ..., lambda node: node.effect == "receipt"),
    "a wrong payload": on(
        s.Emit, lambda node: replace(node, arguments=(("amount", e.Read("half")),)), lambda node: node.arguments
    ),
    "a wrong delay": on(s.After, lambda node: replace(node, delay_ms=5)),
    "a dropped write": on(s.Write, lambda _: ..., lambda node: node.field == "owner"),
    "an off-by-one comparison": on(e.Compare, lambda node: replace(node, operator=">="), lambda n: n.operator == ">"),
    "a lost terminal": on(m.Machine, lambda node: replace(node, terminal=None)),
    "a wrong initial value": on(m.Field, lambda node: replace(node, initial=1), lambda node: node.name == "half"),
    "a strict domain let open": on(Check, lambda node: replace(node, strict=False)),
    "a weakened invariant": on(
        m.Safety,
        lambda node: replace(node, body=e.Compare("==", e.Read("sum"), e.Read("sum"))),
        lambda n: not n.premises,
    ),
    "a lost fairness group": on(m.Liveness, lambda node: replace(node, fair=((m.Offer("Close"),),))),
    "a loosened path bound": on(m.AtMost, lambda node: replace(node, bound=2)),
    "a lost property": on(m.PathProperty, lambda _: ...),
}


def floor_division(left, right):
    return ir.quotient(left + 100, right) - 50


def overlapping_bit(self, index):
    return self.word * 64 + self.shift


GENERATORS = {
    "floor division": lambda patch: patch.setitem(translation._OPERATORS, "/", floor_division),
    "map entries that share a place": lambda patch: patch.setattr(layout.Place, "bit", overlapping_bit),
    "a lost store": lambda patch: patch.setattr(codegen.Scope, "_do_store", lambda *_: None),
    "a rejection that falls through": lambda patch: patch.setattr(codegen.Scope, "_do_leave", lambda _: None),
    "a missing range check": lambda patch: patch.setattr(Codec, "in_type", lambda *_: ir.TRUE),
    "lost intents": lambda patch: patch.setattr(steps._Builder, "_intent", lambda *_: None),
    "unwatched properties": lambda patch: patch.setattr(judging.Watchers, "safety", lambda *_, **__: None),
    "too few representatives": lambda patch: patch.setattr(
        representatives, "needed", lambda module, machine: {representatives.Opaque("Principal"): 1}
    ),
    "a lost class of values": lambda patch: patch.setattr(domains, "least_of_each_class", lambda *_: (0,)),
    "a witness that skips a step": lambda patch: patch.setattr(
        search.Search, "path", lambda self, index, path=search.Search.path: path(self, index)[1:]
    ),
    "a missed lasso": lambda patch: patch.setattr(cycles.Graph, "lasso", lambda *_: None),
    "a skipped side search": lambda patch: patch.setattr(side_searches, "check_path", lambda *_: None),
}


def codes(compilation, **options):
    report = check(compilation, Options(**options)).report
    return report.verdict, {entry.code for entry in report.files[0].in_order()}


@pytest.fixture
def compiled():
    return compile_sources([Source("till.poly", TILL)])


def test_the_unbroken_toolchain_agrees(compiled):
    found = {Code.INVARIANT_REACHABLE, Code.DOMAIN_ESCAPE, Code.PATH_PROPERTY, Code.LIVENESS_LASSO}
    assert codes(compiled) == (Verdict.FINDINGS, found)


@pytest.mark.parametrize("fault", LOWERINGS)
def test_a_broken_lowering_is_refused(compiled, fault):
    broken = rewrite(compiled.model, LOWERINGS[fault])
    assert broken != compiled.model
    assert codes(replace(compiled, model=broken)) == (Verdict.REFUSED, {Code.LOWERING_MISMATCH})


@pytest.mark.parametrize("fault", GENERATORS)
def test_broken_code_generation_is_refused(compiled, fault, monkeypatch):
    GENERATORS[fault](monkeypatch)
    assert codes(compiled) == (Verdict.REFUSED, {Code.LOWERING_MISMATCH})


def test_a_sampled_comparison_catches_a_fault_too(compiled, monkeypatch):
    monkeypatch.setattr("polynb.checker.agreement.MOST_TRANSITIONS_REPEATED", 10)
    assert codes(compiled)[0] == Verdict.FINDINGS
    broken = replace(compiled, model=rewrite(compiled.model, LOWERINGS["swapped intents"]))
    assert codes(broken) == (Verdict.REFUSED, {Code.LOWERING_MISMATCH})


def test_the_message_shows_the_state_and_the_input(compiled):
    broken = replace(compiled, model=rewrite(compiled.model, LOWERINGS["a dropped require"]))
    [entry] = check(broken).report.files[0].in_order()
    assert "fault of the toolchain" in entry.message
    assert "in state {stage: Open, sum: 0" in entry.message and "Pay(tip: " in entry.message
