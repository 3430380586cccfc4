"""Follows `use` lines and policy scopes from some documents to all that a check of them needs."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

from polynb.project.document import Document, Unusable
from polynb.project.files import read_source, sources_in
from polynb.project.outline import module_name, outline


class Gathering:
    """Looks among `members`, the documents of the project, and then among the files beside the one that asks."""

    def __init__(self, members: Sequence[Document] = ()) -> None:
        self._members = members
        self._folders: dict[Path, list[Document]] = {}

    def around(self, roots: Iterable[Document]) -> tuple[Document, ...]:
        """`roots`, the modules that they use, the policies that govern them and the programs that they govern."""
        found = {_identity(root): root for root in roots}
        names = {module_name(root.text) for root in found.values()}
        queue = list(found.values())
        for document in queue:
            own = outline(document.text)
            wanted = [other for use in own.uses for other in self._used(use, document, names)]
            wanted += [other for other in self._related(document) if module_name(other.text) not in names]
            # A policy that waits for its program is compiled apart, so it needs no other module.
            if any(own.governs(outline(other.text)) for other in (*found.values(), *wanted)):
                wanted += [other for name in own.spoken_of for other in self._used(name, document, names)]
            for other in wanted:
                if _identity(other) not in found:
                    found[_identity(other)] = other
                    names.add(module_name(other.text))
                    queue.append(other)
        return tuple(found.values())

    def find(self, module: str, asker: Document) -> Document | None:
        return next(iter(_named(module, self._members) or _named(module, self._beside(asker))), None)

    def _used(self, use: str, user: Document, known: set[str | None]) -> list[Document]:
        # `use a.b` names the module `a.b`, or else `b` in the module `a`.
        for name in filter(None, (use, use.rpartition(".")[0])):
            if name in known:
                return []
            if found := _named(name, self._members) or _named(name, self._beside(user)):
                return found
            # A Python file that holds only types need not mention polynb, so it is found as Python would find it.
            if user.embedded and user.folder and os.path.isfile(file := user.folder / f"{name}.py"):
                return [read_source(file)]
        return []

    def _related(self, document: Document) -> list[Document]:
        own = outline(document.text)
        related = [other for other in self._policies if outline(other.text).governs(own)]
        if own.governed and not own.governs(own):
            governed = [other for other in self._members if own.governs(outline(other.text))]
            related += governed or [other for other in self._beside(document) if own.governs(outline(other.text))]
        return related

    @cached_property
    def _policies(self) -> list[Document]:
        return [member for member in self._members if outline(member.text).governed]

    def _beside(self, document: Document) -> list[Document]:
        folder = document.folder
        if folder is None:
            return []
        if folder not in self._folders:
            try:
                files = [read_source(path) for path in sources_in(folder)]
            except Unusable:
                files = []
            shadowed = {module_name(member.text) for member in self._members} - {None}
            self._folders[folder] = [file for file in files if module_name(file.text) not in shadowed]
        return self._folders[folder]


def _named(name: str, documents: Sequence[Document]) -> list[Document]:
    """A file too broken to give its module's name is taken by its own, so that the true cause is reported."""
    names = [module_name(document.text) for document in documents]
    return [document for document, own in zip(documents, names, strict=True) if own == name] or [
        document
        for document, own in zip(documents, names, strict=True)
        if own is None and Path(document.label).stem == name
    ]


def _identity(document: Document) -> str:
    return os.path.realpath(document.label) if document.origin.cell is None else document.label
