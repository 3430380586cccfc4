"""What a check found, as plain data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

from polynb.diagnostics import Code, Severity, Span, Verdict

Json = Any


class Delivery(Struct, frozen=True):
    """One step of a cascade between a parent and its attached children."""

    source: str
    target: str
    action: str | None  # None for a spawn with no creation action
    data: dict[str, Json]
    result: Literal["accepted", "rejected", "unhandled"]
    reason: str | None = None


class Step(Struct, frozen=True):
    """One step of a witness or a graph. A rejected step leaves its instance as it was.

    A step of several instances has a `target`, and its states map each address to that instance's fields.
    """

    pre: dict[str, Json]
    action: str
    data: dict[str, Json]
    post: dict[str, Json]
    claims: dict[str, Json] | None = None
    result: Literal["accepted", "rejected", "unhandled", "cut"] = "accepted"
    reason: str | None = None
    intents: tuple[dict[str, Json], ...] = ()  # each with its `kind` where it has one
    handler: Span | None = None
    refused_at: Span | None = None  # the `require`, `reject`, guard or `terminal` line
    target: str | None = None
    via: Literal["input", "outcome", "timer", "deliver", "deny", "escalate"] = "input"
    message: dict[str, Json] | None = None  # what it takes from transit
    timer: str | None = None  # the key that fires
    machine: str | None = None  # the target's, qualified: the spans are in its module
    cascade: tuple[Delivery, ...] = ()


class FairGroup(Struct, frozen=True):
    """Why a lasso's loop is fair to one group: `step` of the trace takes it, or starts where it is disabled."""

    name: str
    status: Literal["taken", "disabled"]
    step: int


class Witness(Struct, frozen=True):
    id: str
    initial: dict[str, Json]
    trace: tuple[Step, ...]
    cycle: int | None = None
    fairness: tuple[FairGroup, ...] = ()
    environment: Literal["constrained", "unconstrained"] | None = None
    reach: Literal["not-reached-in-instance"] | None = None
    then: tuple[tuple[str, str], ...] = ()  # at a deadlock: each action and why it is refused
    delivery: tuple[str, ...] = ()  # the fixed lines of an unguarded retry, to follow the steps

    @property
    def length(self) -> int:
        return len(self.trace)


class Entry(Struct, frozen=True):
    """A diagnostic of any severity, static or found by a search."""

    code: Code | None
    severity: Severity
    message: str
    stage: str
    subject: str  # ends the heading line: `Gate`, an effect's name, …
    span: Span
    module: str | None = None
    machine: str | None = None
    node: str | None = None
    property: str | None = None  # the property, field, action, effect or decision at fault
    hint: str | None = None
    id: str | None = None
    witness: Witness | None = None


_VERDICTS = {
    Severity.ERROR: Verdict.REFUSED,
    Severity.FINDING: Verdict.FINDINGS,
    Severity.NOTE: Verdict.INCONCLUSIVE,
    Severity.WARNING: Verdict.CLEAN,
}


def verdict_of(entries: Iterable[Entry]) -> Verdict:
    return Verdict.worst([Verdict.CLEAN, *(_VERDICTS[entry.severity] for entry in entries)])


class Stage(Struct, frozen=True):
    stage: str
    status: Literal["ran", "not-run"]
    verdict: Verdict | None = None
    reason: str | None = None


class Instance(Struct, frozen=True):
    """The finite instance that a verdict covers."""

    states: int
    transitions: int
    compared: int
    domains: dict[str, str]  # "coins": "0..3", "Issue.cents": "{0, 500}"
    representatives: dict[str, int]
    complete: bool = True
    bounds: dict[str, int] | None = None
    arrangements: int | None = None


class RetryGuarantee(Struct, frozen=True):
    """One irreversible effect. `text` words the guarantee and names the assumption that it rests on."""

    kind: str
    attempts: int
    guarantee: Literal["at-most-once", "keyed", "by-nature", "none"]
    text: str


class Vacuous(Struct, frozen=True):
    subject: str
    property: str
    condition: str
    span: Span


class NotRun(Struct, frozen=True):
    subject: str
    reason: str
    span: Span | None = None


class SearchReport(Struct, frozen=True):
    """One machine or configuration."""

    kind: Literal["machine", "configuration"]
    name: str
    verdict: Verdict
    stages: tuple[Stage, ...]
    diagnostics: tuple[Entry, ...] = ()  # in report order, warnings with a witness included
    instance: Instance | None = None
    ruled_out: tuple[Entry, ...] = ()
    retry: tuple[RetryGuarantee, ...] = ()
    remarks: tuple[str, ...] = ()  # whole lines that stand above the verdict, such as a sampled comparison
    assumptions: tuple[str, ...] = ()  # clauses of the verdict line, such as "assumes never delivered: x.A"
    underpowered: bool = False
    unlisted_deadlocks: int = 0


class FileReport(Struct, frozen=True):
    file: str
    module: str | None
    module_digest: str | None
    verdict: Verdict
    diagnostics: tuple[Entry, ...] = ()  # those that no search found, bar warnings
    searches: tuple[SearchReport, ...] = ()  # machines, then configurations
    warnings: tuple[Entry, ...] = ()
    vacuous: tuple[Vacuous, ...] = ()
    not_run: tuple[NotRun, ...] = ()

    def in_order(self) -> Iterator[Entry]:
        """Errors first, then by machine and configuration, each by code and source order."""
        machines = {search.name for search in self.searches if search.kind == "machine" and search.instance}
        yield from (entry for entry in self.diagnostics if entry.machine not in machines)
        for search in self.searches:
            owned = search.kind == "machine" and search.name in machines
            static = [entry for entry in self.diagnostics if owned and entry.machine == search.name]
            yield from sorted([*search.diagnostics, *static], key=lambda entry: entry.code or "PL9999")


class Report(Struct, frozen=True):
    verdict: Verdict
    files: tuple[FileReport, ...]
