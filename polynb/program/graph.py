"""State graphs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from polynb.program.display import Forms
from polynb.program.limits import read_count
from polynb.program.pictures import GraphPicture
from polynb.views.whole_graph import MOST_TRANSITIONS, WholeGraph, whole_dot

if TYPE_CHECKING:
    import networkx
    import pandas

    from polynb.program.exploration import Exploration


class Graph:
    """A search's states and steps, cut down to what can be read. `str(graph)` says how much it shows."""

    def __init__(self, picture: GraphPicture, by: Sequence[str]) -> None:
        self._picture, self._by, self._witness = picture, by, picture._atlas.first_witness
        self._space, self._data = picture._space, picture.data

    @property
    def state_count(self) -> int:
        """The states that the search found; under symmetry, the arrangements."""
        return self._space.count

    @property
    def shown_count(self) -> int:
        """Those of them that the picture shows, alone or in a group."""
        return self._data.shown_states

    @property
    def complete(self) -> bool:
        """Whether the search ran to its end."""
        return self._space.complete

    def explore(self, *, max_states: int = 2000) -> Exploration:
        """A view of up to `max_states` states that can be dragged about, and whose clicks reach Python."""
        from polynb.program.exploration import Exploration

        return Exploration(self._space, self._witness, self._by, picture=self._data, max_states=max_states)

    def to_html(self) -> str:
        """The interactive view as one page that works offline."""
        return self._picture.to_html()

    def to_dot(self, *, whole: bool = False, max_transitions: int = MOST_TRANSITIONS) -> str:
        """The picture, whose caption says what it leaves out; or, if `whole`, every state and step."""
        from polynb.views.dot import graph_dot

        return whole_dot(self._whole(max_transitions)) if whole else graph_dot(self._data)

    def to_svg(self) -> str:
        """The picture, whose caption says what it leaves out."""
        from polynb.views.svg import graph_svg

        return graph_svg(self._data)

    def to_networkx(self, *, max_transitions: int = MOST_TRANSITIONS) -> networkx.MultiDiGraph[int]:
        """Every state, and an edge for each accepted input. A graph past the limit raises `ValueError`."""
        from polynb.program.exports import graph_networkx

        return graph_networkx(self._whole(max_transitions))

    def to_dataframe(self, *, max_transitions: int = MOST_TRANSITIONS) -> pandas.DataFrame:
        """A row for every node of `to_networkx`, under the same number."""
        from polynb.program.exports import graph_frame

        return graph_frame(self._whole(max_transitions))

    def __str__(self) -> str:
        return self._data.caption

    def __repr__(self) -> str:
        return f"<Graph {self}>"

    def _repr_mimebundle_(self, **_: object) -> Forms | tuple[Forms, Forms]:
        return self._picture.output().for_ipython()

    def _whole(self, max_transitions: int) -> WholeGraph:
        most = read_count("max_transitions", max_transitions) or MOST_TRANSITIONS
        return WholeGraph(self._space, self._by, most, self._data.noun)
