"""Durable steps a second when several processes share a store: polynb and DBOS on one PostgreSQL, polynb on SQLite.

The steps are those of stepping.py. Each process takes its share on an instance or workflow of its own, and all start
together once the last has warmed up.
"""

import secrets
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from functools import partial
from statistics import median

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import Engine, event

from polynb.trust.keys import Signer
from tests.bench.stepping import WAL_AND_FULL, count_on, dbos_caller, durability, refuse_the_network, rig_on
from tests.support.known_answers import ROOT

SIDES = {"postgres": "polynb, PostgreSQL", "sqlite": "polynb, SQLite", "dbos": "DBOS step, PostgreSQL"}
PROCESSES = (1, 4)
ROUNDS = 3
STEPS = 1200


def on_one_server():
    """The sides take turns, so that a change in the machine's load falls on all of them."""
    from tests.support.postgres import Postgres

    with closing(Postgres(durable=True)) as server, tempfile.TemporaryDirectory() as folder:
        for processes in PROCESSES:
            rounds = [
                {side: _together(side, _new_store(side, server, folder), processes) for side in SIDES}
                for _ in range(ROUNDS)
            ]
            for side, name in SIDES.items():
                rate, cpu_ms = map(median, zip(*(each[side] for each in rounds), strict=True))
                ratios = sorted(each["postgres"][0] / each[side][0] for each in rounds)
                ratio = "" if side == "postgres" else f"{median(ratios):.2f} ({ratios[0]:.2f} to {ratios[-1]:.2f})"
                yield name, str(processes), f"{rate:,.0f}", f"{cpu_ms:.2f}", ratio


def _new_store(side, server, folder):
    name = f"bench_{secrets.token_hex(8)}"
    if side == "sqlite":
        return f"sqlite:{folder}/{name}"
    server.execute(f"CREATE DATABASE {name}")
    return server.url(name)


def _together(side, address, processes):
    """Steps a second, and the callers' CPU milliseconds a step."""

    def start(number):
        command = [sys.executable, "-m", "tests.bench.sharing", side, address, str(number), str(STEPS // processes)]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return stack.enter_context(subprocess.Popen(command, cwd=ROOT, text=True, **pipes))

    def hear(caller):
        if not (line := caller.stdout.readline()):
            raise RuntimeError(f"a process of {SIDES[side]} ended with {caller.wait()}")
        return line

    with ExitStack() as stack:
        hear(first := start(0))  # it makes the tables
        callers = [first, *map(start, range(1, processes))]
        for caller in callers[1:]:
            hear(caller)
        began = time.perf_counter()
        for caller in callers:
            print(file=caller.stdin, flush=True)
        cpu_seconds = sum(float(hear(caller)) for caller in callers)
        seconds = time.perf_counter() - began
    if failed := [caller.returncode for caller in callers if caller.returncode]:
        raise RuntimeError(f"a process of {SIDES[side]} ended with {failed[0]}")
    return STEPS / seconds, cpu_seconds * 1000 / STEPS


@contextmanager
def _caller(side, address, name):
    """Gives what takes the steps, and what ends them."""
    if side == "dbos":
        # Processes with one executor id would take over each other's workflows.
        with dbos_caller("step", address, executor_id=name) as caller:
            yield caller, lambda: None
    else:
        # Each process verifies what the others signed, so all need one key.
        signer = Signer("ledger-1", Ed25519PrivateKey.from_private_bytes(bytes(32)))
        with closing(rig_on(address, signer=signer)) as rig:
            yield partial(count_on, rig), rig._seal


def _is_durable(side, driver):
    if side == "sqlite":
        return durability(driver) == WAL_AND_FULL
    return all(driver.execute(f"SHOW {each}").fetchone()[0] == "on" for each in ("fsync", "synchronous_commit"))


def _take_a_share(side, address, name, steps):
    with _caller(side, address, name) as (caller, finish):
        caller(f"warm-{name}", 50)
        print("ready", flush=True)
        if not sys.stdin.readline():
            return
        began = time.process_time()
        caller(name, int(steps))
        finish()
        print(time.process_time() - began, flush=True)
        sys.stdin.read()  # until the clock has stopped
        seen = set()
        event.listen(Engine, "commit", lambda connection: seen.add(_is_durable(side, connection.connection)))
        caller(f"probe-{name}", 3)
        assert seen == {True}, seen


if __name__ == "__main__":
    sys.addaudithook(refuse_the_network)  # libpq reaches the server without Python's sockets
    _take_a_share(*sys.argv[1:])
