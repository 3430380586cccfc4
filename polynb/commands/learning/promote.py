"""`poly promote`"""

from pathlib import Path
from typing import Annotated

import msgspec
from cyclopts import Parameter
from msgspec.structs import replace

from polynb.commands import flags
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.signing.shared import By, Key
from polynb.commands.traits import command
from polynb.diagnostics import Severity, Verdict
from polynb.program.limits import options_from
from polynb.views.json_report import json_text


@command(output="polynb.commands.outputs.promoting:Promoted")
def promote(
    id: Annotated[str, Parameter(help="The candidate's id, or the start of it.")],
    /,
    *,
    candidates: Annotated[Path, Parameter(metavar="FILE", help="What `poly mine` wrote.")],
    scope: Annotated[
        str | None, Parameter(help="The scope whose policy takes an obligation. By default, the machine's.")
    ] = None,
    refine: Annotated[
        Path | None, Parameter(metavar="FILE", help="Your own property or obligation, to sign and put in instead.")
    ] = None,
    reason: Annotated[str | None, Parameter(metavar="TEXT", help="Why the rule is refined.")] = None,
    by: By = None,
    key: Key = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    max_states: flags.MaxStates = None,
    timeout: flags.Timeout = None,
    max_memory: flags.MaxMemory = None,
    door: flags.FromDoor,
) -> Outcome:
    """Put a rule that a person signed as real into the source, if the checker proves it."""
    from polynb.learn.promoting import promotion, refinement

    if refine is not None and reason is None:
        raise UsageError("--refine needs --reason, to say why the rule is refined")
    options = replace(
        options_from(max_states=max_states, timeout=timeout, max_memory=max_memory), progress=door.progress
    )
    result = promotion(id, candidates, scope, refinement(refine, reason, by, key), project, None, options)
    severities = {each.severity for each in result.findings}
    if result:
        verdict = Verdict.CLEAN
    elif Severity.ERROR in severities:
        verdict = Verdict.REFUSED
    else:
        verdict = Verdict.FINDINGS if Severity.FINDING in severities else Verdict.INCONCLUSIVE
    entry = result._trial.entry
    fields = {
        "exit": verdict.exit_code,
        "promoted": bool(result),
        "candidate": entry.candidate.id,
        "rule": entry.rule.name,
        "file": entry.file,
        "why": result.why,
        "findings": [each.id for each in result.findings if each.id],
        "steps": [
            {"code": step.code, "name": step.code and step.code.name, "message": step.message, "command": step.command}
            for step in result.steps
        ],
    }
    text = json_text({**fields, "report": msgspec.json.decode(result.report.to_json())}) if json else str(result)
    return Outcome(text, verdict.exit_code, refused=verdict is Verdict.REFUSED)
