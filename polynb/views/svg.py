"""Graph data as SVG, always within a few seconds."""

import re
from functools import lru_cache

from polynb.views.dot import graph_dot
from polynb.views.graph_data import GraphData
from polynb.views.layout import LayoutFailed, lay_out

_SECONDS = 3.0
# Users' `<` is escaped in SVG text, so these match only Graphviz's own markup.
_NEEDLESS = re.compile(r"<\?xml.*?\?>|<!DOCTYPE.*?>|<!--.*?-->|<title>.*?</title>", re.DOTALL)
_TAG = re.compile(r"<[^>]*>")
_REPEATED = re.compile(r' (?:id|class|xml:space|text-anchor(?=="middle")|font-family)="[^"]*"')
_GEOMETRY = re.compile(r' (?:d|x|y|font-size)="[^"]*"')
_DECIMAL = re.compile(r"-?\d+\.\d+")
_SHARED = '<svg font-family="Helvetica,Arial,sans-serif" text-anchor="middle" xml:space="preserve"'


def graph_svg(graph: GraphData) -> str:
    """Raises `LayoutFailed` if even the plain form cannot be laid out in time."""
    try:
        return dot_svg(graph_dot(graph))
    except LayoutFailed:
        return dot_svg(graph_dot(graph, plain=True))


@lru_cache(maxsize=64)
def dot_svg(dot: str) -> str:
    """A notebook keeps each picture, so what no viewer needs is dropped, and what each text repeats is said once."""
    svg = _NEEDLESS.sub("", lay_out(dot, "dot", _SECONDS))
    svg = _TAG.sub(lambda tag: _GEOMETRY.sub(_rounded, _REPEATED.sub("", tag[0])), svg)
    return re.sub(r">\n+<", "><", svg).strip().replace("<svg", _SHARED, 1) + "\n"


def _rounded(attribute: re.Match[str]) -> str:
    return _DECIMAL.sub(lambda number: str(round(float(number[0]))), attribute[0])
