"""What a check found, as plain data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, Literal

from msgspec import Struct

from polynb.diagnostics import Code, Fix, Severity, Span, Verdict

Json = Any


class Delivery(Struct, frozen=True):
    """One step of a cascade between a parent and its attached children."""

    source: str
    target: str
    action: str | None  # None for a spawn with no creation action
    data: dict[str, Json]
    result: Literal["accepted", "rejected", "unhandled"]
    reason: str | None = None


class Taint(Struct, frozen=True):
    audience: str
    owners: tuple[str, ...] = ()  # representatives, or just "*" for every principal


class Tainted(Struct, frozen=True):
    """A value of a step whose taint is not the lowest."""

    place: Literal["data", "post", "intent"]
    path: tuple[str | int, ...]  # a parameter; a field, after its address among several; an intent's index and argument
    taint: Taint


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
    taints: tuple[Tainted, ...] = ()  # only in a flow search
    spelt: tuple[tuple[str, str], ...] = ()  # of a proposal: the words for a confidence, or an unknown fact that counts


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
    # In a policy's witness a step is a proposal: `action` is its kind, `data` its facts, `pre` and `post` the
    # trackers' states, and `reason` what the gate says of it.
    of_proposals: bool = False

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
    escaped: tuple[str, str] | None = None  # the machine, qualified, and the field that left its type or domain
    fixes: tuple[Fix, ...] = ()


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


class Arrival(Struct, frozen=True):
    """The highest class that reaches one effect or decision, and the first shortest path on which it does."""

    machine: str  # qualified
    name: str
    is_decision: bool
    audience: str
    tainted: bool  # whether anything above the lowest taint reaches it
    witness: Witness | None = None  # only of a tainted decision
    answers: int | None = None  # of a decision with a finite answer: it releases up to log2 of this many bits
    rank: int = 0  # of `audience` in its list, from the lowest


class CountRead(Struct, frozen=True):
    """A handler reads how many items a retrieval found, and the retrieval is not limited to the claimant."""

    machine: str  # qualified
    effect: str
    audience: str
    values: int


class LeftToHandler(Struct, frozen=True):
    """Tainted `Items` reach an effect that names no recipient, so only its handler decides who sees them."""

    machine: str  # qualified
    effect: str
    audience: str  # the highest class
    rank: int


class Flow(Struct, frozen=True):
    """The flow search of one machine or configuration."""

    states: int
    transitions: int
    compared: int
    complete: bool
    arrivals: tuple[Arrival, ...] = ()
    counts: tuple[CountRead, ...] = ()
    joint_states: int | None = None  # of a parent: those of the flow search with its children
    left_to_handlers: tuple[LeftToHandler, ...] = ()


def highest_left(flows: Iterable[Flow]) -> list[LeftToHandler]:
    """One for each effect."""
    rising = sorted((each for flow in flows for each in flow.left_to_handlers), key=lambda each: each.rank)
    return list({(each.machine, each.effect): each for each in rising}.values())


class TableRow(Struct, frozen=True):
    """It stands for `count` rows that are judged alike.

    They differ in the facts named in `any_of`, and in those whose value is words for several: `0..49`, `Low | High`.
    """

    facts: dict[str, Json]  # a fact that is neither here nor in `any_of` is unknown
    trackers: dict[str, str]
    verdict: Literal["allow", "escalate", "deny"]
    reason: str | None  # `<policy>.<obligation>`, a tracker's reason, `stale-claims` or `unattributed`
    node: str | None  # the obligation behind it, in the module of the policy
    warnings: tuple[str, ...] = ()
    any_of: tuple[str, ...] = ()
    count: int = 1


class PolicyReport(Struct, frozen=True):
    """The policies of one scope. Their diagnostics are those of their file whose stage is `policy`."""

    scope: str
    policies: tuple[str, ...]
    verdict: Verdict
    stages: tuple[Stage, ...]
    facts: tuple[str, ...]  # the table's columns
    rows: int  # proposals crossed with facts
    tracker_states: int  # the reachable combinations; each row is judged in each
    compared: int  # rows on which the reference agreed
    complete: bool
    tally: dict[str, int]  # the judged rows, by verdict
    shown: tuple[TableRow, ...] = ()  # a bounded part of the table, with each verdict and reason in it
    gated: tuple[str, ...] = ()  # the kinds that an obligation names
    skips: tuple[str, ...] = ()  # the rules that say `on unknown skip`
    unenforced: tuple[str, ...] = ()  # `recalled` entries
    runtime_only: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # whole lines that stand above the verdict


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
    flow: Flow | None = None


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
    policies: tuple[PolicyReport, ...] = ()

    def in_order(self) -> Iterator[Entry]:
        """Errors first, then by machine, configuration and policy, each by code and source order."""
        machines = {search.name for search in self.searches if search.kind == "machine" and search.instance}
        early = [entry for entry in self.diagnostics if entry.stage != "policy"]
        yield from (entry for entry in early if entry.machine not in machines)
        for search in self.searches:
            owned = search.kind == "machine" and search.name in machines
            static = [entry for entry in early if owned and entry.machine == search.name]
            yield from sorted([*search.diagnostics, *static], key=lambda entry: entry.code or "PL9999")
        yield from (entry for entry in self.diagnostics if entry.stage == "policy")


class Report(Struct, frozen=True):
    verdict: Verdict
    files: tuple[FileReport, ...]
