"""`poly admit`"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter
from msgspec.structs import replace

from polynb.commands import flags
from polynb.commands.outcome import Outcome
from polynb.commands.traits import Access, command
from polynb.diagnostics import Verdict
from polynb.program.limits import options_from
from polynb.trust.errors import Refusal
from polynb.views.json_report import json_text

if TYPE_CHECKING:
    from polynb.program.admitting import Admission
    from polynb.trust.manifest import Manifest


@command(output="polynb.commands.outputs.admitting:Admitted", agents=Access.REPLACES)
def admit(
    *,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    max_states: flags.MaxStates = None,
    timeout: flags.Timeout = None,
    max_memory: flags.MaxMemory = None,
    jobs: flags.Jobs = None,
    cluster: flags.Cluster = None,
    symmetry: Annotated[
        bool, Parameter(negative=(), help="Search interchangeable instances once for each arrangement.")
    ] = False,
    door: flags.FromDoor,
) -> Outcome:
    """Check the project afresh, and write its build and its certificate, or name each step that remains."""
    from polynb.program.admitting import admission
    from polynb.trust.manifest import find_manifest

    options = options_from(
        max_states=max_states, timeout=timeout, max_memory=max_memory, jobs=jobs, cluster=cluster, symmetry=symmetry
    )
    manifest = find_manifest(project)
    if door.agent:
        _refuse_production(manifest)
    root = Path(os.path.relpath(manifest.root))
    result = admission(root, None, replace(options, progress=door.progress))
    exit_code = 0 if result else Verdict.REFUSED.exit_code
    if json:
        return Outcome(json_text({"exit": exit_code, **_fields(result)}), exit_code, refused=not result)
    if result.certificate:
        folder = root / ".poly"
        last = f"\n\nwrote {folder / 'build'} and {folder / 'certificate.json'} ({result.certificate.digest})"
        last += "\nRestart each process that runs this project: it keeps what it loaded."
    else:
        last = f"\nRun these in {root}." * (project is not None and any(step.command for step in result.steps))
    return Outcome(f"{result}{last}", exit_code, result._display, refused=not result)


def _refuse_production(manifest: "Manifest") -> None:
    """No record of a person's covers a machine or a handler, so admission is the one say that they have in those."""
    from polynb.trust.anchor import find_anchor

    if (anchor := find_anchor(manifest)) and anchor.production:
        raise Refusal("this project's anchor is marked production, so a person has to run `poly admit`")


def _fields(result: "Admission") -> dict[str, Any]:
    steps = [
        {"code": step.code, "name": step.code and step.code.name, "message": step.message, "command": step.command}
        for step in result.steps
    ]
    certificate = result.certificate and result.certificate.to_dict()
    return {
        "verdict": certificate["verdict"] if certificate else Verdict.REFUSED,
        "admitted": bool(result),
        "steps": steps,
        "digest": result.certificate and result.certificate.digest,
        "certificate": certificate,
    }
