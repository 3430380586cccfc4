"""Reads and replaces the source of one cell in the JSON of a notebook, whatever program saved it."""

import json
import re
from collections.abc import Iterator

_GAP = re.compile(r"[\s,:]*")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def cell_source(notebook: str, number: int) -> str:
    """Cells count from 1."""
    start, end = _source_of_cell(notebook, number)
    return "".join(json.loads(notebook[start:end]))


def with_cell_source(notebook: str, number: int, source: str) -> str:
    start, end = _source_of_cell(notebook, number)
    return notebook[:start] + _written_like(notebook[start:end], source) + notebook[end:]


def _source_of_cell(notebook: str, number: int) -> tuple[int, int]:
    """Where its JSON stands, so that no other byte of the notebook changes."""
    cells, _ = _member(notebook, notebook.index("{"), "cells")
    cell, _ = list(_parts(notebook, cells))[number - 1]
    return _member(notebook, cell, "source")


def _member(text: str, start: int, name: str) -> tuple[int, int]:
    parts = list(_parts(text, start))
    keys = (json.loads(text[first:last]) for first, last in parts[::2])
    return dict(zip(keys, parts[1::2], strict=True))[name]


def _parts(text: str, start: int) -> Iterator[tuple[int, int]]:
    """The extent of each element of the array at `start`, or of each key and value of the object there."""
    # msgspec refuses half of a surrogate pair, which an output may hold.
    decoder, end = json.JSONDecoder(), start + 1
    while (gap := _GAP.match(text, end)) and text[gap.end()] not in "]}":
        _, end = decoder.raw_decode(text, gap.end())
        yield gap.end(), end


def _written_like(old: str, source: str) -> str:
    """As one string or as a list of lines, with the spacing and the escapes of `old`."""
    escaped = old.isascii()
    if not old.startswith("["):
        return json.dumps(source, ensure_ascii=escaped)
    inner = old[1:-1]
    opening, closing = inner[: len(inner) - len(inner.lstrip())], inner[len(inner.rstrip()) :]
    lines = (json.dumps(line, ensure_ascii=escaped) for line in _LINE.findall(source))
    separator = "," + (opening or " ")
    return f"[{opening}{separator.join(lines)}{closing}]"
