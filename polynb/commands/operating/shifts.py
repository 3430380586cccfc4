"""Keeps a runtime at work until a signal, and then stops it within a bound.

The main thread only naps and counts signals. Whatever can block, on a handler or on the store, runs aside.
"""

from __future__ import annotations

import math
import signal
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from polynb.commands.operating.opening import tell
from polynb.runtime.errors import StoreError
from polynb.runtime.setbacks import GIVEN_UP
from polynb.trust.errors import Refusal

if TYPE_CHECKING:
    from polynb.runtime.runtime import Runtime
    from polynb.runtime.waiting import Backlog, Waiting

SIGNING_SECONDS = 15.0  # beyond the grace
_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_NAP_SECONDS = 0.05
_UNSIGNED = "nothing that was committed is lost, and the next runtime signs the journal"
_Result = TypeVar("_Result")


class Ended(NamedTuple):
    backlog: Backlog
    given_up: int
    waiting: list[Waiting] | None = None


class Shift:
    """Each way to work closes the runtime. A second signal raises KeyboardInterrupt."""

    def __init__(self, runtime: Runtime, grace: float, every: float, report: Callable[[Backlog], None]) -> None:
        self._runtime, self._grace, self._every, self._report = runtime, grace, every, report
        self._signals: list[int] = []
        self._stopping = runtime._kernel.stopping

    def until_signal(self, workers: int, name: str) -> Ended:
        with self._on_duty():
            self._runtime.start_workers(workers)
            tell(f"running {name}; Ctrl-C or SIGTERM stops it")
            while not self._signals:
                time.sleep(_NAP_SECONDS)
            started = self._runtime._workers
            assert started is not None
            return self._end(started.stop)

    def until_idle(self) -> Ended:
        """There is no `waiting` if a signal came first."""
        with self._on_duty():
            working = _aside(self._runtime.run_until_idle)
            if not self._outwait(working, signals=1):
                ended = self._end(lambda grace: len(wait([working], min(grace, threading.TIMEOUT_MAX)).not_done))
                tell(*[GIVEN_UP % 1] * ended.given_up)
                return ended
            if failure := working.exception():
                with suppress(StoreError):  # it would hide its own cause
                    self._runtime.close()
                raise failure
            return self._end(lambda _: 0)._replace(waiting=working.result())

    def _end(self, let_finish: Callable[[float], int]) -> Ended:
        self._stopping.set()
        if self._signals:
            tell(f"stopping: attempts under way have {self._grace:g} s to end; a second signal ends it at once")
        grace_ends = time.monotonic() + self._grace

        def finish() -> Ended:
            given_up = let_finish(self._grace)
            backlog = self._backlog_by(grace_ends)
            self._runtime.close(grace=0)
            return Ended(backlog, given_up)

        ending = _aside(finish)
        if not self._outwait(ending, signals=2, until=grace_ends + SIGNING_SECONDS if self._signals else math.inf):
            if len(self._signals) > 1:
                raise KeyboardInterrupt
            raise Refusal(f"it has stopped, but the store did not answer in time; {_UNSIGNED}")
        try:
            return ending.result()
        except StoreError as error:
            raise Refusal(f"it has stopped, but {error}; {_UNSIGNED}") from error
        except Refusal as refusal:
            raise Refusal(f"the command's work is committed, but {refusal.message}", refusal.code) from refusal

    def _backlog_by(self, deadline: float) -> Backlog:
        """A database that is restarting has what is left of the grace to come back."""
        while time.monotonic() < deadline:
            with suppress(StoreError):
                return self._runtime.backlog()
            time.sleep(4 * _NAP_SECONDS)
        return self._runtime.backlog()

    def _outwait(self, task: Future[Any], *, signals: int, until: float = math.inf) -> bool:
        """Whether the task ended before that many signals had come, and before that time."""
        while not task.done() and len(self._signals) < signals and time.monotonic() < until:
            wait([task], _NAP_SECONDS)  # a signal that another thread takes does not end a long wait
        return task.done()

    def _keep_reporting(self) -> None:
        while not self._stopping.wait(min(self._every, threading.TIMEOUT_MAX)):
            with suppress(StoreError):  # the workers say what is wrong with the store
                self._report(self._runtime.backlog())

    @contextmanager
    def _on_duty(self) -> Iterator[None]:
        """Both signals count, even where a shell that started this in the background has it ignore SIGINT."""
        ours = _SIGNALS if threading.current_thread() is threading.main_thread() else ()
        before = {each: signal.signal(each, lambda number, _: self._signals.append(number)) for each in ours}
        try:
            _aside(self._keep_reporting)
            yield
        finally:
            self._runtime._abandon()
            for number, handler in before.items():
                signal.signal(number, handler)


def _aside(task: Callable[[], _Result]) -> Future[_Result]:
    """On a daemon thread, since the interpreter waits for an executor's as it exits."""
    future: Future[_Result] = Future()

    def run() -> None:
        try:
            future.set_result(task())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, name="polynb-run", daemon=True).start()
    return future
