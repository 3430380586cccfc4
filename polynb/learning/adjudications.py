"""A person's word on a candidate.

`adjudications/<id>.json` keeps every word on a rule, in order. The home folder keeps a copy of those that were signed
on this machine, so that whoever writes the project cannot take a later one back.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from polynb.learning.candidates import Candidate, Word, require_genuine
from polynb.trust.anchor import Anchor
from polynb.trust.digests import digest
from polynb.trust.errors import Refusal, within
from polynb.trust.files import file_stem, json_bytes, read_json, replace_file
from polynb.trust.home import Folder
from polynb.trust.keyrings import anchored, require_anchor
from polynb.trust.manifest import Manifest
from polynb.trust.people import now, person_signer
from polynb.trust.records import Member, Record, sign, signatory


class _Said(Struct, frozen=True, forbid_unknown_fields=True):
    candidate: str  # its digest
    verdict: Word
    record: Record


class _History(Struct, frozen=True, forbid_unknown_fields=True):
    format: Literal["polynb.adjudications"]
    v: Literal[1]
    words: tuple[_Said, ...]


class Standing(NamedTuple):
    word: Word
    record: Record
    person: Member


def adjudication_file(manifest: Manifest, id_: str) -> Path:
    return manifest.root / "adjudications" / f"{file_stem(id_)}.json"


def subject(anchor_id: str, candidate_digest: str, word: Word) -> str:
    return digest({"anchor": anchor_id, "candidate": candidate_digest, "verdict": word})


def adjudicate(
    manifest: Manifest, candidate: Candidate, word: Word, by: str | None = None, key: Folder | None = None
) -> Standing:
    require_genuine(candidate)
    signer = person_signer(manifest, by, key)
    with manifest.home.locked():
        anchor = require_anchor(manifest) or anchored(manifest)
        path, copy = adjudication_file(manifest, candidate.id), _copy(manifest, anchor, candidate.id)
        on_file, remembered = _read(path), _read(copy)
        at = _later_than([*_genuine(manifest, anchor, on_file), *remembered])
        record = sign("adjudication", subject(anchor.id, candidate.digest, word), signer, at)
        said = _Said(candidate.digest, word, record)
        _write(path, (*on_file, said))
        _write(copy, (*remembered, said))
    return _verified(manifest, anchor, said)


def standing(manifest: Manifest, anchor: Anchor | None, candidate: Candidate) -> Standing | None:
    """The last word on the candidate, or None if it has none. One that does not count is refused, with the reason."""
    path, own = adjudication_file(manifest, candidate.id), candidate.digest

    def bears(said: _Said) -> bool:
        # Or else the file of an earlier mining would bring back a rule that a person has since thrown out.
        return said.candidate == own or said.verdict == "spurious"

    words = [said for said in _read(path) if bears(said)]
    if not any(said.candidate == own for said in words):
        return None
    with within(path):
        anchor = anchor or anchored(manifest)
        last = _verified(manifest, anchor, words[-1])
        for other in [*_genuine(manifest, anchor, words), *filter(bears, _read(_copy(manifest, anchor, candidate.id)))]:
            if other.record.at > last.record.at and other.verdict != last.word:
                later = f"{other.record.by} said `{other.verdict}` at {other.record.at}"
                raise Refusal(f"an earlier word was put back: it ends with `{last.word}`, and {later}")
    return last


def _verified(manifest: Manifest, anchor: Anchor, said: _Said) -> Standing:
    person = signatory(said.record, "adjudication", manifest.rings)
    if said.record.subject != subject(anchor.id, said.candidate, said.verdict):
        raise Refusal("the record was signed for another project, candidate or verdict")
    return Standing(said.verdict, said.record, person)


def _genuine(manifest: Manifest, anchor: Anchor, words: Sequence[_Said]) -> Iterator[_Said]:
    for said in words:
        with suppress(Refusal):
            _verified(manifest, anchor, said)
            yield said


def _later_than(words: Sequence[_Said]) -> str:
    """The signed time is all that orders the words, so it must rise even within a second, or on a slow clock."""
    latest = max((said.record.at for said in words), default="")
    if (present := now()) > latest:
        return present
    return f"{datetime.fromisoformat(latest) + timedelta(seconds=1):%Y-%m-%dT%H:%M:%SZ}"


def _copy(manifest: Manifest, anchor: Anchor, id_: str) -> Path:
    return manifest.home.folder / "adjudications" / anchor.id / f"{file_stem(id_)}.json"


def _read(path: Path) -> tuple[_Said, ...]:
    return read_json(path, _History, "a file of adjudications").words if os.path.lexists(path) else ()


def _write(path: Path, words: tuple[_Said, ...]) -> None:
    replace_file(path, json_bytes(_History("polynb.adjudications", 1, words)))
