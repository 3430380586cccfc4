"""Takes one step of a lowered machine, on JSON values."""

from __future__ import annotations

from collections.abc import Callable, Container
from typing import Literal, NamedTuple, assert_never

from polynb.model import statements as s
from polynb.model.closures import Closure, Frame, Intent, closure, key_closure, nearest_key
from polynb.model.domains import Input
from polynb.model.machines import Liveness, Machine, Never, Parameter, Safety
from polynb.model.types import Record, State, Value
from polynb.model.values import bodies, conforms


class Result(NamedTuple):
    kind: Literal["accepted", "rejected", "unhandled"]
    reason: str | None
    post: State
    intents: tuple[Intent, ...] = ()
    node: str | None = None  # what rejected the step


# A statement gives the Require that it failed, or None to go on.
Run = Callable[[Frame], s.Require | None]


class Evaluator:
    def __init__(self, machine: Machine) -> None:
        self.machine = machine
        self._terminal: Closure = closure(machine.terminal) if machine.terminal else lambda frame: False
        self._guards = [(closure(guard.condition), guard) for guard in machine.guards]
        self._actions = {
            action.name: (action, _body(action.handler.body) if action.handler else None) for action in machine.actions
        }
        self._state_tests = [self._terminal]
        self._invariants: dict[str, Closure] = {}
        self._step_tests: list[tuple[bool, Closure]] = []
        for property_ in machine.properties:
            match property_:
                case Safety(kind="invariant"):
                    self._invariants[property_.name] = closure(property_.body)
                    self._state_tests.append(self._invariants[property_.name])
                case Safety(kind="step" | "reject"):
                    self._step_tests.append((property_.kind == "reject", closure(property_.body)))
                case Never():
                    self._step_tests.append((False, _never(property_)))
                case Liveness():
                    if property_.trigger:
                        self._state_tests.append(closure(property_.trigger.condition))
                    self._state_tests.append(closure(property_.goal))

    def is_terminal(self, state: State) -> bool:
        return bool(self._terminal(Frame(state)))

    def violated(self, state: State) -> tuple[str, ...]:
        frame = Frame(state)
        return tuple(name for name, holds in self._invariants.items() if not holds(frame))

    def step(self, state: State, input_: Input, stored: Container[str] | None = None, address: str = "self") -> Result:
        """`stored` holds the Content values that name a body; None stands for all."""
        action, body = self._actions[input_.action]
        frame = Frame(state, *input_)
        frame.address = address
        if self._terminal(frame):
            return Result("rejected", "terminal", state, node=f"{self.machine.node}/terminal")
        for parameter in action.parameters:
            if parameter.check and parameter.check.strict and not parameter.check.admits(input_.data[parameter.name]):
                return Result("rejected", "outside-check-domain", state, node=action.node)
        if body is None or action.handler is None:
            return Result("unhandled", None, state, node=action.node)
        if action.handler.claims and not verified(action.handler.claims, input_.claims):
            return Result("rejected", "claims-unverified", state, node=action.handler.node)
        if stored is not None and any(
            name not in stored for each in action.parameters for name in bodies(each.type, input_.data[each.name])
        ):
            return Result("rejected", "content-missing", state, node=action.node)
        for holds, guard in self._guards:
            if holds(frame):
                return Result("rejected", guard.reason, state, node=guard.node)
        if failed := body(frame):
            return Result("rejected", failed.reason, state, node=failed.node)
        return Result("accepted", None, frame.post, frame.intents)

    def deliver(self, state: State, input_: Input, address: str) -> Result:
        """A step whose data another instance made, and so may lie outside its types."""
        action = self._actions[input_.action][0]
        if self.is_terminal(state) or all(deliverable(each, input_.data[each.name]) for each in action.parameters):
            return self.step(state, input_, address=address)
        return Result("rejected", "outside-check-domain", state, node=action.node)

    def judge_state(self, state: State) -> tuple[bool, ...]:
        """Whether it is terminal; then each invariant, and each liveness trigger and goal, in source order."""
        frame = Frame(state)
        return tuple([test(frame) for test in self._state_tests])

    def judge_step(self, state: State, input_: Input, result: Result) -> tuple[bool, ...]:
        """Whether each step property, `never` and reject property holds, in source order."""
        frame = Frame(state, *input_)
        frame.post, frame.intents, frame.reason = result.post, result.intents, result.reason
        accepted = result.kind == "accepted"
        return tuple([test(frame) if accepted or always else True for always, test in self._step_tests])


def deliverable(parameter: Parameter, value: Value) -> bool:
    check = parameter.check
    return conforms(parameter.type, value) and not (check and check.strict and not check.admits(value))


def verified(type_: Record, claims: State | None) -> bool:
    return claims is not None and conforms(type_, claims) and None not in claims.values()


def _never(never: Never) -> Closure:
    emits = closure(never.emits)
    during: Closure = closure(never.during.condition) if never.during else lambda frame: True
    return lambda frame: not (emits(frame) and during(frame))


def _body(body: s.Body) -> Run:
    statements = [_statement(statement) for statement in body]

    def run(frame: Frame) -> s.Require | None:
        for statement in statements:
            if failed := statement(frame):
                return failed
        return None

    return run


def _statement(statement: s.Statement) -> Run:
    match statement:
        case s.Require():
            holds = closure(statement.condition)
            return lambda frame: None if holds(frame) else statement
        case s.Let(name=name):
            value = closure(statement.value)
            return lambda frame: frame.locals.__setitem__(name, value(frame))
        case s.Write():
            return _write(statement.field, closure(statement.value), closure(statement.key) if statement.key else None)
        case s.Branch():
            return _branch([(closure(test), _body(body)) for test, body in statement.arms], _body(statement.otherwise))
        case _:
            intent = _intent(statement)
            return lambda frame: setattr(frame, "intents", (*frame.intents, intent(frame)))


def _write(field: str, value: Closure, key: Closure | None) -> Run:
    def run(frame: Frame) -> None:
        written = value(frame)
        if key:
            entries = frame.post[field].copy()
            entries[nearest_key(entries, key(frame))] = written
            written = entries
        frame.post = frame.post | {field: written}

    return run


def _branch(arms: list[tuple[Closure, Run]], otherwise: Run) -> Run:
    def run(frame: Frame) -> s.Require | None:
        for holds, body in arms:
            if holds(frame):
                return body(frame)
        return otherwise(frame)

    return run


def fixed_part(intent: s.Intent) -> Intent:
    """What the text alone says of an intent. A step adds its `key`, `to` and `data`."""
    match intent:
        case s.Emit():
            return {"op": "emit", "effect": intent.effect}
        case s.Decide():
            return {"op": "decide", "decision": intent.decision}
        case s.Adjudicate():
            return {"op": "adjudicate", "decision": intent.decision, "verdict": intent.verdict}
        case s.After():
            return {"op": "after", "ms": intent.delay_ms, "action": intent.action}
        case s.Cancel():
            return {"op": "cancel"}
        case s.Send():
            return {"op": "send", "action": intent.action}
        case s.Signal():
            return {"op": "signal", "action": intent.action}
        case s.Spawn():
            return {
                "op": "spawn",
                "machine": intent.machine,
                "detached": intent.detached,
                "action": intent.action,
                "onComplete": intent.on_complete,
                "onParentTerminal": intent.on_parent_terminal,
            }
        case _:
            assert_never(intent)


def _intent(intent: s.Intent) -> Callable[[Frame], Intent]:
    fixed, parts = fixed_part(intent), dict[str, Closure]()
    if isinstance(intent, s.After | s.Cancel | s.Signal | s.Spawn):
        parts["key"] = key_closure(intent.tag)
    if isinstance(intent, s.Send):
        parts["to"] = closure(intent.target)
    if not isinstance(intent, s.Adjudicate | s.Cancel):
        arguments = [(name, closure(value)) for name, value in intent.arguments]
        parts["data"] = lambda frame: {name: value(frame) for name, value in arguments}
    return lambda frame: fixed | {name: part(frame) for name, part in parts.items()}
