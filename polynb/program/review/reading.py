"""Reads what a reviewer left in a notebook. It is data: its cells are parsed, and never run."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from polynb.program.review import calls
from polynb.program.review.items import Item, chosen
from polynb.program.review.notes import VERSION, Note, note_from
from polynb.program.review.parcel import Parcel, open_review, require_known_version
from polynb.program.review.writing import SOURCES, Written, hashed, hashes, record
from polynb.project.document import Unusable
from polynb.project.files import read_json
from polynb.project.notebooks import LARGEST_NOTEBOOK
from polynb.trust.errors import Refusal, within
from polynb.views.explorer.saved import MIME


class _Output(Struct, frozen=True):
    output_type: str = ""
    metadata: dict[str, Any] = {}


class _Cell(Struct, frozen=True):
    cell_type: str
    source: str | list[str] = ""
    outputs: list[_Output] = []


class _Kept(Struct, frozen=True):
    version: int = VERSION
    notes: Any = []
    written: Any = None


class _Ours(Struct, frozen=True):
    review: _Kept = field(default_factory=_Kept)


class _Metadata(Struct, frozen=True):
    polynb: _Ours = field(default_factory=_Ours)


class _Notebook(Struct, frozen=True):
    cells: list[_Cell]
    metadata: _Metadata = field(default_factory=_Metadata)


class Returned:
    """`notes` were saved by the view or by a cell's output. `typed` were read from calls, and have no time.

    `skipped` is what may be a note and cannot be taken. `other_work` is the rest of what the reviewer added.
    """

    def __init__(self, path: Path, items: Sequence[Item]) -> None:
        try:
            notebook = read_json(path, _Notebook, "a notebook", LARGEST_NOTEBOOK)
        except Unusable as unusable:
            span = unusable.document.faults[0].span
            raise Refusal(f"{path}{f':{span.line}' if span else ''}: {unusable}") from None
        kept = notebook.metadata.polynb.review
        self.skipped: list[str] = []
        self.other_work: list[str] = []
        self.typed: list[Note] = []
        with within(path):
            require_known_version(kept.version)
            self._parcel = _parcel_in(notebook)
            self.written = self._written(kept)
        self.notes = list(self._parcel.notes) if self._parcel else []
        self._reviewer, self._fix_was_tried = "", False
        # A call names a finding as the notebook listed it, which may be gone by now.
        then = self.written.items if self.written else ()
        self._items = {each.id: replace(each, digest="") for each in items} | {
            each.finding: Item(each.finding, "finding", each.title, each.module, digest=each.digest) for each in then
        }
        for saved in kept.notes if isinstance(kept.notes, list) else [kept.notes]:
            self.notes += self._saved(saved, "the notebook's metadata")
        for number, cell in enumerate(notebook.cells, 1):
            self._read(cell, f"cell {number}")

    @property
    def edited(self) -> list[str]:
        """The files whose copy in the notebook is not as it was written."""
        then = self.written.files if self.written else {}
        now = hashes(self._parcel.files) if self._parcel else {}
        return [name for name in then | now if then.get(name) != now.get(name)] if self.written else []

    def _written(self, kept: _Kept) -> Written | None:
        """Some editors drop a notebook's metadata. A check of its sources then tells what the reviewer saw."""
        with suppress(msgspec.ValidationError):
            return msgspec.convert(kept.written, Written)
        if self._parcel is None and kept.written is None:
            return None
        self.skipped.append("the notebook's metadata was dropped or damaged, so notes typed in the view may be missing")
        return record(self._parcel, open_review(msgspec.to_builtins(self._parcel))) if self._parcel else None

    def _saved(self, saved: Any, place: str) -> list[Note]:
        try:
            return [note_from(saved)]
        except ValueError as broken:
            self.skipped.append(f"{place} holds a note that cannot be read: {broken}")
            return []

    def _is_new(self, text: str) -> bool:
        """In a notebook of one's own, nothing was written by us, and other text is not meant for the review."""
        return self.written is not None and bool(text.strip("# \t\r\n")) and hashed(text) not in self.written.cells

    def _read(self, cell: _Cell, place: str) -> None:
        text = "".join(cell.source)
        if cell.cell_type != "code":
            if self._is_new(text):
                self.skipped.append(f"{place} has text that is tied to no finding; read it in the notebook")
            return
        records = (each.metadata.get(MIME) for each in cell.outputs)
        left = [each["note"] for each in records if isinstance(each, dict) and "note" in each]
        shown = [note for saved in left for note in self._saved(saved, place)]
        try:
            statements = calls.parsed(text)
        except ValueError as unparsed:
            self.notes += shown
            if calls.mentions_a_call(text):
                self.skipped.append(f"{place}: {unparsed}; mend it, and import again")
            elif self._is_new(text):
                self.skipped.append(f"{place} has text that is not Python; read it in the notebook")
            return
        self.skipped += [
            f"{place}, line {line}: a comment is not a note; take the # off a call, or read it in the notebook"
            for line, comment in calls.comments(text)
            if self._is_new(comment)
        ]
        self.skipped += [
            f"{place}, line {each.lineno}: this text is tied to no finding; read it in the notebook"
            for each in statements
            if self._is_new(text) and isinstance(each, ast.Expr) and isinstance(each.value, ast.Constant)
        ]
        self._read_calls(statements, shown, place, failed=any(each.output_type == "error" for each in cell.outputs))
        if self._is_new(text) and not all(map(_is_only_notes, statements)):
            self.other_work.append(place)

    def _read_calls(self, statements: list[ast.stmt], shown: list[Note], place: str, *, failed: bool) -> None:
        """An output speaks only for the calls that left it: the cell may have stopped, or been edited since."""
        unclaimed, unread = dict(enumerate(shown)), []
        for statement in statements:
            self._reviewer = _reviewer_in(statement, self._reviewer)
            self._fix_was_tried |= any(calls.calls_in(statement, ("fix",)))
            for name, node in calls.calls_in(statement):
                where = f"{place}, line {node.lineno}"
                try:
                    call = calls.plain(name, node, statement)
                except ValueError as unreadable:
                    unread.append(f"{where}: {unreadable}; run the cell and save, or mend the call")
                    continue
                at = next((at for at, note in unclaimed.items() if call.may_have_left(note)), None)
                if at is not None:
                    shown[at] = replace(unclaimed.pop(at), text=call.text)
                    continue
                try:
                    self.typed.append(self._note(call))
                except ValueError as unplaced:
                    self.skipped.append(f"{where}: {unplaced}")
        self.notes += shown
        if failed or len(unread) > sum(note.kind != "applied" for note in unclaimed.values()):
            self.skipped += unread

    def _note(self, call: calls.Call) -> Note:
        which = call.item
        if isinstance(which, int):
            if self.written is None or self._fix_was_tried or which >= len(self.written.items):
                raise ValueError(f"the notebook does not tell which item had the index {which}; give its id")
            which = self.written.items[which].finding
        item = chosen(self._items.values(), which)
        fields = {"finding": item.id, "kind": call.kind, "text": call.text, "by": call.by or self._reviewer.strip()}
        return note_from(fields | {"title": item.title, "module": item.module, "digest": item.digest})


def _parcel_in(notebook: _Notebook) -> Parcel | None:
    parcel = None
    for cell in notebook.cells:
        if cell.cell_type == "code" and SOURCES in (text := "".join(cell.source)):
            with suppress(ValueError):
                for statement in calls.parsed(text):
                    parcel = _parcel_of(statement) or parcel
    return parcel


def _parcel_of(statement: ast.stmt) -> Parcel | None:
    match statement:
        case ast.Assign([ast.Name(name)], value) if name == SOURCES:
            with suppress(ValueError, TypeError, RecursionError):
                if isinstance(sources := ast.literal_eval(value), dict) and "modules" in sources:
                    require_known_version(sources.get("version", VERSION))
                    return msgspec.convert(sources, Parcel)
    return None


def _reviewer_in(statement: ast.stmt, name: str) -> str:
    for node in ast.walk(statement):
        match node:
            case ast.Assign([ast.Attribute(attr="reviewer")], ast.Constant(str(given))):
                name = given
            case ast.keyword("reviewer", ast.Constant(str(given))):
                name = given
    return name


def _is_only_notes(statement: ast.stmt) -> bool:
    """Whether it says nothing but what an import takes."""
    match statement:
        case ast.Assign([ast.Attribute(attr="reviewer")], ast.Constant()):
            return True
        case ast.Expr(value) | ast.Assign(value=value) if any(call is value for _, call in calls.calls_in(statement)):
            return True
    return _parcel_of(statement) is not None
