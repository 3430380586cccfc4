"""Which machines can come to exist beside some given ones."""

from collections.abc import Iterable

from polynb.compiler.scopes import MachineScope
from polynb.model.statements import Spawn
from polynb.model.walk import find


def spawned_by(machines: Iterable[MachineScope]) -> list[MachineScope]:
    """The machines that these spawn detached, and that those spawn in turn. Conversations are left out."""
    spawned: list[MachineScope] = []
    pending = list(dict.fromkeys(machines))
    for machine in pending:
        for spawn in find(machine.lowered.actions, Spawn):
            child = machine.module.project.get(spawn.machine)
            if spawn.detached and child is not None and child not in spawned:
                spawned.append(child)
                pending.append(child)
    return spawned
