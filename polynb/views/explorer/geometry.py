"""Places boxes and labelled arrows. Graphviz is given only sizes, so no text of a user's reaches it."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import graphviz

from polynb.views.layout import LayoutFailed, lay_out

_SECONDS = 2.0
_PAD = 14
_START = 16  # room for the mark that points at the initial state
_FRAME = (900, 460)  # the usual size of the picture, in pixels
# Courier's characters are 0.6 of its size wide, as are those of the fonts that draw the labels.
_LABEL_FONT = {"fontname": "Courier", "fontsize": "11"}


class Box(NamedTuple):
    width: int
    height: int


class Link(NamedTuple):
    source: int
    target: int
    columns: int
    rows: int
    straight: bool


class Geometry(NamedTuple):
    size: tuple[int, int]
    centres: tuple[tuple[int, int], ...]
    curves: tuple[tuple[int, ...], ...]
    labels: tuple[tuple[int, int] | None, ...]


@lru_cache(maxsize=64)
def place(boxes: tuple[Box, ...], links: tuple[Link, ...]) -> Geometry:
    """Raises `LayoutFailed` if there is no time to place even the arrows without their labels."""
    try:
        drawn = json.loads(lay_out(_dot(boxes, links, labelled=True), "dot", _SECONDS, "json0"))
    except LayoutFailed:
        drawn = json.loads(lay_out(_dot(boxes, links, labelled=False), "dot", _SECONDS, "json0"))
    left, bottom, right, top = map(float, drawn["bb"].split(","))

    def point(text: str) -> tuple[int, int]:
        x, y = map(float, text.split(",")[-2:])
        return round(x - left) + _PAD + _START, round(top - y) + _PAD

    def curve(spline: str) -> tuple[int, ...]:
        tip, *points = spline.split()
        return tuple(number for each in (*points, tip) for number in point(each))

    edges = sorted(drawn.get("edges", ()), key=lambda edge: int(edge["id"]))
    return Geometry(
        (round(right - left) + 2 * _PAD + _START, round(top - bottom) + 2 * _PAD),
        tuple(point(node["pos"]) for node in drawn["objects"]),
        tuple(curve(edge["pos"]) if "pos" in edge else () for edge in edges),
        tuple(point(edge["lp"]) if "lp" in edge else None for edge in edges),
    )


def _dot(boxes: Sequence[Box], links: Sequence[Link], *, labelled: bool) -> str:
    across = _reads_better_across(boxes, links)
    dot = graphviz.Digraph(
        graph_attr={
            "rankdir": "LR" if across else "TB",
            "nodesep": "0.26",
            "ranksep": "0.22" if labelled and across else "0.4",
            "nslimit": "20",
        },
        node_attr={"shape": "box", "fixedsize": "true", "label": ""},
        edge_attr={**_LABEL_FONT, "arrowsize": "0.7"},
    )
    for number, box in enumerate(boxes):
        dot.node(f"n{number}", width=f"{box.width / 72:.3f}", height=f"{box.height / 72:.3f}")
    for number, link in enumerate(links):
        label = "\\n".join(["x" * link.columns] * link.rows) if labelled else None
        dot.edge(f"n{link.source}", f"n{link.target}", label, id=str(number), weight="8" if link.straight else "1")
    return str(dot.source)


def _reads_better_across(boxes: Sequence[Box], links: Sequence[Link]) -> bool:
    """Whether ranks that run from left to right would need less shrinking to fit, by a rough estimate."""
    ranks: dict[int, int] = {}
    for link in sorted(links):
        ranks.setdefault(link.target, ranks.setdefault(link.source, 0) + 1)
    sizes = Counter(ranks.values())
    long, broad = len(sizes) or 1, max(sizes.values(), default=len(boxes))
    width, height = max(box.width for box in boxes), max(box.height for box in boxes)
    label = 6.6 * max((link.columns for link in links), default=0)
    across = max((long * (width + label + 16) - label) / _FRAME[0], broad * (height + 30) / _FRAME[1])
    down = max(broad * (width + label / 2 + 20) / _FRAME[0], long * (height + 44) / _FRAME[1])
    return across <= max(1.2, down * 1.2)
