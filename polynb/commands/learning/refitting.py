"""`poly verdict` and `poly refit`"""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.operating.opening import Db
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.signing.shared import By, Key, said
from polynb.commands.traits import command
from polynb.program.display import Output
from polynb.trust.addresses import address_of


@command(output="polynb.commands.outputs.refitting:Judged")
def verdict(
    event: Annotated[
        str | None, Parameter(help="The start of an answer's event id. Without it, the recorded answers are listed.")
    ] = None,
    /,
    *,
    as_: Annotated[Literal["right", "wrong"] | None, Parameter(name="--as", help="What the answer was.")] = None,
    decision: Annotated[str | None, Parameter(metavar="NAME", help="List only the answers to this decision.")] = None,
    model: Annotated[str | None, Parameter(metavar="NAME", help="List only the answers of this model.")] = None,
    db: Db = None,
    by: By = None,
    key: Key = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Sign that a model's recorded answer was right or wrong, or list the answers."""
    from polynb.learn import judging
    from polynb.trust.manifest import find_manifest

    store = None if db is None else address_of(db)
    if event is None and as_ is None:
        found = judging.answers(store, decision=decision, model=model, project=project)
        return said(str(found).split("\n"), json, answers=list(found), notes=found.notes)
    if event is None or as_ is None:
        raise UsageError("a verdict needs an event's id, and --as right or --as wrong; `poly verdict` lists the ids")
    if decision is not None or model is not None:
        raise UsageError("--decision and --model narrow the list, and do not go with an event's id")
    answer, file, signed = judging.judge(find_manifest(project), event, as_, store, by, key)
    lines = [f"{signed.record.by} says {as_}: {judging.described(answer)}", f"wrote {file}"]
    return said(lines, json, answer=answer, record=signed.record, file=file)


@command(output="polynb.commands.outputs.refitting:Refitted")
def refit(
    *,
    decision: Annotated[str, Parameter(metavar="NAME", help="The decision, as NAME or MODULE.MACHINE.NAME.")],
    model: Annotated[str, Parameter(metavar="NAME", help="The model whose answers are fitted.")],
    map: Annotated[Path, Parameter(metavar="OLD", help="The calibration file that is in force.")],
    out: Annotated[Path, Parameter(metavar="NEW", help="The file to write. It must not exist.")],
    db: Db = None,
    by: By = None,
    key: Key = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Fit a new calibration file to the verdicts on a model's answers, and sign it."""
    from polynb.learn import refitting
    from polynb.learning.refits import record_path

    store = None if db is None else address_of(db)
    result = refitting.refit(decision, model, map=map, out=out, store=store, by=by, key=key, project=project)
    done = result._refitted
    outcome = said(
        [*str(result).split("\n"), f"wrote {out} and {record_path(out)}"],
        json,
        file=out,
        version=done.version,
        points=done.points,
        verdicts=done.verdicts,
        error=dict(zip(("before", "heldOut", "asFitted"), (each.error for each in done.measures), strict=True)),
        cautions=done.cautions,
        ignored=done.ignored,
        record=done.record,
    )
    return outcome if json else Outcome(outcome.text, display=lambda: Output(result._repr_mimebundle_(), {}))
