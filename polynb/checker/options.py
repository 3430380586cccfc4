"""What a caller may ask of a check."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from msgspec import Struct


class Progress(Struct, frozen=True):
    subject: str
    activity: str  # "searching", "comparing with the reference", …
    states: int
    transitions: int
    depth: int
    memory_bytes: int
    seconds: float  # since this activity began


class Options(Struct, frozen=True, kw_only=True):
    max_states: int | None = None
    timeout_seconds: float | None = None
    max_memory_bytes: int | None = None
    reference: Literal["auto", "full"] = "auto"
    representatives: int | None = None
    sample: int | None = None
    symmetry: bool = False
    keep_spaces: bool = False  # keep each search's states, for graphs
    progress: Callable[[Progress], None] | None = None  # called about ten times a second
    batch: int = 256
