"""A witness as its first state and the changes of each step."""

from polynb.checker.report import Step, Witness
from polynb.diagnostics import Span
from polynb.views.explorer import saved
from polynb.views.explorer.changes import changes
from polynb.views.explorer.why_not import Table, WhyNot
from polynb.views.words import clip, input_text, step_remarks, value_text, visible

MOST_STEPS = 2_000
_UNCONSTRAINED = "This witness needs an outcome or a timer that nothing asked for, or a message from another machine."


def trace_of(witness: Witness, why_not: WhyNot, graph: saved.Request | None) -> saved.Trace:
    kept = _kept(witness)
    moves, refusals = Table[saved.Move](), Table[saved.Refusal]()
    states = [witness.initial, *(witness.trace[index].post for index in kept)]
    # The end is what the reader came for, so it is asked about first, while there is effort to spare.
    refused = [refusals.numbers(why_not(state)) for state in reversed(states)][::-1]
    steps = tuple(
        saved.Step(
            moves.number(_move(witness.trace[index])),
            tuple((path, saved.spelt(value)) for path, value in changes(states[row], states[row + 1])),
            refused[row + 1],
            index - (kept[row - 1] + 1 if row else 0),
        )
        for row, index in enumerate(kept)
    )
    return saved.Trace(
        witness.id,
        saved.spelt(witness.initial),
        moves.items(),
        steps,
        refusals.items(),
        refused[0],
        None if witness.cycle is None else witness.cycle + 1,
        tuple(saved.Fair(visible(group.name), group.status, group.step + 1) for group in witness.fairness),
        (_UNCONSTRAINED,) if witness.environment == "unconstrained" else (),
        tuple(map(visible, witness.delivery)),
        graph,
    )


def lines_of(span: Span | None) -> saved.Lines | None:
    return (span.line, span.end_line) if span else None


def step_input(step: Step) -> str:
    return clip(input_text(step.action, step.data, step.claims).removesuffix("()"), 300)


def _kept(witness: Witness) -> list[int]:
    """A very long witness loses its middle, bar the steps that explain its loop."""
    every = range(witness.length)
    if witness.length <= MOST_STEPS:
        return list(every)
    telling = [group.step for group in witness.fairness] + ([] if witness.cycle is None else [witness.cycle])
    beside = (near for index in telling for near in (index - 1, index) if near in every)
    return sorted({*every[: MOST_STEPS // 4], *beside, *every[MOST_STEPS // 4 - MOST_STEPS :]})


def _move(step: Step) -> saved.Move:
    effects = (
        f"{remark} {value_text(intent['data'])}" if "kind" in intent and intent.get("data") else remark
        for intent, remark in zip(step.intents, step_remarks(step), strict=False)
    )
    return saved.Move(
        step_input(step),
        "stutter" if step.action.startswith("(") else step.result,
        visible(clip(step.reason or "", 300)),
        tuple(clip(effect, 300) for effect in effects),
        lines_of(step.handler),
        step.refused_at.line if step.refused_at else 0,
    )
