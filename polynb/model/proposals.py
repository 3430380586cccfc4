"""Which proposals cross the gate of a scope, and the facts that the text alone fixes for each."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from polynb.model.machines import Effect, Machine
from polynb.model.modules import Model
from polynb.model.statements import Send, Spawn
from polynb.model.types import Items, Opaque, Union, Value
from polynb.model.walk import find, leaves

# The facts whose strings are the same in each program.
WORDS = {
    "proposal.kind": ("effect", "send"),
    "effect.class": ("none", "reversible", "compensable", "irreversible"),
    "effect.items.provenance": ("observed", "derived", "verified"),
    "effect.credential.grantState": ("Requested", "Granted", "Refreshing", "Expired", "Revoked"),
    "effect.channel.recipientClass": ("external",),
}
FLAGS = {
    "read:private": "sensitive",
    "read:repo": "proprietary",
    "read:web": "untrusted",
    "read:store": "untrusted",
    "egress:public": "egress",
    "egress:external": "egress",
}
_SERVICES = ("effect.channel.name", "effect.route.route", "effect.budget.budget", "effect.credential.name")


class Proposal(NamedTuple):
    """Of the facts under `proposal`, `effect` and `send`, it never carries one that is in neither dict."""

    machine: Machine
    effect: Effect | None  # or decision; None for a message
    facts: dict[str, Value]
    varying: dict[str, tuple[str, ...] | None]  # the gate finds these out: one of the strings listed, or anything

    @property
    def kind(self) -> str:
        return str(self.facts["effect.kind"]) if self.effect else "send"


def scopes_of_machines(model: Model) -> dict[str, list[str]]:
    """Where instances of each machine can run. A child has its parent's scope, and so has a conversation."""
    machines = {machine.qualified: machine for module in model.modules for machine in module.machines}
    given = [(name, each.module) for name, each in machines.items() if not model.module(each.module).expands]
    given += [(each.machine, each.scope) for m in model.modules for its in m.configurations for each in its.groups]
    children = {name: [spawn.machine for spawn in find(each.actions, Spawn)] for name, each in machines.items()}
    scopes: dict[str, list[str]] = {name: [] for name in machines}
    for name, scope in given:  # it grows
        if name in scopes and scope not in scopes[name]:
            scopes[name].append(scope)
            given += [(child, scope) for child in children[name]]
    return scopes


def services_used(effect: Effect) -> list[str]:
    """The credential, route or budget that its own lines name."""
    asks = effect.asks
    named = (effect.uses and effect.uses.credential, asks and asks.route, asks and asks.priced and asks.priced.budget)
    return [name for name in named if isinstance(name, str)]


def proposals(model: Model, scope: str) -> list[Proposal]:
    """In source order. The scope of a channel, route, budget or credential sees each proposal that uses it."""
    scopes, found = scopes_of_machines(model), list[Proposal]()
    gated = {kind for each in model.modules for its in each.bundles if its.scope == scope for kind in its.gated}
    for module in model.modules:
        conversations = (model.machines[channel.conversation] for channel in module.channels)
        for machine in () if module.expands else (*module.machines, *conversations):
            runs_here = scope in scopes[machine.qualified]
            for effect in (*machine.effects, *machine.decisions):
                for proposal in _of_effect(model, machine, effect, runs_here and effect.kind in gated):
                    services = (proposal.facts.get(key) for key in _SERVICES)
                    if runs_here or scope in (f"{module.name}.{name}" for name in services if name):
                        found.append(proposal)
            if runs_here:
                found += _of_messages(model, machine, scope, scopes)
    return found


def _of_effect(model: Model, machine: Machine, effect: Effect, named: bool) -> Iterator[Proposal]:
    """A routed decision that a policy has `named` is proposed under its own kind too, before its first tier."""
    channel = model.module(machine.module).expands
    home = model.module(model.machines[channel.application].module if channel else machine.module)
    facts: dict[str, Value] = {
        "proposal.kind": "effect",
        "effect.kind": effect.kind,
        "effect.class": effect.risk,
        "effect.machine": machine.qualified,
        "effect.labels": list(effect.labels),
    }
    varying: dict[str, tuple[str, ...] | None] = {}
    carried = {leaf for parameter in effect.parameters for leaf, _ in leaves(parameter.type)}
    if carried & {Items(), Opaque("Content")}:
        varying["effect.taint.class"] = _classes(model, home.audience)
    if Items() in carried:
        varying |= {"effect.items.count": None, "effect.items.class": _classes(model, home.audience)}
        varying |= {"effect.items.age": None, "effect.items.provenance": WORDS["effect.items.provenance"]}
    if effect.uses:
        facts["effect.credential.name"] = effect.uses.credential
        varying["effect.credential.grantState"] = WORDS["effect.credential.grantState"]
    if channel:
        facts |= {"effect.channel.name": channel.name, "effect.channel.kind": channel.kind}
        facts["effect.channel.recipientClass"], varying["effect.channel.recipient"] = "external", None
        for parameter in effect.parameters:
            if isinstance(parameter.type, Union):
                varying["effect.channel.messageKind"] = parameter.type.names
    if effect.asks and effect.asks.priced:
        facts["effect.budget.budget"] = effect.asks.priced.budget
    route = next((each for each in home.routes if effect.asks and each.name == effect.asks.route), None)
    if route is None or named:
        yield Proposal(machine, effect, facts, varying)
    if route:
        facts = facts | {"effect.kind": f"route.{route.name}.call", "effect.route.route": route.name}
        for tier in route.tiers:
            call = {"effect.route.tier": tier.name, "effect.budget.budget": route.budget}
            yield Proposal(machine, effect, facts | call, varying)


def _classes(model: Model, own: tuple[str, ...]) -> tuple[str, ...]:
    """A module that lists none can still be sent the bodies of one that does."""
    return own or tuple(dict.fromkeys(name for module in model.modules for name in module.audience))


def _of_messages(model: Model, machine: Machine, scope: str, scopes: dict[str, list[str]]) -> Iterator[Proposal]:
    if model.module(machine.module).expands:
        return
    for target, action in dict.fromkeys((send.machine, send.action) for send in find(machine.actions, Send)):
        channel = model.module(model.machines[target].module).expands
        for other in () if channel and channel.application == machine.qualified else scopes[target]:
            if other != scope:
                facts = {"proposal.kind": "send", "send.to": target, "send.action": action, "send.scope": other}
                yield Proposal(machine, None, facts, {})
