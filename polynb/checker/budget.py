"""The allowances of one check, and the running of each search within them."""

from __future__ import annotations

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal, NamedTuple

from msgspec.structs import replace

from polynb.checker.options import Options, Progress
from polynb.diagnostics import Verdict
from polynb.engine.memory import require_headroom, usable_bytes
from polynb.engine.search import Search
from polynb.engine.system import System

if TYPE_CHECKING:
    from polynb.checker.comparisons import Comparisons
    from polynb.checker.parallel.beside import Beside
    from polynb.checker.parallel.crew import Helper

PROGRESS_SECONDS = 0.1
WALK_LENGTH = 100
# NumPy and SciPy map this much when they load, and their BLAS ends the process if it cannot.
_ARRAY_LIBRARY_BYTES = 400 * 2**20

# What a search serves. Liveness needs its edges, and so all of its states in one process.
Asks = Literal["safety", "liveness", "both"]


class Stopped(Exception):
    """The work cannot go on. The message says why, and completes "it stopped …"."""


class Explored(NamedTuple):
    search: Search
    stopped: str | None  # why it did not run to its end


class Budget:
    def __init__(self, options: Options) -> None:
        self.options = options
        self.comparisons: Comparisons | None = None  # only with a memory
        self.beside: Beside | None = None  # only with several jobs, or with `hire`
        self.hire: Callable[[bytes], Sequence[Helper]] | None = None  # helpers that are not on this machine
        self.max_bytes = options.max_memory_bytes or usable_bytes() // 2
        self._deadline = time.monotonic() + (options.timeout_seconds or float("inf"))
        self._interrupted = False
        self._told: str | None = None
        self.is_ahead = False  # the fast checker is running alone, for a provisional verdict
        self._provisional: Verdict | None = None
        self._kept_all = True  # whether the memory took each search, so that none would be made twice

    @contextmanager
    def catching_interrupts(self) -> Iterator[None]:
        """An interrupt is noticed between slices of work, so what was found stays whole. A second one is not held."""

        def notice(number: int, frame: object) -> None:
            if self._interrupted:
                raise KeyboardInterrupt
            self._interrupted = True

        ours = threading.current_thread() is threading.main_thread()
        if not ours or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
            yield
            return
        signal.signal(signal.SIGINT, notice)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    def stop(self, why: str) -> None:
        """From another thread, in place of an interrupt."""
        self._told = self._told or why

    @property
    def spent(self) -> str | None:
        if self._told:
            return self._told
        if self._interrupted:
            return "at an interrupt"
        if time.monotonic() > self._deadline:
            return f"at the time limit of {self.options.timeout_seconds:g} s (--timeout)"
        if self.is_ahead and not self._kept_all:
            return "at a search that is too large to keep"
        return None

    def show(self, progress: Progress) -> None:
        if self.options.progress:
            self.options.progress(replace(progress, provisional=self._provisional))

    def announce(self, provisional: Verdict, progress: Progress) -> None:
        self._provisional = provisional
        self.show(progress)

    def look_ahead(self, fast_verdict: Callable[[], Verdict]) -> None:
        """Its searches wait in the memory for the check itself. Nothing else of it reaches the report."""
        self.is_ahead = True
        try:
            verdict = None if self.spent else fast_verdict()
            self._provisional = None if self.spent else verdict
        finally:
            self.is_ahead = False

    def why(self, error: BaseException) -> str:
        """Words for a Stopped, a MemoryError or a KeyboardInterrupt."""
        if self.beside and any(isinstance(each, MemoryError) for each in (error, error.__cause__)):
            self.beside.ran_out_of_memory()
        if isinstance(error, MemoryError):
            return "when its memory ran out" + (" (--max-memory)" if self.options.max_memory_bytes else "")
        if isinstance(error, KeyboardInterrupt):
            self._interrupted = True
        return str(error) or self.spent or ""

    def ticker(self, subject: str, activity: str, search: Search) -> Callable[[], None]:
        """Reports progress when it is due, and raises Stopped when the check must end."""
        began = shown = time.monotonic()

        def tick() -> None:
            nonlocal shown
            now = time.monotonic()
            if self.is_ahead and self.options.memory and search.held_bytes > self.options.memory.most_bytes:
                self._kept_all = False
            if why := self.spent:
                raise Stopped(why)
            if self.beside:
                self.beside.tick()
            if self.options.progress and now - shown > PROGRESS_SECONDS:
                shown = now
                self.show(progress_of(search, subject, activity, now - began))

        return tick

    def explore(
        self, system: System, subject: str, activity: str = "searching", most: int | None = None, asks: Asks = "safety"
    ) -> Explored:
        """`most` is a limit on states that the language sets. This raises only if the search cannot even start."""
        if self.spent:
            raise Stopped(self.spent)
        if self.beside:
            self.beside.reach(subject, activity)
        options, limit = self.options, self.limit(most)
        memory = None if options.sample else options.memory
        recall = memory.recall if memory else None
        search = Search(system, batch=options.batch, max_states=limit, max_bytes=self.max_bytes, recall=recall)
        if search.complete:
            return Explored(search, None)
        tick = self.ticker(subject, activity, search)
        try:
            if options.sample:
                search.walk(options.sample, WALK_LENGTH, tick)
            elif self.beside:
                self.beside.run(search, subject, activity, tick)
            else:
                search.run(tick)
        except STOPS as error:
            self._kept_all = False
            return Explored(search, self.why(error))
        if not (memory and search.complete and memory.keep(search.fingerprint, search, search.held_bytes)):
            self._kept_all = False
        return self._ended(search, limit)

    def limit(self, most: int | None) -> int | None:
        return min(filter(None, (most, self.options.max_states)), default=None)

    def _ended(self, search: Search, limit: int | None) -> Explored:
        why = "at its limit of states" + (" (--max-states)" if limit == self.options.max_states else "")
        return Explored(search, why if search.over_limit else None)

    def require_whole(self, search: Search) -> None:
        """Raises Stopped if its edges cannot be listed, which is so only on a cluster."""


def progress_of(search: Search, subject: str, activity: str, seconds: float = 0) -> Progress:
    return Progress(subject, activity, search.count, search.transitions, search.depth, search.store.used_bytes, seconds)


def load_array_libraries(wanted: str = "numpy") -> None:
    if wanted not in sys.modules:
        try:
            require_headroom(_ARRAY_LIBRARY_BYTES, resident=_ARRAY_LIBRARY_BYTES // 4)
        except MemoryError as error:
            raise Stopped("because NumPy and SciPy do not fit in the memory that is left") from error


STOPS = (Stopped, MemoryError, KeyboardInterrupt)
