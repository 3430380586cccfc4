"""A machine's step as engine functions, one for each action. Every product calls these."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol

from polynb.encoding.codec import Path
from polynb.encoding.fields import Fields
from polynb.encoding.symbolic import Symbolic, flatten, same, scalar, transform
from polynb.encoding.translation import Translator
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block, Function, Register, Variable
from polynb.model import expressions as e
from polynb.model import statements as s
from polynb.model.machines import Action
from polynb.model.types import Map, Range
from polynb.model.walk import find

# A step's outcome: one of these, or the number of its reject reason.
ACCEPTED, UNHANDLED = 0, 1
# How a write left the instance. The greater one wins.
OUTSIDE_CHECK, OUTSIDE_TYPE = 1, 2
CLAIMS = "$claims"

Arguments = dict[str, Symbolic]


class Addressing(Protocol):
    """The numbers of the addresses that an instance can name."""

    def own(self, machine: str, instance: Expr) -> Expr: ...

    def child(self, parent: str, instance: Expr, machine: str, key: str) -> Expr: ...


class Site(NamedTuple):
    """An intent statement. Handlers have no loops left, so each runs at most once, and in this order."""

    intent: s.Intent
    reached: Expr
    key: Expr  # a position in the tag's keys
    target: Expr
    arguments: Arguments


class StepCode(NamedTuple):
    """A step function, and what can be read after a call of it."""

    function: Function
    outcome: Expr
    escapes: dict[str, Expr]
    sites: list[Site]
    post: dict[str, Symbolic]  # the written fields that properties read, even if they escaped
    writes: list[str]


class Steps:
    """`source` is the register that holds the old state."""

    def __init__(self, fields: Fields, addressing: Addressing, source: Register = Register.CURRENT) -> None:
        self.fields, self.addressing, self.source = fields, addressing, source
        self.machine = fields.machine
        self.reasons: dict[str, int] = {}
        self._read_after = {read.field for read in find(self.machine.properties, e.Read) if read.post}
        self._codes: dict[object, StepCode] = {}

    def reason(self, text: str) -> int:
        return self.reasons.setdefault(text, UNHANDLED + 1 + len(self.reasons))

    def reader(self, block: Block, instance: Expr, register: Register | None = None) -> StateReader:
        return StateReader(self, block, instance, self.source if register is None else register)

    def terminal(self, block: Block, instance: Expr, register: Register | None = None) -> Expr:
        terminal = self.machine.terminal
        return self.reader(block, instance, register).scalar(terminal) if terminal else ir.FALSE

    def take(self, block: Block, action: Action, instance: Expr, arguments: Arguments) -> Taken:
        """Calls the action's function, which writes the instance's new state to NEXT."""
        leaves = list(flatten(arguments))
        key = (action.name, *arguments, *((leaf.low, leaf.high) for leaf in leaves))
        if key not in self._codes:
            self._codes[key] = _Builder(self, action, arguments).finish(self._read_after)
        block.call(self._codes[key].function, instance, *leaves)
        return Taken(self, block, instance, action, arguments, self._codes[key])


class StateReader(Translator):
    def __init__(self, steps: Steps, block: Block, instance: Expr, register: Register) -> None:
        super().__init__(steps.fields.codec, block)
        self.steps, self.instance, self.register = steps, instance, register

    def read(self, node: e.Expression) -> Symbolic:
        if isinstance(node, e.Read):
            return self.steps.fields.read(node.field, self.instance, self.register)
        return super().read(node)


class _InputReader(StateReader):
    def __init__(self, steps: Steps, block: Block, instance: Expr, action: Action, arguments: Arguments) -> None:
        super().__init__(steps, block, instance, steps.source)
        self.action, self.arguments = action, arguments

    def read(self, node: e.Expression) -> Symbolic:
        machine, addressing = self.steps.machine.qualified, self.steps.addressing
        match node:
            case e.Argument():
                return self.arguments[node.name]
            case e.Claims():
                return self.arguments[CLAIMS]
            case e.ActionIs():
                return ir.lift(node.action == self.action.name)
            case e.Self():
                return addressing.own(machine, self.instance)
            case e.ChildAddress():
                children = [addressing.child(machine, self.instance, node.machine, key) for key in node.tag.keys]
                return ir.pick(self.key(node.tag), children)
        return super().read(node)


class Taken(_InputReader):
    """A step that was just taken, as properties and products see it."""

    def __init__(
        self, steps: Steps, block: Block, instance: Expr, action: Action, arguments: Arguments, code: StepCode
    ) -> None:
        super().__init__(steps, block, instance, action, arguments)
        self.code = code
        self.outcome = block.let(code.outcome)
        self.accepted = ir.equal(self.outcome, ACCEPTED)
        self.escaped = ir.any_of(ir.less(0, escape) for escape in code.escapes.values())

    def rejected(self, reason: str) -> Expr:
        return ir.equal(self.outcome, self.steps.reason(reason))

    def emits(self, effect: str) -> Iterator[Site]:
        return (site for site in self.code.sites if isinstance(site.intent, s.Emit) and site.intent.effect == effect)

    def keeps_state(self) -> Expr:
        read = self.steps.fields.read
        return ir.all_of(
            same(read(name, self.instance, self.register), read(name, self.instance, Register.NEXT))
            for name in self.code.writes
        )

    def read(self, node: e.Expression) -> Symbolic:
        match node:
            case e.Read(post=True) if node.field in self.code.post:
                return self.code.post[node.field]
            case e.Rejected():
                return self.rejected(node.reason)
            case e.Emits():
                return ir.any_of(
                    site.reached & ir.all_of(same(site.arguments[name], self.value(c)) for name, c in node.payload)
                    for site in self.emits(node.effect)
                )
        return super().read(node)


def _map_arguments(arguments: Arguments, change: Callable[[Expr], Expr]) -> Arguments:
    return {name: transform(value, change) for name, value in arguments.items()}


class _Builder(_InputReader):
    """Writes one step function, for arguments within the bounds of `like`."""

    def __init__(self, steps: Steps, action: Action, like: Arguments) -> None:
        arguments = _map_arguments(like, lambda leaf: ir.name(leaf.low, leaf.high))
        super().__init__(steps, Block(), ir.name(0, len(steps.fields.initials) - 1), action, arguments)
        self.opening = Block()
        self.outcome = Variable()
        self.escapes: dict[str, Variable] = {}
        self.shadows: dict[Path, Variable] = {}
        self.shadowed: set[str] = set()
        self.found: list[Site] = []

    def finish(self, read_after: set[str]) -> StepCode:
        writes = list(dict.fromkeys(write.field for write in find(self.action, s.Write)))
        self.shadowed = read_after.intersection(writes)
        for name in writes:
            if name in self.shadowed:
                self._shadow(name)
        self.opening.set(self.outcome, ACCEPTED)
        parameters = (self.instance, *flatten(self.arguments))
        self._gate_and_run()
        self.opening.extend(self.block)
        return StepCode(
            Function(parameters, self.opening),
            self.outcome.at(),
            {name: escape.at() for name, escape in self.escapes.items()},
            self.found,
            {name: self._shadow_value(name) for name in writes if name in self.shadowed},
            writes,
        )

    def _gate_and_run(self) -> None:
        self._reject(self.steps.terminal(self.block, self.instance), self.steps.reason("terminal"))
        for parameter in self.action.parameters:
            given = self.arguments[parameter.name]
            self._reject(~self.codec.deliverable(parameter, given), self.steps.reason("outside-check-domain"))
            self.arguments = self.arguments | {parameter.name: self.pinned(self.codec.narrowed(parameter, given))}
        if self.action.handler is None:
            self._reject(ir.TRUE, UNHANDLED)
        elif self.action.handler.claims and CLAIMS not in self.arguments:
            self._reject(ir.TRUE, self.steps.reason("claims-unverified"))
        else:
            for guard in self.steps.machine.guards:
                self._reject(self.scalar(guard.condition), self.steps.reason(guard.reason))
            self._run(self.action.handler.body)

    def _reject(self, condition: Expr, outcome: int) -> None:
        with self.block.when(condition):
            self.block.set(self.outcome, outcome)
            self.block.leave()

    def _run(self, body: s.Body) -> None:
        for statement in body:
            match statement:
                case s.Let():
                    self.locals[statement.name] = self.pinned(self.value(statement.value))
                case s.Require():
                    self._reject(~self.scalar(statement.condition), self.steps.reason(statement.reason))
                case s.Write():
                    self._write(statement)
                case s.Branch():
                    bodies = [*(arm for _, arm in statement.arms), statement.otherwise]
                    for case in self.block.cases([*(self.scalar(test) for test, _ in statement.arms), ir.TRUE]):
                        self._run(bodies[case])
                case _:
                    self._intent(statement)

    def _write(self, write: s.Write) -> None:
        fields, block = self.steps.fields, self.block
        field, value = fields.by_name[write.field], self.pinned(self.value(write.value))
        type_ = field.type.entry if write.key and isinstance(field.type, Map) else field.type
        outside = ir.select(~self.codec.in_check(type_, field.check, value), OUTSIDE_CHECK, 0)
        escape = ir.select(self.codec.in_type(type_, value), outside, OUTSIDE_TYPE)
        if escape.high:
            if write.field not in self.escapes:
                self.opening.set(self.escapes.setdefault(write.field, Variable()), 0)
            with block.when(ir.less(0, escape)):
                block.set(self.escapes[write.field], escape)
        key = block.let(self.scalar(write.key)) if write.key else None
        for (path, at), leaf in zip(fields.places(write.field, self.instance, key), flatten(value), strict=True):
            slots, leaf = fields.slots[path], block.let(leaf)
            block.store(slots, ir.clamp(leaf, slots.low, slots.high), at)
            if write.field in self.shadowed:
                block.set(self.shadows[path], leaf, ir.remainder(at, self.shadows[path].length))

    def _shadow(self, name: str) -> None:
        """Slots cannot hold an escaped value, so `post.f` reads a copy that can."""
        fields = self.steps.fields
        for path, slots in fields.slots.items():
            if path[0] == name:
                length = slots.length // len(fields.initials)
                shadow = self.shadows[path] = Variable(slots.low, slots.high, length)
                with self.opening.loop(length) as index:
                    self.opening.set(shadow, slots.at(self.instance * length + index, self.register), index)

    def _shadow_value(self, name: str) -> Symbolic:
        def leaf(path: Path, bounds: Range, copies: int, at: Expr) -> Expr:
            return self.shadows[path].at(at)

        field = self.steps.fields.by_name[name]
        return self.codec.build(field.type, field.check, leaf, (name,))

    def _intent(self, intent: s.Intent) -> None:
        reached = Variable(0, 1)
        self.opening.set(reached, 0)
        self.block.set(reached, 1)
        tagged = isinstance(intent, s.After | s.Cancel | s.Signal | s.Spawn)
        key = self.key(intent.tag) if tagged else ir.FALSE  # type: ignore[union-attr]
        target = scalar(self.value(intent.target)) if isinstance(intent, s.Send) else ir.FALSE
        given = () if isinstance(intent, s.Adjudicate | s.Cancel) else intent.arguments
        arguments = _map_arguments({name: self.value(value) for name, value in given}, self._kept)
        self.found.append(Site(intent, reached.at(), self._kept(key), self._kept(target), arguments))

    def _kept(self, value: Expr) -> Expr:
        """The value, as the caller can read it."""
        if value.fixed:
            return value
        variable = Variable(value.low, value.high)
        self.block.set(variable, value)
        return variable.at()
