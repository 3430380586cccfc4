"""The ways that bodies and items can take through a program, read from its text. No search bears on them."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from polynb.model import expressions as x
from polynb.model import statements as s
from polynb.model.machines import Action, Effect, Machine
from polynb.model.modules import Model
from polynb.model.types import Items, Opaque, Type
from polynb.model.walk import leaves, walk

Kind = Literal["source", "effect", "decision", "field", "message", "gate", "outside"]


class Stop(NamedTuple):
    """A place where data rests or leaves. A message or a timer goes by the action that receives it."""

    kind: Kind
    owner: str  # a qualified machine; of a source, its module
    name: str


class Route(NamedTuple):
    """`machine` moves the data in a step of `action`. A source's routes need no step."""

    source: Stop
    target: Stop
    machine: str = ""
    action: str = ""


def effects_of(machine: Machine) -> dict[Stop, Effect]:
    stops = {Stop("effect", machine.qualified, each.name): each for each in machine.effects}
    return stops | {Stop("decision", machine.qualified, each.name): each for each in machine.decisions}


def routes_of(model: Model) -> list[Route]:
    """Those that start, however far back, at a source, in source order."""
    machines = model.machines
    routes = list(dict.fromkeys(route for each in machines.values() for route in _of_machine(model, machines, each)))
    reached = {route.source for route in routes if route.source.kind == "source"}
    while further := {route.target for route in routes if route.source in reached} - reached:
        reached |= further
    return [route for route in routes if route.source in reached and route.source != route.target]


def _carries(type_: Type) -> bool:
    return any(isinstance(leaf, Items) or leaf == Opaque("Content") for leaf, _ in leaves(type_))


def _of_machine(model: Model, machines: Mapping[str, Machine], machine: Machine) -> Iterator[Route]:
    def source(name: str) -> Stop:
        owners = (each.name for each in model.modules if any(source.name == name for source in each.sources))
        own = any(source.name == name for source in model.module(machine.module).sources)
        return Stop("source", machine.module if own else next(owners, machine.module), name)

    for stop, effect in effects_of(machine).items():
        if effect.retrieves:
            yield Route(source(effect.retrieves.source), stop)
        if effect.remembers:
            yield Route(stop, source(effect.remembers.source))
    for action in machine.actions:
        yield from _of_handler(machines, machine, action)


def _of_handler(machines: Mapping[str, Machine], machine: Machine, action: Action) -> Iterator[Route]:
    name = machine.qualified
    asked = [
        stop for stop, effect in effects_of(machine).items() if any(o.action == action.name for o in effect.outcomes)
    ]
    arriving = [*asked, Stop("message", name, action.name)]
    parameters = {each.name for each in action.parameters if _carries(each.type)}
    fields = {each.name for each in machine.fields if _carries(each.type)}
    locals_: dict[str, list[Stop]] = {}

    def origins(value: x.Expression) -> list[Stop]:
        match value:
            case x.Read() if value.field in fields:
                return [Stop("field", name, value.field)]
            case x.Argument() if value.name in parameters:
                return arriving
            case x.Local():
                return locals_.get(value.name, [])
            case x.Get() | x.Index():
                return origins(value.subject)
            case x.Build():
                return list(dict.fromkeys(stop for part in value.parts for stop in origins(part)))
        return []

    for statement in walk(action.handler):
        moved: list[tuple[x.Expression, Stop]] = []
        match statement:
            case s.Let():
                locals_[statement.name] = origins(statement.value)
            case s.Write() if statement.field in fields:
                moved = [(statement.value, Stop("field", name, statement.field))]
            case s.Emit() | s.Decide() | s.After() | s.Send() | s.Spawn() | s.Signal() if statement.arguments:
                target, receiver = _receiver(machines, machine, statement)
                bodies = {each.name for each in receiver.parameters if _carries(each.type)}
                moved = [(value, target) for parameter, value in statement.arguments if parameter in bodies]
        yield from (Route(origin, stop, name, action.name) for value, stop in moved for origin in origins(value))


def _receiver(
    machines: Mapping[str, Machine], machine: Machine, intent: s.Emit | s.Decide | s.After | s.Send | s.Spawn | s.Signal
) -> tuple[Stop, Effect | Action]:
    if isinstance(intent, s.Emit):
        return Stop("effect", machine.qualified, intent.effect), machine.effect(intent.effect)
    if isinstance(intent, s.Decide):
        return Stop("decision", machine.qualified, intent.decision), machine.decision(intent.decision)
    other = machine if isinstance(intent, s.After) else machines[intent.machine]
    action = other.action(intent.action or "")
    return Stop("message", other.qualified, action.name), action
