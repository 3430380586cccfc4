"""Collects what the check of one machine or configuration finds, and works out its verdict."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from polynb.checker.budget import STOPS, Budget
from polynb.checker.identity import finding_id, witness_id
from polynb.checker.report import (
    Entry,
    Flow,
    Instance,
    NotRun,
    RetryGuarantee,
    SearchReport,
    Stage,
    Step,
    Vacuous,
    Witness,
    verdict_of,
)
from polynb.diagnostics import Code, Severity, Span, Verdict
from polynb.model.modules import Module
from polynb.model.types import State


class Ledger:
    def __init__(
        self,
        kind: Literal["machine", "configuration"],
        name: str,
        node: str,
        module: Module,
        spans: Mapping[str, Span],
        budget: Budget,
    ) -> None:
        self.kind, self.name, self.node = kind, name, node
        self.module, self.spans, self.budget = module, spans, budget
        self.entries: list[Entry] = []
        self.unsearched: list[Entry] = []  # findings that follow from the text alone
        self.ruled_out: list[Entry] = []
        self.vacuous: list[Vacuous] = []
        self.not_run: list[NotRun] = []
        self.remarks: list[str] = []
        self.assumptions: list[str] = []
        self.retry: list[RetryGuarantee] = []
        self.instance: Instance | None = None
        self.flow: Flow | None = None
        self.underpowered = False
        self.unlisted_deadlocks = 0
        self.stops: list[Entry] = []  # the notes of allowances that ran out
        self._stages: dict[str, str | None] = {}
        self._stage, self.doing = "search", "the search"
        self._absorbed_by: Ledger | None = None

    def _span(self, node: str | None) -> Span:
        return self.spans.get(node or self.node) or self.spans[self.node]

    def fresh(self) -> Ledger:
        """For a search that is compared with the reference by itself, and then absorbed."""
        return Ledger(self.kind, self.name, self.node, self.module, self.spans, self.budget)

    @property
    def whole(self) -> Ledger:
        """The one that reports what this found."""
        return self._absorbed_by.whole if self._absorbed_by else self

    def absorb(self, other: Ledger) -> None:
        other._absorbed_by = self
        self.entries += other.entries
        self.stops += other.stops
        self.vacuous += other.vacuous
        self.not_run += other.not_run
        self.remarks += [remark for remark in other.remarks if remark not in self.remarks]
        self.underpowered |= other.underpowered
        self._stages = other._stages | {name: why or other._stages.get(name) for name, why in self._stages.items()}

    @property
    def hit_a_bound(self) -> bool:
        bounds = (Code.BOUND_HIT, Code.TRANSIT_BOUND_HIT, Code.INSTANCE_BOUND_HIT)
        return any(entry.code in bounds for entry in self.entries)

    def failed(self, code: Code | None, property_: str | None) -> bool:
        return any((entry.code, entry.property) == (code, property_) for entry in self.entries)

    def unconstrained(self, never: str) -> Entry | None:
        """The finding of a `never`, if its only witness takes steps that nothing asks for."""
        marked = (each for each in self.entries if each.witness and each.witness.environment == "unconstrained")
        return next((entry for entry in marked if entry.property == never), None)

    def witness(self, property_: str | None, initial: State, trace: tuple[Step, ...], **more: Any) -> Witness:
        return Witness(witness_id(self.module.digest, self.name, property_, trace), initial, trace, **more)

    def entry(
        self,
        code: Code | None,
        property_: str | None,
        node: str,
        message: str,
        witness: Witness | None = None,
        *,
        subject: str | None = None,
        hint: str | None = None,
        escaped: tuple[str, str] | None = None,
    ) -> Entry:
        """With no code it is a warning."""
        severity = code.severity if code else Severity.WARNING
        return Entry(
            code,
            severity,
            message,
            self._stage,
            subject or (f"{self.name}.{property_}" if property_ else self.name),
            self._span(node),
            self.module.name,
            self.name if self.kind == "machine" else None,
            node if node in self.spans else self.node,
            property_,
            hint,
            finding_id(self.module.name, self.name, code, property_) if severity == Severity.FINDING else None,
            witness,
            escaped,
        )

    def add(self, code: Code | None, property_: str | None, node: str, message: str, *rest: Any, **more: Any) -> None:
        self.entries.append(self.entry(code, property_, node, message, *rest, **more))

    def disagreed(self, error: Exception) -> None:
        """Nothing else that was found can be trusted."""
        message = f"polynb's two checkers disagree, which is a fault of the toolchain and not of this program: {error}"
        self.entries, self.vacuous = [self.entry(Code.LOWERING_MISMATCH, None, self.node, message)], []

    def never_tested(self, property_: str, node: str, condition: str) -> None:
        self.vacuous.append(Vacuous(self.name, property_, condition, self._span(node)))

    def skip(self, what: str, reason: str, node: str | None = None) -> None:
        self.not_run.append(NotRun(self.name, f"{what}: {reason}", self._span(node)))
        self._stages[self._stage] = reason

    def stopped(self, what: str, why: str, detail: str = "", hint: str | None = None) -> None:
        self.stops.append(self.entry(Code.BOUND_HIT, None, self.node, f"{what} stopped {why}{detail}", hint=hint))

    @contextmanager
    def stage(self, name: str, what: str) -> Iterator[None]:
        """Work that an allowance may end. If one does, the report names `what` as not finished."""
        self._stage, self.doing = name, what
        self._stages.setdefault(name, None)
        try:
            yield
        except STOPS as error:
            why = self.budget.why(error)
            self.skip(what, f"stopped {why}")
            if not self.stops:
                self.stopped(what, why)

    def report(self) -> SearchReport:
        def place(entry: Entry) -> tuple[str, int, int]:
            return entry.code or "PL9999", entry.span.line, entry.span.col

        entries = sorted([*self.entries, *self.stops], key=place)
        verdicts = [verdict_of([*entries, *self.unsearched])]
        verdicts += [Verdict.INCONCLUSIVE] * bool(self.vacuous or self.not_run)
        verdicts += [Verdict.UNDERPOWERED] * self.underpowered
        stages = tuple(
            Stage(name, "not-run", reason=reason)
            if reason
            else Stage(name, "ran", verdict_of(each for each in (*entries, *self.unsearched) if each.stage == name))
            for name, reason in self._stages.items()
        )
        return SearchReport(
            self.kind,
            self.name,
            Verdict.worst(verdicts),
            stages,
            tuple(entries),
            self.instance,
            tuple(self.ruled_out),
            tuple(self.retry),
            tuple(self.remarks),
            tuple(self.assumptions),
            self.underpowered,
            self.unlisted_deadlocks,
            self.flow,
        )
