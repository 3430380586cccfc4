"""How many values stand for all the real ones of each opaque type."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from polynb.model.expressions import (
    Argument,
    Build,
    Claims,
    Compare,
    Constant,
    Expression,
    Get,
    Index,
    Local,
    OneOf,
    Read,
)
from polynb.model.machines import Action, Machine
from polynb.model.modules import Module
from polynb.model.statements import Let, Spawn
from polynb.model.types import Items, Map, Opaque, Record, Ref, Type, Union
from polynb.model.walk import find, leaves, parts_of

Sort = Opaque | Items | Ref


def needed(module: Module, machine: Machine) -> dict[Sort, int]:
    """The count for each sort that the machine holds or is given. Items that it only passes on need no names."""
    slots = _places(field.type for field in machine.fields)
    widest: Counter[Sort] = Counter()
    for action in machine.actions:
        widest |= _places(_input_types(action))
    counts: dict[Sort, int] = {}
    for sort in (*slots, *widest):
        if isinstance(sort, Ref):
            counts[sort] = slots[sort] + widest[sort]
        elif isinstance(sort, Opaque) or slots[sort] or _compares_items(machine):
            owner = sort == Opaque("Principal") and module.owned_source
            counts[sort] = max(2, slots[sort] + max(1, widest[sort])) + owner
    return counts


def addresses(machine: Machine, target: str, count: int) -> list[str]:
    """The addresses of `target` instances that `machine`, checked alone, can meet."""
    bare = target.rpartition(".")[2]
    spawns = (spawn for spawn in find(machine.actions, Spawn) if spawn.detached and spawn.machine == target)
    children = sorted({f"self/{key}" for spawn in spawns for key in spawn.tag.keys})
    own = ["self"] if target == machine.qualified else []
    return [*(f"{bare}#{number}" for number in range(1, count + 1)), *own, *children]


def _input_types(action: Action) -> list[Type]:
    claims = [action.handler.claims] if action.handler and action.handler.claims else []
    return [*(parameter.type for parameter in action.parameters), *claims]


def _places(types: Iterable[Type]) -> Counter[Sort]:
    places: Counter[Sort] = Counter()
    for type_ in types:
        for leaf, copies in leaves(type_):
            if isinstance(leaf, Opaque | Items | Ref):
                places[leaf] += copies
    return places


def _compares_items(machine: Machine) -> bool:
    for scope in (*machine.actions, machine.guards, machine.properties):
        lets = {let.name: let.value for let in find(scope, Let)}
        operands = [
            *(test.left for test in find(scope, Compare)),
            *(test.subject for test in find(scope, OneOf)),
        ]
        types = (_stored_type(machine, lets, operand) for operand in operands)
        if any(Items() in _places([type_]) for type_ in types if type_):
            return True
    return False


def _stored_type(machine: Machine, lets: dict[str, Expression], expression: Expression) -> Type | None:
    """The type of an expression that could hold Items; None for those that cannot."""
    while isinstance(expression, Local) and expression.name in lets:
        expression = lets[expression.name]
    match expression:
        case Constant() | Build():
            return expression.type
        case Read():
            return next(field.type for field in machine.fields if field.name == expression.field)
        case Argument():
            return next(p.type for p in machine.action(expression.action).parameters if p.name == expression.name)
        case Index():
            whole = _stored_type(machine, lets, expression.subject)
            return whole.entry if isinstance(whole, Map) else None
        case Get():
            whole = _stored_type(machine, lets, expression.subject)
            return parts_of(whole)[expression.name] if isinstance(whole, Record | Union) else None
    return None


def reads_claim(module: Module, action: Action, claims: Record, name: str) -> bool:
    reads = [get.name for get in find(action.handler, Get) if isinstance(get.subject, Claims)]
    used_whole = sum(1 for _ in find(action.handler, Claims)) > len(reads)
    has_audience = any(isinstance(part.type, Union) and part.type.name == "Audience" for part in claims.parts)
    has_source = any(declaration.kind == "source" for declaration in module.declarations)
    fixes_thread = module.expands is not None and module.expands.fixes_principal
    return name in reads or used_whole or fixes_thread or (has_audience and has_source)
