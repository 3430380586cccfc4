"""`poly fix`"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter
from msgspec import Struct
from msgspec.structs import replace

from polynb.commands import flags
from polynb.commands.check import reported
from polynb.commands.outcome import Door, Outcome, UsageError
from polynb.commands.traits import Access, command
from polynb.diagnostics import Fix, Verdict
from polynb.diagnostics.fix import FIXABLE
from polynb.program import Program, Report
from polynb.program.checking import compile_documents
from polynb.program.limits import options_from
from polynb.project import Origin, Place, Project, load
from polynb.project.manifest import enclosing_root
from polynb.trust.errors import Refusal
from polynb.views.json_report import json_text
from polynb.views.text import fix_text
from polynb.views.words import visible


class Offer(Struct, frozen=True):
    """The fixes of one diagnostic."""

    place: str
    code: str
    name: str
    subject: str
    fixes: tuple[Fix, ...]


class Offers(Struct, frozen=True):
    verdict: Verdict  # of the check that offers them
    offers: tuple[Offer, ...]


class Fixed(Struct, frozen=True):
    fix: str
    title: str
    written: bool
    files: tuple[str, ...]
    diff: str


@command(output=Offers | Fixed, agents=Access.REPLACES)
def fix(
    id: Annotated[
        str | None, Parameter(help="The id of a fix, the start of one, or its name. With none, the fixes are listed.")
    ] = None,
    path: Annotated[
        Path | None,
        Parameter(help="A .poly file, a folder or a notebook to check. By default, the last report is read."),
    ] = None,
    /,
    *,
    window: Annotated[
        str | None, Parameter(metavar="TIME", help="For declare-idempotent: how long the target keeps a key, as 24h.")
    ] = None,
    header: Annotated[
        str | None, Parameter(metavar="NAME", help="For declare-idempotent: the key's header, if not Idempotency-Key.")
    ] = None,
    effect_class: Annotated[
        str | None,
        Parameter(
            name="--class", metavar="CLASS", help="For declare-class: none, reversible, compensable or irreversible."
        ),
    ] = None,
    dry_run: Annotated[
        bool, Parameter(negative="", show_default=False, help="Show the diff, and write nothing.")
    ] = False,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    max_states: flags.MaxStates = None,
    timeout: flags.Timeout = None,
    max_memory: flags.MaxMemory = None,
    door: flags.FromDoor,
) -> Outcome:
    """Apply one of the fixes that a check offered, or list them. Check again afterwards."""
    from polynb.fixes import BadChoice
    from polynb.program import fixing

    if id is not None and not id.strip():
        raise UsageError("the id is empty; `poly fix` lists the fixes")
    if id is not None and _is_path(id, door):
        if path is not None:
            raise UsageError("the id comes first: `poly fix ID PATH`")
        path, id = Path(id), None
    values = {"window": window, "class": effect_class}
    if id is None and any(each is not None for each in (*values.values(), header)):
        raise UsageError("give the id of the fix; `poly fix` lists them")
    limits = options_from(max_states=max_states, timeout=timeout, max_memory=max_memory)
    found = load(path, project)
    listed = _recalled(found, id) if path is None else None
    if listed is None:
        report = Program(found)._check(replace(limits, progress=door.progress))
        if any(each.faults for each in found.documents):
            return reported(report, json=json)
        listed = Offers(report.verdict, _offered(report))
    if id is None:
        return Outcome(json_text(msgspec.to_builtins(listed)) if json else _listing(listed))
    wanted = fixing.chosen(id, (each for offer in listed.offers for each in offer.fixes))
    for flag in (flag for flag, value in values.items() if value is not None and flag != wanted.needs):
        raise UsageError(f"{wanted.name} takes no --{flag}")
    try:
        changed = fixing.rewrites(found, wanted, values.get(wanted.needs or ""), header)
    except BadChoice as bad:
        raise UsageError(f"--{bad.wanted}: {bad}") from bad
    here = (project or enclosing_root(Path()) or Path()).resolve()
    for each in (each for each in changed if door.agent and not each.path.resolve().is_relative_to(here)):
        raise UsageError(f"{each.path} lies outside the project, so nothing was changed")
    if not dry_run:
        fixing.written(changed)
    files, diff = tuple(str(each.path) for each in changed), "\n".join(each.diff for each in changed)
    if json:
        return Outcome(json_text(msgspec.to_builtins(Fixed(wanted.id, wanted.title, not dry_run, files, diff))))
    done = [] if dry_run else [f"applied {wanted.id} to {', '.join(files)}; check it again"]
    lines = ("\t".join(map(visible, line.split("\t"))) for line in [*diff.split("\n"), *done])
    return Outcome("\n".join(lines))


def _is_path(word: str, door: Door) -> bool:
    """`poly fix FILE` lists that file's fixes. An agent gives each argument by name."""
    if door.agent or any(word.partition("@")[0] in names for names in FIXABLE.values()):
        return False
    return os.path.exists(word) or word.endswith((".poly", ".ipynb")) or os.sep in word


def _offered(report: Report) -> tuple[Offer, ...]:
    return tuple(
        Offer(str(each._document.place(each._entry.span.line)), each.code, each.code.name, each.subject, each.fixes)
        for each in report.diagnostics
        if each.code and each.fixes
    )


def _recalled(project: Project, id: str | None) -> Offers | None:
    """From the project's last report, if that has the very id, or is of the whole project as it is now."""
    if project.root is None or not os.path.exists(path := project.root / ".poly" / "report.json"):
        return None
    try:
        report = msgspec.json.decode(path.read_bytes())["report"]
        files = report.get("files", [report])
        saved = Offers(Verdict(report["verdict"]), tuple(offer for file in files for offer in _offers_in(file)))
        digests = {file.get("moduleDigest") for file in files}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as broken:
        raise Refusal(f"{path} cannot be read as a report; `poly check` writes it again") from broken
    if any(each.id == id for offer in saved.offers for each in offer.fixes):
        return saved
    if None in digests or any(each.faults for each in project.documents):
        return None
    return saved if digests == {unit.digest for unit in compile_documents(project.documents).units} else None


def _offers_in(file: Any) -> Iterator[Offer]:
    for holder in (file, *file["machines"], *file.get("configurations", ())):
        for each in (each for each in holder["diagnostics"] if each.get("fixes")):
            place = Place(Origin(file["file"], each["at"].get("cell")), each["at"]["line"])
            yield msgspec.convert({"subject": "", **each, "place": str(place)}, Offer)


def _listing(listed: Offers) -> str:
    lines = []
    for offer in listed.offers:
        lines.append(visible(f"{offer.place}  {offer.code} {offer.name}  {offer.subject}").rstrip())
        lines += (f"  {fix_text(each)}" for each in offer.fixes)
    return "\n".join(lines) or f"no fix is on offer; the verdict of `poly check` is {listed.verdict}"
