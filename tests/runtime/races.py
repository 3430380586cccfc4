"""Holds a transaction open on PostgreSQL at the moment before its commit, so that a race has one fixed order."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.support.postgres import shared_server
from tests.support.waiting import until


def waiters():
    return shared_server().execute("select count(*) from pg_locks where not granted")[0][0]


@contextmanager
def held_open(rig, point, call):
    """Gives the future of `call`, which commits when the block ends."""
    reached, go = threading.Event(), threading.Event()

    def at_point(name):
        if name == f"before-{point}" and not reached.is_set():
            reached.set()
            assert go.wait(60)

    rig.kernel.at_point = at_point
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(call)
        try:
            until(lambda: reached.is_set() or future.done())
            assert reached.is_set(), future.result()
            yield future
        finally:
            go.set()


def race(rig, point, first, second):
    """`second` starts while `first` is held open, and must wait for it. Gives both results."""
    with ThreadPoolExecutor(1) as pool:
        with held_open(rig, point, first) as earlier:
            later = pool.submit(second)
            until(lambda: later.done() or waiters())
            assert not later.done(), f"it did not wait, and gave {later.exception() or later.result()!r}"
        return earlier.result(), later.result()
