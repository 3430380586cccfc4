"""What the text alone says of the flow of sources' data."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from polynb.model.declarations import Source
from polynb.model.machines import Effect, Machine, Parameter
from polynb.model.modules import Model
from polynb.model.plans import TooLarge, cast, plans
from polynb.model.types import Items, Opaque, Type
from polynb.model.walk import leaves

Classes = tuple[str | None, ...]  # lowest first


def is_body(type_: Type) -> bool:
    """Whether a value of this type carries a taint."""
    return type_ in (Opaque("Content"), Items())


def count_bodies(parameters: Iterable[Parameter]) -> int:
    return sum(copies for each in parameters for leaf, copies in leaves(each.type) if is_body(leaf))


def classes_of(model: Model, machine: Machine) -> Classes:
    """A conversation has those of its channel's module. A module that lists none has two without names."""
    module = model.module(machine.module)
    return next((each for each in model.modules if module.expands in each.channels), module).audience or (None, None)


def class_name(model: Model, classes: Classes, rank: int) -> str:
    """A class with no name is shown as the lowest or the highest of the first module that has a source."""
    return classes[rank] or next(module.audience[-rank] for module in model.modules if module.sources)


def source_of(model: Model, machine: Machine, effect: Effect) -> Source | None:
    access = effect.retrieves or effect.remembers
    return next(each for each in model.module(machine.module).sources if each.name == access.source) if access else None


def answers_with_a_body(machine: Machine, effect: Effect) -> bool:
    return any(count_bodies(machine.action(outcome.action).parameters) for outcome in effect.outcomes)


def always_leaves_a_taint(machine: Machine, effect: Effect) -> bool:
    """Whether even the lowest taint is left pending.

    An effect whose body comes by the same action as another's must leave it, or it would take the other's taint.
    """
    if effect.retrieves or (effect.answer is not None and answers_with_a_body(machine, effect)):
        return True
    others = (each for each in (*machine.effects, *machine.decisions) if each.node != effect.node)
    theirs = {outcome.action for each in others for outcome in each.outcomes}
    return any(
        count_bodies(machine.action(each.action).parameters) for each in effect.outcomes if each.action in theirs
    )


def can_be_mistaken(machine: Machine, effect: Effect) -> bool:
    """Whether it can wait with nothing pending, while its outcome would use up the taint of another asking."""
    if always_leaves_a_taint(machine, effect):
        return False
    asks_both_ways = answers_with_a_body(machine, effect) and count_bodies(effect.parameters) > 0
    return asks_both_ways or bool(shared_outcomes(machine, effect))


def shared_outcomes(machine: Machine, effect: Effect) -> dict[str, Effect]:
    """Each of its outcome actions that also answers another effect, which can have a taint pending."""
    own = {outcome.action for outcome in effect.outcomes}
    return {
        outcome.action: other
        for other in (*machine.effects, *machine.decisions)
        if other.node != effect.node and answers_with_a_body(machine, other)
        for outcome in other.outcomes
        if outcome.action in own
    }


def can_leave_a_taint(machines: Iterable[Machine]) -> bool:
    """If these machines cannot, their flow search is their main search, state for state."""
    return any(always_leaves_a_taint(each, effect) for each in machines for effect in (*each.effects, *each.decisions))


def configured_together(model: Model) -> list[set[str]]:
    """For each configuration, the machines that it declares or could spawn."""
    found = []
    for plan in (plan for module in model.modules for plan in plans(model, module)):
        with suppress(TooLarge):  # it is not searched, so it follows nothing
            found.append({actor.machine for actor in cast(model, plan.configuration)})
    return found
