"""A source line, cut around the part to underline."""

from msgspec import Struct

from polynb.diagnostics import Span
from polynb.views.words import visible

_TAB = " " * 4
_CONTEXT = 80  # characters kept on each side, and of the marked part


class Excerpt(Struct, frozen=True):
    """Each part is visible text with no tabs, so the width of `before` is where the underline starts."""

    before: str
    marked: str
    after: str


def excerpt(lines: list[str], span: Span) -> Excerpt | None:
    """The first line of `span`, or None if that is blank."""
    line = lines[span.line - 1].rstrip(" \t") if 0 < span.line <= len(lines) else ""
    if not line:
        return None
    start = span.col - 1
    end = max(start, span.end_col - 1) if span.end_line == span.line else len(line)
    before, marked, after = line[:start], line[start:end], line[end:]
    if len(before) > _CONTEXT:
        before = "..." + before[-_CONTEXT:]
    if len(marked) > _CONTEXT:
        marked, after = marked[:_CONTEXT], "..."
    if len(after) > _CONTEXT:
        after = after[:_CONTEXT] + "..."
    return Excerpt(*(visible(part.replace("\t", _TAB)) for part in (before, marked, after)))
