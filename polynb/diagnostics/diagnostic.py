"""A place in a source file, and something to say about it."""

from msgspec import Struct

from polynb.diagnostics.codes import Code, Severity


class Span(Struct, frozen=True, order=True, gc=False):
    """Lines and columns count characters from 1, and the end is exclusive. LF, CRLF and CR each end a line."""

    line: int
    col: int
    end_line: int
    end_col: int

    def through(self, last: "Span") -> "Span":
        """From the start of this span to the end of `last`."""
        return Span(self.line, self.col, last.end_line, last.end_col)


class Diagnostic(Struct, frozen=True):
    """What is known about a source without searching it. Only a warning may have no code."""

    code: Code | None
    severity: Severity
    message: str
    span: Span
    module: str | None = None
    machine: str | None = None
    subject: str = ""
    hint: str | None = None
