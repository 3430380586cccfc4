"""The Policy view as plain data: a bounded part of a decision table, with the rule behind each row."""

import re
from collections.abc import Iterator, Mapping, Sequence

from polynb.checker.report import Entry, FileReport, Json, PolicyReport, TableRow
from polynb.diagnostics import Span
from polynb.project.document import Document, split_lines
from polynb.views.explorer import saved
from polynb.views.explorer.why_not import Table
from polynb.views.words import clip, counted, pad, value_text, visible, width

UNKNOWN, ANY = "(unknown)", "(any)"
_STRETCH = re.compile(r"(-?\d+)\.\.(-?\d+)")
_SEVERAL = re.compile(rf" \| |^{_STRETCH.pattern}$")  # the checker's words for several values
_MOST_LINES = 200
_MOST_CELLS = 2_400
_MOST_LINES_OF_A_RULE = 24
_MOST_PRINTED_LINES = 40


def policy_data(policy: PolicyReport, file: FileReport, document: Document, spans: Mapping[str, Span]) -> saved.Policy:
    findings = [entry for entry in file.diagnostics if entry.stage == "policy" and entry.code == "PL6503"]
    broken = [tuple(f"{each.code} {each.subject}" for each in findings if _is_of(row, each)) for row in policy.shown]
    trackers = list(dict.fromkeys(name for row in policy.shown for name in row.trackers))
    names = [*policy.facts, *trackers]
    values, nodes = [Table[str]() for _ in names], Table[str]()
    rows = []
    for number in _kept(policy.shown, broken, min(_MOST_LINES, _MOST_CELLS // max(1, len(names)))):
        row = policy.shown[number]
        cells = [*(_cell(row, fact) for fact in policy.facts), *(value_text(row.trackers.get(n)) for n in trackers)]
        rows.append(
            saved.PolicyRow(
                tuple(column.number(clip(cell, 400)) for column, cell in zip(values, cells, strict=True)),
                row.verdict,
                visible(row.reason or ""),
                nodes.number(row.node) if row.node and row.node in spans else None,
                tuple(map(visible, row.warnings)),
                row.count,
                tuple(map(visible, broken[number])),
            )
        )
    return saved.Policy(
        visible(f"Policy {', '.join(policy.policies)}, of scope {policy.scope}"),
        tuple(
            saved.Column(visible(name), column.items(), name in trackers)
            for name, column in zip(names, values, strict=True)
        ),
        tuple(rows),
        tuple(_rule(document, spans[node]) for node in nodes.items()),
        tuple((verdict, count) for verdict, count in policy.tally.items() if count),
        policy.complete,
    )


def _cell(row: TableRow, fact: str) -> str:
    if fact not in row.facts:
        return ANY if fact in row.any_of else UNKNOWN
    value = row.facts[fact]
    return visible(value) if isinstance(value, str) and _SEVERAL.search(value) else value_text(value)


def _is_of(row: TableRow, finding: Entry) -> bool:
    if not (finding.witness and finding.witness.trace):
        return False
    last = finding.witness.trace[-1]
    names = (row.facts.keys() | last.data.keys()) - {*row.any_of}
    alike = all(name in row.facts and name in last.data and _covers(row.facts[name], last.data[name]) for name in names)
    return alike and row.verdict != "deny" and row.trackers == last.pre


def _covers(cell: Json, value: Json) -> bool:
    """One number of a witness may stand for a stretch of them."""
    stretch = _STRETCH.fullmatch(cell) if isinstance(cell, str) and isinstance(value, int) else None
    return int(stretch[1]) <= value <= int(stretch[2]) if stretch else bool(cell == value)


def _kept(rows: Sequence[TableRow], broken: Sequence[tuple[str, ...]], most: int) -> list[int]:
    """The rows of findings come first. Of the rest, one of each ruling is kept before a second of any."""
    first = {(row.verdict, row.reason): number for number, row in reversed(list(enumerate(rows)))}.values()
    chosen = sorted(range(len(rows)), key=lambda number: (not broken[number], number not in first))[:most]
    return sorted(chosen, key=lambda number: (not broken[number], number))


def _rule(document: Document, span: Span) -> saved.Source:
    lines = split_lines(document.written)
    kept = range(span.line, min(span.end_line, span.line + _MOST_LINES_OF_A_RULE - 1) + 1)
    return saved.source_of(document, lines, kept)


def caption(policy: saved.Policy, shown: Sequence[saved.PolicyRow]) -> str:
    judged = sum(count for _, count in policy.tally)
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in policy.tally)
    rows = f"showing {sum(row.count for row in shown):,} of {counted(judged, 'row')}"
    return f"{policy.title}: {rows}{f' ({tally})' if tally else ''}{'' if policy.complete else '; not all were judged'}"


def printed(policy: saved.Policy) -> tuple[str, list[str], list[list[str]]]:
    """The caption, headings and cells of the forms that cannot filter."""
    first = {(row.verdict, row.reason): row for row in reversed(policy.rows)}.values()
    chosen = sorted(policy.rows, key=lambda row: (not row.findings, row not in first))[:_MOST_PRINTED_LINES]
    shown = [row for row in policy.rows if row in chosen]
    cells = [
        [
            *(column.values[cell] for column, cell in zip(policy.columns, row.cells, strict=True)),
            f"{row.count:,}",
            row.verdict,
            "; ".join(filter(None, [row.reason, *(f"warns {each}" for each in row.warnings), *row.findings])),
        ]
        for row in shown
    ]
    return caption(policy, shown), [*(column.name for column in policy.columns), "rows", "verdict", "why"], cells


def policy_lines(policy: saved.Policy) -> Iterator[str]:
    title, headings, cells = printed(policy)
    yield title
    widths = [max(map(width, column)) for column in zip(headings, *cells, strict=True)]
    for line in [headings, *cells] if cells else []:
        yield f"  {'  '.join(map(pad, line, widths))}".rstrip()
