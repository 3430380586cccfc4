"""What reviewers write, how two lists of it merge, and the file in which a project keeps it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from polynb.trust.errors import Refusal
from polynb.trust.files import MEGABYTE, json_bytes, read_json, refusing, replace_file

NOTES_FILE = "review-notes.json"
VERSION = 1
_LONGEST_NOTE = 20_000
_LARGEST_FILE = 64 * MEGABYTE
_VERBS = {"note": "notes", "accept": "recommends accepting", "fix": "recommends a fix", "applied": "tried a fix"}

Kind = Literal["note", "accept", "fix", "applied"]


class Note(Struct, frozen=True):
    """`accept` and `fix` are recommendations. Nothing here is signed, so `by` is only what its writer typed."""

    finding: Annotated[str, Meta(pattern=r"^[0-9a-f]{64}\Z")]
    kind: Kind
    text: str = ""
    by: str = ""
    title: str = ""  # what to call the finding once it is gone
    module: str = ""
    digest: str = ""  # of the module, as the writer saw it
    at: str = ""

    @property
    def key(self) -> tuple[str, str, str, str]:
        """Two notes that agree in this are one, so a cell may be run twice and a notebook imported twice."""
        return self.finding, self.kind, self.text, self.by

    @property
    def recommends(self) -> bool:
        return self.kind in ("accept", "fix")

    @property
    def words(self) -> str:
        return f"{self.by or 'A reviewer'} {_VERBS[self.kind]}"


class _Versioned(Struct, frozen=True):
    version: int


class _Filed(Note, frozen=True, forbid_unknown_fields=True):
    """A field that was added by hand, or misspelt, would be lost when the file is next written."""


class _File(_Versioned, frozen=True, forbid_unknown_fields=True):
    notes: tuple[_Filed, ...]


def checked_text(name: str, value: object) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name} must be a str, not {value!r:.80}")
    if len(value) > _LONGEST_NOTE:
        raise ValueError(f"{name} has {len(value):,} characters, and the limit is {_LONGEST_NOTE:,}")
    value.encode()  # half of a surrogate pair could not be saved
    return value.strip()


def note_from(value: Any) -> Note:
    """Raises ValueError for what is no note, or could not be written to a file."""
    note = msgspec.convert(value, Note)
    msgspec.json.encode(note)
    return note


def merged(*lists: Iterable[Note]) -> tuple[Note, ...]:
    """Oldest first. A recommendation that is made again counts anew only after a change of mind, or an edit."""
    kept: dict[tuple[str, ...], Note] = {}
    latest: dict[tuple[str, str], Note] = {}
    for note in sorted((note for each in lists for note in each), key=lambda note: note.at):
        if old := kept.get(note.key):
            if not note.recommends or (latest[note.finding, note.by] is old and note.digest == old.digest):
                continue
            del kept[note.key]
        kept[note.key] = note
        if note.recommends:
            latest[note.finding, note.by] = note
    return tuple(kept.values())


def recommendations(notes: Iterable[Note]) -> list[Note]:
    """Each reviewer's last word on each finding."""
    return list({(note.finding, note.by): note for note in notes if note.recommends}.values())


class Notes:
    """Notes that last as long as the process."""

    def __init__(self) -> None:
        self._notes: tuple[Note, ...] = ()

    def read(self) -> tuple[Note, ...]:
        return self._notes

    def add(self, notes: Iterable[Note]) -> None:
        self._notes = merged(self._notes, notes)


class FiledNotes(Notes):
    """Read afresh each time, since a checkout or another process may have changed the file."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / NOTES_FILE

    def read(self) -> tuple[Note, ...]:
        if not os.path.lexists(self.path):
            return ()
        what = "a file of review notes"
        if (version := read_json(self.path, _Versioned, what, limit=_LARGEST_FILE).version) != VERSION:
            raise Refusal(f"{self.path} has version {version}, and this polynb reads version {VERSION}")
        filed = read_json(self.path, _File, what, limit=_LARGEST_FILE).notes
        return tuple(Note(*msgspec.structs.astuple(each)) for each in filed)

    def add(self, notes: Iterable[Note]) -> None:
        with self._locked():
            before = self.read()
            if (after := merged(before, notes)) == before:
                return
            if len(content := json_bytes({"version": VERSION, "notes": after})) > _LARGEST_FILE:
                raise Refusal(f"{self.path} would pass its limit of {_LARGEST_FILE // MEGABYTE} MB")
            replace_file(self.path, content)

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """The folder is what is locked: the file gets replaced, and a lock file would litter the project."""
        import fcntl

        with refusing(self.path, "written"):
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                fcntl.flock(folder, fcntl.LOCK_EX)
                yield
            finally:
                os.close(folder)
