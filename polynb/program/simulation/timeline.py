"""Reads a stretch of a journal, and says what each event was. It reads nothing else, however long the journal is."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import msgspec
from sqlalchemy import Connection, or_, select

from polynb.model.types import LARGEST_INTEGER, State, Value
from polynb.program.limits import BadArgument
from polynb.program.simulation.samples import DIGEST
from polynb.runtime import schema
from polynb.runtime.events import Body
from polynb.runtime.models.closing import NEXT_TIER
from polynb.runtime.models.costs import money
from polynb.views.words import clip, intent_text, value_text, visible

_LONGEST = 300
_events = schema.events.c
# A stored journal may hold anything.
DAMAGE = (msgspec.DecodeError, LookupError, TypeError, AttributeError, ValueError, RecursionError)
_VERDICTS = {"allow": "allows", "deny": "denies", "escalate": "escalates"}
_MOVES = {
    "Start": "starts",
    "HandlerOk": "is answered",
    "HandlerFailed": "has no clear end",
    "HandlerFailedPermanent": "is the last",
}
_VIAS = {"timer": "timer", "message": "message", "outcome": "outcome", "denial": "denial", "child": "cascade"}

Spelling = Callable[[str], str]  # what is shown for a digest


class Event(NamedTuple):
    """`number` is its place in the whole journal, from 1. `body` is as the journal has it."""

    number: int
    at: int
    instance: str
    kind: str
    body: Body
    injected: bool = False
    witness_step: int | None = None

    def __repr__(self) -> str:
        return f"<Event {self.number} {visible(self.instance)}: {told(self, short).text}{', injected' * self.injected}>"


class Told(NamedTuple):
    text: str
    remarks: tuple[str, ...] = ()
    tone: str = ""


def events(connection: Connection, first: int, last: int) -> list[Event]:
    query = select(_events.position, _events.at, _events.run, _events.kind, _events.body)
    found = []
    for number, at, run, kind, text in connection.execute(
        query.where(_events.position.between(first, last)).order_by(_events.position)
    ):
        body = body_of(text)
        injected = body.get("via") == "injected" or body.get("what") == "injected-denial" or body.get("lost") is True
        found.append(Event(number, at if type(at) is int else 0, str(run), str(kind), body, injected))
    return found


def body_of(text: str) -> Body:
    try:
        return msgspec.json.decode(text, type=Body)
    except DAMAGE:
        return {}


def before(connection: Connection, run: str, number: int) -> tuple[State | None, str]:
    """An instance's state and status just before an event. It reads back from that instance's next event."""
    own = select(_events.seq).where(_events.run == run, _events.position >= number)
    upto = connection.scalar(own.where(_events.position < number + 1000).order_by(_events.position).limit(1))
    stateful = or_(_events.step.is_not(None), _events.kind == "closure", _events.body.contains('"what":"upgraded"'))
    query = select(_events.kind, _events.body).where(_events.run == run, _events.position < number, stateful)
    query = query if upto is None else query.where(_events.seq < upto)
    bodies = [body_of(text) for _, text in connection.execute(query.order_by(_events.seq.desc()).limit(2))]
    state = next((body["state"] for body in bodies if isinstance(body.get("state"), dict)), None)
    closed = select(_events.body).where(_events.run == run, _events.kind == "closure", _events.position < number)
    status = connection.scalar(select(schema.runs.c.status).where(schema.runs.c.id == run))
    ended = status != "live" and connection.scalar(closed.order_by(_events.seq.desc()).limit(1))
    return state, str(status) if ended else ""


def short(digest: str) -> str:
    return digest.removeprefix("sha256:")[:8]


def shown(value: Value, spelling: Spelling) -> Value:
    """The value with each digest spelt."""
    if isinstance(value, dict) and value.keys() == {"name", "count"} and DIGEST.fullmatch(str(value["name"])):
        return {"$": "items", "count": value["count"], "id": f"set-{short(value['name'])[:4]}"}
    if isinstance(value, dict):
        return {key: shown(part, spelling) for key, part in value.items()}
    if isinstance(value, list):
        return [shown(part, spelling) for part in value]
    return spelling(value) if isinstance(value, str) and DIGEST.fullmatch(value) else value


def call_text(name: str, data: State, spelling: Spelling, claims: State | None = None) -> str:
    """With the arguments' names, since the journal keeps them in another order than the source."""
    arguments = ", ".join(f"{key}: {value_text(shown(part, spelling))}" for key, part in data.items())
    return clip(visible(f"{name}({arguments})" + (f" by {value_text(claims)}" if claims else "")), _LONGEST)


def told(event: Event, spelling: Spelling) -> Told:
    try:
        text, remarks, tone = _told(event.kind, event.body, spelling)
        return Told(clip(visible(text), _LONGEST), tuple(clip(visible(each), _LONGEST) for each in remarks), tone)
    except DAMAGE:
        return Told("an event that cannot be read", tone="fault")


def _told(kind: str, body: Body, spelling: Spelling) -> Told:
    because = f": {body['reason']}" if body.get("reason") else ""
    match kind:
        case "step":
            return _step(body, spelling)
        case "proposal":
            return Told(f"proposes {body['kind']}" + (f" to {body['to']}" if body["to"] else ""))
        case "verdict":
            text = f"the gate {_VERDICTS[body['verdict']]} {body['kind']}{because}"
            return Told(text, tuple(f"warning: {each}" for each in body["warnings"]), "refused" * bool(because))
        case "effect" if body["move"] in _MOVES:
            remark = f"key {short(body['intent'])}" if body["move"] == "Start" else body.get("why")
            return Told(
                f"attempt {body['attempt']} of {body['kind']} {_MOVES[body['move']]}", (str(remark),) * bool(remark)
            )
        case "effect":
            return Told(f"{body['kind']}: " + ("its allow is stale" if body["move"] == "Recheck" else "its key lapsed"))
        case "decision" if "failure" in body:
            return Told(f"{body['decision']} has no answer: {body['failure']}", tone="refused")
        case "decision":
            answer = value_text(shown(body["answer"], spelling))
            return Told(f"{body['decision']} answers {answer}", (f"confidence {value_text(body['conf'])}",))
        case "outcome" if body["reason"] == NEXT_TIER:
            return Told(f"{body['kind']} moves to its route's next tier")
        case "outcome":
            return Told(f"{body['kind']} ends {body['end']}{because}", tone="refused" * (body["end"] != "ok"))
        case "closure":
            return Told(f"is {body['why']}", tone="fault" * (body["why"] == "poisoned"))
    return _observation(body)


def _step(body: Body, spelling: Spelling) -> Told:
    remarks = [_VIAS[body["via"]]] if body["via"] in _VIAS else []
    remarks += ["without its children"] * ("alone" in body)
    remarks += (intent_text(shown(each, spelling)) for each in body["intents"])
    tone = "refused" * (body["result"] != "accepted")
    if "fault" in body:
        remarks, tone = [*remarks, f"{body['fault']['code']}: {body['fault']['why']}"], "fault"
    elif tone:
        remarks.append(f"rejected: {body['reason']}" if body["reason"] else "unhandled")
    return Told(call_text(body["action"], body["data"], spelling, body["claims"]), tuple(remarks), tone)


def _observation(body: Body) -> Told:
    match body["what"]:
        case "created":
            return Told(f"is created as {body['machine']}")
        case "approval":
            return Told(f"approved by {body['person']}")
        case "dead-letter":
            fate = "is lost" if body.get("lost") else "has nobody to take it"
            return Told(f"{body['action']} to {body['to'] or 'none'} {fate}", tone="refused")
        case "reserved" | "released" | "charged":
            amount = f"{body['currency']} {money(body['cost' if 'cost' in body else 'amount'])}"
            return Told(f"{amount} is {body['what']} for {body['decision']}", (f"budget {body['budget']}",))
        case "duplicate":
            return Told(f"{body['of']} comes a second time", ("taken again" if body["taken"] else "no second step",))
        case "injected-denial":
            return Told(f"the gate denies {body['of']}: {body['reason']}", tone="refused")
    return Told(str(body["what"]))


def stretch(first: int, last: int | None) -> tuple[int, int]:
    for name, given in (("first", first), ("last", LARGEST_INTEGER if last is None else last)):
        if type(given) is not int or not 0 <= given <= LARGEST_INTEGER:
            raise BadArgument(name, given, "the number of an event")
    return first, LARGEST_INTEGER if last is None else last
