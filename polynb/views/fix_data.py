"""Typed fixes as diffs. A module that was typed in cells is compared as those cells, so that a click can edit them."""

from __future__ import annotations

import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache, partial
from typing import TYPE_CHECKING

from polynb.diagnostics import Span
from polynb.project.document import Document, Place, split_lines
from polynb.trust.errors import Refusal
from polynb.views.explorer.fixes import HOLE, Fix, Hunk
from polynb.views.words import clip, visible

if TYPE_CHECKING:
    from polynb import diagnostics

MOST_WITH_DIFFS = 30  # entries of one output

_Edit = tuple[Span, str]
_SAMPLE_WINDOW = "7d"
# In characters. A diff is never cut short, since it would then hide part of what a click does.
_LONGEST_DIFF = 6_000
# IPython dedents a cell whose magic is indented, and an added line could turn the rest of it into Python.
_MAGIC = re.compile(r"(?:[ \t]*\n)*%%poly(?:[ \t].*)?\n")


# Each form of an output shows the same diff, and making one parses the module.
@lru_cache(maxsize=128)
def fix_data(fix: diagnostics.Fix, document: Document) -> Fix:
    from polynb.compiler.declarations.effects import LONGEST_WINDOW_MS

    try:
        edits = _edits(fix, document.text)
    except (Refusal, ValueError) as refusal:
        return Fix(fix.id, visible(fix.title), remark=visible(str(refusal)))
    lines = split_lines(document.text)
    places = [document.place(number) for number in range(1, len(lines) + 1)]
    typed = list(dict.fromkeys(place.typed for place in places if place.typed))
    hunks, remark = _in_cells(edits, lines, places, typed), ""
    if hunks is None:
        hunks = list(_hunks(lines, edits, document.place))
        remark = "Make this change by hand." if typed else f"`poly fix {fix.id}` applies it." * bool(document.folder)
    if sum(len(line) for hunk in hunks for line in (*hunk.removed, *hunk.added)) > _LONGEST_DIFF:
        hunks, remark = [], "The change is too long to show. `poly fix` applies it to a saved file."
    cells = () if remark or not hunks else tuple(zlib.crc32(each.encode(errors="replace")) for each in typed)
    window = (fix.shortest_window_ms, LONGEST_WINDOW_MS) if fix.needs == "window" else None
    return Fix(fix.id, visible(fix.title), tuple(hunks), fix.needs or "", fix.choices, window, cells, remark)


def diff_lines(fix: Fix) -> Iterator[tuple[str, str]]:
    """Each line with its sign: `-`, `+`, a blank, or `@` for a hunk's place."""
    for hunk in fix.hunks:
        yield "@", f"{hunk.place}, line {hunk.line}"
        for sign, lines in ((" ", hunk.above), ("-", hunk.removed), ("+", hunk.added), (" ", hunk.below)):
            yield from ((sign, visible(line.replace(HOLE, f"<{fix.needs}>").expandtabs(4))) for line in lines)


def _edits(fix: diagnostics.Fix, text: str) -> list[_Edit]:
    from polynb.fixes import text_edits

    sample = {"window": _SAMPLE_WINDOW, "class": next(iter(fix.choices), None)}.get(fix.needs or "")
    edits = [(edit.span, edit.text) for edit in text_edits(text, fix, sample)]
    if sample is None:
        return edits
    last = re.compile(rf"(.*)\b{re.escape(sample)}\b", re.DOTALL)
    return [(span, last.sub(rf"\1{HOLE}", new, count=1)) for span, new in edits]


def _in_cells(
    edits: Sequence[_Edit], lines: Sequence[str], places: Sequence[Place], typed: Sequence[str]
) -> list[Hunk] | None:
    """None unless each edit lies in one cell, below its magic, where the cell has the text that was checked."""
    moved: dict[int, list[_Edit]] = {}
    for span, new in edits:
        first, last = places[span.line - 1], places[span.end_line - 1]
        magic = _MAGIC.match(first.typed)
        if not magic or first.typed != last.typed or first.line <= magic[0].count("\n"):
            return None
        there = Span(first.line, span.col, last.line, span.end_col)
        if _cut(split_lines(first.typed), there) != _cut(lines, span):
            return None
        moved.setdefault(typed.index(first.typed), []).append((there, new))
    origins = {place.typed: place.origin for place in places}
    return [
        hunk
        for cell, own in moved.items()
        for hunk in _hunks(split_lines(typed[cell]), own, partial(Place, origins[typed[cell]]), cell)
    ]


def _cut(lines: Sequence[str], span: Span) -> str:
    return "\n".join(lines)[_offset(lines, span.line, span.col) : _offset(lines, span.end_line, span.end_col)]


def _offset(lines: Sequence[str], line: int, col: int) -> int:
    return sum(len(each) + 1 for each in lines[: line - 1]) + col - 1


def _hunks(
    old: Sequence[str], edits: Sequence[_Edit], place: Callable[[int], Place], cell: int | None = None
) -> Iterator[Hunk]:
    text = "\n".join(old)
    for span, new_text in sorted(edits, key=lambda edit: edit[0])[::-1]:
        start, end = _offset(old, span.line, span.col), _offset(old, span.end_line, span.end_col)
        text = text[:start] + new_text + text[end:]
    new = split_lines(text)
    # Only the stretch that the edits touch is compared, which keeps a long module cheap.
    skip = min((span.line for span, _ in edits), default=1) - 1
    spare = len(old) - max((span.end_line for span, _ in edits), default=0)
    matcher = SequenceMatcher(None, old[skip : len(old) - spare], new[skip : len(new) - spare], autojunk=False)
    shown = 0
    changes = [[skip + at for at in ends] for tag, *ends in matcher.get_opcodes() if tag != "equal"]
    for (start, end, new_start, new_end), limit in zip(changes, [*(c[0] for c in changes[1:]), len(old)], strict=False):
        above, below = old[max(shown, start - 1) : start], old[end : min(end + 1, limit)]
        shown, at = end + len(below), place(start + 1)
        removed, added = tuple(old[start:end]), tuple(new[new_start:new_end])
        yield Hunk(visible(str(at.origin)), at.line, removed, added, _context(above), _context(below), cell)


def _context(lines: Sequence[str]) -> tuple[str, ...]:
    return tuple(clip(line, 200) for line in lines if line.strip())
