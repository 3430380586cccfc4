"""A store that is busy, full, damaged, shared or opened by another build."""

import os
import resource
import signal
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import event

from polynb.runtime import pending, working
from polynb.runtime.clock import ManualClock
from polynb.runtime.errors import RefusedDispatch, StoreError
from polynb.runtime.journal import replay, trusting
from polynb.runtime.store import Store
from polynb.trust.errors import Refusal
from tests.runtime.programs import WORKS, actions, assert_sound, desk, drain
from tests.support.databases import held_by_a_writer, no_room_for, path_of
from tests.support.known_answers import ROOT
from tests.support.running import Rig
from tests.support.stores import on_both, sqlite_only

pytestmark = on_both


def sql(rig, statement):
    with rig.kernel.store.transaction() as connection:
        connection.exec_driver_sql(statement)


@sqlite_only("it is about the file")
def test_a_file_store_syncs_each_commit(address, path):
    desk(address).close()
    with closing(sqlite3.connect(path)) as other:
        other.execute("PRAGMA journal_mode=DELETE")  # as in a copy made by `VACUUM INTO`
    with Store(address).reading() as connection:
        found = [connection.exec_driver_sql(f"PRAGMA {name}").scalar() for name in ("journal_mode", "synchronous")]
    assert found == ["wal", 2]
    assert path.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("{folder}/a", "sqlite:PATH"),
        ("sqlite:", "sqlite:PATH"),
        ("sqlite:{folder}", "cannot be opened"),
        ("sqlite:{folder}/text", "not a SQLite database"),
        ("sqlite:{folder}/text/a", "cannot be opened or made"),
        ("sqlite:{folder}/" + "a" * 5000, "cannot be opened or made"),
    ],
    ids=range(6),
)
@sqlite_only("it is about the file")
def test_a_bad_address_is_explained(tmp_path, given, complaint):
    (tmp_path / "text").write_text("some notes\n" * 100)
    with pytest.raises(StoreError, match=complaint):
        Store(given.format(folder=tmp_path))
    assert (tmp_path / "text").read_text() == "some notes\n" * 100


@sqlite_only("it is about the file")
def test_a_damaged_schema_is_explained(address, path):
    desk(address).close()
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE poly_runs", b"CREATE \xffABLE poly_runs"))
    with pytest.raises(StoreError, match="its file is damaged"):
        Store(address)


def test_a_later_format_is_refused(address):
    sql(desk(address), "UPDATE poly_settings SET value = '99' WHERE name = 'format'")
    with pytest.raises(StoreError, match="store format 99"):
        Store(address)


def test_a_busy_store_takes_no_half_step_and_works_again(address):
    rig = desk(Store(address, busy_timeout_ms=30))
    with held_by_a_writer(address), ThreadPoolExecutor(4) as pool:
        for waiting in [pool.submit(rig.dispatch, "d", "Pay", action_id=str(each)) for each in range(4)]:
            with pytest.raises(StoreError, match=r"it is busy.*nothing was committed"):
                waiting.result()
        assert rig.state("d")["n"] == 0
    assert (actions(rig), rig.rows("intents")) == ([], [])
    assert rig.dispatch("d", "Pay", action_id="0").seq == 1
    assert_sound(rig)


@contextmanager
def no_more_pages(rig, address):
    sql(rig, "PRAGMA max_page_count=1")  # SQLite takes this to mean the present size
    yield
    sql(rig, "PRAGMA max_page_count=1000000")


@contextmanager
def no_larger_files(rig, address):
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (os.path.getsize(f"{path_of(address)}-wal") + 50_000, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def no_more_events(rig, address):
    return no_room_for(address, "new.seq > 5")


@pytest.mark.parametrize(
    ("stores", "full"),
    [("sqlite", no_more_pages), ("sqlite", no_larger_files), ("postgres", no_more_events)],
    indirect=["stores"],
)
def test_a_full_disk_takes_no_half_step_and_works_again(address, full):
    rig, taken = desk(address), []
    with full(rig, address), pytest.raises(StoreError, match="is full; nothing was committed"):
        taken.extend(rig.dispatch("d", "Pay", action_id=str(each)) for each in range(100))
    assert len(actions(rig)) == len(rig.rows("intents")) == rig.instances()[0].seq == len(taken)
    assert rig.dispatch("d", "Pay", action_id=str(len(taken))).seq == len(taken) + 1
    drain(rig)
    assert len(rig.calls) == len(taken) + 1
    assert_sound(rig)


@sqlite_only("a store in memory lives in its connection")
def test_ctrl_c_inside_a_statement_keeps_a_store_in_memory():
    def interrupt(*_):
        raise KeyboardInterrupt

    rig = desk()
    event.listen(rig.kernel.store._database.engine, "do_execute", interrupt)
    with pytest.raises(KeyboardInterrupt):
        rig.dispatch("d", "Pay")
    event.remove(rig.kernel.store._database.engine, "do_execute", interrupt)
    assert rig.dispatch("d", "Count").seq == 1


def test_an_action_id_gives_its_first_answer_after_the_end_and_a_restart(address):
    with Rig(WORKS, store=address) as rig:
        rig.create("Parent", id="p")
        first = [rig.dispatch("p", "Begin", action_id=each) for each in ("a", "b")]
        assert [each.reject_reason for each in first] == [None, "terminal"]
    with Rig(WORKS, store=address) as rig:
        assert [rig.dispatch("p", "Begin", action_id=each) for each in ("a", "b")] == first
        assert rig.dispatch("p", "Anything", {"else": 1}, action_id="a") == first[0]
        assert actions(rig, "p") == ["Begin", "Finished", "Begin"]


COUNTING = """
import sys
from tests.runtime.programs import desk
rig = desk(sys.argv[1], signer=None)
print(flush=True)
input()
for each in range(100):
    print(rig.dispatch("d", "Count", action_id=f"{sys.argv[2]}{each}").seq)
"""


def test_processes_that_dispatch_to_one_instance_lose_no_update(stores):
    """All three race to make the store, too. Two of them send the same ids."""
    address = stores.unmade()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": ROOT}
    children = [subprocess.Popen([sys.executable, "-c", COUNTING, address, name], **pipes) for name in "aab"]
    for child in children:
        child.stdout.readline()
    for child in children:
        print(file=child.stdin, flush=True)
    a, again, b = (list(map(int, child.communicate()[0].split())) for child in children)
    assert a == again
    assert sorted(a + b) == list(range(1, 201))
    rig = desk(address)
    assert [each["state"]["n"] for each in rig.events("step")] == [each % 10 for each in range(1, 201)]
    assert replay(rig.kernel.store, trusting(rig.kernel.build)).faults == ()


def test_a_forked_process_may_not_use_its_parents_connection(address, monkeypatch):
    rig = desk(address)
    monkeypatch.setattr(os, "getpid", lambda: -1)
    with pytest.raises(StoreError, match="forked"):
        rig.dispatch("d", "Count")


def test_an_instance_of_another_digest_is_refused_and_its_work_waits(address):
    with desk(address) as old:
        old.dispatch("d", "Wire")
        old.run_until_idle()
        approval = old.approval()
        for dispatch in (["Pay"], ["Later"], ["Tell", {"to": "d"}]):
            old.dispatch("d", *dispatch)
    old.clock.advance(5000)
    with Rig(WORKS.replace("% 10", "% 9"), store=address, clock=old.clock) as new:
        before = new.rows("events")
        for call in (lambda: new.dispatch("d", "Count"), lambda: new.create("Desk", id="d")):
            with pytest.raises(RefusedDispatch, match="poly upgrade"):
                call()
        with pytest.raises(Refusal, match="poly upgrade"):
            new.approve(approval)
        assert [each.why for each in new.run_until_idle()] == ["approval", "blocked", "blocked", "blocked"]
        assert new.rows("events") == before
    with desk(address, clock=old.clock) as back:
        back.approve(approval)
        assert back.run_until_idle() == []
        assert sorted(actions(back)[4:]) == ["Count", "Count", "Done", "Done"]


def test_work_that_is_released_under_an_earlier_clock_waits_for_its_time(address):
    with desk(address) as old:
        old.dispatch("d", "Pay")
        old.dispatch("d", "Later")
    old.clock.advance(5000)
    with Rig(WORKS.replace("% 10", "% 9"), store=address, clock=old.clock) as new:
        new.run_until_idle()
    with desk(address, clock=ManualClock(0)) as back:
        commits = []
        back.kernel.at_point = commits.append
        assert [each.until for each in back.run_until_idle(max_moves=50)] == [1_000_000, 1_005_000]
        assert len(commits) == 4


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE poly_intents SET body = '{' WHERE run = 'bad'",
        "UPDATE poly_timers SET body = '[]' WHERE run = 'bad'",
        "UPDATE poly_intents SET body = replace(body, 'Pending', 'Done') WHERE run = 'bad'",
        "UPDATE poly_timers SET body = replace(body, 'Count', 'Gone') WHERE run = 'bad'",
        "UPDATE poly_runs SET state = 'x' WHERE id = 'bad'",
        "UPDATE poly_runs SET seq = 0 WHERE id = 'bad'",
        "DELETE FROM poly_runs WHERE id = 'bad'",
        "DELETE FROM poly_events WHERE run = 'bad'",
    ],
)
def test_a_damaged_row_holds_up_nothing_else(damage):
    rig = desk()
    rig.create("Desk", id="bad")
    for run in ("bad", "d"):
        rig.dispatch(run, "Pay")
        rig.dispatch(run, "Later")
    sql(rig, damage)
    rig.clock.advance(5000)
    assert {(each.instance, each.why) for each in rig.run_until_idle()} == {("bad", "blocked")}
    assert sorted(actions(rig)) == ["Count", "Done", "Later", "Pay"]


def test_a_dispatch_to_a_damaged_instance_is_explained():
    rig = desk()
    sql(rig, "UPDATE poly_runs SET state = 'x'")
    with pytest.raises(StoreError, match="the row 'd' in poly_runs is damaged"):
        rig.dispatch("d", "Count")


def sqlite_steps(rig, call):
    """How many instructions SQLite runs for it, which unlike time does not depend on the machine."""
    counted = []
    rig.kernel.store._driver.set_progress_handler(lambda: counted.append(1), 1)
    call()
    rig.kernel.store._driver.set_progress_handler(None, 1)
    return len(counted)


@sqlite_only("it counts the instructions of SQLite")
def test_no_call_scans_the_journal_or_the_work_that_waits():
    def costs(size):
        rig = Rig(WORKS)
        rig.create("Desk", id="d")
        for each in range(size):
            rig.dispatch("d", "Pay", action_id=str(each))
            working.run_until_idle(rig.kernel, 5)

        def find_due():
            with rig.kernel.store.reading() as connection:
                assert pending.due(connection, rig.clock(), ["ring"], 64) == []

        calls = (find_due, lambda: rig.state("d", size - 1), lambda: rig.dispatch("d", "Pay", action_id="new"))
        return [sqlite_steps(rig, call) for call in calls]

    small, large = costs(20), costs(400)
    assert large[::2] == small[::2]
    assert large[1] < 4 * small[1]  # it halves the chain
