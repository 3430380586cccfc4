"""What all declarations made of lines have in common."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import MachineScope, ModuleScope, Signature
from polynb.compiler.types import BUILT_IN, same
from polynb.diagnostics import Code, Severity
from polynb.syntax import tree

Line = TypeVar("Line", bound=tree.Node)
Named = TypeVar("Named", tree.Source, tree.Credential, tree.Route, tree.Budget)

_REPEATABLE = (tree.TierLine, tree.CapLine, tree.BindingLine)


def first(lines: Iterable[tree.Node], kind: type[Line]) -> Line | None:
    return next((line for line in lines if isinstance(line, kind)), None)


def every(lines: Iterable[tree.Node], kind: type[Line]) -> list[Line]:
    return [line for line in lines if isinstance(line, kind)]


def keyword(line: tree.Node) -> str:
    """The word that starts `line`."""
    match line:
        case tree.OutcomeLine():
            return line.outcome
        case tree.IdempotentHeaderLine() | tree.IdempotentByNatureLine():
            return "idempotent"
        case tree.OnExhaustedLine():
            return "on exhausted"
    return type(line).__name__.removesuffix("Line").lower()


def refuse_repeats(owner: tree.Name, lines: Sequence[tree.Node], report: Reporter) -> None:
    seen: dict[str, tree.Node] = {}
    for line in lines:
        word = keyword(line)
        if not isinstance(line, _REPEATABLE) and seen.setdefault(word, line) is not line:
            hint = f"the first is on line {seen[word].span.line}"
            report.error(Code.DUPLICATE_DECLARATION, line, f"`{owner.text}` has a second `{word}`", hint, owner.text)


def find(module: ModuleScope, kind: type[Named], name: tree.Name, report: Reporter | None) -> Named | None:
    """The module's source, credential, route or budget called `name`. Tells `report`, if given, when there is none."""
    declared = module.declared(kind)
    found = next((each for each in declared if each.name.text == name.text), None)
    if found is None and report is not None:
        message = f"there is no {kind.__name__.lower()} `{name.text}`"
        report.unknown(name, message, (each.name.text for each in declared))
    return found


def check_audience(module: ModuleScope, line: tree.AudienceLine, report: Reporter) -> None:
    classes = module.audience.names if module.audience else ()
    name = line.audience.text
    if name not in classes:
        hint = report.guess(name, classes) or f"list the classes, lowest first: `audience {{ public < {name} }}`"
        report.error(Code.AUDIENCE_UNDECLARED, line.audience, f"there is no audience class `{name}`", hint, name)


def check_parameter(machine: MachineScope, signature: Signature, name: tree.Name, wanted: str, role: str) -> None:
    """`name` must be a parameter of the built-in type `wanted`, because `role` needs one."""
    parameter = signature.parameter(name.text)
    if parameter is None:
        names = (each.name for each in signature.parameters)
        hint = f"`{role}` names a parameter of type `{wanted}`"
        machine.report.unknown(name, f"`{signature.name}` has no parameter `{name.text}`", names, hint)
    elif not same(parameter.type, BUILT_IN[wanted]):
        actual = machine.module.spell(parameter.type)
        machine.report.mismatch(name, f"`{role}` needs a parameter of type `{wanted}`, but `{name.text}` is `{actual}`")


def has_errors(module: ModuleScope, node: tree.Node) -> bool:
    """Whether an error has been reported inside `node`, so that another about it would only follow from that."""
    start, end = (node.span.line, node.span.col), (node.span.end_line, node.span.end_col)
    errors = (found for found in module.report.diagnostics if found.severity is Severity.ERROR)
    return any(start <= (found.span.line, found.span.col) < end for found in errors)
