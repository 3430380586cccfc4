"""Under attribution, whether a risky effect can descend from an action that has no `by`. It goes by the text alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from polynb.checker.ledger import Ledger
from polynb.checker.report import Step
from polynb.diagnostics import Code
from polynb.model.machines import Action, Machine
from polynb.model.modules import Model
from polynb.model.proposals import Proposal
from polynb.model.statements import After, Decide, Emit, Send, Signal, Spawn
from polynb.model.walk import find, walk


class Cause(NamedTuple):
    machine: str  # qualified
    action: str


class Link(NamedTuple):
    """`how` one step leads to a step of `cause`. Only a message can also come from the host."""

    cause: Cause
    how: str
    is_message: bool = False


def check_origins(model: Model, proposals: Sequence[Proposal], ledger: Ledger, node: str) -> None:
    machines = {each.qualified: each for module in model.modules for each in module.machines}
    actions = {Cause(name, each.name): each for name, its in machines.items() for each in its.actions if each.handler}
    spawns = [(parent, spawn) for parent in machines.values() for spawn in find(parent.actions, Spawn)]
    links = {cause: list(_links(spawns, machines[cause.machine], action)) for cause, action in actions.items()}
    anonymous = {cause for cause, action in actions.items() if not (action.handler and action.handler.claims)}
    chains = _spread([cause for cause in _starts(model, links) if cause in anonymous], links)
    for proposal in proposals:
        effect, machine = proposal.effect, proposal.machine.qualified
        if effect and effect.risk in ("compensable", "irreversible"):
            emitting = (
                chain
                for cause, chain in chains.items()
                if cause.machine == machine and any(emit.effect == effect.name for emit in find(actions[cause], Emit))
            )
            if chain := next(emitting, None):
                _tell(ledger, node, proposal, chain)


def _links(spawns: Sequence[tuple[Machine, Spawn]], machine: Machine, action: Action) -> Iterator[Link]:
    own = machine.qualified
    for intent in walk(action):
        if isinstance(intent, Emit | Decide):
            effect = machine.effect(intent.effect) if isinstance(intent, Emit) else machine.decision(intent.decision)
            yield from (Link(Cause(own, each.action), f"`{each.end}` of {effect.kind}") for each in effect.outcomes)
        elif isinstance(intent, After):
            yield Link(Cause(own, intent.action), f"timer {intent.tag.name}")
        elif isinstance(intent, Send | Signal | Spawn) and intent.action:
            yield Link(Cause(intent.machine, intent.action), "a message", True)
        if isinstance(intent, Send):
            yield Link(Cause(own, "SendDenied"), "a denied message", True)
    for parent, spawn in spawns:
        if spawn.machine == own and spawn.on_complete:
            yield Link(Cause(parent.qualified, spawn.on_complete), "the end of a child", True)
        if parent is machine and spawn.on_parent_terminal:
            yield Link(Cause(spawn.machine, spawn.on_parent_terminal), "the end of its parent", True)


def _starts(model: Model, links: dict[Cause, list[Link]]) -> list[Cause]:
    """The actions that the host dispatches: each that nothing in the program brings, and each that is an input."""
    brought = [link for its in links.values() for link in its]
    barred = {link.cause for link in brought if not link.is_message}
    barred |= {c for c in links if model.module(c.machine.rpartition(".")[0]).expands and c.action != "Inbound"}
    offered = {
        Cause(group.machine, offer.action)
        for module in model.modules
        for configuration in module.configurations
        for offer in configuration.inputs
        for group in configuration.groups
        if group.name == offer.group
    }
    messaged = {link.cause for link in brought} - offered
    starts = [cause for cause in links if cause not in barred and cause not in messaged]
    reached = _spread(starts, links)
    # Actions that only bring each other must be started from outside.
    return [*starts, *(cause for cause in links if cause not in barred and cause not in reached)]


def _spread(starts: list[Cause], links: dict[Cause, list[Link]]) -> dict[Cause, tuple[Link, ...]]:
    """The shortest chain to each action that descends from `starts`, shortest first."""
    chains: dict[Cause, tuple[Link, ...]] = {cause: (Link(cause, "the host, with no claims"),) for cause in starts}
    queue = list(chains)
    for cause in queue:
        for link in links[cause]:
            if link.cause in links and link.cause not in chains:
                chains[link.cause] = (*chains[cause], link)
                queue.append(link.cause)
    return chains


def _tell(ledger: Ledger, node: str, proposal: Proposal, chain: tuple[Link, ...]) -> None:
    assert proposal.effect is not None
    origin, name = chain[0].cause, f"{proposal.machine.qualified}.{proposal.effect.name}"
    steps = [Step({}, ".".join(link.cause), {}, {}, reason=f"an action, from {link.how}") for link in chain]
    trace = (*steps, Step({}, proposal.kind, {}, {}, reason="denied: unattributed"))
    message = f"`{proposal.kind}` is {proposal.effect.risk}, and descends from `{'.'.join(origin)}`, which has no `by`"
    hint = f"write `on {origin.action} by caller: <a claims type>`, or drop `requires attribution`"
    witness = ledger.witness(name, {}, trace, of_proposals=True)
    ledger.add(Code.UNATTRIBUTED_EFFECT, name, node, message, witness, subject=proposal.kind, hint=hint)
