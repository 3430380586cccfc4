"""Fits the next version of a calibration to the verdicts on a model's answers."""

from __future__ import annotations

from pathlib import Path

from polynb.learn.judging import anchor_id, recorded
from polynb.learning import refits, refitting
from polynb.learning.verdicts import read_verdicts
from polynb.trust.home import Folder
from polynb.trust.manifest import find_manifest
from polynb.trust.people import person_signer
from polynb.views.reliability import refit_html, refit_text


class Refit:
    """A new calibration file. `error_after` is measured on answers that were held out of the fit."""

    def __init__(self, path: Path, refitted: refitting.Refitted) -> None:
        self._refitted = refitted
        self.path, self.points, self.ignored = path, refitted.points, refitted.ignored
        self.error_before, self.error_after = refitted.measures.before.error, refitted.measures.held_out.error

    def __str__(self) -> str:
        return refit_text(self._refitted)

    def __repr__(self) -> str:
        return f"<Refit of {self._refitted.decision} by {self._refitted.model}: version {self._refitted.version}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": str(self), "text/html": refit_html(self._refitted)}


def refit(
    decision: str,
    model: str,
    *,
    map: Folder,
    out: Folder,
    store: Folder | None = None,
    by: str | None = None,
    key: Folder | None = None,
    project: Folder | None = None,
    anchor: Folder | None = None,
) -> Refit:
    """Writes the calibration that follows `map` to `out`, with a signed record beside it. It overwrites nothing."""
    if not (isinstance(decision, str) and isinstance(model, str)):
        raise TypeError("`decision` and `model` are names")
    old, new, manifest = Path(map), Path(out), find_manifest(project, anchor)
    refits.require_free(new)
    id_, signer = anchor_id(manifest), person_signer(manifest, by, key)
    answers, doubts = recorded(manifest, store)
    done = refitting.refit(answers, read_verdicts(manifest, id_), decision, model, old, new, id_, signer)
    return Refit(new, done._replace(cautions=(*done.cautions, *doubts)))
