"""`poly review`"""

from __future__ import annotations

import os
import shlex
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import msgspec
from cyclopts import Parameter
from msgspec import Struct
from msgspec.structs import replace

from polynb.commands import flags
from polynb.commands.check import keep_report, reported
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.scaffold import project_or_cells
from polynb.commands.traits import Access, command
from polynb.commands.writing import write_new, write_whole
from polynb.diagnostics import Verdict
from polynb.program import Program
from polynb.program.limits import options_from
from polynb.project.manifest import enclosing_root
from polynb.trust.errors import Refusal, within
from polynb.views.json_report import json_text
from polynb.views.words import counted, visible

if TYPE_CHECKING:
    from polynb.program.review.items import Item
    from polynb.program.review.returning import Imported
    from polynb.program.review.review import Review


class _Note(Struct, frozen=True, rename="camel"):
    kind: str
    text: str
    by: str
    at: str
    before_an_edit: bool


class _Item(Struct, frozen=True, rename="camel"):
    id: str
    kind: str
    title: str
    module: str
    place: str
    status: str
    why: str
    messages: list[str]
    fixes: list[str]
    notes: list[_Note]
    cannot_sign: str


class _ToSign(Struct, frozen=True):
    id: str
    command: str | None
    remarks: list[str]


class ReviewOutput(Struct, frozen=True, rename="camel"):
    exit: int
    verdict: Verdict
    summary: str
    complete: bool
    items: list[_Item]
    gaps: list[str]
    to_sign: list[_ToSign]
    imported: list[dict[str, Any]]
    wrote: str | None


@command(output=ReviewOutput, agents=Access.REPLACES)
def review(
    path: Annotated[
        Path | None, Parameter(help="A .poly file, a folder or a notebook. By default, the project that you are in.")
    ] = None,
    /,
    *,
    out: Annotated[
        Path | None, Parameter(metavar="FILE", help="Write a notebook for a reviewer, with the sources in it.")
    ] = None,
    import_: Annotated[
        list[Path] | None,
        Parameter(
            name="--import",
            metavar="FILE",
            negative=(),
            help="Bring back the notes of a reviewer's notebook, which is never run. Repeat it for several.",
        ),
    ] = None,
    max_states: flags.MaxStates = None,
    timeout: flags.Timeout = None,
    max_memory: flags.MaxMemory = None,
    symmetry: Annotated[
        bool, Parameter(negative=(), help="Search interchangeable instances once for each arrangement.")
    ] = False,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """List the findings with their notes and acceptances, send them out in a notebook, or bring one back."""
    from polynb.program.review.returning import bring_home, is_review_notebook
    from polynb.program.review.view import output

    if out is not None and out.suffix != ".ipynb":
        raise UsageError(f"--out must be a file whose name ends in .ipynb, not {str(out)!r}")
    options = options_from(max_states=max_states, timeout=timeout, max_memory=max_memory, symmetry=symmetry)
    found = project_or_cells(path, project, door)
    program = Program(found, cells=door.cells)
    report = program._check(replace(options, progress=door.progress, keep_spaces=door.shows_pictures))
    if any(each.faults and not each.text for each in found.documents):
        if path is not None and is_review_notebook(path):
            raise UsageError(f"{path} is a review notebook; to bring its notes back, give it to --import")
        return reported(report, json=json)
    # `poly accept` finds its ids in the last report.
    remark = keep_report(report, found.root) if found.root else None
    state = report.review()
    imported = bring_home(state, import_) if import_ else []
    if out is not None:
        # The import stands even if the notebook is then refused, and the refusal must not hide that.
        new = counted(sum(each.new for each in imported), "new note")
        with within(f"{new} imported") if imported else nullcontext():
            _write(state, out)
    exit_code = Verdict.REFUSED.exit_code if any(each.skipped for each in imported) else 0
    to_sign = list(_to_sign(state))
    if json:
        return Outcome(_json(state, exit_code, to_sign, imported, out), exit_code, remark=remark)
    lines = [line for each in imported for line in _import_lines(each)]
    for each in to_sign:
        lines += [*each.remarks, *([f"  {each.command}"] if each.command else [])]
    lines += [f"wrote {out}"] * (out is not None)
    display = None if lines else lambda: output(state)
    return Outcome("\n".join([str(state), *map(visible, lines)]), exit_code, display, remark)


def _write(state: Review, out: Path) -> None:
    from polynb.program.review.returning import require_nothing_lost
    from polynb.program.review.writing import notebook_text
    from polynb.trust.files import refusing

    # The check may take long, and the notebook may be saved meanwhile, so it is looked at last.
    text = notebook_text(state)
    with refusing(out, "written"):
        if not os.path.lexists(out):
            write_new(out, text)
        elif out.is_file():
            require_nothing_lost(state, out)
            write_whole(out, text)
        else:
            raise Refusal(f"{out} is not a file")


def _to_sign(state: Review) -> Iterator[_ToSign]:
    """Each finding that someone would have accepted, with all that a signer should know first."""
    from polynb.program.review.items import SHORT_ID
    from polynb.program.review.notes import recommendations

    root, here = state._sources.root, enclosing_root(Path.cwd())
    elsewhere = ["--project", str(root)] if root and (here is None or here.resolve() != root.resolve()) else []
    for item in state:
        words = recommendations(item.notes)
        wanted = item.status == "sign again" or any(each.kind == "accept" for each in words)
        if not wanted or item.status in ("accepted", "gone"):
            continue
        said = [f"{each.words}{' (before an edit)' * item.predates(each)}" for each in words]
        said += [item.why] * (item.status == "sign again")
        remarks = [
            f"{item.title}: {'; '.join(said)}",
            *[f"  not signable: {item.cannot_sign}"] * bool(item.cannot_sign),
        ]
        line = shlex.join(["poly", "accept", item.id[:SHORT_ID], *elsewhere])
        yield _ToSign(item.id, None if item.cannot_sign else line, remarks)


def _import_lines(imported: Imported) -> Iterator[str]:
    yield f"{imported.file}: {counted(imported.new, 'new note')}, {imported.known} known already; nothing was signed"
    if imported.changed is None:
        yield "  it does not record its sources, so only each note can tell whether they have changed since"
    elif imported.changed:
        yield f"  the source has changed since this notebook was written: {', '.join(imported.changed)}"
    if imported.edited:
        yield f"  the reviewer edited the notebook's copy of {', '.join(imported.edited)}; that edit was not imported"
    yield from (f"  not imported: {each}" for each in imported.skipped)


def _json(state: Review, exit_code: int, to_sign: list[_ToSign], imported: list[Imported], out: Path | None) -> str:
    whole = ReviewOutput(
        exit_code,
        state.report.verdict,
        state.summary,
        state.complete,
        list(map(_item, state)),
        list(state.gaps),
        to_sign,
        msgspec.to_builtins(imported),
        str(out) if out else None,
    )
    return json_text(msgspec.to_builtins(whole))


def _item(item: Item) -> _Item:
    return _Item(
        item.id,
        item.kind,
        item.title,
        item.module,
        item.place,
        item.status,
        item.why,
        [each.message for each in item.diagnostics],
        [fix.id for fix in item.fixes],
        [_Note(note.kind, note.text, note.by, note.at, item.predates(note)) for note in item.notes],
        item.cannot_sign,
    )
