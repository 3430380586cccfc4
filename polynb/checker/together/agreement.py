"""Compares a search of several instances with the reference's."""

from __future__ import annotations

from collections.abc import Callable, Collection
from functools import partial
from random import Random
from typing import Any

from polynb.checker.agreement import (
    compare_once,
    describe_sample,
    most_repeated,
    repetition,
    replay_witnesses,
    require_agreement,
    require_same_findings,
)
from polynb.checker.parallel.units import Piece, Repeated, RepeatSearch
from polynb.checker.refinement import SAMPLE_SIZE, Mismatch, require_same, require_stored
from polynb.checker.together.runs import Run
from polynb.checker.wording import spell
from polynb.engine.system import Result
from polynb.model.types import State

_RESULTS: dict[int, str] = {Result.ACCEPTED: "accepted", Result.CUT: "cut"}


def compare_together(run: Run, theirs: Any, states: int, dropped: Collection[tuple[str, str]]) -> int:
    """`states` is the number that the search stands for. Gives the transitions compared, or raises Mismatch."""
    claims = "together", states, sorted(dropped)
    return compare_once(run.ledger, run.search, claims, lambda: _compare(run, theirs, states, dropped))


def _compare(run: Run, theirs: Any, states: int, dropped: Collection[tuple[str, str]]) -> int:
    ledger, search = run.ledger, run.search
    tick = ledger.budget.ticker(ledger.name, "comparing with the reference", search)
    tick()
    require_same("the initial state", run.initial, theirs.initial)
    entries, vacuous = [entry for entry in ledger.entries if entry.code], {each.property for each in ledger.vacuous}
    sample, replay = partial(_compare_sample, run, theirs, tick), partial(replay_witnesses, theirs.replay, entries)
    too_large = search.transitions * states > most_repeated(ledger.budget.options) * search.count
    if too_large or not search.complete or ledger.stops:
        compared = sample()
        replay()
        if too_large or not search.complete:
            ledger.remarks.append(describe_sample(ledger.name, compared, search))
        else:
            ledger.skip("the reference's own search", "the check that it would repeat did not finish")
        return compared
    is_plain = search is run.plain
    with_graph = is_plain and max(search.count, search.transitions) > SAMPLE_SIZE  # or the sample is all of it

    def judge(result: Any) -> None:
        summary = result.summary if with_graph else result
        require_same("the number of states", states, summary.states)
        require_same("vacuous properties", vacuous, set(summary.vacuous))
        require_same_findings(entries, summary.findings, lambda finding: finding[:2] not in dropped)
        if is_plain:
            require_same("the number of transitions", search.transitions, summary.transitions)
        if with_graph:
            _compare_graphs(run, result, tick)

    repeat = repetition(RepeatSearch(run.subject, "graph" if with_graph else "check"), theirs, search, tick, judge)
    if is_plain:
        require_agreement(ledger, search, [Piece(sample), Piece(replay), repeat], tick)
        return search.transitions
    compared, repeat = sample(), repeat._replace(transitions=search.transitions * states // search.count)
    require_agreement(ledger, search, [Piece(replay), repeat], tick)
    return compared


def _compare_sample(run: Run, theirs: Any, tick: Callable[[], None]) -> int:
    """Every step of some states: what it is, its result, and where it leads."""
    compared, search = 0, run.search
    successors: dict[int, State] = {}
    for packed in search.states(Random(0).sample(range(search.count), min(search.count, SAMPLE_SIZE))):
        if compared >= SAMPLE_SIZE:
            break
        tick()
        state = run.decode(packed)
        _, *steps = run.plain.trace(packed)
        if any(run.is_unbounded(step) for step in steps):
            continue
        expected = theirs.steps(state)
        try:
            require_same("the steps", [run.move(step) for step in steps], [tuple(step.move) for step in expected])
            for step, (move, result, post) in zip(steps, expected, strict=True):
                ours = (
                    _RESULTS.get(step.result, "rejected"),
                    None if step.result == Result.CUT else run.decode(step.successor),
                )
                require_same(f"{move.via} {move.action} at {move.target}", ours, (result, post), "the native code")
                if step.result < Result.CUT:
                    successors.setdefault(run.stored(step.successor), state)
        except Mismatch as mismatch:
            raise Mismatch(f"in state {spell(state)}, {mismatch}") from None
        compared += len(steps)
    require_stored(search, successors)
    return compared


def _compare_graphs(run: Run, theirs: Repeated, tick: Callable[[], None]) -> None:
    """Both number their states in the same order, so each step must lead to the same number."""
    numbers = {run.search.store.state(index): index for index in range(run.search.count)}
    for packed, index in numbers.items():
        tick()
        require_same(f"state number {index}", run.decode(packed), theirs.state(index))
        _, *steps = run.search.trace(packed)
        targets = [-1 if step.result == Result.CUT else numbers.get(step.successor) for step in steps]
        require_same(f"the steps of state number {index}", targets, theirs.targets(index), "the native code")
