"""Checks a compiled program: each machine alone, then parents with their children, then configurations."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from typing import TYPE_CHECKING

import msgspec

from polynb import reference
from polynb.checker.agreement import compare_machine
from polynb.checker.budget import Budget
from polynb.checker.ledger import Ledger
from polynb.checker.machine import check_machine
from polynb.checker.machine_run import MachineRun
from polynb.checker.narration import Teller
from polynb.checker.refinement import Mismatch
from polynb.checker.space import MachineSpace, StateSpace
from polynb.compiler import Compilation
from polynb.engine.ir import Unprovable
from polynb.engine.search import Inconsistent
from polynb.model.evaluator import Evaluator
from polynb.model.machines import Machine, Never, Safety
from polynb.model.modules import Model, Module
from polynb.model.plans import Plan, TooLarge, machines_of, plans, title
from polynb.model.statements import Send, Spawn
from polynb.model.types import State
from polynb.model.walk import find, walk

if TYPE_CHECKING:
    from polynb.checker.flow.checks import FlowChecks
    from polynb.checker.together.checks import Context


class Checking:
    """The code for several instances loads only for a program that has them."""

    def __init__(self, compilation: Compilation, model: Model, budget: Budget) -> None:
        self.budget = budget
        self.units = {unit.name or "": unit for unit in compilation.units}
        self.model = model
        self.spaces: dict[str, StateSpace] = {}
        self.teller = cache(self._teller)
        self._alone: dict[str, Ledger] = {}
        self._met: list[set[str]] = []  # the machines of each configuration
        self._starts: list[tuple[str, State]] = []  # the overridden first states that were checked
        # For each machine's `never`: the configurations that hold it, and whether each cleared it.
        self._cleared = defaultdict[tuple[str, str], dict[str, bool]](dict)

    @cached_property
    def reference(self) -> reference.Program:
        return reference.Program([unit.tree for unit in self.units.values() if unit.tree])

    @cached_property
    def _context(self) -> Context:
        from polynb.checker.together.checks import Context

        return Context(self.model, self.reference, self.teller, self._alone)

    @cached_property
    def _flow(self) -> FlowChecks | None:
        if not any(module.sources for module in self.model.modules):
            return None
        from polynb.checker.flow.checks import FlowChecks

        return FlowChecks(self._context)

    def _teller(self, qualified: str) -> Teller:
        machine = self.model.machines[qualified]
        unit = self.units.get(machine.module)
        return Teller(Evaluator(machine), unit.spans if unit and not machine.stands_for else {})

    def _machine_ledger(self, module: Module, machine: Machine) -> Ledger:
        spans, node = self.units[module.name].spans, machine.node
        channel = self.model.module(machine.module).expands
        if owner := channel.node if channel else machine.stands_for:
            spans, node = {owner: spans[owner]}, owner
        return Ledger("machine", title(self.model, machine), node, module, spans, self.budget)

    def _plan_ledger(self, module: Module, plan: Plan) -> Ledger:
        name, node = plan.configuration.name, plan.configuration.node
        return Ledger("configuration", name, node, module, self.units[module.name].spans, self.budget)

    def _space_name(self, module: Module, plan: Plan) -> str:
        name = f"{module.name}.{plan.configuration.name}"
        return f"{module.name}.configuration {plan.configuration.name}" if name in self.model.machines else name

    def run(self) -> dict[str, list[Ledger]]:
        """The ledgers of each module, in report order."""
        modules = [self.model.module(name) for name in self.units]
        ledgers = {
            module.name: [self._machine(module, each) for each in machines_of(self.model, module)] for module in modules
        }
        for machine in self.model.machines.values():
            self._family(machine)
        for module in modules:
            ledgers[module.name] += [self._configuration(module, plan) for plan in plans(self.model, module)]
        if self._flow and not self.budget.is_ahead:  # gaps change no verdict
            self._flow.gaps.report()
        self._rule_out()
        for machine in self.model.machines.values():
            self._note_who_never_met(machine)
        return ledgers

    def _machine(self, module: Module, machine: Machine) -> Ledger:
        ledger = self._alone[machine.qualified] = self._machine_ledger(module, machine)
        with _naming_failures(ledger):
            if run := check_machine(self.model, ledger, self.teller(machine.qualified)):
                if self.budget.options.keep_spaces:
                    self.spaces[machine.qualified] = MachineSpace(run)
                with ledger.stage("reference", "the comparison with the reference"):
                    compare_machine(run, self.reference)
                if self._flow:
                    self._flow.machine(run)
        return ledger

    def _family(self, parent: Machine) -> None:
        if has_a_family(parent):
            from polynb.checker.together.checks import check_family, nevers_kept

            with _naming_failures(self._alone[parent.qualified]):
                run = check_family(self._context, parent, self._alone[parent.qualified])
                # A joint search can stand in the way of ruling out, but only a configuration can bring it about.
                for never, kept in nevers_kept(run, run.companies).items() if run else ():
                    if not kept:
                        self._cleared[never][parent.qualified] = False
                if run and self._flow:
                    self._flow.family(run, self._alone[parent.qualified])

    def _configuration(self, module: Module, plan: Plan) -> Ledger:
        from polynb.checker.together.checks import check_configuration, nevers_cleared
        from polynb.checker.together.overrides import check_overridden_starts
        from polynb.checker.together.space import WorldSpace

        ledger, cleared = self._plan_ledger(module, plan), None
        if not plan.configuration.groups:
            ledger.skip("the search", "it has no instance")
            return ledger
        with _naming_failures(ledger):
            if run := check_configuration(self._context, plan, ledger):
                cleared = nevers_cleared(run)
                self._met.append(set(run.world.troupes))
                if self.budget.options.keep_spaces:
                    self.spaces[self._space_name(module, plan)] = WorldSpace(run)
                if self._flow:
                    self._flow.configuration(run)
            check_overridden_starts(self._context, plan.configuration, ledger, self._starts)
        if cleared is None:  # what it holds is unknown, so it may hold anything
            machines = self.model.machines.items()
            cleared = {(name, never.name): False for name, each in machines for never in find(each.properties, Never)}
        for never, verdict in cleared.items():
            self._cleared[never][f"{module.name}.{ledger.name}"] = verdict
        return ledger

    def _rule_out(self) -> None:
        for (machine, name), verdicts in self._cleared.items():
            ledger = self._alone[machine]
            if (entry := ledger.unconstrained(name)) and all(verdicts.values()):
                names = ", ".join(each.removeprefix(f"{ledger.module.name}.") for each in verdicts)
                ledger.entries.remove(entry)
                message = f"{entry.message}, but only on inputs that never come in {names}"
                ledger.ruled_out.append(msgspec.structs.replace(entry, message=message))

    def _note_who_never_met(self, machine: Machine) -> None:
        intents = (node for node in walk(machine.actions) if isinstance(node, Send | Spawn))
        partners = dict.fromkeys(each.machine for each in intents if isinstance(each, Send) or each.detached)
        strangers = [name for name in partners if not any({machine.qualified, name} <= met for met in self._met)]
        if strangers:
            names = ", ".join(title(self.model, self.model.machines[name]) for name in strangers)
            self._alone[machine.qualified].assumptions.append(f"not checked together with {names}")

    def explore(self, qualified: str) -> StateSpace:
        for module in map(self.model.module, self.units):
            for machine in machines_of(self.model, module):
                if machine.qualified == qualified:
                    ledger = self._machine_ledger(module, machine)
                    return MachineSpace(MachineRun(self.model, ledger, self.teller(qualified)))
            for plan in plans(self.model, module):
                if self._space_name(module, plan) == qualified:
                    from polynb.checker.together.runs import WorldRun
                    from polynb.checker.together.space import WorldSpace

                    return WorldSpace(WorldRun(self.model, self._plan_ledger(module, plan), self.teller, plan))
        raise KeyError(qualified)


def has_a_family(parent: Machine) -> bool:
    composed = any(isinstance(each, Safety) and each.kind == "compose" for each in parent.properties)
    return composed or any(not spawn.detached for spawn in find(parent.actions, Spawn))


@contextmanager
def _naming_failures(ledger: Ledger) -> Iterator[None]:
    try:
        yield
    except (Mismatch, Inconsistent) as error:
        ledger.disagreed(error)
    except (Unprovable, TooLarge) as error:
        ledger.skip("the search", f"it is past what the engine can hold: {error}")
