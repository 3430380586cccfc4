"""A check's result, as callers read it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, overload

from msgspec import Struct
from msgspec.structs import replace

from polynb.checker import report as plain
from polynb.checker.options import Options
from polynb.diagnostics import Code, Fix, Severity, Verdict
from polynb.program.display import Forms, Output, interactive
from polynb.project.document import Document, Project, split_lines
from polynb.views import standalone_html, text
from polynb.views.json_report import json_text, report_json
from polynb.views.report_data import MOST_PRINTED_STEPS, EntryData, ReportData, entry_data, report_data, witness_data

if TYPE_CHECKING:
    import pandas

    from polynb.program.charts import Chart, Charts
    from polynb.program.comparison import Comparison
    from polynb.program.pictures import Pictures
    from polynb.program.program import Program
    from polynb.program.regression import Location
    from polynb.program.review.review import Review
    from polynb.program.simulation.simulation import Simulation
    from polynb.trust.home import Folder
    from polynb.views.casting import Casting
    from polynb.views.comparison import ComparisonData
    from polynb.views.explorer.saved import View

# A notebook keeps its outputs, so their text and HTML show at most this much of a witness.
_DISPLAYED_STEPS = 40


class Step(Struct, frozen=True):
    """One step of a witness. States and data are plain JSON values."""

    pre: dict[str, Any]
    action: str
    data: dict[str, Any]
    post: dict[str, Any]
    claims: dict[str, Any] | None
    target: str | None = None  # the instance that takes it, where there are several
    via: Literal["input", "outcome", "timer", "deliver", "deny", "escalate"] = "input"


class Witness(Sequence[Step]):
    """The steps from the initial state to a finding."""

    def __init__(
        self,
        witness: plain.Witness,
        entry: plain.Entry,
        document: Document,
        project: Project,
        pictures: Pictures | None,
        search: str,
        options: Options,
    ) -> None:
        self._search = search
        self._options = options
        self._project = project
        self._witness = witness
        self._entry = entry
        self._document = document
        self._pictures = pictures

    @property
    def id(self) -> str:
        return self._witness.id

    @property
    def cycle(self) -> int | None:
        """For a lasso, the index of the first step that repeats for ever."""
        return self._witness.cycle

    def __len__(self) -> int:
        return self._witness.length

    def __bool__(self) -> bool:
        # A witness of no steps still exists: the initial state is at fault.
        return True

    @overload
    def __getitem__(self, index: int) -> Step: ...
    @overload
    def __getitem__(self, index: slice) -> list[Step]: ...
    def __getitem__(self, index: int | slice) -> Step | list[Step]:
        from copy import deepcopy

        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        step = self._witness.trace[index]
        pre, data, post = map(deepcopy, (step.pre, step.data, step.post))
        return Step(pre, step.action, data, post, deepcopy(step.claims), step.target, step.via)

    def simulate(self, steps: int | None = None) -> Simulation:
        """The runtime after these steps, or after the first `steps` of them, ready to go on."""
        from polynb.program.simulation.opening import of_witness

        return of_witness(self._project, self._entry, self._witness, self._search, steps)

    def to_dataframe(self) -> pandas.DataFrame:
        """Row 0 is the initial state, and row n is step n with the state after it."""
        from polynb.program.exports import witness_frame

        return witness_frame(self._witness)

    def to_itf(self) -> dict[str, Any]:
        """The witness in the Informal Trace Format, ready for `json.dump`."""
        from polynb.program.exports import witness_trace

        return witness_trace(self._witness, self._entry, self._project)

    def to_test(self, path: Location | None = None, *, program: Location | None = None) -> str:
        """A pytest file that fails until the finding is fixed.

        It reads `program`, by default what was checked, and names it relative to `path`, where you will save the file.
        """
        from polynb.program.regression import pytest_text

        return pytest_text(self._entry, self._document, self._project, self._options, path, program)

    def to_html(self) -> str:
        """The interactive view as one page that works offline."""
        return standalone_html(_view_alone(self, {}), self._entry.subject)

    def __str__(self) -> str:
        return "\n".join(text.witness_lines(witness_data(self._witness, MOST_PRINTED_STEPS)))

    def __repr__(self) -> str:
        return f"<{witness_data(self._witness, 0).title}>"

    def _repr_mimebundle_(self, **_: object) -> Forms | tuple[Forms, Forms]:
        from polynb.views import html

        data = witness_data(self._witness, _DISPLAYED_STEPS)
        forms = {"text/plain": "\n".join(text.witness_lines(data)), "text/html": html.witness_html(data)}
        view = _view_alone(self, forms)
        return _output(forms, view, self._pictures).for_ipython()


class Diagnostic:
    """An error, a finding, a note or a warning."""

    def __init__(
        self,
        entry: plain.Entry,
        document: Document,
        project: Project,
        pictures: Pictures | None = None,
        search: str = "",
        options: Options | None = None,
    ) -> None:
        """`search` names the machine or configuration whose search found it."""
        self._entry = entry
        self._document = document
        self._project = project
        self._pictures = pictures
        self._options = options or Options()
        self.code: Code | None = entry.code
        self.severity: Severity = entry.severity
        self.message: str = entry.message
        self.subject: str = entry.subject
        self.module: str | None = entry.module
        self.machine: str | None = entry.machine
        self.line: int = document.place(entry.span.line).line
        self.id: str | None = entry.id
        self.fixes: tuple[Fix, ...] = entry.fixes
        self.witness: Witness | None = (
            Witness(entry.witness, entry, document, project, pictures, search, self._options) if entry.witness else None
        )

    def to_test(self, path: Location | None = None, *, program: Location | None = None) -> str:
        """As `Witness.to_test`, for a finding with or without a witness."""
        from polynb.program.regression import pytest_text

        return pytest_text(self._entry, self._document, self._project, self._options, path, program)

    def apply(
        self, fix: Fix | str | None = None, value: str | None = None, *, header: str | None = None, write: bool = False
    ) -> Program:
        """The program after one of `fixes`, given by itself, its id or its name. `write` also changes its file.

        `value` is the window or the class, for a fix that `needs` one.
        """
        from polynb.program import Program, fixing

        chosen = fixing.chosen(fix, self.fixes)
        project = fixing.fixed_project(self._project, chosen, value, header)
        if write:
            fixing.apply(self._project, chosen, value, header)
        return Program(project)

    def fixed_text(self, fix: Fix | str | None = None, value: str | None = None, *, header: str | None = None) -> str:
        """The text that `apply` gives the module that the fix edits."""
        from polynb.program import fixing

        chosen = fixing.chosen(fix, self.fixes)
        return fixing.document_of(fixing.fixed_project(self._project, chosen, value, header), chosen).text

    def __str__(self) -> str:
        return "\n".join(text.entry_lines(self._data(MOST_PRINTED_STEPS)))

    def __repr__(self) -> str:
        return f"<{next(text.entry_lines(self._data(0)))}>"

    def _repr_mimebundle_(self, **_: object) -> Forms | tuple[Forms, Forms]:
        from polynb.views import html

        data = self._data(_DISPLAYED_STEPS)
        forms = {"text/plain": "\n".join(text.entry_lines(data)), "text/html": html.entry_html(data)}
        view = _view_alone(self, forms)
        return _output(forms, view, self._pictures).for_ipython()

    def _data(self, longest: int | None) -> EntryData:
        return entry_data(self._entry, self._document, split_lines(self._document.written), longest=longest)


class Report:
    """What `Program.check` found. `str(report)` is what `poly check` prints."""

    def __init__(
        self, report: plain.Report, project: Project, pictures: Pictures | None, is_stale: Callable[[], bool]
    ) -> None:
        self._report = report
        self._project = project
        self._pictures = pictures
        self._is_stale = is_stale
        # How it was made, so that a review can check again in the same way.
        self._options = Options()
        self._cells: Callable[[], Project] | None = None
        self._anchor: Folder | None = None
        self._is_string = False
        self._documents: Mapping[str, Document] = {d.label: d for d in (*project.documents, *project.apart)}

    @property
    def verdict(self) -> Verdict:
        return self._report.verdict

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Errors, findings, notes and warnings, file by file."""
        searches = (search for file in self._report.files for search in file.searches)
        found_by = {id(entry): search.name for search in searches for entry in search.diagnostics}
        return tuple(
            Diagnostic(
                entry,
                self._documents[file.file],
                self._project,
                self._pictures,
                found_by.get(id(entry), ""),
                self._options,
            )
            for file in self._report.files
            for entry in (*file.in_order(), *file.warnings)
        )

    @property
    def findings(self) -> tuple[Diagnostic, ...]:
        """The broken rules and properties."""
        return tuple(diagnostic for diagnostic in self.diagnostics if diagnostic.severity is Severity.FINDING)

    @property
    def state_count(self) -> int:
        """The states found, in all machines and configurations."""
        return sum(instance.states for instance in self._instances())

    @property
    def transition_count(self) -> int:
        """The steps tried, whatever their result."""
        return sum(instance.transitions for instance in self._instances())

    @property
    def stale(self) -> bool:
        """Whether a notebook cell has since replaced a module that this report was made from."""
        return self._is_stale()

    def compare(self, previous: Report) -> Comparison:
        """Which findings of `previous` are fixed or remain, which are new, and what their witnesses do now."""
        from polynb.program.comparison import compare

        return compare(previous, self)

    def review(self, *, reviewer: str = "", anchor: Folder | None = None) -> Review:
        """The findings as a list to work through. It needs no project and no key. `reviewer` goes on each note."""
        from polynb.program.review.review import Review
        from polynb.program.review.sources import Sources

        sources = Sources(self._project, self._cells, string=self._is_string)
        return Review(self, sources, reviewer=reviewer, anchor=anchor or self._anchor)

    def to_json(self) -> str:
        """What `poly check --json` prints."""
        report = report_json(self._report, self._documents, self._project.name)
        return json_text({**report, "stale": True} if self.stale else report)

    def to_html(self) -> str:
        """The interactive views as one page that works offline."""
        name = self._project.name or next(iter(self._documents), "polynb")
        return standalone_html(
            self._view("full", self._data(0), None, {}, self._charts.for_view("full")), f"{name}: {self.verdict}"
        )

    def __str__(self) -> str:
        return text.report_text(self._data(MOST_PRINTED_STEPS))

    def __repr__(self) -> str:
        return f"<Report {self.verdict}{', stale' if self.stale else ''}>"

    def _repr_mimebundle_(self, **_: object) -> Forms | tuple[Forms, Forms]:
        return self._display("full").for_ipython()

    def _display(self, view: str = "full", comparison: ComparisonData | None = None) -> Output:
        from polynb.views import html
        from polynb.views.comparison import comparison_lines

        data, chart = self._data(_DISPLAYED_STEPS), self._charts.for_view(view)
        lines = text.verdict_lines(data) if view == "verdict" else [text.report_text(data)]
        if view in ("flow", "policy"):
            lines = [*chart._lines(), *lines]
        forms = {"text/plain": "\n".join([*(comparison_lines(comparison) if comparison else ()), *lines])}
        if view == "text":
            return Output(forms, {})
        figures = self._pictures.figures() if self._pictures and view in ("full", "graph") else []
        if view in ("verdict", "graph"):
            forms["text/html"] = html.verdict_html(data, figures, comparison)
        else:
            forms["text/html"] = html.report_html(data, figures, comparison, chart._html())
        return _output(forms, self._view(view, data, comparison, forms, chart), self._pictures)

    def _view(self, view: str, data: ReportData, since: ComparisonData | None, beside: Forms, chart: Chart) -> View:
        from polynb.views.explorer import assembly, saved

        items = [] if view == "verdict" else assembly.items_of(self._report, self._documents, self._casting)
        if view == "graph":
            items = [item for item in items if item.witness]
        graphs, room = view in ("full", "graph"), assembly.room_beside(beside) - len(saved.encoded(chart._alone()))
        drawn = (
            self._pictures.view(items, graphs=graphs, room=room) if self._pictures else assembly.view_of(items, {}, ())
        )
        return replace(
            chart._onto(drawn, [item.entry for item in items]),
            verdict=assembly.verdict_of(data),
            comparison=assembly.comparison_of(since) if since else None,
            graphs_only=view == "graph",
        )

    @cached_property
    def _casting(self) -> Casting:
        from polynb.views.casting import Casting

        return self._pictures.casting if self._pictures else Casting(self._project)

    @cached_property
    def _charts(self) -> Charts:
        from polynb.program.charts import Charts

        return self._pictures.charts if self._pictures else Charts(self._report, self._documents, self._casting)

    def _data(self, longest: int | None) -> ReportData:
        return report_data(self._report, self._documents, stale=self.stale, longest=longest)

    def _instances(self) -> Iterator[plain.Instance]:
        return (search.instance for file in self._report.files for search in file.searches if search.instance)


def _view_alone(shown: Witness | Diagnostic, beside: Forms) -> View:
    from polynb.views.casting import Casting
    from polynb.views.explorer.assembly import Item, room_beside, view_of

    if shown._pictures:
        return shown._pictures.view_alone(shown._entry, room_beside(beside))
    return view_of([Item(shown._entry, shown._document, Casting(shown._project))], {}, ())


def _output(forms: Forms, view: View, pictures: Pictures | None) -> Output:
    return interactive(forms, view, pictures.atlases if pictures else {})
