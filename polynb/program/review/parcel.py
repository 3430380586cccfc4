"""All that a review notebook carries of a program, and how it becomes a review again on another machine."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from polynb import syntax
from polynb.compiler.declarations.data_files import CalibrationFile, Malformed, PriceFile, read
from polynb.compiler.placeholders import Named, named_files
from polynb.program.limits import options_from
from polynb.program.program import Program
from polynb.program.review.notes import VERSION, Note
from polynb.program.review.review import Review
from polynb.program.review.signing import Told
from polynb.program.review.sources import Sources, documents_of
from polynb.project import Document, Origin, Project
from polynb.project.document import split_lines
from polynb.project.files import read_source
from polynb.project.outline import module_name
from polynb.trust.errors import Refusal
from polynb.trust.files import create_file, read_text
from polynb.trust.leaks import refuse_secrets

Files = dict[str, list[str]]  # the lines of each, by its relative path


class Limits(Struct, frozen=True, omit_defaults=True):
    max_states: int | None = None
    timeout: float | None = None
    max_memory: int | None = None
    symmetry: bool = False


class Parcel(Struct, frozen=True, omit_defaults=True):
    version: Literal[1]
    modules: Files
    apart: Files = {}
    data: Files = {}
    name: str | None = None
    limits: Limits = Limits()
    accepted: dict[str, Told] = {}
    notes: list[Note] = []

    @property
    def files(self) -> Files:
        return self.modules | self.apart | self.data


def packed(review: Review) -> Parcel:
    project, options = review.report._project, review.report._options
    homes = {each.label: _home(each, review._sources) for each in documents_of(project)}
    data = dict(pair for each in documents_of(project) for pair in _data_of(each, homes[each.label][0].parent))
    paths = [*(path for path, _ in homes.values()), *data]
    if len(set(paths)) < len(paths):
        raise Refusal("two modules would have the same file in the notebook; rename one of them")
    top = os.path.commonpath([path.parent for path in paths])

    def files(texts: Mapping[Path, str]) -> Files:
        named = {path.relative_to(top).as_posix(): text for path, text in texts.items()}
        for name, text in named.items():
            refuse_secrets(name, text.encode())
        return {name: split_lines(text) for name, text in named.items()}

    signatures = review._signatures()
    return Parcel(
        1,
        files(dict(homes[each.label] for each in project.documents)),
        files(dict(homes[each.label] for each in project.apart)),
        files(data),
        project.name,
        Limits(options.max_states, options.timeout_seconds, options.max_memory_bytes, options.symmetry),
        {item.id: told for item in review._found if (told := signatures.told(item))},
        list(review.notes),
    )


def _home(document: Document, sources: Sources) -> tuple[Path, str]:
    """Where the module would lie as a file, with the text that its author wrote."""
    file = sources.file_of(document) if document.origin.cell is None else None
    if file and (document.embedded or file.suffix == ".py"):
        return Path(os.path.abspath(file)), read_text(file, limit=syntax.MAX_BYTES)
    if document.faults:
        raise Refusal(f"{document.label} cannot be put in a notebook: {document.faults[0].message}")
    path = file or (document.folder or Path()) / f"{module_name(document.text) or 'scratch'}.poly"
    return Path(os.path.abspath(path)), document.text


def _data_of(document: Document, folder: Path) -> Iterator[tuple[Path, str]]:
    module = None if document.faults else syntax.parse_around_refusals(document.text)[0]
    # Named from the empty folder, each keeps the path that the source gives it.
    for written in named_files(module, Path()) if module else ():
        if written.path.is_absolute():
            raise Refusal(f"{document.label} names {written.path}, which no other machine has; make the path relative")
        if os.path.isfile(file := folder / written.path):
            yield Path(os.path.abspath(file)), _data_text(file, written)


def _data_text(file: Path, written: Named) -> str:
    """A source may name any file, and only prices and calibrations may leave with the notebook."""
    text = read_text(file, limit=syntax.MAX_BYTES)
    try:
        read(file, PriceFile) if written.kind == "prices" else read(file, CalibrationFile)
    except Malformed as malformed:
        raise Refusal(f"{written.path} is malformed, so it cannot be put in a notebook: {malformed}") from malformed
    return text


def require_known_version(version: object) -> None:
    if version != VERSION:
        raise Refusal(f"this review has version {version!r:.20}, and this polynb reads version {VERSION}")


def open_review(sources: Mapping[str, Any], *, reviewer: str = "") -> Review:
    """Checks the program that `poly review --out` put in a notebook. It needs no project and no key."""
    if isinstance(sources, Mapping):
        require_known_version(sources.get("version", VERSION))
    try:
        parcel = msgspec.convert(sources, Parcel)
    except msgspec.ValidationError as broken:
        raise Refusal(f"these are not the sources of a review notebook: {broken}") from None
    options = replace(options_from(**msgspec.structs.asdict(parcel.limits)), keep_spaces=True)
    # The compiler reads prices and calibrations from files, for as long as a check may be made again.
    scratch = Path(tempfile.mkdtemp(prefix="poly-review-"))
    try:
        project = _unpacked(parcel, scratch)
        copy = Sources(project, copy=True)
    except BaseException:
        shutil.rmtree(scratch)
        raise
    weakref.finalize(copy, shutil.rmtree, scratch, ignore_errors=True)
    review = Review(Program(project)._check(options), copy, reviewer=reviewer, told=parcel.accepted)
    review._store.add(parcel.notes)
    return review


def _unpacked(parcel: Parcel, scratch: Path) -> Project:
    if not (parcel.modules or parcel.apart):
        raise Refusal("these sources hold no module")
    for name, lines in parcel.files.items():
        if (path := PurePosixPath(name)).is_absolute() or ".." in path.parts or not path.parts or "\0" in name:
            raise Refusal(f"{name!r:.80} is not a path inside the review")
        create_file(scratch / name, "\n".join(lines).encode(), shown_as=Path(name))

    def document(name: str) -> Document:
        found = read_source(scratch / name)
        places = tuple(replace(place, origin=Origin(name)) for place in found.places)
        return replace(found, origin=Origin(name), places=places)

    return Project(tuple(map(document, parcel.modules)), tuple(map(document, parcel.apart)), parcel.name)
