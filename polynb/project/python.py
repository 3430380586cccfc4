"""Modules that are written in Python, in a file or in a cell."""

import re
from pathlib import Path

from polynb.diagnostics import Code, Span
from polynb.project.cell_line import BadCellLine, read_cell_line
from polynb.project.document import Document, Origin, error, split_lines

_IMPORT = re.compile(
    r"^(?:(?:from|import)\s+polynb\.embed\b|from\s+polynb\s+import\b[\w\s,(]*?\bembed\b)", re.MULTILINE
)
_CLASS = re.compile(r"^class\s", re.MULTILINE)
_MACHINE = re.compile(r"^class\s+(\w+)\s*\(\s*(?:\w+\.)*Machine\b", re.MULTILINE)
_COMMENT = re.compile(r"#\s*poly:(.*)")


def declares_a_module(source: str) -> bool:
    """Told without parsing, so that a module with a syntax error is reported and not passed over."""
    source = _with_line_feeds(source)
    return comment_of(source) is not None or bool(_IMPORT.search(source) and _CLASS.search(source))


def comment_of(source: str) -> tuple[int, str] | None:
    """The number of the `# poly:` line above the code, and what follows the colon."""
    for number, line in enumerate(split_lines(source), 1):
        if found := _COMMENT.fullmatch(line.strip()):
            return number, found[1].strip()
        if line.strip() and not line.lstrip().startswith("#"):
            break
    return None


def document_of(source: str, module: str, origin: Origin, folder: Path) -> Document:
    from polynb.embed.translation import translate

    done = translate(source, module)
    return Document(origin, done.text, folder, faults=done.faults, embedded=True, python=source, located=done.places)


def file_document(source: str, path: Path) -> Document:
    """The file's name is the module's, unless a comment gives another."""
    number, options = comment_of(source) or (1, "")
    origin = Origin(str(path))
    try:
        return document_of(source, read_cell_line(options).module or path.stem, origin, path.parent)
    except BadCellLine as bad:
        fault = error(Code.SYNTAX, str(bad), Span(number, 1, number, len(split_lines(source)[number - 1]) + 1))
        return Document(origin, "", faults=(fault,), embedded=True, python=source)


def cell_module(source: str) -> str:
    """What a cell's module is called if no comment names it: `class TicketDesk(Machine)` gives `ticket_desk`."""
    machine = _MACHINE.search(_with_line_feeds(source))
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", machine[1]).lower() if machine else "scratch"


class PythonCells:
    """Tells which of a notebook's Python cells are modules. It must be shown each of them, in order."""

    def __init__(self) -> None:
        self._imported = False

    def options(self, source: str) -> str | None:
        """What would follow `%%poly`, or None for an ordinary cell."""
        source = _with_line_feeds(source)
        if source.lstrip().startswith("%%"):
            return None
        self._imported = self._imported or bool(_IMPORT.search(source))
        # A machine that relies on an earlier cell's import is refused, where it would otherwise go unchecked.
        if declares_a_module(source) or (self._imported and _MACHINE.search(source)):
            return (comment_of(source) or (0, ""))[1]
        return None


def _with_line_feeds(source: str) -> str:
    return "\n".join(split_lines(source))
