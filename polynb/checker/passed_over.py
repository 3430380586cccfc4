"""Warns of a policy that lies beside a source and governs it, but that is no part of the program being checked."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from polynb.checker.report import Entry, FileReport
from polynb.compiler import Unit
from polynb.diagnostics import Severity
from polynb.project.document import Unusable
from polynb.project.files import read_source, sources_in
from polynb.project.outline import Outline, outline

_NOT_CHECKED = "has a policy for this module, and it was not checked"


def with_passed_over(files: Sequence[FileReport], units: Sequence[Unit]) -> tuple[FileReport, ...]:
    checked, policies_in = {unit.name for unit in units}, cache(_policies_in)

    def warnings(unit: Unit) -> Iterator[Entry]:
        path = Path(unit.source.file)
        if unit.tree and path.suffix in (".poly", ".py") and unit.source.folder == path.parent and path.is_file():
            for other, its in policies_in(path.parent):
                if its.module not in checked and its.governs(outline(unit.source.text)):
                    message = f"{other.name} {_NOT_CHECKED}"
                    hint = (
                        f"check the folder, or name that file {path.stem}.policy.poly; "
                        "in a project, list it under `modules` in poly.json"
                    )
                    span = unit.tree.name.span
                    yield Entry(None, Severity.WARNING, message, "static", other.name, span, unit.name, hint=hint)

    pairs = zip(files, units, strict=True)
    return tuple(replace(file, warnings=(*warnings(unit), *file.warnings)) for file, unit in pairs)


def is_passed_over(warning: Entry) -> bool:
    return warning.message.endswith(_NOT_CHECKED)


def _policies_in(folder: Path) -> list[tuple[Path, Outline]]:
    try:
        texts = {path: read_source(path).text for path in sources_in(folder)}
    except Unusable:
        return []
    outlines = ((path, outline(text)) for path, text in texts.items() if "policy" in text)
    return [(path, its) for path, its in outlines if its.governed and not its.governs(its)]
