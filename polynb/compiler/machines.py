"""Lowers one machine, once the signatures and effects of all machines are known."""

from collections.abc import Sequence

from msgspec.structs import replace

from polynb.compiler.disclosure import report_disclosures
from polynb.compiler.expressions import constant
from polynb.compiler.expressions.fields import TerminalExpressions
from polynb.compiler.expressions.steps import StepExpressions
from polynb.compiler.handlers import lower_handler
from polynb.compiler.properties import lower_property
from polynb.compiler.reasons import reject_reason
from polynb.compiler.scopes import FieldSignature, MachineScope, Signature
from polynb.compiler.spelling import quote
from polynb.compiler.types import INVALID
from polynb.diagnostics import Code
from polynb.model.expressions import Expression
from polynb.model.machines import Action, Field, Guard, Handler, Machine
from polynb.model.statements import Spawn
from polynb.model.walk import find
from polynb.syntax import tree


def lower_machine(machine: MachineScope) -> Machine:
    handlers = _handlers(machine)
    spawns = list(find(tuple(handlers.values()), Spawn))
    written = [each for each in machine.tree.members if isinstance(each, tree.Property)]
    machine.report.unique("the property", written, lambda each: each.name)
    lowered = Machine(
        module=machine.module.name,
        name=machine.name,
        fields=tuple(_field(machine, name, field) for name, field in machine.fields.items()),
        actions=tuple(_action(machine, action, handlers.get(name), spawns) for name, action in machine.actions.items()),
        node=machine.node,
        service=machine.tree.service,
        version=machine.tree.version.value if machine.tree.version else None,
        terminal=_terminal(machine),
        guards=tuple(_guard(machine, guard, number) for number, guard in enumerate(machine.members(tree.Guard), 1)),
        effects=tuple(machine.lowered_effects.values()),
        decisions=tuple(machine.lowered_decisions.values()),
        properties=tuple(lower_property(machine, each, spawns) for each in written),
    )
    report_disclosures(lowered, machine.report)
    return lowered


def _field(machine: MachineScope, name: str, field: FieldSignature) -> Field:
    written = field.declaration
    initial = constant(machine.module, written.initial, field.type, machine.report, machine.fields)
    if initial.type is not INVALID and field.check is not None and not field.check.admits(initial.value):
        machine.report.mismatch(
            written.initial, f"{quote(written.initial)} lies outside the `check` domain of `{name}`"
        )
    node = machine.report.node(f"{machine.node}/field/{name}", written)
    return Field(name, field.type, initial.value, node, field.check, written.mark)


def _handlers(machine: MachineScope) -> dict[str, Handler]:
    handlers: dict[str, Handler] = {}
    for written in machine.members(tree.Handler):
        name = written.action.text
        if name in handlers:
            hint = f"the first is on line {machine.handlers[name].span.line}"
            machine.report.error(Code.DUPLICATE_DECLARATION, written.action, f"`{name}` has two handlers", hint, name)
        handlers.setdefault(name, lower_handler(machine, written))
    return handlers


def _action(machine: MachineScope, action: Signature, handler: Handler | None, spawns: Sequence[Spawn]) -> Action:
    if action.name not in machine.completions:
        return Action(action.name, action.parameters, action.node, handler)
    tags = {(spawn.tag.name, spawn.tag.indices): spawn.tag for spawn in spawns if spawn.on_complete == action.name}
    keys = tuple(sorted({key for tag in tags.values() for key in tag.keys}))
    parameters = tuple(replace(each, keys=keys) if each.name == "childKey" else each for each in action.parameters)
    return Action(action.name, parameters, action.node, handler)


def _terminal(machine: MachineScope) -> Expression | None:
    written = machine.members(tree.Terminal)
    for extra in written[1:]:
        hint = f"join it to the one on line {written[0].span.line} with `||`"
        machine.report.error(Code.DUPLICATE_DECLARATION, extra, "a machine has only one `terminal`", hint)
    conditions = [TerminalExpressions(machine).condition(each.condition) for each in written]
    if not written:
        return None
    machine.report.node(f"{machine.node}/terminal", written[0])
    return conditions[0]


def _guard(machine: MachineScope, guard: tree.Guard, number: int) -> Guard:
    condition = StepExpressions(machine, "guard").condition(guard.condition)
    node = machine.report.node(f"{machine.node}/guard/{number}", guard)
    return Guard(condition, reject_reason(guard.reason, machine.report), node)
