"""The format of mined rules."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from polynb.learning.families import LEAST_SUPPORT, Family, Form, rule_of
from polynb.learning.support import Support
from polynb.trust.anchor import Count, Digest
from polynb.trust.digests import digest
from polynb.trust.errors import Refusal, within
from polynb.trust.files import MEGABYTE, json_bytes, read_json, replace_file

__all__ = ["Candidate", "Example", "Family", "Mined", "Support", "Word"]

Word = Literal["real", "spurious", "defer"]

MOST_LISTED = 20  # episodes on each side of a candidate, and steps of each
_LARGEST_FILE = 256 * MEGABYTE


class Example(Struct, frozen=True, forbid_unknown_fields=True):
    episode: str  # its token in the traces
    steps: tuple[Count, ...]


class Candidate(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    id: str
    family: Family
    bindings: dict[str, Any]  # `machine` and `x`; then `y`, or `field` and `values`
    sentence: str
    form: Form | None  # None if it cannot be promoted
    source: str | None  # the whole entry, named `mined-<id>`
    support: Support
    supporting: tuple[Example, ...]
    opposing: tuple[Example, ...]
    traces: Digest
    evidence: Literal["recorded", "synthetic"]
    episodes_for: Count = 0  # all of them, where `supporting` has only the first
    episodes_against: Count = 0

    @property
    def digest(self) -> str:
        return digest(msgspec.to_builtins(self))


class Mined(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    format: Literal["polynb.candidates"]
    v: Literal[1]
    candidates: tuple[Candidate, ...]
    thin: tuple[str, ...]  # in words, what had too little evidence
    episodes: Count = 0  # those that were mined
    gapped: Count = 0  # those that were skipped


def read_candidates(path: Path) -> Mined:
    mined = read_json(path, Mined, "a file of candidates, as `poly mine` writes it", limit=_LARGEST_FILE)
    seen: set[str] = set()
    with within(f"{path} was edited after it was mined"):
        for candidate in mined.candidates:
            require_genuine(candidate)
            if candidate.id in seen:
                raise Refusal(f"it has the candidate {candidate.id} twice")
            seen.add(candidate.id)
    return mined


def write_candidates(path: Path, mined: Mined) -> None:
    content = json_bytes(mined)
    if len(content) > _LARGEST_FILE:
        raise Refusal(f"the {len(mined.candidates):,} candidates pass the limit of {_LARGEST_FILE // MEGABYTE} MB")
    replace_file(path, content)


def require_replaceable(path: Path) -> None:
    """Mining again may replace its own file, but a slip must not cost the traces or a source."""
    try:
        read_json(path, Mined, "a file of candidates", limit=_LARGEST_FILE)
    except Refusal:
        raise Refusal(f"{path} exists and is no file of candidates, so it is not replaced") from None


def require_genuine(candidate: Candidate) -> None:
    """A person signs for the sentence and the source goes into the program, so both must follow from one rule."""
    with within(f"the candidate {candidate.id!r:.40}"):
        for name, value in rule_of(candidate.family, candidate.bindings)._asdict().items():
            if getattr(candidate, name) != value:
                raise Refusal(f"its {name} does not follow from its family and bindings")
        support = candidate.support
        if not (support.reaches(LEAST_SUPPORT[candidate.family]) and support.holds <= support.of < 2**52):
            raise Refusal(f"mining proposes nothing with a support of {support.holds} of {support.of}")


def find_candidate(candidates: Sequence[Candidate], start: str) -> Candidate:
    """By its id, or the start of it, with or without the `mined-` that its rule has in source."""
    prefix = start.strip().lower().removeprefix("mined-")
    found = [each for each in candidates if prefix and each.id.startswith(prefix)]
    if len(found) == 1:
        return found[0]
    among = found or candidates
    listed = ", ".join([*(each.id for each in among[:10]), *["…"] * (len(among) > 10)])
    if found:
        raise Refusal(f"{start!r} fits {len(found)} candidates; give more of the id: {listed}")
    raise Refusal(f"no candidate's id starts with {start!r:.80}; there {f'are {listed}' if listed else 'are none'}")
