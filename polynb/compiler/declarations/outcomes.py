"""The `ok`, `failed` and `exhausted` lines, which turn the end of an intent into an action."""

from collections.abc import Mapping, Sequence

from polynb.compiler.arguments import listed, pair_arguments
from polynb.compiler.expressions import constant
from polynb.compiler.scopes import MachineScope, Signature
from polynb.compiler.types import same
from polynb.diagnostics import Code
from polynb.model.machines import Filling, Outcome, Parameter
from polynb.model.types import Type
from polynb.syntax import tree

# The type of each part of a reply, by its path. A plain effect has none: its reply holds whatever is asked of it.
Reply = Mapping[tuple[str, ...], Type]


def lower_outcomes(machine: MachineScope, lines: Sequence[tree.Node], reply: Reply | None) -> tuple[Outcome, ...]:
    outcomes: dict[str, Outcome] = {}
    for line in lines:
        if isinstance(line, tree.OutcomeLine) and (action := machine.action(line.invocation.action, machine.report)):
            outcomes.setdefault(line.outcome, _lower(machine, line, action, reply))
    return tuple(outcomes.values())


def _lower(machine: MachineScope, line: tree.OutcomeLine, action: Signature, reply: Reply | None) -> Outcome:
    report = machine.report
    # A handler for an undeclared action is most likely this one's, mistyped.
    if action.name not in machine.handlers and not report.guess(action.name, machine.handlers.keys() - machine.actions):
        message = f"`{line.outcome}` delivers `{action.name}`, which has no handler"
        hint = f"add `on {action.name} {{ … }}`"
        report.error(Code.COMPLETION_WITHOUT_HANDLER, line.invocation.action, message, hint, action.name)
    errors = report.error_count
    given = pair_arguments(action, line.invocation.args, line.invocation, report, partial=reply is None)
    omitted = [parameter.name for parameter in action.parameters if parameter.name not in given]
    if omitted and line.outcome != "ok" and report.error_count == errors:
        message = f"`{line.outcome}` has no result to read {listed(omitted)} from"
        report.warning(line.invocation, message, "give a constant", subject=action.name)
    fillings = (_fill(machine, line, parameter, given.get(parameter.name), reply) for parameter in action.parameters)
    return Outcome(line.outcome, action.name, tuple(fillings))


def _fill(
    machine: MachineScope, line: tree.OutcomeLine, parameter: Parameter, written: tree.Expr | None, reply: Reply | None
) -> Filling:
    if written is None:
        return Filling(parameter.name, (parameter.name,))
    report, spell = machine.report, machine.module.spell
    root = written
    path: tuple[str, ...] = ()
    while isinstance(root, tree.Attribute):
        path = (root.name.text, *path)
        root = root.base
    if line.reply is None or not isinstance(root, tree.Name) or root.text != line.reply.text:
        if line.reply and any(_reads(node, line.reply) for node in tree.walk(written)):
            report.mismatch(written, "an outcome's argument is a constant or one part of the reply, with nothing added")
            return Filling(parameter.name)
        return Filling(parameter.name, constant=constant(machine.module, written, parameter.type, report).value)
    text = ".".join((root.text, *path))
    parts = [".".join((root.text, *each)) for each in reply or [(parameter.name,)]]
    inner = [part for part in parts if part.startswith(f"{text}.")]
    if inner and path not in (reply or ()):
        report.mismatch(written, f"`{text}` has parts, and cannot be passed whole", f"read {listed(inner, 'or')}")
    elif reply is not None and path not in reply:
        hint = report.guess(text, parts) or f"it has {listed(parts)}"
        report.error(Code.UNKNOWN_NAME, written, f"the reply has no `{text}`", hint, text)
    elif reply is not None and not same(reply[path], parameter.type):
        message = f"`{text}` is `{spell(reply[path])}`, but `{parameter.name}` is `{spell(parameter.type)}`"
        report.mismatch(written, message, "a parameter filled from the reply has exactly that part's type")
    return Filling(parameter.name, path)


def _reads(node: tree.Node, reply: tree.Name) -> bool:
    return isinstance(node, tree.Attribute) and isinstance(node.base, tree.Name) and node.base.text == reply.text
