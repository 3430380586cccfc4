"""A cluster that cannot be used, or that breaks during a search."""

import gc
import signal
import socket
import subprocess
import sys

import pytest

from polynb.cluster import ClusterError, Lost, connect, connection
from polynb.cluster.plan import Sizes
from polynb.cluster.search import PartitionedSearch, allowance_of
from polynb.engine.search import Search
from tests.support.cluster import LocalDask, shared_cluster
from tests.support.known_answers import ROOT
from tests.support.systems import everything, grid
from tests.support.waiting import until

SMALL = Sizes(2**10, 0)


def shards_held(cluster):
    """Counted without a collection: their memory must not wait for one."""

    def count():
        return sum(type(each).__name__ == "Table" and "polynb" in type(each).__module__ for each in gc.get_objects())

    return sum(cluster.client.run(count).values())


def harmed(cluster, harm):
    """A search that is too large to end first, and the message that it ends with."""
    search, harms = PartitionedSearch(grid(1000, 3), cluster, sizes=SMALL), [harm]

    def tick():
        if search.count > 1 and harms:
            harms.pop()()

    with pytest.raises(Lost) as lost:
        search.run(tick)
    assert not search.complete
    for ask in (lambda: search.hit_count(search.system.watchers[0]), lambda: search.path(1), lambda: search.find(0)):
        with pytest.raises(Lost):
            ask()
    return str(lost.value)


@pytest.mark.parametrize(
    "address", ["", "127.0.0.1:8786", "tcp://127.0.0.1", "tcp://127.0.0.1:99999", "inproc://a/1/1"]
)
def test_a_bad_address_is_refused(address):
    with pytest.raises(ClusterError, match="write tcp://HOST:PORT"), connect(address):
        pass


def test_a_missing_dask_names_its_extra(monkeypatch):
    monkeypatch.setattr(connection, "find_spec", lambda name: None)
    with pytest.raises(ClusterError, match=r"polynb\[cluster\]"), connect("tcp://127.0.0.1:1"):
        pass


@pytest.mark.parametrize("listening", [False, True])
def test_a_port_with_no_scheduler_is_named(monkeypatch, listening):
    monkeypatch.setattr(connection, "CONNECT_SECONDS", 0.2)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if listening:
            ours.listen()
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(ClusterError, match=f"no Dask scheduler answers at {address}"), connect(address):
            pass


def test_the_workers_are_freed_when_a_search_is_closed_or_dropped_or_its_client_dies():
    with connect(address := shared_cluster().address) as cluster:
        before = shards_held(cluster)
        closed, dropped = PartitionedSearch(grid(3, 2), cluster), PartitionedSearch(grid(3, 2), cluster)
        closed.run()
        dropped.run()
        script = f"""
from tests.cluster.test_partition_failures import *
with connect({address!r}) as cluster:
    search = PartitionedSearch(grid(1000, 3), cluster, sizes=SMALL)
    search.run(lambda: search.count > 1 and signal.raise_signal(signal.SIGKILL))
"""
        assert shards_held(cluster) >= 6
        closed.close()
        del dropped
        assert subprocess.run([sys.executable, "-c", script], cwd=ROOT).returncode == -signal.SIGKILL
        until(lambda: shards_held(cluster) <= before, every=0.2)


def test_a_cluster_that_breaks_gives_no_answer(monkeypatch):
    """One cluster suffers each harm in turn, since processes are dear."""
    with LocalDask(workers=2) as dask, connect(dask.address) as cluster:
        first, second = cluster.workers()

        def on_second(code):
            cluster.client.run(exec, code, {}, workers=[second])

        on_second("from polynb.cluster import versions as v; v.kept, v.polynb_version = v.polynb_version, lambda: '9'")
        with pytest.raises(ClusterError, match=f"the worker at {second} runs polynb 9, and this is polynb 0"):
            cluster.workers()
        on_second("from polynb.cluster import versions as v; v.polynb_version = v.kept")
        with monkeypatch.context() as patch:
            patch.setattr("polynb.cluster.versions.OUR_PYTHON", "3.99")
            with pytest.raises(ClusterError, match=r"runs Python 3\.\d+, and this is Python 3\.99"):
                cluster.workers()

        lanes = "from polynb.cluster.lanes import Lanes as L; "
        leak = lanes + "L.kept, L.lane = L.lane, lambda *arguments: L.kept(*arguments)[1:]"
        assert "successors received" in harmed(cluster, lambda: on_second(leak))
        on_second(lanes + "L.lane = L.kept")

        with monkeypatch.context() as patch:
            patch.setattr(connection, "SILENCE_SECONDS", 1.5)
            assert "answered nothing" in harmed(cluster, lambda: dask.workers[second].send_signal(signal.SIGSTOP))
        dask.workers[second].send_signal(signal.SIGCONT)

        def set_status(name, dask_worker):
            dask_worker.status = type(dask_worker.status)[name]

        def statuses():
            return {each["status"] for each in cluster.client.scheduler_info()["workers"].values()}

        waiting = PartitionedSearch(grid(3, 3), cluster)
        cluster.client.run(set_status, "paused", workers=[second])
        until(lambda: "paused" in statuses(), every=0.2)
        with monkeypatch.context() as patch, pytest.raises(Lost, match=r"is paused|answered nothing"):
            patch.setattr(connection, "SILENCE_SECONDS", 0.2)
            waiting.run()
        cluster.client.run(set_status, "running", workers=[second])
        until(lambda: statuses() == {"running"}, every=0.2)

        # What Dask leaves if it runs an actor's task again.
        def anew(dask_worker):
            actors = dask_worker.state.actors
            actors.update({key: type(actor)() for key, actor in actors.items()})

        assert "restarted" in harmed(cluster, lambda: cluster.client.run(anew, workers=[second]))

        finished = PartitionedSearch(system := grid(3, 3), cluster)
        finished.run()
        assert f"{second} was lost" in harmed(cluster, lambda: dask.kill_worker(list(dask.workers).index(second)))
        assert dask.add_worker(port=int(second.rpartition(":")[2])) == second
        with pytest.raises(Lost, match=second):
            finished.states(range(finished.count))
        until(lambda: shards_held(cluster) == 0 and len(cluster.workers()) == 2, every=0.2)
        local, again = Search(system), PartitionedSearch(system, cluster)
        local.run()
        again.run()
        assert everything(again) == everything(local)

        assert f"{first} was lost" in harmed(cluster, lambda: dask.kill_worker(list(dask.workers).index(first)))
        assert "was lost" in harmed(cluster, dask.kill_scheduler)


def test_a_scheduler_without_workers_is_named(monkeypatch):
    monkeypatch.setattr(connection, "JOIN_SECONDS", 0.2)
    with LocalDask(workers=0) as dask, pytest.raises(ClusterError, match="has no workers"), connect(dask.address):
        pass


@pytest.mark.parametrize(
    ("limit", "asked", "given"),
    [(4000, None, 2000), (4000, 10, 10), (4000, 9000, 2800), (500, 9000, 240), (300, None, 80), (160, None, 20)],
)
def test_an_allowance_leaves_room_for_the_worker_itself(limit, asked, given):
    assert allowance_of(limit * 2**20, asked and asked * 2**20) == given * 2**20
