"""A witness as its first state and the changes of each step."""

import sys
from collections.abc import Callable
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from polynb.checker.report import Json, Step, Witness
from polynb.diagnostics import Span
from polynb.project.document import Document
from polynb.views import instances
from polynb.views.casting import Casting, Roles
from polynb.views.explorer import saved, sequences
from polynb.views.explorer.changes import changes
from polynb.views.explorer.why_not import Table, WhyNot
from polynb.views.flow_words import taint_lines
from polynb.views.policy_words import fact_lines
from polynb.views.report_data import fair_groups
from polynb.views.words import clip, input_text, step_remarks, value_text, visible

MOST_STEPS = 2_000
_UNCONSTRAINED = "This witness needs an outcome or a timer that nothing asked for, or a message from another machine."


class Setting(Struct, frozen=True):
    """Where a witness takes place. `roles` is empty for a machine alone."""

    document: Document
    casting: Casting
    roles: Roles

    def file_of(self, step: Step) -> str:
        document = self.casting.document(step.machine)
        return visible(document.label) if document and document.label != self.document.label else ""


def trace_of(
    witness: Witness,
    setting: Setting,
    why_not: WhyNot = lambda _: None,
    graph: saved.Request | None = None,
    index_of: Callable[[dict[str, Json]], int | None] = lambda _: None,
) -> saved.Trace:
    together = instances.is_of_instances(witness)
    kept = _kept(witness)
    moves, refusals = Table[saved.Move](), Table[saved.Refusal]()
    states = [witness.initial, *(witness.trace[index].post for index in kept)]
    # The end is what the reader came for, so it is asked about first, while there is effort to spare.
    refused = [refusals.numbers(why_not(state)) for state in reversed(states)][::-1]
    shown = sequences.shown_states(states) if together else states
    move = _proposal if witness.of_proposals else partial(_joint_move, setting=setting) if together else _move
    steps = tuple(
        saved.Step(
            moves.number(move(witness.trace[index])),
            tuple(
                (path, value if together else saved.spelt(value)) for path, value in changes(shown[row], shown[row + 1])
            ),
            refused[row + 1],
            index - (kept[row - 1] + 1 if row else 0),
            index_of(states[row + 1]) if together and witness.trace[index].result != "cut" else None,
        )
        for row, index in enumerate(kept)
    )
    return saved.Trace(
        witness.id,
        shown[0] if together else saved.spelt(witness.initial),
        moves.items(),
        steps,
        refusals.items(),
        refused[0],
        None if witness.cycle is None else witness.cycle + 1,
        tuple(saved.Fair(visible(group.name), group.status, group.step + 1) for group in fair_groups(witness)),
        (_UNCONSTRAINED,) if witness.environment == "unconstrained" else (),
        tuple(map(visible, witness.delivery)),
        graph,
        sequences.lifelines(witness, setting.roles, setting.casting) if together else (),
        sequences.messages(witness, {index + 1 for index in kept}) if together else (),
        witness.of_proposals,
    )


def lines_of(span: Span | None) -> saved.Lines | None:
    return (span.line, span.end_line) if span else None


def step_input(step: Step) -> str:
    call = clip(input_text(step.action, step.data, step.claims).removesuffix("()"), 300)
    return instances.move_text(step.via, call, step.target).replace(" -> ", " → ") if step.target else call


def _kept(witness: Witness) -> list[int]:
    """A very long witness loses its middle, bar the steps that explain its loop."""
    every = range(witness.length)
    if witness.length <= MOST_STEPS:
        return list(every)
    telling = [group.step for group in witness.fairness] + ([] if witness.cycle is None else [witness.cycle])
    beside = (near for index in telling for near in (index - 1, index) if near in every)
    return sorted({*every[: MOST_STEPS // 4], *beside, *every[MOST_STEPS // 4 - MOST_STEPS :]})


def _joint_move(step: Step, setting: Setting) -> saved.Move:
    if step.target is None:
        return _move(step)
    intents = instances.told_intents(step)
    effects = (
        f"{instances.effect_text(intent)} {value_text(intent['data'])}"
        if "kind" in intent and intent.get("data")
        else instances.effect_text(intent)
        for intent in intents
    )
    return replace(
        _move(step),
        effects=tuple(clip(effect, 300) for effect in effects),
        file=setting.file_of(step),
        target=step.target,
        via=sys.intern(step.via),  # a default is left out by identity, and a cluster's report is a copy
        call=clip(instances.call_text(step.action, step.data), sequences.LONGEST_CALL),
        asides=tuple(number for number, intent in enumerate(intents) if not _is_drawn(intent, step)),
        cascade=tuple(
            saved.Delivery(
                each.source,
                each.target,
                clip(instances.delivery_call(each), sequences.LONGEST_CALL),
                clip(instances.result_text(each), 300),
            )
            for each in step.cascade
        ),
    )


def _is_drawn(intent: dict[str, Json], step: Step) -> bool:
    if instances.TRANSIT not in step.post:
        return False
    if intent["op"] == "spawn":
        return f"{step.target}/{intent['key']}" in step.post.keys() - step.pre.keys()
    return intent["op"] == "send" and intent["to"] in step.post


def _move(step: Step) -> saved.Move:
    effects = (
        f"{remark} {value_text(intent['data'])}" if "kind" in intent and intent.get("data") else remark
        for intent, remark in zip(step.intents, step_remarks(step), strict=False)
    )
    return saved.Move(
        step_input(step),
        "stutter" if step.action.startswith("(") else sys.intern(step.result),
        visible(clip(step.reason or "", 300)),
        tuple(clip(effect, 300) for effect in effects),
        lines_of(step.handler),
        step.refused_at.line if step.refused_at else 0,
        notes=tuple(clip(line, 300) for line in taint_lines(step)),
    )


def _proposal(step: Step) -> saved.Move:
    return saved.Move(
        visible(clip(step.action, 300)),
        effects=tuple(clip(fact, 300) for fact in fact_lines(step)),
        notes=(visible(clip(step.reason, 300)),) if step.reason else (),
    )
