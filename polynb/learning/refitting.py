"""From recorded answers and their verdicts to the next version of a calibration."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from polynb.compiler.declarations.data_files import CalibrationFile, Malformed, read
from polynb.learning import refits
from polynb.learning.answers import Answer, answers_to
from polynb.learning.reliability import Measures, Points, measure
from polynb.learning.verdicts import Kept
from polynb.trust.errors import Refusal
from polynb.trust.files import MEGABYTE, read_text
from polynb.trust.keys import Signer
from polynb.trust.records import Record


class Refitted(NamedTuple):
    decision: str
    model: str
    old_version: int | str
    version: int | str
    old_points: Points
    points: Points
    verdicts: int
    right: int
    measures: Measures
    cautions: tuple[str, ...]
    ignored: tuple[str, ...]
    record: Record


def refit(
    answers: Sequence[Answer], kept: Kept, decision: str, model: str, old: Path, out: Path, anchor: str, signer: Signer
) -> Refitted:
    before = _calibration(old)
    version, asked = _next_version(before.version, old), answers_to(answers, decision, model)
    if len(names := sorted({each.decision for each in asked})) > 1:
        raise Refusal(f"{decision!r} names several decisions; give one of {', '.join(names)}")
    latest = kept.latest()
    used = [refits.Used(a.event, a.raw, v.word, v.digest) for a in asked if (v := latest.get(a.event))]
    _require_enough(len(used), len(asked), f"{decision} by {model}", kept.ignored)
    name, points = decision.rpartition(".")[2], refits.points_of(used)
    samples, old_points = [(each.raw, each.word == "right") for each in used], tuple(map(tuple, before.points))
    measures, cautions = measure(samples, old_points, points), []
    if not before.placeholder and (before.decision.rpartition(".")[2], before.fitted_for) != (name, model):
        cautions.append(f"The old map is for `{before.decision}` by `{before.fitted_for}`.")
    if refits.is_refitted(old):
        cautions.append("The old map was refitted too. Its figure is too kind on any answers that it was fitted to.")
    if measures.held_out.error >= measures.before.error:
        cautions.append("On answers held out, the new map does no better than the old.")
    fields = {"decision": name, "version": version, "fittedFor": model, "points": points}
    record = refits.write_refit(out, fields, before.digest, used, anchor, signer)
    return Refitted(
        decision=name,
        model=model,
        old_version=before.version,
        version=version,
        old_points=old_points,
        points=points,
        verdicts=len(used),
        right=sum(right for _, right in samples),
        measures=measures,
        cautions=tuple(cautions),
        ignored=tuple(kept.ignored),
        record=record,
    )


def _calibration(path: Path) -> CalibrationFile:
    read_text(path, limit=4 * MEGABYTE)  # refuses what is missing, no file or too large
    try:
        file, digest = read(path, CalibrationFile)
    except Malformed as fault:
        raise Refusal(f"{path} is not a calibration file: {fault}") from None
    if file.digest != digest:
        raise Refusal(f"the `digest` of {path} does not match its other fields, which give {digest}")
    return file


def _next_version(version: int | str, path: Path) -> int | str:
    if isinstance(version, int) and version < 2**53 - 1:
        return version + 1
    if isinstance(version, str) and (last := re.search(r"[0-9]{1,15}\Z", version)):
        return version[: last.start()] + str(int(last[0]) + 1).zfill(len(last[0]))
    raise Refusal(f"the `version` of {path} is {version!r:.80}, which does not end in a number that can rise by one")


def _require_enough(judged: int, recorded: int, subject: str, ignored: Sequence[str]) -> None:
    if judged > refits.MOST:
        raise Refusal(f"{judged:,} answers to {subject} have a verdict, and a refit takes at most {refits.MOST:,}")
    if judged < refits.FEWEST:
        missing = refits.FEWEST - judged
        raise Refusal(
            f"a refit needs {refits.FEWEST} verdicts, and {missing} {'is' if missing == 1 else 'are'} missing: "
            f"of the answers to {subject}, the store has {recorded:,}, and {judged} with a verdict. "
            "`poly verdict` lists them" + "".join(f". Not counted: {each}" for each in ignored)
        )
