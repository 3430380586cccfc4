"""What runs side by side on PostgreSQL, and what must wait."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from polynb.runtime import content, locks, outbox, pending, sealing
from polynb.runtime.approvals import Folder
from polynb.runtime.crashes import Commit
from polynb.runtime.errors import StoreError
from polynb.runtime.events import json_text
from polynb.runtime.locks import Of
from polynb.runtime.store import Store
from polynb.trust.errors import Refusal
from tests.channels.desks import Line
from tests.journal.test_upgrading import upgraded
from tests.models import desk as models
from tests.runtime.programs import WORKS, actions, assert_sound, desk, drain
from tests.runtime.races import held_open, race, waiters
from tests.sources import desk as sources
from tests.sources.test_erasure import signed
from tests.support.databases import other_connection
from tests.support.running import LEDGER, Rig
from tests.support.stores import postgres_only
from tests.support.waiting import until

pytestmark = postgres_only("on SQLite each writer is alone")

ONCE = """
policy once {
  scope "works"
  obligation single "One ring in all." machine {
    states Fresh, Used
    initial Fresh
    from Fresh when effect.kind == "ring" -> Used
    deny in Used when effect.kind == "ring" reason "rung"
    end Fresh, Used
  }
}
"""
SWITCH = """
service machine Switch {
  state { live : bool = true }
  action Flip()
  on Flip { live' = !live }
}
policy open {
  scope "works"
  obligation live "Only while it is on." rule {
    when effect.kind == "pay" require machine("works.Switch").live else deny
  }
}
"""


@pytest.fixture
def rig(address):
    rig = desk(address)
    rig.create("Desk", id="e")
    return rig


def moving(rig, run):
    """A call that makes the next move of the instance's oldest intent."""
    id_ = next(row.id for row in sorted(rig.rows("intents")) if row.run == run)
    return partial(outbox.advance, rig.kernel, id_, may_start=lambda kind: True)


def verdicts(rig):
    return [each["reason"] or each["verdict"] for each in rig.events("verdict")]


def test_an_open_transaction_holds_up_no_other_instance(rig, address):
    with held_open(rig, "step", lambda: rig.dispatch("d", "Pay")) as first:
        rig.dispatch("e", "Tell", {"to": "e"})
        with desk_beside(address) as other:  # it loads, works and signs
            other.dispatch("e", "Pay")
            drain(other)
        assert (actions(rig, "d"), actions(rig, "e")) == ([], ["Tell", "Pay", "Count", "Done"])
    assert first.result().seq == 1
    assert_sound(rig)


def desk_beside(address):
    other = Rig(WORKS, store=address)
    other.bind("pay", lambda *_: None)
    return other


def test_an_action_id_that_is_sent_twice_at_once_takes_one_step(rig):
    count = partial(rig.dispatch, "d", "Count", action_id="a")
    first, second = race(rig, "step", count, count)
    assert (first, actions(rig)) == (second, ["Count"])


def test_an_instance_that_is_created_twice_at_once_is_one(rig):
    create = partial(rig.create, "Parent", id="p")
    first, second = race(rig, "create", create, create)
    assert (first, len(rig.events(run="p"))) == (second, 1)


@pytest.mark.parametrize(
    ("dispatch", "table"), [(["Pay"], "intents"), (["Later"], "timers"), (["Tell", {"to": "nobody"}], "intents")]
)
def test_a_claim_skips_a_locked_row(rig, address, dispatch, table):
    for run in "de":
        rig.dispatch(run, *dispatch)
    rig.clock.advance(5000)
    with other_connection(address) as other:
        other.execute(f"select from poly_{table} where run = 'd' for update")
        assert [(each.instance, each.why) for each in rig.run_until_idle()] == [("d", "due")]
    assert rig.run_until_idle() == []
    assert_sound(rig)


def test_workers_pass_over_an_instance_that_stays_locked(rig):
    for run in "de":
        rig.dispatch(run, "Pay")
    rig.kernel.store._patience = 3600
    with held_open(rig, "step", lambda: rig.dispatch("d", "Count")):
        rig.start_workers()
        until(lambda: actions(rig, "e") == ["Pay", "Done"])
        assert len(rig.calls) == 1
    until(lambda: actions(rig, "d") == ["Pay", "Count", "Done"])
    rig.close()


def test_a_timer_that_is_cancelled_as_it_is_claimed_does_not_fire(rig):
    rig.dispatch("d", "Later")
    rig.clock.advance(5000)

    def cancel(work):
        firing.append(pool.submit(outbox.fire, rig.kernel, "d", "t"))
        until(waiters)  # the row was claimed, and given back to wait for the instance
        pending.disarm(work.connection, "d", "t")

    with ThreadPoolExecutor(1) as pool:
        firing = []
        rig.kernel.transact(Commit.STEP, cancel, (Of.RUN, "d"))
    assert (firing[0].result(), actions(rig), rig.rows("timers")) == (None, ["Later"], [])


def test_a_tracker_is_not_raced(address):
    rig = desk(address, WORKS + ONCE)
    rig.create("Desk", id="e")
    for run in "de":
        rig.dispatch(run, "Ring")
    race(rig, "verdict", moving(rig, "d"), moving(rig, "e"))
    assert verdicts(rig) == ["allow", "rung"]
    assert_sound(rig)


@pytest.mark.parametrize(
    ("point", "change"),
    [("step", lambda rig: rig.dispatch("s", "Flip")), ("create", lambda rig: rig.create("Switch", id="another"))],
    ids=["steps", "doubles"],
)
def test_the_gate_waits_for_a_service_that_changes(address, point, change):
    rig = desk(address, WORKS + SWITCH)
    rig.create("Switch", id="s")
    rig.dispatch("d", "Pay")
    race(rig, point, partial(change, rig), moving(rig, "d"))
    assert verdicts(rig) == ["open.live"]
    assert_sound(rig)


def test_no_attempt_starts_on_an_allow_that_is_going_stale(address):
    rig = desk(address, WORKS + SWITCH)
    rig.create("Switch", id="s")
    rig.dispatch("d", "Pay")
    (move := moving(rig, "d"))()
    _, attempt = race(rig, "step", lambda: rig.dispatch("s", "Flip"), move)
    assert (attempt, verdicts(rig)) == (None, ["allow", "open.live"])


def test_attempts_that_read_one_service_start_side_by_side(address):
    rig = desk(address, WORKS + SWITCH)
    rig.create("Switch", id="s")
    rig.create("Desk", id="e")
    for run in "de":
        rig.dispatch(run, "Pay")
        moving(rig, run)()
    with held_open(rig, "start", moving(rig, "d")):
        assert moving(rig, "e")().instance == "e"


def test_the_last_room_of_a_budget_goes_to_one_call(address, caplog):
    rig = models.Desk(models.text_of("cap USD 0.003 per month"), store=address)
    for run in "ab":
        rig.open(run)
    race(rig, "verdict", moving(rig, "a"), moving(rig, "b"))
    assert (verdicts(rig), rig.money(), caplog.messages) == (["allow", "budget"], [(0, models.RESERVATION, 0)], [])
    rig.assert_sound()


def test_a_lock_that_a_check_cannot_get_denies_nothing(address, caplog):
    rig = models.Desk(store=address)
    for run in "ab":
        rig.open(run)
    with held_open(rig, "verdict", moving(rig, "a")):
        rig.kernel.store._patience = 0.02
        with pytest.raises(StoreError, match="it is busy"):
            moving(rig, "b")()
    moving(rig, "b")()
    assert (verdicts(rig), caplog.messages) == (["allow", "allow"], [])


def test_an_approval_counts_once(rig):
    rig.dispatch("d", "Wire")
    rig.run_until_idle()
    approve = partial(rig.approve, rig.approval())
    with pytest.raises(Refusal, match="approved before"):
        race(rig, "approval", approve, approve)
    drain(rig)
    assert len(rig.calls) == 1
    assert_sound(rig)


def test_a_file_that_two_processes_take_at_once_is_no_refusal(rig, tmp_path):
    rig.dispatch("d", "Wire")
    rig.run_until_idle()
    (tmp_path / "wire.json").write_text(json_text(rig.approval()))
    race(rig, "approval", Folder(rig.kernel, tmp_path).collect, Folder(rig.kernel, tmp_path).collect)
    drain(rig)
    assert (len(rig.calls), rig.rows("audit")) == (1, [])


def test_a_body_keeps_the_taints_of_two_that_store_it_at_once(rig):
    def storing(owner):
        taint = content.Taint(1, "member", (owner,))
        return lambda: rig.kernel.transact(Commit.END, lambda work: content.put_body(work.connection, "same", taint))

    digest, _ = race(rig, "end", storing("ana"), storing("bo"))
    with rig.kernel.store.reading() as connection:
        assert content.taint_of(connection, digest).owners == ("ana", "bo")


def test_an_erasure_reaches_a_result_that_is_being_stored(address):
    rig = sources.desk(store=address)
    rig.dispatch("Desk", "Render", {"rows": rig.get("Look", who="ana")})
    race(rig, "end", rig.run_until_idle, lambda: rig.forget(signed()))
    assert rig.body(rig.data("Rendered")["text"]) is None


def test_an_upgrade_takes_in_a_step_that_is_under_way(rig, address):
    new = Rig(WORKS.replace("paid : bool = false", "paid : bool = false  more : bool = true"), store=address)
    race(rig, "step", lambda: rig.dispatch("d", "Count"), lambda: upgraded(new, WORKS))
    assert new.state("d") == {"n": 1, "note": None, "paid": False, "more": True}


def test_two_first_messages_start_one_thread(address):
    line = Line("sms", store=address)
    hear = partial(line.hear, id="m")
    first, second = race(line, "step", hear, hear)
    assert (second, len(line.steps("Start")), len(line.steps("Inbound"))) == (first._replace(repeated=True), 1, 1)


def test_a_message_that_is_refused_twice_at_once_is_refused_once(address):
    line = Line("sms", store=address, starts="")
    hear = partial(line.hear, id="m")
    _, second = race(line, "step", hear, hear)
    assert (second.repeated, line.refusals()) == (True, [("refused", "unknown-thread")])


def test_keys_that_are_wanted_in_opposite_orders_make_no_deadlock(rig, postgres):
    """The server would notice one only after a second."""
    both, runs = threading.Barrier(2), []

    def taking(first, second):
        def do(connection):
            runs.append(first)
            locks.take(connection, Of.RUN, first)
            if runs.count(first) == 1:
                both.wait(60)
            locks.take(connection, Of.RUN, second)

        rig.kernel.store.beside(do)

    rig.kernel.store._patience = 0.9
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(taking, "de", "ed"))
    assert sorted(runs) == ["d", "e", "e"]


def test_a_transaction_with_very_many_keys_runs_alone(rig, postgres):
    def do(connection):
        for each in range(300):
            locks.take(connection, Of.BODY, f"{each:03}")
        return postgres.execute("select mode from pg_locks where locktype = 'advisory'")

    assert rig.kernel.store.beside(do) == [("ExclusiveLock",)]


def test_a_signature_covers_a_step_that_commits_after_a_later_one(rig):
    with held_open(rig, "step", lambda: rig.dispatch("d", "Count")):
        rig.dispatch("e", "Count")
        rig._seal()
    assert_sound(rig)


def test_a_signer_reads_what_the_one_before_it_signed(rig):
    store = rig.kernel.store
    with ThreadPoolExecutor(1) as pool:
        with store.signing() as connection:
            later = pool.submit(sealing.seal, store, LEDGER)
            until(waiters)
            connection.exec_driver_sql("update poly_checkpoints set sig = sig")
        later.result()
    assert_sound(rig)


def test_a_lineage_holds_though_its_first_instance_steps_during_the_check(address):
    rig = desk(address, WORKS.replace("send to <- Count()", "send to <- Pay()"))
    rig.create("Desk", id="e")
    rig.dispatch("e", "Tell", {"to": "d"})
    moving(rig, "e")()
    race(rig, "step", lambda: rig.dispatch("e", "Count"), moving(rig, "d"))
    assert verdicts(rig) == ["allow"]


def test_stores_that_are_made_at_once_are_one(stores):
    address, together = stores.unmade(), threading.Barrier(3)
    with ThreadPoolExecutor(3) as pool:
        opened = list(pool.map(lambda _: (together.wait(60), Store(address))[1], range(3)))
    assert len({each.id for each in opened}) == 1


def test_runtimes_that_send_to_each_other_lose_nothing_and_replay(address, caplog):
    rigs, names = [desk(address) for _ in range(3)], ["d", "e", "f"]
    for rig, name in zip(rigs, names, strict=True):
        rig.create("Desk", id=name)
        rig.start_workers()

    def load(number):
        for each in range(12):
            rigs[number].dispatch(names[each % 3], "Tell", {"to": names[(each + number) % 3]})
            rigs[number].dispatch(names[(each + number) % 3], "Ring")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(load, range(3)))
    until(lambda: rigs[0].backlog().intents == 0)
    for rig in rigs:
        rig.close()
    calls = [call for rig in rigs for call in rig.calls]
    taken = actions(rig := desk(address), None)
    assert (len(calls), len(set(calls)), taken.count("Done"), taken.count("Count")) == (36, 36, 36, 36)
    assert caplog.messages == []
    assert_sound(rig)
