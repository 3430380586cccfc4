"""The pictures that go with a report or a graph, and the states that a check leaves behind for them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from msgspec.structs import replace

from polynb import checker
from polynb.checker.options import Options
from polynb.checker.report import Entry, Report, Witness
from polynb.diagnostics import Severity, Verdict
from polynb.program.charts import Charts
from polynb.program.checking import compile_documents
from polynb.program.display import Output, in_a_kernel, interactive
from polynb.project.document import Document, Project
from polynb.views.casting import Casting
from polynb.views.explorer.assembly import ROOM, Item, Picture, items_of, room_beside, view_of
from polynb.views.explorer.atlas import Atlas
from polynb.views.explorer.saved import Request, View
from polynb.views.explorer.traces import Setting
from polynb.views.instances import TRANSIT
from polynb.views.report_data import searches

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace
    from polynb.views.graph_data import GraphData

_MOST_FIGURES = 3
# A report lives as long as its notebook, so it lets go of a larger space, which can be searched again.
_MOST_STATES_KEPT = 200_000


class Pictures:
    """A report's graphs: of searches that are not clean, then of the first module's configurations and machines."""

    def __init__(self, report: Report, spaces: Mapping[str, StateSpace], project: Project, options: Options) -> None:
        self._spaces = {name: space for name, space in spaces.items() if space.count <= _MOST_STATES_KEPT}
        self.casting = casting = Casting(project)
        self._items = items_of(report, _documents(project), casting)
        self.charts = Charts(report, _documents(project), casting)
        self.atlases = {
            name: _atlas(name, space, report, project, casting, options)
            for name, space in spaces.items()
            if space.count
        }
        # A conversation, whose name has a dot, is not the author's, so a clean one is not drawn unasked.
        ranks = {
            name: (clean, clean and search.kind == "machine")
            for name, (file, search) in searches(report).items()
            for clean in [search.verdict is Verdict.CLEAN]
            if name in self.atlases and (not clean or (file is report.files[0] and "." not in search.name))
        }
        self._names = sorted(ranks, key=ranks.__getitem__)[:_MOST_FIGURES]
        self._undrawn = [atlas for name, atlas in self.atlases.items() if name not in self._spaces]
        # A script seldom shows its report, so there the large spaces are searched again if it does.
        if in_a_kernel():
            self._draw_the_large()

    def space(self, qualified: str) -> StateSpace | None:
        return self._spaces.get(qualified)

    def figures(self) -> list[GraphData]:
        self._draw_the_large()
        return [graph for each in self._pictures() if (graph := each.atlas.graph(each.first))]

    def view(self, items: Sequence[Item], *, graphs: bool, room: int) -> View:
        self._draw_the_large()
        return view_of(items, self.atlases, self._pictures() if graphs else (), room)

    def view_alone(self, entry: Entry, room: int) -> View:
        """One diagnostic or witness, with the graph that its steps run through."""
        self._draw_the_large()
        item = next(item for item in self._items if item.entry is entry)
        atlas = self.atlases.get(item.machine) if item.witness else None
        pictures = [Picture(atlas, atlas.request_for(item.witness))] if atlas else []
        return self.charts.for_entry(entry)._onto(view_of([item], self.atlases, pictures, room), [entry])

    def _draw_the_large(self) -> None:
        """Makes the report's view while the spaces that are not kept are at hand. Their atlases remember it."""
        witnessed = {item.machine for item in self._items if item.witness}
        needed = [atlas for atlas in self._undrawn if atlas.name in self._names or atlas.name in witnessed]
        if _held := [atlas.space or atlas.search_again() for atlas in needed]:
            view_of(self._items, self.atlases, self._pictures())
        self._undrawn = []

    def _pictures(self) -> list[Picture]:
        atlases = (self.atlases[name] for name in self._names)
        return [Picture(atlas, atlas.request_for(atlas.first_witness)) for atlas in atlases]


class GraphPicture:
    """A graph that was asked for, with the report's first witness on top. It keeps `space`."""

    def __init__(
        self, qualified: str, space: StateSpace, by: Sequence[str], report: Report, project: Project, options: Options
    ) -> None:
        self._space = space
        self._atlas = atlas = _atlas(qualified, space, report, project, casting := Casting(project), options)
        self._first = Request(by=tuple(by)) if by else atlas.request_for(atlas.first_witness, patient=True)
        self.data: GraphData = atlas.draw(space, self._first)
        items = items_of(report, _documents(project), casting)
        self._items = [item for item in items if item.witness and item.witness is atlas.first_witness][:1]

    def output(self) -> Output:
        from polynb.views.html import graph_html

        forms = {"text/plain": self.data.caption, "text/html": graph_html(self.data)}
        return interactive(forms, self._view(room_beside(forms)), {self._atlas.name: self._atlas})

    def to_html(self) -> str:
        from polynb.views import standalone_html

        return standalone_html(self._view(ROOM), self._atlas.name)

    def _view(self, room: int) -> View:
        view = view_of(self._items, {self._atlas.name: self._atlas}, [Picture(self._atlas, self._first)], room)
        return replace(view, graphs_only=True)


def _documents(project: Project) -> dict[str, Document]:
    return {document.label: document for document in (*project.documents, *project.apart)}


def _atlas(
    qualified: str, space: StateSpace, report: Report, project: Project, casting: Casting, options: Options
) -> Atlas:
    file, search = searches(report)[qualified]
    entries = [*sorted(search.diagnostics, key=lambda entry: entry.severity is not Severity.FINDING), *search.ruled_out]
    together = space.kind == "configuration"
    # A configuration's flow search also offers outcomes that its plain search does not.
    entries = [entry for entry in entries if not (together and entry.stage == "flow")]
    reached: list[Witness] = [entry.witness for entry in entries if entry.witness and not entry.witness.reach]
    # A witness of a machine with its children, or of an instance alone, does not run through these states.
    witnesses = [w for w in reached if (TRANSIT in w.initial if together else w.initial.keys() == set(space.fields))]
    roles = casting.of_configuration(file.module or "", search.name) if together else {}
    # The same states in the same order, whatever it was that ended the first search.
    again = replace(options, progress=None, timeout_seconds=None, max_states=None if space.complete else space.count)
    return Atlas(
        qualified,
        space,
        Setting(_documents(project)[file.file], casting, roles),
        witnesses,
        partial(_search, project, qualified, again),
        arranged=bool(search.instance and search.instance.arrangements),
    )


def _search(project: Project, qualified: str, options: Options) -> StateSpace:
    return checker.explore(compile_documents(project.documents), qualified, options)
