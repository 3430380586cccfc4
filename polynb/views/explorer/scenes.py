"""Graph data, placed and with what a click on each node shows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from polynb.checker.report import Step
from polynb.views.explorer import saved
from polynb.views.explorer.geometry import Box, Link, place
from polynb.views.explorer.labels import arrow_label, node_labels
from polynb.views.explorer.sequences import shown_state
from polynb.views.explorer.traces import Setting, lines_of, step_input
from polynb.views.explorer.why_not import Table, WhyNot
from polynb.views.graph_data import GraphData, Node
from polynb.views.words import counted, width

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace

_MOST_HOPS = 30  # of a path, before the first of its states that is drawn
_BADGE_COLUMNS = 3  # beside a label, for the number of a witness's step


def scene_of(
    space: StateSpace, graph: GraphData, request: saved.Request, why_not: WhyNot, setting: Setting, *, shared: bool
) -> saved.Scene:
    """A `shared` scene serves several witnesses, so any of its arrows may come to carry a step's number."""
    folded = graph.view == "folded"
    states = {} if folded else {node.first: node for node in graph.nodes if node.states}
    parents = {node.id: states[up] for index, node in states.items() if (up := space.parent(index)) in states}
    labels, key = node_labels(graph, parents)
    numbers = {node.id: number for number, node in enumerate(graph.nodes)}
    words = [arrow_label(arrow.labels) for arrow in graph.arrows]
    digits = len(str(max((step for arrow in graph.arrows for step in arrow.witness_steps), default=0)))
    boxes = tuple(_box(node, label, graph) for node, label in zip(graph.nodes, labels, strict=True))
    links = tuple(
        Link(
            numbers[arrow.source],
            numbers[arrow.target],
            max(map(width, lines)) + (_BADGE_COLUMNS + digits if arrow.witness_steps or shared else 1),
            len(lines),
            bool(arrow.witness_steps),
        )
        for arrow, lines in zip(graph.arrows, words, strict=True)
    )
    geometry = place(boxes, links)
    paths, refusals = _Paths(space, setting), Table[saved.Refusal]()
    within = {field: space.value(space.state(request.member), field) for field in request.within}
    nodes = tuple(
        saved.Node(
            (*centre, *box),
            tuple(label),
            (shown_state if graph.together else saved.spelt)(within | node.values if folded else node.values),
            node.first if node.states else None,
            node.states,
            node.initial,
            node.terminal,
            node.deadlocked,
            node.violating,
            node.violates,
            paths.hop(node.first) if node.states and not folded else None,
            refusals.numbers(why_not(node.values)) if node.states and not folded else None,
        )
        for node, label, box, centre in zip(graph.nodes, labels, boxes, geometry.centres, strict=True)
    )
    arrows = tuple(
        saved.Arrow((link.source, link.target), curve, tuple(lines), at, arrow.refused)
        for arrow, link, lines, curve, at in zip(
            graph.arrows, links, words, geometry.curves, geometry.labels, strict=True
        )
    )
    by = graph.fields if folded else ()
    return saved.Scene(
        request,
        graph.caption,
        geometry.size,
        nodes,
        arrows,
        by,
        key,
        tuple(paths.hops),
        refusals.items(),
        graph.together,
        graph.noun,
    )


def _box(node: Node, label: list[str], graph: GraphData) -> Box:
    """Room for the label in 12px type, and under it for a group's count and its marks in 11px."""
    marks = [count for count in (node.terminal, node.deadlocked, node.violating) if count]
    under = [counted(node.states, graph.noun), *(f"{count:,} deadlocked" for count in marks)] * (graph.view == "folded")
    columns = max([7.25 * width(line) for line in label] + [6.4 * len(line) for line in under])
    return Box(round(columns) + 22, 15 * (len(label) + len(under)) + 13)


class _Paths:
    """Shortest paths as a tree, so that what they share is saved once."""

    def __init__(self, space: StateSpace, setting: Setting) -> None:
        self._space, self._setting = space, setting
        self.hops = [saved.Hop(0)]
        self._numbers = {0: 0}

    def hop(self, index: int) -> int:
        way = [index]
        while way[-1] not in self._numbers:
            way.append(self._space.parent(way[-1]) or 0)
        known = self._numbers[way.pop()]
        depth, before = self.hops[known].depth + len(way), known if len(way) <= _MOST_HOPS else None
        for back, state in reversed(list(enumerate(way[:_MOST_HOPS]))):
            step = self._arrival(state, depth - back)
            file = self._setting.file_of(step)
            self.hops.append(saved.Hop(depth - back, step_input(step), before, lines_of(step.handler), file))
            before = self._numbers[state] = len(self.hops) - 1
        return self._numbers[index]

    def _arrival(self, index: int, depth: int) -> Step:
        """The step that first found a state, by the shorter way: along its path, or among its parent's steps."""
        space, parent = self._space, self._space.parent(index) or 0
        if depth > space.input_count and space.kind == "machine":
            edge = next(edge for edge in space.edges(parent) if edge.target == index)
            state = space.state(parent)
            move = Step(state, edge.action, edge.data, state, edge.claims)
            if (step := space.repeat(state, move)) and space.index(step.post) == index:
                return step
        return space.path(index)[-1]
