"""Checks each module of a compiled program, and gathers the reports."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import msgspec

from polynb import reference
from polynb.checker.agreement import compare_machine
from polynb.checker.budget import Budget
from polynb.checker.ledger import Ledger
from polynb.checker.machine import check_machine
from polynb.checker.machine_run import MachineRun
from polynb.checker.options import Options
from polynb.checker.refinement import Mismatch
from polynb.checker.report import NotRun
from polynb.checker.space import StateSpace
from polynb.compiler import Compilation, Unit
from polynb.diagnostics import Code
from polynb.engine.ir import Unprovable
from polynb.engine.search import Inconsistent
from polynb.model.machines import Machine
from polynb.model.modules import Model, Module
from polynb.model.statements import Spawn
from polynb.model.walk import find

_UNCHECKED = {
    "policy": "the decision table of a policy",
    "source": "the flow of its data",
    "credential": "the grant of a credential",
    "channel": "the conversation of a channel",
    "route": "the tiers of a route",
    "budget": "the accounting of a budget",
}


def _unsupported(what: str) -> str:
    return f"this version of polynb does not check {what}"


class Checking:
    def __init__(self, compilation: Compilation, model: Model, options: Options) -> None:
        self.compilation, self.budget = compilation, Budget(options)
        # What is checked is what would be stored and loaded.
        self.model = msgspec.json.decode(msgspec.json.encode(model), type=Model)
        self.spaces: dict[str, StateSpace] = {}

    @cached_property
    def reference(self) -> reference.Program:
        return reference.Program([unit.tree for unit in self.compilation.units if unit.tree])

    def module(self, unit: Unit) -> tuple[list[Ledger], list[NotRun]]:
        assert unit.name
        module = self.model.module(unit.name)
        ledgers = [self._machine(unit, module, machine) for machine in module.machines]
        unchecked = [
            *((each.name, each.node, "a configuration") for each in module.configurations),
            *((each.name, each.node, _UNCHECKED[each.kind]) for each in module.declarations),
        ]
        return ledgers, [NotRun(name, _unsupported(what), unit.spans[node]) for name, node, what in unchecked]

    def _machine(self, unit: Unit, module: Module, machine: Machine) -> Ledger:
        ledger = Ledger("machine", machine.name, machine.node, module, unit.spans, self.budget)
        declarations = (each for other in self.model.modules for each in other.declarations)
        if any(each.machine == machine.qualified for each in declarations):
            ledger.skip("the search", _unsupported("a machine that is bound to a channel"))
            return ledger
        with _blaming_the_toolchain(ledger):
            if run := check_machine(self.model, machine, ledger):
                if self.budget.options.keep_spaces:
                    self.spaces[machine.qualified] = StateSpace(run)
                with ledger.stage("reference", "the comparison with the reference"):
                    compare_machine(run, self.reference)
        if any(not spawn.detached for spawn in find(machine.actions, Spawn)):
            with ledger.stage("children", "the joint search"):
                ledger.skip("the joint search", _unsupported("attached children"))
        return ledger

    def explore(self, qualified: str) -> StateSpace:
        machine = self.model.machines[qualified]
        unit = next(unit for unit in self.compilation.units if unit.name == machine.module)
        module = self.model.module(machine.module)
        ledger = Ledger("machine", machine.name, machine.node, module, unit.spans, self.budget)
        return StateSpace(MachineRun(self.model, machine, ledger))


@contextmanager
def _blaming_the_toolchain(ledger: Ledger) -> Iterator[None]:
    try:
        yield
    except (Mismatch, Inconsistent) as error:
        message = f"polynb's two checkers disagree, which is a fault of the toolchain and not of this program: {error}"
        ledger.entries, ledger.vacuous = [ledger.entry(Code.LOWERING_MISMATCH, None, ledger.node, message)], []
    except Unprovable as error:
        ledger.add(Code.LIMIT_EXCEEDED, None, ledger.node, f"this is past what the engine can search: {error}")
