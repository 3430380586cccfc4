"""`poly propose`"""

from pathlib import Path
from typing import Annotated, Any

import msgspec
from cyclopts import Parameter
from msgspec import Struct

from polynb.commands import flags
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.traits import Access, Mark, command
from polynb.trust.addresses import address_of
from polynb.views.json_report import json_text
from polynb.views.words import visible


class Proposed(Struct, frozen=True, rename="camel"):
    exit: int
    proposed: bool
    why: str | None
    file: str | None
    evidence_file: str | None
    evidence: dict[str, Any] | None


@command(output=Proposed, agents=Access.ADDS)
def propose(
    *,
    step: Annotated[str, Parameter(metavar="NAME", help="The step that the routine ends in.")],
    transcripts: Annotated[
        Path | None, Parameter(metavar="DIR", help="A folder of .jsonl files, each line {session, step, ok}.")
    ] = None,
    runs: Annotated[
        str | None, Parameter(metavar="STORE", help="A store, whose effect kinds are the steps."), Mark.STORE
    ] = None,
    out: Annotated[Path, Parameter(metavar="DIR", help="The folder for the draft and its proposals/ folder.")],
    synthetic: Annotated[
        bool, Parameter(negative="", show_default=False, help="The sessions were generated, not recorded in real use.")
    ] = False,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Draft a machine for a routine that an agent repeats, with path properties and the numbers behind them."""
    from polynb.learn import proposing

    if (transcripts is None) == (runs is None):
        raise UsageError("give one of --transcripts and --runs")
    if not step:
        raise UsageError("--step is empty; name the step that the routine ends in")
    store = None if runs is None else address_of(runs)
    proposal = proposing.propose(
        step, transcripts=transcripts, runs=store, out=out, synthetic=synthetic, project=project
    )
    if not json:
        written = [visible(f"wrote {path}") for path in (proposal.path, proposal.evidence_path) if path]
        return Outcome("\n".join([str(proposal), *written]))
    file, evidence_file = (str(path) if path else None for path in (proposal.path, proposal.evidence_path))
    output = Proposed(0, bool(proposal), proposal.why, file, evidence_file, msgspec.to_builtins(proposal._evidence))
    return Outcome(json_text(msgspec.to_builtins(output)))
