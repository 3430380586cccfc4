"""Has the reference checker repeat a machine's searches, and replay each witness."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from polynb import reference
from polynb.checker.ledger import Ledger
from polynb.checker.machine_run import MachineRun
from polynb.checker.options import Options
from polynb.checker.parallel.units import CompareStates, Piece, RepeatSearch, Subject
from polynb.checker.refinement import Mismatch, Refinement, require_same
from polynb.checker.report import Entry, Step
from polynb.engine.search import Search
from polynb.model.types import State

MOST_TRANSITIONS_REPEATED = 1_000_000
# A share is about a twentieth of a second of work, so that helpers finish together.
TRANSITIONS_A_SHARE, MOST_SHARES = 4000, 4000


def most_repeated(options: Options) -> float:
    return float("inf") if options.reference == "full" else MOST_TRANSITIONS_REPEATED


def as_reference_input(step: Step) -> Any:
    if step.target is None:
        return reference.Input(step.action, step.data, step.claims)
    return reference.Move(step.via, step.target, step.action, step.data, step.claims, step.message, step.timer)


def as_reference_finding(entry: Entry) -> reference.Finding:
    code, subject, witness = entry.code.value if entry.code else "", entry.property or "", entry.witness
    if witness is None:
        return reference.Finding(code, subject, None, None, None)
    return reference.Finding(
        code, subject, tuple(map(as_reference_input, witness.trace)), witness.cycle, witness.environment
    )


def replay_witnesses(replay: Callable[[reference.Finding, list[State]], str | None], entries: list[Entry]) -> None:
    for entry in entries:
        if entry.witness and (
            fault := replay(as_reference_finding(entry), [step.post for step in entry.witness.trace])
        ):
            raise Mismatch(f"the reference cannot replay the witness for {entry.subject}: {fault}")


def require_same_findings(
    entries: list[Entry], theirs: Iterable[reference.Finding], counts: Callable[[reference.Finding], bool]
) -> None:
    def outline(findings: Iterable[reference.Finding]) -> list[tuple[str, str, int, int, str]]:
        return sorted(
            (code, subject, -1 if inputs is None else len(inputs), cycle or 0, environment or "")
            for code, subject, inputs, cycle, environment in filter(counts, findings)
        )

    require_same("the findings", outline(map(as_reference_finding, entries)), outline(theirs))


def describe_sample(name: str, compared: int, search: Search) -> str:
    sample = f"a sample of {compared:,} of {search.transitions:,}" if compared < search.transitions else f"{compared:,}"
    advice = "; --reference full compares everything" if search.complete else ""
    return (
        f"reference: {name} was not searched again; it replayed each witness and compared {sample} transitions{advice}"
    )


def compare_once(ledger: Ledger, search: Search, claims: object, compare: Callable[[], int]) -> int:
    """`compare` gives the transitions compared. `claims` is what it holds the reference to, beside the findings."""
    if (comparisons := ledger.budget.comparisons) is None:
        return compare()
    findings = [as_reference_finding(entry) for entry in (*ledger.entries, *ledger.unsearched)]
    return comparisons.make(ledger, search, (claims, findings), compare)


def require_agreement(ledger: Ledger, search: Search, pieces: Sequence[Piece], tick: Callable[[], None]) -> None:
    """With several jobs it may return before they are done, so no piece may read a ledger, which goes on changing."""
    if not ((beside := ledger.budget.beside) and beside.put_off(ledger, search, pieces, tick)):
        for piece in pieces:
            piece.judge(piece.here())


def repetition(
    unit: RepeatSearch, theirs: Any, search: Search, tick: Callable[[], None], judge: Callable[[Any], None]
) -> Piece:
    return Piece(partial(unit.on, theirs, tick), search.transitions, lambda: unit, judge)


def compare_machine(run: MachineRun, program: reference.Program) -> None:
    """Raises Mismatch at any difference."""
    ledger, claims = run.ledger, ("alone", run.override, run.side_sizes)
    compared = compare_once(ledger, run.search, claims, lambda: _compare_machine(run, program))
    assert ledger.instance
    ledger.instance = replace(ledger.instance, compared=compared)


def _compare_machine(run: MachineRun, program: reference.Program) -> int:
    ledger, search, options = run.ledger, run.search, run.budget.options
    tick = run.budget.ticker(ledger.name, "comparing with the reference", search)
    tick()
    subject = Subject("machine", run.machine.module, run.machine.name, run.override)
    theirs = subject.in_reference(program, options.representatives)
    refinement = Refinement(run.main, run.narrator, theirs, tick)
    most, entries = most_repeated(options), [*ledger.entries, *ledger.unsearched]
    if not search.complete or search.transitions > most:
        compared = refinement.sample()
        replay_witnesses(theirs.replay, entries)
        ledger.remarks.append(describe_sample(ledger.name, compared, search))
        return compared
    skip = frozenset(name for name, size in run.side_sizes.items() if size > most or size == float("inf"))
    deadlocks, vacuous = search.hit_count(run.main.deadlocks), {each.property for each in ledger.vacuous}

    def judge(summary: reference.Summary) -> None:
        require_same("states and transitions", (search.count, search.transitions), summary[:2])
        require_same("deadlocked states", deadlocks, summary.deadlocks)
        require_same("vacuous properties", vacuous, set(summary.vacuous))
        require_same_findings(entries, summary.findings, lambda finding: finding.subject not in skip)

    pieces = [*_shares(run, subject, refinement), Piece(partial(replay_witnesses, theirs.replay, entries))]
    if not ledger.stops:
        pieces.append(repetition(RepeatSearch(subject, skip=skip), theirs, search, tick, judge))
    require_agreement(ledger, search, pieces, tick)
    if ledger.stops:
        ledger.skip("the reference's own search", "the check that it would repeat did not finish")
    elif skip:
        names = ", ".join(sorted(skip))
        ledger.remarks.append(f"reference: it did not repeat the side searches of {ledger.name} for {names}")
    return search.transitions


def _shares(run: MachineRun, subject: Subject, refinement: Refinement) -> Iterator[Piece]:
    """Between them, each step of each state."""
    search = run.search
    each = max(search.transitions // search.count, 1)
    size = max(TRANSITIONS_A_SHARE // each, search.count // MOST_SHARES, 1)

    def here(numbers: range) -> None:
        refinement.states(search.states(numbers))

    def unit(numbers: range) -> CompareStates:
        return CompareStates(subject, run.machine.qualified, search.fingerprint, search.states(numbers))

    for first in range(0, search.count, size):
        numbers = range(first, min(first + size, search.count))
        yield Piece(partial(here, numbers), len(numbers) * each, partial(unit, numbers), is_share=True)
