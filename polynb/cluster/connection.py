"""A connection to a Dask scheduler, and waits on it that cannot last for ever."""

from __future__ import annotations

import asyncio
import concurrent.futures
import logging
import re
import time
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, TypeVar

from polynb.cluster.errors import ClusterError, Lost
from polynb.cluster.versions import polynb_version, require_our_polynb, require_our_python
from polynb.engine.memory import usable_bytes

if TYPE_CHECKING:
    from distributed import Future

CONNECT_SECONDS = 5.0
JOIN_SECONDS = 5.0  # for workers that are starting, or that a nanny is restarting
SILENCE_SECONDS = 60.0  # a process that answers nothing for this long is lost
_TICK_SECONDS, _ROLL_CALL_SECONDS, _ECHO_SECONDS = 0.05, 0.25, 1.0

T = TypeVar("T")


def check_address(address: str) -> None:
    found = re.fullmatch(r"(?:tcp|tls)://(?:[\w.-]+|\[[0-9A-Fa-f:.]+\]):([0-9]{1,5})", address)
    if not found or not 0 < int(found[1]) < 2**16:
        raise ClusterError(f"{address!r} is not the address of a Dask scheduler: write tcp://HOST:PORT")


@contextmanager
def connect(address: str) -> Iterator[Cluster]:
    check_address(address)
    if find_spec("distributed") is None:
        raise ClusterError(
            "a cluster needs dask.distributed, which is in the extra polynb[cluster]. "
            'Install it with `pip install ".[cluster]"` in your clone of polynb.'
        )
    from distributed import Client

    try:
        # On a thread, since a notebook's own already runs an event loop.
        with concurrent.futures.ThreadPoolExecutor(1) as thread:
            thread.submit(lambda: asyncio.run(_greet(address))).result()
        client: Any = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except Exception as error:  # whatever listens there may answer anything
        raise ClusterError(f"no Dask scheduler answers at {address}") from error
    try:
        cluster = Cluster(address, client)
        cluster.check_scheduler()
        cluster.wait_for_workers(1)
        cluster.workers()
        yield cluster
    finally:
        _close(client)


def _close(client: Any) -> None:
    """Closing cancels Dask's search for a lost scheduler, which it would log with a traceback."""

    def is_news(record: logging.LogRecord) -> bool:
        return not (record.exc_info and isinstance(record.exc_info[1], asyncio.CancelledError))

    (logger := logging.getLogger("distributed.client")).addFilter(is_news)
    try:
        with suppress(OSError):  # a lost scheduler hears no farewell
            client.close(timeout=CONNECT_SECONDS)
    finally:
        logger.removeFilter(is_news)


async def _greet(address: str) -> None:
    """Dask's client would wait for ever on a port that accepts a connection and then says nothing."""
    from distributed.core import rpc
    from distributed.security import Security

    security: Any = Security()  # type: ignore[no-untyped-call]
    peer: Any = rpc(address, connection_args=security.get_connection_args("client"))  # type: ignore[no-untyped-call]
    async with peer, asyncio.timeout(CONNECT_SECONDS):
        if (await peer.identity())["type"] != "Scheduler":
            raise ConnectionError("it is not a scheduler")


class Cluster:
    def __init__(self, address: str, client: Any) -> None:
        self.address, self.client = address, client

    def check_scheduler(self) -> None:
        """It unpickles each task, so it too needs our code."""
        self.result(self._check_scheduler, ())

    async def _check_scheduler(self) -> None:
        who = f"the scheduler at {self.address}"
        require_our_python(who, (await self.client.scheduler.versions())["host"]["python"])
        try:
            answer = await self.client.run_on_scheduler(polynb_version)
        except OSError:
            raise
        except Exception as error:
            answer = error
        require_our_polynb(who, answer)

    def workers(self) -> dict[str, int]:
        """The address of each worker that is running now, with the bytes that it may use."""
        known = self.result(self._roll, ())
        running = {address: each for address, each in sorted(known.items()) if each["status"] == "running"}
        if not running:
            raise ClusterError(f"the scheduler at {self.address} has no workers" + " that are running" * bool(known))
        usable = self.result(lambda: self._check_workers(list(running)), running)
        return {
            address: min(usable[address], each["memory_limit"] or usable[address]) for address, each in running.items()
        }

    def wait_for_workers(self, count: int, tick: Callable[[], None] = lambda: None) -> None:
        """Until that many are running, but not for long: the caller makes do with those that are."""
        due = time.monotonic() + JOIN_SECONDS
        while time.monotonic() < due:
            if sum(each["status"] == "running" for each in self.result(self._roll, ()).values()) >= count:
                return
            tick()
            time.sleep(_ROLL_CALL_SECONDS)

    def is_running(self, worker: str) -> bool:
        """False also while Dask has paused it for lack of memory."""
        return bool(self.result(self._roll, ()).get(worker, {}).get("status") == "running")

    async def _roll(self) -> dict[str, Any]:
        return dict((await self.client.scheduler.identity(n_workers=-1))["workers"])

    async def _check_workers(self, workers: list[str]) -> dict[str, int]:
        # Python comes first, and by a plain message, since another one may not read our pickles.
        for address, each in (await self.client.scheduler.broadcast(msg={"op": "versions"}, workers=workers)).items():
            require_our_python(f"the worker at {address}", each["host"]["python"])
        for address, answer in (await self.client.run(polynb_version, workers=workers, on_error="return")).items():
            if isinstance(answer, OSError):
                raise answer
            require_our_polynb(f"the worker at {address}", answer)
        return dict(await self.client.run(usable_bytes, workers=workers))

    def wait(
        self, futures: Collection[Future[Any]], workers: Collection[str], tick: Callable[[], None] = lambda: None
    ) -> None:
        """Until each is done. Dask itself would wait for ever on a task that is pinned to a dead or paused worker."""

        async def all_done() -> None:
            pause, due = 0.002, time.monotonic() + SILENCE_SECONDS
            while not all(future.status in ("finished", "error") for future in futures):
                if any(future.status == "cancelled" for future in futures):
                    raise Lost(f"the scheduler at {self.address} was lost, or dropped the work")
                if time.monotonic() > due:
                    due += SILENCE_SECONDS
                    for address, each in (await self._roll()).items():
                        if address in workers and each["status"] != "running":
                            raise Lost(f"the worker at {address} is {each['status']}, and takes no work")
                await asyncio.sleep(pause := min(pause * 1.5, _TICK_SECONDS))

        self.result(all_done, workers, tick)

    def result(
        self, work: Callable[[], Awaitable[T]], workers: Collection[str], tick: Callable[[], None] = lambda: None
    ) -> T:
        """Runs `work` on the client's event loop. Raises Lost if the scheduler or one of `workers` goes meanwhile."""
        self.require_scheduler()
        outcome = asyncio.run_coroutine_threadsafe(self._watched(work, workers), self.client.loop.asyncio_loop)
        try:
            while not concurrent.futures.wait([outcome], _TICK_SECONDS).done:
                self.require_scheduler()
                tick()
            return outcome.result()
        except (OSError, concurrent.futures.CancelledError) as error:
            self.require_scheduler()
            raise Lost(f"a connection within the cluster at {self.address} was lost") from error
        finally:
            outcome.cancel()

    def require_scheduler(self) -> None:
        if self.client.status != "running":
            raise Lost(f"the connection to the scheduler at {self.address} was lost")

    async def _watched(self, work: Callable[[], Awaitable[T]], workers: Collection[str]) -> T:
        working = asyncio.ensure_future(work())
        tasks = [working, *map(asyncio.ensure_future, (self._call_the_roll(workers), self._listen(workers)))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if working not in done:
                done.pop().result()
            return working.result()
        finally:
            for task in tasks:
                if not task.cancel() and not task.cancelled():
                    task.exception()  # or asyncio would log it

    async def _call_the_roll(self, workers: Collection[str]) -> None:
        while True:
            await asyncio.sleep(_ROLL_CALL_SECONDS)
            await self.require_workers(workers)

    async def require_workers(self, workers: Collection[str]) -> None:
        present = await _promptly(self._roll(), f"the scheduler at {self.address}")
        if missing := [address for address in workers if address not in present]:
            raise Lost(f"the worker at {missing[0]} was lost")

    async def _listen(self, workers: Collection[str]) -> None:
        """The scheduler takes minutes to give up a worker that has frozen."""
        while True:
            await asyncio.sleep(_ECHO_SECONDS)
            for address in workers:
                echo = self.client.scheduler.proxy(worker=address, msg={"op": "echo"})
                await _promptly(echo, f"the worker at {address}")


async def _promptly(answer: Awaitable[T], who: str) -> T:
    try:
        async with asyncio.timeout(SILENCE_SECONDS):
            return await answer
    except TimeoutError:
        raise Lost(f"{who} has answered nothing for {SILENCE_SECONDS:g} s") from None
    except OSError as error:
        raise Lost(f"{who} was lost") from error
