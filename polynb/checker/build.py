"""Lowers a compiled program to its artefacts, and has the reference read them back against the source."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from polynb.compiler import Compilation
from polynb.diagnostics import Code, Diagnostic, Severity
from polynb.model.build import UnreadableBuild, artefacts, read_artefacts

_MOST_LISTED = 5


class Built(NamedTuple):
    """The model of `compilation` is the one that `files` hold, so what is checked is what would be loaded."""

    compilation: Compilation
    files: dict[str, bytes]


def build(compilation: Compilation) -> Built:
    """With an error in the source, or a fault of the toolchain, there is no model and there are no files."""
    if compilation.model is None:
        return Built(compilation, {})
    files = artefacts(compilation.model)
    try:
        model = read_artefacts(files)
    except UnreadableBuild as error:
        return _blamed(compilation, Code.STRICT_VALIDATE, f"polynb cannot read what it lowered: {error}")
    if found := _differences(compilation, files):
        listed = "; ".join([*found[:_MOST_LISTED], *["and more"] * (len(found) > _MOST_LISTED)])
        return _blamed(compilation, Code.LOWERING_MISMATCH, f"the build does not say what the source says: {listed}")
    return Built(replace(compilation, model=model), files)


def _differences(compilation: Compilation, files: dict[str, bytes]) -> list[str]:
    from polynb.reference.artefacts import differences

    folders = {unit.name: unit.source.folder or Path() for unit in compilation.units}

    def data(module: str, path: str) -> Any:
        return json.loads((folders[module] / path).read_text(encoding="utf-8-sig"))

    try:
        return differences([unit.tree for unit in compilation.units if unit.tree], files, data)
    except (OSError, json.JSONDecodeError, UnicodeDecodeError):
        return ["a price or calibration file changed while it was being read"]


def _blamed(compilation: Compilation, code: Code, fault: str) -> Built:
    first, *rest = compilation.units
    assert first.tree is not None
    message = f"{fault}. This is a fault of the toolchain and not of this program"
    error = Diagnostic(code, Severity.ERROR, message, first.tree.name.span, subject=first.name or "")
    return Built(Compilation((replace(first, diagnostics=(*first.diagnostics, error)), *rest), None), {})
