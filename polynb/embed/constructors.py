"""The members of Enums and the cases of unions, and where Python tells values apart that poly would not."""

import ast

from polynb.diagnostics import did_you_mean
from polynb.embed.annotations import Type
from polynb.embed.marks import Outside
from polynb.embed.scope import Scope, of_self

_SEE_ACTIONS = ("guard", "step_property", "reject_property")


def constructor(scope: Scope, node: ast.expr) -> str:
    """The poly spelling of an Enum's member, or "" if this is none."""
    names = scope.names
    meant = names.expanded(node, scope.hidden)
    hidden = scope.hidden if meant is node else ()
    match meant:
        case ast.Attribute(ast.Name(enum), member) if enum in names.enums and enum not in hidden:
            if member not in names.enums[enum]:
                hint = did_you_mean(member, names.enums[enum]) or f"add it to `{enum}`"
                raise Outside(node, f"`{enum}` has no member `{member}`", hint)
            return _spelling(scope, node, enum, member)
        case ast.Attribute(base, "TRUE" | "FALSE" | "UNKNOWN" as member) if names.word(base, hidden) == "Tri":
            return _spelling(scope, node, "Tri", member.title())
        case ast.Attribute(base, member) if enum := names.foreign(base, hidden):
            return _spelling(scope, node, enum, member)
    return ""


def variant(scope: Scope, node: ast.expr) -> str:
    """The poly spelling of a dataclass that is a case of a union."""
    if not (isinstance(node, ast.Name) and node.id in scope.names.union_of and node.id not in scope.hidden):
        raise Outside(node, "this is not a case of a union", "name a dataclass in a union such as `Shape = Dot | Box`")
    return _spelling(scope, node, scope.names.union_of[node.id], node.id)


def _spelling(scope: Scope, node: ast.expr, type: str, member: str) -> str:
    """Bare, as people write poly, wherever nothing else could go by that name."""
    taken = {*scope.hidden, *scope.members.fields, *scope.members.children, *action_parameters(scope)}
    alone = scope.names.constructors[member] == (type != "Tri" or member == "Unknown")
    if alone and not scope.names.uses and member not in taken:
        return scope.mark(node, member)
    if (root := type.partition(".")[0]) in taken:
        raise Outside(node, f"in poly, the field or variable `{root}` would hide this", "rename one of the two")
    return scope.mark(node, f"{type}.{member}")


def action_parameters(scope: Scope) -> set[str]:
    """A guard or a property sees these in poly, whether or not the method lists them."""
    actions = scope.members.of_kind("action") if scope.kind in _SEE_ACTIONS else ()
    signatures = (scope.members.methods[name].node.args for name in actions)
    return {each.arg for own in signatures for each in (*own.posonlyargs, *own.args, *own.kwonlyargs)}


def alternatives(node: ast.expr) -> list[ast.expr]:
    match node:
        case ast.BinOp(left, ast.BitOr(), right):
            return [*alternatives(left), *alternatives(right)]
        case ast.Tuple(parts) if parts:
            return parts
    return [node]


def require_class(scope: Scope, node: ast.expr, wanted: Type) -> None:
    """Poly's braces take whichever type is wanted, where in Python a value keeps the class that it was made with."""
    if not (wanted.name or wanted.entry):
        return
    match node:
        case ast.Dict(_, values) if wanted.entry:
            for value in values:
                require_class(scope, value, wanted.entry)
            return
        case ast.Dict():
            made = "dict"
        case ast.Call(ast.Name(made)) if made in scope.names.records and made not in scope.names.union_of:
            pass
        case _:
            return
    if made != (name := wanted.name or "dict"):
        raise Outside(node, f"this is a `{made}`, where a `{name}` is needed", "in Python the two are never equal")


def require_unshared(scope: Scope, node: ast.expr) -> None:
    """For a value that is kept. A dict field is the only thing that a later statement can change in place."""
    if (found := scope.members.fields.get(of_self(node))) and found.entry:
        raise shared(node)


def shared(node: ast.expr) -> Outside:
    hint = f"write `{ast.unparse(node):.60}.copy()`"
    return Outside(node, "in Python both names would share one dict, where poly makes a copy", hint)
