"""Places boxes and labelled arrows. Graphviz is given only sizes, so no text of a user's reaches it."""

import json
import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import graphviz

from polynb.views.layout import lay_out

_SECONDS = 3.0
_PAD = 16
_START = 14  # room for the mark that points at the initial state
_FRAME = (860, 480)  # the usual size of the picture, in pixels
# How far a picture may be shrunk to fit the frame.
_COMFORTABLE, _LEGIBLE = 0.8, 0.62
_MOST_LINKS_ALL_PLACED = 60
# Courier's characters are 0.6 of its size wide, as are those of the fonts that draw the labels.
_LABEL_FONT = {"fontname": "Courier", "fontsize": "11"}

Point = tuple[int, int]


class Box(NamedTuple):
    width: int
    height: int


class Link(NamedTuple):
    source: int
    target: int
    columns: int
    rows: int
    walked: bool


class Geometry(NamedTuple):
    size: Point
    centres: tuple[Point, ...]
    curves: tuple[tuple[int, ...], ...]
    labels: tuple[Point | None, ...]  # None for an arrow that was given no room

    @property
    def fit(self) -> float:
        return min(_FRAME[0] / self.size[0], _FRAME[1] / self.size[1])


@lru_cache(maxsize=64)
def place(boxes: tuple[Box, ...], links: tuple[Link, ...]) -> Geometry:
    """A tangle is laid out by its witness and a spanning tree, and its other arrows pass behind.

    Raises `LayoutFailed` if Graphviz runs out of time or memory.
    """
    if not links and len(boxes) > 1:
        return _in_rows(boxes)
    every, skeleton = range(len(links)), _skeleton(len(boxes), links)
    if len(links) > _MOST_LINKS_ALL_PLACED:
        return _turned_to_fit(boxes, links, skeleton)
    whole = _turned_to_fit(boxes, links, every)
    if whole.fit >= _LEGIBLE or len(skeleton) == len(links):
        return whole
    sparse = _turned_to_fit(boxes, links, skeleton)
    return sparse if sparse.fit > 1.3 * whole.fit else whole


def _in_rows(boxes: Sequence[Box]) -> Geometry:
    """States that no arrow joins, as in many an opened group."""
    width, height = max(box.width for box in boxes) + 24, max(box.height for box in boxes) + 18
    rows = math.ceil(len(boxes) / max(1, 660 // width))
    columns = math.ceil(len(boxes) / rows)
    places = (divmod(number, columns) for number in range(len(boxes)))
    centres = tuple((_PAD + column * width + width // 2, _PAD + row * height + height // 2) for row, column in places)
    return Geometry((columns * width + 2 * _PAD, rows * height + 2 * _PAD), centres, (), ())


def _skeleton(count: int, links: Sequence[Link]) -> list[int]:
    """The walked links, and of the rest each that is the first to join two parts."""
    parts, kept = list(range(count)), []
    for number, link in sorted(enumerate(links), key=lambda each: not each[1].walked):
        source, target = parts[link.source], parts[link.target]
        if link.walked or source != target:
            kept.append(number)
            parts = [source if part == target else part for part in parts]
    return kept


def _turned_to_fit(boxes: Sequence[Box], links: Sequence[Link], placed: Sequence[int]) -> Geometry:
    across = _lay_out(boxes, links, placed, "LR")
    if across.fit >= _COMFORTABLE:
        return across
    down = _lay_out(boxes, links, placed, "TB")
    # What fits neither way is panned, and then the lower picture leaves more of the page to the rest.
    return down if down.fit > across.fit * (1.05 if down.fit >= _LEGIBLE else 1.6) else across


def _lay_out(boxes: Sequence[Box], links: Sequence[Link], placed: Sequence[int], direction: str) -> Geometry:
    dot = graphviz.Digraph(
        graph_attr={"rankdir": direction, "nodesep": "0.26", "ranksep": "0.18" if direction == "LR" else "0.34"},
        node_attr={"shape": "box", "fixedsize": "true", "label": ""},
        edge_attr={**_LABEL_FONT, "arrowsize": "0.7"},
    )
    for number, box in enumerate(boxes):
        dot.node(f"n{number}", width=f"{box.width / 72:.3f}", height=f"{box.height / 72:.3f}")
    for number in placed:
        link = links[number]
        label = "\\n".join(["x" * link.columns] * link.rows)
        dot.edge(f"n{link.source}", f"n{link.target}", label, id=str(number), weight="8" if link.walked else "1")
    drawn = json.loads(lay_out(dot.source, "dot", _SECONDS, "json0"))
    left, bottom, right, top = map(float, drawn["bb"].split(","))

    def point(text: str) -> Point:
        x, y = map(float, text.split(",")[-2:])
        return round(x - left) + _PAD + _START, round(top - y) + _PAD

    def curve(spline: str) -> tuple[int, ...]:
        tip, *points = spline.split()
        return tuple(number for each in (*points, tip) for number in point(each))

    edges = {int(edge["id"]): edge for edge in drawn.get("edges", ()) if "pos" in edge and "lp" in edge}
    centres = tuple(point(node["pos"]) for node in drawn["objects"])
    return Geometry(
        (round(right - left) + 2 * _PAD + _START, round(top - bottom) + 2 * _PAD),
        centres,
        tuple(curve(edges[n]["pos"]) if n in edges else _arc(link, centres, boxes) for n, link in enumerate(links)),
        tuple(point(edges[n]["lp"]) if n in edges else None for n in range(len(links))),
    )


def _arc(link: Link, centres: Sequence[Point], boxes: Sequence[Box]) -> tuple[int, ...]:
    """A slight bow from edge to edge, always to the same side, so that the way back does not cover it."""
    source, target = (complex(*centres[end]) for end in (link.source, link.target))
    if link.source == link.target:
        top = source - 0.5j * boxes[link.source].height
        points = [top - 9, top - 14 - 18j, top + 14 - 18j, top + 11 - 7j, top + 9]
    else:
        bow = (source + target) / 2 + 1j * (target - source) * min(0.18, 45 / abs(target - source))
        start, tip = _edge(source, boxes[link.source], bow), _edge(target, boxes[link.target], bow)
        end = tip + 7 * (bow - target) / abs(bow - target)
        points = [start, (start + 2 * bow) / 3, (end + 2 * bow) / 3, end, tip]
    return tuple(round(part) for each in points for part in (each.real, each.imag))


def _edge(centre: complex, box: Box, toward: complex) -> complex:
    way = toward - centre
    return centre + way * min(
        extent / 2 / abs(part) if part else math.inf for extent, part in zip(box, (way.real, way.imag), strict=True)
    )
