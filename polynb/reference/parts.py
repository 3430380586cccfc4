"""The parts of a global state, and what one instance does in one step.

Equal parts are one object, so a global state hashes quickly, and each local step is worked out once.
"""

from collections.abc import Sequence

from msgspec import Struct

from polynb.reference.expressions import Frame
from polynb.reference.instances import Machines, Move, broken_by_step, broken_invariants, escapes, subject
from polynb.reference.layout import Layout, channels_of
from polynb.reference.semantics import Fault, Input, Semantics
from polynb.reference.types import STRING, Data, encode, encode_plain

DENIED = "SendDenied"


class Offer(Struct, eq=False):
    """A move, with its result for each instance that has taken it. `taker` is that instance's address."""

    move: Move
    taker: str
    message: "Message | None" = None
    kind: str | None = None  # That of the pending intent which an outcome answers.
    principal: str | None = None  # That which an Inbound fixes.
    results: "dict[Instance, Local]" = {}


class Message:
    def __init__(self, json: Data) -> None:
        self.json = json
        self.to: str = json["to"]
        self.creates, escalated = "creates" in json, "escalated" in json
        sender = json.get("from", "")
        content = (self.to, json["action"], encode_plain(json["data"]), encode(json.get("origin")))
        self.order = (*content, not self.creates, sender, escalated, encode(json["data"]))
        ways = ["deliver", "deny", "escalate"][: 2 if escalated else 3 if sender else 1]
        self.offers = [
            Offer(Move(via, self.to, json["action"], json["data"], message=json), sender if via == "deny" else self.to)
            for via in ways
        ]
        for offer in self.offers:
            offer.message = self


class Instance(Struct, eq=False):
    """An instance in one of its states."""

    address: str
    machine: Semantics
    fields: Data
    timers: Data
    principal: str | None
    firings: list[Offer]
    faults: list[Fault]
    unfinished: bool


class Local(Struct, frozen=True):
    """What a step does, as far as its own instance decides. `after` is None if the instance leaves its domain."""

    after: Instance | None
    accepted: bool = False
    faults: Sequence[Fault] = ()
    sends: Sequence[Message] = ()
    spawns: Sequence[tuple[str, Instance, Message | None]] = ()  # Each with its key and its creation message.
    asks: tuple[str, ...] = ()  # The kinds that become pending.
    lost: Fault = ("", "")  # The finding, should one of its messages have no receiver.


class Parts:
    def __init__(self, layout: Layout, machines: Machines) -> None:
        self._layout, self._machines = layout, machines
        self._instances: dict[bytes, Instance] = {}
        self._messages: dict[bytes, Message] = {}
        self._offers: dict[bytes, Offer] = {}
        self.awaited: dict[str, frozenset[str]] = {}  # The outcomes of each kind that is counted while it is pending.
        if app := layout.app:
            outcomes = {effect.kind: effect.outcomes for effect in app.effects.values()}
            outcomes |= {f"decision.{name}": decision.outcomes for name, decision in app.decisions.items()}
            self.awaited = {kind: actions for kind, actions in outcomes.items() if actions}

    def instance(
        self, address: str, machine: Semantics, fields: Data, timers: Data, principal: str | None = None
    ) -> Instance:
        identity = encode([address, machine.name, fields, timers, principal])
        if identity not in self._instances:
            timers = dict(sorted(timers.items()))
            firings = [self.offer(Move("timer", address, **armed, timer=key)) for key, armed in timers.items()]
            faults = broken_invariants(machine, address, fields) if self._is_judged(machine) else []
            unfinished = not (machine.service or machine.is_terminal(fields))
            made = Instance(address, machine, fields, timers, principal, firings, faults, unfinished)
            self._instances[identity] = made
        return self._instances[identity]

    def message(self, json: Data) -> Message:
        """Entries that are None do not apply."""
        json = {name: value for name, value in json.items() if value is not None or name == "to"}
        identity = encode(json)
        if identity not in self._messages:
            self._messages[identity] = Message(json)
        return self._messages[identity]

    def offer(self, move: Move, kind: str | None = None, principal: str | None = None) -> Offer:
        return self._offers.setdefault(encode([move, kind]), Offer(move, move.target, None, kind, principal))

    def _is_judged(self, machine: Semantics) -> bool:
        return machine.names.channel is None or machine.name in self._layout.live

    def _scope(self, address: str) -> str:
        return self._layout.declared[address.partition("/")[0]].scope

    def local(self, who: Instance, offer: Offer) -> Local:
        move = offer.move
        if move.message and move.via == "deny":
            result = Local(who, sends=[self._denial(who, move.message)])
        elif move.message and move.via == "escalate":
            result = Local(who, sends=[self.message(move.message | {"escalated": True})])
        else:
            result = self._step(who, offer)
        offer.results[who] = result
        return result

    def _denial(self, sender: Instance, message: Data) -> Message:
        reason = "escalation-timeout" if "escalated" in message else "denied"
        data = {"to": message["to"], "action": message["action"], "reason": reason}
        params = sender.machine.actions.get(DENIED)
        if params is not None and _takes_denial(sender.machine):
            values = [data[name] for name in params] if params.keys() <= data.keys() else data.values()
            data = dict(zip(params, values, strict=False))
        return self.message({"to": sender.address, "action": DENIED, "data": data, "origin": message.get("origin")})

    def _step(self, who: Instance, offer: Offer) -> Local:
        move, machine = offer.move, who.machine
        origin = move.message.get("origin") if move.message else None
        given = Input(move.action, move.data, _claims(machine, move.action, origin) if origin else move.claims)
        if move.via == "input" and move.claims is not None:
            origin = {"action": f"{machine.name}.{move.action}", "claims": move.claims}
        if _fits(machine, given):
            frame = machine.receive(who.fields, given, who.address)
            faults = broken_by_step(machine, who.address, frame) if self._is_judged(machine) else []
        else:
            frame, faults = Frame(who.fields, reason="terminal" if machine.is_terminal(who.fields) else None), []
        timers = {key: armed for key, armed in who.timers.items() if key != move.timer}
        if frame.post is not None:
            return self._accepted(who, frame, timers, origin, offer.principal or who.principal, faults)
        faults += [(code, subject(machine, move.action)) for code in self._refusal_codes(who, move, frame.reason)]
        after = self.instance(who.address, machine, who.fields, timers, who.principal) if move.timer else who
        return Local(after, False, faults)

    def _refusal_codes(self, who: Instance, move: Move, reason: str | None) -> list[str]:
        """`reason` is None for an unhandled step."""
        if move.via == "input":
            return []
        if move.via == "outcome":
            return [] if reason == "terminal" else ["PL5409"]
        if reason is None:
            return [] if move.action == DENIED else ["PL5102"]
        codes = ["PL5408"] if reason == "outside-check-domain" else []
        if move.via == "deliver" and self._layout.app:
            if any(move.action in channel.receipts for channel in channels_of(who.machine)):
                codes.append("PL5406")
            if who.machine.names.channel and move.action in ("Reply", "Template"):
                codes.append("PL5407")
        return codes

    def _accepted(
        self, who: Instance, frame: Frame, timers: Data, origin: Data | None, principal: str | None, faults: list[Fault]
    ) -> Local:
        machine, sends, spawns = who.machine, [], []
        for intent in frame.intents:
            call = {"action": intent.get("action"), "data": intent.get("data")}
            match intent["op"]:
                case "after":
                    timers[intent["key"]] = call
                case "cancel":
                    timers.pop(intent["key"], None)
                case "send":
                    to = intent["to"]
                    crosses = to is not None and self._scope(to) != self._scope(who.address)
                    sends.append(
                        self.message({"to": to, **call, "origin": origin, "from": who.address if crosses else None})
                    )
                case "spawn":
                    address, child = f"{who.address}/{intent['key']}", self._machines[intent["machine"]]
                    creation = {"to": address, **call, "origin": origin, "creates": True}
                    made = self.instance(address, child, child.initial, {})
                    spawns.append((intent["key"], made, self.message(creation) if intent["action"] else None))
        kinds = machine.kinds(frame.intents) if who.address == "app" else []
        asks = tuple(kind for kind in kinds if kind in self.awaited)
        outside = escapes(machine, frame.post)
        after = None if outside else self.instance(who.address, machine, frame.post, timers, principal)
        return Local(after, True, faults + outside, sends, spawns, asks, ("PL5404", subject(machine, frame.action)))


def _takes_denial(machine: Semantics) -> bool:
    params = machine.actions[DENIED]
    return len(params) <= 3 and all(slot.type is STRING for slot in params.values())


def _fits(machine: Semantics, given: Input) -> bool:
    """Whether the machine declares the action with these parameters. It need not for a denial."""
    params = machine.actions.get(given.action)
    if params is None or params.keys() != given.data.keys():
        return False
    # A denial's three strings may meet parameters of the same names and other types.
    foreign = given.action == DENIED and not _takes_denial(machine) and given.data.keys() == {"to", "action", "reason"}
    return not foreign


def _claims(machine: Semantics, action: str, origin: Data) -> Data | None:
    """A message has no claims, but a handler bound to a channel takes those that it names from the origin."""
    if action not in machine.claims or not any(action in channel.bound.values() for channel in channels_of(machine)):
        return None
    return {name: origin["claims"].get(name) for name in machine.claims[action].fields}
