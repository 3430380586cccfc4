"""`poly explain`"""

from typing import Annotated

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.traits import Access, command
from polynb.diagnostics import Code, did_you_mean
from polynb.program.display import Output
from polynb.views.json_report import json_text


@command(output="polynb.commands.outputs.checking:Explained", agents=Access.READS)
def explain(
    code: Annotated[str, Parameter(help="A code or its name: PL3201, DEADLOCK.")],
    /,
    *,
    json: flags.Json = False,
    project: Annotated[flags.ProjectRoot, Parameter(show=False)] = None,
    door: flags.FromDoor,
) -> Outcome:
    """Say what a diagnostic code means, and what to do about it."""
    from polynb.diagnostics import explanations
    from polynb.views.explanation import explanation_html, explanation_json, explanation_text

    explanation = explanations.explain(_find(code))
    if json:
        return Outcome(json_text(explanation_json(explanation)))
    text = explanation_text(explanation)
    return Outcome(text, display=lambda: Output({"text/plain": text, "text/html": explanation_html(explanation)}, {}))


def _find(written: str) -> Code:
    codes = {spelling: code for code in Code for spelling in (code.value, code.value[2:], code.name)}
    wanted = written.strip().upper().replace("-", "_").replace(" ", "_")
    if wanted not in codes:
        hint = did_you_mean(wanted, [spelling for spelling in codes if not spelling.isdigit()])
        raise UsageError(f"there is no code {written!r}; {hint or 'a code looks like PL3201 or DEADLOCK'}")
    return codes[wanted]
