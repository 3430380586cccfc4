"""A short witness of several instances as a plain sequence diagram, for readers that run no script."""

from __future__ import annotations

from collections.abc import Iterator
from html import escape
from typing import NamedTuple

from polynb.checker.report import Witness
from polynb.views.explorer.sequences import messages
from polynb.views.instances import addresses, call_text, delivery_call, result_text
from polynb.views.words import clip, width

_MOST_ROWS = 40
_MOST_LANES = 6
_ROW = 34
_LEAST_WIDTH = 640
_CHARACTER = 7.3
_GREY, _BLUE, _VERMILION = "#6b7785", "#0072b2", "#b84a00"
_LEGEND = "square: input or timer · round: delivery · ✗: not accepted · dashed: still in transit"


class _Event(NamedTuple):
    number: int | None  # None within a cascade, and for a message that is never taken
    address: str
    text: str
    colour: str = _BLUE
    delivered: bool = True
    after: int | None = None  # the row that caused it
    waiting: bool = False

    @property
    def half(self) -> int:
        return round(width(self.text) * _CHARACTER / 2) + 9


def sequence_svg(witness: Witness) -> str | None:
    """None if it would be too large to read."""
    events = list(_events(witness)) if 0 < witness.length <= _MOST_ROWS else []
    busy = {event.address for event in events}
    lanes = [address for address in addresses(witness.trace[-1].post) if address in busy] if events else []
    if not lanes or len(lanes) > _MOST_LANES or len(events) > _MOST_ROWS or busy - set(lanes):
        return None
    half = max(*(event.half for event in events), *(round(len(clip(lane, 24)) * _CHARACTER / 2) for lane in lanes))
    pitch = max(2 * half + 56, _LEAST_WIDTH // len(lanes))
    xs = {lane: 16 + place * pitch + pitch // 2 for place, lane in enumerate(lanes)}
    right, bottom = len(lanes) * pitch + 32, _y(len(events)) - _ROW // 2
    parts = [f'<rect width="{right}" height="{bottom + 26}" fill="#fff"/>']
    if witness.cycle is not None:
        rows = [row for row, event in enumerate(events) if not event.waiting]
        first = next((row for row in rows if (events[row].number or 0) > witness.cycle), len(rows))
        top, height = _y(first) - _ROW // 2, (len(rows) - first) * _ROW
        parts.append(f'<rect y="{top}" width="{right}" height="{height}" fill="#fdf1e7"/>')
    for lane, x in xs.items():
        parts.append(f'<path d="M{x} 28V{bottom}" stroke="#c5ccd4"/>')
        parts.append(f'<text x="{x}" y="20" font-weight="700">{escape(clip(lane, 24))}</text>')
    parts += (_arrow(events, row, xs) for row, event in enumerate(events) if event.after is not None)
    parts += (_label(event, xs[event.address], _y(row)) for row, event in enumerate(events))
    legend = _LEGEND + ("" if witness.cycle is None else " · tint: the loop")
    parts.append(f'<text x="{right // 2}" y="{bottom + 16}" font-family="sans-serif" font-size="10">{legend}</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{right}" height="{bottom + 26}" font-family="monospace" '
        f'font-size="12" text-anchor="middle" fill="#1f2933"><marker id="head" markerWidth="8" markerHeight="8" '
        f'refX="8" refY="4" orient="auto"><path d="M0 0 8 4 0 8z" fill="{_BLUE}"/></marker>{"".join(parts)}</svg>'
    )


def _events(witness: Witness) -> Iterator[_Event]:
    sent = [each for each in messages(witness, range(1, witness.length + 1)) if each.kind == "message"]
    sender = {message.taken: message.sent for message in sent}
    rows: dict[int, int] = {}
    row = 0
    for number, step in enumerate(witness.trace, 1):
        if step.target is None:
            continue
        rows[number], latest = row, {step.target: row}
        verdict = f"{step.via} " if step.via in ("deny", "escalate") else ""
        text, colour = _marked(verdict + call_text(step.action, step.data), result_text(step), step.message is not None)
        yield _Event(number, step.target, text, colour, step.message is not None, rows.get(sender.get(number, 0)))
        for row, each in enumerate(step.cascade, rows[number] + 1):
            text, colour = _marked(delivery_call(each), result_text(each), True)
            yield _Event(None, each.target, text, colour, after=latest.get(each.source))
            latest[each.target] = row
        row += 1
    for message in (each for each in sent if each.taken is None):
        yield _Event(None, message.to, clip(message.call, 28), _GREY, after=rows[message.sent], waiting=True)


def _marked(call: str, failure: str, delivered: bool) -> tuple[str, str]:
    return (f"✗ {clip(call, 26)}", _VERMILION) if failure else (clip(call, 28), _BLUE if delivered else _GREY)


def _y(row: int) -> int:
    return 52 + row * _ROW


def _arrow(events: list[_Event], row: int, xs: dict[str, int]) -> str:
    event, before = events[row], events[row].after or 0
    cause = events[before]
    side = -1 if xs[event.address] < xs[cause.address] else 1
    start, y = f"M{xs[cause.address] + side * cause.half} {_y(before) + 4}", _y(row) - 3
    way = f"L{xs[event.address] - side * event.half} {y}"
    if event.address == cause.address:
        way = f"H{xs[event.address] + max(event.half, cause.half) + 20}V{y}H{xs[event.address] + event.half}"
    return f'<path d="{start}{way}" fill="none" stroke="{_BLUE}"{_dashes(event)} marker-end="url(#head)"/>'


def _label(event: _Event, x: int, y: int) -> str:
    return (
        f'<rect x="{x - event.half}" y="{y - 11}" width="{2 * event.half}" height="22" '
        f'rx="{11 if event.delivered else 2}" fill="#fff" stroke="{event.colour}"{_dashes(event)}/>'
        f'<text x="{x}" y="{y + 4}">{escape(event.text)}</text>'
    ) + (f'<text x="20" y="{y + 4}" fill="{_GREY}">{event.number}</text>' if event.number else "")


def _dashes(event: _Event) -> str:
    return ' stroke-dasharray="4 3"' if event.waiting else ""
