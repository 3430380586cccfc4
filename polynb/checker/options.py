"""What a caller may ask of a check."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from polynb.checker.memory import Memory
from polynb.diagnostics import Verdict


class Progress(Struct, frozen=True):
    subject: str
    activity: str  # "searching", "comparing with the reference", …
    states: int
    transitions: int
    depth: int
    memory_bytes: int
    seconds: float  # since this activity began
    provisional: Verdict | None = None  # the fast checker's, of the whole program, which the reference may yet refuse


class Options(Struct, frozen=True, kw_only=True):
    max_states: int | None = None
    timeout_seconds: float | None = None
    max_memory_bytes: int | None = None
    reference: Literal["auto", "full"] = "auto"
    representatives: int | None = None
    sample: int | None = None
    symmetry: bool = False
    cluster: str | None = None  # the address of a Dask scheduler, whose workers then make the check
    keep_spaces: bool = False  # keep each search's states, for graphs
    progress: Callable[[Progress], None] | None = None  # called about ten times a second
    memory: Memory | None = None  # with `progress` too, a slow comparison is preceded by a provisional verdict
    batch: int = 256
    jobs: int | None = None  # by default POLY_JOBS, or else the cores that the process may use
