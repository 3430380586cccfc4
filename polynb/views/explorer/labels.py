"""The few words on each node of a graph. A click shows the rest."""

from collections.abc import Mapping

from polynb.checker.report import Json
from polynb.views.explorer.changes import changes, path_text
from polynb.views.graph_data import GraphData, Node
from polynb.views.words import clip, state_text, value_text

_ONE_LINE = 22
_LONGEST_LINE = 30
_MOST_LINES = 4


def node_labels(graph: GraphData, parents: Mapping[str, Node]) -> tuple[list[list[str]], str]:
    """Each node's lines, and how to read them. `parents` holds the drawn node before each on its shortest path."""
    first = graph.nodes[0].values
    fields = list(graph.fields)
    if len(fields) > _MOST_LINES:
        fields = [field for field in fields if any(node.values[field] != first[field] for node in graph.nodes)]
    fields = fields or list(graph.fields[:1])
    lines = [state_text({field: node.values[field] for field in fields}) for node in graph.nodes]
    # A bare number says nothing.
    if max(map(len, lines)) <= _ONE_LINE and any(isinstance(first[field], str) for field in fields):
        return [[line] for line in lines], "/".join(fields) if fields[1:] else ""
    labels = [[_line(field, node.values[field]) for field in fields] for node in graph.nodes]
    if len(fields) <= _MOST_LINES and all(len(line) <= _LONGEST_LINE for label in labels for line in label):
        return [label or ["no fields"] for label in labels], ""
    labels = [_differences(first, node.values) for node in graph.nodes]
    start = "initial" if graph.nodes[0].initial else "first"
    if max(map(len, labels)) < _MOST_LINES or not parents:
        return [_few(label) or [start] for label in labels], f"what differs from the {start} one"
    labels = [_differences(parents.get(node.id, graph.nodes[0]).values, node.values) for node in graph.nodes]
    return [_few(label) or [start] for label in labels], "what changed on the way to it"


def _differences(before: Json, after: Json) -> list[str]:
    return [_line(path_text(path), value) for path, value in changes(before, after)]


def _line(name: str, value: Json) -> str:
    return f"{name}: {value_text(value)}"


def _few(lines: list[str]) -> list[str]:
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES - 1], f"and {len(lines) - _MOST_LINES + 1} more"]
    return [clip(line, _LONGEST_LINE + 6) for line in lines]


def arrow_label(labels: tuple[str, ...]) -> list[str]:
    lines = [clip(label, 28) for label in labels[:3]]
    if len(labels) > 3:
        lines[2:] = [f"and {len(labels) - 2} more"]
    return lines
