"""All that the reference's answers about one module can rest on. Comments and layout are no part of it."""

from __future__ import annotations

from collections.abc import Mapping

from polynb.checker.memory import key_of
from polynb.compiler import Unit
from polynb.encoding.monitors import sent_to
from polynb.model.flow import configured_together
from polynb.model.machines import Never
from polynb.model.modules import Model
from polynb.project.outline import outline


def grounds_of(model: Model, units: Mapping[str, Unit], name: str) -> bytes:
    """A lowered module holds the digest of its tree, and what its data files say."""
    used = _with_used(units, name)
    modules = [
        module
        for module in sorted(model.modules, key=lambda each: each.name)
        if module.name in used or (module.expands and model.machines[module.expands.application].module in used)
    ]
    machines = [machine for module in modules for machine in (*module.machines, *module.library)]
    # Modules that it does not use bear on it too: by what they send, and by where a flow is followed.
    with_nevers = [each for each in machines if any(isinstance(its, Never) for its in each.properties)]
    sent = [sorted(sent_to(model, machine)) for machine in with_nevers]
    if not any(module.sources for module in model.modules):
        return key_of(modules, sent)
    ours = {machine.qualified for machine in machines}
    met = sorted(sorted(each) for each in configured_together(model) if each & ours)
    classes = [(each.name, each.audience, each.sources) for each in model.modules if each.audience or each.sources]
    return key_of(modules, sent, met, classes)


def _with_used(units: Mapping[str, Unit], name: str) -> set[str]:
    found, waiting = set[str](), [name]
    while waiting:
        if (each := waiting.pop()) not in found and each in units:
            found.add(each)
            waiting += outline(units[each].source.text).uses
    return found
