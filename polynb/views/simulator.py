"""The simulator as text and as HTML: where the run stands, and the end of its journal."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape

from polynb.checker.report import Json
from polynb.views import html
from polynb.views.explorer.simulator import Actor, Row, Simulator, Work
from polynb.views.words import clip, counted, pad, width

_LAST_ROWS = 30
_MOST_ACTORS = 12
_CELL = "text-align:left;vertical-align:top;padding:2px 10px 2px 0"

Table = tuple[str, list[list[str]]]


def simulator_text(view: Simulator) -> str:
    lines = [f"{view.title}: {view.standing}. {view.why}", *view.notes]
    for heading, rows in _tables(view):
        widths = [max(width(row[column]) for row in rows) for column in range(len(rows[0]))] if rows else []
        lines.append(heading)
        lines += ("  " + "  ".join(pad(*cell) for cell in zip(row, widths, strict=True) if cell[1]) for row in rows)
    return "\n".join(line.rstrip() for line in lines)


def simulator_html(view: Simulator) -> str:
    parts = [f"<p><b>{escape(view.title)}</b>: <b>{escape(view.standing)}.</b> {html.prose(view.why)}</p>"]
    parts += (f"<p>{html.prose(note)}</p>" for note in view.notes)
    for heading, rows in _tables(view):
        cells = ("".join(f'<td style="{_CELL}">{escape(cell)}</td>' for cell in row) for row in rows)
        table = "".join(f"<tr>{row}</tr>" for row in cells)
        parts.append(f'<div><b>{escape(heading)}</b></div><table style="margin:0 0 8px">{table}</table>')
    return html.page(*parts)


def _tables(view: Simulator) -> Iterator[Table]:
    yield "instances", [line for place, actor in enumerate(view.actors[:_MOST_ACTORS]) for line in _actor(view, place)]
    if view.work:
        yield "pending" + f" (and {view.more_work:,} more)" * bool(view.more_work), list(map(_work, view.work))
    rows = view.rows[-_LAST_ROWS:]
    part = f", from {rows[0].number:,} to {rows[-1].number:,}" if 0 < len(rows) < view.total else ""
    clock = f"; the clock is at {view.clock}" if view.clock else ""
    yield f"journal: {counted(view.total, 'event')}{part}{clock}", [_row(row, view.actors) for row in rows]


def _actor(view: Simulator, place: int) -> Iterator[list[str]]:
    actor, own = view.actors[place], [row for row in view.rows if row.actor == place]
    state = next((row.state for row in reversed(own) if row.state is not None), actor.state)
    status = next((row.status for row in reversed(own) if row.status), actor.status)
    fields = ", ".join(f"{name}: {_spelt_text(value)}" for name, value in (state or {}).items())
    yield [actor.name, actor.machine + f", {status}" * bool(status), clip(fields, 400)]
    if accepted := [each.label for each in actor.actions if not each.refusal]:
        yield ["", "accepts", ", ".join(accepted)]
    if not status and (refused := [f"{each.label}: {each.refusal}" for each in actor.actions if each.refusal]):
        yield ["", "refuses", ", ".join(refused)]


def _spelt_text(value: Json) -> str:
    """Its strings are spelt already."""
    if isinstance(value, list):
        return f"[{', '.join(map(_spelt_text, value))}]"
    if isinstance(value, dict):
        entries = ", ".join(f"{key}: {_spelt_text(part)}" for key, part in value.items() if key != "$")
        return f"{value.get('$', '')}{{{entries}}}"
    return value if isinstance(value, str) else "none" if value is None else str(value).lower()


def _work(work: Work) -> list[str]:
    return [work.sort, work.text, "; ".join(filter(None, [work.gate, work.detail, work.key and f"key {work.key}"]))]


def _row(row: Row, actors: Sequence[Actor]) -> list[str]:
    remarks = "; ".join([*(["injected"] if row.injected else []), *row.remarks])
    return [f"{row.number:,}", row.time, actors[row.actor].name, row.text + f"  [{remarks}]" * bool(remarks)]
