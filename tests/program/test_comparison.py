"""Edit, check again, compare."""

import pytest

from polynb import Program
from polynb.program.history import History
from tests.support.turnstile import FIXED, QUEUE, TURNSTILE

TANK = """\
module tank
service machine Tank {
  state { level : 0..5 = 0  open : bool = false }
  action Fill(amount: 1..1)
  action Flip()
  on Fill(amount) {
    require level < 5 else reject "full"
    level' = level + amount
  }
  on Flip { open' = !open }
  invariant low: level > 0 implies level < 3
}
"""
SAFE = TANK.replace("level < 5", "level < 2")
PITS = """\
module pits
machine Pits {
  state { at : 0..%d = 0 }
  action Fall(into: 1..%d)
  on Fall(into) { require at == 0 else reject "down"  at' = into }
  %s
}
"""


def checked(text, **limits):
    return Program.from_source(text, name="m.poly").check(**limits)


def edited(text, old, new):
    assert old in text
    return text.replace(old, new)


def changes(before, after, **limits):
    return checked(after, **limits).compare(checked(before)).changes


def pits(count, way_out=None):
    climb = f'action Climb() on Climb {{ require {way_out} else reject "deep"  at\' = 0 }}' if way_out else ""
    return PITS % (count, count, climb)


def test_a_fix_names_the_step_the_reason_and_the_line():
    comparison = checked(SAFE).compare(checked(TANK))
    assert str(comparison) == (
        "since the last check: 1 fixed\n"
        "  fixed: PL3001 INVARIANT_REACHABLE  Tank.low\n"
        '    the old witness stops at step 3, `Fill(1)`: rejected "full"\n'
        '      m.poly:7 | require level < 2 else reject "full"'
    )
    [change] = comparison.changes
    assert (change.replay.ending, change.replay.step, change.replay.reason, change.replay.line) == (
        "stops",
        3,
        "full",
        7,
    )
    assert len(change.finding.witness) == 3


def test_the_reverse_edit_makes_a_new_finding():
    [change] = changes(SAFE, TANK)
    assert (change.status, change.note, change.replay) == ("new", None, None)


def test_a_finding_remains_when_its_lines_move():
    [change] = changes(TANK, "// a comment\n" + TANK)
    assert (change.status, change.replay, change.finding.line) == ("remains", None, 12)


def test_a_finding_remains_though_its_old_witness_stops():
    [change] = changes(TANK, edited(TANK, "level < 5", "open && level < 5"))
    assert (change.status, change.replay.step, len(change.finding.witness)) == ("remains", 1, 4)


@pytest.mark.parametrize(
    ("after", "ending", "words"),
    [
        (
            edited(TANK, "level + amount", "1"),
            "diverges",
            "elsewhere at step 2, `Fill(1)`: `level` is `1`, and was `2`",
        ),
        (edited(SAFE, "Fill", "Pour"), "gone", "the action `Fill` is gone"),
        (edited(SAFE, "1..1)", "1..1, fast: bool)").replace("(amount) {", "(amount, fast) {"), "gone", "other inputs"),
        (edited(TANK, "level < 3", "level < 6").replace("open", "ajar"), "gone", "the field `open` is gone"),
        (edited(TANK, "level < 3", "level < 6"), "passes", "still runs, and no longer fails"),
        (edited(SAFE, "0..5 = 0", "0..5 = 1"), "stops", 'step 2, `Fill(1)`: rejected "full" (it leads elsewhere from'),
    ],
)
def test_what_the_old_witness_does_now(after, ending, words):
    [change] = changes(TANK, after)
    assert (change.status, change.replay.ending) == ("fixed", ending)
    assert words in change.replay.text


def test_a_weakened_property_is_pointed_out():
    [change] = changes(TANK, edited(TANK, "level < 3", "level < 6"))
    assert change.note == "the property itself was edited"


@pytest.mark.parametrize(
    ("after", "limits", "status", "words"),
    [
        (edited(SAFE, "level < 2", "levle < 2"), {}, "unconfirmed", "refused"),
        (TANK, {"max_states": 2}, "unconfirmed", "cut short"),
        (SAFE, {"timeout": 1e-9}, "unconfirmed", "cut short"),
        (SAFE, {"sample": 3}, "unconfirmed", "only a sample"),
        (edited(TANK, "0..5 = 0", "0..2 = 0"), {}, "unconfirmed", "leaves the instance"),
        (edited(TANK, "0..5 = 0", "0..5 check 0..2 = 0"), {}, "unconfirmed", "leaves the instance"),
        (edited(TANK, "level < 5", "level < 0"), {}, "unconfirmed", "vacuous: `level > 0` never happens"),
        (edited(TANK, "invariant", "// invariant"), {}, "removed", "the property `low` is gone"),
        (edited(SAFE, "invariant", "step property"), {}, "removed", "another kind of property"),
        (edited(SAFE, "Tank", "Vat"), {}, "removed", "the machine `Tank` is gone"),
        (edited(SAFE, "tank", "vat"), {}, "removed", "the module `tank` is not in the program"),
    ],
)
def test_a_finding_that_was_not_looked_for_is_not_fixed(after, limits, status, words):
    [change] = [change for change in changes(TANK, after, **limits) if change.status != "new"]
    assert change.status == status
    assert words in change.note


def test_too_few_representatives_confirm_nothing():
    text = """service machine Two {
      state { a : Key = none  b : Key = none }
      action Put(k: Key) on Put(k) { a' = k  b' = a }
      invariant alike: a == none || b == none || a == b
    }"""
    [change] = changes("module two\n" + text, "module two\n" + text, representatives=1)
    assert (change.status, change.note) == (
        "unconfirmed",
        "it was not found, but the new check had too few representatives",
    )


def test_a_finding_after_a_short_check_may_be_older():
    [change] = checked(TANK).compare(checked(TANK, max_states=2)).changes
    assert (change.status, change.note) == ("new", "it may be older: the earlier check was cut short")


def test_a_way_out_fixes_a_deadlock():
    [change] = changes(TURNSTILE, FIXED)
    assert (change.status, change.replay.ending) == ("fixed", "passes")


def test_calling_a_machine_a_service_fixes_no_deadlock():
    [change] = changes(TURNSTILE, edited(TURNSTILE, "machine Gate", "service machine Gate"))
    assert change.status == "removed"


def test_a_deadlock_remains_when_its_field_is_renamed():
    assert [change.status for change in changes(TURNSTILE, edited(TURNSTILE, "coins", "paid"))] == ["remains"]


def test_deadlocks_go_by_their_state():
    comparison = checked(pits(4, "at == 2")).compare(checked(pits(3)))
    assert [repr(change) for change in comparison.changes] == [
        "<fixed: PL3201 DEADLOCK Pits at 2>",
        "<new: PL3201 DEADLOCK Pits at 4>",
        "<remains: PL3201 DEADLOCK Pits at 1>",
        "<remains: PL3201 DEADLOCK Pits at 3>",
    ]
    assert comparison.changes[0].note == "`Pits` still has 3 other deadlocks"


def test_a_deadlock_that_falls_off_the_list_is_not_fixed():
    found = changes(pits(30, "at < 29"), pits(30))
    assert [change.status for change in found] == ["new"] * 20 + ["remains"] * 2


def test_a_deadlock_that_comes_onto_the_list_may_be_older():
    found = changes(pits(21), pits(21, "at == 1"))
    assert [change.status for change in found] == ["fixed", "new"] + ["remains"] * 19
    assert "may be older" in found[1].note


def test_fairness_fixes_a_lasso_and_is_an_edit_of_the_property():
    text = edited(TANK, "invariant low: level > 0 implies level < 3", "liveness fills: eventually level == 5 FAIR")
    [change] = changes(text.replace("FAIR", "under fair { Flip }"), text.replace("FAIR", "under fair { Fill }"))
    assert (change.status, change.note, change.replay.ending) == ("fixed", "the property itself was edited", "passes")


def test_a_loop_is_taken_until_it_closes_or_stops():
    text = """module spin
    machine Spin {
      state { done : bool = false  %s }
      terminal done
      action Wait() on Wait { %s }
      action End() on End { done' = true }
      liveness ends: eventually done under fair { Wait | End }
    }"""
    endless = text % ("lit : bool = false", "lit' = !lit")
    bounded = text % ("lit : bool = false  n : 0..5 = 0", "require n < 5 else reject \"late\"  lit' = !lit  n' = n + 1")
    [change] = changes(endless, bounded)
    assert change.replay.text == 'the old witness stops at step 2, `Wait()`, on lap 3 of its loop: rejected "late"'


def test_a_finding_with_no_witness_is_fixed_by_the_text():
    effect = 'effect pay() { kind "pay" class irreversible idempotent header "K" window %s }\n  invariant'
    [change] = changes(edited(SAFE, "invariant", effect % "1s"), edited(SAFE, "invariant", effect % "24h"))
    assert (change.finding.code, change.status, change.replay) == ("PL4004", "fixed", None)


def test_a_configurations_witness_is_replayed_on_its_instances():
    [change] = changes(QUEUE, edited(QUEUE, "require served < 2", "require served < 1"))
    assert change.status == "fixed"
    assert change.replay.text == 'the old witness stops at step 4, `Order()` at `till`: rejected "closed"'
    assert change.replay.line == 5


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [("invariant", "// invariant", "removed"), ("shop", "cafe", "removed"), ("transit 2", "transit 1", "remains")],
)
def test_a_configurations_finding_is_not_fixed_by_looking_away(old, new, status):
    assert [each.status for each in changes(QUEUE, edited(QUEUE, old, new)) if each.status != "new"] == [status]


def test_users_text_stays_text():
    after = edited(SAFE, '"full"', r'"<script>alert(\"x\")</script> <a href=\\>"')
    page = checked(after).compare(checked(TANK))._repr_mimebundle_()["text/html"]
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<a " not in page


def test_only_a_report_can_be_compared():
    with pytest.raises(TypeError, match="previous must be a Report, not 'old'"):
        checked(TANK).compare("old")


def summaries(*runs):
    history = History()
    told = (history.follow("tank", run if not isinstance(run, str) else checked(run)) for run in runs)
    return [comparison and comparison.summary for comparison in told]


def test_a_first_or_unchanged_text_has_no_comparison():
    assert summaries(TANK, TANK, "// moved\n" + TANK, SAFE, SAFE) == [None, None, None, "1 fixed", None]


def test_a_refused_edit_keeps_the_baseline():
    assert summaries(TANK, "module tank\nmachine {", SAFE) == [None, None, "1 fixed"]


def test_a_doubt_is_kept_until_a_check_settles_it():
    short = checked(SAFE, max_states=2)
    assert summaries(TANK, short, short, SAFE, SAFE) == [None, "1 unconfirmed", None, "1 fixed", None]
    assert summaries(TANK, short, TANK) == [None, "1 unconfirmed", "1 remains"]


def test_another_machine_under_the_same_name_is_not_compared():
    assert summaries(TANK, edited(TURNSTILE, "module hello", "module tank")) == [None, None]
