"""`poly scaffold`"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from polynb import syntax
from polynb.commands import flags
from polynb.commands.outcome import Door, Outcome
from polynb.commands.traits import Access, command
from polynb.commands.writing import write_new
from polynb.diagnostics import Verdict
from polynb.project import Project, load
from polynb.views.json_report import json_text
from polynb.views.words import visible

if TYPE_CHECKING:
    from polynb.compiler.placeholders import Placeholder

_NOUNS = {"prices": "made-up prices", "calibration": "an identity calibration"}


@command(output="polynb.commands.outputs.checking:Scaffolded", agents=Access.ADDS)
def scaffold(
    path: Annotated[
        Path | None,
        Parameter(help="A .poly file, a folder or a notebook. By default, the notebook or project that you are in."),
    ] = None,
    /,
    *,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Write a placeholder for each missing price and calibration file. It never overwrites."""
    from polynb.compiler.placeholders import placeholders

    found = project_or_cells(path, project, door)
    modules, written, skipped = [], [], []
    for document in (*found.documents, *found.apart):
        module, faults = (None, document.faults) if document.faults else syntax.parse_around_refusals(document.text)
        if module is not None:
            modules.append((module, document.folder or Path()))
        else:
            skipped.append((str(document.place(faults[0].span.line)), f"{faults[0].code} {faults[0].message}"))
    for placeholder in placeholders(modules):
        if obstacle := _write(placeholder, found.root):
            skipped.append((str(placeholder.file.path), obstacle))
        else:
            written.append((str(placeholder.file.path), placeholder.file.kind))
    exit_code = Verdict.REFUSED.exit_code if skipped else 0
    if json:
        files = [{"file": file, "kind": kind} for file, kind in written]
        rest = [{"file": file, "reason": reason} for file, reason in skipped]
        return Outcome(json_text({"exit": exit_code, "written": files, "skipped": rest}), exit_code)
    lines = [f"wrote {file}: {_NOUNS[kind]}" for file, kind in written]
    lines += [f"skipped {file}: {reason}" for file, reason in skipped]
    if written:
        lines.append("These are placeholders: good for checking, not for production.")
    return Outcome("\n".join(map(visible, lines)) or "no price or calibration file is missing", exit_code)


def project_or_cells(path: Path | None, root: Path | None, door: Door) -> Project:
    cells = door.cells() if door.cells and path is None and root is None else None
    return cells if cells and (cells.documents or cells.apart) else load(path, root)


def _write(placeholder: "Placeholder", root: Path | None) -> str | None:
    """Returns why it was not written. A source may come from anyone, so it cannot choose a place beyond its own."""
    file = placeholder.file
    target = Path(file.real)
    try:
        if os.path.lexists(file.path):
            return "a folder, a device or a broken link has this name"
        if not any(target.is_relative_to(os.path.realpath(home)) for home in (file.folder, root) if home):
            return f"it lies outside the {'project' if root else 'folder of its source'}"
        if any(each.name == ".." and not each.is_dir() for each in file.path.parents):
            return "its path leads through a folder that does not exist"
        if placeholder.obstacle is None:
            write_new(target, placeholder.text)
    except OSError as failure:
        return f"it cannot be written: {failure.strerror}"
    except ValueError:
        return "no file can have this name"
    return placeholder.obstacle
