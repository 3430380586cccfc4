"""Follows `disclosed` parameters through locals and fields, to the payloads of effects that are hard to undo.

The analysis ignores order and conditions: a field that any handler fills from such a parameter may always hold it.
"""

from collections import defaultdict

from polynb.compiler.reporter import Reporter
from polynb.diagnostics import Code
from polynb.model.expressions import Argument, Expression, Local, Read
from polynb.model.machines import Machine
from polynb.model.statements import Emit, Let, Write
from polynb.model.walk import walk

# A parameter, a field, or a local with the action whose handler it is in.
_Place = Argument | Read | tuple[str, Local]


def report_disclosures(machine: Machine, report: Reporter) -> None:
    origins = [
        Argument(action.name, parameter.name)
        for action in machine.actions
        for parameter in action.parameters
        if parameter.check is not None and not parameter.check.strict
    ]
    risks = {effect.name: effect.risk for effect in machine.effects if effect.risk in ("compensable", "irreversible")}
    if not origins or not risks:
        return
    flows, emits = _flows(machine)
    reported = set()  # a finding is known by its effect, so each has one
    for origin in origins:
        reached = _reached(origin, flows)
        for action, emit in emits:
            filled = [name for name, value in emit.arguments if not reached.isdisjoint(_places(action, value))]
            if filled and emit.effect in risks and emit.effect not in reported:
                reported.add(emit.effect)
                message = (
                    f"`{origin.name}` of `{origin.action}` is `disclosed`, so an unchecked value can reach "
                    f"`{filled[0]}` of the {risks[emit.effect]} effect `{emit.effect}`"
                )
                hint = "without `disclosed`, values outside the `check` domain are refused"
                report.finding(Code.DISCLOSED_IRREVERSIBLE_INPUT, report.spans[emit.node], message, hint, emit.effect)


def _flows(machine: Machine) -> tuple[dict[_Place, list[_Place]], list[tuple[str, Emit]]]:
    flows: dict[_Place, list[_Place]] = defaultdict(list)
    emits = []
    for action in machine.actions:
        for statement in walk(action.handler):
            if isinstance(statement, Emit):
                emits.append((action.name, statement))
            elif isinstance(statement, Let | Write):
                target = Read(statement.field) if isinstance(statement, Write) else (action.name, Local(statement.name))
                key = statement.key if isinstance(statement, Write) else None
                for place in _places(action.name, statement.value) + (_places(action.name, key) if key else []):
                    flows[place].append(target)
    return flows, emits


def _places(action: str, expression: Expression) -> list[_Place]:
    reads = [each for each in walk(expression) if isinstance(each, Argument | Read | Local)]
    return [(action, each) if isinstance(each, Local) else each for each in reads]


def _reached(origin: _Place, flows: dict[_Place, list[_Place]]) -> set[_Place]:
    reached, pending = {origin}, [origin]
    while pending:
        for place in flows.get(pending.pop(), ()):
            if place not in reached:
                reached.add(place)
                pending.append(place)
    return reached
