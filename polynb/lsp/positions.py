"""Between the language's lines and columns and an editor's.

pygls's own conversion ends lines wherever `str.splitlines` does, and neither the protocol nor the language does.
"""

import re

from lsprotocol import types

from polynb.diagnostics import Span
from polynb.project.document import split_lines

BOM = "\ufeff"
_CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}


class Text:
    """A text as an editor holds it. A byte order mark that it sent counts in its columns, and not in ours."""

    def __init__(self, held: str, encoding: str = "utf-16") -> None:
        self.held = held
        self.source = held.removeprefix(BOM)
        self.lines = split_lines(self.source)
        self._codec, self._unit_bytes = _CODECS[encoding]
        self._mark = self._units(BOM) if held.startswith(BOM) else 0

    def position(self, line: int, col: int) -> types.Position:
        if line > len(self.lines):
            line, col = len(self.lines), len(self.lines[-1]) + 1
        return types.Position(line - 1, self._units(self.lines[line - 1][: col - 1]) + self._mark * (line == 1))

    def range(self, span: Span) -> types.Range:
        return types.Range(self.position(span.line, span.col), self.position(span.end_line, span.end_col))

    def place(self, position: types.Position) -> tuple[int, int]:
        """The line and column. A position inside a character, or past an end, moves back."""
        if position.line >= len(self.lines):
            return len(self.lines), len(self.lines[-1]) + 1
        left, col = position.character - self._mark * (position.line == 0), 1
        for char in self.lines[position.line]:
            if (left := left - self._units(char)) < 0:
                break
            col += 1
        return position.line + 1, col

    @property
    def plain(self) -> str:
        """With LF for every line end, as the scanner reads it."""
        return "\n".join(self.lines)

    def offset(self, line: int, col: int) -> int:
        """In `plain`."""
        return sum(len(each) + 1 for each in self.lines[: line - 1]) + col - 1

    def replaced(self, part: types.Range, new: str) -> str:
        """What the editor holds after this edit."""
        starts = [len(self.held) - len(self.source), *(end.end() for end in re.finditer(r"\r\n|\r|\n", self.held))]
        start, end = (starts[line - 1] + col - 1 for line, col in map(self.place, (part.start, part.end)))
        return self.held[:start] + new + self.held[end:]

    def _units(self, chars: str) -> int:
        return len(chars.encode(self._codec, "surrogatepass")) // self._unit_bytes


def holds(span: Span, line: int, col: int) -> bool:
    """A cursor just after the last character counts as inside."""
    return (span.line, span.col) <= (line, col) <= (span.end_line, span.end_col)
