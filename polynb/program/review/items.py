"""Turns a report into the entries of a review, and names all that its check left unsearched."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from polynb.admission.verdicts import unfinished
from polynb.checker.identity import finding_id
from polynb.checker.passed_over import is_passed_over
from polynb.diagnostics import Severity, Verdict
from polynb.program.report import Diagnostic, Report
from polynb.program.review.notes import Note, recommendations

if TYPE_CHECKING:
    from polynb.diagnostics import Fix

SHORT_ID = 12

Status = Literal["open", "noted", "recommended", "accepted", "sign again", "gone"]
_Kind = Literal["error", "finding", "unsearched", "gone"]
_KINDS: dict[Severity, _Kind] = {
    Severity.ERROR: "error",
    Severity.FINDING: "finding",
    Severity.NOTE: "unsearched",
}


class Item(Struct, frozen=True):
    """One thing to decide on. Diagnostics that share an id, such as a machine's deadlocks, are one item."""

    id: str
    kind: _Kind
    title: str
    module: str = ""
    place: str = ""
    digest: str = ""
    diagnostics: tuple[Diagnostic, ...] = ()
    fixes: tuple[Fix, ...] = ()
    notes: tuple[Note, ...] = ()
    status: Status = "open"
    why: str = ""
    cannot_sign: str = ""
    cannot_fix: str = ""
    has_test: bool = False

    def predates(self, note: Note) -> bool:
        """Whether the module has been edited since `note` was written."""
        return bool(note.digest and self.digest and note.digest != self.digest)

    def __repr__(self) -> str:
        return f"<Item {self.id[:SHORT_ID]} {self.title}: {self.status}>"


def items_of(report: Report) -> list[Item]:
    """Errors, then findings, then what was cut short. They have no notes yet."""
    files = {file.file: file for file in report._report.files}
    found: dict[str, Item] = {}
    for each in report.diagnostics:
        if each.severity not in _KINDS:
            continue
        entry, file, data = each._entry, files[each._document.label], each._data(0)
        module = entry.module or file.module or ""
        # An error has no id of its own. Like a finding's, this one holds no position.
        id_ = entry.id or finding_id(module, entry.machine, entry.code, entry.subject)
        title = f"{data.title} {data.subject}".strip()
        item = found.get(id_) or Item(id_, _KINDS[each.severity], title, module, data.place, file.module_digest or "")
        fixes = {fix.id: fix for fix in (*item.fixes, *entry.fixes)}
        has_test = item.kind == "finding" and report.verdict is not Verdict.REFUSED
        found[id_] = replace(
            item, diagnostics=(*item.diagnostics, each), fixes=tuple(fixes.values()), has_test=has_test
        )
    return sorted(found.values(), key=lambda item: list(_KINDS.values()).index(item.kind))


def with_notes(items: list[Item], notes: Iterable[Note], *, complete: bool) -> list[Item]:
    """A note whose finding is not among `items` gets an item of its own, at the end."""
    written: dict[str, list[Note]] = {}
    for note in notes:
        written.setdefault(note.finding, []).append(note)
    noted = [_noted(item, written.pop(item.id, [])) for item in items]
    why = "this check did not find it" + ("" if complete else ", but was not complete, so it may still be there")
    unnoted = [item for item in noted if item.kind == "finding" and not item.notes]
    return [*noted, *(_gone(own, why, unnoted) for own in written.values())]


def _gone(notes: list[Note], why: str, unnoted: list[Item]) -> Item:
    """A rename looks like one finding going and another coming. Only a person can tell, so the notes stay here."""
    last, gone = notes[-1], "the finding is gone"
    code = last.title.partition(" ")[0]
    alike = [
        f"{item.id[:SHORT_ID]} ({item.title})"
        for item in unnoted
        if item.title == last.title or (item.module == last.module and item.title.partition(" ")[0] == code)
    ]
    if alike:
        why += f"; if something was renamed, it may now be {' or '.join(alike[:3])}"
    item = Item(last.finding, "gone", last.title or "a finding of another text", last.module, notes=tuple(notes))
    return replace(item, status="gone", why=why, cannot_sign=gone, cannot_fix=gone)


def _noted(item: Item, notes: list[Note]) -> Item:
    status: Status = "recommended" if recommendations(notes) else "noted" if notes else "open"
    return replace(item, notes=tuple(notes), status=status if item.status == "open" else item.status)


def gaps_of(report: Report) -> Iterator[str]:
    if report.verdict is Verdict.REFUSED:
        yield "the program has errors, so its search is still to come"
    yield from (f"{note.label}: {note.text}" for note in report._data(0).notes if note.label in ("vacuous", "not run"))
    for file in report._report.files:
        yield from (each.message for each in file.warnings if is_passed_over(each))
        parts = [] if file.verdict is Verdict.REFUSED else list(unfinished(file))
        for part in [each for each in parts if each != "the module"] or parts:
            yield f"the check of {part} is not complete ({file.module or file.file})"


def chosen(items: Iterable[Item], start: str) -> Item:
    """By the start of its id, or of one of its witnesses'."""
    items, prefix = list(items), start.strip().lower()
    matches = [
        item
        for item in items
        if prefix
        and any(id_.startswith(prefix) for id_ in (item.id, *(d.witness.id for d in item.diagnostics if d.witness)))
    ]
    if len(matches) == 1:
        return matches[0]
    listed = ", ".join(f"{item.id[:SHORT_ID]} ({item.title})" for item in (matches or items)[:10]) or "nothing"
    if matches:
        raise ValueError(f"{start!r:.80} starts {len(matches)} ids; give more of one: {listed}")
    raise ValueError(f"no id in this review starts with {start!r:.80}; it has {listed}")
