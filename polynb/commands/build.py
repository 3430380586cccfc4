"""`poly build`"""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.check import reported
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.traits import command
from polynb.program import Program
from polynb.project import load
from polynb.views.json_report import json_text


@command(output="polynb.commands.outputs.checking:Built")
def build(
    path: Annotated[
        Path | None, Parameter(help="A .poly file, a folder or a notebook. By default, the project that you are in.")
    ] = None,
    /,
    *,
    out: Annotated[Path | None, Parameter(metavar="DIR", help="Where to write. By default, .poly/build.")] = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Write a program's artefacts and its Python types. It searches nothing."""
    from polynb.program.building import NotABuild, lowered, write_build

    found = load(path, project)
    files = lowered(found)
    if not files:
        return reported(Program(found).check(), json=json)
    if out is None and found.root and path is not None and not (path.is_dir() and path.samefile(found.root)):
        raise UsageError(
            "the build of a project holds all of it: leave the path out, or name another folder with --out"
        )
    folder = out or (found.root or Path()) / ".poly" / "build"
    try:
        write_build(folder, files)
    except NotABuild as misuse:
        raise UsageError(str(misuse)) from misuse
    except OSError as failure:
        raise UsageError(f"{folder} was not written: {failure.strerror}") from failure
    if json:
        return Outcome(json_text({"folder": str(folder), "files": list(files)}))
    return Outcome(f"wrote {len(files)} artefacts to {folder}")
