"""Has the reference checker repeat a machine's searches, and replay each witness."""

from __future__ import annotations

from collections.abc import Iterable

from msgspec.structs import replace

from polynb import reference
from polynb.checker.machine_run import MachineRun
from polynb.checker.refinement import Mismatch, Refinement, require_same
from polynb.checker.report import Entry

MOST_TRANSITIONS_REPEATED = 1_000_000


def as_reference_finding(entry: Entry) -> reference.Finding:
    code, subject, witness = entry.code.value if entry.code else "", entry.property or "", entry.witness
    if witness is None:
        return reference.Finding(code, subject, None, None, None)
    inputs = tuple(reference.Input(step.action, step.data, step.claims) for step in witness.trace)
    return reference.Finding(code, subject, inputs, witness.cycle, witness.environment)


def _outline(findings: Iterable[reference.Finding], skip: frozenset[str]) -> list[tuple[str, str, int, int, str]]:
    return sorted(
        (
            each.code,
            each.subject,
            -1 if each.inputs is None else len(each.inputs),
            each.cycle or 0,
            each.environment or "",
        )
        for each in findings
        if each.subject not in skip
    )


def compare_machine(run: MachineRun, program: reference.Program) -> None:
    """Raises Mismatch at any difference."""
    ledger, search, options = run.ledger, run.search, run.budget.options
    tick = run.budget.ticker(run.machine.name, "comparing with the reference", search)
    tick()
    theirs = program.machine(run.machine.module, run.machine.name, representatives=options.representatives)
    refinement = Refinement(run, theirs, tick)
    most = float("inf") if options.reference == "full" else MOST_TRANSITIONS_REPEATED
    in_full = search.complete and search.transitions <= most
    compared = refinement.everything() if in_full else refinement.sample()
    entries = [*ledger.entries, *ledger.unsearched]
    for entry in entries:
        if entry.witness and (
            fault := theirs.replay(as_reference_finding(entry), [s.post for s in entry.witness.trace])
        ):
            raise Mismatch(f"the reference cannot replay the witness for {entry.subject}: {fault}")
    if not in_full:
        advice = "; --reference full compares everything" if search.complete else ""
        ledger.remarks.append(
            f"reference: {run.machine.name} was not searched again; it replayed each witness and compared "
            f"a sample of {compared:,} of {search.transitions:,} transitions{advice}"
        )
    elif not ledger.stops:
        skip = frozenset(name for name, size in run.side_sizes.items() if size > most or size == float("inf"))
        summary = theirs.check(tick, skip)
        require_same("states and transitions", (search.count, search.transitions), summary[:2])
        require_same("deadlocked states", search.hit_count(run.main.deadlocks), summary.deadlocks)
        require_same("vacuous properties", {each.property for each in ledger.vacuous}, set(summary.vacuous))
        ours = map(as_reference_finding, entries)
        require_same("the findings", _outline(ours, skip), _outline(summary.findings, skip))
        if skip:
            names = ", ".join(sorted(skip))
            ledger.remarks.append(f"reference: it did not repeat the side searches of {run.machine.name} for {names}")
    else:
        ledger.skip("the reference's own search", "the check that it would repeat did not finish")
    assert ledger.instance
    ledger.instance = replace(ledger.instance, compared=compared)
