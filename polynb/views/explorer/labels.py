"""The few words on each node of a graph. A click shows the rest."""

from collections.abc import Iterator, Mapping

from polynb.checker.report import Json
from polynb.views.explorer.changes import Path, changes, path_text
from polynb.views.graph_data import GraphData, Node
from polynb.views.instance_labels import instance_labels
from polynb.views.words import clip, is_items, state_text, value_text

_ONE_LINE = 24
_LONGEST_LINE = 30
_MOST_LINES = 4
_MOST_ROOMY_NODES = 12


def node_labels(graph: GraphData, parents: Mapping[str, Node]) -> tuple[list[list[str]], str]:
    """Each node's lines, and how to read them. `parents` holds the drawn node before each on its shortest path."""
    if graph.together:
        labels, key = instance_labels([node.values for node in graph.nodes], folded=graph.view == "folded")
        return [[clip(line, _LONGEST_LINE + 6) for line in label] for label in labels], key
    first = graph.nodes[0].values
    fields = list(graph.fields)
    if len(fields) > _MOST_LINES:
        fields = [field for field in fields if any(node.values[field] != first[field] for node in graph.nodes)]
    fields = fields or list(graph.fields[:1])
    flat = [{path_text(path): leaf for f in fields for path, leaf in _leaves(n.values[f], (f,))} for n in graph.nodes]
    lines = list(map(state_text, flat))
    # Numbers go with their names while there is room for those.
    crowded = len(flat[0]) > (1 if len(flat) > _MOST_ROOMY_NODES else 2)
    telling = crowded or any(isinstance(leaf, str | dict) for leaf in flat[0].values())
    alike = all(list(leaves) == list(flat[0]) for leaves in flat)
    if telling and alike and max(map(len, lines)) <= _ONE_LINE:
        return [[line] for line in lines], clip(" / ".join(flat[0]), 120) if len(flat[0]) > 1 else ""
    labels = [[_line(field, node.values[field]) for field in fields] for node in graph.nodes]
    if len(fields) <= _MOST_LINES and all(len(line) <= _LONGEST_LINE for label in labels for line in label):
        return [label or ["no fields"] for label in labels], ""
    if len(labels) == 1:
        return [_few([_line(field, first[field]) for field in graph.fields])], ""
    labels = [_differences(first, node.values) for node in graph.nodes]
    start = "initial" if graph.nodes[0].initial else "first"
    if max(map(len, labels)) < _MOST_LINES or not parents:
        return [_few(label) or [start] for label in labels], f"what differs from the {start} one"
    labels = [_differences(parents.get(node.id, graph.nodes[0]).values, node.values) for node in graph.nodes]
    names = (f"state {node.first:,}" if node.states else "not searched" for node in graph.nodes)
    numbered = [[name, *_few(label)] for name, label in zip(names, labels, strict=True)]
    return numbered, "what changed on the way to it"


def _leaves(value: Json, path: Path) -> Iterator[tuple[Path, Json]]:
    """The parts of maps and records, which every state has alike. A union's parts vary, so it is one leaf."""
    if isinstance(value, list):
        for index, part in enumerate(value):
            yield from _leaves(part, (*path, index))
    elif isinstance(value, dict) and "$" not in value and not is_items(value):
        for key, part in value.items():
            yield from _leaves(part, (*path, key))
    else:
        yield path, value


def _differences(before: Json, after: Json) -> list[str]:
    return [_line(path_text(path), value) for path, value in changes(before, after)]


def _line(name: str, value: Json) -> str:
    return f"{name}: {value_text(value)}"


def _few(lines: list[str]) -> list[str]:
    if len(lines) > _MOST_LINES:
        lines = [*lines[: _MOST_LINES - 1], f"and {len(lines) - _MOST_LINES + 1} more"]
    return [clip(line, _LONGEST_LINE + 6) for line in lines]


def arrow_label(labels: tuple[str, ...]) -> list[str]:
    return _few([clip(label, 34 if "@" in label else 28) for label in labels])
