"""What the editor underlines after a run. It goes in the output's metadata, so a saved notebook keeps it."""

from collections.abc import Iterator

from polynb.diagnostics import Severity, Span
from polynb.program import Report
from polynb.project.document import Document, Origin, split_lines
from polynb.views.words import clip, visible

KEY = "polynb-underlines"
_MOST = 100
_LONGEST_TEXT = 1_000
_BLANKS = " \t"


def underlines(report: Report, origin: Origin, source: str) -> dict[str, object]:
    """`source` is the cell as typed, and `origin` is what the report calls it.

    Marks are grouped by line, with the line's text, by which the editor finds them again after an edit.
    What is wrong elsewhere, as in a used module, is put on the `%%poly` line.
    """
    lines = split_lines(source.replace("\ufeff", ""))
    magic_line = next(number for number, line in enumerate(lines, 1) if line.strip())
    marks: dict[int, list[dict[str, object]]] = {}
    for document, span, severity, title, message, hint in list(_remarks(report))[:_MOST]:
        place = document.place(span.line)
        number, stretch = place.line, None
        if place.origin == origin and magic_line < number <= len(lines):
            number, stretch = _stretch(document, span, lines, number)
        if stretch is None:
            here = place.origin == origin and number == magic_line
            if severity is Severity.WARNING and not here:
                continue
            title = title if here else f"{title} in {visible(str(place))}"
            number, stretch = magic_line, (0, len(lines[magic_line - 1].strip(_BLANKS)))
        start, end = (_units(lines[number - 1].strip(_BLANKS)[:at]) for at in stretch)
        words = {"title": title, "message": _shown(message), "hint": _shown(hint)}
        marks.setdefault(number, []).append({"from": start, "to": end, "severity": severity.name.lower(), **words})
    marked = [{"line": line, "text": lines[line - 1].strip(_BLANKS), "marks": marks[line]} for line in sorted(marks)]
    return {KEY: marked} if marked else {}


def _remarks(report: Report) -> Iterator[tuple[Document, Span, Severity, str, str, str]]:
    for file in report._report.files:
        document = report._documents[file.file]
        for entry in (*file.in_order(), *file.warnings):
            title = f"{entry.code} {entry.code.name}" if entry.code else "warning"
            yield document, entry.span, entry.severity, title, entry.message, entry.hint or ""
        for vacuous in file.vacuous:
            message = f"`{vacuous.property}` was never tested, since this is never true: {vacuous.condition}"
            yield document, vacuous.span, Severity.NOTE, "vacuous", message, ""


def _stretch(document: Document, span: Span, lines: list[str], number: int) -> tuple[int, tuple[int, int] | None]:
    """The line to mark, and the span's first line within its stripped text. None if the cell has no such text."""
    checked = "".join(split_lines(document.written)[span.line - 1 : span.line])
    typed = lines[number - 1]
    if not checked.strip(_BLANKS):
        # The end of the text, as when a brace is missing.
        number = max(each for each, line in enumerate(lines[:number], 1) if line.strip(_BLANKS))
        length = len(lines[number - 1].strip(_BLANKS))
        return number, (length - 1, length)
    # An earlier `--into` cell has the same origin as this one, and IPython takes away a cell's common indent.
    at = span.col - 1
    if checked.strip(_BLANKS) not in typed:
        return number, None
    shift = 0 if document.places and typed[at:].startswith(checked[at:]) else _indent(typed) - _indent(checked)
    length = len(typed.strip(_BLANKS))
    start = min(max(0, at + shift - _indent(typed)), length - 1)
    end = span.end_col - 1 + shift - _indent(typed) if span.end_line == span.line else length
    return number, (start, min(max(start + 1, end), length))


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(_BLANKS))


def _units(text: str) -> int:
    """JavaScript counts a character beyond U+FFFF as two."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def _shown(text: str) -> str:
    return clip("\n".join(map(visible, text.split("\n"))), _LONGEST_TEXT)
