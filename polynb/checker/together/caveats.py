"""What a configuration's verdict does not cover, as warnings and assumptions."""

from __future__ import annotations

from polynb.checker.together.findings import unlisted_outcomes
from polynb.checker.together.runs import WorldRun
from polynb.model.expressions import Quantified
from polynb.model.machines import Liveness, Offer
from polynb.model.plans import member_addresses
from polynb.model.statements import After
from polynb.model.walk import find


def warn_of_unlisted_outcomes(run: WorldRun) -> None:
    inputs = []
    for (_, action), names in unlisted_outcomes(run).items():
        for group in run.plan.configuration.groups:
            if group.size and set(members := member_addresses(group)) <= set(names):
                names = [f"{group.name}[*]", *(name for name in names if name not in members)]
        inputs += [f"{name}.{action}" for name in names]
    hint = None if run.plan.for_channel else "list it under `inputs`"
    for each in inputs:
        message = f"`{each}` is an outcome that is asked for here, and it is not among the inputs, so it never comes"
        if any(module.sources for module in run.model.modules):
            message += ", except in the flow search while a taint waits for it"
        run.ledger.add(None, each, run.ledger.node, message, subject=each, hint=hint)
    if inputs:
        run.ledger.assumptions.append(f"assumes never delivered: {', '.join(inputs)}")


def note_what_properties_miss(run: WorldRun) -> None:
    """A property may speak of a group that never has a member, or be fair to a step that is never offered."""
    world, ledger, properties = run.world, run.ledger, run.plan.configuration.properties
    groups = [each.group for each in find(properties, Quantified)]
    groups += [each.binder[2] for each in find(properties, Liveness) if each.binder]
    for group in dict.fromkeys(groups if run.search.complete else ()):
        if not any(actor.declared or run.was_hit("spawned", actor.machine) for actor in world.members(group)):
            message = f"no `{group}` is ever spawned here, so what the properties say of that group is not tested"
            ledger.add(None, group, ledger.node, message, subject=group)
            ledger.assumptions.append(f"no {group} is ever spawned")
    offered = world.offered()
    for liveness in find(properties, Liveness):
        for offer in find(liveness.fair, Offer):
            actors = world.named(offer)
            machines = tuple(run.model.machines[actor.machine].actions for actor in actors)
            is_timer = any(after.action == offer.action for after in find(machines, After))
            if not is_timer and not any((actor.address, offer.action) in offered for actor in actors):
                who = offer.group if offer.index is None else f"{offer.group}[{offer.index}]"
                message = f"`{who}` is never offered `{offer.action}` here, so fairness to it changes nothing"
                ledger.add(None, liveness.name, liveness.node, message, hint="list it under `inputs`")
