"""One machine's steps, and what is wrong with a single state or step."""

from collections.abc import Container, Iterable
from typing import NamedTuple

from polynb.reference.effects import read_decision, read_effect
from polynb.reference.expressions import Expressions, Frame, Run, Scope
from polynb.reference.properties import Invariant, Liveness, RejectProperty, StepProperty, compile_property
from polynb.reference.statements import Execute, Statements, sequence
from polynb.reference.types import CONTENT, Data, Names, Record, Value, encode, expect, only, places
from polynb.syntax import tree

Fault = tuple[str, str]  # A finding's code and subject.


class Input(NamedTuple):
    action: str
    data: Data
    claims: Data | None = None


class Step(NamedTuple):
    """`result` is "accepted", "rejected" or "unhandled"."""

    result: str
    reason: str | None
    post: Data
    intents: tuple[Data, ...]


class Semantics:
    """States share their parts, so no caller may change a value that it is given."""

    def __init__(self, names: Names, node: tree.Machine) -> None:
        self.names = names
        self.service = node.service
        self.expressions = expressions = Expressions(names, node)
        self.statements = Statements(expressions, node)
        self.name, self.fields, self.actions = expressions.machine, expressions.fields, expressions.actions
        self.initial: Data = {
            field.name.text: expressions.constant(field.initial, self.fields[field.name.text].type)
            for field in node.fields
        }
        self.effects = {effect.name.text: read_effect(effect) for effect in only(tree.Effect, node.members)}
        self.decisions = {d.name.text: read_decision(d, expressions) for d in only(tree.Decision, node.members)}

        ends = [expressions.compile(end.condition, Scope()).run for end in only(tree.Terminal, node.members)]
        self._terminal: Run = ends[0] if ends else lambda _: False
        expressions.usage.fields_read = guarded = set[str]()
        guards = [self._guard(guard) for guard in only(tree.Guard, node.members)]
        self.claims: dict[str, Record] = {
            handler.action.text: expect(names.named(handler.caller.claims.text), Record)
            for handler in only(tree.Handler, node.members)
            if handler.caller
        }
        bodies = self.statements.handlers(self.claims)
        self._handlers = {action: sequence([*guards, body]) for action, body in bodies.items()}
        self._reads = {action: [*guarded.union(self.statements.reads.get(action, ()))] for action in self.actions}
        # A property releases nothing, so these are taken before the properties add to them.
        self.counted, self.passed_on = set(expressions.usage.counted), set(expressions.usage.passed_on)
        self.properties = [claim for member in node.members if (claim := compile_property(member, expressions))]
        self.step_properties = only(StepProperty, self.properties)
        self.reject_properties = only(RejectProperty, self.properties)
        self._on_steps = [  # Each test, and whether it is put only to accepted steps.
            (claim.holds, isinstance(claim, StepProperty))
            for claim in self.properties
            if isinstance(claim, StepProperty | RejectProperty)
        ]
        self._strict = {
            action: [(name, slot.domain) for name, slot in params.items() if slot.strict and slot.domain is not None]
            for action, params in self.actions.items()
        }
        self._completions = self.statements.completion_keys
        self._bodies = {
            action: [name for name, slot in params.items() if CONTENT in places([slot.type])]
            for action, params in self.actions.items()
        }

    def _guard(self, node: tree.Guard) -> Execute:
        test, reason = self.expressions.compile(node.condition, Scope(judging=True)).run, node.reason.value
        return lambda frame: reason if test(frame) else None

    def is_terminal(self, state: Data) -> Value:
        return self._terminal(Frame(state))

    def view(self, state: Data, action: str) -> bytes:
        """What `handle` can read of a state. Under equal views, an input has the same reason, writes and intents."""
        return encode([state[name] for name in self._reads[action]])

    def step(self, state: Data, given: Input, stored: Container[str] | None = None, address: str = "self") -> Step:
        """`stored` holds the Content values that have a body, or is None if all do."""
        action, data, claims = given
        frame = Frame(state, action, data, claims, address)
        if (reason := "terminal" if self._terminal(frame) else self._refusal(frame, stored)) is None:
            self.handle(frame)
            if frame.post is not None:
                return Step("accepted", None, frame.post, tuple(frame.intents))
            reason = frame.reason
        return Step("unhandled" if reason is None else "rejected", reason, state, ())

    def _refusal(self, frame: Frame, stored: Container[str] | None) -> str | None:
        """Why an input never reaches the guards."""
        action = frame.action
        if self._strict[action] and self._is_outside_domain(frame):
            return "outside-check-domain"
        if action not in self._handlers:
            return None
        if action in self.claims and (not self.claims[action].holds(frame.claims) or None in frame.claims.values()):
            return "claims-unverified"
        if stored is not None:
            for name in self._bodies[action]:
                if any(body not in stored for body in _bodies(frame.data[name])):
                    return "content-missing"
        return None

    def _is_outside_domain(self, frame: Frame) -> bool:
        return any(frame.data[name] not in domain for name, domain in self._strict[frame.action])

    def handle(self, frame: Frame) -> None:
        """Runs the guards and the handler, and leaves the result in the frame."""
        # A child's key is the only value that the search offers from outside a check domain.
        if frame.action in self._completions and self._is_outside_domain(frame):
            frame.reason = "outside-check-domain"
        elif handler := self._handlers.get(frame.action):
            frame.reason = reason = handler(frame)
            if reason is None:
                frame.post = frame.state | frame.writes

    def attempt(self, state: Data, offered: Input) -> Frame:
        """The step for an input that the environment offers."""
        frame = Frame(state, *offered)
        if self._terminal(frame):
            frame.reason = "terminal"
        else:
            self.handle(frame)
        return frame

    def receive(self, state: Data, given: Input, address: str) -> Frame:
        """The step for what another instance or a timer delivers, whose data may be outside its type."""
        frame = Frame(state, given.action, given.data, given.claims, address)
        if self._terminal(frame):
            frame.reason = "terminal"
        elif not all(slot.admits(given.data[name]) for name, slot in self.actions[given.action].items()):
            frame.reason = "outside-check-domain"
        elif reason := self._refusal(frame, None):
            frame.reason = reason
        else:
            self.handle(frame)
        return frame

    def outside(self, state: Data) -> tuple[tuple[str, str], ...]:
        """The fields that put a state outside the instance, each with its code."""
        found = []
        for name, slot in self.fields.items():
            if not slot.type.holds(state[name]):
                found.append((name, "PL3102"))
            elif slot.domain is not None and state[name] not in slot.domain:
                found.append((name, "PL3901"))
        return tuple(found)

    def judge_state(self, state: Data) -> tuple[bool, ...]:
        """`terminal`, then for each property in source order: an invariant, or a liveness's trigger and goal."""
        frame = Frame(state)
        verdicts = [self._terminal(frame)]
        for claim in self.properties:
            if isinstance(claim, Invariant):
                verdicts.append(claim.holds(frame))
            elif isinstance(claim, Liveness):
                verdicts += [test(frame) for test in (claim.trigger, claim.goal) if test]
        return tuple(verdicts)

    def judge_step(self, state: Data, given: Input, step: Step) -> tuple[bool, ...]:
        """Whether each step property, `never` and reject property holds, in source order."""
        excused = step.result != "accepted"
        if not self._on_steps or (excused and not self.reject_properties):
            return (True,) * len(self._on_steps)
        frame = Frame(state, *given)
        frame.intents, frame.reason, frame.post = list(step.intents), step.reason, step.post
        return tuple([(if_accepted and excused) or holds(frame) for holds, if_accepted in self._on_steps])

    def faults(self, frame: Frame, outside: Iterable[tuple[str, str]]) -> list[Fault]:
        """What an accepted step shows by itself, reject properties aside. `outside` is that of its new state."""
        found = [(code, field) for field, code in outside] if outside else []
        for claim in self.step_properties:
            if not claim.holds(frame):
                found.append(("PL3002", claim.name))
        if not frame.intents:
            return found
        found += [("PL5408", receiver) for receiver in frame.undeliverable]
        if frame.post == frame.state and any(intent["op"] != "send" for intent in frame.intents):
            found.append(("PL4002", frame.action))
        for intent in frame.intents:
            if intent["op"] == "emit":
                effect = self.effects[intent["effect"]]
                if effect.unguarded:
                    found.append(("PL4003", intent["effect"]))
                if effect.one and (intent["data"][effect.one] or {}).get("count") != 1:
                    found.append(("PL6847", intent["effect"]))
        return found

    def kinds(self, intents: Iterable[Data]) -> list[str]:
        """What a path property sees of these intents."""
        kinds = []
        for intent in intents:
            if intent["op"] == "emit":
                kinds.append(self.effects[intent["effect"]].kind)
            elif "decision" in intent:
                kinds.append(f"{'decision' if intent['op'] == 'decide' else 'outcome'}.{intent['decision']}")
        return kinds

    def is_risky(self, intents: Iterable[Data]) -> bool:
        return any(intent["op"] == "emit" and self.effects[intent["effect"]].risky for intent in intents)


def _bodies(value: Value) -> list[str]:
    """The Content values in a Content, or in maps of them."""
    if isinstance(value, list | dict):
        return [body for entry in (value.values() if isinstance(value, dict) else value) for body in _bodies(entry)]
    return [] if value is None else [value]
