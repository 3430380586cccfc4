"""The instances that a simulation starts with."""

from __future__ import annotations

from polynb.model.machines import Machine
from polynb.model.modules import Configuration, Model
from polynb.model.plans import MOST_ACTORS, machines_of, member_addresses, plans, title
from polynb.model.statements import Spawn
from polynb.model.types import State
from polynb.model.walk import find
from polynb.program.limits import BadArgument
from polynb.program.simulation.driving import Driving
from polynb.runtime.build import Build


def startable(model: Model, module: str) -> list[tuple[str, Machine | Configuration]]:
    """What a module's report has a search of, by the name that it gives."""
    machines = [(title(model, each), each) for each in machines_of(model, model.module(module))]
    return [*machines, *((each.configuration.name, each.configuration) for each in plans(model, model.module(module)))]


def start(sim: Driving, modules: list[str], name: str | None) -> str:
    """Gives a title. `modules` has first the one that was asked for."""
    model = sim._kernel.build.model
    if name is None:
        return _start_unasked(sim, model, modules)
    named = [(module, bare, each) for module in modules for bare, each in startable(model, module)]
    chosen = next((each for module, bare, each in named if name in (bare, f"{module}.{bare}")), None)
    if chosen is None:
        raise BadArgument("start", name, f"one of {', '.join(dict.fromkeys(bare for _, bare, _ in named))}")
    if isinstance(chosen, Machine):
        create_alone(sim, chosen)
    else:
        create_configuration(sim, chosen)
    create_services(sim)
    return name


def _start_unasked(sim: Driving, model: Model, modules: list[str]) -> str:
    own = [each for each in map(model.module, modules) if each.machines or each.configurations]
    if not own:
        library = [machine for module in modules for machine in model.module(module).library]
        if not library:
            raise ValueError("the program has no machine to simulate")
        return create_alone(sim, library[0])
    configurations = [each for module in own for each in module.configurations]
    if configurations and (len(own[0].machines) != 1 or own[0].configurations):
        create_configuration(sim, configurations[0])
        names = [configurations[0].name]
    else:
        spawned = {spawn.machine for each in own[0].machines for spawn in find(each.actions, Spawn)}
        machines = [each for each in own[0].machines if each.qualified not in spawned] or own[0].machines[:1]
        for machine in machines:
            create_alone(sim, machine)
        names = [each.name for each in machines]
    create_services(sim)
    return ", ".join(names)


def usual_scope(build: Build, machine: Machine) -> str | None:
    """The first that a configuration gives it. None where it has only its module's."""
    scopes = [group.scope for group in build.groups(machine.qualified)]
    return scopes[0] if set(scopes) - {machine.module} else None


def create_alone(sim: Driving, machine: Machine, state: State | None = None) -> str:
    overrides = {name: value for name, value in (state or {}).items() if value != machine.initial[name]}
    return sim.create(machine.qualified, scope=usual_scope(sim._kernel.build, machine), overrides=overrides or None).id


def create_configuration(sim: Driving, configuration: Configuration) -> None:
    if sum(group.size or 1 for group in configuration.groups) > MOST_ACTORS:
        raise ValueError(f"{configuration.name} has more than {MOST_ACTORS:,} instances, too many to simulate")
    build = sim._kernel.build
    for group in configuration.groups:
        scope = group.scope if usual_scope(build, build.machines[group.machine].machine) else None
        for address in member_addresses(group):
            sim.create(group.machine, id=address, scope=scope, overrides=dict(group.overrides) or None)


def create_services(sim: Driving) -> None:
    """One of each service that a policy reads, since the gate denies what it cannot read."""
    build = sim._kernel.build
    reads = [key for gate in build.gates.values() for key in gate.reads]
    for name, machine in build.model.machines.items():
        if machine.service and any(key.startswith(f'machine("{name}")') for key in reads) and not sim.instances(name):
            create_alone(sim, machine)
