"""Does the work that is due: in the caller's thread, or on workers."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from polynb.runtime import outbox, pending
from polynb.runtime.crashes import AFTER_HANDLER
from polynb.runtime.endings import Attempt, Ending, Unclear
from polynb.runtime.errors import StoreBusy, StoreError
from polynb.runtime.kernel import Kernel
from polynb.runtime.setbacks import Setbacks

_BATCH = 64
_POLL_SECONDS = 0.1  # other processes write to the store too, and the clock need not be the system's
_PAUSE_SECONDS = 1.0  # after a failure


def _turn(
    kernel: Kernel, has_room: Callable[[], bool], launch: Callable[[Attempt], object], most: int, brief: bool = False
) -> int:
    """Moves the oldest due work, and gives how much of it no other transaction held.

    If `brief`, it also passes over work whose instance or gate stays locked, so that this holds up no other.
    """

    def may_start(kind: str) -> bool:
        return kind in kernel.performers and has_room()

    with kernel.store.reading() as connection:
        if kernel.why_behind(connection):  # the work is left as it is, for a process that is not
            return 0
        due = pending.due(connection, kernel.now(), tuple(kernel.performers) if has_room() else (), most)
    held = 0
    for _, _, needs, which in due:
        if kernel.stopping.is_set():
            return 0
        attempt = None
        try:
            if isinstance(which, tuple):
                outbox.fire(kernel, *which, brief=brief)
            elif needs is None or may_start(needs):
                attempt = outbox.advance(kernel, which, may_start=may_start, brief=brief)
        except (outbox.Held, StoreBusy) as obstacle:
            if isinstance(obstacle, StoreBusy) and not brief:
                raise
            held += 1
        if attempt:
            launch(attempt)
    return len(due) - held


def _perform(kernel: Kernel, attempt: Attempt) -> Ending:
    # After a pause, the intent may have ended or its key have lapsed, so the target must not be called.
    if kernel.now() > attempt.deadline:
        return Unclear("timeout")
    ending = kernel.performers[attempt.kind](attempt)
    kernel.at_point(AFTER_HANDLER)
    return ending


def run_until_idle(kernel: Kernel, most_moves: int) -> None:
    """Two machines can keep each other busy for ever, so it stops after `most_moves`."""

    def launch(attempt: Attempt) -> bool:
        return outbox.finish(kernel, attempt, _perform(kernel, attempt))

    while most_moves > 0 and (moved := _turn(kernel, lambda: True, launch, min(most_moves, _BATCH))):
        most_moves -= moved


class Workers:
    """One thread moves intents and timers, and starts a thread for each attempt, up to `count` at once.

    A handler cannot be stopped from outside. One that outlives its lease gives up its place, so it holds nothing up.
    """

    def __init__(self, kernel: Kernel, count: int, chores: Sequence[Callable[[], object]] = ()) -> None:
        self._kernel, self._count, self._chores = kernel, count, chores
        self._stopping, self._stopped = kernel.stopping, threading.Event()
        self._attempts: dict[threading.Thread, Attempt] = {}
        self._thread = threading.Thread(target=self._schedule, name="polynb-scheduler", daemon=True)
        self._thread.start()

    def stop(self, grace_seconds: float) -> int:
        """Starts nothing more, and lets the attempts that are under way end. Gives how many have not."""
        end = time.monotonic() + grace_seconds
        self._stopping.set()
        self._kernel.changed.set()
        self._thread.join()
        while (threads := [each for each in self._leased() if each is not threading.current_thread()]) and (
            left := end - time.monotonic()
        ) > 0:
            threads[0].join(min(left, _POLL_SECONDS))
        self._stopped.set()
        return len(threads)

    def _leased(self) -> list[threading.Thread]:
        now = self._kernel.now()
        return [thread for thread, attempt in list(self._attempts.items()) if attempt.deadline >= now]

    def _has_room(self) -> bool:
        return not self._stopping.is_set() and len(self._leased()) < self._count

    def _schedule(self) -> None:
        next_time, setbacks = dict.fromkeys(self._chores, 0.0), Setbacks()
        while not self._stopping.is_set():
            self._kernel.changed.clear()
            for chore, at in next_time.items():
                if time.monotonic() >= at:
                    pause = _POLL_SECONDS if setbacks.succeeds(chore) else _PAUSE_SECONDS
                    next_time[chore] = time.monotonic() + pause
            if not setbacks.succeeds(self._move_or_wait, always_reads=True):
                self._stopping.wait(_PAUSE_SECONDS)

    def _move_or_wait(self) -> None:
        if not _turn(self._kernel, self._has_room, self._launch, _BATCH, self._kernel.store.shared):
            self._kernel.changed.wait(_POLL_SECONDS)

    def _launch(self, attempt: Attempt) -> None:
        thread = threading.Thread(target=self._attempt, args=[attempt], name=f"polynb-{attempt.kind}", daemon=True)
        self._attempts[thread] = attempt
        thread.start()

    def _attempt(self, attempt: Attempt) -> None:
        try:
            ending = _perform(self._kernel, attempt)
            # The result is worth keeping while the lease lasts. After that the scheduler counts the attempt as unclear.
            while self._kernel.now() <= attempt.deadline:
                with suppress(StoreError):
                    outbox.finish(self._kernel, attempt, ending)
                    return
                if self._stopped.wait(_POLL_SECONDS):
                    return
        finally:
            del self._attempts[threading.current_thread()]
            self._kernel.changed.set()
