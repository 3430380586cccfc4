"""The text of one module, and where its author will find each line of it."""

import re
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from polynb.diagnostics import Code, Diagnostic, Severity, Span

NOWHERE = Span(1, 1, 1, 1)


class Origin(Struct, frozen=True):
    """A file, a numbered cell of a notebook file, or a running cell, which has no file and goes by a name."""

    file: str | None
    cell: int | str | None = None

    def __str__(self) -> str:
        if self.cell is None:
            return str(self.file)
        return f"{self.file}:cell {self.cell}" if self.file else f"cell {self.cell}"


class Place(Struct, frozen=True):
    origin: Origin
    line: int
    typed: str = ""  # the whole of a running cell, as the editor has it

    def __str__(self) -> str:
        return f"{self.origin}:{self.line}" if self.origin.cell is None else f"{self.origin}, line {self.line}"


class Document(Struct, frozen=True):
    origin: Origin
    text: str
    folder: Path | None = None
    places: tuple[Place, ...] = ()  # one for each line, when the text is pieced together from several cells
    faults: tuple[Diagnostic, ...] = ()  # why it cannot be compiled at all
    embedded: bool = False  # `text` was translated from Python, so no edit of it can be written back
    typed: str = ""  # as in Place
    python: str = ""  # what an embedded `text` was translated from
    located: Callable[[Span], Span] | None = None  # from a span of that `text` to one of `python`

    @property
    def written(self) -> str:
        """The text that its author wrote. The spans of a compilation or a report lie in this one."""
        return self.python if self.embedded else self.text

    @property
    def label(self) -> str:
        return str(self.origin)

    def place(self, line: int) -> Place:
        return self.places[min(line, len(self.places)) - 1] if self.places else Place(self.origin, line, self.typed)


class Project(Struct, frozen=True):
    """`documents` are compiled together. Each of `apart` stands alone: a policy with no program, a stray cell."""

    documents: tuple[Document, ...]
    apart: tuple[Document, ...] = ()
    name: str | None = None  # None when one file or cell was asked for
    root: Path | None = None  # the folder of its poly.json


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, this ends lines only where the language does."""
    return re.split(r"\r\n|\r|\n", text)


def error(code: Code, message: str, span: Span = NOWHERE, hint: str | None = None) -> Diagnostic:
    return Diagnostic(code, Severity.ERROR, message, span, hint=hint)


class Unusable(Exception):
    """A path that gives no program. It becomes a refused document."""

    def __init__(self, path: Path, fault: Diagnostic) -> None:
        super().__init__(fault.message)
        self.document = Document(Origin(str(path)), "", faults=(fault,))
