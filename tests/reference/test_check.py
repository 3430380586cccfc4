"""Whole checks, with their exact counts and witnesses."""

import pytest

from polynb.reference.effects import retry_horizon_ms
from tests.reference.programs import findings, machine

TURNSTILE = """
enum Mode { Locked, Unlocked }
machine M {
  state { mode: Mode = Locked  coins: 0..3 = 0 }
  action Coin()  action Push()
  on Coin { require coins < 3 else reject "coin-box-full"  coins' = coins + 1  mode' = Unlocked }
  on Push { require mode is Unlocked else reject "locked"  mode' = Locked }
  invariant empty-is-locked: coins == 0 implies mode is Locked
  %s
}"""


def test_a_full_coin_box_deadlocks_the_turnstile():
    subject = machine(TURNSTILE % "")
    assert findings(subject) == [("PL3201", "", "Coin Coin Coin Push")]
    assert (subject.check().states, subject.check().deadlocks) == (7, 1)


def test_emptying_the_box_makes_the_turnstile_clean():
    empty = """action Empty() on Empty { require mode is Locked else reject "in-use"  coins' = 0 }"""
    assert machine(TURNSTILE % empty).check() == (7, 21, (), 0, ())


def walker(moves, liveness):
    """A machine that starts at 0, with an action for each name in `moves` that takes the steps listed there."""
    handlers = [
        f"action {action}() on {action} {{ "
        + " else ".join(f"if at == {source} {{ at' = {target} }}" for source, target in steps.items())
        + ' else { reject "no" } }'
        for action, steps in moves.items()
    ]
    return machine(f"service machine M {{ state {{ at: 0..9 = 0 }} {' '.join(handlers)} liveness l: {liveness} }}")


@pytest.mark.parametrize(
    ("moves", "liveness", "witness", "cycle"),
    [
        # Listed 3, 2, 1: the last A edge is at 3, and then the last B edge is at 2.
        ({"A": {0: 1, 1: 2, 2: 3, 3: 1}, "B": {1: 3, 2: 1}}, "eventually at == 9 under fair { A, B }", "A B A A B", 1),
        # Out is never taken, so the cycle goes to where it is disabled.
        ({"A": {0: 1, 1: 0}, "Out": {0: 9}}, "eventually at == 9 under fair { Out }", "A A", 0),
        # Nothing needs a walk, so the cycle is the first shortest one: a rejected step.
        ({"A": {0: 1}, "B": {5: 6}}, "at == 1 leads to at == 9 under fair { B }", "A A", 1),
        # State 2 is one step from the start, but the way there must pass the trigger.
        ({"A": {0: 2, 1: 2}, "B": {0: 1}}, "at == 1 leads to at == 9 under fair { A }", "B A A", 2),
        # One group is content with either action.
        ({"A": {0: 0}, "B": {0: 9}}, "eventually at == 9 under fair { B | A }", "A", 0),
    ],
)
def test_lassos_are_built_as_specified(moves, liveness, witness, cycle):
    subject = walker(moves, liveness)
    assert findings(subject) == [("PL3301", "l", witness)]
    assert subject.check().findings[0].cycle == cycle


def test_a_group_that_stays_enabled_is_taken():
    assert findings(walker({"A": {0: 0}, "B": {0: 9}}, "eventually at == 9 under fair { B, A }")) == []


def test_a_cut_step_enables_its_group_and_leaves_liveness_open():
    subject = walker({"A": {0: 0}, "B": {0: 10}}, "eventually at == 9 under fair { B }")
    assert findings(subject) == [("PL3102", "at", "B"), ("PL3901", "l", None)]


def test_an_outcome_that_was_never_asked_for_leaves_a_stutter():
    subject = machine("""machine M { state { done: bool = false } terminal done action Ok()
        effect e() { labels { exec } ok -> Ok() } on Ok { done' = true }
        liveness l: eventually done under fair { Ok } }""")
    assert findings(subject) == [("", "l", "(stutter)")]


def test_a_witness_of_a_hundred_thousand_steps():
    subject = machine("""service machine M { state { n: 0..99999 = 0 } action Up() on Up { n' = (n + 1) % 100000 }
        liveness l: eventually n < 0 under fair { Up } }""")
    assert findings(subject) == [("PL3301", "l", " ".join(["Up"] * 100_000))]


PAYER = """
service machine M { state { asked: 0..1 = 0  late: bool = false }
  action Late()  action Ask()
  effect ask() { labels { exec } ok -> Late() }  effect pay() { labels { exec } }
  on Ask { asked' = 1 - asked  emit ask() }
  on Late { late' = !late  emit pay() }
  never unpaid: emit pay }"""


def test_a_never_prefers_a_constrained_witness():
    assert findings(machine(PAYER)) == [("PL3002", "unpaid", "Ask Late")]
    assert machine(PAYER).check().findings[0].environment is None


def test_no_constrained_path_takes_an_action_that_another_machine_sends():
    boss = "module b use m machine Boss { state { w: Ref<m.M> = none } action Go() on Go { send w <- Ask() } }"
    subject = machine(PAYER, boss)
    assert findings(subject) == [("PL3002", "unpaid", "Late")]
    assert subject.check().findings[0].environment == "unconstrained"


def test_skipped_side_searches_do_not_run():
    subject = machine(PAYER.replace("never", 'path property once: count("pay") < 2 never'))
    assert ("PL4001", "once", "Late Late") in findings(subject)
    assert [(f.subject, len(f.inputs)) for f in subject.check(skip={"once", "unpaid"}).findings] == [("unpaid", 1)]


def test_tick_can_stop_a_search_within_one_state():
    subject = machine("machine M { state { b: bool = false } action A(bits: map<0..17, bool>) }")
    ticks = iter(range(3))
    with pytest.raises(IndexError):
        subject.check(lambda: [0, 0][next(ticks)])


@pytest.mark.parametrize("attempts", [1, 2, 5, 33, 34, 35, 80])
@pytest.mark.parametrize("base", [0, 1, 500])
def test_the_retry_horizon_is_the_specified_sum(attempts, base):
    waits = sum(min(base * 2 ** (i - 1), 3_600_000) for i in range(1, attempts))
    assert retry_horizon_ms(attempts, base, 30_000) == attempts * 30_000 + waits
