"""`poly mine` and `poly adjudicate`"""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.outcome import Outcome
from polynb.commands.signing.shared import By, Key, said
from polynb.commands.traits import command


@command(output="polynb.commands.outputs.mining:RulesMined")
def mine(
    *,
    traces: Annotated[Path, Parameter(metavar="FILE", help="What `poly export traces` wrote.")],
    out: Annotated[
        Path | None, Parameter(metavar="FILE", help="Where the candidates go. Without it, they are only listed.")
    ] = None,
    synthetic: Annotated[
        bool,
        Parameter(negative="", show_default=False, help="The runs were made up: not for production."),
    ] = False,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Find the rules that exported runs nearly always obey."""
    from polynb.learning.mining import mine_file
    from polynb.views.candidates import mined_text

    mined = mine_file(traces, out, synthetic=synthetic)
    lines = [*mined_text(mined).split("\n"), *[f"wrote {out}"] * (out is not None)]
    counts = {"episodes": mined.episodes, "gapped": mined.gapped}
    return said(lines, json, candidates=mined.candidates, thin=mined.thin, **counts, file=out)


@command(output="polynb.commands.outputs.mining:Adjudicated")
def adjudicate(
    id: Annotated[str, Parameter(help="A candidate's id, or the start of it.")],
    /,
    *,
    candidates: Annotated[Path, Parameter(metavar="FILE", help="What `poly mine` wrote.")],
    verdict: Annotated[Literal["real", "spurious", "defer"], Parameter(help="Only `real` can be promoted.")],
    by: By = None,
    key: Key = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Sign a person's word on a mined rule. It replaces an earlier one."""
    from polynb.learning import adjudications
    from polynb.learning.candidates import find_candidate, read_candidates
    from polynb.trust.manifest import find_manifest
    from polynb.views.candidates import candidate_lines

    manifest = find_manifest(project)
    candidate = find_candidate(read_candidates(candidates).candidates, id)
    record = adjudications.adjudicate(manifest, candidate, verdict, by, key).record
    file = adjudications.adjudication_file(manifest, candidate.id)
    source = [f"  {line}" for line in (candidate.source or "").splitlines()]
    lines = [f"{record.by} signed `{verdict}` on:", *candidate_lines(candidate), *source, f"wrote {file}"]
    return said(lines, json, id=candidate.id, candidate=candidate.digest, word=verdict, record=record, file=file)
