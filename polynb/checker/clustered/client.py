"""Hands a check to the lead, follows it, and starts it again if a worker is lost."""

from __future__ import annotations

import asyncio
import time
from typing import Any
from uuid import uuid4

import msgspec
from msgspec.structs import replace

from polynb.checker.budget import Budget, Stopped
from polynb.checker.clustered.errand import POLL_SECONDS, Errand, portable
from polynb.checker.files import checked_file
from polynb.checker.options import Options, Progress
from polynb.checker.passed_over import with_passed_over
from polynb.checker.report import Entry, FileReport, Report
from polynb.cluster import Cluster, ClusterError, connect
from polynb.compiler import Compilation, Unit
from polynb.diagnostics import Code, Severity, Verdict

MOST_ATTEMPTS = 3
# How long a lead that was told to stop may take to report what it has. One that has not begun has nothing.
GRACE_SECONDS, GRACE_TO_BEGIN_SECONDS = 30.0, 2.0


def check_on_cluster(compilation: Compilation, address: str, options: Options) -> Report:
    """Raises ClusterError if the cluster cannot be used at the start. What goes wrong later shows in the report."""
    budget = Budget(options)
    with connect(address) as cluster:
        try:
            with budget.catching_interrupts():
                files = _attempted(cluster, portable(compilation), budget)
        except (Stopped, KeyboardInterrupt) as error:
            files = tuple(_unfinished(unit, budget.why(error)) for unit in compilation.units)
    files = with_passed_over(files, compilation.units)
    return Report(Verdict.worst(file.verdict for file in files), files)


def _attempted(cluster: Cluster, program: bytes, budget: Budget) -> tuple[FileReport, ...]:
    """A lost worker takes its states with it, so nothing of that attempt is used."""
    causes: list[str] = []
    most_workers = 0

    def tick() -> None:
        if budget.spent:
            raise Stopped(budget.spent + "".join(f", after {cause}" for cause in causes[:1]))

    for _ in range(MOST_ATTEMPTS):
        tick()
        try:
            if causes:  # a nanny soon replaces a worker, whose memory the check may need
                cluster.wait_for_workers(most_workers, tick)
            most_workers = max(most_workers, len(workers := cluster.workers()))
            return _Attempt(cluster, program, budget, next(iter(causes), None)).run(workers).files
        except ClusterError as error:
            causes.append(str(error))
    raise Stopped("when " + ", and then ".join(dict.fromkeys(causes)))


class _Attempt:
    def __init__(self, cluster: Cluster, program: bytes, budget: Budget, after: str | None) -> None:
        self._cluster, self._budget, self._name = cluster, budget, f"polynb-check-{uuid4().hex}"
        options = replace(budget.options, progress=None, memory=None, keep_spaces=False, jobs=1, cluster=None)
        self._errand = Errand(program, options, f"{self._name}-news", f"{self._name}-order", after)
        self._heard: Any = None  # None until the lead has begun, and then empty until it has progress to show
        self._shown: Any = None
        self._began = time.monotonic()
        self._told: float | None = None

    def run(self, workers: dict[str, int]) -> Report:
        from distributed import Variable

        from polynb.checker.clustered.lead import lead_check

        cluster, errand = self._cluster, self._errand
        lead = max(workers, key=lambda address: (workers[address], address))
        news, order = (Variable(name, cluster.client) for name in (errand.news, errand.order))  # type: ignore[no-untyped-call]

        async def follow() -> Report | ClusterError:
            await asyncio.gather(news.set(None), order.set(None))  # type: ignore[no-untyped-call]
            future = cluster.client.submit(lead_check, errand, key=self._name, workers=[lead])
            answer = asyncio.ensure_future(future)
            try:
                while not (await asyncio.wait([answer], timeout=POLL_SECONDS))[0]:
                    if why := self._budget.spent:
                        await order.set(why)  # type: ignore[no-untyped-call]
                    self._heard = await news.get()  # type: ignore[no-untyped-call]
                return answer.result()  # type: ignore[no-any-return]
            finally:
                answer.cancel()
                future.release()

        try:
            answer = cluster.result(follow, [lead], self._tick)
        finally:
            news.delete()  # type: ignore[no-untyped-call]
            order.delete()  # type: ignore[no-untyped-call]
        if isinstance(answer, ClusterError):
            raise answer
        return answer

    def _tick(self) -> None:
        now, heard, after = time.monotonic(), self._heard, self._errand.after
        if why := self._budget.spent:
            self._told = self._told or now
            if now - self._told > (GRACE_TO_BEGIN_SECONDS if heard is None else GRACE_SECONDS):
                raise Stopped(f"{why}, while it waited for a worker")
        if not (show := self._budget.options.progress):
            return
        if heard and heard != self._shown:
            self._shown, progress = heard, msgspec.convert(heard, Progress)
            show(replace(progress, activity=progress.activity + " (again, after a lost worker)" * bool(after)))
        elif heard is None and now - self._began > 1:
            self._began += POLL_SECONDS
            show(Progress(self._cluster.address, "waiting for a worker", 0, 0, 0, 0, 0))


def _unfinished(unit: Unit, why: str) -> FileReport:
    assert unit.tree
    file, message = checked_file(unit, []), f"the check stopped {why}; no search or table has a result"
    note = Entry(Code.BOUND_HIT, Severity.NOTE, message, "search", unit.name or "", unit.tree.name.span, unit.name)
    verdict = Verdict.worst([file.verdict, Verdict.INCONCLUSIVE])
    return replace(file, verdict=verdict, diagnostics=(*file.diagnostics, note))
