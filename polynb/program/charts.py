"""The Flow and Policy views of a report."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property

from msgspec.structs import replace

from polynb.checker.report import Entry, Report
from polynb.diagnostics import Verdict
from polynb.program.display import Forms
from polynb.project.document import Document
from polynb.views import html, standalone_html
from polynb.views.casting import Casting
from polynb.views.explorer import saved
from polynb.views.flow_data import FlowData, flow_data, flow_lines
from polynb.views.flow_paths import has_path
from polynb.views.policy_data import policy_data, policy_lines

_MOST_TABLES = 3


class Chart:
    """What `Program.flow` and `Program.policy` give. `str(chart)` is its text form."""

    def __init__(self, flow: FlowData | None, policies: Sequence[saved.Policy], more_policies: int = 0) -> None:
        self._flow, self._policies, self._more_policies = flow, tuple(policies), more_policies

    def to_html(self) -> str:
        """The interactive view as one page that works offline."""
        return standalone_html(self._alone(), self._lines()[0])

    def __str__(self) -> str:
        return "\n".join(self._lines())

    def __repr__(self) -> str:
        return f"<{self._lines()[0]}>"

    def _repr_mimebundle_(self, **_: object) -> Forms:
        return {"text/plain": str(self), "text/html": html.page(self._html()), saved.MIME: saved.payload(self._alone())}

    def _lines(self) -> list[str]:
        tables = (line for policy in self._policies for line in policy_lines(policy))
        return [*(flow_lines(self._flow) if self._flow else ()), *tables, *self._remarks()]

    def _html(self) -> str:
        tables = "".join(map(html.policy_html, self._policies))
        return (html.flow_html(self._flow) if self._flow else "") + tables + "".join(map(html.block, self._remarks()))

    def _remarks(self) -> list[str]:
        more = self._more_policies
        return [f"and the tables of {more:,} more; `program.policy(scope)` shows each"] if more else []

    def _alone(self) -> saved.View:
        return self._onto(saved.View(), ())

    def _onto(self, view: saved.View, entries: Sequence[Entry]) -> saved.View:
        """`entries` are those that the view's own were made from."""
        view = replace(view, policies=self._policies, remarks=tuple(self._remarks()))
        if self._flow is None:
            return view
        from polynb.views.flow_drawing import flow_scene

        numbers = {id(entry): number for number, (entry, _) in enumerate(self._flow.paths)}
        paths = tuple(
            saved.FlowPath(f"{entry.code} {entry.subject}", path.stops, path.links, path.end)
            for entry, path in self._flow.paths
        )
        return replace(
            view,
            flow=replace(flow_scene(self._flow), paths=paths),
            entries=tuple(replace(e, path=numbers.get(id(of))) for e, of in zip(view.entries, entries, strict=False)),
        )


class Charts:
    """It makes each when it is first asked for."""

    def __init__(self, report: Report, documents: Mapping[str, Document], casting: Casting) -> None:
        self._report, self._documents, self._casting = report, documents, casting
        self.scopes = {policy.scope: (policy, file) for file in report.files for policy in file.policies}

    @cached_property
    def flow(self) -> FlowData | None:
        """None if the program is refused, or has no source, effect or decision."""
        model = None if self._report.verdict is Verdict.REFUSED else self._casting.compilation.model
        flow = flow_data(self._report, model) if model else None
        return flow if flow and flow.stops else None

    def policy(self, scope: str) -> saved.Policy:
        policy, file = self.scopes[scope]
        spans = next((unit.spans for unit in self._casting.compilation.units if unit.source.file == file.file), {})
        return policy_data(policy, file, self._documents[file.file], spans)

    def for_view(self, view: str) -> Chart:
        """Unasked, the flow is drawn only where it was searched or a finding has a path through it."""
        files = self._report.files
        searched = any(search.flow for file in files for search in file.searches)
        applies = searched or any(has_path(entry) for file in files for entry in file.diagnostics)
        flow = self.flow if view == "flow" or (view == "full" and applies) else None
        judged = [scope for scope, (policy, _) in self.scopes.items() if policy.shown and view in ("full", "policy")]
        return Chart(flow, [self.policy(scope) for scope in judged[:_MOST_TABLES]], len(judged[_MOST_TABLES:]))

    def for_entry(self, entry: Entry) -> Chart:
        return Chart(self.flow if has_path(entry) else None, ())
