"""What moves to a new build, what stays and why, and that the journal holds throughout."""

import pytest

from polynb.admission.upgrade_reach import Reach
from polynb.checker.options import Options
from polynb.runtime import outbox, pending, upgrade
from polynb.runtime.errors import RefusedDispatch
from polynb.runtime.journal import trusting
from tests.journal import depot
from tests.journal.conftest import TEXT, Copy
from tests.support.running import LEDGER, RINGS, build_of

GROWN = TEXT.replace("rings : 0..3 = 0", "rings : 0..3 = 0  loud : bool = true")


def upgraded(rig, *texts, **options):
    builds = trusting(*map(build_of, texts), rig.kernel.build, rings=RINGS, signer=LEDGER)
    moved, left = upgrade.upgrade(rig.kernel, builds, Reach(rig.kernel.build, Options()).holds, **options)
    return moved, {each.instance: each.reason for each in left}, builds


def test_all_that_fits_moves_and_goes_on(store):
    with store.open(GROWN) as rig:
        rig.clock.advance(100 * 3_600_000)
        assert "blocked" in {each.why for each in rig.run_until_idle()}
        with pytest.raises(RefusedDispatch, match="poly upgrade"):
            rig.dispatch("bell", "Ring")
        assert len(upgraded(rig, TEXT, dry_run=True)[0]) == 19
        moved, left, builds = upgraded(rig, TEXT)
        assert (len(moved), left, rig.state("bell")) == (19, {}, {"rings": 1, "loud": True})
        assert upgraded(rig, TEXT)[:2] == ([], {})
        rig.bind("pay", depot.pay)
        assert "blocked" not in {each.why for each in rig.run_until_idle()}
        assert (rig.state("bell")["rings"], rig.state("retrying")["stage"]) == (2, "Paid")
        assert rig.dispatch("out", "Unload").step_kind == "accepted"
        assert rig.state("bell", 1) == {"rings": 1}
    assert (store.verify(builds).verdict, store.replay(builds).verdict) == ("CLEAN", "CLEAN")
    store.rewrite("bell", "upgraded", '"loud":true', '"loud":false')
    assert "state.loud" in str(store.replay(builds))


@pytest.mark.parametrize(
    ("old", "new", "reasons"),
    [
        ("rings' = rings + 1", "rings' = 3", {"bell": "did not reach its state"}),
        ("rings : 0..3 = 0", "rings : 2..3 = 2", {"bell": "`rings` is outside the field's new type"}),
        ("terminal rings == 3", "terminal rings == 1", {"bell": "it is live, and would end"}),
        ("Ring", "Chime", {"bell": "the message `Ring` from 'calling'"}),
        ("Desk", "Counter", dict.fromkeys(["calling", "desk", "lost"], "no machine depot.Desk")),
        ("limit", "cutoff", dict.fromkeys(["escalated", "retrying", "unasked"], "its timer `limit`")),
        ("attempts 3", "attempts 2", dict.fromkeys(["escalated", "retrying"], "has 3 attempts")),
        ("class compensable", "class reversible", dict.fromkeys(["escalated", "retrying"], "whose class")),
        ("pay(large: bool)", "pay(big: bool)", dict.fromkeys(["escalated", "retrying"], "the payload")),
        ("screen", "vet", {"unasked": "`screen` is no longer declared"}),
        (" on parent terminal -> Open", "", {"out": "no longer spawns `crate`", "out/crate": "only with 'out'"}),
    ],
)
def test_what_does_not_fit_stays_with_its_reason(store, old, new, reasons):
    with store.open(TEXT.replace(old, new)) as rig:
        moved, left, builds = upgraded(rig, TEXT)
        rig.run_until_idle()
    assert (left.keys(), len(moved)) == (reasons.keys(), 19 - len(reasons))
    assert [name for name, reason in reasons.items() if reason not in left[name]] == []
    assert store.replay(builds).verdict == "CLEAN"


def test_an_attempt_under_way_in_another_process_keeps_its_result(store):
    with store.open() as old, store.open(GROWN, clock=old.clock) as new:
        old.clock.advance(100 * 3_600_000)
        with old.kernel.store.reading() as connection:
            [intent] = pending.all_intents(connection, run="retrying")
        attempt = outbox.advance(old.kernel, intent.id, may_start=lambda kind: True)
        assert "is under way" in upgraded(new, TEXT)[1]["retrying"]
        old.bind("pay", depot.pay)
        assert outbox.finish(old.kernel, attempt, old.kernel.performers["pay"](attempt))
        with pytest.raises(RefusedDispatch):
            old.dispatch("bell", "Ring")
        moved, left, builds = upgraded(new, TEXT)
        assert (moved, left, new.state("retrying")["stage"]) == (["retrying"], {}, "Paid")
    assert store.replay(builds).verdict == "CLEAN"


def test_an_interrupted_upgrade_is_finished_by_the_next(store, monkeypatch):
    monkeypatch.setattr(upgrade, "_BATCH", 4)
    points = []

    def interrupt(point):
        points.append(point)
        if len(points) == 3:
            raise KeyboardInterrupt

    with store.open(GROWN) as rig:
        rig.kernel.at_point = interrupt
        with pytest.raises(KeyboardInterrupt):
            upgraded(rig, TEXT)
        moved, left, builds = upgraded(rig, TEXT)
    assert (len(moved), left) == (15, {})
    assert (store.verify(builds).verdict, store.replay(builds).verdict) == ("CLEAN", "CLEAN")


PAIR = """
module pair
service machine Pair {
  state { a : Key = none  b : Key = none  peer : Ref<Pair> = none }
  action Set(x: Key, y: Key)
  action Meet(other: Ref<Pair>)
  on Set(x, y) { a' = x  b' = y }
  on Meet(other) { peer' = other }
}
"""


def test_renaming_keeps_which_values_are_equal(address):
    store = Copy(address)
    with store.open(PAIR) as rig:
        for id_, y, peer in (("same", "k", "other"), ("differ", "j", None), ("lonely", "k", "lonely")):
            rig.dispatch(rig.create("Pair", id=id_).id, "Set", {"x": "k", "y": y})
            rig.dispatch(id_, "Meet", {"other": peer})
    stricter = PAIR.replace("b' = y", "b' = x")
    with store.open(stricter) as rig:
        moved, left, _ = upgraded(rig, PAIR)
    assert (moved, sorted(left)) == (["lonely", "same"], ["differ"])


def test_a_key_is_not_taken_for_a_body(address):
    store = Copy(address)
    with store.open(PAIR) as rig:
        rig.create("Pair", id="empty")
        rig.dispatch(rig.create("Pair", id="keyed").id, "Set", {"x": "k", "y": None})
    with store.open(PAIR.replace("Key", "Content")) as rig:
        moved, left, _ = upgraded(rig, PAIR)
    assert (moved, left) == (["empty"], {"keyed": "its `a` holds a value of another type than the field now has"})


HIRING = """
module hiring
service machine Office {
  state { clerk : Ref<Clerk> = none }
  action Hire()
  on Hire { require clerk == none else reject "hired"  spawn detached Clerk as c -> Start()  clerk' = c }
}
service machine Clerk { state { busy : bool = false }  action Start()  on Start { busy' = true } }
"""


def test_the_address_of_its_own_child_is_renamed_as_such(address):
    store = Copy(address)
    with store.open(HIRING) as rig:
        rig.dispatch(rig.create("Office", id="office").id, "Hire")
    with store.open(HIRING.replace("hired", "full")) as rig:
        moved, left, builds = upgraded(rig, HIRING)
        rig.run_until_idle()
        assert (moved, left, rig.state("office/c")) == (["office", "office/c"], {}, {"busy": True})
    assert store.replay(builds).verdict == "CLEAN"


WIRED = """
module wired
service machine Lamp { state { lit : bool = false }  action Light()  on Light { lit' = true } }
machine Button {
  state { down : bool = false  lamp : Ref<Lamp> = none }
  terminal down
  action Press()
  on Press { require lamp != none else reject "loose"  down' = true  send lamp <- Light() }
}
configuration room {
  lamp : Lamp
  button : Button { lamp: lamp }
  inputs { button.Press }
  bounds { transit 1 }
}
"""


def test_a_state_that_only_a_configuration_reaches_moves(address):
    store = Copy(address)
    with store.open(WIRED) as rig:
        rig.create("Lamp", id="hall")
        rig.dispatch(rig.create("Button", id="door", overrides={"lamp": "hall"}).id, "Press")
    with store.open(WIRED.replace("loose", "unwired")) as rig:
        moved, left, builds = upgraded(rig, WIRED)
        rig.run_until_idle()
        assert (moved, left, rig.state("hall")) == (["door", "hall"], {}, {"lit": True})
    assert store.replay(builds).verdict == "CLEAN"
