"""Ties each piece of generated poly to the Python that it came from.

While it is being put together, a piece carries its Python span between control characters, which no name or quoted
string can hold. `unmarked` takes them out again.
"""

import ast
import re
from typing import NamedTuple

from msgspec import Struct

from polynb.diagnostics import Span

Located = ast.expr | ast.stmt | ast.pattern | ast.arg | ast.keyword | ast.alias

_MARK = re.compile("\x01([0-9,]+)\x02|\x03|\n")
_START = Span(1, 1, 1, 1)


class Outside(Exception):
    """Python that has no poly form. `hint` says what to write."""

    def __init__(self, at: Located | Span, message: str, hint: str) -> None:
        super().__init__(message)
        self.at, self.message, self.hint = at, message, hint


class Mark(NamedTuple):
    poly: Span
    python: Span


class SourceMap(Struct, frozen=True):
    """For each line of poly, the marks that touch it, innermost first."""

    lines: tuple[tuple[Mark, ...], ...] = ()

    def __call__(self, span: Span) -> Span:
        start, end = (span.line, span.col), (span.end_line, span.end_col)
        if whole := self._around(start, end):
            return whole
        # Verbatim poly is marked word by word.
        first = self._around(start, (span.line, span.col + 1))
        last = self._around((span.end_line, span.end_col - 1), end)
        return first.through(last) if first and last and first <= last else first or _START

    def _around(self, start: tuple[int, int], end: tuple[int, int]) -> Span | None:
        for poly, python in self.lines[start[0] - 1] if start[0] <= len(self.lines) else ():
            if (poly.line, poly.col) <= start and end <= (poly.end_line, poly.end_col):
                return python
        return None


class Python:
    """The source being read."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")

    def span(self, at: Located | Span) -> Span:
        if isinstance(at, Span):
            return at
        end_line = at.end_lineno or at.lineno
        return Span(at.lineno, self._col(at.lineno, at.col_offset), end_line, self._col(end_line, at.end_col_offset))

    def name_span(self, node: ast.FunctionDef | ast.ClassDef) -> Span:
        found = re.search(r"\b(?:def|class)\s+(\w+)", self.lines[node.lineno - 1])
        return Span(node.lineno, found.start(1) + 1, node.lineno, found.end(1) + 1) if found else self.span(node)

    def mark(self, at: Located | Span, poly: str) -> str:
        span = self.span(at)
        return f"\x01{span.line},{span.col},{span.end_line},{span.end_col}\x02{poly}\x03"

    def _col(self, line: int, offset: int | None) -> int:
        """`ast` counts the bytes of UTF-8."""
        text = self.lines[line - 1]
        return 1 + ((offset or 0) if text.isascii() else len(text.encode()[:offset].decode()))


def braced(head: str, lines: list[str]) -> str:
    inside = "".join(f"\n{line}" for line in lines).replace("\n", "\n  ")
    return f"{head} {{{inside}\n}}" if lines else f"{head} {{ }}"


def unmarked(marked: str) -> tuple[str, SourceMap]:
    lines: list[list[Mark]] = [[]]
    opened: list[tuple[int, int, Span]] = []
    col, position = 1, 0
    for found in _MARK.finditer(marked):
        col, position = col + found.start() - position, found.end()
        if found[0] == "\n":
            lines.append([])
            col = 1
        elif found[1]:
            opened.append((len(lines), col, Span(*map(int, found[1].split(",")))))
        else:
            line, start, python = opened.pop()
            mark = Mark(Span(line, start, len(lines), col), python)
            for marks in lines[line - 1 :]:
                marks.append(mark)
    return plain(marked), SourceMap(tuple(map(tuple, lines)))


def plain(marked: str) -> str:
    return re.sub("\x01[0-9,]+\x02|\x03", "", marked)
