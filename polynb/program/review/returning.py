"""Brings reviewers' notebooks home, and keeps one that is not yet home from being overwritten."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from polynb.program.review.notes import Note, merged
from polynb.program.review.reading import Returned
from polynb.program.review.review import Review
from polynb.trust.errors import Refusal
from polynb.trust.people import now
from polynb.views.words import counted


class Imported(Struct, frozen=True):
    file: str
    new: int
    known: int
    changed: list[str] | None  # the modules edited here since the notebook was written, if it says how they were
    edited: list[str]  # the files whose copy the reviewer edited
    skipped: list[str]


def bring_home(review: Review, paths: Sequence[Path]) -> list[Imported]:
    """Each notebook is read before anything is written, so one that is refused leaves the notes as they were."""
    if review.kept != "project":
        raise Refusal("notes are imported into a project, or beside a file; give the path of one")
    digests = review._digests()
    kept, imported = review._store.read(), []
    for path in paths:
        returned = Returned(path, review._found)
        then = returned.written
        same_name = then and then.name and then.name == review.report._project.name
        if then and then.modules and not same_name and not then.modules.keys() & digests.keys():
            raise Refusal(f"{path} is a review of {', '.join(then.modules)}, and this program has no such module")
        notes = _notes_of(returned, review, kept)
        before, kept = kept, merged(kept, notes)
        new = len(set(kept) - set(before))
        changed = [name for name, digest in then.modules.items() if digests.get(name) != digest] if then else None
        known = len({note.key for note in (*returned.notes, *returned.typed)}) - new
        imported.append(Imported(str(path), new, known, changed, returned.edited, returned.skipped))
    review._store.add(kept)
    return imported


def is_review_notebook(path: Path) -> bool:
    try:
        return path.suffix == ".ipynb" and Returned(path, ()).written is not None
    except Refusal:
        return False


def require_nothing_lost(review: Review, path: Path) -> None:
    """Only a review notebook is replaced, and only when all that was added to it is at home."""
    keep = "choose another name, or delete it"
    try:
        returned = Returned(path, review._found)
    except Refusal as refusal:
        raise Refusal(f"{refusal.message}; it was not replaced: {keep}") from None
    if returned.written is None:
        raise Refusal(f"{path} is not a notebook that `poly review` wrote, so it was not replaced; {keep}")
    kept = review._store.read()
    if waiting := set(merged(kept, _notes_of(returned, review, kept))) - set(kept):
        held = counted(len(waiting), "note")
        raise Refusal(f"{path} holds {held} not yet imported, so it was not replaced; add --import with that file")
    work = [*returned.skipped, *(f"{each} was edited" for each in (*returned.edited, *returned.other_work))]
    if work:
        raise Refusal(f"{path} holds work that an import does not take ({work[0]}), so it was not replaced; {keep}")


def _notes_of(returned: Returned, review: Review, kept: Sequence[Note]) -> list[Note]:
    """A call that was never run has no time, so it is dated when it first comes home."""
    known, time = {note.key for note in (*kept, *returned.notes)}, now()
    typed = [replace(note, at=time) for note in merged(returned.typed) if note.key not in known]
    return [review._placed(note) for note in (*returned.notes, *typed)]
