"""The format of mined rules."""

from __future__ import annotations

from typing import Any, Literal

import msgspec
from msgspec import Struct

from polynb.trust.digests import digest

Family = Literal["at-most-one-X", "no-X-without-prior-Y", "no-X-unless-state", "exactly-one-Y-per-X"]
Word = Literal["real", "spurious", "defer"]


class Support(Struct, frozen=True):
    holds: int
    of: int


class Example(Struct, frozen=True):
    episode: str  # its token in the traces
    steps: tuple[int, ...]


class Candidate(Struct, frozen=True, rename="camel"):
    id: str
    family: Family
    bindings: dict[str, Any]  # `machine` and `x`; then `y`, or `field` and `values`
    sentence: str
    form: Literal["property", "obligation"] | None  # None if it cannot be promoted
    source: str | None  # the whole entry, named `mined-<id>`
    support: Support
    supporting: tuple[Example, ...]
    opposing: tuple[Example, ...]
    traces: str  # a digest
    evidence: Literal["recorded", "synthetic"]

    @property
    def digest(self) -> str:
        return digest(msgspec.to_builtins(self))


class Mined(Struct, frozen=True, rename="camel"):
    format: Literal["polynb.candidates"]
    v: Literal[1]
    candidates: tuple[Candidate, ...]
    thin: tuple[str, ...]  # in words, what had too little evidence
