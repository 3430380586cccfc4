"""Every state and step of a search, or every group of a fold, for tools other than the eye."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, NamedTuple

from polynb.checker.report import Json
from polynb.views.words import counted, input_text, value_text

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace

MOST_TRANSITIONS = 1_000_000


class TooLarge(ValueError):
    """A graph is past the limit of an export, which gives all of it or nothing."""

    def __init__(self, size: str, limit: int, needed: int) -> None:
        self.complaint = f"{size}, and an export takes at most {limit:,} transitions"
        super().__init__(f"{self.complaint}; fold it with graph(by=...), or pass max_transitions={needed:_}")


class WholeNode(NamedTuple):
    values: dict[str, Json]
    marks: dict[str, Json]


class WholeEdge(NamedTuple):
    source: int
    target: int | None  # None for a step that is cut, or whose state was not reached before the search stopped
    attributes: dict[str, Json]


class WholeGraph:
    def __init__(self, space: StateSpace, by: Sequence[str], max_transitions: int, noun: str = "state") -> None:
        self._space = space
        self.name, self.complete, self.fields = space.name, space.complete, tuple(by or space.fields)
        inputs = max(1, space.input_count)
        self._fold = space.fold(by, limit=max(1, max_transitions // inputs)) if by else None
        count = self._fold.total_groups if self._fold else space.count
        size = counted(count, "group" if by else noun)
        self.caption = f"{space.name}: all {size}" + ("" if space.complete else f" {space.shortfall}")
        if count * inputs > max_transitions:
            raise TooLarge(
                f"{space.name} has {size} with {counted(inputs, 'input')} each", max_transitions, count * inputs
            )

    def nodes(self) -> Iterator[WholeNode]:
        if self._fold:
            for group in self._fold.groups:
                counts = {"terminal": group.terminal, "deadlocked": group.deadlocked, "violating": group.violating}
                yield WholeNode(group.values, {"initial": group.first == 0, "states": group.count, **counts})
        else:
            for index in range(self._space.count):
                yield WholeNode(self._space.state(index), {"initial": index == 0, **self._space.marks(index)._asdict()})

    def edges(self) -> Iterator[WholeEdge]:
        if self._fold:
            for source, target, action in self._fold.edges:
                yield WholeEdge(source, target, {"label": action, "action": action})
            return
        for index in range(self._space.count):
            for edge in self._space.edges(index):
                # Inputs share their values with the machine's own domains, which a caller must not be able to change.
                data, claims = deepcopy(edge.data) if edge.data else {}, edge.claims and deepcopy(edge.claims)
                label = input_text(edge.action, data, claims)
                attributes = {"label": label, "action": edge.action, "data": data, "claims": claims}
                if edge.instance:
                    attributes |= {"label": f"{label}@{edge.instance}", "instance": edge.instance, "via": edge.via}
                yield WholeEdge(index, edge.target, attributes | {"emits": edge.emits})


def whole_dot(graph: WholeGraph) -> str:
    """One node for each state and one arrow for each accepted input, with no label cut short."""
    import graphviz

    from polynb.views.dot import label_of

    dot = graphviz.Digraph(node_attr={"shape": "box", "style": "rounded"})
    for number, node in enumerate(graph.nodes()):
        lines = [f"{name}: {value_text(value)}" for name, value in node.values.items()]
        dot.node(f"s{number}", label_of([*lines, *_mark_lines(node)]))
    dangling = 0
    for edge in graph.edges():
        if edge.target is None:
            dangling += 1
        else:
            dot.edge(f"s{edge.source}", f"s{edge.target}", label_of([edge.attributes["label"]]))
    left_out = f"; left out: {counted(dangling, 'step')} to states that were not searched" if dangling else ""
    dot.graph_attr["label"] = label_of([graph.caption + left_out])
    return str(dot.source)


def _mark_lines(node: WholeNode) -> Iterator[str]:
    for mark, value in node.marks.items():
        if isinstance(value, tuple):
            yield from (f"(breaks {name})" for name in value)
        elif value:
            yield f"({mark})" if value is True else f"({mark}: {value:,})"
