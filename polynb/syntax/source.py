"""Source text: decoding it, its limits, and places in it."""

import codecs
import re
from bisect import bisect_right

from polynb.diagnostics import Code, Diagnostic, Span

MAX_BYTES = 4 * 1024 * 1024
MAX_DEPTH = 100
MAX_INTEGER = 2**53 - 1


class Unreadable(Exception):
    """Ends a parse at its first error. It never leaves this package."""

    def __init__(self, code: Code, message: str, span: Span, hint: str | None = None) -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic(code, code.severity, message, span, hint=hint)


class Source:
    """Text without its byte order mark and with LF for every line end, which moves no line or column."""

    def __init__(self, text: str) -> None:
        self.text = text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", self.text))]

    def span(self, start: int, end: int) -> Span:
        starts = self._line_starts
        line, end_line = bisect_right(starts, start), bisect_right(starts, end)
        return Span(line, start - starts[line - 1] + 1, end_line, end - starts[end_line - 1] + 1)


def decode(data: bytes) -> str | Diagnostic:
    """The text of a file's bytes, or why they are no poly source."""
    if len(data) > MAX_BYTES:
        return _too_large()
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        before = Source(error.object[: error.start].decode())
        span = before.span(len(before.text), len(before.text) + 1)
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            cause = "it starts with the byte order mark of UTF-16"
        else:
            cause = f"line {span.line} has the byte 0x{error.object[error.start]:02X}"
        message = f"the file is not UTF-8: {cause}"
        return Unreadable(Code.SYNTAX, message, span, "save it with the UTF-8 encoding").diagnostic


def check_text(text: str) -> Diagnostic | None:
    """Refuses a string that no acceptable file could hold."""
    if len(text) > MAX_BYTES:
        return _too_large()
    try:
        return _too_large() if len(text.encode()) > MAX_BYTES else None
    except UnicodeEncodeError as error:
        before = Source(text[: error.start])
        message = f"U+{ord(text[error.start]):04X} is a lone surrogate, which UTF-8 text cannot hold"
        return Unreadable(Code.SYNTAX, message, before.span(len(before.text), len(before.text) + 1)).diagnostic


def _too_large() -> Diagnostic:
    message = f"the source is larger than the limit of 4 MB ({MAX_BYTES:,} bytes)"
    return Unreadable(Code.LIMIT_EXCEEDED, message, Span(1, 1, 1, 1), "split it into several modules").diagnostic
