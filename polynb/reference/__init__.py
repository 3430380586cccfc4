"""The reference checker: a second opinion that interprets the parsed source and shares no code with the first.

It takes for granted that the program has passed the static rules. In reading order:

    types, expressions, statements    names, and the tree as closures
    properties, effects, semantics    one step, and what is wrong with it
    domains, inputs                   what the environment offers
    search, lasso                     paths and fair cycles in any graph
    asking, check, replay             the checks of one machine alone
    channels                          conversations, and what they add to an application
    library                           the machines of routes, budgets and credentials
    instances, overview, system       what the two searches below share: parts, properties, the search and replay
    family                            a parent with its attached children
    layout, parts, configuration      instances that exchange messages
    progress                          their liveness
    policy_values, facts, policy      the gate of a scope, with `policy_paths` for its paths to the outside
    artefacts                         the build, read back against the source
    taint, flow_rules                 taints, and what one step does with them
    flow_graphs, flow                 the flow search of a machine, a family and a configuration
    policy_values, facts              a policy's conditions, in three values
    policy_paths, policy              paths to the outside, and the gate of a scope
"""

from collections.abc import Container, Iterable, Sequence

from polynb.reference import configuration, family
from polynb.reference.check import Check, Finding, Summary
from polynb.reference.flow import FlowGraph, Flowing, FlowSummary
from polynb.reference.flow_graphs import FlowConfiguration, FlowFamily, FlowMachine
from polynb.reference.inputs import Inputs
from polynb.reference.instances import Machines, Move
from polynb.reference.layout import channel_layout, declared_layout
from polynb.reference.library import find_machine, modules_of
from polynb.reference.replay import Replay
from polynb.reference.search import Tick
from polynb.reference.semantics import Input, Semantics, Step
from polynb.reference.system import GlobalStep, System
from polynb.reference.types import Data, Names, only
from polynb.syntax import tree

__all__ = ["Finding", "FlowSummary", "GlobalStep", "Input", "Machine", "Move", "Program", "Step", "Summary", "System"]


class Machine(Semantics, Flowing):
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

    def _flow_graph(self) -> FlowGraph:
        return FlowMachine(self, self.inputs)


class Family(family.Family, Flowing):
    def _flow_graph(self) -> FlowGraph:
        return FlowFamily(self._parent.name, self.machines, self._representatives)


class Configuration(configuration.Configuration, Flowing):
    def _flow_graph(self) -> FlowGraph:
        return FlowConfiguration(self._layout, self._machines, self._representatives)


class Program:
    """The modules as they are parsed. Channels are expanded here."""

    def __init__(self, trees: Iterable[tree.Module]) -> None:
        self._modules = modules_of(trees)

    def machine(
        self, module: str, name: str, representatives: int | None = None, initial: Data | None = None
    ) -> Machine:
        """`name` may be a library machine's, such as `x.Route`. `initial` replaces the declared initial state."""
        machine = Machine(*find_machine(self._modules[module], name), representatives)
        if initial is not None:
            machine.initial = initial
        return machine

    def configuration(self, module: str, name: str, representatives: int | None = None) -> Configuration:
        """A declared configuration, a channel's, or that of several channels named as `a+b`.

        `channel c` names the channel's even where a declared one is called `c` too.
        """
        names, machines = self._modules[module], Machines(self._modules)
        for node in only(tree.Configuration, names.declarations):
            if node.name.text == name:
                return Configuration(declared_layout(names, node, machines), machines, representatives)
        return Configuration(channel_layout(names, name.removeprefix("channel "), machines), machines, representatives)

    def family(self, module: str, parent_name: str, representatives: int | None = None) -> Family:
        """A machine with its attached children."""
        return Family(f"{module}.{parent_name}", Machines(self._modules), representatives)
