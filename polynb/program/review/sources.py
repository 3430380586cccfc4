"""Where a review's modules come from: how they are read again, and how a fix is written to them."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import chdir, suppress
from pathlib import Path

from msgspec.structs import replace

from polynb.diagnostics import Fix
from polynb.program.fixing import apply, document_of, fixed_project
from polynb.project import Document, Project, load
from polynb.project.document import Unusable
from polynb.project.files import read_source, sources_in
from polynb.project.gathering import Gathering
from polynb.project.manifest import read_manifest
from polynb.project.outline import module_name


def documents_of(project: Project) -> tuple[Document, ...]:
    return (*project.documents, *project.apart)


def is_running_cell(document: Document) -> bool:
    return document.origin.file is None


class Sources:
    """The modules of a string or of a review notebook's `copy` are in no file, whatever files have their names."""

    def __init__(
        self, project: Project, cells: Callable[[], Project] | None = None, *, copy: bool = False, string: bool = False
    ) -> None:
        self.copy, self._cells, self._project = copy, cells, project
        self._in_memory = copy or string
        self.root = project.root and project.root.absolute()
        # Labels are relative to the working folder, which a notebook may leave.
        self._start = Path.cwd()

    def file_of(self, document: Document) -> Path | None:
        """The source file or the saved notebook."""
        if self._in_memory or document.origin.file is None:
            return None
        path = Path(document.origin.file)
        was_read = document.folder == path.parent or bool(document.faults)
        return self._start / path if was_read and os.path.isfile(self._start / path) else None

    @property
    def home(self) -> Path | None:
        """The folder that keeps the notes: the project's, or else that of the first file."""
        documents = documents_of(self._project)
        first = None if any(map(is_running_cell, documents)) else next(map(self.file_of, documents), None)
        return self.root or (first and first.parent)

    def modules_at_home(self) -> set[str | None]:
        """Notes on these belong to another review, unless this one has the module too."""
        with suppress(Unusable):
            paths = read_manifest(self.root).sources if self.root else sources_in(self.home) if self.home else ()
            return {module_name(read_source(path).text) for path in paths}
        return set()

    def current(self) -> Project:
        """The same modules as they now are, with whatever they have come to need."""
        project = self._project
        if self._in_memory:
            return project
        first = next(iter(documents_of(project)), None)
        if first and first.origin.cell is not None and (notebook := self.file_of(first)):
            return load(self._near(notebook))
        members: list[Document] = []
        if self.root:
            whole = load(None, self._near(self.root))
            if whole.name in (None, project.name) and (whole.name or any(each.faults for each in whole.documents)):
                return whole
            members += whole.documents
        cells = documents_of(self._cells()) if self._cells else ()
        by_origin = {each.origin: each for each in cells}

        def fresh(document: Document) -> Document:
            file = self.file_of(document)
            return read_source(self._near(file)) if file else by_origin.get(document.origin, document)

        again = tuple(map(fresh, project.documents))
        if self.home or cells:
            again = Gathering([*cells, *members]).around(again)
        return replace(project, documents=again, apart=tuple(map(fresh, project.apart)))

    def has_changed(self, project: Project) -> bool:
        return [each.text for each in documents_of(self.current())] != [each.text for each in documents_of(project)]

    def cannot_fix(self, document: Document) -> str:
        if is_running_cell(document):
            return "the module is in a cell: apply the fix there, and run the cell again"
        return ""

    def fix(self, project: Project, fix: Fix, value: str | None) -> None:
        """A file is read again first, so a stale fix is refused and a comment that was added since is kept."""
        if not self.file_of(document_of(project, fix)):
            self._project = fixed_project(project, fix, value)
            return
        with chdir(self._start):
            apply(project, fix, value)

    def _near(self, path: Path) -> Path:
        """As the first report named it, where that still leads to it."""
        was_relative = not Path(documents_of(self._project)[0].label).is_absolute()
        return Path(os.path.relpath(path)) if was_relative and Path.cwd() == self._start else path
