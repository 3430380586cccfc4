"""What the allow of a model call holds, and when it no longer stands."""

from __future__ import annotations

from polynb.runtime import pending
from polynb.runtime.build import Build
from polynb.runtime.facts import Undecided
from polynb.runtime.models import budgets
from polynb.runtime.models.calls import Call, call_of, performer_key
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Run, Work


def call_for(build: Build, work: Work, intent: Intent) -> Call | None:
    if intent.op != "decide":
        return None
    return call_of(build.machines[work.known(intent.run).machine or ""], intent.name, intent.tier)


def allow(work: Work, intent: Intent, call: Call) -> None:
    intent.needs = performer_key(call.provider)
    if call.priced:
        reservation = budgets.reservation_of(call, work.known(intent.run), work.now)
        if not budgets.fits(work.connection, reservation):
            raise Undecided("the budget check has let a call pass that has no room")
        budgets.reserve(work, intent, reservation)


def is_outdated(intent: Intent, call: Call) -> bool:
    """Whether it was allowed under another build. New prices need no upgrade, as they are not in the source."""
    held = intent.reservation and intent.reservation["prices"]
    return (intent.needs, held) != (performer_key(call.provider), call.priced and call.priced.prices.digest)


def withdraw(work: Work, run: Run) -> None:
    """At an upgrade. An instance that stays behind never moves again, so it must not keep money reserved."""
    for intent in pending.all_intents(work.connection, run=run.id):
        if intent.op == "decide" and intent.phase == "Allowed":
            budgets.release(work, intent)
            intent.needs = None  # so the gate hears it again
            pending.save_intent(work.connection, intent)
        elif intent.reservation and work.now > (intent.deadline or 0):
            budgets.charge(work, intent, None)
            pending.save_intent(work.connection, intent)
