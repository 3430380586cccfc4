"""How many jobs a check may run at once."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from polynb.engine.cgroups import CGROUPS, MEMBERSHIPS, groups_around

VARIABLE = "POLY_JOBS"
# A process of Python and LLVM takes about half of this, and work beside stops at half of the allowance.
BYTES_A_JOB = 256 * 2**20


def jobs_for(asked: int | None, max_bytes: int) -> int:
    from polynb.engine.memory import has_address_limit

    if has_address_limit():  # a thread never gives its addresses back, so one job after it might not fit
        return 1
    return max(1, min(asked or jobs_by_variable() or usable_cores(), max_bytes // BYTES_A_JOB))


def jobs_by_variable() -> int | None:
    if not (text := os.environ.get(VARIABLE, "").strip()):
        return None
    if not (text.isascii() and text.isdigit() and len(text) < 20 and int(text)):
        raise ValueError(f"{VARIABLE} must be a whole number above zero, not {text!r}")
    return int(text)


def usable_cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *container_quotas()])


def container_quotas(root: Path = CGROUPS, memberships: Path = MEMBERSHIPS) -> Iterator[int]:
    """The cores that each control group around the process may keep busy, rounded up."""
    for folder, is_old in groups_around("cpu", root, memberships):
        files = ["cpu.cfs_quota_us", "cpu.cfs_period_us"] if is_old else ["cpu.max"]
        with suppress(OSError, ValueError):  # no such level here, or the quota is "max"
            quota, period = (int(word) for name in files for word in (folder / name).read_text().split())
            if quota > 0:
                yield math.ceil(quota / period)
