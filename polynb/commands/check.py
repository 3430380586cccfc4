"""`poly check`"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter
from msgspec.structs import replace

from polynb.commands import flags
from polynb.commands.outcome import Outcome
from polynb.commands.traits import Access, command
from polynb.commands.writing import write_whole
from polynb.diagnostics import Verdict
from polynb.program import Program, Report
from polynb.program.limits import options_from
from polynb.project import load


@command(output="polynb.commands.outputs.report:Checked", agents=Access.READS)
def check(
    path: Annotated[
        Path | None, Parameter(help="A .poly file, a folder or a notebook. By default, the project that you are in.")
    ] = None,
    /,
    *,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    max_states: flags.MaxStates = None,
    timeout: flags.Timeout = None,
    max_memory: flags.MaxMemory = None,
    jobs: flags.Jobs = None,
    cluster: flags.Cluster = None,
    reference: Annotated[
        Literal["auto", "full"], Parameter(help="Whether the reference checker repeats even the largest searches.")
    ] = "auto",
    symmetry: Annotated[
        bool, Parameter(negative=(), help="Search interchangeable instances once for each arrangement.")
    ] = False,
    sample: Annotated[
        str | None, Parameter(metavar="N", help="Take N random walks in place of the search. Never CLEAN.")
    ] = None,
    representatives: Annotated[
        str | None, Parameter(metavar="N", help="Use N values of each opaque type. Too few are never CLEAN.")
    ] = None,
    door: flags.FromDoor,
) -> Outcome:
    """Search every state of a program, and report what breaks."""
    options = options_from(
        max_states=max_states,
        timeout=timeout,
        max_memory=max_memory,
        jobs=jobs,
        cluster=cluster,
        reference=reference,
        symmetry=symmetry,
        sample=sample,
        representatives=representatives,
    )
    found = load(path, project)
    report = Program(found)._check(replace(options, progress=door.progress, keep_spaces=door.shows_pictures))
    return reported(report, json=json, remark=keep_report(report, found.root) if found.root else None)


def reported(report: Report, *, json: bool, remark: str | None = None) -> Outcome:
    return Outcome(
        text=report.to_json() if json else str(report),
        exit_code=report.verdict.exit_code,
        display=None if json else report._display,
        remark=remark,
        refused=report.verdict is Verdict.REFUSED,
        report=report,
    )


def keep_report(report: Report, root: Path) -> str | None:
    """Leave the report where other commands look for it. A read-only project can still be checked."""
    path = root / ".poly" / "report.json"
    try:
        path.parent.mkdir(exist_ok=True)
        write_whole(path, report.to_json() + "\n")
    except OSError as failure:
        return f"{path} was not written: {failure.strerror}"
    return None
