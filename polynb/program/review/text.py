"""A review as the command line prints it."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from polynb.program.review.items import SHORT_ID, Item
from polynb.program.review.notes import Note
from polynb.project.document import split_lines
from polynb.views.words import counted, visible


def summary(items: Sequence[Item], gaps: Sequence[str]) -> str:
    kinds = Counter(item.kind for item in items)
    statuses = Counter(item.status for item in items if item.kind == "finding")
    spread = ", ".join(f"{count} {'to ' * (status == 'sign again')}{status}" for status, count in statuses.items())
    parts = [
        counted(kinds["error"], "error") if kinds["error"] else "",
        f"{counted(kinds['finding'], 'finding')} ({spread})" if statuses else "no finding",
        f"notes on {kinds['gone']} no longer found" if kinds["gone"] else "",
        "the check is not complete" if gaps or kinds["unsearched"] else "",
    ]
    return "; ".join(filter(None, parts))


def item_lines(item: Item) -> Iterator[str]:
    yield visible(f"{item.id[:SHORT_ID]}  {item.title}  {item.place}".rstrip() + f"  [{item.status}]")
    for message in dict.fromkeys(each.message for each in item.diagnostics):
        yield f"  {visible(message)}"
    if item.why:
        yield f"  {visible(item.why)}"
    for fix in item.fixes:
        yield visible(f"  fix {fix.id}: {fix.title}")
    for note in item.notes:
        yield from (f"  {line}" for line in note_lines(note, " (before an edit)" * item.predates(note)))


def note_lines(note: Note, aside: str = "") -> Iterator[str]:
    """Each line of a note is marked, so that none can pass for a line of the review's own."""
    yield visible(f"{note.words}{aside}{':' * bool(note.text)}")
    yield from (f"  | {visible(line)}".rstrip() for line in split_lines(note.text) if note.text)
