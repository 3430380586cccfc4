"""The review, as callers use it."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self, overload

from msgspec.structs import replace

from polynb.diagnostics import Verdict
from polynb.program import fixing
from polynb.program.display import Forms, in_a_kernel
from polynb.program.report import Diagnostic, Report
from polynb.program.review import text as words
from polynb.program.review.cell_output import left_in_cell
from polynb.program.review.items import SHORT_ID, Item, chosen, gaps_of, items_of, with_notes
from polynb.program.review.notes import NOTES_FILE, FiledNotes, Kind, Note, Notes, checked_text, note_from
from polynb.program.review.signing import Signatures, Told
from polynb.program.review.sources import Sources, documents_of, is_running_cell
from polynb.project.outline import module_name
from polynb.trust.errors import Refusal
from polynb.trust.files import create_file, file_stem
from polynb.trust.people import now
from polynb.views.text import verdict_lines
from polynb.views.words import counted, visible

if TYPE_CHECKING:
    from polynb.diagnostics import Fix
    from polynb.trust.home import Folder

Which = Item | Diagnostic | str | int

_STALE = "the source has changed since this check; check again"
_KEPT = {
    "project": f"Notes are kept in {NOTES_FILE}, which belongs under version control.",
    "notebook": "Notes are kept in this notebook when you save it. `poly review --import` brings them to a project.",
    "memory": "This program has no file, so notes last only as long as this object.",
}
# A cell that is run again makes a new report, and the notes must follow.
_OF_THIS_KERNEL = Notes()


class Review(Sequence[Item]):
    """Made by `Report.review`. Each call takes an item, its index, or the start of its id."""

    def __init__(
        self,
        report: Report,
        sources: Sources,
        *,
        reviewer: str = "",
        anchor: Folder | None = None,
        told: Mapping[str, Told] | None = None,
    ) -> None:
        self.report, self.reviewer = report, checked_text("reviewer", reviewer)
        self.previous: Report | None = None
        self._sources, self._anchor, self._told = sources, anchor, told
        self._found = items_of(report)
        self.kept: Literal["project", "notebook", "memory"]
        self._store: Notes
        if home := sources.home:
            self.kept, self._store = "project", FiledNotes(home)
        elif sources.copy:
            self.kept, self._store = "notebook", Notes()
        else:
            self.kept, self._store = ("notebook", _OF_THIS_KERNEL) if in_a_kernel() else ("memory", Notes())

    @property
    def items(self) -> tuple[Item, ...]:
        """Errors, findings, what was cut short, and last the notes whose finding is gone."""
        signatures, gaps = self._signatures(), self.gaps
        refused = "the program has errors, which come first" * (self.report.verdict is Verdict.REFUSED)
        hindrance = _STALE if _STALE in gaps else refused
        items = [replace(signatures.judged(each, hindrance), cannot_fix=self._cannot_fix(each)) for each in self._found]
        return tuple(with_notes(items, self.notes, complete=self.complete))

    @property
    def gaps(self) -> tuple[str, ...]:
        """What the check does not vouch for, beyond the items of kind `unsearched`."""
        stale = self.report.stale or self._sources.has_changed(self.report._project)
        return (*[_STALE] * stale, *map(visible, gaps_of(self.report)))

    @property
    def complete(self) -> bool:
        """Whether the check finished on the sources as they are, so that there is no finding but those listed."""
        return not self.gaps and all(each.kind == "finding" for each in self._found)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Oldest first. Those on other programs of the same folder or kernel are left out."""
        notes = self._store.read()
        others = {note.module for note in notes} - {"", *self._digests()}
        if others and self._store is not _OF_THIS_KERNEL:
            others &= self._sources.modules_at_home()
        return tuple(note for note in notes if note.module not in others)

    @property
    def summary(self) -> str:
        return words.summary(self.items, self.gaps)

    @property
    def kept_words(self) -> str:
        return _KEPT[self.kept]

    @property
    def people(self) -> tuple[str, ...]:
        """The ids of the keys that may sign."""
        manifest = self._signatures().manifest
        return tuple(each.key_id for each in manifest.rings.people) if manifest else ()

    def note(self, item: Which, text: str, *, by: str | None = None) -> Note:
        """Writes a note. It follows the finding across edits, and is kept when the finding is gone."""
        if not checked_text("text", text):
            raise ValueError("the note is empty")
        return self._write(self[item], "note", text, by)

    def recommend(self, item: Which, what: Literal["accept", "fix"], text: str = "", *, by: str | None = None) -> Note:
        """Says what should be done. It signs nothing, and takes the place of the same reviewer's last word."""
        if what not in ("accept", "fix"):
            raise ValueError(f'a recommendation is "accept" or "fix", not {what!r:.80}')
        found = self[item]
        if what == "accept" and found.kind != "finding":
            raise Refusal(found.cannot_sign)
        return self._write(found, what, text, by)

    def fix(self, item: Which, fix: Fix | str | None = None, value: str | None = None) -> Self:
        """Applies a fix, given by its name or id if there are several, and checks again."""
        found = self[item]
        if found.cannot_fix:
            raise Refusal(found.cannot_fix)
        picked = fixing.chosen(fix, found.fixes)
        self._sources.fix(self.report._project, picked, value)
        if self._sources.copy:
            self._write(found, "applied", f"{picked.title}{f' ({value})' if value else ''}", None)
        return self.check()

    def check(self) -> Self:
        """Reads the sources again, and checks them within the limits of the first check."""
        from polynb.cluster import ClusterError
        from polynb.program.program import Program

        try:
            report = Program(self._sources.current(), cells=self.report._cells)._check(self.report._options)
        except ClusterError as error:
            raise Refusal(
                f"the sources were not checked again, since the first check's cluster is needed: {error}"
            ) from None
        self.previous, self.report, self._found = self.report, report, items_of(report)
        return self

    def test(self, item: Which, path: Folder | None = None) -> str:
        """A pytest file that fails until the finding is fixed. It names the program relative to `path`, its own."""
        found, project = self[item], self.report._project
        if not found.has_test:
            raise Refusal(f"{found.title} is not a finding of a program that compiles, so it has no test")
        target, program = self._test_file(found, path), None
        if self._sources.copy:  # the test is meant to be taken home, and put beside the real sources
            program = target.parent if project.name else target.parent / documents_of(project)[0].label
        return found.diagnostics[0].to_test(target, program=program)

    def export_test(self, item: Which, path: Folder | None = None) -> Path:
        """Writes `test(item)`, by default beside the notes. It never overwrites."""
        target, content = self._test_file(self[item], path), self.test(item, path).encode()
        if not (target.is_file() and target.read_bytes() == content):
            create_file(target, content)
        return target

    def signing(self, item: Which) -> tuple[tuple[str, str], ...]:
        """What a signature would cover, as labels and values."""
        found = self[item]
        return (
            ("Finding", found.title),
            ("Id", found.id),
            ("Module", found.module),
            ("Digest", found.digest),
            ("Holds", f"until {found.module} is edited"),
        )

    def sign(self, item: Which, *, by: str | None = None, key: Folder | None = None) -> Self:
        """Signs an acceptance with a person's key, as `poly accept` does."""
        from polynb.admission.signing import accept

        found, manifest = self[item], self._signatures().manifest
        if found.cannot_sign or manifest is None:
            raise Refusal(f"nothing was signed: {found.cannot_sign}")
        accept(manifest, found.id, by=by, key=key, report=json.loads(self.report.to_json()))
        return self

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    @overload
    def __getitem__(self, which: Which) -> Item: ...
    @overload
    def __getitem__(self, which: slice) -> tuple[Item, ...]: ...
    def __getitem__(self, which: Which | slice) -> Item | tuple[Item, ...]:
        if isinstance(which, slice):
            return self.items[which]
        if isinstance(which, int):
            if not -len(items := self.items) <= which < len(items):
                raise IndexError(f"this review has {counted(len(items), 'item')}, so none has the index {which}")
            return items[which]
        if isinstance(which, Diagnostic):
            which = next((each.id for each in self._found if which in each.diagnostics), which.id or "")
        if not isinstance(which, Item | str):
            raise TypeError(f"give an item, its index or the start of its id, not {which!r:.80}")
        return chosen(self.items, which if isinstance(which, str) else which.id)

    def __str__(self) -> str:
        items, gaps = self.items, self.gaps
        lines = [line for item in items for line in words.item_lines(item)]
        lines += (f"not covered: {gap}" for gap in gaps)
        return "\n".join([*lines, f"review: {words.summary(items, gaps)}", *verdict_lines(self.report._data(0))])

    def __repr__(self) -> str:
        return f"<Review: {self.summary}>"

    def _repr_mimebundle_(self, **_: object) -> Forms | tuple[Forms, Forms]:
        from polynb.program.review.view import output

        return output(self).for_ipython()

    def _restore(self, records: Iterable[Any]) -> None:
        """Takes the notes that a notebook has kept. What is no note stays there, and `--import` reports it."""
        notes = []
        for record in records:
            try:
                notes.append(note_from(record))
            except ValueError:
                continue
        self._store.add(map(self._placed, notes))

    def _placed(self, note: Note) -> Note:
        found = next((each for each in self._found if each.id == note.finding), None)
        return replace(note, title=found.title, module=found.module) if found else note

    def _cell(self, item: Which) -> bool:
        return any(is_running_cell(each._document) for each in self[item].diagnostics)

    def _write(self, item: Item, kind: Kind, text: str, by: str | None) -> Note:
        author = checked_text("by", self.reviewer if by is None else by)
        note = Note(item.id, kind, checked_text("text", text), author, item.title, item.module, item.digest, now())
        self._store.add([note])
        return left_in_cell(note) if self.kept == "notebook" else note

    def _test_file(self, item: Item, path: Folder | None) -> Path:
        name = f"test_{file_stem(item.module).replace('.', '_')}_{item.id[:SHORT_ID]}.py"
        return (self._sources.home or Path()) / name if path is None else Path(path).expanduser()

    def _digests(self) -> dict[str, str]:
        """By module. One that does not parse has a name still, and no digest."""
        named = {module_name(each.text) or "": "" for each in documents_of(self.report._project)}
        return named | {file.module: file.module_digest or "" for file in self.report._report.files if file.module}

    def _signatures(self) -> Signatures:
        return Signatures(self._sources.root, self._anchor, self._told)

    def _cannot_fix(self, item: Item) -> str:
        if not item.fixes:
            return "there is no typed fix for this; edit the source, and check again"
        return self._sources.cannot_fix(fixing.document_of(self.report._project, item.fixes[0]))
