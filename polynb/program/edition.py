"""One checked text of a program, and what its check can vouch for."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from polynb import checker
from polynb.checker.options import Options
from polynb.checker.report import Entry, PolicyReport, Report, SearchReport
from polynb.compiler import Compilation
from polynb.compiler.source import Unit
from polynb.diagnostics import Code, Severity, Verdict
from polynb.model.machines import Machine
from polynb.model.modules import Configuration
from polynb.program.checking import compile_documents
from polynb.project.document import Document, Project
from polynb.project.outline import module_name
from polynb.syntax import digest, tree

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace


class Edition:
    """It holds no states, so a notebook may keep one for each module."""

    def __init__(self, report: Report, project: Project) -> None:
        self.report, self.project = report, project
        self.refused = report.verdict is Verdict.REFUSED
        self.digests: Mapping[str | None, str | None] = {file.module: file.module_digest for file in report.files}
        self.findings = [
            entry for file in report.files for entry in file.in_order() if entry.severity is Severity.FINDING
        ]
        self.machine_names = {(file.module, search.name) for file in report.files for search in file.searches}

    @cached_property
    def _compilation(self) -> Compilation:
        return compile_documents(self.project.documents)

    def owner(self, entry: Entry) -> Machine | Configuration | None:
        """The machine or configuration that a finding is about, as this text has it."""
        model = None if self.refused or entry.stage == "policy" else self._compilation.model
        modules = (module for module in (model.modules if model else ()) if module.name == entry.module)
        owners = (each for module in modules for each in (module.machines if entry.machine else module.configurations))
        return next((each for each in owners if each.name == _owner(entry)), None)

    def space_name(self, entry: Entry) -> str:
        qualified, model = f"{entry.module}.{_owner(entry)}", self._compilation.model
        shared = entry.machine is None and model is not None and qualified in model.machines
        return f"{entry.module}.configuration {_owner(entry)}" if shared else qualified

    def document(self, module: str) -> Document:
        label = next(file.file for file in self.report.files if file.module == module)
        return next(each for each in (*self.project.documents, *self.project.apart) if each.label == label)

    def first_state(self, entry: Entry) -> StateSpace:
        """A space that can take any step, with no search to pay for."""
        return checker.explore(self._compilation, self.space_name(entry), Options(max_states=1))

    def holds(self, entry: Entry) -> bool:
        """Whether it has the machine or configuration of this finding."""
        return bool(self._policies(entry)) or self._search(entry) is not None or self.owner(entry) is not None

    def searched(self, entry: Entry) -> bool:
        search = self._search(entry)
        return search is not None and search.instance is not None

    def doubt(self, entry: Entry) -> str | None:
        """Why this check could have missed such a finding. The words complete "the check …"."""
        if self.refused:
            return "was refused"
        if any(each.code is Code.BOUND_HIT for file in self.report.files for each in file.diagnostics):
            return "was cut short"
        if entry.stage == "static":
            return None
        if entry.stage == "policy":
            policies = self._policies(entry)
            judged = policies and all(policy.complete and not policy.runtime_only for policy in policies)
            return None if judged else "did not judge every row of the table"
        search = self._search(entry)
        if search is None:
            return f"had no `{_owner(entry)}`"
        stage = next((stage for stage in search.stages if stage.stage == entry.stage), None)
        if search.instance is None or (stage and stage.reason):
            return "was cut short" if _has(search, Code.BOUND_HIT) else f"did not search `{search.name}`"
        if entry.stage == "flow" and not (search.flow and search.flow.complete):
            return "did not finish the flow search" if search.flow else "had no flow search"
        if entry.stage == "retry":  # decided from the text, however little was searched
            return None
        if not search.instance.complete:
            return "was cut short" if _has(search, Code.BOUND_HIT) else "took only a sample"
        notes = [each for each in search.diagnostics if each.severity is Severity.NOTE]
        if _has(search, Code.DOMAIN_ESCAPE) or any(each.witness for each in notes):
            return "did not follow a step that leaves the instance"
        if any(each.stage == entry.stage for each in notes):
            return "was cut short"
        if search.underpowered:
            return "had too few representatives"
        return None

    def vacuity(self, entry: Entry) -> str | None:
        """The condition of this finding's property that is never met."""
        listed = (each for file in self.report.files if file.module == entry.module for each in file.vacuous)
        if entry.stage == "policy":
            return next((each.condition for each in listed if f"{each.subject}.{each.property}" == entry.subject), None)
        asked = (_owner(entry), entry.property)
        return next((each.condition for each in listed if (each.subject, each.property) == asked), None)

    def lists_every_deadlock(self, entry: Entry) -> bool:
        search = self._search(entry)
        return search is None or not search.unlisted_deadlocks

    def declares(self, entry: Entry) -> bool:
        """Whether the part of a policy that a finding points at is still in the text."""
        return any(entry.node in unit.spans for unit in self._units(entry))

    def claim(self, entry: Entry) -> list[str]:
        """The digest of the condition of the policy's `never` that a finding points at."""
        return [
            digest(node.condition)
            for unit in self._units(entry)
            for policy in (unit.tree.declarations if unit.tree else ())
            if isinstance(policy, tree.Policy)
            for node in tree.walk(policy)
            if isinstance(node, tree.NeverAllow) and f"{policy.name.text}.{node.name.text}" == entry.subject
        ]

    def _units(self, entry: Entry) -> list[Unit]:
        apart = [each for each in self.project.apart if module_name(each.text) == entry.module]
        units = (compile_documents(apart) if apart else self._compilation).units
        return [unit for unit in units if unit.name == entry.module]

    def _policies(self, entry: Entry) -> list[PolicyReport]:
        files = (file for file in self.report.files if file.module == entry.module and entry.stage == "policy")
        return [policy for file in files for policy in file.policies]

    def _search(self, entry: Entry) -> SearchReport | None:
        searches = (search for file in self.report.files if file.module == entry.module for search in file.searches)
        wanted = ("machine" if entry.machine else "configuration", _owner(entry))
        return next((search for search in searches if (search.kind, search.name) == wanted), None)


def _owner(entry: Entry) -> str:
    """The name of the machine or configuration."""
    return entry.machine or entry.subject.partition(".")[0]


def _has(search: SearchReport, code: Code) -> list[Entry]:
    return [entry for entry in search.diagnostics if entry.code is code]
