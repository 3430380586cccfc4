"""One handler serves all effects of a kind, so they must have one shape."""

from collections.abc import Sequence

from polynb.compiler.declarations.effects import source_line
from polynb.compiler.declarations.lines import has_errors
from polynb.compiler.scopes import MachineScope, ModuleScope
from polynb.diagnostics import Code
from polynb.model.machines import Effect
from polynb.syntax import tree


def check_kinds(modules: Sequence[ModuleScope]) -> None:
    seen: dict[tuple[str, MachineScope | None], tuple[MachineScope, Effect]] = {}
    for machine in (machine for module in modules for machine in module.machines.values()):
        for name, effect in machine.lowered_effects.items():
            written = machine.effects[name].declaration
            within = machine if isinstance(written, tree.Effect) and source_line(written) else None
            owner, earlier = seen.setdefault((effect.kind, within), (machine, effect))
            shape, earlier_shape = _shape(effect), _shape(earlier)
            differing = [aspect for aspect in shape if shape[aspect] != earlier_shape[aspect]]
            earlier_written = owner.effects[earlier.name].declaration
            if differing and not has_errors(machine.module, written) and not has_errors(owner.module, earlier_written):
                other = earlier.name if owner is machine else f"{owner.qualified}.{earlier.name}"
                message = f"`{name}` has the same kind as `{other}`, but not the same {' or '.join(differing)}"
                hint = "make them agree" + ("" if within else ", or give one a `kind` of its own")
                machine.report.error(Code.DUPLICATE_DECLARATION, written.name, message, hint, effect.kind)


def _shape(effect: Effect) -> dict[str, object]:
    return {
        "parameters": {parameter.name: parameter.type for parameter in effect.parameters},
        "outcomes": {outcome.end: outcome for outcome in effect.outcomes},
        "class": effect.risk,
    }
