"""Chooses what to show of a state space, as plain data that any renderer can draw."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from polynb.checker.report import Json, Step, Witness
from polynb.views.instances import addresses, edge_text
from polynb.views.words import clip, counted, input_text, value_text

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace

MOST_NODES = 50
# Layout time grows much faster than the arrows do, and so does the reader's.
_MOST_ARROWS = 120
_NEARBY_NODES = 20
# A global state takes several lines, and so do the steps between two.
_MOST_GLOBAL_STATES = 16
_NEARBY_GLOBAL_STATES = 10
_WITNESS_STEPS = 24
_OPENED_NODES = 24
_MOST_FOLDS_TRIED = 4
# Telling an accepted step costs far more than trying a refused one.
_MOST_STEPS_TOLD = 25_000
_MOST_STEPS_TRIED = 200_000
_DATA = re.compile(r"\(.*\)")


class Node(Struct, frozen=True):
    """A state, or in a folded graph a group of states, of which the marks are counts."""

    id: str
    values: dict[str, Json]
    states: int = 1
    initial: bool = False
    terminal: int = 0
    deadlocked: int = 0
    violating: int = 0
    violates: tuple[str, ...] = ()
    on_witness: bool = False
    outside: bool = False  # where a cut step would lead; not a state of the instance
    first: int = 0  # the number of its state, or of a group's first


class Arrow(Struct, frozen=True):
    """All the steps from one node to another."""

    source: str
    target: str
    labels: tuple[str, ...]
    witness_steps: tuple[int, ...] = ()  # from 1
    in_cycle: bool = False
    refused: bool = False  # a witness's rejected or unhandled step


class GraphData(Struct, frozen=True):
    name: str
    view: Literal["whole", "folded", "nearby"]
    fields: tuple[str, ...]
    nodes: tuple[Node, ...]
    arrows: tuple[Arrow, ...]
    shown_states: int
    total_states: int
    complete: bool
    caption: str
    together: bool = False  # its states are global states
    noun: str = "state"


def graph_data(
    space: StateSpace, by: Sequence[str] = (), witness: Witness | None = None, *, may_fold: bool = True
) -> GraphData:
    """Everything if it is small; else the witness and its neighbours, a fold by the control field, or the start."""
    if by:
        return _folded(space, by, witness)
    if space.count <= most_drawn_whole(space):
        return _states(space, witness, space.count)
    if witness is None and may_fold and len(space.fields) > 1:
        folded = _folded(space, by_control(space)[:1], None)
        if len(folded.nodes) > 1:
            return folded
    return _states(space, witness, _NEARBY_NODES if space.kind == "machine" else _NEARBY_GLOBAL_STATES)


def most_drawn_whole(space: StateSpace) -> int:
    return MOST_NODES if space.kind == "machine" else _MOST_GLOBAL_STATES


def of_arrangements(graph: GraphData) -> GraphData:
    """The graph of a search under symmetry, whose caption's first count is of arrangements."""
    caption = re.sub(r"(?<=\d) state", " arrangement", graph.caption, count=1)
    caption += "; an arrangement stands for the states that differ only in which member is which"
    if graph.view == "folded" and any("[" in field for field in graph.fields):
        caption += ", so a fold by one member may lack values that it can take"
    return replace(graph, caption=caption, noun="arrangement")


def by_control(space: StateSpace) -> list[str]:
    """The fields, the likeliest to part the states into a few telling groups first: enums, then numbers, then maps."""

    def rank(value: Json) -> int:
        if isinstance(value, str) or (isinstance(value, dict) and "$" in value):
            return 0
        return 2 if isinstance(value, dict | list) else 1

    initial = space.state(0)
    if space.kind == "machine":
        return sorted(space.fields, key=lambda field: rank(initial[field]))
    # An instance that is no copy tells of the whole configuration, and an address seldom changes.
    ranks = {
        f"{address}.{field}": (value is None or value in space.fields or rank(value) == 2, "[" in address, rank(value))
        for address in addresses(initial)
        for field, value in initial[address].items()
    }
    return sorted(ranks, key=ranks.__getitem__)


def around(space: StateSpace, index: int) -> GraphData:
    """A state, the last few before it on its shortest path, and those soonest after it."""
    before = [index]
    while len(before) < 4 and (parent := space.parent(before[-1])) is not None:
        before.append(parent)
    ahead = [index]
    _expand(space, ahead, _NEARBY_NODES - len(before))
    return _among(space, list(dict.fromkeys([*before, *ahead])), f"around state {index:,}")


def opened(space: StateSpace, within: dict[str, Json], by: Sequence[str] = ()) -> GraphData:
    """The states whose fields equal `within`. Too many are folded again, by `by` or the next field that parts them."""
    where = clip("where " + ", ".join(f"{field} is {value_text(value)}" for field, value in within.items()), 160)
    if by:
        return _folded(space, by, None, within, where)
    members = space.members(within, _OPENED_NODES + 1)
    if len(members) > _OPENED_NODES:
        # A fold by the only field that is left would be the states themselves.
        left = [field for field in by_control(space) if not {field, field.partition(".")[0]} & within.keys()]
        for field in left[: min(len(left) - (space.kind == "machine"), _MOST_FOLDS_TRIED)]:
            folded = _folded(space, [field], None, within, where)
            if len(folded.nodes) > 1:
                return folded
        where = f"the first {where}"
    return _among(space, members[:_OPENED_NODES], where)


def _among(space: StateSpace, chosen: list[int], scope: str) -> GraphData:
    labels, expanded = _expand(space, chosen, len(chosen))
    nodes = [_state_node(space, index, False) for index in sorted(chosen)]
    arrows, left_out = _arrows(labels, (), None, nodes)
    return _graph(space, "nearby", space.fields, nodes, arrows, [scope, left_out, _unexpanded(len(chosen) - expanded)])


def _unexpanded(count: int) -> str:
    return f"arrows out of {counted(count, 'state')} left out, as inputs are so many" if count else ""


def _states(space: StateSpace, witness: Witness | None, room: int) -> GraphData:
    steps = list(enumerate(witness.trace, 1)) if witness else []
    if space.count > room:
        steps = steps[-_WITNESS_STEPS:]
    walked = [(number, step, space.index(step.pre), space.index(step.post)) for number, step in steps]
    on_witness = [index for *_, pre, post in walked for index in (pre, post) if index is not None]
    if witness is not None and not steps:
        on_witness = [0]
    # The witness's end is what the reader came for, so its neighbours are the first to be let in.
    chosen = list(dict.fromkeys([*reversed(on_witness), *(range(space.count) if space.count <= room else ())])) or [0]
    labels, expanded = _expand(space, chosen, room)
    nodes = [_state_node(space, index, index in on_witness) for index in sorted(chosen)]
    taken = []
    for number, step, pre, post in walked:
        if post is None:
            nodes.append(Node(f"x{number}", step.post, states=0, on_witness=True, outside=step.result == "cut"))
        source = f"x{number - 1}" if pre is None else f"s{pre}"
        taken.append((number, step, source, f"x{number}" if post is None else f"s{post}"))
    arrows, left_out = _arrows(labels, taken, witness, nodes)
    whole = len(chosen) == space.count
    scope = "" if whole else "those nearest the start"
    if on_witness and not whole:
        cut_short = witness is not None and len(steps) < witness.length
        scope = f"the witness{f' from step {steps[0][0]:,}' if cut_short else ''} and its neighbours"
    remarks = [scope, left_out, _unexpanded(len(chosen) - expanded)]
    return _graph(space, "whole" if whole else "nearby", space.fields, nodes, arrows, remarks)


def _expand(space: StateSpace, chosen: list[int], room: int) -> tuple[dict[tuple[str, str], list[str]], int]:
    """The labels of the arrows among `chosen`, which grows breadth first to `room`, and how many were expanded."""
    labels: dict[tuple[str, str], list[str]] = {}
    affordable = _MOST_STEPS_TRIED // max(1, space.input_count)
    expanded = told = 0
    while expanded < min(len(chosen), affordable) and told + space.input_count <= _MOST_STEPS_TOLD:
        source = chosen[expanded]
        expanded += 1
        inputs: dict[tuple[int, str, str, str | None], list[Mapping[str, Json]]] = {}
        for edge in space.edges(source):
            told += 1
            if edge.target is not None:
                inputs.setdefault((edge.target, edge.action, edge.via, edge.instance), []).append(edge.data)
        for (target, action, via, instance), data in inputs.items():
            if target not in chosen and len(chosen) < room:
                chosen.append(target)
            if target in chosen:
                labels.setdefault((f"s{source}", f"s{target}"), []).append(
                    edge_text(via, _label(action, data), instance)
                )
    return labels, expanded


def _label(action: str, inputs: Sequence[Mapping[str, Json]]) -> str:
    if not inputs[0]:
        return action
    return input_text(action, inputs[0]) if all(data == inputs[0] for data in inputs) else f"{action}(…)"


def _state_node(space: StateSpace, index: int, on_witness: bool) -> Node:
    marks = space.marks(index)
    return Node(
        f"s{index}",
        space.state(index),
        initial=index == 0,
        terminal=int(marks.terminal),
        deadlocked=int(marks.deadlocked),
        violating=int(bool(marks.violates)),
        violates=tuple(marks.violates),
        on_witness=on_witness,
        first=index,
    )


def _folded(
    space: StateSpace,
    by: Sequence[str],
    witness: Witness | None,
    within: dict[str, Json] | None = None,
    scope: str = "",
) -> GraphData:
    fold = space.fold(by, within, limit=_OPENED_NODES if within else MOST_NODES)

    def group_of(state: dict[str, Json]) -> str | None:
        values = {field: space.value(state, field) for field in by}
        return next((f"g{number}" for number, group in enumerate(fold.groups) if group.values == values), None)

    steps = list(enumerate(witness.trace, 1))[-_WITNESS_STEPS:] if witness else []
    ends = ((number, step, group_of(step.pre), group_of(step.post)) for number, step in steps if step.result != "cut")
    taken = [(number, step, source, target) for number, step, source, target in ends if source and target]
    on_witness = {end for *_, source, target in taken for end in (source, target)}
    nodes = [
        Node(
            f"g{number}",
            group.values,
            states=group.count,
            initial=group.first == 0,
            terminal=group.terminal,
            deadlocked=group.deadlocked,
            violating=group.violating,
            on_witness=f"g{number}" in on_witness,
            first=group.first,
        )
        for number, group in enumerate(fold.groups)
    ]
    labels: dict[tuple[str, str], list[str]] = {}
    shown, unseen = {name.partition(".")[0] for name in by}, ""
    for source_number, target_number, action in fold.edges:
        # Any instance may step without changing those that are folded by, which would put a loop on every group.
        if source_number == target_number and space.kind == "configuration" and action.rpartition("@")[2] not in shown:
            unseen = "other instances' steps within a group left out"
        else:
            labels.setdefault((f"g{source_number}", f"g{target_number}"), []).append(action)
    if space.kind == "configuration":
        labels = {ends: _merging_members(names) for ends, names in labels.items()}
    arrows, left_out = _arrows(labels, taken, witness, nodes)
    groups = counted(fold.total_groups, "group")
    if len(nodes) < fold.total_groups:
        groups += f", of which the first {len(nodes)} are drawn"
    remarks = [scope, f"folded by {', '.join(by)} into {groups}", unseen, left_out]
    return _graph(space, "folded", by, nodes, arrows, remarks)


def _merging_members(labels: list[str]) -> list[str]:
    """One label, with `[*]`, for an action that several members of a group take."""
    alike: dict[str, list[str]] = {}
    for label in labels:
        alike.setdefault(re.sub(r"\[\d+\]", "[*]", label), []).append(label)
    return [merged if members[1:] else members[0] for merged, members in alike.items()]


def _arrows(
    labels: Mapping[tuple[str, str], list[str]],
    taken: Iterable[tuple[int, Step, str, str]],
    witness: Witness | None,
    nodes: Sequence[Node],
) -> tuple[list[Arrow], str]:
    """The arrows to draw, the witness's first, and a remark if there were too many to draw them all."""
    walked: dict[tuple[str, str, bool], list[tuple[int, Step]]] = {}
    for number, step, source, target in taken:
        walked.setdefault((source, target, step.result in ("rejected", "unhandled")), []).append((number, step))
    cycle = witness.cycle if witness else None
    others = dict(labels)
    arrows = []
    for (source, target, refused), steps in walked.items():
        actions = {edge_text(step.via, step.action, step.target) for _, step in steps}
        # A rejected delivery still leaves transit, so it is a step of the graph too.
        beside = [] if refused and source == target else others.pop((source, target), [])
        own = dict.fromkeys(edge_text(step.via, _label(step.action, [step.data]), step.target) for _, step in steps)
        arrows.append(
            Arrow(
                source,
                target,
                (*own, *(label for label in beside if _DATA.sub("", label) not in actions)),
                witness_steps=tuple(number for number, _ in steps),
                in_cycle=cycle is not None and steps[-1][0] > cycle,
                refused=refused,
            )
        )
    # An arrow that first reaches a node goes before the rest, so that leaving some out strands no node.
    reached = {arrow.target for arrow in arrows} | {node.id for node in nodes if node.initial}
    rest: list[Arrow] = []
    for (source, target), names in others.items():
        (rest if target in reached else arrows).append(Arrow(source, target, tuple(names)))
        reached.add(target)
    known = {node.id for node in nodes}
    arrows = [arrow for arrow in (*arrows, *rest) if arrow.source in known and arrow.target in known]
    return arrows[:_MOST_ARROWS], f"{_MOST_ARROWS} of {len(arrows):,} arrows" if len(arrows) > _MOST_ARROWS else ""


def _graph(
    space: StateSpace,
    view: Literal["whole", "folded", "nearby"],
    fields: Sequence[str],
    nodes: Sequence[Node],
    arrows: Sequence[Arrow],
    remarks: Sequence[str],
) -> GraphData:
    shown = sum(node.states for node in nodes)
    name = space.name.rpartition(".")[2]
    count = f"{name}: showing {shown:,} of {counted(space.count, 'state')}"
    caption = "; ".join(filter(None, [count if space.complete else f"{count} {space.shortfall}", *remarks]))
    return GraphData(
        space.name,
        view,
        tuple(fields),
        tuple(nodes),
        tuple(arrows),
        shown,
        space.count,
        space.complete,
        caption,
        space.kind == "configuration",
    )
