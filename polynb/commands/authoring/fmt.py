"""`poly fmt`"""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from cyclopts import Parameter
from msgspec import Struct

from polynb.commands import flags
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.traits import Access, command
from polynb.commands.writing import write_whole
from polynb.diagnostics import Verdict
from polynb.project.document import Unusable
from polynb.project.manifest import enclosing_root
from polynb.views.json_report import json_text
from polynb.views.words import counted, visible

if TYPE_CHECKING:
    from polynb.project.formatting import Formatting


class FormattedFile(Struct, frozen=True, omit_defaults=True):
    file: str
    status: Literal["unchanged", "unformatted", "written", "skipped", "refused"]
    text: str | None = None  # without --write and --check
    errors: tuple[str, ...] = ()


class Formatted(Struct, frozen=True):
    verdict: Verdict
    exit: int
    files: tuple[FormattedFile, ...]


@command(output=Formatted, agents=Access.REPLACES)
def fmt(
    paths: Annotated[
        list[Path] | None,
        Parameter(negative="", help=".poly files, folders or notebooks. By default, the project that you are in."),
    ] = None,
    /,
    *,
    write: Annotated[bool, Parameter(negative="", show_default=False, help="Rewrite the files.")] = False,
    check: Annotated[
        bool, Parameter(negative="", show_default=False, help="Only name the files that are not formatted, and exit 1.")
    ] = False,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Lay programs out in the one standard way, keeping their comments and digests, and print the result."""
    if write and check:
        raise UsageError("--write changes files and --check changes none; give one of them")
    here = project or enclosing_root(Path()) or Path()
    files = tuple(
        _done(each, write=write, shows=not (write or check))
        for each in _formattings(paths or [here], within=here if door.agent else None)
    )
    refused, unformatted = any(each.errors for each in files), any(each.status == "unformatted" for each in files)
    verdict = Verdict.REFUSED if refused else Verdict.FINDINGS if check and unformatted else Verdict.CLEAN
    if json:
        text = json_text(msgspec.to_builtins(Formatted(verdict, verdict.exit_code, files)))
        return Outcome(text, verdict.exit_code, refused=refused)
    if write or check:
        return Outcome("\n".join(map(visible, _account(files))), verdict.exit_code, refused=refused)
    # Standard output holds nothing but source, since it may be on its way to a file.
    sources = [f"// ==> {visible(each.file)}\n" * (len(files) > 1) + each.text for each in files if each.text]
    remark = "; ".join(line for each in files for line in _troubles(each))
    return Outcome("\n".join(sources).removesuffix("\n"), verdict.exit_code, remark=remark or None, refused=refused)


def _formattings(paths: list[Path], within: Path | None) -> Iterator["Formatting"]:
    from polynb.project.formatting import files_at, format_file, unusable_file

    found: dict[str, Path] = {}
    for path in paths:
        try:
            for file in files_at(path):
                found.setdefault(os.path.realpath(file), file)
        except Unusable as unusable:
            yield unusable_file(unusable)
    for real, file in found.items():
        if within is not None and not Path(real).is_relative_to(within.resolve()):
            raise UsageError(f"{file} lies outside the project, so nothing was formatted")
    yield from map(format_file, found.values())


def _done(result: "Formatting", *, write: bool, shows: bool) -> FormattedFile:
    file, text = str(result.path), result.shown if shows else None
    errors = []
    for fault in result.faults:
        found = fault.diagnostic
        code = f"{found.code} {found.code.name}  " if found.code else ""
        errors.append(f"{fault.place}  {code}{found.message}" + (f" ({found.hint})" if found.hint else ""))
    if result.content is None:
        status: Literal["skipped", "refused", "unchanged"]
        status = "skipped" if result.embedded else "refused" if errors else "unchanged"
        return FormattedFile(file, status, text, tuple(errors))
    if not write:
        return FormattedFile(file, "unformatted", text, tuple(errors))
    try:
        if not (os.path.isfile(result.path) and os.access(result.path, os.W_OK)):
            return FormattedFile(file, "refused", None, (*errors, f"{file} is read-only, or not a regular file"))
        write_whole(result.path, result.content)
    except OSError as failure:
        return FormattedFile(file, "refused", None, (*errors, f"{file} cannot be written: {failure.strerror}"))
    return FormattedFile(file, "written", None, tuple(errors))


def _troubles(file: FormattedFile) -> list[str]:
    return [f"{file.file} is Python, and is left alone"] if file.status == "skipped" else list(file.errors)


def _account(files: tuple[FormattedFile, ...]) -> Iterator[str]:
    for file in files:
        yield from _troubles(file)
        if file.status in ("written", "unformatted"):
            yield f"formatted {file.file}" if file.status == "written" else f"{file.file} is not formatted"
    words = {
        "written": "formatted",
        "unformatted": "to format with `poly fmt --write`",
        "unchanged": "already formatted",
        "refused": "refused and left untouched",
        "skipped": "left alone",
    }
    tally = {said: sum(file.status == status for file in files) for status, said in words.items()}
    yield ", ".join(f"{counted(number, 'file')} {said}" for said, number in tally.items() if number)
