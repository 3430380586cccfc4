"""Chooses a fix by its id or name, and applies it to a program or to its files."""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from polynb.diagnostics import Code, Fix, did_you_mean
from polynb.diagnostics.fix import FIXABLE
from polynb.fixes import applied
from polynb.fixes.files import Rewrite, document_of, rewrites
from polynb.project import Document, Place, Project
from polynb.project.document import split_lines
from polynb.project.writing import write_whole
from polynb.trust.errors import Refusal

__all__ = ["apply", "chosen", "document_of", "fixed_project", "rewrites", "written"]

_MOST_LISTED = 12


def chosen(wanted: Fix | str | None, offered: Iterable[Fix]) -> Fix:
    """By its id, the start of its id, or the start of its digest. None will do where there is only one."""
    if isinstance(wanted, Fix):
        return wanted
    if not isinstance(wanted, str | None):
        raise TypeError(f"a fix is given by itself, its id or its name, not by {wanted!r:.80}")
    fixes, start = list({fix.id: fix for fix in offered}.values()), (wanted or "").strip()
    matches = [fix for fix in fixes if fix.id.startswith(start)]
    matches = matches or [fix for fix in fixes if fix.id.partition("@")[2].startswith(start.removeprefix("@"))]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise Refusal(f"{f'`{start}` fits' if start else 'there are'} several fixes; give one of {_listed(matches)}")
    names = [name for each in FIXABLE.values() for name in each]
    on_offer = f"on offer: {_listed(fixes)}" if fixes else "no fix is on offer"
    name, _, digest = start.partition("@")
    if name in names and digest:
        raise Refusal(f"{start} is not offered for the source as it is now; {on_offer}", Code.STALE_FIX)
    guess = None if name in names else did_you_mean(name, names)
    raise Refusal(f"there is no fix `{start}`{f' ({guess})' if guess else ''}; {on_offer}" if start else on_offer)


def _listed(fixes: list[Fix]) -> str:
    return ", ".join(
        [*(f"{fix.id} ({fix.title})" for fix in fixes[:_MOST_LISTED]), *["…"][: len(fixes) > _MOST_LISTED]]
    )


def apply(project: Project, fix: Fix, value: str | None = None, header: str | None = None) -> list[Rewrite]:
    """Writes the fix to the project's files. A refusal leaves them as they were."""
    return written(rewrites(project, fix, value, header))


def written(changed: list[Rewrite]) -> list[Rewrite]:
    for each in changed:
        if not (os.path.isfile(each.path) and os.access(each.path, os.W_OK)):
            raise Refusal(f"{each.path} is read-only, or not a regular file")
    for each in changed:
        try:
            write_whole(each.path, each.text)
        except OSError as failure:
            raise Refusal(f"{each.path} cannot be written: {failure.strerror}") from failure
    return changed


def fixed_project(project: Project, fix: Fix, value: str | None = None, header: str | None = None) -> Project:
    """The project after the fix, in memory."""
    old = document_of(project, fix)
    text = applied(old.text, fix, value, header=header)
    new = replace(old, text=text, places=_places(old, text) if old.places else ())
    documents, apart = ([new if each is old else each for each in part] for part in (project.documents, project.apart))
    return replace(project, documents=tuple(documents), apart=tuple(apart))


def _places(old: Document, text: str) -> tuple[Place, ...]:
    """A new line is placed where the line that it came before is."""
    from difflib import SequenceMatcher

    blocks = SequenceMatcher(None, split_lines(old.text), split_lines(text)).get_opcodes()
    return tuple(
        old.place(first + 1 + min(offset, max(last - first - 1, 0)))
        for _, first, last, new_first, new_last in blocks
        for offset in range(new_last - new_first)
    )
