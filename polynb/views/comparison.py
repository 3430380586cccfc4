"""What an edit did to a program's findings, as plain data, text and HTML."""

from collections import Counter
from collections.abc import Iterator
from html import escape
from typing import Literal

from msgspec import Struct

Status = Literal["fixed", "new", "remains", "unconfirmed", "removed"]
Ending = Literal["stops", "diverges", "gone", "passes", "runs"]

# In the order of a summary, each with a sign, so that no two differ by colour alone.
_LOOKS: dict[Status, tuple[str, str]] = {
    "fixed": ("✓", "#007a59;color:#fff"),
    "new": ("✗", "#b84a00;color:#fff"),
    "remains": ("=", "#52606d;color:#fff"),
    "unconfirmed": ("?", "#f0c24b;color:#000"),
    "removed": ("∅", "#bfe2f7;color:#000"),
}
STATUSES = tuple(_LOOKS)
_MOST_SHOWN = 50
_MONO = "font-family:Menlo,Consolas,monospace;font-size:13px"


class ReplayData(Struct, frozen=True):
    """What the old witness does on the new program. `text` is a whole sentence that says so."""

    ending: Ending
    text: str
    step: int | None = None  # from 1: where it stops, or else first leads elsewhere
    reason: str | None = None
    place: str | None = None  # of the line that refuses the step
    line: int | None = None
    source: str | None = None  # that line's text


class ChangeData(Struct, frozen=True):
    status: Status
    title: str  # "PL3201 DEADLOCK"
    subject: str
    note: str | None = None
    replay: ReplayData | None = None


class ComparisonData(Struct, frozen=True):
    summary: str  # "1 fixed, 2 new"
    changes: tuple[ChangeData, ...]


def comparison_data(changes: list[ChangeData]) -> ComparisonData:
    counts = Counter(change.status for change in changes)
    words = (
        f"{counts[status]:,} {'remain' if status == 'remains' and counts[status] > 1 else status}"
        for status in STATUSES
        if counts[status]
    )
    return ComparisonData(", ".join(words) or "no findings before or after", tuple(changes))


def comparison_lines(comparison: ComparisonData) -> Iterator[str]:
    yield f"since the last check: {comparison.summary}"
    for change in comparison.changes:
        yield f"  {change.status}: {change.title}  {change.subject}"
        if change.note:
            yield f"    {change.note}"
        if replay := change.replay:
            yield f"    {replay.text}"
            if replay.source:
                yield f"      {replay.place} | {replay.source}"


def comparison_html(comparison: ComparisonData) -> str:
    """A part of a page, for `html.page`."""
    parts = [f"<div><b>Since the last check:</b> {comparison.summary}</div>"]
    parts += map(_change_html, comparison.changes[:_MOST_SHOWN])
    if (rest := len(comparison.changes) - _MOST_SHOWN) > 0:
        parts.append(f"<div>and {rest:,} more</div>")
    frame = "background:rgba(128,128,128,0.1);border-radius:4px;padding:8px 12px;margin:8px 0"
    return f'<div style="{frame}">{"".join(parts)}</div>'


def _change_html(change: ChangeData) -> str:
    from polynb.views.html import prose

    sign, badge = _LOOKS[change.status]
    replay = change.replay
    lines = [prose(line) for line in (change.note, replay.text if replay else None) if line]
    if replay and replay.source:
        place = f'<span style="opacity:0.7">{escape(replay.place or "")} |</span>'
        lines.append(f'<span style="{_MONO}">{place} {escape(replay.source)}</span>')
    return (
        f'<div style="margin-top:6px"><b style="background:{badge};padding:1px 8px;margin-right:8px">'
        f"{sign} {change.status}</b> <b>{escape(change.title)}</b> "
        f'<span style="{_MONO};margin-left:8px">{escape(change.subject)}</span></div>'
        + "".join(f'<div style="margin:2px 0 0 20px">{line}</div>' for line in lines)
    )
