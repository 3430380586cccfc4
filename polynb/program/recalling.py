"""Finds a finding again by its id, since a saved report holds too little to export it from."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from polynb.checker.options import Options
from polynb.diagnostics import Verdict
from polynb.program.checking import compile_documents
from polynb.program.program import Program, Refused
from polynb.program.report import Diagnostic, Report
from polynb.project import Project, load
from polynb.project.files import MEGABYTE
from polynb.project.manifest import MANIFEST, enclosing_root
from polynb.trust.errors import Refusal
from polynb.trust.files import read_json

_AGAIN = "run `poly check` again, and take the id from there"


class _Witness(Struct, frozen=True):
    id: str


class _Entry(Struct, frozen=True):
    code: str | None = None
    subject: str = ""
    id: str | None = None
    witness: _Witness | None = None


class _Instance(Struct, frozen=True):
    states: int | str
    complete: bool
    representatives: dict[str, int]
    arrangements: int | None = None


class _Search(Struct, frozen=True):
    diagnostics: tuple[_Entry, ...] = ()
    instance: _Instance | None = None


class _File(_Search, frozen=True, rename="camel"):
    """Or a project, which has `files`."""

    module: str | None = None
    module_digest: str | None = None
    machines: tuple[_Search, ...] = ()
    configurations: tuple[_Search, ...] = ()
    files: tuple[_File, ...] = ()


class _Saved(Struct, frozen=True):
    report: _File


def found_at(prefix: str, project: Project, options: Options) -> Diagnostic:
    """From a check made now."""
    report = _checked(project, options)
    listed = [each for each in report.diagnostics if each.id]
    return listed[_chosen(prefix, listed, f"this check, whose verdict is {report.verdict},")]


def recalled(prefix: str, root: Path | None, options: Options) -> Diagnostic:
    """From the project's last report. Its search is made again, as it was made then unless `options` set limits."""
    root = root.parent if root and root.name == MANIFEST else root or enclosing_root(Path())
    if root is None:
        raise Refusal("outside a project no report is saved; name the program too: `poly witness ID PATH`")
    path = root / ".poly" / "report.json"
    if not os.path.lexists(path):
        raise Refusal(f"there is no {path} to take the id from; run `poly check` first")
    whole = read_json(path, _Saved, "a report of `poly check`", limit=256 * MEGABYTE).report
    files, project = whole.files or (whole,), load(None, root)
    _require_unchanged(files, project)
    searches = [search for file in files for search in (file, *file.machines, *file.configurations)]
    listed = [(search, entry) for search in searches for entry in search.diagnostics if entry.id]
    search, entry = listed[_chosen(prefix, [entry for _, entry in listed], str(path))]
    for attempt in _as_then(search.instance, options):
        for each in _checked(project, attempt).diagnostics:
            if _ids(each) == _ids(entry):
                return each
    raise Refusal(f"a new search does not give the witness in {path}; give the limits of that check, or {_AGAIN}")


def _checked(project: Project, options: Options) -> Report:
    report = Program(project)._check(options)
    if report.verdict is Verdict.REFUSED:
        raise Refused(report)
    return report


def _require_unchanged(files: tuple[_File, ...], project: Project) -> None:
    digests = {unit.name: unit.digest for unit in compile_documents(project.documents).units}
    for file in files:
        if file.module_digest is not None and digests.get(file.module) != file.module_digest:
            raise Refusal(f"the report is stale: the module {file.module} has changed since that check; {_AGAIN}")


def _as_then(instance: _Instance | None, given: Options) -> Iterator[Options]:
    """A report does not record its limits, but shows their traces."""
    if instance is None or replace(given, progress=None) != Options():
        yield given
        return
    most = None if instance.complete else instance.arrangements or int(instance.states)
    options = replace(given, symmetry=instance.arrangements is not None, max_states=most)
    yield options
    for count in dict.fromkeys(instance.representatives.values()):
        yield replace(options, representatives=count)


def _ids(entry: _Entry | Diagnostic) -> tuple[str, str]:
    return entry.id or "", entry.witness.id if entry.witness else ""


def _chosen(prefix: str, entries: Sequence[_Entry | Diagnostic], where: str) -> int:
    """A finding's id stands for the first of its witnesses, and a code for the one finding that has it."""
    matches: dict[str, int] = {}
    for index, entry in enumerate(entries):
        for each in _ids(entry):
            if each.startswith(prefix.lower()):
                matches.setdefault(each, index)
        if entry.code == prefix.upper():
            matches.setdefault(entry.id or "", index)
    if len(set(matches.values())) > 1:
        raise Refusal(
            f"{prefix!r} fits several ids: {_listed({each: entries[index] for each, index in matches.items()})}"
        )
    if not matches:
        known = f"it has {_listed({each.id or '': each for each in entries}) or 'no findings'}"
        raise Refusal(f"{where} has no finding or witness whose id starts with {prefix!r:.80}; {known}")
    return next(iter(matches.values()))


def _listed(entries: Mapping[str, _Entry | Diagnostic]) -> str:
    named = [f"{each[:12]} ({entry.code} {entry.subject})" for each, entry in entries.items()]
    return ", ".join(named[:10]) + ", …" * (len(named) > 10)
