"""The open documents, and what the compiler makes of each."""

import os
from collections.abc import Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct
from pygls.uris import to_fs_path

from polynb.compiler import Compilation, Unit
from polynb.lsp.positions import Text
from polynb.program.checking import compile_documents
from polynb.project import Document, Origin, load
from polynb.project.document import Unusable
from polynb.project.files import read_source, sources_in, unsaved
from polynb.project.gathering import Gathering
from polynb.project.manifest import enclosing_root, read_manifest


class Analysis(Struct, frozen=True):
    """`unread` are the files that the program needs and that cannot be compiled at all."""

    documents: tuple[Document, ...]
    unread: tuple[Document, ...]
    compilation: Compilation
    own: Unit


@dataclass
class Buffer:
    uri: str
    version: int
    text: Text
    path: Path | None  # None if it is no file
    analysis: Analysis | None = None

    @property
    def key(self) -> str:
        """One file has one key, however a URI or a link spells it."""
        return os.path.realpath(self.path) if self.path else self.uri


class Buffers:
    def __init__(self) -> None:
        self.encoding = "utf-16"
        self._open: dict[str, Buffer] = {}

    def __iter__(self) -> Iterator[Buffer]:
        return iter(list(self._open.values()))

    def get(self, uri: str) -> Buffer | None:
        return self._open.get(uri)

    def of_key(self, key: str) -> Buffer | None:
        return next((each for each in self if each.key == key), None)

    def put(self, uri: str, version: int, text: str) -> Buffer:
        path = to_fs_path(uri)
        self._open[uri] = Buffer(uri, version, Text(text, self.encoding), Path(path) if path else None)
        return self._open[uri]

    def close(self, uri: str) -> None:
        self._open.pop(uri, None)

    def forget_analyses(self) -> None:
        """For when a file that is no source, such as a price list, may have changed."""
        for buffer in self:
            buffer.analysis = None

    def texts(self) -> dict[str, str]:
        return {buffer.key: buffer.text.source for buffer in self if buffer.path}

    def source_of(self, key: str) -> str:
        with self._reading():
            return read_source(Path(key)).text

    def analysis(self, buffer: Buffer) -> Analysis:
        """Compiles again only if a text that it was made from has changed."""
        documents = self._program_of(buffer)
        if buffer.analysis is None or buffer.analysis.documents != documents:
            compilation = compile_documents([each for each in documents if not each.faults])
            own = next(unit for unit in compilation.units if unit.source.file == str(buffer.path or buffer.uri))
            buffer.analysis = Analysis(documents, tuple(each for each in documents if each.faults), compilation, own)
        return buffer.analysis

    def neighbours(self, buffer: Buffer) -> list[Document]:
        """The documents that it could use."""
        if buffer.path is None:
            return self._others(buffer)
        paths: list[Path] = []
        try:
            paths += sources_in(buffer.path.parent)
            if root := enclosing_root(buffer.path.parent):
                listed = read_manifest(root).sources
                paths += listed if buffer.key in map(os.path.realpath, listed) else ()
        except Unusable:
            pass  # the diagnostics say why
        with self._reading():
            return [read_source(path) for path in dict.fromkeys(paths) if os.path.realpath(path) != buffer.key]

    def _program_of(self, buffer: Buffer) -> tuple[Document, ...]:
        alone = _document(buffer)
        with self._reading():
            if buffer.path is None or buffer.path.suffix != ".poly":
                return Gathering(self._others(buffer) if buffer.path is None else ()).around([alone])
            documents = load(buffer.path).documents
            if any(each.label == alone.label and not each.faults for each in documents):
                return documents
            # The manifest is broken, and the file can still be worked on.
            return (*Gathering().around([alone]), *documents)

    def _others(self, buffer: Buffer) -> list[Document]:
        """A buffer that is in no folder finds its modules among those that are open."""
        return [_document(each) for each in self if each is not buffer]

    def _reading(self) -> AbstractContextManager[None]:
        return unsaved(self.texts())


def _document(buffer: Buffer) -> Document:
    return Document(Origin(str(buffer.path or buffer.uri)), buffer.text.source, buffer.path and buffer.path.parent)
