"""Formats the files that hold programs: .poly files, and the `%%poly` cells of notebooks."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from polynb.diagnostics import Code, Diagnostic
from polynb.project.cell_line import BadCellLine, read_cell_line
from polynb.project.cell_sources import with_cell_source
from polynb.project.document import Origin, Place, Unusable, error, split_lines
from polynb.project.files import is_visible_file, read_source
from polynb.project.manifest import MANIFEST, has_manifest, read_manifest
from polynb.project.notebooks import MAGIC, leading_blank_lines, read_cells
from polynb.project.outline import outline
from polynb.syntax.formatting import formatted, formatted_members

_BOM = "\ufeff"
_STAND_IN = "module cell\n"


class Fault(Struct, frozen=True):
    place: Place
    diagnostic: Diagnostic


class Formatting(Struct, frozen=True):
    path: Path
    shown: str | None = None  # the formatted source, with LF line ends
    content: str | None = None  # what the file should hold, if that is not what it holds
    faults: tuple[Fault, ...] = ()
    embedded: bool = False


def files_at(path: Path) -> list[Path]:
    """A project's modules, the .poly files in and below a folder, or one file. Raises Unusable."""
    if path.name == MANIFEST or (os.path.isdir(path) and has_manifest(path)):
        found = list(read_manifest(path if os.path.isdir(path) else path.parent).sources)
    else:
        found = list(_below(path)) if os.path.isdir(path) else [path]
    if not found:
        raise Unusable(path, error(Code.UNKNOWN_NAME, "there is no .poly file here"))
    return found


def _below(folder: Path) -> Iterator[Path]:
    def fail(failure: OSError) -> None:
        raise Unusable(Path(failure.filename), error(Code.UNKNOWN_NAME, f"it cannot be read: {failure.strerror}"))

    for parent, folders, names in os.walk(folder, onerror=fail):
        folders[:] = sorted(name for name in folders if not name.startswith(".") and name != "node_modules")
        paths = (Path(parent, name) for name in sorted(names) if name.endswith(".poly"))
        yield from filter(is_visible_file, paths)


def format_file(path: Path) -> Formatting:
    """It writes nothing."""
    try:
        if path.suffix == ".py" and os.path.isfile(path):
            return Formatting(path, embedded=True)
        return _notebook(path) if path.suffix == ".ipynb" else _source(path)
    except Unusable as unusable:
        return unusable_file(unusable)


def unusable_file(unusable: Unusable) -> Formatting:
    document = unusable.document
    faults = tuple(Fault(document.place(each.span.line), each) for each in document.faults)
    return Formatting(Path(document.label), faults=faults)


def _source(path: Path) -> Formatting:
    document = read_source(path)
    result = document.faults[0] if document.faults else formatted(document.text)
    if isinstance(result, Diagnostic):
        return Formatting(path, faults=(Fault(document.place(result.span.line), result),))
    content = result.replace("\n", _line_end(document.text))
    return Formatting(path, result, None if content == document.text else _mark(path) + content)


def _line_end(text: str) -> str:
    """The file's first decides, so that a checkout with CRLF is as formatted as one without."""
    first = re.search(r"\r\n?|\n", text)
    return first[0] if first else "\n"


def _mark(path: Path) -> str:
    if not os.path.isfile(path):
        return ""
    with path.open("rb") as file:
        return _BOM if file.read(3) == _BOM.encode() else ""


def _notebook(path: Path) -> Formatting:
    shown, faults, changed = [], [], dict[int, str]()
    for index, cell in enumerate(read_cells(path)):
        source = "".join(cell.source)
        result = _cell(source) if cell.cell_type == "code" else None
        if isinstance(result, Diagnostic):
            faults.append(Fault(Place(Origin(str(path), index + 1), result.span.line), result))
        elif result is not None:
            shown.append(result + "\n")
            if split_lines(result) != split_lines(source):
                changed[index] = result
    return Formatting(path, "\n".join(shown), _with_cells(path, changed) if changed else None, tuple(faults))


def _cell(source: str) -> str | Diagnostic | None:
    """None for a cell of another kind, and for one that says that it does not parse."""
    lines, first = split_lines(source), leading_blank_lines(source)
    if not (magic := MAGIC.fullmatch(lines[first])):
        return None
    try:
        line = read_cell_line(magic["options"] or "")
    except BadCellLine as bad:
        return error(Code.SYNTAX, str(bad))
    body = "\n".join(lines[first + 1 :]).removeprefix(_BOM)
    if line.into is not None:
        result = formatted_members("\n" + body)
    elif outline(body).has_header:
        result = formatted("\n" + body)
    else:
        result = formatted(_STAND_IN + body)
        if isinstance(result, str):
            result = result.removeprefix(_STAND_IN).lstrip("\n")
    if isinstance(result, Diagnostic):
        return None if line.expect else replace(result, span=replace(result.span, line=result.span.line + first))
    return f"{lines[first].strip()}\n{result}".removesuffix("\n")


def _with_cells(path: Path, sources: dict[int, str]) -> str:
    text = path.read_bytes().decode()
    for index, source in sources.items():
        text = with_cell_source(text, index + 1, source)
    return text
