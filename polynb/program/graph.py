"""State graphs, and the states that a check leaves behind for them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from polynb.checker.report import Report, SearchReport, Witness
from polynb.diagnostics import Severity, Verdict
from polynb.views.graph_data import GraphData, graph_data

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace

_MOST_FIGURES = 3
# A report lives as long as its notebook, so it lets go of a larger space, which a graph can search again.
_MOST_STATES_KEPT = 200_000


class Graph:
    """A machine's states and steps, cut down to what can be read. `str(graph)` says how much it shows."""

    def __init__(self, data: GraphData) -> None:
        self._data = data

    @classmethod
    def _of(cls, space: StateSpace, by: Sequence[str], witness: Witness | None) -> Graph:
        return cls(graph_data(space, by, witness, may_fold=space.complete))

    def to_dot(self) -> str:
        from polynb.views.dot import graph_dot

        return graph_dot(self._data)

    def to_svg(self) -> str:
        from polynb.views.svg import graph_svg

        return graph_svg(self._data)

    def __str__(self) -> str:
        return self._data.caption

    def __repr__(self) -> str:
        return f"<Graph {self}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from polynb.views.html import graph_html

        return {"text/plain": str(self), "text/html": graph_html(self._data)}


class Pictures:
    """The graphs that go with a report: of machines that are not clean, then of the first module's."""

    def __init__(self, report: Report, spaces: Mapping[str, StateSpace]) -> None:
        self._report = report
        self._spaces = {name: space for name, space in spaces.items() if space.count <= _MOST_STATES_KEPT}
        machines = [
            (search.verdict is Verdict.CLEAN, f"{file.module}.{search.name}")
            for file in report.files
            for search in file.searches
            if search.kind == "machine" and (search.verdict is not Verdict.CLEAN or file is report.files[0])
        ]
        machines.sort(key=lambda machine: machine[0])
        self._names = [name for _, name in machines if name in spaces and spaces[name].count][:_MOST_FIGURES]
        self._drawn = {name: self._draw(name, spaces[name]) for name in self._names if name not in self._spaces}

    def space(self, qualified: str) -> StateSpace | None:
        return self._spaces.get(qualified)

    def figures(self) -> list[GraphData]:
        for name in self._names:
            if name not in self._drawn:
                self._drawn[name] = self._draw(name, self._spaces[name])
        return [self._drawn[name] for name in self._names]

    def _draw(self, qualified: str, space: StateSpace) -> GraphData:
        # Folding takes every step again, which a picture that nobody asked for must not cost.
        affordable = space.complete and space.count * space.input_count <= 10_000_000
        return graph_data(space, (), witness_of(self._report, qualified), may_fold=affordable)


def search_of(report: Report, qualified: str) -> SearchReport | None:
    machines = ((file, search) for file in report.files for search in file.searches if search.kind == "machine")
    return next((search for file, search in machines if f"{file.module}.{search.name}" == qualified), None)


def witness_of(report: Report, qualified: str) -> Witness | None:
    """The witness of a machine's first finding, or else of its first note or warning."""
    search = search_of(report, qualified)
    entries = [entry for entry in (search.diagnostics if search else ()) if entry.witness and not entry.witness.reach]
    entries.sort(key=lambda entry: entry.severity is not Severity.FINDING)
    return entries[0].witness if entries else None
