"""Graph data as DOT. Each mark differs in shape or words as well as colour; the colours are Okabe and Ito's."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

import graphviz

from polynb.views.graph_data import Arrow, GraphData, Node
from polynb.views.instance_labels import instance_labels
from polynb.views.words import clip, counted, state_text, value_text, visible

_INK = "#1f2933"
_GREY = "#6b7785"
_BLUE = "#0072b2"
_VERMILION = "#b84a00"
_PURPLE = "#a14d7c"
_GREEN = "#007a59"
_FONT = "Helvetica"  # Graphviz has its metrics built in, under exactly this name

_ONE_LINE = 26  # a state longer than this takes a line for each field
_MOST_LINES = 6
_WIDEST_ROW = 130  # characters; a longer chain of ranks runs down the page


def graph_dot(graph: GraphData, *, plain: bool = False) -> str:
    """A `plain` graph has no label on an arrow off the witness, and is far quicker to lay out."""
    states = [node.values for node in graph.nodes]
    values, key = instance_labels(states, folded=graph.view == "folded") if graph.together else _field_labels(graph)
    labels = {
        node.id: [*(clip(line, 60) for line in lines), *_mark_lines(node, graph)]
        for node, lines in zip(graph.nodes, values, strict=True)
    }
    footer = [*textwrap.wrap(graph.caption, 90), *textwrap.wrap(" · ".join(filter(None, [key, *_legend(graph)])), 90)]
    dot = graphviz.Digraph(
        graph_attr={
            "rankdir": "LR" if _row_length(graph, labels) <= _WIDEST_ROW else "TB",
            "label": label_of(["", *footer]),
            "fontname": _FONT,
            "fontsize": "10",
            "fontcolor": "#52606d",
            "bgcolor": "white",
            "pad": "0.15",
            "nodesep": "0.3",
            "ranksep": "0.35",
        },
        node_attr={
            "shape": "box",
            "style": "rounded,filled",
            "fillcolor": "#f5f7fa",
            "color": _GREY,
            "fontcolor": _INK,
            "fontname": _FONT,
            "fontsize": "11",
            "height": "0.35",
            "margin": "0.1,0.05",
        },
        edge_attr={"color": _GREY, "fontcolor": "#52606d", "fontname": _FONT, "fontsize": "10", "arrowsize": "0.7"},
    )
    for node in graph.nodes:
        if node.initial:
            dot.node("start", "", shape="point", width="0.1", height="0.1", color=_INK, fillcolor=_INK)
            dot.edge("start", node.id, color=_INK, weight="8")
        dot.node(node.id, label_of(labels[node.id]), **_node_look(node))
    for arrow in graph.arrows:
        label = None if plain and not arrow.witness_steps else label_of(f" {line} " for line in _arrow_lines(arrow))
        dot.edge(arrow.source, arrow.target, label, **_arrow_look(arrow))
    return str(dot.source)


def label_of(lines: Iterable[str]) -> str:
    # Graphviz reads backslash escapes and character entities in a label, and a whole label in <> as markup.
    escaped = (visible(line).replace("\\", "\\\\").replace("&", "&amp;") for line in lines)
    # An empty line crashes the WebAssembly build.
    return str(graphviz.nohtml("\\n".join(line or " " for line in escaped)))


def _telling_fields(graph: GraphData) -> Sequence[str]:
    """All the fields if they are few, or else those that tell the nodes apart."""
    if len(graph.fields) <= 4:
        return graph.fields
    first = graph.nodes[0].values
    return [f for f in graph.fields if any(node.values[f] != first[f] for node in graph.nodes)] or graph.fields[:1]


def _field_labels(graph: GraphData) -> tuple[list[list[str]], str]:
    """Each node's lines, and how to read them."""
    fields = _telling_fields(graph)
    joined = [state_text({field: node.values[field] for field in fields}) for node in graph.nodes]
    bare_number = len(fields) == 1 and not isinstance(graph.nodes[0].values[fields[0]], str)  # which says nothing
    if max(map(len, joined)) <= _ONE_LINE and not bare_number:
        key = f"a {'group' if graph.view == 'folded' else 'state'} is {'/'.join(fields)}"
        return [[line] for line in joined], key if fields[1:] else ""
    more = [f"and {len(fields) - _MOST_LINES} more"] if len(fields) > _MOST_LINES else []
    return [[*(f"{f}: {value_text(node.values[f])}" for f in fields[:_MOST_LINES]), *more] for node in graph.nodes], ""


def _mark_lines(node: Node, graph: GraphData) -> list[str]:
    if graph.view == "folded":
        stuck = "stuck" if graph.together else "deadlocked"
        marks = ((node.terminal, "terminal"), (node.deadlocked, stuck), (node.violating, "violating"))
        return [counted(node.states, graph.noun), *(f"{count:,} {mark}" for count, mark in marks if count)]
    lines = [clip(f"breaks {name}", 40) for name in node.violates[:3]]
    return (
        lines + ["stuck" if graph.together else "deadlock"] * node.deadlocked + ["outside the instance"] * node.outside
    )


def _node_look(node: Node) -> dict[str, str]:
    look = {"color": _BLUE, "penwidth": "1.8", "fillcolor": "#e3f1fa"} if node.on_witness else {}
    if node.terminal:
        look |= {"peripheries": "2", "color": _GREEN, "fillcolor": "#e0f5ee", "penwidth": "1.2"}
    if node.violating:
        look |= {"shape": "hexagon", "style": "filled", "color": _PURPLE, "fillcolor": "#f8e6f0", "margin": "0"}
    if node.deadlocked:
        look |= {"shape": "octagon", "style": "filled", "color": _VERMILION, "fillcolor": "#fde8d7", "margin": "0.02"}
    if not node.states:
        look |= {"style": "rounded,dashed", "color": _VERMILION}
    return look


def _arrow_lines(arrow: Arrow) -> list[str]:
    lines = [clip(label, 32) for label in arrow.labels[:3]]
    if len(arrow.labels) > 3:
        lines[2:] = [f"and {len(arrow.labels) - 2} more"]
    if steps := arrow.witness_steps:
        numbers = ", ".join(map(str, steps)) if len(steps) <= 3 else f"{steps[0]}, …, {steps[-1]}"
        lines[0] = f"{numbers}. {lines[0]}"
    return lines


def _arrow_look(arrow: Arrow) -> dict[str, str]:
    if not arrow.witness_steps:
        return {}
    colour = _VERMILION if arrow.in_cycle else _BLUE
    look = {"color": colour, "fontcolor": colour, "penwidth": "2.2", "weight": "8"}
    if arrow.in_cycle:
        look |= {"arrowhead": "normalnormal", "arrowsize": "0.6"}
    return look | ({"style": "dashed"} if arrow.refused else {})


def _legend(graph: GraphData) -> Iterator[str]:
    entries = {
        "dot: initial": any(node.initial for node in graph.nodes),
        "double border: terminal": any(node.terminal for node in graph.nodes),
        f"octagon: {'stuck' if graph.together else 'deadlock'}": any(node.deadlocked for node in graph.nodes),
        "hexagon: breaks an invariant": any(node.violating and not node.deadlocked for node in graph.nodes),
        "numbered arrows: the witness": any(arrow.witness_steps for arrow in graph.arrows),
        "double heads: its cycle": any(arrow.in_cycle for arrow in graph.arrows),
        "dashed arrow: a refused step": any(arrow.refused for arrow in graph.arrows),
    }
    return (entry for entry, drawn in entries.items() if drawn)


def _row_length(graph: GraphData, labels: dict[str, list[str]]) -> int:
    """Roughly the characters that the graph would span from left to right."""
    ranks: dict[str, int] = {}
    for arrow in graph.arrows:
        ranks.setdefault(arrow.target, ranks.setdefault(arrow.source, 0) + 1)
    node = max(len(line) for lines in labels.values() for line in lines)
    label = max((len(line) for arrow in graph.arrows for line in _arrow_lines(arrow)), default=0)
    return (max(ranks.values(), default=0) + 1) * (node + label + 6)
