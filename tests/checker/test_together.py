"""Configurations: symmetry, their state spaces, and faults seeded in their products."""

from itertools import permutations
from math import factorial
from pathlib import Path

import pytest

from polynb.checker import check, explore
from polynb.checker.options import Options
from polynb.compiler import Source, compile_sources
from polynb.diagnostics import Code, Verdict
from polynb.encoding.together import calls, cascade, consequences, renaming, transit
from polynb.engine import ir

ROOT = Path(__file__).parents[2]
COPIES = (ROOT / "tests/cases/compose/copies-3.poly").read_text()
POINTERS = """module pointers
service machine Node {
  state { next : Ref<Node> = none }
  action Point(to: Ref<Node>)
  on Point(to) { next' = to }
  %s
}
configuration ring { node[%d] : Node  inputs { node[*].Point }  bounds { transit 1 } }
"""


def compiled(text):
    return compile_sources([Source("m.poly", text)])


def searches(text, **options):
    [file] = check(compiled(text), Options(**options)).report.files
    return {search.name: search for search in file.searches}


@pytest.mark.parametrize(("nodes", "shapes"), [(2, 6), (3, 16), (4, 45), (5, 121), (6, 338)])
def test_members_that_point_at_each_other_are_counted_up_to_renaming(nodes, shapes):
    """`shapes` is the number of partial functions on unlabelled points, among them cycles of mixed lengths."""
    instance = searches(POINTERS % ("", nodes), symmetry=True, max_states=10**4)["ring"].instance
    assert (instance.arrangements, instance.states) == (shapes, (nodes + 1) ** nodes)


def test_the_number_of_shapes_above_is_what_trying_every_renaming_gives():
    def shape(targets):
        renamed = ([None if targets[old] is None else order.index(targets[old]) for old in order] for order in orders)
        return min(map(repr, renamed))

    orders, choices = list(permutations(range(4))), [None, 0, 1, 2, 3]
    assert len({shape((a, b, c, d)) for a in choices for b in choices for c in choices for d in choices}) == 45


def test_a_count_past_a_machine_word_is_exact():
    text = """module lamps
      service machine Lamp { state { level: 0..2 = 0 } action Up() on Up { level' = (level + 1) % 3 } }
      configuration wall { lamp[45] : Lamp  inputs { lamp[*].Up }  bounds { transit 1 } }"""
    instance = searches(text, symmetry=True)["wall"].instance
    assert (instance.states, instance.arrangements) == (3**45, factorial(47) // factorial(45) // 2)


def test_a_search_that_runs_out_suggests_symmetry_only_where_it_applies():
    [note] = searches(COPIES, max_states=100)["shop"].diagnostics
    assert note.code == Code.BOUND_HIT and "--symmetry" in note.hint
    named = COPIES.replace("order[*].Pay", "order[0].Pay, order[1].Pay")
    assert searches(named, max_states=100)["shop"].diagnostics[0].hint is None


def test_one_copy_stands_for_many_only_under_the_rule():
    holds, misleads = (searches((ROOT / f"examples/projection-{x}.poly").read_text()) for x in ("holds", "misleads"))
    assert [holds[name].verdict for name in ("one", "three")] == [Verdict.CLEAN, Verdict.CLEAN]
    assert [misleads[name].verdict for name in ("one", "two")] == [Verdict.CLEAN, Verdict.FINDINGS]


def test_a_configuration_too_large_to_hold_is_named_and_never_clean():
    text = COPIES.replace("transit 3", "transit 1000000")
    [file] = check(compiled(text)).report.files
    assert file.verdict == Verdict.INCONCLUSIVE and "4,096" in file.not_run[0].reason


@pytest.mark.parametrize("symmetry", [False, True])
@pytest.mark.parametrize(("name", "by"), [("copies.shop", ["stock"]), ("guest_survey.hotel", ["stay[0]/survey.form"])])
def test_global_states_fold_by_instance(name, by, symmetry):
    text = COPIES if name == "copies.shop" else (ROOT / "tests/cases/compose/detached-child.poly").read_text()
    space = explore(compiled(text), name, Options(symmetry=symmetry))
    states = [space.state(index) for index in range(space.count)]
    assert [space.index(state) for state in states] == list(range(space.count))
    looks = [repr(space.value(state, by[0])) for state in states]
    order, fold = list(dict.fromkeys(looks)), space.fold(by)
    assert [group.count for group in fold.groups] == [looks.count(look) for look in order]
    assert sum(group.terminal for group in fold.groups) == sum(space.marks(n).terminal for n in range(space.count)) > 0
    assert set(fold.edges) == {
        (order.index(looks[index]), order.index(looks[edge.target]), f"{edge.action}@{edge.instance}")
        for index in range(space.count)
        for edge in space.edges(index)
    }


def test_an_old_step_is_repeated_only_where_its_message_is_in_transit():
    space = explore(compiled(COPIES), "copies.shop")
    submit, delivery = space.path(next(n for n in range(space.count) if space.state(n)["stock"]["held"]))
    assert space.repeat(submit.post, delivery) == delivery
    assert space.repeat(submit.pre, delivery) is None
    assert {(each.instance, each.reason) for each in space.refusals(submit.post)} >= {("order[0]", "submitted")}


FAULTS = {
    "a message that is lost": ("copies-3", consequences.Consequences, "_send", lambda *_: None),
    "a message that stays": ("message-race", transit.Transit, "take", lambda *_: None),
    "data that is dropped": ("transit-bound", calls.Call, "number", lambda self, _: ir.lift(self.first)),
    "a completion that is lost": ("attached-children", cascade.Cascade, "_push_completion", lambda *_: None),
    "messages that are not renamed": ("stuck", renaming.Renaming, "_move_messages", lambda *_: None),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_broken_product_is_refused(fault, monkeypatch):
    case, owner, method, broken = FAULTS[fault]
    monkeypatch.setattr(owner, method, broken)
    found = searches((ROOT / f"tests/cases/compose/{case}.poly").read_text(), symmetry=owner is renaming.Renaming)
    assert Code.LOWERING_MISMATCH in [entry.code for search in found.values() for entry in search.diagnostics]


def test_a_parent_can_pass_its_own_addresses_to_a_child():
    text = """module m
      machine K { state { d: bool = false  r: Ref<P> = none } terminal d  action I(to: Ref<P>)  on I { r' = to } }
      service machine P { state { g: bool = false } action G(r: Ref<P>)
        on G { require !g else reject "g"  g' = true  spawn K as k -> I(r) } }"""
    assert searches(text)["P"].assumptions == ("with its children, 5 joint states",)


def test_a_child_cannot_take_the_name_of_its_parent():
    text = "module m machine K { state { } } machine P { state { } action G() on G { spawn K as parent } }"
    [diagnostic] = compiled(text).units[0].diagnostics
    assert diagnostic.code == Code.TYPE_MISMATCH


def test_a_configuration_of_nothing_is_not_run():
    assert searches("module m configuration empty { bounds { transit 1 } }")["empty"].verdict == Verdict.INCONCLUSIVE


PAYER = """module m
  machine Pay { state { done: bool = false } terminal done  action Charge()  effect charge() { }
    on Charge { done' = true  emit charge() }  never paid: emit charge }
  service machine Shop { state { n: 0..1 = 0 } action Go()  on Go { require n == 0 else reject "no"  n' = 1  %s } }
  configuration idle { pay : Pay  bounds { transit 1 } }"""


def test_a_never_that_a_cascade_breaks_is_not_ruled_out():
    found = searches(PAYER % "spawn Pay as p  signal p -> Charge()")
    assert not found["Pay"].ruled_out
    assert [(entry.code, entry.property) for entry in found["Shop"].diagnostics] == [(Code.STEP_PROPERTY, "p.paid")]


def test_machines_that_talk_and_share_no_configuration_say_so():
    found = searches(PAYER % "spawn detached Pay as p -> Charge()")
    assert found["Shop"].assumptions == ("not checked together with Pay",)
    assert searches(COPIES)["Order"].assumptions == ()


def test_a_group_that_never_has_a_member_and_an_idle_fair_step_are_named():
    text = (
        PAYER % "spawn detached Pay as p"
        + """configuration c { shop[2] : Shop { n: 1 }  inputs { shop[0].Go }
      bounds { transit 1, instances 3 }
      liveness ends: forall i in Pay: eventually Pay[i].done under fair { shop[1].Go } }"""
    )
    search = searches(text)["c"]
    assert search.assumptions == ("no Pay is ever spawned", "Shop as shop, alone, has 1 state")
    assert any("never offered `Go`" in entry.message for entry in search.diagnostics)


def test_a_stuck_state_names_who_waits():
    [finding] = searches((ROOT / "tests/cases/compose/stuck.poly").read_text())["morning"].diagnostics
    assert finding.message.endswith("have not ended: `courier[1]`") and "rejected" in finding.hint


def test_a_completion_that_a_live_parent_rejects_is_a_warning():
    text = """module m
      machine K { state { d: bool = false } terminal d  action End()  on End { d' = true } }
      service machine P { state { n: 0..2 = 0 } action Go()  action Ended()
        on Go { require n == 0 else reject "no"  n' = 1  spawn K as k on complete -> Ended }
        on Ended { require n == %d else reject "deaf"  n' = 2 } }"""
    assert [entry.severity for entry in searches(text % 0)["P"].diagnostics] == ["warning"]
    assert not searches(text % 1)["P"].diagnostics
