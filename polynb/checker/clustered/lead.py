"""The Dask task that runs a check."""

from __future__ import annotations

import gc
import pickle
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import msgspec
from distributed import Variable, get_worker, secede
from msgspec.structs import replace

from polynb import checker
from polynb.checker.clustered.errand import POLL_SECONDS, Errand, abandonment
from polynb.checker.clustered.spreading import SpreadBudget
from polynb.checker.options import Progress
from polynb.checker.report import Report
from polynb.cluster import Cluster, ClusterError, connect

_BRIEF_SECONDS = 0.3  # a check that worked for less holds too little to be worth a collection
_PATIENCE_SECONDS = 5  # for a variable that is gone, as it is once the client has left


def lead_check(errand: Errand) -> Report | ClusterError:
    """A loss is given back and not raised, since it is no fault of this task."""
    worker, is_abandoned, began = get_worker(), abandonment(), time.thread_time()
    secede()  # type: ignore[no-untyped-call]  # the worker's thread is needed for its part of each search
    try:
        with connect(worker.scheduler.address) as cluster:
            return _check(cluster, worker.address, errand, is_abandoned)
    except ClusterError as error:
        return type(error)(str(error))
    finally:
        if time.thread_time() - began > _BRIEF_SECONDS:
            gc.collect()  # cycles hold the searches, and an idle worker would keep them


def _check(cluster: Cluster, address: str, errand: Errand, is_abandoned: Callable[[], bool]) -> Report:
    line = _Line(cluster, errand, is_abandoned)
    budget = SpreadBudget(replace(errand.options, progress=line.show), cluster, address, errand.after)
    compilation = pickle.loads(errand.program)
    with line.kept_open(budget.stop):
        return checker._check(compilation, compilation.model, budget).report


class _Line:
    """To the client. It has a thread of its own, so that the check never waits for the scheduler to show progress."""

    def __init__(self, cluster: Cluster, errand: Errand, is_abandoned: Callable[[], bool]) -> None:
        self._cluster, self._is_abandoned, self._ended = cluster, is_abandoned, threading.Event()
        self._news, self._order = (Variable(name, cluster.client) for name in (errand.news, errand.order))  # type: ignore[no-untyped-call]
        self._progress: Progress | None = None

    def show(self, progress: Progress) -> None:
        self._progress = progress

    @contextmanager
    def kept_open(self, stop: Callable[[str], None]) -> Iterator[None]:
        thread = threading.Thread(target=self._talk, args=(stop,), name="poly line", daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._ended.set()
            thread.join()

    def _talk(self, stop: Callable[[str], None]) -> None:
        with suppress(ClusterError):
            while not self._is_abandoned():
                if why := self._cluster.result(self._exchange, ()):
                    stop(why)
                if self._ended.wait(POLL_SECONDS):
                    return
        stop("when the connection to its client was lost")
        for variable in (self._news, self._order):  # a client that was killed could not
            variable.delete()  # type: ignore[no-untyped-call]

    async def _exchange(self) -> str | None:
        await self._news.set(msgspec.to_builtins(self._progress) or {})  # type: ignore[no-untyped-call]
        return await self._order.get(timeout=_PATIENCE_SECONDS)  # type: ignore[no-untyped-call,no-any-return]
