"""The gate: proposes an intent to each scope that governs it, and journals the verdict with the facts that it read."""

from __future__ import annotations

import msgspec
from sqlalchemy import bindparam, insert, select, update

from polynb.model.proposals import Proposal
from polynb.model.types import LARGEST_INTEGER
from polynb.runtime import checks, locks, pending, schema
from polynb.runtime.build import Build
from polynb.runtime.events import json_text
from polynb.runtime.facts import Gathering, Undecided
from polynb.runtime.grants import grant_check
from polynb.runtime.kernel import Kernel
from polynb.runtime.lifecycle import deny, move
from polynb.runtime.locks import Of
from polynb.runtime.models import allowing
from polynb.runtime.pending import Intent
from polynb.runtime.rulings import Trackers, carried_over, rule
from polynb.runtime.runs import Run, Work

_gates = schema.gates.c
_THIS = _gates.scope == bindparam("which")
_READ = select(_gates.number, _gates.trackers).where(_THIS)
_SAVE = update(schema.gates).where(_THIS)


def is_stale(build: Build, work: Work, intent: Intent) -> bool:
    """Whether a service or grant that its allow read has moved since, or a model call's terms have changed."""
    if (call := allowing.call_for(build, work, intent)) and allowing.is_outdated(intent, call):
        return True
    return any(work.known(id_, reading=True).accepted != accepted for id_, accepted in intent.reads.items())


def propose(kernel: Kernel, work: Work, intent: Intent) -> None:
    """Raises Undecided, and then nothing may be committed."""
    build, run = kernel.build, work.known(intent.run)
    if intent.phase != "Proposed":
        move(build, intent, "Propose")
    approved, gathering = bool(intent.life["approved"]), Gathering(build, work, intent, kernel.custody.assumed)
    stances = checks.stances(kernel, work, intent)
    check = checks.strongest(stances.values())
    hearings = [gathering.hearing(scope, each, approved) for scope, each in proposals_of(build, work, run, intent)]
    # Scopes are locked in one order, so that two proposals cannot wait for each other.
    turns = {scope: _take_turn(build, work, scope) for scope in sorted({hearing.scope for hearing in hearings})}
    numbers = {scope: number for scope, (number, _) in turns.items()}
    before = {scope: trackers for scope, (_, trackers) in turns.items()}
    ruled = rule(build.gates, hearings, before, check, approved)
    for scope, number in numbers.items():
        work.connection.execute(_SAVE, {"which": scope, "number": number, "trackers": json_text(ruled["after"][scope])})
    named = {"intent": intent.id, "kind": intent.kind, "numbers": numbers}
    work.append(run, "proposal", named | {"step": intent.seq, "to": intent.to})
    grounds = {"hearings": [each._asdict() for each in hearings], "check": check[:2], "before": before}
    grounds["checks"] = {name: stance[:2] for name, stance in stances.items()}
    event = work.append(
        run, "verdict", named | grounds | ruled | {"approved": approved, "certificate": build.certificate}
    )
    if ruled["verdict"] == "deny":
        deny(kernel, work, intent, "GateDeny", ruled["reason"])
        return
    if ruled["verdict"] == "allow":
        move(build, intent, "GateAllow")
        intent.reads, intent.needs = gathering.reads, None if intent.op == "send" else intent.kind
        intent.reads |= grant_check.reads(build, work, intent)
        if call := allowing.call_for(build, work, intent):
            allowing.allow(work, intent, call)
    else:
        move(build, intent, "GateEscalate")
        intent.escalation, intent.reason, intent.needs = event.hash, ruled["reason"], None
        intent.due_at = intent.deadline = min(work.now + kernel.escalation_timeout_ms, LARGEST_INTEGER)
    pending.save_intent(work.connection, intent)


def proposals_of(build: Build, work: Work, run: Run, intent: Intent) -> list[tuple[str, Proposal]]:
    """Those that the decision table has for it, so that what was checked is what is asked."""
    machine = build.machines[run.machine or ""].machine
    if intent.op == "send":
        target = work.known(intent.to or "")
        facts = {
            "proposal.kind": "send",
            "send.to": target.machine,
            "send.action": intent.name,
            "send.scope": target.scope,
        }
        return [(run.scope, Proposal(machine, None, facts, {}))]
    effect = build.machines[machine.qualified].declared(intent.op, intent.name)
    found = build.proposals(run.scope, machine, effect)
    if not any(scope == run.scope for scope, _ in found):
        raise Undecided(f"this build does not run {machine.name} in the scope {run.scope!r}")
    tiers = list(dict.fromkeys(tier for _, each in found if (tier := each.facts.get("effect.route.tier"))))
    # The decision's own kind is heard until a tier is called, or a denial of it would be got round by the next tier.
    now = [tiers[intent.tier], *[None] * (not intent.cleared)] if tiers else [None]
    return [(scope, each) for scope, each in found if each.facts.get("effect.route.tier") in now]


def _take_turn(build: Build, work: Work, scope: str) -> tuple[int, Trackers]:
    """The proposal's number in the scope, and the states of the scope's trackers."""
    locks.take(work.connection, Of.GATE, scope)
    row = work.connection.execute(_READ, {"which": scope}).first()
    if row is None:
        work.connection.execute(insert(schema.gates), {"scope": scope, "number": 0, "trackers": "{}"})
    number, stored = (row.number, msgspec.json.decode(row.trackers, type=Trackers)) if row else (0, {})
    return number + 1, carried_over(build.gates.get(scope), stored)
