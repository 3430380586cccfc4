"""What a fix does to the files of a project, saved notebooks included."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from polynb.diagnostics import Code, Fix, TextEdit
from polynb.fixes.applying import edits_by_origin, stale
from polynb.fixes.editing import edited
from polynb.project import Document, Origin, Project, load
from polynb.project.cell_sources import cell_source, with_cell_source
from polynb.project.document import split_lines
from polynb.project.files import read_source
from polynb.project.outline import module_name
from polynb.trust.errors import Refusal


class Rewrite(NamedTuple):
    """The whole new text of a file, and a unified diff of its poly text."""

    path: Path
    text: str
    diff: str


def document_of(project: Project, fix: Fix) -> Document:
    documents = (*project.documents, *project.apart)
    found = next((each for each in documents if module_name(each.text) == fix.edit.module), None)
    if found is None:
        message = f"{fix.id} edits the module `{fix.edit.module}`, which is not in the program now"
        raise Refusal(message, Code.STALE_FIX)
    return found


def rewrites(project: Project, fix: Fix, value: str | None = None, header: str | None = None) -> list[Rewrite]:
    """From the files as they are now, which may not be as the project read them. Nothing is written."""
    document = document_of(project, fix)
    origins = {document.origin, *(place.origin for place in document.places)}
    if any(each.file is None for each in origins):
        raise Refusal(f"`{fix.edit.module}` is in a running cell, and not in a file; apply the fix from its report")
    if notebook := next((each.file for each in origins if each.cell is not None), None):
        document = document_of(load(Path(notebook), project.root), fix)
    elif not document.embedded:
        document = read_source(Path(document.label))
    if document.faults:
        raise Refusal(f"{document.label}: {document.faults[0].message}", Code.STALE_FIX)
    edits = edits_by_origin(document, fix, value, header=header)
    try:
        return [_rewrite(file, edits) for file in dict.fromkeys(each.file or "" for each in edits)]
    except (OSError, ValueError, LookupError) as failure:  # it changed a moment ago
        raise stale(fix) from failure


def _rewrite(file: str, edits: Mapping[Origin, Sequence[TextEdit]]) -> Rewrite:
    path, diffs = Path(file), []
    text = path.read_bytes().decode()
    for origin in (each for each in edits if each.file == file):
        if isinstance(origin.cell, int):
            old = cell_source(text, origin.cell)
            new = edited(old, edits[origin])
            text = with_cell_source(text, origin.cell, new)
        else:
            old, new = text, edited(text, edits[origin])
            text = new
        diffs.append(_diff(str(origin), old, new))
    return Rewrite(path, text, "\n".join(diffs))


def _diff(label: str, old: str, new: str) -> str:
    from difflib import unified_diff

    before, after = (split_lines(each.removeprefix("\ufeff").rstrip("\r\n")) for each in (old, new))
    return "\n".join(unified_diff(before, after, label, label, lineterm=""))
