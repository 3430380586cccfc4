"""The reference checker: a second opinion that interprets the parsed source and shares no code with the first.

It takes for granted that the program has passed the static rules. In reading order:

    types, expressions, statements    names, and the tree as closures
    properties, effects, semantics    one step, and what is wrong with it
    domains, inputs                   what the environment offers
    search, lasso                     paths and fair cycles in any graph
    asking, check, replay             the checks of one machine alone
"""

from collections.abc import Container, Iterable, Sequence

from polynb.reference.check import Check, Finding, Summary
from polynb.reference.inputs import Inputs
from polynb.reference.replay import Replay
from polynb.reference.search import Tick
from polynb.reference.semantics import Input, Semantics, Step
from polynb.reference.types import Data, Names
from polynb.syntax import tree

__all__ = ["Finding", "Input", "Machine", "Program", "Step", "Summary"]


class Machine(Semantics):
    """A machine alone, with the inputs that it is offered."""

    def __init__(self, names: Names, node: tree.Machine, representatives: int | None) -> None:
        super().__init__(names, node)
        self.inputs = Inputs(self, representatives)
        self.input_count = self.inputs.count

    def input(self, ordinal: int) -> Input:
        return self.inputs.at(ordinal)

    def probes(self) -> list[Input]:
        """Bad claims, data outside a strict domain, and each reduced parameter at its classes' greatest values."""
        return self.inputs.probes()

    def check(self, tick: Tick = lambda: None, skip: Container[str] = frozenset()) -> Summary:
        """`tick` is called often, and may raise to stop. Properties and decisions in `skip` get no side search."""
        return Check(self, self.inputs, tick, skip).run()

    def replay(self, finding: Finding, states: Sequence[Data]) -> str | None:
        """What is wrong with a witness, given the state that it claims after each step. None if it is sound."""
        return Replay(self, self.inputs, finding).run(states)


class Program:
    def __init__(self, trees: Iterable[tree.Module]) -> None:
        self._modules: dict[str, Names] = {}
        for module in trees:
            self._modules[module.name.text] = Names(module, self._modules)

    def machine(self, module: str, name: str, representatives: int | None = None) -> Machine:
        names = self._modules[module]
        return Machine(names, names.machines[name], representatives)
