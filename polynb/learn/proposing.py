"""Drafts a machine for a routine that an agent repeats."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

from polynb.learning.drafting import draft, module_name
from polynb.learning.families import quoted
from polynb.learning.proposals import FOLDER, Evidence, term_text
from polynb.learning.routines import Session, Thin, find_routine
from polynb.learning.sessions import store_sessions, transcript_sessions
from polynb.trust.errors import Refusal
from polynb.trust.files import create_file, json_bytes
from polynb.trust.leaks import refuse_secrets
from polynb.views.words import counted, visible

Place = str | os.PathLike[str]


class Proposal:
    """True if a machine was drafted. If not, `why` says what was too thin, and the other members are None."""

    def __init__(
        self,
        found: Evidence | Thin,
        source: str | None = None,
        path: Path | None = None,
        evidence_path: Path | None = None,
    ) -> None:
        self._evidence = found if isinstance(found, Evidence) else None
        self.why = found.why if isinstance(found, Thin) else None
        self.source, self.path, self.evidence_path = source, path, evidence_path

    def __bool__(self) -> bool:
        return self._evidence is not None

    def __repr__(self) -> str:
        return "\n".join(map(visible, self._lines()))

    def _lines(self) -> Iterator[str]:
        found = self._evidence
        if found is None or self.path is None:
            yield f"Nothing is proposed: {self.why}"
            return
        yield f"Drafted {found.machine} in {self.path.name}, with its numbers in {FOLDER}/{self.path.stem}.json"
        yield f"  {' -> '.join(map(quoted, found.steps))}"
        yield (
            f"  Of {counted(found.sessions, f'{found.evidence} session')}, {found.support.of:,} reached the last step, "
            f"and {found.support.holds:,} took this way to it."
        )
        if found.tied:
            yield f"  It ties with {counted(found.tied, 'other way')}, and is the first by length and then by name."
        kept = sum(rule.is_supported for rule in found.rules)
        yield f"  Path properties: {kept}. Rules left out for too little support: {len(found.rules) - kept}."
        for rule in found.contradicted:
            support = f"{rule.support.holds:,} of {rule.support.of:,}"
            yield f"  Left out, since these steps break it: {term_text(rule.term)} ({support})"
        yield "Give each effect its class, then check the draft."


def propose(
    step: str,
    *,
    transcripts: Place | None = None,
    runs: Place | None = None,
    out: Place,
    synthetic: bool = False,
    project: Place | None = None,
) -> Proposal:
    """Drafts the most common way to `step`, from a folder of transcripts or from a store that `project` trusts."""
    if not isinstance(step, str):
        raise TypeError(f"`step` is the name of a step, not {type(step).__name__}")
    if not isinstance(synthetic, bool):
        raise TypeError(f"`synthetic` is True or False, not {type(synthetic).__name__}")
    if not step:
        raise ValueError("the name of the step is empty")
    folder = Path(out)
    if transcripts is not None and runs is None:
        sessions = transcript_sessions(Path(transcripts))
    elif runs is not None and transcripts is None:
        sessions = _run_sessions(runs, project)
    else:
        raise TypeError("give one of `transcripts` and `runs`")
    found = find_routine(sessions, step, synthetic=synthetic)
    return Proposal(found) if isinstance(found, Thin) else _written(module_name(step), found, folder)


def _run_sessions(store: Place, project: Place | None) -> list[Session]:
    from polynb.admission.auditing import audited
    from polynb.runtime.errors import StoreError
    from polynb.trust.manifest import find_manifest

    root = find_manifest(None if project is None else Path(project)).root
    try:
        with audited(store, None, None, None, root) as (opened, builds):
            return store_sessions(opened, builds)
    except StoreError as error:
        raise Refusal(str(error)) from error


def _written(name: str, found: Evidence, folder: Path) -> Proposal:
    """Both files or neither."""
    source = draft(name, found)
    path, evidence_path = folder / f"{name}.poly", folder / FOLDER / f"{name}.json"
    for number, step in enumerate(found.steps, 1):
        refuse_secrets(f"the name of step {number} of the routine", step.encode())
    for each in (path, evidence_path):
        if os.path.lexists(each):
            raise Refusal(f"{each} exists, and a proposal replaces nothing; move it, or write to another folder")
    create_file(path, source.encode())
    try:
        create_file(evidence_path, json_bytes(found))
    except BaseException:
        path.unlink()
        raise
    return Proposal(found, source, path, evidence_path)
