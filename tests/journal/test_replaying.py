"""Replay finds a history that is not a run of its build, though its links hold."""

import threading
import tracemalloc

import pytest

from polynb.runtime.journal import replay, trusting, verify
from tests.journal.conftest import Copy
from tests.support.running import LEDGER, Rig, build_of
from tests.support.stores import on_both

pytestmark = on_both

TOGGLE = "module toggle\nservice machine T { state { up : bool = false }  action Flip()  on Flip { up' = !up } }"
CUTS = """
module cuts
service machine Nest {
  state { n : 0..1 = 0 }
  action Add()
  action Hatch()
  on Add { n' = n + 1 }
  on Hatch { spawn Egg as egg }
}
service machine Egg { state { whole : bool = true } }
"""


def test_a_true_history_replays(store):
    report = store.replay()
    assert (report.verdict, report.events, report.steps, report.verdicts) == ("CLEAN", 140, 37, 14)


@pytest.mark.parametrize(
    ("run", "holding", "old", "new", "said"),
    [
        ("bell", '"step":1', '"rings":1', '"rings":2', "state.rings: the journal has 2, and replay gives 1"),
        ("bell", "created", '"rings":0', '"rings":1', "would not have created it"),
        ("bell", '"step":1', '"desk:1:0"', '"desk:7:0"', "no earlier event left that waiting"),
        ("late", '"placed"', '"placed"', '"other"', "result"),
        ("paid", '"op":"emit"', '"large":false},"effect"', '"large":true},"effect"', "intents"),
        ("paid", '"action":"Done"', '"intent":"depot.Order.Place"', '"intent":"x"', "lineage.intent"),
        ("paid", '"end":"ok"', '"end":"ok"', '"end":"failed"', "the outcome's action"),
        ("denied", '"verdict":"deny"', '"verdict":"deny"', '"verdict":"allow"', "ruling.verdict"),
        (
            "approved",
            '"kind":"pay"',
            '"Odd"}},"certificate"',
            '"Even"}},"certificate"',
            "track",
        ),
        ("paid", '"hearings"', '"numbers":{"depot":1}', '"numbers":{"depot":2}', "the proposal's number"),
        ("paid", '"hearings"', 'Switch\\").live":true', 'Switch\\").live":false', "Switch"),
        ("paid", '"hearings"', '"approved":false', '"approved":true', "whether it was approved"),
        ("van", '"Unloaded"', '"action":"Unloaded"', '"action":"Recall"', "input.action"),
        ("timed-out", '"via":"timer"', '"action":"Late"', '"action":"Failed"', "input.action"),
        ("paid", '"action":"Done"', '"data":{}', '"date":{}', "not of a form"),
    ],
)
def test_a_false_event_is_named_with_its_difference(store, run, holding, old, new, said):
    seq = store.rewrite(run, holding, old, new)
    report = store.replay()
    fault = report.faults[0]
    assert (report.verdict, fault.code, fault.instance) == ("REFUSED", "PL9001", run)
    assert fault.seq in (seq, seq + 1)
    assert said in fault.message


def test_the_message_names_the_instance_the_step_and_the_difference(store):
    store.rewrite("bell", '"step":1', '"rings":1', '"rings":2')
    assert str(store.replay()).splitlines() == [
        "PL9001 SPEC_DIVERGENCE  'bell', event 1, step 1",
        "  state.rings: the journal has 2, and replay gives 1",
        "verdict: REFUSED (exit 2)  over 19 chains, 140 events, 37 steps, 14 gate verdicts",
    ]


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("update poly_runs set state = '{\"rings\":2}' where id = 'bell'", "state.rings: the store has 2"),
        ("update poly_runs set status = 'live' where id = 'paid'", "status"),
        ("update poly_runs set ties = '{}' where id = 'out'", "ties"),
        ("update poly_runs set state = 'x' where id = 'bell'", "'bell' in poly_runs is damaged"),
        ("delete from poly_timers where run = 'retrying'", "has lost `Late`"),
        ("delete from poly_intents where run = 'calling'", "has lost `Ring`"),
        ("update poly_intents set body = replace(body, '\"large\":true', '\"large\":false')", "the waiting `pay`"),
        ("update poly_intents set body = replace(body, 'Escalated', 'Allowed')", "the gate has not allowed it"),
        ("update poly_gates set trackers = '{}'", "number and trackers"),
        ("update poly_timers set body = replace(body, 'Late', 'Done')", "the waiting `Done`"),
        ("delete from poly_bodies", "never had its body"),
        ("delete from poly_events where run = 'van/crate'", "a step spawns it, and it has no chain"),
    ],
)
def test_the_store_must_be_where_the_journal_leads(store, statement, said):
    store.sql(statement)
    assert store.replay().verdict == "REFUSED"
    assert said in str(store.replay())


def test_an_intents_end_must_come_with_its_outcome_step(store):
    store.sql(
        "delete from poly_events where run = 'paid' and seq > (select max(seq) - 2 from poly_events where run = 'paid')"
    )
    last = "(select seq, hash from poly_events where run = 'paid' order by seq desc limit 1)"
    store.sql(f"update poly_runs set (seq, head) = {last} where id = 'paid'")
    assert "`pay` ended `ok`, and its outcome `Done` took no step" in str(store.replay())


def test_steps_over_erased_bodies_are_forgotten(store):
    store.sql("update poly_bodies set content = null where content = ?", b"note of paid")
    report = store.replay()
    assert (report.verdict, store.verify().verdict) == ("CLEAN", "CLEAN")
    assert report.to_dict()["forgotten"] == ({"instance": "paid", "step": 1},)


@pytest.mark.parametrize("action", ["Add", "Hatch"])
def test_a_poisoning_replays(action):
    rig = Rig(CUTS)
    nest = rig.create("Nest").id
    assert [rig.dispatch(nest, action).reject_reason for _ in range(3)] == [None, "poisoned", "poisoned"]
    assert replay(rig.kernel.store, trusting(rig.kernel.build)).verdict == "CLEAN"


@pytest.mark.parametrize("read", [verify, replay])
def test_memory_does_not_grow_with_the_events(stores, read):
    rig, peaks = Rig(TOGGLE), []
    rig.create("T", id="t")
    # From a server the events come a hundred at a time.
    for steps in stores.pick(sqlite=(50, 50, 1000), postgres=(1, 210, 300)):
        for _ in range(steps):
            rig.dispatch("t", "Flip")
        tracemalloc.start()
        assert not read(rig.kernel.store, trusting(rig.kernel.build, signer=LEDGER)).faults
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 50_000  # the added events alone are over 150,000 bytes


def test_both_read_one_moment_beside_a_writer(address):
    store, stop = Copy(address), threading.Event()
    builds, seen = trusting(build_of(TOGGLE), signer=LEDGER), set()

    def write():
        while not stop.wait(0.002):
            rig.dispatch(rig.create("T").id, "Flip")
            rig._seal()

    with store.open(TOGGLE) as rig:
        (writer := threading.Thread(target=write)).start()
        try:
            while len(seen) < 8 and writer.is_alive():
                reports = store.verify(builds), store.replay(builds)
                assert [report.faults for report in reports] == [(), ()]
                seen.add(reports[0].events)
        finally:
            stop.set()
            writer.join()
    assert len(seen) == 8
