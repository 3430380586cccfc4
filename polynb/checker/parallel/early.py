"""Makes searches on threads before the check asks for them. The native code runs without the GIL."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial

from polynb.checker.budget import Budget, Stopped
from polynb.checker.parallel.forecast import Foreseen
from polynb.engine.search import Search

_WAIT_SECONDS = 0.02


class _Early:
    """It holds one of the spare cores until it ends, or until the check waits for it and so lends its own."""

    def __init__(self, foreseen: Foreseen) -> None:
        self.foreseen = foreseen
        self.thread: threading.Thread | None = None
        self.search: Search | None = None
        self.error: BaseException | None = None
        self.built, self.ended = threading.Event(), threading.Event()
        self.is_awaited = self.is_dropped = False
        self.release: list[Callable[[], None]] = []

    def give_back_the_core(self) -> None:
        try:
            release = self.release.pop()  # in one step, since two threads may try
        except IndexError:
            return
        release()

    def stop(self) -> None:
        self.is_dropped = True
        if self.thread:
            self.ended.wait()
            self.thread.join()


class EarlySearches:
    def __init__(
        self, forecast: Iterable[Foreseen], budget: Budget, spare: threading.Semaphore, is_crowded: Callable[[], bool]
    ) -> None:
        self._coming = deque(map(_Early, forecast))
        self._budget, self._spare, self._is_crowded = budget, spare, is_crowded
        self._current: _Early | None = None

    @property
    def hold_memory(self) -> bool:
        return any(each.thread for each in self._coming)

    def start_more(self) -> None:
        for early in (each for each in self._coming if each.thread is None):
            if not self._spare.acquire(blocking=False):
                return
            early.release.append(self._spare.release)
            thread = threading.Thread(target=self._run, args=(early,), name="poly search")
            try:
                thread.start()
            except RuntimeError:  # no thread can be started
                early.give_back_the_core()
                self.drop()
                return
            early.thread = thread

    def _run(self, early: _Early) -> None:
        def tick() -> None:
            if early.is_dropped or (not early.is_awaited and self._is_crowded()):
                raise Stopped("since it is not wanted")

        budget, memory = self._budget, self._budget.options.memory
        try:
            if system := early.foreseen.system():
                tick()
                limit = budget.limit(early.foreseen.most)
                make = partial(Search, batch=budget.options.batch, max_states=limit, max_bytes=budget.max_bytes)
                search = make(system, recall=memory.peek if memory else None)
                if not search.complete:
                    early.search = search
                    early.built.set()
                    search.run(tick)
        except BaseException as error:
            # Unless it had become the check's own search, the check makes it again, and meets any fault itself.
            if early.is_awaited and (early.is_dropped or not isinstance(error, Stopped)):
                early.error = error
            else:
                early.search = None
        finally:
            early.give_back_the_core()
            early.built.set()
            early.ended.set()

    def reach(self, subject: str, activity: str) -> None:
        """The check has come to this search, so it will ask for none that was foreseen before it."""
        places = (at for at, each in enumerate(self._coming) if each.foreseen[:2] == (subject, activity))
        for _ in range(next(places, -1) + 1):
            self._drop_current()
            self._current = self._coming.popleft()

    def finish(self, search: Search, subject: str, activity: str) -> bool:
        """Whether one made early has taken the place of `search.run`. It raises as that would."""
        if (early := self._current) is None or early.thread is None:
            return False
        early.is_awaited = True
        early.give_back_the_core()
        twin = None
        try:
            early.built.wait()
            if early.search is None or early.search.fingerprint != search.fingerprint:
                return False
            tick = self._budget.ticker(subject, activity, twin := early.search)
            while not early.ended.wait(_WAIT_SECONDS):
                tick()
                self.start_more()
        finally:
            self._drop_current()
            if twin and early.search:
                search.take_over(twin)
        if early.error:
            raise early.error
        return early.search is not None

    def _drop_current(self) -> None:
        if self._current:
            self._current.stop()
        self._current = None

    def drop(self, *, current: bool = False) -> None:
        for early in self._coming:
            early.is_dropped = True
        if current:
            self._drop_current()
        while self._coming:
            self._coming[0].stop()
            self._coming.popleft()
