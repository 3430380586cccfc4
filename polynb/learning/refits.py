"""A refitted calibration file and the signed record beside it: their writing, and their review at admission."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from polynb.diagnostics import Code
from polynb.learning.reliability import Points, fit
from polynb.learning.verdicts import FOLDER, Word, read_verdicts
from polynb.model.declarations import Calibration
from polynb.model.types import CERTAIN
from polynb.trust.digests import digest
from polynb.trust.errors import Refusal, within
from polynb.trust.files import MEGABYTE, create_file, json_bytes, read_json
from polynb.trust.keys import Signer
from polynb.trust.manifest import Manifest
from polynb.trust.people import now
from polynb.trust.records import Record, sign, signatory

FEWEST, MOST = 50, 100_000
MARK = "signedRefit"  # in the map, so that the loss of its record shows
_LIMIT = 64 * MEGABYTE


class Used(Struct, frozen=True, forbid_unknown_fields=True):
    event: str
    raw: Annotated[int, Meta(ge=0, le=CERTAIN)]
    word: Word
    verdict: str  # the digest of its record


class Fitting(Struct, frozen=True, forbid_unknown_fields=True):
    """All that the fit needs, since admission has no store. `map` and `replaces` are the digests of calibrations."""

    map: str
    replaces: str
    answers: tuple[Used, ...]

    def subject(self, anchor: str) -> str:
        return digest({"anchor": anchor, "refit": msgspec.to_builtins(self)})


class RefitFile(Struct, frozen=True, forbid_unknown_fields=True):
    v: Literal[1]
    refit: Fitting
    record: Record


def record_path(map_: Path) -> Path:
    return map_.with_name(f"{map_.name.removesuffix('.json')}.sig.json")


def points_of(answers: Sequence[Used]) -> Points:
    return fit([(each.raw, each.word == "right") for each in answers])


def require_free(out: Path) -> None:
    if os.path.lexists(out):
        raise Refusal(f"{out} exists, and a refit overwrites nothing; give another name")
    if os.path.lexists(record := record_path(out)):
        raise Refusal(f"{record} exists, where the record would go, and a refit overwrites nothing; give another name")


def write_refit(
    out: Path, fields: dict[str, Any], replaces: str, answers: Sequence[Used], anchor: str, signer: Signer
) -> Record:
    """Both files or neither. `fields` are those of the calibration."""
    fields = fields | {MARK: True}
    fitting = Fitting(digest(fields), replaces, tuple(answers))
    record = sign("refit", fitting.subject(anchor), signer, now())
    lines = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in (fields | {"digest": fitting.map}).items())
    create_file(record_path(out), json_bytes(RefitFile(1, fitting, record)))
    try:
        create_file(out, ("{\n" + ",\n".join(lines) + "\n}\n").encode())
    except BaseException:
        record_path(out).unlink()
        raise
    return record


def is_refitted(path: Path) -> bool:
    return os.path.lexists(record_path(path)) or MARK in read_json(path, dict[str, Any], "a calibration", limit=_LIMIT)


def review(manifest: Manifest, anchor: str, path: Path, calibration: Calibration) -> dict[str, Any] | None:
    """What a certificate cites of the calibration at `path`, or None if it was not refitted. Raises PL6513."""
    if not is_refitted(path):
        return None
    name = Path(os.path.relpath(path, manifest.root)).as_posix()
    with within(name, Code.REFIT_MISMATCH):
        if not os.path.lexists(beside := record_path(path)):
            raise Refusal(f"it was refitted, and its record {beside.name} is missing; put it back, or refit again")
        file = read_json(beside, RefitFile, "the record of a refit", limit=_LIMIT)
        with within(f"its record {beside.name} does not count"):
            person = signatory(file.record, "refit", manifest.rings)
            if file.record.subject != file.refit.subject(anchor):
                raise Refusal("it has been edited, or was signed for another project")
        if file.refit.map != calibration.digest:
            raise Refusal(f"it is not the map that {person.name} signed; put that back, or refit again")
        _require_verdicts(manifest, anchor, file.refit.answers)
        if points_of(file.refit.answers) != calibration.points:
            raise Refusal("its `points` are not those that its verdicts give; refit again")
    return {
        "path": name,
        "digest": calibration.digest,
        "version": calibration.version,
        "fittedFor": calibration.fitted_for,
        "replaces": file.refit.replaces,
        "verdicts": len(file.refit.answers),
        "signer": person.name,
        "record": file.record.to_dict(),
    }


def _require_verdicts(manifest: Manifest, anchor: str, answers: Sequence[Used]) -> None:
    if len({each.event for each in answers}) != len(answers):
        raise Refusal("its record counts one answer twice; refit again")
    if not FEWEST <= len(answers) <= MOST:
        raise Refusal(f"its record has {len(answers):,} verdicts, and a refit takes {FEWEST} to {MOST:,}")
    kept = read_verdicts(manifest, anchor)
    genuine = {(each.digest, each.event, each.word) for each in kept.verdicts.values()}
    if lost := [each.event for each in answers if (each.verdict, each.event, each.word) not in genuine]:
        stem = lost[0].removeprefix("sha256:")
        why = next((f" ({each})" for each in kept.ignored if stem in each), "")
        raise Refusal(
            f"{FOLDER}/ lacks {len(lost):,} of the {len(answers):,} signed verdicts that it was fitted to, "
            f"first that on the answer {stem[:12]}{why}; put them back, or refit again"
        )
