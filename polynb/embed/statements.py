"""From the body of a method to the body of a handler."""

import ast
from collections.abc import Sequence

from polynb.diagnostics import did_you_mean
from polynb.embed.annotations import Type, type_of
from polynb.embed.constructors import constructor, shared, variant
from polynb.embed.expressions import SUM, constant, expression, kept, key_of
from polynb.embed.intents import intent, spawn
from polynb.embed.marks import Outside, braced
from polynb.embed.names import meaningful
from polynb.embed.scope import UNKNOWN, Scope, Write, of_self

_DEEPEST_LOOPS = 4
_INSTEAD: dict[type, tuple[str, str]] = {
    ast.While: ("`while`", "use `for i in range(n)`, or let each round be an action"),
    ast.Assert: ("`assert`", 'write `require(condition, "reason")`, or an @invariant'),
    ast.Raise: ("`raise`", 'write `reject("reason")`'),
    ast.Try: ("`try`", "an effect's failure arrives as an action: `Outcomes(failed=self.Action)`"),
    ast.Break: ("`break`", "put the rest of the loop under an `if`"),
    ast.Continue: ("`continue`", "put the rest of the loop under an `if`"),
    ast.Return: ("this `return`", "a handler returns no value; put what the `return` skips under an `else`"),
    ast.Assign: ("this assignment", "assign one field, one entry of a dict, or one new name"),
}


def block(scope: Scope, body: Sequence[ast.stmt], *, last: bool) -> list[str]:
    """`last` says that the handler ends with this block, so that a `return` at its end skips nothing."""
    outer, lines = dict(scope.locals), []
    nodes = meaningful(body)
    for position, node in enumerate(nodes):
        rest = nodes[position + 1 :]
        if rest and _leaves(scope, [node]):
            raise Outside(rest[0], "this can never run", "remove it, or the `return` or `reject` above it")
        if last and rest and (joined := _with_rest(scope, node, rest)):
            lines.append(scope.mark(node, _statement(scope, joined, last=True)))
            break
        if not (last and isinstance(node, ast.Return) and (node.value is None or ast.unparse(node.value) == "None")):
            lines.append(scope.mark(node, _statement(scope, node, last=last and not rest)))
    scope.locals = outer
    return lines


def _leaves(scope: Scope, body: Sequence[ast.stmt]) -> bool:
    match body[-1:]:
        case [ast.Return()]:
            return True
        case [ast.Expr(ast.Call(function))]:
            return scope.names.word(function, scope.hidden) == "reject"
        case [ast.If(_, then, otherwise)]:
            return _leaves(scope, then) and _leaves(scope, otherwise)
    return False


def _with_rest(scope: Scope, node: ast.stmt, rest: list[ast.stmt]) -> ast.If | None:
    """What follows an early `return` belongs to the other branch."""
    if isinstance(node, ast.If) and any(isinstance(each, ast.Return) for each in ast.walk(node)):
        if _leaves(scope, node.body):
            return ast.copy_location(ast.If(node.test, node.body, node.orelse + rest), node)
        if _leaves(scope, node.orelse):
            return ast.copy_location(ast.If(node.test, node.body + rest, node.orelse), node)
    return None


def _statement(scope: Scope, node: ast.stmt, *, last: bool) -> str:
    match node:
        case ast.Expr(ast.Call() as call):
            return intent(scope, call)
        case ast.If(test, then, otherwise):
            head = f"if {expression(scope, test).text}"
            first, second = _branches(scope, [then, otherwise], last=last)
            if second and [type(each) for each in otherwise] == [ast.If]:
                return f"{braced(head, first)} else {second[0]}"
            return braced(head, first) + (braced(" else", second) if second else "")
        case ast.Match():
            return _match(scope, node, last=last)
        case ast.For():
            return _loop(scope, node)
        case ast.Assign([ast.Name() as target], value) | ast.AnnAssign(ast.Name() as target, _, ast.expr() as value):
            if isinstance(node, ast.AnnAssign):
                _plain_annotation(scope, node.annotation)
            if isinstance(value, ast.Call) and scope.names.word(value.func, scope.hidden) == "spawn":
                return spawn(scope, value, target)
            found = kept(scope, value)
            return f"let {scope.bind(target.id, target, found.type)} = {found.text}"
        case ast.Assign([ast.Attribute() | ast.Subscript() as place], ast.IfExp(test, yes, no)):
            if_so, if_not = (ast.copy_location(ast.Assign([place], each), node) for each in (yes, no))
            return _statement(scope, ast.If(test, [if_so], [if_not]), last=last)
        case ast.Assign([ast.Attribute() | ast.Subscript() as place], value):
            return _write(scope, place, value)
        case ast.AugAssign(ast.Name(name) as target):
            raise Outside(target, f"a poly name never changes, so `{name}` cannot", "use a new name, or a field")
        case ast.AugAssign(place, operator, value):
            return _write(scope, place, ast.copy_location(ast.BinOp(place, operator, value), node))
    usual = "a handler has assignments, `if`, `match`, `for`, `require` and calls of its effects"
    what, hint = _INSTEAD.get(type(node), ("this statement", usual))
    raise Outside(node, f"{what} has no poly form", hint)


def _plain_annotation(scope: Scope, node: ast.expr) -> None:
    if ".." in type_of(scope.names, node).text:
        raise Outside(node, "the range of a local would not be checked", "leave the annotation out")


def _branches(scope: Scope, bodies: Sequence[Sequence[ast.stmt]], *, last: bool) -> list[list[str]]:
    before, after, blocks = scope.writes, list(scope.writes), []
    for body in bodies:
        scope.writes = list(before)
        blocks.append(block(scope, body, last=last))
        after += scope.writes[len(before) :]
    scope.writes = after
    return blocks


def _write(scope: Scope, place: ast.expr, value: ast.expr) -> str:
    whole, key = (place.value, place.slice) if isinstance(place, ast.Subscript) else (place, None)
    field = of_self(whole)
    if not field:
        hint = "assign `self.field` or `self.field[key]`; a dataclass is written whole: `self.at = Point(x=1, y=2)`"
        raise Outside(place, "only a field, or one entry of a dict field, can be written", hint)
    if field not in scope.members.fields:
        hint = did_you_mean(field, list(scope.members.fields)) or "declare it in the class, with a type and a value"
        raise Outside(whole, f"`{field}` is not a field", hint)
    wanted = scope.members.fields[field]
    if key is not None:
        text = kept(scope, value, wanted.entry or UNKNOWN).text
    elif of_self(value) == field:
        text = expression(scope, value).text
    elif wanted.entry and isinstance(value, ast.Name | ast.Attribute | ast.Subscript):
        raise shared(value)
    else:
        text = kept(scope, value, wanted).text
    if key is not None:
        if field in scope.hidden:
            raise Outside(whole, f"in poly, the variable `{field}` would hide this field", "rename the variable")
        text = f"{scope.mark(whole, field)} with [{expression(scope, key).text}] = {text}"
    scope.writes.append(Write(field, place.lineno, key_of(scope, key) if key else None))
    primed = scope.mark(whole, field + "'")
    return f"{primed} = {text}"


def _loop(scope: Scope, node: ast.For) -> str:
    names, hidden = scope.names, scope.hidden
    match node:
        case ast.For(ast.Name(name), ast.Call(function, [_] | [_, _] as ends, []), _, []) if (
            names.path(function, hidden) == "builtins.range"
        ):
            first = names.whole(ends[0], hidden) if len(ends) == 2 else 0
        case _:
            raise Outside(node.iter, "this loop has no poly form", "write `for i in range(a, b):`, with no `else`")
    stop = names.folded(ends[-1], hidden)
    match ends[-1]:
        case _ if stop is not None and 0 <= first < stop:
            end = scope.mark(ends[-1], str(stop - 1))
        case ast.BinOp(limit, ast.Add(), ast.Constant(1)) if first >= 0:
            end = expression(scope, limit).at(SUM)
        case _:
            hint = "count up from 0 or more, to a constant or to a field plus one: `range(1, self.n + 1)`"
            raise Outside(node.iter, "this range has no poly form", hint)
    head = f"for {scope.bind(name, node.target, Type('', natural=True))} in {first}..{end}"
    scope.counters.add(name)
    if len(scope.counters) > _DEEPEST_LOOPS:
        raise Outside(node.iter, "these loops nest too deeply", "use one loop")
    # One round reads after the round before it wrote, so the body is read twice.
    before = list(scope.writes)
    block(scope, node.body, last=False)
    scope.writes = before + [Write(each.field, each.line, each.key, True) for each in scope.writes[len(before) :]]
    earlier = len(scope.writes)
    lines = block(scope, node.body, last=False)
    scope.writes = before + scope.writes[earlier:]
    scope.counters.remove(name)
    del scope.locals[name]
    return braced(head, lines)


def _match(scope: Scope, node: ast.Match, *, last: bool) -> str:
    head = f"match {expression(scope, node.subject).text}"
    before, after, cases = scope.writes, list(scope.writes), []
    for case in node.cases:
        if case.guard:
            raise Outside(case.guard, "a case cannot have a guard in poly", "put an `if` inside the case")
        for pattern in case.pattern.patterns if isinstance(case.pattern, ast.MatchOr) else [case.pattern]:
            outer, scope.writes = dict(scope.locals), list(before)
            fits = scope.mark(pattern, _pattern(scope, pattern))
            cases.append(scope.mark(pattern, braced(f"{fits} =>", block(scope, case.body, last=last))))
            after += scope.writes[len(before) :]
            scope.locals = outer
    scope.writes = after
    return braced(head, cases)


def _pattern(scope: Scope, node: ast.pattern) -> str:
    match node:
        case ast.MatchAs(None, None):
            return "_"
        case ast.MatchValue(value) if member := constructor(scope, value):
            return member
        case ast.MatchClass(owner, positional, keywords, named):
            case, slots = variant(scope, owner), scope.names.records[ast.unparse(owner)]
            if len(positional) <= len(slots):
                given = [*zip(slots, positional, strict=False), *zip(keywords, named, strict=True)]
                parts = [f"{slot}: {_part(scope, part, slots.get(slot))}" for slot, part in given]
                return f"{case} {{ {', '.join(parts)} }}" if parts else case
    hint = "write `case Stage.Open:`, `case Box(width=w):` or `case _:`; test numbers and strings with `if`"
    raise Outside(node, "this pattern has no poly form", hint)


def _part(scope: Scope, node: ast.pattern, annotation: ast.expr | None) -> str:
    match node:
        case ast.MatchAs(None, None):
            return "_"
        case ast.MatchAs(None, str(name)):
            if name in scope.names.constructors or (scope.names.uses and name[0].isupper()):
                raise Outside(node, f"poly could take `{name}` for a constant, not a new name", "choose another name")
            return scope.bind(name, node, type_of(scope.names, annotation) if annotation else UNKNOWN)
        case ast.MatchSingleton(bool(value)):
            return scope.mark(node, str(value).lower())
        case ast.MatchValue(value):
            return constant(scope, value)
    raise Outside(node, "patterns do not nest in poly", "write a constant, a new name or `_`")
