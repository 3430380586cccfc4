"""A build, ready to run."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache, cached_property, partial

from polynb.model.build import read_artefacts, read_outboxes
from polynb.model.evaluator import Evaluator
from polynb.model.gate import Gate
from polynb.model.machines import Effect, Machine
from polynb.model.modules import Group, Model, Module
from polynb.model.proposals import Proposal, proposals
from polynb.model.statements import After, Send, Spawn
from polynb.model.types import LARGEST_INTEGER, State, Value
from polynb.model.values import conforms
from polynb.model.walk import find
from polynb.runtime.events import Body
from polynb.runtime.runs import Run


class Running:
    """One machine of a build."""

    def __init__(self, model: Model, machine: Machine) -> None:
        self.machine, self.module = machine, model.module(machine.module)
        self.evaluator = Evaluator(machine)
        self.actions = {action.name: action for action in machine.actions}

    @cached_property
    def completions(self) -> dict[str, str]:
        """The actions that only the runtime delivers, and what each completes."""
        asked = [*self.machine.decisions, *(each for each in self.machine.effects if each.retrieves)]
        found = {outcome.action: f"`{each.name}`" for each in asked for outcome in each.outcomes}
        return found | {each.on_complete: "a child" for each in find(self.machine.actions, Spawn) if each.on_complete}

    @cached_property
    def consequences(self) -> set[str]:
        """The actions that an effect's outcome or a timer delivers."""
        outcomes = {outcome.action for effect in self.machine.effects for outcome in effect.outcomes}
        return outcomes | {timer.action for timer in find(self.machine.actions, After)}

    @cached_property
    def receivers(self) -> dict[str, list[str]]:
        """The machines to which it sends each action."""
        sends = list(find(self.machine.actions, Send))
        return {one.action: sorted({each.machine for each in sends if each.action == one.action}) for one in sends}

    def declared(self, op: str, name: str) -> Effect:
        return self.machine.decision(name) if op == "decide" else self.machine.effect(name)

    def escaped(self, pre: State, post: State) -> str | None:
        """The first field that the step takes out of its type."""
        for field in self.machine.fields:
            value = post[field.name]
            if value is not pre[field.name] and (not conforms(field.type, value) or _too_large(value)):
                return field.name
        return None


def _too_large(value: Value) -> bool:
    """Canonical JSON, and so the journal, holds whole numbers of up to 53 bits."""
    if isinstance(value, dict | list):
        return any(map(_too_large, value.values() if isinstance(value, dict) else value))
    return isinstance(value, int) and abs(value) > LARGEST_INTEGER


class Build:
    """`files` are bytes that the caller has verified, by path. `certificate` is the digest that names the build."""

    def __init__(self, files: Mapping[str, bytes], certificate: str) -> None:
        self.files, self.certificate = files, certificate
        self.model = read_artefacts(files)
        self.machines = {name: Running(self.model, machine) for name, machine in self.model.machines.items()}
        self.outboxes = {attempts: Evaluator(machine) for attempts, machine in read_outboxes(files).items()}
        self.bundles = {bundle.scope: bundle for module in self.model.modules for bundle in module.bundles}
        self.gates = {scope: Gate(bundle) for scope, bundle in self.bundles.items()}
        self._proposals = cache(partial(proposals, self.model))

    @property
    def written(self) -> list[Module]:
        return [module for module in self.model.modules if not module.expands]

    def of(self, run: Run) -> Running | None:
        """None for an instance that was made under another digest of its module."""
        running = self.machines.get(run.machine or "")
        return running if running and running.module.digest == run.module else None

    def relayed(self, sender: Run, target: Run, action: str, lineage: Body) -> State | None:
        """A message has no claims, except that a handler bound to a channel gets those of the person who wrote in."""
        source, receiver = self.of(sender), self.of(target)
        channel = source.module.expands if source else None
        # The other two receipts follow an outcome, which in the checked configuration passes no claims on.
        if not channel or not receiver or action not in (channel.message, channel.receipts[1]):
            return None
        handler = receiver.actions[action].handler
        if not handler or not handler.claims or lineage["run"] != sender.id or not lineage["claims"]:
            return None
        return {part.name: lineage["claims"].get(part.name) for part in handler.claims.parts}

    def groups(self, machine: str) -> list[Group]:
        """Where configurations declare instances of the machine."""
        configurations = (each for module in self.model.modules for each in module.configurations)
        return [group for each in configurations for group in each.groups if group.machine == machine]

    def requires_attribution(self, scope: str) -> bool:
        return scope in self.bundles and any(policy.requires_attribution for policy in self.bundles[scope].policies)

    def proposals(self, scope: str, machine: Machine, effect: Effect) -> list[tuple[str, Proposal]]:
        """What an instance in `scope` proposes for the effect: there, and to the scope of each service that it uses."""
        services = [f"{module.name}.{each.name}" for module in self.written for each in module.declarations]
        return [
            (asked, proposal)
            for asked in dict.fromkeys([scope, *(name for name in services if name in self.gates)])
            for proposal in self._proposals(asked)
            if proposal.machine is machine and proposal.effect is effect
        ]
