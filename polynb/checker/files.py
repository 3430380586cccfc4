"""The report of one file, from its static diagnostics and its searches."""

from __future__ import annotations

from typing import TYPE_CHECKING

from polynb.checker.identity import finding_id
from polynb.checker.report import Entry, FileReport, NotRun, verdict_of
from polynb.diagnostics import Diagnostic, Severity, Span, Verdict

if TYPE_CHECKING:
    from polynb.checker.ledger import Ledger
    from polynb.compiler import Unit


def refused_file(unit: Unit) -> FileReport:
    """An error in any file stops all searching."""
    entries, warnings = _static(unit)
    verdict = Verdict.worst([verdict_of(entries), Verdict.INCONCLUSIVE])
    reason = "the program has errors" if verdict == Verdict.REFUSED else "another file has errors"
    not_run = (NotRun(unit.name or unit.source.file, f"nothing was searched, since {reason}"),)
    return FileReport(unit.source.file, unit.name, unit.digest, verdict, entries, (), warnings, (), not_run)


def checked_file(unit: Unit, ledgers: list[Ledger]) -> FileReport:
    entries, warnings = _static(unit)
    entries += tuple(entry for ledger in ledgers for entry in ledger.unsearched)
    searches = tuple(ledger.report() for ledger in ledgers)
    vacuous = tuple(each for ledger in ledgers for each in ledger.vacuous)
    not_run = tuple(each for ledger in ledgers for each in ledger.not_run)
    verdicts = [verdict_of(entries), *(search.verdict for search in searches), *[Verdict.INCONCLUSIVE] * bool(not_run)]
    verdict = Verdict.worst(verdicts)
    return FileReport(unit.source.file, unit.name, unit.digest, verdict, entries, searches, warnings, vacuous, not_run)


def _static(unit: Unit) -> tuple[tuple[Entry, ...], tuple[Entry, ...]]:
    entries = [_entry(unit, diagnostic) for diagnostic in unit.diagnostics]
    return (
        tuple(entry for entry in entries if entry.severity != Severity.WARNING),
        tuple(entry for entry in entries if entry.severity == Severity.WARNING),
    )


def _entry(unit: Unit, found: Diagnostic) -> Entry:
    is_finding = found.severity == Severity.FINDING
    return Entry(
        found.code,
        found.severity,
        found.message,
        "static" if unit.tree else "parse",
        found.subject,
        found.span,
        found.module or unit.name,
        found.machine,
        _node_around(unit, found.span),
        found.subject if is_finding else None,
        found.hint,
        finding_id(unit.name, found.machine, found.code, found.subject) if is_finding else None,
    )


def _node_around(unit: Unit, span: Span) -> str | None:
    """The innermost node that holds the start of the span."""
    start = (span.line, span.col)
    around = [
        (each.line, each.col, len(node), node)
        for node, each in unit.spans.items()
        if (each.line, each.col) <= start < (each.end_line, each.end_col)
    ]
    return max(around)[-1] if around else None
