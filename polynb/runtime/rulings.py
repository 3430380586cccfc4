"""From facts to a verdict. It reads nothing else, so replay gives the same."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from polynb.model.gate import Facts, Gate, Ruling, Stance, prevailing
from polynb.runtime.events import Body

Trackers = dict[str, str]


class Hearing(NamedTuple):
    """One proposal to the gate of one scope. An approved intent is judged on the `latest` facts too."""

    scope: str
    facts: Facts
    latest: Facts | None = None


def carried_over(gate: Gate | None, stored: Mapping[str, str]) -> Trackers:
    """After a change of policy, a tracker keeps its state if it still has it."""
    if gate is None:
        return {}
    return {
        name: stored[name] if stored.get(name) in each.states else each.initial for name, each in gate.trackers.items()
    }


def rule(
    gates: Mapping[str, Gate],
    hearings: Sequence[Hearing],
    trackers: Mapping[str, Trackers],
    check: Stance,
    approved: bool,
) -> Body:
    """`check` is what the runtime's own checks say. `trackers` are by scope, and move only if all allow."""
    after, stances, warnings = dict(trackers), [check], list[str]()
    for hearing in hearings:
        if gate := gates.get(hearing.scope):
            ruling = _hear(gate, hearing, after[hearing.scope], approved)
            after[hearing.scope] = ruling.trackers
            stances.append(Stance(ruling.verdict, ruling.reason))
            warnings += ruling.warnings
    stance = reduce(prevailing, stances, Stance())
    if approved and stance.verdict == "escalate":
        stance = Stance()
    moved = after if stance.verdict == "allow" else dict(trackers)
    return {"verdict": stance.verdict, "reason": stance.reason, "warnings": warnings, "after": moved}


def _hear(gate: Gate, hearing: Hearing, trackers: Trackers, approved: bool) -> Ruling:
    ruling = gate.decide(hearing.facts, trackers, approved)
    if ruling.verdict == "allow" and hearing.latest is not None:
        latest = gate.decide(hearing.latest, trackers, approved)
        return latest._replace(reason="stale-approval") if latest.verdict == "deny" else ruling
    return ruling
