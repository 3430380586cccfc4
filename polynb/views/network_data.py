"""Chooses the states of the free, draggable view: the witness's, then those nearest the start."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING

from msgspec import Struct

from polynb.checker.report import Json, Step, Witness
from polynb.views.instances import TIMERS, TRANSIT, edge_text, transit_lines
from polynb.views.words import clip, counted, input_text, is_items, value_text, visible

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace

USUAL_STATES = 2_000
MOST_STATES = 5_000
_MOST_ARROWS = 10_000
_MOST_STEPS_TOLD = 60_000
_MOST_STEPS_TRIED = 1_000_000
_INPUTS_NAMED = 4
_VALUE_LENGTH = 300
_LABEL_LENGTH = 28


class Spot(Struct, frozen=True):
    """A state. Its shortest path comes from `parent`, which is also shown, by the input `via`."""

    index: int
    label: str
    values: tuple[str, ...]
    parent: int | None
    via: str
    terminal: bool
    deadlocked: bool
    violates: tuple[str, ...]
    leads_on: bool  # it has steps to states that are not shown


class Link(Struct, frozen=True):
    source: int
    target: int
    inputs: tuple[str, ...]
    on_witness: bool


class NetworkData(Struct, frozen=True):
    caption: str
    fields: tuple[str, ...]
    spots: tuple[Spot, ...]
    links: tuple[Link, ...]


def network_data(
    space: StateSpace,
    witness: Witness | None,
    by: Sequence[str] = (),
    max_states: int = USUAL_STATES,
    noun: str = "state",
) -> NetworkData:
    """States are labelled by the fields `by`, or by all."""
    walked = [(space.index(step.pre), space.index(step.post)) for step in _accepted(witness)]
    wanted = min(max_states, space.count)
    steps = _steps_from(space, islice(_by_interest(space, walked), wanted))
    shown = sorted(steps) or [0][: space.count]
    spots = tuple(_spot(space, index, by, steps) for index in shown)
    taken = set(walked)
    links = [
        Link(source, target, _named(inputs), (source, target) in taken)
        for source, targets in steps.items()
        for target, inputs in targets.items()
        if target is not None and target in steps
    ]
    # If arrows must go, those of the witness and of the shortest paths stay.
    links.sort(key=lambda link: not (link.on_witness or space.parent(link.target) == link.source))
    count = f"{visible(space.name.rpartition('.')[2])}: showing {len(spots):,} of {counted(space.count, noun)}"
    remarks = [count if space.complete else f"{count} {space.shortfall}"]
    if len(spots) < space.count:
        remarks.append(f"{'the witness first, then ' if walked else ''}those nearest the start")
    if len(steps) < wanted:
        remarks.append(f"{'no more' if steps else 'no arrows'}, as inputs are so many")
    if len(links) > _MOST_ARROWS:
        remarks.append(f"{_MOST_ARROWS:,} of {len(links):,} arrows")
    return NetworkData("; ".join(remarks), _listed(space), spots, tuple(links[:_MOST_ARROWS]))


def _listed(space: StateSpace) -> tuple[str, ...]:
    return (*space.fields, TRANSIT, TIMERS) if space.kind == "configuration" else space.fields


def _accepted(witness: Witness | None) -> list[Step]:
    return [
        step
        for step in (witness.trace if witness else ())
        if step.result == "accepted" or (step.result != "cut" and step.pre != step.post)
    ]


def _by_interest(space: StateSpace, walked: list[tuple[int | None, int | None]]) -> Iterator[int]:
    """Each state once, and after its parent."""
    seen: set[int] = set()
    for state in chain((post for _, post in walked), range(space.count)):
        unseen = []
        while state is not None and state not in seen:
            seen.add(state)
            unseen.append(state)
            state = space.parent(state)
        yield from reversed(unseen)


def _steps_from(space: StateSpace, states: Iterator[int]) -> dict[int, dict[int | None, list[str]]]:
    """For as many states as can be afforded, the inputs that lead to each target."""
    steps: dict[int, dict[int | None, list[str]]] = {}
    told = 0
    for source in islice(states, _MOST_STEPS_TRIED // max(1, space.input_count)):
        if told + space.input_count > _MOST_STEPS_TOLD:
            break
        targets = steps[source] = {}
        for edge in space.edges(source):
            told += 1
            call = clip(input_text(edge.action, edge.data, edge.claims), 120)
            targets.setdefault(edge.target, []).append(edge_text(edge.via, call, edge.instance))
    return steps


def _named(inputs: list[str]) -> tuple[str, ...]:
    more = len(inputs) - _INPUTS_NAMED
    return (*inputs[:_INPUTS_NAMED], *([f"and {more:,} more"] if more > 0 else []))


def _bare(value: Json) -> str:
    """An instance, a map or a record by its values alone, which is all that a label has room for."""
    if isinstance(value, dict) and "$" not in value and not is_items(value):
        return "/".join(map(_bare, value.values()))
    return value_text(value)


def _spot(space: StateSpace, index: int, named: Sequence[str], steps: dict[int, dict[int | None, list[str]]]) -> Spot:
    state = space.state(index)
    values = {field: value_text(state.get(field)) for field in _listed(space)}
    if space.kind == "configuration":
        values[TRANSIT] = ", ".join(transit_lines(state)) or "none"
    parts = [space.value(state, name) for name in named or space.fields if named or name in state]
    label = (" " if space.kind == "configuration" else "/").join(map(_bare, parts))
    marks, parent = space.marks(index), space.parent(index)
    return Spot(
        index,
        label=clip(label, _LABEL_LENGTH),
        values=tuple(clip(values[field], _VALUE_LENGTH) for field in values),
        parent=parent,
        via="" if parent is None else steps[parent][index][0],
        terminal=marks.terminal,
        deadlocked=marks.deadlocked,
        violates=tuple(marks.violates),
        leads_on=index not in steps or any(target not in steps for target in steps[index]),
    )
