"""Reports as HTML that reads well in any theme, trusted or not.

JupyterLab's sanitiser drops style sheets, inline SVG and `var()`. So styles are inline, text inherits the theme's
colour, tints are translucent, and a picture is an image on its own white card.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING

from polynb.checker.report import Json
from polynb.diagnostics import Severity, Verdict
from polynb.views.comparison import ComparisonData, comparison_html
from polynb.views.report_data import MEANINGS, UNREACHED, EntryData, ReportData, RowData, WitnessData
from polynb.views.words import clip, counted, is_items, value_text, visible

if TYPE_CHECKING:
    from polynb.views.explorer.review import Review
    from polynb.views.explorer.saved import Policy
    from polynb.views.flow_data import FlowData
    from polynb.views.graph_data import GraphData

_MONO = "font-family:Menlo,Consolas,monospace;font-size:13px"
_TINT = "background:rgba(128,128,128,0.1)"
_MOST_COLUMNS = 8
_MOST_ENTRIES = 100
_MOST_LINES = 12
_OPEN_WITNESSES = 3
# Past this many characters, entries lose their witness tables, which the text form still has.
_WITNESS_BUDGET = 40_000

# A sign, a border and a badge for each verdict, so that no two differ by colour alone.
_LOOKS = {
    Verdict.CLEAN: ("✓", "1px solid #009e73", "#007a59;color:#fff;border-radius:12px"),
    Verdict.FINDINGS: ("✗", "2px solid #d55e00", "#b84a00;color:#fff"),
    Verdict.INCONCLUSIVE: ("?", "2px dashed #e69f00", "#f0c24b;color:#000"),
    Verdict.UNDERPOWERED: ("△", "3px dotted #56b4e9", "#bfe2f7;color:#000;font-style:italic"),
    Verdict.REFUSED: ("⊘", "4px double #cc79a7", "#7d2a58;color:#fff"),
}
_DIFF_LOOKS = {
    "@": "opacity:0.6",
    " ": "opacity:0.8",
    "-": "background:rgba(213,94,0,0.2)",
    "+": "background:rgba(0,158,115,0.2)",
}
_RULES = {Severity.ERROR: "#cc79a7", Severity.FINDING: "#d55e00", Severity.NOTE: "#e69f00", Severity.WARNING: "#999"}


def page(*parts: str) -> str:
    # Without these classes, MathJax would typeset whatever stands between two dollar signs.
    return f'<div class="polynb tex2jax_ignore mathjax_ignore" style="line-height:1.45">{"".join(parts)}</div>'


def block(text: str) -> str:
    return _preformatted(escape(text))


def report_html(
    report: ReportData, figures: Sequence[GraphData] = (), since: ComparisonData | None = None, charts: str = ""
) -> str:
    changes = comparison_html(since) if since else ""
    return page(_banner(report), changes, *_entries(report.entries), *_notes(report), charts, *map(_figure, figures))


def verdict_html(report: ReportData, figures: Sequence[GraphData] = (), since: ComparisonData | None = None) -> str:
    return page(_banner(report), comparison_html(since) if since else "", *_notes(report), *map(_figure, figures))


def entry_html(entry: EntryData) -> str:
    return page(*_entries([entry]))


def review_html(
    report: ReportData, review: Review, entries: Sequence[EntryData], headings: Sequence[Sequence[str]]
) -> str:
    """For each item, `headings` has the words that begin each of its notes."""
    rows = [_row(["state", "finding", "place", "notes"], "th")]
    for item, own in zip(review.items, headings, strict=True):
        notes = [
            f"<b>{escape(heading)}</b>{': ' * bool(note.text)}{escape(note.text)}"
            for note, heading in zip(item.notes, own, strict=True)
        ]
        said = "<br>".join([*filter(None, [prose(item.why)]), *notes]).replace("\n", "<br>")
        rows.append(_row([f"<b>{escape(item.status)}</b>", escape(item.title), escape(item.place), said]))
    body = f"<thead>{rows[0]}</thead><tbody>{''.join(rows[1:])}</tbody>"
    return page(
        _banner(report),
        f"<div><b>Review:</b> {escape(review.summary)}</div>",
        *(f"<div><b>Not covered:</b> {prose(gap)}</div>" for gap in review.gaps),
        f'<table style="margin:4px 0;table-layout:auto">{body}</table>' if review.items else "",
        *_entries(entries),
    )


def witness_html(witness: WitnessData) -> str:
    return page(_witness(witness, is_open=True))


def graph_html(graph: GraphData) -> str:
    return page(_figure(graph))


def flow_html(flow: FlowData) -> str:
    from polynb.views.flow_data import flow_lines
    from polynb.views.flow_drawing import flow_dot
    from polynb.views.layout import LayoutFailed
    from polynb.views.svg import dot_svg

    try:
        return image(dot_svg(flow_dot(flow)), flow.caption)
    except LayoutFailed:
        return block("\n".join(flow_lines(flow)))


def policy_html(policy: Policy) -> str:
    from polynb.views.policy_data import printed

    caption, headings, cells = printed(policy)
    # A style on each of so many cells would double the output.
    body = "".join(f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>" for row in cells)
    head = "".join(f'<th style="text-align:left">{escape(heading)}</th>' for heading in headings)
    rules = "\n".join(f"{line} | {text}" for rule in policy.rules for _, line, text in rule.lines)
    return (
        f'<div style="margin-top:8px"><b>{escape(caption)}</b></div><div style="overflow:auto">'
        f'<table cellpadding="5" style="{_MONO};margin:4px 0;table-layout:auto">'
        f"<thead><tr>{head}</tr></thead><tbody>{body}</tbody>"
        f"</table></div>{f'<details><summary>The rules</summary>{block(rules)}</details>' if rules else ''}"
    )


def _banner(report: ReportData) -> str:
    sign, border, badge = _LOOKS[report.verdict]
    named = len(report.covers) > 1
    covers = "".join(
        f'<div style="margin-top:4px">{f"<b>{escape(cover.name)}</b> ({cover.verdict}) " if named else ""}'
        f'over <span style="{_MONO}">{escape(cover.instance)}</span></div>'
        for cover in report.covers
    )
    stale = "".join(f"<div><b>Stale:</b> {note.text}</div>" for note in report.notes if note.label == "stale")
    return (
        f'<div style="border:{border};border-radius:4px;padding:8px 12px;margin:4px 0">'
        f'<b style="background:{badge};padding:3px 10px;margin-right:8px">{sign} {report.verdict}</b> '
        f"{MEANINGS[report.verdict]}{covers}{stale}</div>"
    )


def _entries(entries: Sequence[EntryData]) -> Iterator[str]:
    spent = witnesses = 0
    for number, entry in enumerate(entries[:_MOST_ENTRIES]):
        parts = [
            f'<div><b>{escape(entry.title)}</b> <span style="{_MONO};margin:0 8px">{escape(entry.subject)}</span> '
            f'<span style="opacity:0.7">{escape(entry.place)}</span></div>',
            *(f"<div>{prose(line)}</div>" for line in entry.message),
        ]
        if excerpt := entry.excerpt:
            parts.append(
                _preformatted(
                    f'<span style="opacity:0.6">{entry.line} | </span>{escape(excerpt.before)}'
                    '<span style="border-bottom:2px solid #d55e00;background:rgba(213,94,0,0.2)">'
                    f"{escape(excerpt.marked) or ' '}</span>{escape(excerpt.after)}"
                )
            )
        if entry.witness:
            table = _witness(entry.witness, is_open=witnesses < _OPEN_WITNESSES)
            spent, witnesses = spent + len(table), witnesses + 1
            fits = witnesses == 1 or spent <= _WITNESS_BUDGET
            parts.append(table if fits else f"<div>{entry.witness.title}: print the report to see it</div>")
        if entry.hint:
            parts.append(f"<div><b>Hint:</b> {prose(entry.hint[0])}</div>")
        if entry.hint[1:]:
            parts.append(block("\n".join(entry.hint[1:])))
        parts += _fixes(entry, number)
        rule = f"border-left:3px solid {_RULES[entry.severity]};padding:0 0 0 10px;margin:10px 0"
        yield f'<div style="{rule}">{"".join(parts)}</div>'
    if len(entries) > _MOST_ENTRIES:
        yield f"<div>and {len(entries) - _MOST_ENTRIES:,} more; print the report to see them all</div>"


def _fixes(entry: EntryData, number: int) -> Iterator[str]:
    if not entry.fixes or entry.document is None:
        return
    from polynb.views.fix_data import MOST_WITH_DIFFS, diff_lines, fix_data

    for fix in entry.fixes:
        yield f"<div><b>Fix:</b> {prose(visible(fix.title))}</div>"
        if number < MOST_WITH_DIFFS and (lines := list(diff_lines(fix_data(fix, entry.document)))):
            marked = (f'<span style="{_DIFF_LOOKS[sign]}">{sign} {escape(line)}</span>' for sign, line in lines)
            yield _preformatted("\n".join(marked))


def _notes(report: ReportData) -> Iterator[str]:
    for note in report.notes:
        if note.label != "stale":
            yield f'<div style="margin:4px 0">{f"<b>{note.label}:</b> " if note.label else ""}{prose(note.text)}</div>'


def _witness(witness: WitnessData, *, is_open: bool) -> str:
    if not witness.reached:
        return f"<div>{UNREACHED}</div>" + block("\n".join(witness.footnotes))
    fields = list(witness.initial) if witness.instances is None else []
    if len(fields) > _MOST_COLUMNS:
        fields = [field for field in fields if any(row.pre.get(field) != row.post.get(field) for row in witness.rows)]
    unchanged = ", ".join(f"{f} = {value_text(value)}" for f, value in witness.initial.items() if f not in fields)
    extra = [""] if any(row.remarks or row.details for row in witness.rows) else []
    columns = len(fields) + len(extra) + 2
    rows = [_row(["step", "proposal" if witness.of_proposals else "input", *map(escape, fields), *extra], "th")]
    rows.append(
        _row(["0", "<i>initial</i>", *(_value(value, value) for value in map(witness.initial.get, fields)), *extra])
    )
    if witness.instances is not None:
        columns, unchanged = columns + 1, ""
        first = _stacked(witness.instances)
        rows = [_row(["step", "move", "changes", *extra], "th"), _row(["0", "<i>initial</i>", first, *extra])]
    previous = 0
    for row in witness.rows:
        if row.number > previous + 1:
            rows.append(_across(f"… {counted(row.number - previous - 1, 'step')} not shown", columns))
        if row.number == witness.cycle:
            rows.append(_across("↻ the cycle, repeated for ever", columns))
        rows.append(_step(row, fields, bool(extra)) if witness.instances is None else _joint_step(row, bool(extra)))
        previous = row.number
    after = [witness.ending, unchanged and clip(f"unchanged in these steps: {unchanged}", 400)]
    return (
        f"<details{' open' if is_open else ''}><summary>{witness.title}</summary>"
        f"{_sequence(witness) if is_open else ''}"
        f'<div style="overflow:auto"><table style="{_MONO};margin:4px 0;table-layout:auto">'
        f"<thead>{rows[0]}</thead><tbody>{''.join(rows[1:])}</tbody></table></div>"
        + "".join(f"<div>{escape(line)}</div>" for line in after if line)
        + (block("\n".join(witness.footnotes)) if witness.footnotes else "")
        + "</details>"
    )


def _step(row: RowData, fields: Sequence[str], with_remarks: bool) -> str:
    cells = [str(row.number), escape(clip(row.input, 200)), *(_value(row.post.get(f), row.pre.get(f)) for f in fields)]
    said = _stacked([line for line in ("; ".join(row.remarks), *row.details) if line])
    return _row([*cells, said] if with_remarks else cells)


def _joint_step(row: RowData, with_remarks: bool) -> str:
    cells = [str(row.number), escape(clip(row.input, 200)), _stacked(row.changes)]
    return _row([*cells, _stacked([*row.details, *row.remarks])] if with_remarks else cells)


def _stacked(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _MOST_LINES:,} more"] if len(lines) > _MOST_LINES else []
    return "<br>".join(escape(clip(line, 200)) for line in [*lines[:_MOST_LINES], *more])


def _row(cells: Sequence[str], tag: str = "td") -> str:
    style = "text-align:left;padding:2px 10px"
    return "<tr>" + "".join(f'<{tag} style="{style}">{cell}</{tag}>' for cell in cells) + "</tr>"


def _across(text: str, columns: int) -> str:
    return f'<tr><td colspan="{columns}" style="text-align:left;padding:2px 10px"><b>{text}</b></td></tr>'


def _value(value: Json, before: Json) -> str:
    """`value`, marked where it differs from `before`, down inside maps, records and unions."""
    if value == before:
        return escape(clip(value_text(value), 120))
    parts, old = _parts(value), _parts(before)
    if not parts or parts.keys() != old.keys() or parts.get("$") != old.get("$"):
        return f'<b style="background:rgba(230,159,0,0.3);padding:0 3px">{escape(clip(value_text(value), 400))}</b>'
    keys = [key for key in parts if key != "$"]
    shown = keys if len(keys) <= 12 else [key for key in keys if parts[key] != old[key]][:12]
    keyed = isinstance(value, dict) or shown != keys
    inner = ", ".join((f"{escape(key)}: " if keyed else "") + _value(parts[key], old[key]) for key in shown)
    inner += ", …" if shown != keys else ""
    return f"{escape(parts.get('$', ''))}{{{inner}}}" if isinstance(value, dict) else f"[{inner}]"


def _parts(value: Json) -> Mapping[str, Json]:
    if isinstance(value, list):
        return {str(index): part for index, part in enumerate(value)}
    return value if isinstance(value, dict) and not is_items(value) else {}


def _figure(graph: GraphData) -> str:
    from polynb.views.layout import LayoutFailed
    from polynb.views.svg import graph_svg

    try:
        return image(graph_svg(graph), graph.caption)
    except LayoutFailed as failure:
        return f"<div>The graph of {escape(graph.name)} could not be laid out ({escape(str(failure))}).</div>"


def _sequence(witness: WitnessData) -> str:
    from polynb.views.sequence_svg import sequence_svg

    drawing = witness.whole and sequence_svg(witness.whole)
    return image(drawing, "The steps of the table below, as a sequence diagram") if drawing else ""


def image(svg: str, caption: str) -> str:
    """A wide picture scrolls, where shrinking it further would make its text illegible."""
    encoded = base64.b64encode(svg.encode()).decode()
    natural = re.search(r'width="(\d+)', svg)
    least = int(natural[1]) * 4 // 5 if natural else 0
    return (
        f'<div style="margin-top:8px;overflow-x:auto"><img src="data:image/svg+xml;base64,{encoded}" '
        f'alt="{escape(caption)}" '
        f'style="min-width:{least}px;max-width:100%;border:1px solid rgba(128,128,128,0.4);border-radius:4px"></div>'
    )


def _preformatted(markup: str) -> str:
    return f'<pre style="{_MONO};{_TINT};margin:4px 0;padding:6px 10px;white-space:pre-wrap">{markup}</pre>'


def prose(text: str) -> str:
    """Messages put the author's own words between backticks."""
    parts = escape(text).split("`")
    if len(parts) % 2 == 0:
        return escape(text)
    code = f'<span style="{_MONO};{_TINT};padding:0 3px">'
    return "".join(f"{code}{part}</span>" if index % 2 else part for index, part in enumerate(parts))
