"""What a flow search shows: its findings, and what reaches each effect and decision."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Mapping
from math import prod
from typing import cast

from polynb.checker.flow.runs import FlowRun
from polynb.checker.flow.wording import CODES, describe
from polynb.checker.ledger import Ledger
from polynb.checker.report import Arrival, CountRead, LeftToHandler, Witness
from polynb.encoding.flow.tracker import question_of
from polynb.model.flow import class_name, classes_of, source_of
from polynb.model.flow_counts import counted_retrievals
from polynb.model.machines import Effect, Machine
from polynb.model.modules import Model
from polynb.model.plans import title
from polynb.model.types import Bool, Range, Record, Type, Union


def subject_of(model: Model, machine: Machine, name: str, *, alone: bool) -> str:
    return name if alone else f"{title(model, machine)}.{name}"


def report_breaches(run: FlowRun, known: Mapping[str, Ledger] | None) -> set[tuple[str, str]]:
    """`known` has each machine's own ledger, unless this is the search of a machine alone.

    What fails there is not repeated; the code and subject of each such finding are given back.
    """
    model, ledger, flowing = run.model, run.ledger, run.flowing
    dropped = set()
    for question in dict.fromkeys(map(question_of, flowing.breaches)):
        breaches = [each for each in flowing.breaches if question_of(each) == question]
        first, code = breaches[0], CODES[breaches[0].rule]
        subject = subject_of(model, first.machine, first.name, alone=known is None or first.effect is None)
        if known and any(known[each.machine.qualified].failed(code, first.name) for each in breaches):
            dropped.add((code.value, subject))
        elif found := run.path_to(flowing.watchers.by_question[question], subject):
            shown = next(each for each in found[1] if question_of(each.breach) == question)
            machine = shown.breach.machine
            channel = model.module(machine.module).expands
            node = channel.node if channel else shown.breach.node
            is_here = channel in ledger.module.channels or machine.module == ledger.module.name
            message, hint = describe(shown, channel)
            ledger.add(code, subject, node if is_here else ledger.node, message, found[0], subject=subject, hint=hint)
    return dropped


def _was_hit(run: FlowRun, *question: Hashable) -> bool:
    return run.first(run.flowing.watchers.by_question.get(question), [0]) is not None


def levels_seen(run: FlowRun, what: str) -> dict[tuple[str, ...], set[int]]:
    """For each subject of the questions of this sort, the levels that some step gave it."""
    seen: dict[tuple[str, ...], set[int]] = {}
    for question in run.flowing.watchers.by_question:
        if question[0] == what and _was_hit(run, *question):
            seen.setdefault(tuple(map(str, question[1:-1])), set()).add(cast(int, question[-1]))
    return seen


def left_to_handlers(run: FlowRun, machines: Iterable[Machine]) -> Iterator[LeftToHandler]:
    seen = levels_seen(run, "left")
    for machine in machines:
        for effect in machine.effects:
            if level := max(seen.get((machine.qualified, effect.node), [0])):
                audience = class_name(run.model, classes_of(run.model, machine), level - 1)
                yield LeftToHandler(machine.qualified, effect.name, audience, level - 1)


def arrivals(run: FlowRun, machines: Iterable[Machine]) -> Iterator[Arrival]:
    for machine in machines:
        for effect in (*machine.effects, *machine.decisions):
            question = ("arrives", machine.qualified, effect.node)
            levels = range(len(classes_of(run.model, machine)), -1, -1)
            if (level := next((each for each in levels if _was_hit(run, *question, each)), None)) is not None:
                watcher = run.flowing.watchers.by_question[(*question, level)]
                found = run.path_to(watcher, effect.name) if level and effect.answer else None
                yield arrival(run.model, machine, effect, level, found[0] if found else None)


def arrival(model: Model, machine: Machine, effect: Effect, level: int = 0, witness: Witness | None = None) -> Arrival:
    """`level` is 0 for the lowest taint, and otherwise one more than the rank of the class."""
    rank = max(level - 1, 0)
    return Arrival(
        machine.qualified,
        effect.name,
        is_decision=effect.answer is not None,
        audience=class_name(model, classes_of(model, machine), rank),
        tainted=level > 0,
        witness=witness,
        answers=_answers(effect.answer),
        rank=rank,
    )


def _answers(type_: Type | None) -> int | None:
    match type_:
        case Bool():
            return 2
        case Range():
            return type_.high - type_.low + 1
        case Union():
            return len(type_.constructors)
        case Record():
            return prod(_answers(part.type) or 1 for part in type_.parts)
    return None


def counts_read(run: FlowRun, machines: Iterable[Machine]) -> Iterator[CountRead]:
    for machine in machines:
        for effect in counted_retrievals(run.model, machine):
            source = source_of(run.model, machine, effect)
            if source and effect.retrieves and _was_hit(run, "unclaimed", machine.qualified, effect.node):
                yield CountRead(machine.qualified, effect.name, source.audience, (effect.retrieves.limit or 0) + 1)
