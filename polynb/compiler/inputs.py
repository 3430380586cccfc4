"""The limit on how many inputs a machine is offered."""

from collections.abc import Sequence

from polynb.compiler.limits import MOST_INPUTS
from polynb.compiler.scopes import ModuleScope
from polynb.diagnostics import Code
from polynb.model.domains import input_count
from polynb.model.modules import Model


def limit_inputs(model: Model, modules: Sequence[ModuleScope]) -> None:
    """Counts on the lowered model, since a wide parameter that is only compared with constants has few inputs."""
    for module in modules:
        for machine in module.machines.values():
            count = input_count(model, machine.lowered)
            if count > MOST_INPUTS:
                spelt = f"{count:,}" if count.bit_length() <= 80 else "more than 10^24"
                message = f"`{machine.name}` has {spelt} inputs, but a machine has at most {MOST_INPUTS:,}"
                hint = "narrow the types of its actions' parameters, or give them `check` clauses"
                machine.report.error(Code.LIMIT_EXCEEDED, machine.tree.name, message, hint, machine.name)
