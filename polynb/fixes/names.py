"""The fixes of one name or one missing case."""

from collections.abc import Iterator
from itertools import pairwise

from polynb.compiler import Compilation
from polynb.diagnostics import Fix
from polynb.fixes.drafts import Module, Step
from polynb.syntax import tree

_TRI = ("True", "False", "Unknown")


def constructors(compilation: Compilation, module: Module) -> Iterator[tuple[str, str]]:
    """Each type that the module might mean, as it would write it, with each of its constructors."""
    for unit in compilation.units:
        prefix = "" if unit is module.unit else f"{unit.name}."
        used = (each.path.text for each in module.root.declarations if isinstance(each, tree.Use))
        if unit.tree is None or (prefix and not any(f"{path}.".startswith(prefix) for path in used)):
            continue
        for each in unit.tree.declarations:
            match each:
                case tree.EnumDef():
                    yield from ((prefix + each.name.text, member.text) for member in each.members)
                case tree.UnionDef():
                    yield from ((prefix + each.name.text, variant.name.text) for variant in each.variants)
                case tree.Audiences() if not prefix:
                    yield from (("Audience", name.text) for name in each.classes)
    yield from (("Tri", name) for name in _TRI)


def qualify(compilation: Compilation, module: Module, around: list[tree.Node]) -> Iterator[Fix]:
    known = list(dict.fromkeys(constructors(compilation, module)))
    match around[-1]:
        case tree.Name() as name:
            names = [name]
        case tree.Is(constructors=paths):  # on an instance, where the type picks the field
            names = [path.parts[0] for path in paths if len(path.parts) == 1][:1]
        case _:
            names = []
    for name in names:
        for written in (f"{type_}.{constructor}" for type_, constructor in known if constructor == name.text):
            yield module.fix("qualify", f"Write `{written}`", [Step("replace", name, written)])


def read_pre_state(_: Compilation, module: Module, around: list[tree.Node]) -> Iterator[Fix]:
    if isinstance(primed := around[-1], tree.Primed):
        written = f"pre.{primed.text}" if primed.text in _hiding(around) else primed.text
        title = f"Read `{written}`, the value before the step"
        yield module.fix("read-pre-state", title, [Step("replace", primed, written)])


def _hiding(around: list[tree.Node]) -> Iterator[str]:
    """The locals and parameters that would be read in place of a field of their name."""
    machine = next((each for each in around if isinstance(each, tree.Machine)), None)
    actions = [each for each in (machine.members if machine else ()) if isinstance(each, tree.Action)]
    for node, inner in pairwise(around):
        match node:
            case tree.Handler():
                yield from (p.name.text for each in actions if each.name.text == node.action.text for p in each.params)
                yield from [node.caller.name.text] if node.caller else []
            case tree.Guard() | tree.StepProperty() | tree.RejectProperty():
                yield from (param.name.text for each in actions for param in each.params)
            case tree.Body():
                for each in node.statements:
                    if each is inner:
                        break
                    yield from bound_by(each)
            case tree.Case():
                yield from (part.value.text for part in node.parts if isinstance(part.value, tree.Dotted))
            case tree.For() if inner is node.body:
                yield node.name.text
            case tree.Quantified():
                yield node.binder.name.text
            case tree.Liveness():
                yield from (binder.name.text for binder in node.binders)


def bound_by(statement: tree.Statement) -> list[str]:
    """The names that a statement adds to the rest of its block."""
    if isinstance(statement, tree.Spawn) and statement.detached:
        return [statement.tag.name.text]
    return [statement.name.text] if isinstance(statement, tree.Let) else []


def ignore_binder(_: Compilation, module: Module, around: list[tree.Node]) -> Iterator[Fix]:
    if isinstance(name := around[-1], tree.Name):
        yield module.fix("ignore-binder", f"Write `_` for `{name.text}`", [Step("replace", name, "_")])


def add_default_case(_: Compilation, module: Module, around: list[tree.Node]) -> Iterator[Fix]:
    case = '_ => reject "unmatched"'
    for match in [each for each in around if isinstance(each, tree.Match)][-1:]:
        yield module.fix("add-default-case", f"Add `{case}`", [Step("append", match, case)])
