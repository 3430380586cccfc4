"""How much memory the process may still take, and blocks of it."""

from __future__ import annotations

import ctypes
import mmap
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from polynb.engine.cgroups import CGROUPS, MEMBERSHIPS, groups_around

# Left untouched, so that a search that ran out can still build its report.
RESERVE_BYTES = 48 * 2**20
# The reserve covers a block this small, and reading the limits takes longer than most searches that fit in one.
NEGLIGIBLE_BYTES = 2**18
HUGE_PAGE_BYTES = 2 * 2**20

_NO_LIMIT = 2**62  # the first version of control groups writes nearly 2**63 for "max"


def _address_limits() -> Iterator[tuple[int, int]]:
    """Each `ulimit` on memory, with how much of it is used."""
    if sys.platform != "linux":
        return
    import resource

    for which, measure in ((resource.RLIMIT_AS, "vms"), (resource.RLIMIT_DATA, "data")):
        limit = resource.getrlimit(which)[0]
        if limit != resource.RLIM_INFINITY:
            yield limit, getattr(psutil.Process().memory_info(), measure)


def has_address_limit() -> bool:
    return any(_address_limits())


def container_limits(root: Path = CGROUPS, memberships: Path = MEMBERSHIPS) -> Iterator[tuple[int, int]]:
    """The limit of each control group that holds the process, with what it uses and cannot give back."""
    for folder, is_old in groups_around("memory", root, memberships):
        limit_file, measure = ("memory.limit_in_bytes", "total_rss") if is_old else ("memory.max", "anon")
        with suppress(OSError, ValueError, KeyError):  # no such level here, or the limit is "max"
            if (limit := int((folder / limit_file).read_text())) < _NO_LIMIT:
                usage = dict(entry.split() for entry in (folder / "memory.stat").read_text().splitlines())
                yield limit, int(usage[measure])


def _resident_limits() -> Iterator[tuple[int, int]]:
    machine = psutil.virtual_memory()
    yield machine.total, machine.total - machine.available
    yield from container_limits()


def usable_bytes() -> int:
    """The most that the process may use in all."""
    return min(limit for limit, _ in (*_address_limits(), *_resident_limits()))


def require_headroom(size: int, resident: int | None = None) -> None:
    """Raises MemoryError unless `size` more bytes can be mapped, and `resident` of them touched."""
    if size <= NEGLIGIBLE_BYTES:
        return
    for limits, wanted in ((_address_limits(), size), (_resident_limits(), resident or size)):
        if any(used + wanted + RESERVE_BYTES > limit for limit, used in limits):
            raise MemoryError


class Block:
    """Zeroed memory at a fixed address, returned to the system as soon as it is dropped."""

    def __init__(self, size: int, *, huge: bool = False) -> None:
        size = -(-max(size, 1) // 8) * 8
        try:
            private = {} if sys.platform == "win32" else {"flags": mmap.MAP_PRIVATE}
            self.bytes = mmap.mmap(-1, size, **private)
        except OSError as error:
            raise MemoryError from error
        if huge and size >= HUGE_PAGE_BYTES and sys.platform == "linux":
            with suppress(OSError):  # only advice, and some kernels lack it
                self.bytes.madvise(mmap.MADV_HUGEPAGE)
        self.address = ctypes.addressof(ctypes.c_char.from_buffer(self.bytes))
        self.words = memoryview(self.bytes).cast("q")
        self.size = size
