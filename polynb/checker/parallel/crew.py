"""The comparisons that a check has put off, and the helpers that work on them meanwhile."""

from __future__ import annotations

import threading
from bisect import insort
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Protocol

from polynb.checker.budget import progress_of
from polynb.checker.ledger import Ledger
from polynb.checker.parallel.units import Piece, Unfit, Unit
from polynb.engine.search import Search

# A helper takes about as long to start as the reference takes over this many, so each must have as many to do.
TRANSITIONS_A_HELPER = 30_000
_WAIT_SECONDS = 0.02


class Helper(Protocol):
    """One thread calls `start` and then `perform`, which both block. Either raises Unfit if the helper is gone."""

    def start(self) -> None: ...

    def perform(self, unit: Unit) -> Any: ...

    def close(self) -> None:
        """From any thread, and perhaps twice. A call that is blocked then returns or raises."""


class Owed:
    """One comparison that the report already counts on."""

    def __init__(self, ledger: Ledger, search: Search, pieces: Sequence[Piece], tick: Callable[[], None]) -> None:
        self.ledger, self.what, self.held_bytes, self.tick = ledger, ledger.doing, search.held_bytes, tick
        self.progress = progress_of(search, ledger.name, "comparing with the reference")
        self.left, self.transitions = len(pieces), sum(piece.transitions for piece in pieces)
        self.once_agreed: list[Callable[[], object]] = []


class Failed(Exception):
    """A piece raised the `__cause__` of this."""

    def __init__(self, ledger: Ledger) -> None:
        self.ledger = ledger


class _Task(NamedTuple):
    owed: Owed
    piece: Piece


class Crew:
    """A helper holds `core` while it works. A piece that raises one of `faults` is Failed."""

    def __init__(
        self,
        hire: Callable[[], Sequence[Helper]],
        core: AbstractContextManager[Any],
        faults: tuple[type[Exception], ...],
    ) -> None:
        self._hire, self._core, self._faults = hire, core, faults
        self.owed: list[Owed] = []
        self.helpers: list[Helper] = []  # those that were started
        self._idle: deque[Helper] | None = None
        self._threads: list[threading.Thread] = []
        self._changed, self._dismissed = threading.Condition(), False
        # The last two rise by size. A helper takes the largest search, or else a share of the largest machine.
        self._ours, self._searches, self._shares = deque[_Task](), list[_Task](), list[_Task]()
        self._done = SimpleQueue[tuple[_Task | None, Any, BaseException | None]]()

    def add(self, owed: Owed, pieces: Sequence[Piece]) -> None:
        self.owed.append(owed)
        with self._changed:
            for piece in pieces:
                self._queue(_Task(owed, piece))
            self._changed.notify_all()
            waiting = [*self._searches, *self._shares]
        wanted = min(len(waiting), sum(task.piece.transitions for task in waiting) // TRANSITIONS_A_HELPER)
        if wanted and not self._dismissed:
            self._staff(wanted)

    def _queue(self, task: _Task) -> None:
        if task.piece.unit is None:
            self._ours.append(task)
        else:
            insort(self._shares if task.piece.is_share else self._searches, task, key=lambda its: its.owed.transitions)

    def _staff(self, wanted: int) -> None:
        if self._idle is None:
            self._idle = deque(self._hire())
        with suppress(RuntimeError):  # no thread can be started
            while self._idle and len(self.helpers) < wanted:
                self.helpers.append(helper := self._idle.popleft())
                thread = threading.Thread(target=self._drive, args=(helper,), name="poly helper", daemon=True)
                thread.start()
                self._threads.append(thread)

    def _drive(self, helper: Helper) -> None:
        task = None
        try:
            with self._core:
                helper.start()
            while self._await_work():
                with self._core:
                    if task := self._take(self._searches, -1) or self._take(self._shares, -1):
                        assert task.piece.unit
                        self._done.put((task, helper.perform(task.piece.unit()), None))
                        task = None
        except BaseException as error:
            if not (self._dismissed or isinstance(error, Unfit)):
                self._done.put((task, None, error))
            elif task:
                with self._changed:
                    self._ours.append(task)  # what ended one helper might end them all
        finally:
            helper.close()

    def _await_work(self) -> bool:
        with self._changed:
            self._changed.wait_for(lambda: self._dismissed or self._searches or self._shares)
            return not self._dismissed

    def _take(self, tasks: list[_Task], at: int) -> _Task | None:
        with self._changed:
            return tasks.pop(at) if tasks else None

    def settle(self) -> None:
        """Works beside the helpers until nothing is owed. After any exception, what is still owed stays so."""
        while self.owed:
            self.owed[0].tick()
            task = None
            if self._done.empty():
                task = self._ours.popleft() if self._ours else self._take(self._searches, -1)
                task = task or self._take(self._shares, 0)
            if task:
                self._finish(task, task.piece.here)
                continue
            try:
                task, result, error = self._done.get(timeout=_WAIT_SECONDS)
            except Empty:
                continue
            if error and not (task and isinstance(error, self._faults)):
                raise error
            assert task
            if error:
                raise Failed(task.owed.ledger) from error
            self._finish(task, lambda: result)  # noqa: B023

    def _finish(self, task: _Task, result: Callable[[], Any]) -> None:
        owed = task.owed
        try:
            task.piece.judge(result())
        except self._faults as error:
            raise Failed(owed.ledger) from error
        owed.left -= 1
        if not owed.left:
            self.owed.remove(owed)
            for act in owed.once_agreed:
                act()

    def dismiss(self) -> None:
        """What the helpers were doing is left to `settle`."""
        with self._changed:
            self._dismissed = True
            self._changed.notify_all()
        for helper in self.helpers:
            helper.close()
        for thread in self._threads:
            thread.join()
        self.helpers, self._threads = [], []
