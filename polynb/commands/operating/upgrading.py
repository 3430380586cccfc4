"""`poly upgrade`"""

from typing import Annotated

from cyclopts import Parameter
from msgspec.structs import replace

from polynb.commands import flags
from polynb.commands.operating.opening import BuildFolder, CertificateFile, Db, TrustFile, opened
from polynb.commands.operating.showing import lines_of
from polynb.commands.outcome import Outcome
from polynb.commands.traits import command
from polynb.diagnostics import Verdict
from polynb.program.limits import options_from
from polynb.views.json_report import json_text


@command(output="polynb.commands.outputs.operating:Upgraded")
def upgrade(
    *,
    dry_run: Annotated[bool, Parameter(negative=(), help="Say what would move, and move nothing.")] = False,
    max_memory: flags.MaxMemory = None,
    db: Db = None,
    build: BuildFolder = None,
    certificate: CertificateFile = None,
    trust: TrustFile = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Move the instances that still fit to the newly admitted build, and list the rest."""
    from polynb.admission.upgrade import upgrade
    from polynb.runtime.journal.report import counted

    options = replace(options_from(max_memory=max_memory), progress=door.progress)
    with opened(project, db, build, certificate, trust, make=False) as (runtime, _, trusted):
        moved, left = upgrade(runtime._kernel, trusted, options, dry_run=dry_run)
    exit_code = (Verdict.FINDINGS if left else Verdict.CLEAN).exit_code
    if json:
        listed = {"moved": moved, "left": [each._asdict() for each in left]}
        return Outcome(json_text({"exit": exit_code, "dryRun": dry_run, **listed}), exit_code)
    lines = [f"stays: {each.instance}  {each.machine}  {each.reason}" for each in left]
    total = f"{'would move' if dry_run else 'moved'} {counted(len(moved), 'instance')}; {len(left):,} left"
    return Outcome(lines_of([*lines, total]), exit_code)
