"""A check's result, as callers read it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, overload

from msgspec import Struct

from polynb.checker import report as plain
from polynb.diagnostics import Code, Severity, Verdict
from polynb.project.document import Document, Project, split_lines
from polynb.views import text
from polynb.views.json_report import json_text, report_json
from polynb.views.report_data import EntryData, ReportData, entry_data, report_data, witness_data

if TYPE_CHECKING:
    from polynb.program.graph import Pictures

# A notebook keeps its outputs, so they show at most this much of a witness.
_DISPLAYED_STEPS = 40


class Step(Struct, frozen=True):
    """One step of a witness. States and data are plain JSON values."""

    pre: dict[str, Any]
    action: str
    data: dict[str, Any]
    post: dict[str, Any]
    claims: dict[str, Any] | None


class Witness(Sequence[Step]):
    """The steps from the initial state to a finding."""

    def __init__(self, witness: plain.Witness) -> None:
        self._witness = witness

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
        return Step(deepcopy(step.pre), step.action, deepcopy(step.data), deepcopy(step.post), deepcopy(step.claims))

    def __str__(self) -> str:
        return "\n".join(text.witness_lines(witness_data(self._witness)))

    def __repr__(self) -> str:
        return f"<{witness_data(self._witness, 0).title}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from polynb.views import html

        data = witness_data(self._witness, _DISPLAYED_STEPS)
        return {"text/plain": "\n".join(text.witness_lines(data)), "text/html": html.witness_html(data)}


class Diagnostic:
    """An error, a finding, a note or a warning."""

    def __init__(self, entry: plain.Entry, document: Document) -> None:
        self._entry = entry
        self._document = document
        self.code: Code | None = entry.code
        self.severity: Severity = entry.severity
        self.message: str = entry.message
        self.subject: str = entry.subject
        self.module: str | None = entry.module
        self.machine: str | None = entry.machine
        self.line: int = document.place(entry.span.line).line
        self.id: str | None = entry.id
        self.witness: Witness | None = Witness(entry.witness) if entry.witness else None

    def __str__(self) -> str:
        return "\n".join(text.entry_lines(self._data(None)))

    def __repr__(self) -> str:
        return f"<{next(text.entry_lines(self._data(0)))}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from polynb.views import html

        data = self._data(_DISPLAYED_STEPS)
        return {"text/plain": "\n".join(text.entry_lines(data)), "text/html": html.entry_html(data)}

    def _data(self, longest: int | None) -> EntryData:
        return entry_data(self._entry, self._document, split_lines(self._document.text), longest=longest)


class Report:
    """What `Program.check` found. `str(report)` is what `poly check` prints."""

    def __init__(
        self, report: plain.Report, project: Project, pictures: Pictures | None, is_stale: Callable[[], bool]
    ) -> None:
        self._report = report
        self._project = project
        self._pictures = pictures
        self._is_stale = is_stale
        self._documents: Mapping[str, Document] = {d.label: d for d in (*project.documents, *project.apart)}

    @property
    def verdict(self) -> Verdict:
        return self._report.verdict

    @cached_property
    def diagnostics(self) -> tuple[Diagnostic, ...]:
        """Errors, findings, notes and warnings, file by file."""
        return tuple(
            Diagnostic(entry, self._documents[file.file])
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

    def to_json(self) -> str:
        """What `poly check --json` prints."""
        report = report_json(self._report, self._documents, self._project.name)
        return json_text({**report, "stale": True} if self.stale else report)

    def __str__(self) -> str:
        return text.report_text(self._data(None))

    def __repr__(self) -> str:
        return f"<Report {self.verdict}{', stale' if self.stale else ''}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return self._display("full")

    def _display(self, view: str) -> dict[str, str]:
        from polynb.views import html

        data = self._data(_DISPLAYED_STEPS)
        if view == "text":
            return {"text/plain": text.report_text(data)}
        if view == "verdict":
            return {"text/plain": "\n".join(text.verdict_lines(data)), "text/html": html.verdict_html(data)}
        figures = self._pictures.figures() if self._pictures and view in ("full", "graph") else []
        page = html.verdict_html(data, figures) if view == "graph" else html.report_html(data, figures)
        return {"text/plain": text.report_text(data), "text/html": page}

    def _data(self, longest: int | None) -> ReportData:
        return report_data(self._report, self._documents, stale=self.stale, longest=longest)

    def _instances(self) -> Iterator[plain.Instance]:
        return (search.instance for file in self._report.files for search in file.searches if search.instance)
