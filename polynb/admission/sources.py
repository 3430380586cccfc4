"""The files that a certificate covers beside the build, as the bytes that were checked."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from polynb import syntax
from polynb.compiler import Compilation
from polynb.project import Project
from polynb.project.outline import outline
from polynb.trust.certificate import Source
from polynb.trust.certificate_files import data_files, read_file
from polynb.trust.digests import digest_of_bytes
from polynb.trust.errors import Refusal


def within_project(path: str | Path, project: Project) -> str:
    return Path(os.path.relpath(path, project.root)).as_posix()


def source_bytes(project: Project) -> dict[str, bytes]:
    """By path in the project. A document has lost its byte order mark, so its file is read again and compared."""
    found = {}
    for document in project.documents:
        if not document.faults:
            content = found[within_project(document.label, project)] = read_file(Path(document.label))
            if syntax.decode(content) != document.written:
                raise Refusal(f"{document.label} changed while it was being read; admit again")
    return found


def data_bytes(project: Project, compilation: Compilation) -> dict[str, bytes]:
    """The price and calibration files. The build holds their values and their digests."""
    paths = (
        (unit.source.folder or Path()) / each.path
        for unit in compilation.units
        if compilation.model
        for each in data_files(compilation.model.module(unit.name or ""))
    )
    return {within_project(path, project): read_file(path) for path in paths}


def certified_sources(project: Project, compilation: Compilation, contents: Mapping[str, bytes]) -> Iterator[Source]:
    names = {unit.name for unit in compilation.units}
    uses = (use for unit in compilation.units for use in outline(unit.source.text).uses)
    used = {use if use in names else use.rpartition(".")[0] for use in uses}
    for unit in compilation.units:
        path = within_project(unit.source.file, project)
        yield Source(path, unit.name or "", digest_of_bytes(contents[path]), unit.digest or "", unit.name in used)
