"""Ends one model call: its charge, its `decision` event, and the next tier if its route moves on."""

from __future__ import annotations

from polynb.runtime import content, pending
from polynb.runtime.build import Build
from polynb.runtime.events import Body
from polynb.runtime.models import budgets
from polynb.runtime.models.calls import Call, call_of, route_record
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work

ROUTE_EXHAUSTED = "route-exhausted"
NEXT_TIER = "next-tier"
_OF_AN_ANSWER = ("answer", "conf", "margin", "cites", "model", "calibration")


def close(build: Build, work: Work, intent: Intent, told: Body, *, billed: bool) -> Body:
    """Gives the body of the event. `told` has an `answer` or a `failure`. A definite failure is not `billed`."""
    run = work.known(intent.run)
    running = build.machines[run.machine or ""]
    call = call_of(running, intent.name, intent.tier)
    inputs = content.digests(running.machine.decision(intent.name).parameters, intent.data)
    named = {"intent": intent.id, "kind": intent.kind, "decision": intent.name, "inputs": inputs}
    body = {"model": {"id": call.model or call.provider}} | told | call.described() | named
    if intent.reservation:
        currency = intent.reservation["currency"]
        body["cost"] = {"currency": currency, "amount": _settle(work, intent, call, told, billed)}
    if call.route:
        body["route"] = route_record(build, call, intent.id, told)
    work.append(run, "decision", body | {"certificate": build.certificate})
    return body


def _settle(work: Work, intent: Intent, call: Call, told: Body, billed: bool) -> int:
    if not billed:
        budgets.release(work, intent)
        return 0
    usage = told.get("usage")
    return budgets.charge(work, intent, budgets.cost_of(call.priced.prices, usage) if usage and call.priced else None)


def queue_next_tier(build: Build, work: Work, intent: Intent, id_: str) -> None:
    """It is a new intent of the same step. Nothing of this tier's verdict or approval carries over."""
    following = Intent(
        id=id_,
        run=intent.run,
        seq=intent.seq,
        op="decide",
        kind=intent.kind,
        name=intent.name,
        data=intent.data,
        lineage=intent.lineage,
        attempts=intent.attempts,
        life=build.outboxes[intent.attempts].machine.initial,
        due_at=work.now,
        answers=intent.answers,
        tier=intent.tier + 1,
        cleared=intent.cleared or intent.started > 0,
    )
    pending.add_intent(work.connection, following)


def kept_answer(decided: Body) -> Body:
    """What an instance keeps of a `decision` event, for policies to read."""
    return {name: decided[name] for name in _OF_AN_ANSWER if name in decided}
