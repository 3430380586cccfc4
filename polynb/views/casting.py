"""Which machine each instance is, and where that machine is written. A report holds neither."""

from collections.abc import Mapping
from functools import cached_property

from polynb.checker.report import Json, Witness
from polynb.compiler import Compilation, Source, compile_sources
from polynb.model.evaluator import Evaluator
from polynb.model.machines import Machine
from polynb.model.modules import Model
from polynb.model.plans import cast, plans
from polynb.project.document import Document, Project

Roles = Mapping[str, Machine]  # by address


class Casting:
    """It compiles the project again, the first time that several instances, a flow or a policy are shown."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._evaluators: dict[str, Evaluator] = {}

    @cached_property
    def compilation(self) -> Compilation:
        return compile_sources(
            [Source(each.label, each.text, each.folder, each.located) for each in self._project.documents]
        )

    @cached_property
    def _compiled(self) -> tuple[Model, dict[str | None, Document]]:
        compilation, documents = self.compilation, self._project.documents
        assert compilation.model is not None
        labelled = {each.label: each for each in documents}
        return compilation.model, {unit.name: labelled[unit.source.file] for unit in compilation.units}

    def of_configuration(self, module: str, name: str) -> Roles:
        model = self._compiled[0]
        plan = next(each for each in plans(model, model.module(module)) if each.configuration.name == name)
        return {actor.address: model.machines[actor.machine] for actor in cast(model, plan.configuration)}

    def of_witness(self, witness: Witness, parent: str) -> Roles:
        """Those that its steps show. `parent` is the machine whose children it is about, if it is."""
        machines, named = self._compiled[0].machines, {"parent": parent}
        for step in witness.trace:
            named |= {step.target: step.machine} if step.target and step.machine else {}
            for spawn in (intent for intent in step.intents if intent["op"] == "spawn"):
                named[f"{step.target}/{spawn['key']}" if spawn["detached"] else spawn["key"]] = spawn["machine"]
        return {address: machines[name] for address, name in named.items() if name in machines}

    def document(self, machine: str | None) -> Document | None:
        """None for a conversation, which no author wrote."""
        return self._compiled[1].get(machine.rpartition(".")[0]) if machine else None

    def has_ended(self, machine: Machine, state: dict[str, Json]) -> bool:
        if machine.qualified not in self._evaluators:
            self._evaluators[machine.qualified] = Evaluator(machine)
        return self._evaluators[machine.qualified].is_terminal(state)


def foldable(roles: Roles) -> list[str]:
    """What global states can be folded by."""
    return [*roles, *(f"{address}.{field.name}" for address, machine in roles.items() for field in machine.fields)]
