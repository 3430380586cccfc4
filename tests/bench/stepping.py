"""Durable steps a second, beside DBOS. Each side runs in a process of its own, on a new SQLite file.

A step of polynb is one `dispatch` with an action id: looked up for a repeat, evaluated, chained into the journal and
committed. The time includes signing the journal at the end. DBOS is timed in two ways:

step      one call of a `@DBOS.step` inside a long workflow: looked up for a repeat, run and committed
request   one workflow with a chosen id and one such step, which is how a caller gets a repeat answered only once
"""

import json
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import Engine, event

from tests.bench.measuring import measure
from tests.support.known_answers import ROOT

SIDES = ("polynb", "step", "request")
COUNTER = """
module tally
service machine Counter {
  state { n : 0..9 = 0 }
  action Add()
  on Add { n' = (n + 1) % 10 }
}
"""
WAL_AND_FULL = ("wal", 2)


def durability(driver):
    return tuple(driver.execute(f"PRAGMA {name}").fetchone()[0] for name in ("journal_mode", "synchronous"))


def timed(caller, callers, steps, after=lambda: None):
    """`caller(name, count)` takes `count` steps, each acknowledged before the next."""
    caller("warm", 50)
    started, cpu = time.perf_counter(), time.process_time()
    with ThreadPoolExecutor(callers) as pool:
        list(pool.map(partial(caller, count=steps // callers), map(str, range(callers))))
    after()
    done = steps // callers * callers
    return {"rate": done / (time.perf_counter() - started), "cpu_ms": (time.process_time() - cpu) * 1000 / done}


def rig_on(address, **options):
    from tests.support.running import Rig

    return Rig(COUNTER, store=address, clock=lambda: time.time_ns() // 10**6, **options)


def count_on(rig, name, count):
    rig.create("Counter", id=name)
    assert [rig.dispatch(name, "Add", action_id=str(each)).seq for each in range(count)][-1] == count


def on_polynb(path, callers, steps):
    rig = rig_on(f"sqlite:{path}")
    with rig.kernel.store.reading() as connection:
        assert durability(connection.connection) == WAL_AND_FULL
    return timed(partial(count_on, rig), callers, steps, rig._seal)


@contextmanager
def dbos_caller(side, url, **config):
    from dbos import DBOS, SetWorkflowID

    DBOS(config={"name": "bench", "system_database_url": url, "log_level": "ERROR", **config})

    @DBOS.step()
    def add(n):
        return n + 1

    @DBOS.workflow()
    def adding(count):
        n = 0
        for _ in range(count):
            n = add(n)
        return n

    def caller(name, count):
        for number, size in enumerate([count] if side == "step" else [1] * count):
            with SetWorkflowID(f"{name}-{number}"):
                assert adding(size) == size

    DBOS.launch()
    try:
        yield caller
    finally:
        DBOS.destroy()


def on_dbos(side, path, callers, steps):
    seen = set()

    @event.listens_for(Engine, "connect")
    def configure(driver, _):
        driver.execute("PRAGMA journal_mode=WAL")
        driver.execute("PRAGMA synchronous=FULL")

    with dbos_caller(side, f"sqlite:///{path}") as caller:
        figures = timed(caller, callers, steps)
        # Read from the connections that DBOS goes on using, once the clock has stopped.
        event.listen(Engine, "commit", lambda connection: seen.add(durability(connection.connection)))
        caller("probe", 3)
    assert seen == {WAL_AND_FULL}, seen
    return figures


def refuse_the_network(name, arguments):
    if name in ("socket.connect", "socket.bind", "socket.getaddrinfo", "socket.sendto"):
        raise RuntimeError(f"the benchmark uses no network, and {name} was called")


def command(side, callers, steps):
    return [sys.executable, "-m", "tests.bench.stepping", side, str(callers), str(steps)]


def steps_a_second(side, callers, steps):
    return json.loads(measure(command(side, callers, steps), ROOT)[0])


def syncs_a_step(side, callers, steps):
    """By strace. The difference between a run and one twice as long leaves out the start."""

    def count(steps):
        with tempfile.NamedTemporaryFile("r") as log:
            tracing = ["strace", "-f", "--seccomp-bpf", "-e", "trace=fsync,fdatasync", "-o", log.name]
            measure([*tracing, *command(side, callers, steps)], ROOT)
            return log.read().count("sync(")

    return (count(2 * steps) - count(steps)) / steps


if __name__ == "__main__":
    sys.addaudithook(refuse_the_network)
    side, *sizes = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        run = on_polynb if side == "polynb" else partial(on_dbos, side)
        print(json.dumps(run(Path(folder, "store.sqlite"), *map(int, sizes))))
