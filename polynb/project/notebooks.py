"""Reads the `%%poly` cells of a saved notebook, with no kernel."""

import re
from pathlib import Path

from msgspec import Struct

from polynb.diagnostics import Code, Span
from polynb.project.cell_line import BadCellLine, read_cell_line
from polynb.project.cells import Notebook
from polynb.project.document import Document, Origin, Project, Unusable, error, split_lines
from polynb.project.files import MEGABYTE, read_json
from polynb.project.python import PythonCells

# Outputs make a notebook far larger than its programs.
LARGEST_NOTEBOOK = 256 * MEGABYTE
MAGIC = re.compile(r"\s*%%poly(?:\s+(?P<options>.*))?")


class SavedCell(Struct, frozen=True):
    cell_type: str
    source: str | list[str] = ""


class _SavedNotebook(Struct, frozen=True):
    cells: list[SavedCell]


def read_cells(path: Path) -> list[SavedCell]:
    return read_json(path, _SavedNotebook, "a notebook", LARGEST_NOTEBOOK).cells


def load_notebook(path: Path, root: Path | None) -> Project:
    """The cells in order, as "Run All" would take them. Cells of every type are counted, from 1."""
    saved = read_cells(path)
    notebook = Notebook(path.parent, root)
    strays: list[Document] = []
    python = PythonCells()
    for number, saved_cell in enumerate(saved, 1):
        text = "".join(saved_cell.source)
        lines = split_lines(text)
        first = leading_blank_lines(text)
        magic = MAGIC.fullmatch(lines[first]) if saved_cell.cell_type == "code" else None
        options = (
            (magic["options"] or "") if magic else python.options(text) if saved_cell.cell_type == "code" else None
        )
        if options is None:
            continue
        origin = Origin(str(path), number)
        try:
            line = read_cell_line(options)
        except BadCellLine as bad:
            span = Span(first + 1, 1, first + 1, len(lines[first]) + 1)
            strays.append(Document(origin, text, faults=(error(Code.SYNTAX, str(bad), span),)))
            continue
        body = "\n".join(lines[first + 1 :])
        cell = notebook.read(line, body, origin, first) if magic else notebook.read_python(line, text, origin)
        notebook.keep(cell)
        if cell.document.faults:
            strays.append(cell.document)
    if not strays and not notebook.snapshot():
        raise Unusable(path, error(Code.UNKNOWN_NAME, "the notebook has no `%%poly` cell"))
    return notebook.project(path.stem, strays)


def leading_blank_lines(cell: str) -> int:
    """IPython skips these before it looks for a magic, and the editor still counts them."""
    return next((number for number, line in enumerate(split_lines(cell)) if line.strip()), 0)
