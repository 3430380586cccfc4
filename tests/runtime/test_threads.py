"""Callers on several threads, workers, leases and the approvals folder."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from polynb.runtime import outbox, working
from polynb.runtime.endings import Returned
from polynb.runtime.errors import RefusedDispatch, StoreError
from polynb.trust.errors import Refusal
from tests.runtime.programs import actions, assert_sound, desk, drain
from tests.support.running import AGENT
from tests.support.stores import on_both, sqlite_only
from tests.support.waiting import until

pytestmark = on_both


def test_threads_that_dispatch_to_one_instance_lose_no_update(address):
    rig = desk(address)
    with ThreadPoolExecutor(8) as pool:
        waiting = [pool.submit(rig.dispatch, "d", "Count", action_id=str(each // 2)) for each in range(400)]
        own = [rig.dispatch("d", "Count") for _ in range(20)]
    results = [each.result() for each in waiting]
    assert results[::2] == results[1::2]
    found = sorted((each.seq, each.state["n"]) for each in results[::2] + own)
    assert found == [(each, each % 10) for each in range(1, 221)]
    assert_sound(rig)


def in_one_group(rig, dispatches):
    """Holds one commit open until all of them wait behind it. Gives their futures, and the commits that followed."""
    commits, leading = [], threading.Event()

    def at_point(point):
        if not leading.is_set():
            leading.set()
            until(lambda: len(rig.kernel.grouping._waiting) == len(dispatches))
        elif point == "after-step":
            commits.append(point)

    rig.kernel.at_point = at_point
    with ThreadPoolExecutor(len(dispatches) + 1) as pool:
        pool.submit(rig.dispatch, "d", "Count")
        leading.wait()
        waiting = [pool.submit(rig.dispatch, "d", *each) for each in dispatches]
    return waiting, len(commits) - 1


@sqlite_only("on PostgreSQL each thread has a connection, and commits alone")
def test_threads_that_wait_together_share_one_commit():
    waiting, commits = in_one_group(desk(), [["Count"]] * 6)
    assert (sorted(each.result().seq for each in waiting), commits) == ([2, 3, 4, 5, 6, 7], 1)


@sqlite_only("on PostgreSQL each thread has a connection, and commits alone")
def test_a_failure_in_a_group_touches_no_other_step(address):
    rig = desk(address)
    with rig.kernel.store.transaction() as connection:
        connection.exec_driver_sql("PRAGMA max_page_count=1")
    [*good, refused, too_large], _ = in_one_group(rig, [["Count"], ["Count"], ["Oops"], ["Tell", {"to": "x" * 60_000}]])
    assert sorted(each.result().seq for each in good) == [2, 3]
    assert isinstance(refused.exception(), RefusedDispatch)
    assert "the disk is full" in str(too_large.exception())
    assert actions(rig) == ["Count"] * 3


def test_a_call_from_inside_a_commit_is_refused_and_does_not_hang():
    rig = desk()
    rig.kernel.at_point = lambda point: rig.dispatch("d", "Count")
    with ThreadPoolExecutor(1) as pool, pytest.raises(StoreError, match="same thread"):
        pool.submit(rig.dispatch, "d", "Count").result(60)


@pytest.mark.parametrize(("action", "outcome", "calls"), [("Pay", "Done", 1), ("Ring", "Lost", 0)])
def test_a_worker_paused_past_its_lease_commits_nothing(address, action, outcome, calls):
    paused = desk(address)
    paused.dispatch("d", action)
    [intent] = paused.run_until_idle(max_moves=1)
    attempt = outbox.advance(paused.kernel, intent.id, may_start=lambda kind: True)
    paused.clock.now_ms = attempt.deadline + 1
    other = desk(address, clock=paused.clock)

    def commits_nothing():
        before = [other.rows(name) for name in ("events", "intents", "runs")]
        assert not outbox.finish(paused.kernel, attempt, Returned())
        assert [other.rows(name) for name in ("events", "intents", "runs")] == before

    commits_nothing()
    # Nor while another holds the lease, even if its own clock stood still.
    paused.kernel.clock = lambda: attempt.deadline
    other.bind("pay", lambda payload, caps, ctx: other.calls.append(commits_nothing()))
    drain(other)
    commits_nothing()
    assert (actions(other), len(other.calls)) == ([action, outcome], calls)
    assert_sound(other)


def test_a_worker_paused_before_the_call_does_not_make_it():
    rig = desk()
    rig.dispatch("d", "Ring")
    rig.kernel.at_point = lambda point: point == "after-start" and rig.clock.advance(10_001)
    drain(rig)
    assert (rig.calls, actions(rig)) == ([], ["Ring", "Lost"])


def test_a_handler_that_hangs_gives_up_its_place_and_its_result_is_dropped():
    rig, entered, release = desk(), threading.Event(), threading.Event()
    rig.bind("ring", lambda *_: entered.set() or release.wait(60))
    rig.dispatch("d", "Ring")
    rig.start_workers(1)
    assert entered.wait(60)
    rig.dispatch("d", "Pay")
    until(lambda: len(rig.events("verdict")) == 2)
    assert rig.calls == []
    rig.clock.advance(10_001)
    until(lambda: len(actions(rig)) == 4)
    release.set()
    until(lambda: not rig._workers._attempts)
    assert sorted(actions(rig)) == ["Done", "Lost", "Pay", "Ring"]
    rig.close()


def test_workers_of_two_runtimes_run_each_effect_once(address):
    with desk(address) as one, desk(address) as other:
        one.start_workers()
        other.start_workers()
        for _ in range(30):
            one.dispatch("d", "Ring")
        until(lambda: one.backlog().intents == 0)
        assert len(calls := one.calls + other.calls) == len(set(calls)) == actions(one).count("Done") == 30


def test_close_lets_a_running_handler_end(address):
    rig, entered = desk(address), threading.Event()
    rig.bind("ring", lambda *_: entered.set() or rig._workers._stopping.wait(60))
    rig.dispatch("d", "Ring")
    rig.start_workers()
    assert entered.wait(60)
    rig.close()
    with pytest.raises(StoreError, match="closed"):
        rig.dispatch("d", "Count")
    assert actions(desk(address)) == ["Ring", "Done"]


def test_a_chore_that_always_fails_holds_up_no_work():
    rig = desk()
    rig.dispatch("d", "Pay")
    workers = working.Workers(rig.kernel, 1, [lambda: 1 / 0])
    until(lambda: actions(rig) == ["Pay", "Done"])
    workers.stop(60)


def test_a_handler_whose_body_would_not_run_is_refused():
    async def awaited(payload, caps, ctx): ...

    def yielding(payload, caps, ctx):
        yield

    for handler in (awaited, yielding):
        with pytest.raises(Refusal, match="plain function"):
            desk().bind("pay", handler)


def test_the_approvals_folder_takes_a_persons_record_once_and_no_other(tmp_path, address):
    folder = tmp_path / "approvals"
    with desk(address, approvals_folder=folder) as rig:
        rig.dispatch("d", "Wire")
        assert [each.why for each in rig.run_until_idle()] == ["approval"]
        (folder / "folder.json").mkdir(parents=True)
        text = json.dumps(rig.approval(), indent=2)
        for name, content in [("agent", json.dumps(rig.approval(AGENT))), ("huge", " " * 70_000), ("ada", text[:50])]:
            (folder / f"{name}.json").write_text(content)
        for _ in range(2):
            assert [each.why for each in rig.run_until_idle()] == ["approval"]
        assert [row.detail.partition(":")[0] for row in rig.rows("audit")] == ["ada.json", "agent.json", "huge.json"]
        rig.start_workers()
        (folder / "ada.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
        until(lambda: actions(rig) == ["Wire", "Done"])
    with desk(address, approvals_folder=folder) as rig:
        rig.dispatch("d", "Wire")
        assert [each.why for each in rig.run_until_idle()] == ["approval"]
        assert_sound(rig)
