"""Flow data laid out: for our renderer, and as DOT for the picture that other viewers get."""

import textwrap

import graphviz

from polynb.views.dot import label_of
from polynb.views.explorer import saved
from polynb.views.explorer.geometry import Box, Link, place
from polynb.views.flow_data import FlowData, StopData, flow_lines
from polynb.views.layout import LayoutFailed
from polynb.views.words import width

_SHAPES = {"source": "cylinder", "decision": "hexagon", "message": "note", "gate": "octagon", "outside": "ellipse"}
_GREY, _VERMILION = "#6b7785", "#b84a00"


def flow_scene(flow: FlowData) -> saved.Flow:
    boxes = tuple(map(_box, flow.stops))
    walked = {link for _, path in flow.paths for link, _ in path.links}
    links = tuple(Link(*link.ends, width(link.label) + 1, 1, n in walked) for n, link in enumerate(flow.links))
    try:
        geometry = place(boxes, links) if boxes else None
    except LayoutFailed:
        geometry = None
    if geometry is None:
        return saved.Flow(flow.caption, text=tuple(flow_lines(flow))[1:])
    return saved.Flow(
        flow.caption,
        geometry.size,
        tuple(
            saved.Place((*centre, *box), stop.kind, stop.name, stop.lines, stop.details)
            for stop, centre, box in zip(flow.stops, geometry.centres, boxes, strict=True)
        ),
        tuple(
            saved.Arrow(link.ends, curve, (link.label,) if link.label else (), at, link.idle)
            for link, curve, at in zip(flow.links, geometry.curves, geometry.labels, strict=True)
        ),
    )


def _box(stop: StopData) -> Box:
    """Room for the name in 12px type, with its kind over it and its lines under it in 11px."""
    columns = max([7.25 * width(stop.name), *(5.9 * width(line) for line in (stop.kind, *stop.lines))])
    rows = 1 + (stop.kind != "outside") + len(stop.lines)
    return Box(
        round(columns) + (30 if stop.kind == "decision" else 20), 14 * rows + (20 if stop.kind == "source" else 12)
    )


def flow_dot(flow: FlowData) -> str:
    """The first finding's path is marked."""
    stops, links = (dict(flow.paths[0][1].stops), dict(flow.paths[0][1].links)) if flow.paths else ({}, {})
    key = [f"thick: the path of {entry.code} {entry.subject}" for entry, _ in flow.paths[:1]]
    key += ["dashed: nothing tainted goes this way"] * any(link.idle for link in flow.links)
    font = {"fontname": "Helvetica", "fontsize": "10"}
    footer = label_of(["", *textwrap.wrap(" · ".join([flow.caption, *key]), 110)])
    dot = graphviz.Digraph(
        graph_attr={"rankdir": "LR", "label": footer, "bgcolor": "white", "pad": "0.15", "ranksep": "0.2", **font},
        node_attr={"style": "filled", "fillcolor": "#f5f7fa", "color": _GREY, "margin": "0.08,0.04", **font},
        edge_attr={"color": _GREY, "arrowsize": "0.7", **font},
    )
    marked = {"color": _VERMILION, "penwidth": "2.2"}
    for number, stop in enumerate(flow.stops):
        lines = [*([] if stop.kind == "outside" else [stop.kind]), stop.name, *stop.lines]
        dot.node(
            f"n{number}", label_of(lines), shape=_SHAPES.get(stop.kind, "box"), **(marked if number in stops else {})
        )
    for number, link in enumerate(flow.links):
        look = marked if number in links else {"style": "dashed"} if link.idle else {}
        dot.edge(f"n{link.ends[0]}", f"n{link.ends[1]}", label_of([link.label]), **look)
    return str(dot.source)
