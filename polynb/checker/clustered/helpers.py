"""The other workers, as helpers for the comparison with the reference."""

from __future__ import annotations

import pickle
import time
from functools import cached_property
from typing import Any

from polynb.checker.clustered.errand import abandonment
from polynb.checker.parallel.desk import Desk
from polynb.checker.parallel.units import Unfit, Unit
from polynb.checker.refinement import Mismatch
from polynb.cluster import Cluster, Lost
from polynb.engine.search import Inconsistent

_LOOK_SECONDS = 2.0


def hire(cluster: Cluster, lead: str, brief: bytes) -> list[WorkerHelper]:
    """The lead does its share of the work itself."""
    return [WorkerHelper(cluster, address, brief) for address in cluster.workers() if address != lead]


class WorkerHelper:
    """It holds nothing that the check needs, so if it is lost, the lead does its unit."""

    def __init__(self, cluster: Cluster, address: str, brief: bytes) -> None:
        self._cluster, self._address, self._brief = cluster, address, brief
        self._seat: Any = None
        self._closed, self._looked = False, time.monotonic()

    def start(self) -> None:
        """A worker that is busy with another's task takes no unit until it is free."""

        async def take_a_seat() -> None:
            self._seat = self._submit(_Seat, self._brief)
            await self._seat

        self._result(take_a_seat)

    def perform(self, unit: Unit) -> Any:
        request, seat = pickle.dumps(unit), self._seat  # as bytes, Dask does not look through it for futures

        async def ask() -> bytes:
            future = self._submit(_perform, seat, request)
            try:
                return bytes(await future)
            finally:
                future.release()

        if isinstance(answer := pickle.loads(self._result(ask)), Exception):
            raise answer
        return answer

    def close(self) -> None:
        self._closed, self._seat = True, None

    def _submit(self, *call: object) -> Any:
        if self._closed:
            raise Unfit("the check has ended")
        return self._cluster.client.submit(*call, workers=[self._address], pure=False)

    def _result(self, work: Any) -> Any:
        try:
            return self._cluster.result(work, [self._address], self._tick)
        except Lost as lost:
            raise Unfit(str(lost)) from lost

    def _tick(self) -> None:
        if self._closed:
            raise Unfit("the check has ended")
        if time.monotonic() - self._looked > _LOOK_SECONDS:
            self._looked = time.monotonic()
            # Dask starts no task on a worker that is short of memory, and a search's part there is freed only later.
            if not self._cluster.is_running(self._address):
                raise Unfit("Dask has paused it")


class _Seat:
    """A worker's desk for one check. Dask holds it until the helper is closed."""

    def __init__(self, brief: bytes) -> None:
        self._brief = brief

    def __reduce__(self) -> tuple[Any, ...]:
        return _Seat, (self._brief,)

    @cached_property
    def desk(self) -> Desk:
        return Desk(self._brief)


def _perform(seat: _Seat, request: bytes) -> bytes:
    is_abandoned = abandonment()

    def tick() -> None:
        if is_abandoned():
            raise Unfit("nobody waits for it")

    try:
        return pickle.dumps(seat.desk.perform(pickle.loads(request), tick))
    except (Mismatch, Inconsistent, MemoryError, Unfit) as error:
        return pickle.dumps(error)
