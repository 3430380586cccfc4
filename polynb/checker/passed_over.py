"""Warns of what lies beside a source and looks like part of its program, but was not checked."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from polynb.checker.report import Entry, FileReport
from polynb.compiler import Unit
from polynb.diagnostics import Severity
from polynb.project.document import Unusable
from polynb.project.files import read_source, sources_in
from polynb.project.manifest import enclosing_root, read_manifest
from polynb.project.outline import Outline, outline

_NOT_CHECKED = "and it was not checked"


def with_passed_over(files: Sequence[FileReport], units: Sequence[Unit]) -> tuple[FileReport, ...]:
    checked, policies_in = {unit.name for unit in units}, cache(_policies_in)

    unseen_folders = {unit.source.folder for unit in units}

    def warnings(unit: Unit) -> Iterator[Entry]:
        path = Path(unit.source.file)
        if unit.tree and path.suffix in (".poly", ".py") and unit.source.folder == path.parent and path.is_file():
            span = unit.tree.name.span
            for other, its in policies_in(path.parent):
                if its.module not in checked and its.governs(outline(unit.source.text)):
                    message = f"{other.name} has a policy for this module, {_NOT_CHECKED}"
                    hint = (
                        f"check the folder, or name that file {path.stem}.policy.poly; "
                        "in a project, list it under `modules` in poly.json"
                    )
                    yield Entry(None, Severity.WARNING, message, "static", other.name, span, unit.name, hint=hint)
            if path.parent in unseen_folders:
                unseen_folders.remove(path.parent)
                for other in _unlisted_python(path.parent, units):
                    message = f"{other.name} is a module in Python that poly.json does not list, {_NOT_CHECKED}"
                    hint = "add it to `modules` in poly.json"
                    yield Entry(None, Severity.WARNING, message, "static", other.name, span, unit.name, hint=hint)

    pairs = zip(files, units, strict=True)
    return tuple(replace(file, warnings=(*warnings(unit), *file.warnings)) for file, unit in pairs)


def is_passed_over(warning: Entry) -> bool:
    return warning.message.endswith(_NOT_CHECKED)


def _unlisted_python(folder: Path, units: Sequence[Unit]) -> list[Path]:
    """A new project lists only `*.poly`, since a glob of Python files would take in its scripts too."""
    try:
        found = [path for path in sources_in(folder) if path.suffix == ".py"]
        root = enclosing_root(folder) if found else None
        if root is None:
            return []
        paths = [*read_manifest(root).sources, *(Path(unit.source.file) for unit in units)]
        known = {os.path.realpath(each) for each in paths}
    except Unusable:
        return []
    return [path for path in found if os.path.realpath(path) not in known]


def _policies_in(folder: Path) -> list[tuple[Path, Outline]]:
    try:
        texts = {path: read_source(path).text for path in sources_in(folder)}
    except Unusable:
        return []
    outlines = ((path, outline(text)) for path, text in texts.items() if "policy" in text)
    return [(path, its) for path, its in outlines if its.governed and not its.governs(its)]
