"""What earlier checks finished, for a later one to reuse.

No report is kept. A search is known by its native code, and each check tells its findings anew from the states, so
they point at the text as it is now.
"""

from __future__ import annotations

import hashlib
from collections import OrderedDict
from typing import Any

MOST_BYTES = 256 * 2**20


def key_of(*parts: object) -> bytes:
    """The parts are plain data, whose `repr` says all there is to them."""
    return hashlib.sha256(repr(parts).encode()).digest()


class Memory:
    """When it is full, what was used least recently goes."""

    def __init__(self, most_bytes: int | None = None) -> None:
        from polynb.engine.memory import usable_bytes

        self.most_bytes = most_bytes or min(MOST_BYTES, usable_bytes() // 16)
        self.used_bytes = 0
        self._kept = OrderedDict[bytes, tuple[Any, int]]()

    def recall(self, key: bytes) -> Any:
        if key not in self._kept:
            return None
        self._kept.move_to_end(key)
        return self._kept[key][0]

    def peek(self, key: bytes) -> Any:
        """It changes nothing, so any thread may."""
        return self._kept.get(key, (None,))[0]

    def keep(self, key: bytes, result: object, size: int | None = None) -> bool:
        """Whether it fits. Plain data needs no `size`."""
        size = size or 1024 + 8 * len(repr(result))
        if size > self.most_bytes:
            return False
        if key not in self._kept:
            while self.used_bytes + size > self.most_bytes:
                self.used_bytes -= self._kept.popitem(last=False)[1][1]
            self._kept[key] = result, size
            self.used_bytes += size
        return True
