"""Finds the retrievals whose item count a handler may read. It ignores order and conditions."""

from __future__ import annotations

from collections.abc import Iterator

from polynb.model import expressions as e
from polynb.model import statements as s
from polynb.model.machines import Action, Effect, Machine
from polynb.model.modules import Model
from polynb.model.walk import find, walk

# A machine, an action or "" for a field, and the name of a parameter, field or `$local`.
_Holder = tuple[str, str, str]


def counted_retrievals(model: Model, machine: Machine) -> Iterator[Effect]:
    retrievals = [effect for effect in machine.effects if effect.retrieves and effect.retrieves.limit]
    counted = _counted(model) if retrievals else set()
    for effect in retrievals:
        answers = (outcome for outcome in effect.outcomes if outcome.end == "ok")
        filled = (
            (machine.qualified, ok.action, each.parameter) for ok in answers for each in ok.fillings if each.reply
        )
        if not counted.isdisjoint(filled):
            yield effect


def _counted(model: Model) -> set[_Holder]:
    """Every place from which a value can come to a `.count`."""
    machines = model.machines.values()
    moves = [move for machine in machines for action in machine.actions for move in _moves(model, machine, action)]
    counted = {
        holder
        for machine in machines
        for action, scope in (*((each.name, each) for each in machine.actions), ("", machine.guards))
        for count in find(scope, e.ItemCount)
        for holder in _holders(machine, action, count.subject)
    }
    while more := {origin for origin, target in moves if target in counted} - counted:
        counted |= more
    return counted


def _moves(model: Model, machine: Machine, action: Action) -> Iterator[tuple[_Holder, _Holder]]:
    name = machine.qualified
    for node in walk(action):
        given: list[tuple[_Holder, e.Expression]] = []
        if isinstance(node, s.Let):
            given = [((name, action.name, f"${node.name}"), node.value)]
        elif isinstance(node, s.Write):
            given = [((name, "", node.field), node.value)]
        elif isinstance(node, s.After | s.Send | s.Signal | s.Spawn) and node.action:
            receiver = name if isinstance(node, s.After) else node.machine
            given = [((receiver, node.action, parameter), value) for parameter, value in node.arguments]
        yield from ((origin, target) for target, value in given for origin in _holders(machine, action.name, value))
        if isinstance(node, s.Spawn) and node.on_complete:
            for field in model.machines[node.machine].fields:
                yield (node.machine, "", field.name), (name, node.on_complete, "childState")


def _holders(machine: Machine, action: str, value: e.Expression) -> Iterator[_Holder]:
    """Where the value, or the whole that it is a part of, is kept."""
    match value:
        case e.Read():
            yield machine.qualified, "", value.field
        case e.Argument():
            yield machine.qualified, value.action, value.name
        case e.Local():
            yield machine.qualified, action, f"${value.name}"
        case e.Index() | e.Get():
            yield from _holders(machine, action, value.subject)
        case e.Build():
            for inner in value.parts:
                yield from _holders(machine, action, inner)
