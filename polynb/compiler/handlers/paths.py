"""The rules that hold on every path through a handler.

No path is listed. Each rule asks whether something may have happened before, so it is enough to keep what any path has
done so far: the arms of a branch each start from the same record, and what they add is merged after them.
"""

from collections.abc import Hashable, Iterator
from contextlib import contextmanager

from polynb.diagnostics import Span


class Paths:
    """The paths that have reached the current statement. `reachable` is false once all of them have rejected."""

    def __init__(self) -> None:
        self.reachable = True
        # Where some path that has done nothing yet last made a choice, and what it chose.
        self.idle: tuple[Span | None, str] | None = (None, "")
        self.done: dict[Hashable, Span] = {}

    def earlier(self, deed: Hashable) -> Span | None:
        return self.done.get(deed) if self.reachable else None

    def record(self, deed: Hashable, at: Span) -> None:
        self.done.setdefault(deed, at)

    def act(self) -> None:
        self.idle = None

    def end(self) -> None:
        self.reachable, self.idle = False, None


class Fork:
    """A choice between arms. Enter each with `arm`, and then `join`."""

    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._start = (paths.reachable, paths.idle, len(paths.done))
        self._reachable = False
        self._idle: tuple[Span | None, str] | None = None
        self._added: dict[Hashable, Span] = {}

    @contextmanager
    def arm(self, at: Span, when: str) -> Iterator[None]:
        paths = self._paths
        paths.reachable, idle, known = self._start
        paths.idle = idle and (at, when)
        yield
        self._reachable |= paths.reachable
        self._idle = self._idle or paths.idle
        while len(paths.done) > known:
            deed, span = paths.done.popitem()
            if paths.reachable:
                self._added.setdefault(deed, span)

    def join(self) -> None:
        self._paths.reachable, self._paths.idle = self._reachable, self._idle
        self._paths.done.update(self._added)
