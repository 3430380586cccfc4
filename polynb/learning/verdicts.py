"""A person's word that one recorded answer was right or wrong."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from polynb.trust.digests import digest
from polynb.trust.errors import Refusal, within
from polynb.trust.files import create_file, json_bytes, read_json, refusing
from polynb.trust.keys import Signer
from polynb.trust.manifest import Manifest
from polynb.trust.records import Record, sign, signatory

FOLDER = "verdicts"
Word = Literal["right", "wrong"]


class Verdict(Struct, frozen=True, forbid_unknown_fields=True):
    v: Literal[1]
    event: str  # its hash
    word: Word
    record: Record

    @property
    def digest(self) -> str:
        return digest(self.record.to_dict())

    @property
    def at(self) -> datetime:
        return datetime.fromisoformat(self.record.at).astimezone(UTC)


class Kept(NamedTuple):
    """The verdicts that verify, by file, and a sentence on each file that does not count."""

    verdicts: dict[Path, Verdict]
    ignored: list[str]

    def latest(self) -> dict[str, Verdict]:
        """By event. The time is signed and a file's name is not, so a copy of an old verdict stays old."""
        ordered = sorted(self.verdicts.values(), key=lambda each: (each.at, each.word, each.record.sig))
        return {each.event: each for each in ordered}


def subject(anchor: str, event: str, word: Word) -> str:
    return digest({"anchor": anchor, "event": event, "verdict": word})


def read_verdicts(manifest: Manifest, anchor: str, start: str = "") -> Kept:
    """Of the files whose names have that start."""
    kept = Kept({}, [])
    for path in _files(manifest.root / FOLDER, start):
        try:
            kept.verdicts[path] = _verified(path, manifest, anchor)
        except Refusal as refusal:
            kept.ignored.append(refusal.message.replace(f"{manifest.root}{os.sep}", ""))
    return kept


def _files(folder: Path, start: str) -> Iterable[Path]:
    with refusing(folder, "read"):
        names = os.listdir(folder) if os.path.lexists(folder) else []
    return (folder / name for name in sorted(names) if name.startswith(start) and name.endswith(".json"))


def _verified(path: Path, manifest: Manifest, anchor: str) -> Verdict:
    verdict = read_json(path, Verdict, "a verdict")
    with within(path):
        signatory(verdict.record, "verdict", manifest.rings)
        if verdict.record.subject != subject(anchor, verdict.event, verdict.word):
            raise Refusal("it was signed for another answer, word or project")
        try:
            _ = verdict.at
        except (ValueError, OverflowError):
            raise Refusal("its `at` is not a time") from None
    return verdict


def write_verdict(manifest: Manifest, anchor: str, event: str, word: Word, signer: Signer) -> tuple[Path, Verdict]:
    """It is dated after each earlier verdict on the answer, whatever this machine's clock says."""
    stem = event.removeprefix("sha256:")
    earlier = read_verdicts(manifest, anchor, stem).verdicts.values()
    at = max([datetime.now(UTC), *(each.at + timedelta(microseconds=1) for each in earlier)])
    record = sign("verdict", subject(anchor, event, word), signer, at.strftime("%Y-%m-%dT%H:%M:%S.%fZ"))
    paths = (manifest.root / FOLDER / f"{stem}.{number}.json" for number in count(1))
    path, verdict = next(each for each in paths if not os.path.lexists(each)), Verdict(1, event, word, record)
    create_file(path, json_bytes(verdict))
    return path, verdict
