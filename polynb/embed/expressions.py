"""From a Python expression to the poly one with the same value."""

import ast
import copy
from itertools import pairwise
from typing import Any, NamedTuple

from polynb.diagnostics import did_you_mean
from polynb.embed.annotations import Type, bounds, type_of
from polynb.embed.constructors import (
    action_parameters,
    alternatives,
    constructor,
    require_class,
    require_unshared,
    variant,
)
from polynb.embed.marks import Outside, plain
from polynb.embed.names import arguments, keywords_of, meaningful, own_name
from polynb.embed.scope import UNKNOWN, Method, Scope, of_self

BINDER, IMPLIES, OR, AND, EQUALITY, RELATION, SUM, PRODUCT, UNARY, ATOM = range(10)
_NATURAL = Type("", natural=True)
_ORDER: dict[type, str] = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="}
_ARITHMETIC: dict[type, str] = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.FloorDiv: "/", ast.Mod: "%"}
_LONGEST_DIVISION = 100_000
_INSTEAD: dict[type, tuple[str, str]] = {
    ast.IfExp: ("a conditional expression", "use an `if` statement, or make it the whole value written to a field"),
    ast.JoinedStr: ("an f-string", "use a plain string"),
    ast.NamedExpr: ("`:=`", "assign the name on a line of its own"),
    ast.List: ("a list", "use a dict: `{0: a, 1: b}`"),
    ast.Tuple: ("a tuple", "use a dataclass"),
    ast.DictComp: ("a comprehension", "write each entry out"),
    ast.Starred: ("`*`", "write each value out"),
}


class Poly(NamedTuple):
    text: str
    binding: int = ATOM
    type: Type = UNKNOWN

    def at(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def expression(scope: Scope, node: ast.expr) -> Poly:
    found = _expression(scope, node)
    return found._replace(text=scope.mark(node, found.text))


def kept(scope: Scope, node: ast.expr, wanted: Type = UNKNOWN) -> Poly:
    """A value that goes into a field, a local, a dict or a dataclass."""
    require_class(scope, node, wanted)
    require_unshared(scope, node)
    return expression(scope, node)


def returned(scope: Scope, method: Method) -> ast.expr:
    match body := meaningful(method.node.body):
        case [ast.Return(ast.expr() as value)]:
            return value
    at = body[0] if body else scope.names.python.name_span(method.node)
    hint = "write one `return`; join conditions with `and`, `or` and `implies(a, b)`, and name a part with @property"
    raise Outside(at, f"the body of a @{method.kind} is a single expression", hint)


def call_arguments(scope: Scope, call: ast.Call, skip: int = 0) -> str:
    positional = [expression(scope, value).text for value in call.args[skip:]]
    named = [f"{name}: {expression(scope, value).text}" for name, value in keywords_of(call.keywords).items()]
    if positional and named:
        raise Outside(call, "poly takes arguments all by position or all by name", "name every argument")
    return f"({', '.join(positional + named)})"


def narrowing(scope: Scope, type: Type) -> str:
    """The ` check …` that follows a type."""
    for call in type.check:
        assert isinstance(call, ast.Call)
        _, named = arguments(call, len(call.args) or 1, "Check(1, 2, disclosed=True)", ["disclosed"])
        match call.args:
            case [ast.Call(function) as span] if scope.names.word(function) == "Range":
                values = "{}..{}".format(*bounds(scope.names, span, ()))
            case _:
                values = f"{{ {', '.join(constant(scope, each) for each in call.args)} }}"
        mode = ""
        if "disclosed" in named:
            mode = " disclosed" if scope.names.flag(named["disclosed"]) else " strict"
        return " " + scope.mark(call, f"check {values}{mode}")
    return ""


def constant(scope: Scope, node: ast.expr) -> str:
    if (number := scope.names.integer(node, scope.hidden)) is not None:
        return scope.mark(node, str(number))
    match scope.names.expanded(node, scope.hidden):
        case ast.Constant(bool() | str()):
            return expression(scope, node).text
    if found := constructor(scope, node):
        return found
    raise Outside(node, "this must be a constant", "write a number, a string, True, False or an Enum's member")


def key_of(scope: Scope, node: ast.expr) -> str | None:
    """What tells one entry of a map from another without running anything."""
    if isinstance(node, ast.Name) and node.id in scope.counters:
        return node.id
    number = scope.names.integer(node, scope.hidden)
    return str(number) if number is not None else plain(constructor(scope, node)) or None


def child(scope: Scope, node: ast.expr) -> tuple[str, Type] | None:
    """The tag and the machine of `self.task` or `self.tasks[i]`."""
    base, index = (node.value, node.slice) if isinstance(node, ast.Subscript) else (node, None)
    if (found := scope.members.children.get(name := of_self(base))) is None:
        return None
    if (found.entry is None) != (index is None):
        hint = f"write `self.{name}[i]`" if index is None else f"declare it as `dict[int, {found.name}]`"
        raise Outside(node, "a family of children takes an index, and a single child takes none", hint)
    tag = name if index is None else f"{name}[{expression(scope, index).text}]"
    return scope.mark(node, tag), found.entry or found


def _expression(scope: Scope, node: ast.expr) -> Poly:
    names = scope.names
    if found := constructor(scope, node):
        return Poly(found)
    if (number := names.integer(node, scope.hidden)) is not None:
        return Poly(str(number), UNARY) if number < 0 else Poly(str(number), type=_NATURAL)
    match names.expanded(node, scope.hidden):
        case ast.Constant(None | True | False as value):
            return Poly(str(value).lower())
        case ast.Constant(str()):
            return Poly(names.string(node, scope.hidden))
        case ast.Constant(float()):
            return Poly(names.decimal(node, scope.hidden))
    match node:
        case ast.Name(name):
            return _name(scope, node, name)
        case ast.Attribute():
            return _attribute(scope, node)
        case ast.Subscript(base, index):
            field = of_self(base)
            is_field = field in scope.members.fields
            whole = _field(scope, base, field, key_of(scope, index)) if is_field else expression(scope, base)
            return Poly(f"{whole.at(ATOM)}[{expression(scope, index).text}]", type=whole.type.entry or UNKNOWN)
        case ast.UnaryOp(ast.Not() | ast.USub() as operator, operand):
            return Poly(("!" if isinstance(operator, ast.Not) else "-") + expression(scope, operand).at(UNARY), UNARY)
        case ast.BoolOp(operator, values):
            sign, binding = (" && ", AND) if isinstance(operator, ast.And) else (" || ", OR)
            return Poly(sign.join(expression(scope, value).at(EQUALITY) for value in values), binding)
        case ast.BinOp():
            return _arithmetic(scope, node)
        case ast.Compare(left, operators, others):
            pairs = zip(operators, pairwise([left, *others]), strict=True)
            links = [_comparison(scope, operator, *pair) for operator, pair in pairs]
            return links[0] if len(links) == 1 else Poly(" && ".join(link.text for link in links), AND)
        case ast.Dict(keys, values) if keys and all(keys):
            entries = (
                f"{expression(scope, key).text}: {kept(scope, value).text}"
                for key, value in zip(keys, values, strict=True)
                if key
            )
            return Poly(f"{{ {', '.join(entries)} }}")
        case ast.Call():
            return _call(scope, node)
    what, hint = _INSTEAD.get(type(node), ("this expression", "use fields, constants, comparisons and arithmetic"))
    raise Outside(node, f"{what} has no poly form here", hint)


def _name(scope: Scope, node: ast.expr, name: str) -> Poly:
    if name in scope.locals or (name == "self" and scope.kind == "action"):
        return Poly(name, type=scope.locals.get(name, UNKNOWN))
    if name in scope.members.fields and scope.kind:
        raise Outside(node, f"`{name}` is not a variable here", f"write `self.{name}`")
    if name in scope.hidden:
        hint = "a name lasts to the end of its block, so assign it above, outside any `if`"
        raise Outside(node, f"`{name}` has no value here", hint)
    hint = did_you_mean(name, [*scope.locals, *scope.names.values]) or "use a parameter, a local or a constant"
    raise Outside(node, f"`{name}` is not a value that poly knows", hint)


def _field(scope: Scope, node: ast.expr, name: str, key: str | None = None) -> Poly:
    fields = scope.members.fields
    if name not in fields or not scope.kind:
        hint = did_you_mean(name, list(fields)) or "declare it in the class, with a type and an initial value"
        if name in scope.members.children:
            hint = "a child is spawned, sent to, or read in a @compose_invariant"
        raise Outside(node, f"`{name}` is not a field that can be read here", hint)
    scope.require_unwritten(node, name, key)
    prefix = ""
    if scope.kind == "compose_invariant":
        prefix = "parent."
    elif scope.kind == "step_property" or name in scope.hidden or name in action_parameters(scope):
        prefix = "pre."
    return Poly(scope.mark(node, prefix + name), type=fields[name])


def _attribute(scope: Scope, node: ast.Attribute) -> Poly:
    if name := of_self(node):
        method = scope.members.methods.get(name)
        if method and method.kind == "property" and scope.kind:
            inner = scope.inside(method, node)
            found = kept(inner, returned(inner, method))
            scope.members.spend(node, found.text)
            return found
        return _field(scope, node, name)
    if scope.post and isinstance(node.value, ast.Name) and node.value.id == "post":
        return Poly(f"post.{node.attr}", type=scope.members.fields.get(node.attr, UNKNOWN))
    if scope.kind == "compose_invariant" and (attached := child(scope, node.value)):
        return Poly(f"children.{attached[0]}.{node.attr}")
    base, names = expression(scope, node.value), scope.names
    slots = names.records.get(base.type.name) or names.claims.get(base.type.name) or {}
    known = type_of(names, slots[node.attr]) if node.attr in slots else UNKNOWN
    return Poly(f"{base.at(ATOM)}.{node.attr}", type=_NATURAL if base.type.name == "Items" else known)


def _arithmetic(scope: Scope, node: ast.BinOp) -> Poly:
    if (sign := _ARITHMETIC.get(type(node.op))) is None:
        hint = "write `//`" if isinstance(node.op, ast.Div) else "use `+`, `-`, `*`, `//`, `%`, `and` and `or`"
        raise Outside(node, "poly has no such operator", hint)
    left, right = expression(scope, node.left), expression(scope, node.right)
    natural = left.type.natural and right.type.natural
    binding = SUM if sign in "+-" else PRODUCT
    if natural or sign in "+-*":
        text = f"{left.at(binding)} {sign} {right.at(binding + 1)}"
        return Poly(text, binding, _NATURAL if natural and sign != "-" else UNKNOWN)
    # Python rounds down and poly rounds toward zero, so with a negative operand Python's result is spelt out.
    dividend, divisor = left.at(PRODUCT), right.at(UNARY)
    if len(dividend) + len(divisor) > _LONGEST_DIVISION:
        raise Outside(node, "these divisions nest too deeply", "put a part in a local")
    remainder = f"({dividend} % {divisor} + {divisor}) % {divisor}"
    if sign == "%":
        return Poly(remainder, PRODUCT, _NATURAL if right.type.natural else UNKNOWN)
    return Poly(f"({dividend} - {remainder}) / {divisor}", PRODUCT)


def _comparison(scope: Scope, operator: ast.cmpop, left: ast.expr, right: ast.expr) -> Poly:
    value = expression(scope, left)
    if sign := _ORDER.get(type(operator)):
        return Poly(f"{value.at(SUM)} {sign} {expression(scope, right).at(SUM)}", RELATION)
    negated = isinstance(operator, ast.NotEq | ast.IsNot | ast.NotIn)
    identity = isinstance(operator, ast.Is | ast.IsNot)
    singleton = isinstance(right, ast.Constant) and (right.value is None or isinstance(right.value, bool))
    if isinstance(operator, ast.Eq | ast.NotEq) or (identity and singleton):
        other = expression(scope, right)
        require_class(scope, right, value.type)
        require_class(scope, left, other.type)
        return Poly(f"{value.at(RELATION)} {'!=' if negated else '=='} {other.at(RELATION)}", EQUALITY)
    if identity:
        if not (member := constructor(scope, right)):
            raise Outside(right, "`is` takes an Enum's member or None", "compare other values with `==` or `!=`")
        test = f"is {member}"
    elif not (isinstance(right, ast.Tuple | ast.List | ast.Set) and right.elts):
        raise Outside(right, "`in` takes values that are written out", "write `x in (a, b)`, or `a <= x < b`")
    elif not isinstance(right, ast.Set) and all(members := [constructor(scope, each) for each in right.elts]):
        test = f"is {' | '.join(members)}"
    else:
        for each in right.elts:
            require_class(scope, each, value.type)
            require_class(scope, left, expression(scope, each).type)
        test = f"in {{ {', '.join(expression(scope, each).text for each in right.elts)} }}"
    return Poly(f"!({value.at(SUM)} {test})", UNARY) if negated else Poly(f"{value.at(SUM)} {test}", RELATION)


def _call(scope: Scope, node: ast.Call) -> Poly:
    names, function = scope.names, node.func
    if isinstance(function, ast.Name) and function.id in names.records and function.id not in scope.hidden:
        return _construction(scope, node, function.id)
    if isinstance(function, ast.Attribute) and function.attr == "copy" and not (node.args or node.keywords):
        copied = expression(scope, function.value)
        if copied.type.entry or copied.type is UNKNOWN:
            return copied
    match names.word(function, scope.hidden) or names.path(function, scope.hidden):
        case "implies":
            premise, conclusion = (expression(scope, each) for each in arguments(node, 2, "implies(a, b)")[0])
            return Poly(f"{premise.at(OR)} implies {conclusion.at(IMPLIES)}", IMPLIES)
        case "called":
            (action,), _ = arguments(node, 1, "called(self.Action)")
            return Poly(f"action == {scope.member(action, 'action')}", EQUALITY)
        case "emits":
            effect, given = emitted(scope, node)
            return Poly(f"emits({', '.join([effect, *given])})")
        case "rejected" | "count" | "before" as word:
            usage = 'before("a", "b")' if word == "before" else f'{word}("a")'
            strings = arguments(node, 1 + (word == "before"), usage)[0]
            return Poly(f"{word}({', '.join(names.string(each, scope.hidden) for each in strings)})")
        case "spawned":
            if found := child(scope, arguments(node, 1, "spawned(self.task)")[0][0]):
                return Poly(f"{found[0]} spawned", UNARY)
            raise Outside(node, "`spawned` takes an attached child", "declare one: `task: Task = child()`")
        case "builtins.isinstance":
            (value, classes), _ = arguments(node, 2, "isinstance(value, Case)")
            cases = " | ".join(variant(scope, each) for each in alternatives(classes))
            return Poly(f"{expression(scope, value).at(SUM)} is {cases}", RELATION)
        case "builtins.all" | "builtins.any" as path:
            return _quantified(scope, node, "forall" if path.endswith("all") else "exists")
    hint = "write its work out here, or move it into an effect's handler"
    if isinstance(function, ast.Name) and function.id in ("min", "max", "abs"):
        hint = "use an `if` statement"
    elif of_self(function):
        hint = "a condition or a value can be shared as a @property, which is read with no `()`"
    raise Outside(node, f"a call of `{ast.unparse(function):.60}` has no poly form here", hint)


def emitted(scope: Scope, call: ast.Call) -> tuple[str, list[str]]:
    named = keywords_of(call.keywords)
    (effect,), _ = arguments(call, 1, "emits(self.effect, name=value)", named)
    return scope.member(effect, "effect"), [f"{name}: {expression(scope, value).text}" for name, value in named.items()]


def _construction(scope: Scope, node: ast.Call, name: str) -> Poly:
    slots, named = scope.names.records[name], keywords_of(node.keywords)
    if len(node.args) > len(slots):
        raise Outside(node, f"`{name}` has fewer fields than this", f"give only these: {', '.join(slots) or 'none'}")
    given = [*zip(slots, node.args, strict=False), *named.items()]
    wanted = {slot: type_of(scope.names, annotation) for slot, annotation in slots.items()}
    parts = (f"{slot}: {kept(scope, value, wanted.get(slot, UNKNOWN)).text}" for slot, value in given)
    payload = f"{{ {', '.join(parts)} }}"
    if name in scope.names.union_of:
        return Poly(f"{variant(scope, node.func)} {payload}" if given else variant(scope, node.func))
    return Poly(payload, type=Type("", name=name))


def _quantified(scope: Scope, node: ast.Call, quantifier: str) -> Poly:
    match arguments(node, 1, "all(… for i in self.tasks)")[0]:
        case [ast.GeneratorExp(body, [ast.comprehension(ast.Name(name) as target, family, [], 0)])] if (
            of_self(family) in scope.members.children
        ):
            if own_name(name, target) in ("parent", "children"):
                raise Outside(target, f"`{name}` has another meaning here in poly", "choose another name")
            binder = f"{quantifier} {scope.bind(name, target)} in {scope.mark(family, of_self(family))}"
            text = expression(scope, body).text
            del scope.locals[name]
            return Poly(f"{binder}: {text}", BINDER)
        case [ast.GeneratorExp(body, [ast.comprehension(ast.Name(name), ast.Call(function, ends, []), [], 0)])] if (
            scope.names.path(function, scope.hidden) == "builtins.range" and len(ends) in (1, 2)
        ):
            sign, binding, empty = (" && ", AND, "true") if quantifier == "forall" else (" || ", OR, "false")
            parts = []
            for number in range(*(scope.names.whole(end, scope.hidden) for end in ends)):
                parts.append(expression(scope, _Putting(name, number).visit(copy.deepcopy(body))).at(EQUALITY))
                scope.members.spend(node, parts[-1])
            # Even one part is joined, so that the compiler refuses a value that is not a bool.
            return Poly(sign.join(parts if len(parts) > 1 else [*parts, empty]), binding)
    hint = "write `all(… for i in range(3))` or `all(… for i in self.tasks)`, with no `if`"
    raise Outside(node, "`all` and `any` run only over a constant range or a family of children", hint)


class _Putting(ast.NodeTransformer):
    """Puts a number where a generator's variable is read."""

    def __init__(self, name: str, number: int) -> None:
        self._name, self._number = name, number

    def visit(self, node: ast.AST) -> Any:
        if not (isinstance(node, ast.Name) and node.id == self._name):
            return self.generic_visit(node)
        if isinstance(node.ctx, ast.Store):
            raise Outside(node, f"`{node.id}` already has a value, and a poly name never changes", "use a new name")
        return ast.copy_location(ast.Constant(self._number), node)
