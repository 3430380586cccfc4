"""Time, as milliseconds since 1970 in UTC."""

import time
from collections.abc import Callable

Clock = Callable[[], int]


def system_clock() -> int:
    return time.time_ns() // 1_000_000


class ManualClock:
    """A clock that moves only when it is told to, for tests and notebooks."""

    def __init__(self, now_ms: int = 0) -> None:
        self.now_ms = now_ms

    def __call__(self) -> int:
        return self.now_ms

    def advance(self, ms: int) -> None:
        if type(ms) is not int or ms < 0:
            raise ValueError(f"ms must be a whole number that is not negative, not {ms!r:.40}")
        self.now_ms += ms
