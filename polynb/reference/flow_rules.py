"""What one step of one machine does to taints, and what the flow rules say of it.

A state of the flow search is a plain state whose values may be `Tainted`, with two more entries while they are not
empty. No field can have their names, and a step carries them along as it does any field that it does not write.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from itertools import permutations
from typing import NamedTuple

from polynb.reference.expressions import Frame
from polynb.reference.instances import Machines, subject
from polynb.reference.layout import channels_of, held_by
from polynb.reference.semantics import Fault, Semantics
from polynb.reference.taint import (
    LOWEST,
    classes_of,
    crossed,
    holds_taint,
    join,
    may_read,
    owned_by,
    retainted,
    taint_of,
    tainted_in,
    with_taint,
)
from polynb.reference.types import ITEMS, PRINCIPAL, Data, Taint, Value, only
from polynb.syntax import tree

MOST_PENDING = 3
PENDING = "(pending taints)"  # Sorted pairs of an asker's number and a taint.
ARMED = "(tainted timers)"  # By key, the action and each parameter's taint. A configuration has its real timers.
Taints = Mapping[str, Taint] | None  # By parameter. None leaves the data as it is.


class Note(NamedTuple):
    """What a step shows: a finding's code and subject, "highest" and an `Arrival`, or "count" and a retrieval."""

    what: str
    about: Value


class Arrival(NamedTuple):
    op: str
    name: str
    rank: int
    audience: str | None
    tainted: bool


class Asker:
    """An effect or a decision, as the flow rules see it."""

    def __init__(self, number: int, node: tree.Effect | tree.Decision, machine: Semantics) -> None:
        self.number, self.name = number, node.name.text
        self.op = "emit" if isinstance(node, tree.Effect) else "decide"
        self.kind = machine.effects[self.name].kind if self.op == "emit" else f"decision.{self.name}"
        lines = only(tree.OutcomeLine, node.lines)
        self.outcomes = {line.invocation.action.text for line in lines}
        self.carries = {  # The outcomes that have a place for a taint.
            name for name in self.outcomes if any(holds_taint(slot.type) for slot in machine.actions[name].values())
        }
        self.items = {  # The parameters that receive a retrieval's items.
            (line.invocation.action.text, name)
            for line in lines
            for name, slot in machine.actions[line.invocation.action.text].items()
            if line.outcome == "ok" and slot.type is ITEMS
        }
        self.to = next((line.param.text for line in only(tree.ToLine, node.lines)), None)
        self.audience = next((line.audience.text for line in only(tree.AudienceLine, node.lines)), None)
        self.retrieve = next(iter(only(tree.RetrieveLine, node.lines)), None)
        self.remember = next(iter(only(tree.RememberLine, node.lines)), None)
        labels = [label.text for line in only(tree.LabelsLine, node.lines) for label in line.labels]
        self.shows_items = bool(self.to or self.audience or "egress:public" in labels)


class Flows(dict[str, "Rules"]):
    """The rules of every machine by its qualified name, for a search of one machine `alone` or of several."""

    def __init__(self, machines: Machines, alone: bool) -> None:
        self.machines, self.alone = machines, alone

    def __missing__(self, qualified: str) -> "Rules":
        return self.setdefault(qualified, Rules(self.machines[qualified], self))

    @cached_property
    def together(self) -> list[set[str]]:
        """The machines of each configuration of the program."""
        found = []
        for names in self.machines.modules.values():
            found += [set(held_by(names, node, self.machines)) for node in only(tree.Configuration, names.declarations)]
            if names.channel:
                app = self.machines[names.channel.application]
                found.append({app.name, *(channel.conversation for channel in channels_of(app))})
        return found

    @cached_property
    def counts_passed_items(self) -> bool:
        """Whether the program reads the count of any items that may not have come straight from a retrieval."""
        every = [self[names.qualify(name)] for names in self.machines.modules.values() for name in names.machines]
        sent = {message for rules in every for message in rules.machine.statements.sent}
        return any(
            read not in rules.retrieved or (rules.machine.name, read[0]) in sent
            for rules in every
            for read in rules.machine.counted
        )


class Rules:
    def __init__(self, machine: Semantics, flows: Flows) -> None:
        self.machine, self._flows, names = machine, flows, machine.names
        self._classes = classes_of(names)
        self._sources = {
            source.name.text: only(tree.AudienceLine, source.lines)[0]
            for source in only(tree.Source, names.declarations)
        }
        members = names.machines[machine.name.rpartition(".")[2]].members
        nodes: list[tree.Effect | tree.Decision] = [*only(tree.Effect, members), *only(tree.Decision, members)]
        self._numbered = [Asker(number, node, machine) for number, node in enumerate(nodes)]
        self._askers = {(asker.op, asker.name): asker for asker in self._numbered}
        # These keep even the lowest taint pending, or their answer would always use up another one's.
        self._rivals = {
            asker.number for asker, other in permutations(self._numbered, 2) if asker.carries & other.carries
        }
        self.retrieved = {parameter for asker in self._numbered if asker.retrieve for parameter in asker.items}

    def awaited(self, state: Data) -> set[str]:
        """The actions that have a branch for some pending taint or tainted timer."""
        timers = {action for action, _ in state.get(ARMED, {}).values()}
        return timers.union(*(self._numbered[number].outcomes for number, _ in state.get(PENDING, ())))

    def branches(self, state: Data, action: str, data: Data, kind: str | None = None) -> list[tuple[Data, Data]]:
        """Each state and data from which an offered input steps. `kind` is that of the intent it is known to answer."""
        return [(before, self.put(action, data, taints)) for before, taints in self.takings(state, action, kind)]

    def takings(self, state: Data, action: str, kind: str | None = None) -> list[tuple[Data, Taints]]:
        """For each branch of an action, its state and the taint that each parameter gains.

        The state has already lost the taint that the data gains, so it stays lost whatever the step's result.
        """
        found: list[tuple[Data, Taints]] = []
        pending, armed = state.get(PENDING, ()), state.get(ARMED, {})
        for number, taint in dict.fromkeys(pending):
            if action in self._numbered[number].outcomes and kind in (None, self._numbered[number].kind):
                rest = list(pending)
                rest.remove((number, taint))
                found.append((_with(state, PENDING, rest), dict.fromkeys(self.machine.actions[action], taint)))
        found = found or [(state, None)]
        for key, (fired, taints) in sorted(armed.items()):
            if fired == action:
                others = {other: timer for other, timer in armed.items() if other != key}
                found.append((_with(state, ARMED, others), taints))
        return found

    def put(self, action: str, data: Data, taints: Taints) -> Data:
        if taints is None:
            return data
        params = self.machine.actions[action]
        return {name: with_taint(data[name], params[name].type, taints[name]) for name in data}

    def follow(self, frame: Frame, thread: str | None = None) -> tuple[list[Fault], bool]:
        """What an accepted step shows, and whether a fourth pending taint cuts it. Its new taints go in `frame.post`.

        `thread` is the principal of a conversation's thread.
        """
        notes, created = self.shown(frame, thread)
        frame.post, full = self.hold(frame.post, created)
        return notes + full, bool(full)

    def shown(self, frame: Frame, thread: str | None = None) -> tuple[list[Fault], list[tuple[int, Taint]]]:
        """What an accepted step's intents show, and the taints that they leave pending. It reads no state."""
        notes: list[Fault] = []
        created = []
        for intent in frame.intents:
            if asker := self._askers.get((intent["op"], intent.get("effect") or intent.get("decision", ""))):
                notes += self._judge(asker, intent["data"], frame, thread)
                if (taint := self._created(asker, intent["data"])) is not None:
                    created.append((asker.number, taint))
        for receiver, action, data in frame.posted:
            if any(tainted_in(data)):
                notes += self._post(self._flows.machines[receiver], action, data)
        return notes, created

    def hold(self, state: Data, created: list[tuple[int, Taint]]) -> tuple[Data, list[Fault]]:
        """The state with these taints pending too, and a note for each asker that then has too many."""
        if not created:
            return state, []
        pending = sorted([*state.get(PENDING, ()), *created])
        numbers = [number for number, _ in pending]
        full = [self._numbered[number] for number in dict.fromkeys(numbers) if numbers.count(number) > MOST_PENDING]
        return _with(state, PENDING, pending), [Note("PL3901", self._name(asker)) for asker in full]

    @staticmethod
    def timers(frame: Frame) -> Data:
        """The entry in `ARMED` for each timer that an accepted step sets or cancels, or None if it has no taint."""
        timers: Data = {}
        for intent in frame.intents:
            if intent["op"] in ("after", "cancel"):
                timers[intent["key"]] = None
                if any(tainted_in(intent.get("data"))):
                    taints = {name: taint_of(value) for name, value in intent["data"].items()}
                    timers[intent["key"]] = (intent["action"], taints)
        return timers

    @staticmethod
    def arm(state: Data, timers: Data) -> Data:
        """Keeps the taints of timers in the state, for a search whose states have no timers."""
        if not timers:
            return state
        return _with(state, ARMED, {key: timer for key, timer in (state.get(ARMED, {}) | timers).items() if timer})

    def _post(self, receiver: Semantics, action: str, data: Data) -> list[Note]:
        """Moves a tainted message's data under its receiver's classes."""
        change = partial(crossed, self._classes, classes_of(receiver.names))
        data.update({name: retainted(data[name], slot.type, change) for name, slot in receiver.actions[action].items()})
        followed = any({self.machine.name, receiver.name} <= held for held in self._flows.together)
        return [] if followed else [Note("PL6838", subject(receiver, action))]

    def _name(self, asker: Asker) -> str:
        return asker.name if self._flows.alone else subject(self.machine, asker.name)

    def _rank(self, audience: str | None) -> int:
        return self._classes.index(audience) if audience else 0

    def _created(self, asker: Asker, data: Data) -> Taint | None:
        """The pending taint that an intent creates."""
        if asker.retrieve:
            source, owner = self._sources[asker.retrieve.source.text], _owner_parameter(asker.retrieve)
            rank = self._rank(source.audience.text)
            return owned_by(rank, data[owner]) if owner else Taint(rank, everyone=source.owned)
        taint, always = taint_of(data), asker.op == "decide" or asker.number in self._rivals
        return taint if asker.carries and (always or taint != LOWEST) else None

    def _judge(self, asker: Asker, data: Data, frame: Frame, thread: str | None) -> Iterator[Note]:
        name, held = self._name(asker), list(tainted_in(data))
        highest = join(value.taint for value in held).rank
        bodies = [value.taint for value in held if isinstance(value.value, str)]
        yield Note("highest", Arrival(asker.op, name, highest, self._classes[highest], bool(held)))
        if asker.op == "decide":
            if asker.audience and highest > self._rank(asker.audience):
                yield Note("PL6831", name)
        elif asker.retrieve:
            owner = _owner_parameter(asker.retrieve)
            if not (owner and self._is_claimant(data[owner], frame)) and self._is_counted(asker):
                yield Note("count", name)
        elif asker.remember:
            if self._widens(asker.remember, data, bodies):
                yield Note("PL6832", name)
        elif held:
            principal, rank = self._recipient(asker, data, frame, thread)
            shown = [value.taint for value in held] if asker.shows_items else bodies
            if not all(may_read(principal, rank, taint) for taint in shown):
                yield Note("PL6831", name)

    def _is_counted(self, retrieval: Asker) -> bool:
        passed_on = retrieval.items & self.machine.passed_on
        return bool(retrieval.items & self.machine.counted or (passed_on and self._flows.counts_passed_items))

    def _widens(self, line: tree.RememberLine, data: Data, bodies: list[Taint]) -> bool:
        source, about = self._sources[line.source.text], data[line.about.text]
        stored = owned_by(self._rank(source.audience.text), about if source.owned else None)
        # Any principal but the subject reads what is stored only by class, just as nobody does.
        everyone = [(principal, rank) for principal in (None, about) for rank in range(len(self._classes))]
        readers = [reader for reader in everyone if may_read(*reader, stored)]
        return not all(may_read(*reader, body) for reader in readers for body in bodies)

    def _recipient(self, effect: Asker, data: Data, frame: Frame, thread: str | None) -> tuple[str | None, int]:
        principal, channel = data[effect.to] if effect.to else thread, self.machine.names.channel
        claimed = self._claimed(self.machine.names.audience, frame)
        if claimed and (not effect.to or self._is_claimant(principal, frame)):
            return principal, self._rank(claimed)
        return principal, self._rank(channel.audience if channel else effect.audience)

    def _is_claimant(self, principal: str | None, frame: Frame) -> bool:
        return principal is not None and principal == self._claimed(PRINCIPAL, frame)

    def _claimed(self, kind: object, frame: Frame) -> Value:
        """The value of the claims' single field of this type, or None."""
        claims = self.machine.claims.get(frame.action)
        found = [name for name, field in claims.fields.items() if field is kind] if claims else []
        return frame.claims[found[0]] if len(found) == 1 else None


def _owner_parameter(line: tree.RetrieveLine) -> str | None:
    return next((test.param.text for test in line.filters if test.key.text == "owner"), None)


def _with(state: Data, name: str, entry: Value) -> Data:
    """An empty entry is left out, so that a state has one form."""
    return state | {name: entry} if entry else {field: value for field, value in state.items() if field != name}
