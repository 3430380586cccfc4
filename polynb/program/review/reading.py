"""Reads what a reviewer left in a notebook. It is data: its cells are parsed, and never run."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from polynb.program.review.items import Item, chosen
from polynb.program.review.notes import VERSION, Note, note_from
from polynb.program.review.parcel import Parcel
from polynb.program.review.writing import SOURCES, Written, hashed, hashes
from polynb.project.document import Unusable
from polynb.project.files import read_json
from polynb.project.notebooks import LARGEST_NOTEBOOK
from polynb.trust.errors import Refusal
from polynb.views.explorer.saved import MIME

_PARAMETERS = {"note": ("item", "text"), "recommend": ("item", "what", "text")}
_UNPARSED = (SyntaxError, ValueError, RecursionError, MemoryError)


class _Output(Struct, frozen=True):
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
            raise Refusal(f"{path}: {unusable}") from None
        kept = notebook.metadata.polynb.review
        if kept.version != VERSION:
            raise Refusal(f"{path} holds a review of version {kept.version}, and this polynb reads version {VERSION}")
        try:
            self.written = msgspec.convert(kept.written, Written | None)
        except msgspec.ValidationError as broken:
            raise Refusal(f"{path} is not a review notebook as polynb writes one: {broken}") from None
        self.notes: list[Note] = []
        self.typed: list[Note] = []
        self.skipped: list[str] = []
        self.other_work: list[str] = []
        self._parcel: Parcel | None = None
        self._reviewer = ""
        # A call names a finding as the notebook listed it, which may be gone by now.
        then = self.written.items if self.written else ()
        self._items = {each.id: replace(each, digest="") for each in items} | {
            each.finding: Item(each.finding, "finding", each.title, each.module, digest=each.digest) for each in then
        }
        for record in kept.notes if isinstance(kept.notes, list) else [kept.notes]:
            self.notes += self._saved(record, "the notebook's metadata")
        for number, cell in enumerate(notebook.cells, 1):
            self._read(cell, f"cell {number}")

    @property
    def edited(self) -> list[str]:
        """The files whose copy in the notebook is not as it was written."""
        then = self.written.files if self.written else {}
        now = hashes(self._parcel.files) if self._parcel else {}
        return [name for name in then | now if then.get(name) != now.get(name)] if self.written else []

    def _saved(self, record: Any, place: str) -> list[Note]:
        try:
            return [note_from(record)]
        except ValueError as broken:
            self.skipped.append(f"{place} holds a note that cannot be read: {broken}")
            return []

    def _read(self, cell: _Cell, place: str) -> None:
        text = "".join(cell.source)
        records = (each.metadata.get(MIME) for each in cell.outputs)
        left = [each["note"] for each in records if isinstance(each, dict) and "note" in each]
        shown = [note for record in left for note in self._saved(record, place)]
        self.notes += shown
        as_written = not text.strip() or (self.written is not None and hashed(text) in self.written.cells)
        if cell.cell_type != "code":
            if self.written and not as_written:
                self.skipped.append(f"{place} has text that is tied to no finding; read it in the notebook")
            return
        try:
            with warnings.catch_warnings(action="ignore"):
                statements = ast.parse(text).body
        except _UNPARSED:
            statements = None
        if statements is None and not shown and any(f".{name}(" in text for name in _PARAMETERS):
            self.skipped.append(f"{place} is not plain Python, and has no saved output to take its notes from")
        understood = [self._statement(each, place, shown) for each in statements or ()]
        if not as_written and not (understood and all(understood)):
            self.other_work.append(place)

    def _statement(self, statement: ast.stmt, place: str, shown: list[Note]) -> bool:
        """Whether it says nothing but what an import takes."""
        match statement:
            case ast.Assign([ast.Name(name)], value) if name == SOURCES:
                try:
                    self._parcel = msgspec.convert(ast.literal_eval(value), Parcel)
                except (*_UNPARSED, TypeError):
                    return False
                self.notes += self._parcel.notes
                return True
            case ast.Assign([ast.Attribute(attr="reviewer")], ast.Constant(str(name))):
                self._reviewer = name
                return True
        for node in ast.walk(statement):
            if isinstance(node, ast.keyword) and node.arg == "reviewer" and isinstance(node.value, ast.Constant):
                self._reviewer = str(node.value.value)
        direct = statement.value if isinstance(statement, ast.Expr | ast.Assign) else None
        calls = list(_calls(statement))
        for name, call in calls:
            try:
                if call is not direct:
                    raise ValueError("it is part of another statement")
                note = self._note(name, call)
            except ValueError as unread:
                if not shown:
                    self.skipped.append(
                        f"{place}, line {call.lineno}: {unread}; run the cell and save, or mend the call"
                    )
                return False
            if all(note.key[:3] != each.key[:3] for each in shown):
                self.typed.append(note)
        return bool(calls)

    def _note(self, name: str, call: ast.Call) -> Note:
        names = _PARAMETERS[name]
        nodes = {**dict(zip(names, call.args, strict=False)), **{each.arg or "": each.value for each in call.keywords}}
        given = {key: node.value for key, node in nodes.items() if isinstance(node, ast.Constant)}
        if len(given) < len(nodes) or len(call.args) > len(names) or not set(names[:2]) <= set(given) <= {*names, "by"}:
            raise ValueError(f"`{name}` is not called with plain strings")
        which, text, by = given["item"], given.get("text", ""), given.get("by") or self._reviewer
        if type(which) is int and self.written and 0 <= which < len(self.written.items):
            which = self.written.items[which].finding
        if not (isinstance(which, str) and isinstance(text, str) and isinstance(by, str)):
            raise ValueError(f"`{name}` is not called with plain strings")
        if name == "recommend" and given["what"] not in ("accept", "fix"):
            raise ValueError('a recommendation is "accept" or "fix"')
        item = chosen(self._items.values(), which)
        fields = {"finding": item.id, "kind": given.get("what", "note"), "text": text.strip(), "by": by.strip()}
        return note_from(fields | {"title": item.title, "module": item.module, "digest": item.digest})


def _calls(statement: ast.stmt) -> Iterator[tuple[str, ast.Call]]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and node.func.attr in _PARAMETERS:
            yield node.func.attr, node
