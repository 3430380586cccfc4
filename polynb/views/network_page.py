"""The free view as one page that needs no network: pyvis's copy of vis-network, the states, and our controls."""

from html import escape
from pathlib import Path

import numpy as np
from pyvis.network import Network
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from polynb.views.network_data import NetworkData

_STATIC = Path(__file__).with_name("static")
_PIVOTS = 30
_ARROW_LENGTH = 130

# pyvis's own template loads Bootstrap from a CDN, and takes every tooltip for HTML once one of them holds "href".
_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
 content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ heading|e }}</title>
<style>{{ style }}</style></head><body>
<script type="application/json" id="graph">{{ {"fields": fields, "nodes": nodes, "edges": edges}|tojson }}</script>
<script>{% include "lib/vis-9.1.2/vis-network.min.js" %}</script>
<script>{{ script }}</script>
</body></html>
"""

# An untrusted notebook drops the style and the frame, which leaves the picture.
_FRAMED = """<div class="polynb-explore"><style>
.polynb-explore>iframe{{display:block;box-sizing:border-box;width:100%;height:600px;border:1px solid #8885;\
border-radius:6px;color-scheme:light}}
[data-jp-theme-light=false] .polynb-explore>iframe{{color-scheme:dark}}
.polynb-explore>iframe+div{{display:none}}
</style><iframe sandbox="allow-scripts" title="{caption}" srcdoc="{page}"></iframe>\
<div>{picture}<p>To drag and click the states, run this cell or trust the notebook.</p></div></div>"""


def network_page(data: NetworkData) -> str:
    network = Network(directed=True, heading=data.caption, cdn_resources="in_line")
    for spot, (x, y) in zip(data.spots, _first_places(data), strict=True):
        marks = {
            "terminal": spot.terminal,
            "deadlocked": spot.deadlocked,
            "violates": spot.violates,
            "leadsOn": spot.leads_on,
        }
        network.add_node(
            spot.index,
            label=spot.label or " ",
            x=x,
            y=y,
            values=spot.values,
            parent=spot.parent,
            via=spot.via,
            **{name: mark for name, mark in marks.items() if mark},
        )
    for link in data.links:
        network.add_edge(link.source, link.target, inputs=link.inputs, **({"witness": True} if link.on_witness else {}))
    style, script = ((_STATIC / name).read_text(encoding="utf-8") for name in ("explore.css", "explore.js"))
    network.templateEnv.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    network.template = network.templateEnv.from_string(_PAGE, {"fields": data.fields, "style": style, "script": script})
    return str(network.generate_html(notebook=True))


def framed_html(data: NetworkData, page: str, picture: str) -> str:
    """The page in a sandbox, where it can reach neither the notebook nor its kernel. `picture` is HTML."""
    # Only these two end an attribute's text, and escaping more would swell the library by a tenth.
    quoted = page.replace("&", "&amp;").replace('"', "&quot;")
    return _FRAMED.format(caption=escape(data.caption), page=quoted, picture=picture)


def _first_places(data: NetworkData) -> list[list[int]]:
    """Pivot MDS (Brandes and Pich, 2006). From here the physics needs tens of rounds, and from noise thousands."""
    count = len(data.spots)
    if count < 3:
        return [[_ARROW_LENGTH * row, 0] for row in range(count)]
    rows = {spot.index: row for row, spot in enumerate(data.spots)}
    ends = np.array([(rows[link.source], rows[link.target]) for link in data.links], np.int32).T
    # Arrows at a hub count as long, or a common end state would pull every other state into one smear.
    lengths = np.bincount(ends.ravel())[ends].sum(axis=0) ** 0.75
    graph = coo_array((lengths, tuple(ends)), shape=(count, count)).tocsr()
    pivots = np.linspace(0, count - 1, min(count, _PIVOTS)).astype(np.int32)
    squares = shortest_path(graph, directed=False, indices=pivots).T ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    vectors, weights, _ = np.linalg.svd(squares, full_matrices=False)
    places = vectors[:, :2] * np.sqrt(weights[:2])
    places *= np.where(places[0] > 0, -1, 1)  # the initial state goes top left
    usual_length = np.linalg.norm(places[ends[0]] - places[ends[1]], axis=1).mean()
    # Far enough apart for the arrows, and for the states to have room.
    places *= _ARROW_LENGTH * max(1 / usual_length, np.sqrt(count) / 5 / places.std())
    # States that are alike land on one point, where no force could part them.
    turns = np.arange(count) * 2.4
    places += _ARROW_LENGTH / 6 * np.column_stack([np.cos(turns), np.sin(turns)])
    return list(places.round().astype(int).tolist())
