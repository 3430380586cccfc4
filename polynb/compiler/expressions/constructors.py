"""Finds the type that a constructor belongs to."""

from collections.abc import Iterable, Sequence

from polynb.compiler.arguments import listed
from polynb.compiler.definitions import resolve_type
from polynb.compiler.expressions.context import Context
from polynb.compiler.types import INVALID, constructor_of, same
from polynb.diagnostics import Code
from polynb.model.types import Constructor, Type, Union
from polynb.syntax import tree


def as_dotted(node: tree.Expr) -> tree.Dotted | None:
    """`a.b.c` as a dotted name, if the expression is only names."""
    parts: list[tree.Name] = []
    root = node
    while isinstance(root, tree.Attribute):
        parts.append(root.name)
        root = root.base
    return tree.Dotted((root, *reversed(parts)), span=node.span) if isinstance(root, tree.Name) else None


def find_constructor(
    context: Context, path: tree.Dotted, wanted: Type | None, other_names: Iterable[str] | None = None
) -> tuple[Union, Constructor] | None:
    """None once the reason has been reported. The type is not `wanted` if the name belongs only to another.

    `other_names` are the values in scope, where the name might have been meant as one of them.
    """
    name = path.parts[-1]
    if len(path.parts) > 1:
        return _qualified(context, path)
    if isinstance(wanted, Union) and (constructor := constructor_of(wanted, name.text)):
        return wanted, constructor
    owners = context.module.types_with(name.text)
    if wanted is INVALID:
        return None
    if not owners:
        _report_unknown(context, name, wanted, other_names)
        return None
    if len(owners) > 1 and wanted is None:
        report_ambiguous(context, name, owners)
        return None
    return owners[0], owners[0].constructors[owners[0].names.index(name.text)]


def constructor_in(context: Context, path: tree.Dotted, union: Union) -> Constructor | None:
    """The constructor of `union` that `path` names, or None once the reason has been reported."""
    found = find_constructor(context, path, union)
    if found is None or union is INVALID:
        return None
    if not same(found[0], union):
        spell = context.module.spell
        message = f"`{path.text}` is a constructor of `{spell(found[0])}`, not of `{spell(union)}`"
        context.report.mismatch(path, message, _choices(context, path.parts[-1], union))
        return None
    return found[1]


def report_ambiguous(context: Context, name: tree.Name, owners: Sequence[Union]) -> None:
    types = [context.module.spell(owner) for owner in owners]
    message = f"`{name.text}` is a constructor of {listed(types)}, and nothing here says which"
    hint = "write " + listed([f"{type_}.{name.text}" for type_ in types], "or")
    context.report.error(Code.AMBIGUOUS_CONSTRUCTOR, name, message, hint, name.text)


def _qualified(context: Context, path: tree.Dotted) -> tuple[Union, Constructor] | None:
    name = path.parts[-1]
    prefix = tree.Dotted(path.parts[:-1], span=path.parts[0].span.through(path.parts[-2].span))
    type_ = resolve_type(context.module, prefix, context.report)
    if type_ is INVALID:
        return None
    if not isinstance(type_, Union):
        context.report.mismatch(prefix, f"`{prefix.text}` is not an enum or a union, so it has no constructors")
        return None
    constructor = constructor_of(type_, name.text)
    if constructor is None:
        message = f"`{prefix.text}` has no constructor `{name.text}`"
        context.report.unknown(name, message, (), _choices(context, name, type_))
        return None
    return type_, constructor


def _report_unknown(context: Context, name: tree.Name, wanted: Type | None, other_names: Iterable[str] | None) -> None:
    report = context.report
    if name.text in context.module.types or name.text in context.module.machines:
        report.unknown(name, f"`{name.text}` names a type or a machine, and is not a value", other_names or ())
        return
    if not isinstance(wanted, Union):
        candidates = [
            *(other_names or ()),
            *context.module.constructor_names(),
            *context.module.types,
            "none",
            "true",
            "false",
        ]
        report.unknown(name, f"`{name.text}` is not declared", candidates)
        return
    type_name = context.module.spell(wanted)
    message = f"`{type_name}` has no constructor `{name.text}`"
    if other_names is not None:
        message = f"`{name.text}` is not declared, and is no constructor of `{type_name}`"
    report.unknown(name, message, [*wanted.names, *(other_names or ())], _choices(context, name, wanted))


def _choices(context: Context, name: tree.Name, union: Union) -> str:
    guess = context.report.guess(name.text, union.names)
    return guess or f"`{context.module.spell(union)}` has {listed(union.names)}"
