"""Replays a grant's chain through its Grant machine, and tests that a revocation is a person's."""

from __future__ import annotations

from polynb.runtime.events import Body, Event
from polynb.runtime.grants import moves
from polynb.runtime.grants.moves import Grant
from polynb.runtime.journal.builds import Certified
from polynb.runtime.journal.past import Divergence, Past, same
from polynb.runtime.runs import Run
from polynb.trust.errors import Refusal
from polynb.trust.records import as_record, signatory


def begun(past: Past, event: Event, body: Body) -> None:
    run = past.open[event.run] = Run(event.run, None, state=body["state"])
    first = moves.newborn(past.builds(body["certificate"]).build, Grant(body["credential"], body["holder"]))
    same("the grant", run.id, first.id)
    same("state", run.state, first.state)


def moved(past: Past, run: Run, body: Body) -> None:
    build = past.builds(body["certificate"]).build
    try:
        moves.step(build, run, body["action"], body["data"])
    except Refusal as refusal:
        raise Divergence(refusal.message) from None
    same("state", body["state"], run.state)


def unsigned(certified: Certified, event: Event, body: Body) -> str | None:
    """Why a `Revoke` does not count."""
    try:
        record = as_record(body["record"])
        person = signatory(record, "revocation", certified.rings)
    except Refusal as refusal:
        return str(refusal)
    if record.subject != Grant.named(event.run.removeprefix(moves.CHAINS)).subject(certified.anchor):
        return "it was signed for another grant"
    return None if person.name == body["person"] else f"{person.name} signed it, and the event names another"
