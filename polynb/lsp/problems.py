"""What is to be said about a file, from the compiler alone or from a whole check."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from polynb.checker.report import Entry, FileReport
from polynb.compiler import Compilation, Unit
from polynb.diagnostics import Code, Diagnostic, Fix, Severity, Span, Verdict
from polynb.program import Report
from polynb.project.document import NOWHERE, Document, split_lines
from polynb.views.report_data import MOST_PRINTED_STEPS, witness_data
from polynb.views.text import verdict_lines, witness_lines

Level = Literal["error", "warning", "information"]
# A note says that something was left unsearched, which must not pass for a remark.
_LEVELS: dict[Severity, Level] = {Severity.WARNING: "warning", Severity.NOTE: "warning"}
_SEARCHLESS = ("read", "parse", "static")


class Problem(Struct, frozen=True):
    """`span` is None for what concerns the whole file."""

    level: Level
    message: str
    span: Span | None = None
    code: Code | None = None
    fixes: tuple[Fix, ...] = ()
    static: bool = False  # the compiler finds it as the author types


class Checked(Struct, frozen=True):
    """A check's result, by the real path of each file. It holds only while each file has the text in `sources`."""

    verdict: Verdict
    summary: str
    sources: dict[str, str]
    problems: dict[str, list[Problem]]


def static_problem(found: Diagnostic) -> Problem:
    return Problem(_LEVELS.get(found.severity, "error"), _message(found), found.span, found.code, static=True)


def elsewhere(compilation: Compilation, own: Unit, unread: tuple[Document, ...]) -> Iterator[Problem]:
    """An error in another file holds back some of this one's diagnostics, so silence would mislead."""
    faults = [(each.label, each.faults) for each in unread]
    faults += ((unit.source.file, unit.diagnostics) for unit in compilation.units if unit is not own)
    for file, found in faults:
        if first := next((each for each in found if each.severity is Severity.ERROR), None):
            place = f"{Path(file).name}:{first.span.line}"
            yield Problem("warning", f"this module cannot be checked until {place} is mended: {first.message}")


def checked(report: Report) -> Checked:
    sources, problems = {}, {}
    for file in report._report.files:
        document = report._documents[file.file]
        if document.origin.cell is None:
            key = os.path.realpath(document.label)
            sources[key] = document.text
            # The lines of a module written in Python are not those of its file. Its verdict shows in the others.
            if not document.embedded and not document.faults:
                problems[key] = [*_of_file(file, report), *_of_whole(file, report)]
    return Checked(report.verdict, "\n".join(verdict_lines(report._data(0))), sources, problems)


def _of_file(file: FileReport, report: Report) -> Iterator[Problem]:
    for entry in (*file.in_order(), *file.warnings):
        level = _LEVELS.get(entry.severity, "error")
        yield Problem(level, _message(entry), entry.span, entry.code, entry.fixes, entry.stage in _SEARCHLESS)
    for each in file.vacuous:
        yield Problem("warning", f"{each.subject}.{each.property} was never tested: {each.condition}", each.span)
    if report.verdict is not Verdict.REFUSED:
        for skipped in file.not_run:
            yield Problem("warning", f"not run: {skipped.subject}: {skipped.reason}", skipped.span)


def _of_whole(file: FileReport, report: Report) -> Iterator[Problem]:
    """The verdict, unless it is clean or this file's own errors show it."""
    verdict = report.verdict
    if verdict is Verdict.CLEAN or (verdict is file.verdict and verdict in (Verdict.REFUSED, Verdict.FINDINGS)):
        return
    causes = [Path(each.file).name for each in report._report.files if each is not file and each.verdict is verdict]
    lines = [*verdict_lines(report._data(0)), *[f"because of {', '.join(causes)}"] * bool(causes)]
    yield Problem("warning", "\n".join(lines))


def _message(found: Diagnostic | Entry) -> str:
    lines = [found.message]
    if isinstance(found, Entry) and found.witness:
        lines += witness_lines(witness_data(found.witness, MOST_PRINTED_STEPS))
    return "\n".join([*lines, *[f"hint: {found.hint}"] * bool(found.hint)])


def heading(source: str) -> Span:
    """The first line that is no comment, which is where the module is named."""
    for number, line in enumerate(split_lines(source), 1):
        if code := line.partition("//")[0].strip():
            start = line.index(code) + 1
            return Span(number, start, number, start + len(code))
    return NOWHERE
