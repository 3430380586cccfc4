"""An envelope says where a message goes, so it must come from a source and never from a model or a caller."""

from collections.abc import Iterator

from polynb.compiler.declarations.lines import first, has_errors
from polynb.compiler.scopes import MachineScope
from polynb.compiler.types import INVALID
from polynb.diagnostics import Code
from polynb.model.expressions import Argument, Constant, Expression, Local
from polynb.model.statements import Body, Branch, Emit, Let, Statement
from polynb.syntax import tree


def check_envelopes(machine: MachineScope) -> None:
    effects = machine.members(tree.Effect)
    needed = {
        effect.name.text: line.name.text for effect in effects if (line := first(effect.lines, tree.EnvelopeLine))
    }
    if not needed or any(has_errors(machine.module, effect) for effect in effects):
        return
    retrievals = {e.name.text for e in effects if (read := first(e.lines, tree.RetrieveLine)) and read.limit is None}
    delivered = [
        Argument(outcome.action, filling.parameter)
        for effect in machine.lowered.effects
        if effect.name in retrievals
        for outcome in effect.outcomes
        for filling in outcome.fillings
        if filling.reply == ("envelope",)
    ]
    for action in machine.lowered.actions:
        values: dict[str, Expression] = {}
        for statement in _statements(action.handler.body if action.handler else ()):
            if isinstance(statement, Let):
                values[statement.name] = _origin(statement.value, values)
            elif isinstance(statement, Emit):
                for name, value in statement.arguments:
                    if name == needed.get(statement.effect):
                        _check_origin(machine, statement, name, _origin(value, values), delivered)


def _check_origin(machine: MachineScope, emit: Emit, name: str, origin: Expression, delivered: list[Argument]) -> None:
    if origin not in delivered and not (isinstance(origin, Constant) and origin.type is INVALID):
        message = f"the envelope `{name}` of `{emit.effect}` does not come straight from an envelope retrieval"
        hint = "emit it in the handler of that retrieval's `ok`, and pass the parameter that `r.envelope` fills"
        at = machine.report.spans[emit.node]
        machine.report.error(Code.ENVELOPE_NOT_FROM_SOURCE, at, message, hint, emit.effect)


def _origin(value: Expression, values: dict[str, Expression]) -> Expression:
    return values.get(value.name, value) if isinstance(value, Local) else value


def _statements(body: Body) -> Iterator[Statement]:
    for statement in body:
        yield statement
        if isinstance(statement, Branch):
            for inner in (*(arm for _, arm in statement.arms), statement.otherwise):
                yield from _statements(inner)
