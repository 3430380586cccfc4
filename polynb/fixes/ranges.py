"""Which writes to a field may leave which written range, going by the declared types alone."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Literal, NamedTuple

from polynb.compiler.expressions.arithmetic import interval
from polynb.fixes.hoisting import Arm, Hoister, Route, name, number, routes_in
from polynb.fixes.names import bound_by
from polynb.model.types import Range, Value
from polynb.project.document import NOWHERE
from polynb.syntax import tree

Side = Literal["low", "high"]
# None where nothing is known, such as for a literal, whose parts may be outside their types.
_Known = tree.Type | None
_Scope = Mapping[str, _Known]


class Risk(NamedTuple):
    """Once `arms` fit, `value` may pass one side of `bounds` in the write that `route` ends at."""

    action: str
    route: Route
    arms: tuple[Arm, ...]
    value: tree.Expr
    bounds: tree.Range
    side: Side
    extreme: int | None  # how far it can go


class Ranges:
    def __init__(self, root: tree.Module, machine: tree.Machine, constructors: Sequence[tuple[str, str]]) -> None:
        self._machine, self._constructors = machine, constructors
        self._types = {each.name.text: each for each in root.declarations if isinstance(each, tree.TypeDef)}
        self._fields = {field.name.text: field.type for field in machine.fields}
        self._last_turns: dict[int, int | None] = {}
        self._taken: Set[str] = {each for _, each in constructors}
        self.hoister = Hoister(self._taken, lambda loop: self._last_turns[id(loop)])

    def risks(self, field: str) -> Iterator[Risk]:
        for handler in (each for each in self._machine.members if isinstance(each, tree.Handler)):
            for route in routes_in(handler.body):
                write, wanted = route[-1].statement, self._fields[field]
                if isinstance(write, tree.Write | tree.WriteEntry) and write.field.text == field:
                    if isinstance(write, tree.WriteEntry) and isinstance(wanted, tree.MapType):
                        wanted = wanted.value
                    scope = self._scope(handler, route)
                    yield from (
                        Risk(handler.action.text, route, *each) for each in self._of(write.value, wanted, scope)
                    )

    def held(self, type_: tree.Type, value: Value) -> Iterator[tuple[tree.Range, int]]:
        """Each integer in a value of a state, with the range that it should lie in."""
        if isinstance(type_, tree.Range):
            yield type_, value
        elif isinstance(type_, tree.MapType):
            for entry in value.values() if isinstance(value, dict) else value:
                yield from self.held(type_.value, entry)
        elif isinstance(value, dict):
            for slot in self._slots(type_, value.get("$")):
                yield from self.held(slot.type, value[slot.name.text])

    def _definition(self, type_: _Known) -> tree.TypeDef | None:
        return self._types.get(type_.text) if isinstance(type_, tree.Dotted) else None

    def _slots(self, type_: _Known, constructor: str | None = None) -> tuple[tree.Slot, ...]:
        found = self._definition(type_)
        if isinstance(found, tree.UnionDef):
            return next((each.slots for each in found.variants if each.name.text == constructor), ())
        return found.slots if isinstance(found, tree.RecordDef | tree.ClaimsDef) else ()

    def _slot(self, type_: _Known, slot: tree.Name, constructor: str | None = None) -> _Known:
        return next((each.type for each in self._slots(type_, constructor) if each.name.text == slot.text), None)

    def _scope(self, handler: tree.Handler, route: Route) -> _Scope:
        actions = (each for each in self._machine.members if isinstance(each, tree.Action))
        params = next(each.params for each in actions if each.name.text == handler.action.text)
        scope: dict[str, _Known] = {**self._fields, **{each.name.text: each.type for each in params}}
        if handler.caller:
            scope[handler.caller.name.text] = tree.Dotted((handler.caller.claims,), span=NOWHERE)
        for depth, (body, position) in enumerate(route):
            for each in body.statements[:position]:
                known = self._type(each.value, scope) if isinstance(each, tree.Let) else None
                scope.update(dict.fromkeys(bound_by(each), known))
            match body.statements[position]:
                case tree.For() as loop:
                    end = self._type(loop.last, scope)
                    last = self._last_turns[id(loop)] = end.high if isinstance(end, tree.Range) else None
                    scope[loop.name.text] = None if last is None else _range(loop.first.value, last)
                case tree.Match(value, cases):
                    case = next(each for each in cases if each.body is route[depth + 1].body)
                    matched, constructor = self._type(value, scope), case.constructor.parts[-1].text
                    for part in case.parts:
                        if binder := self.hoister.binder(part):
                            scope[binder] = self._slot(matched, part.name, constructor)
        return scope

    def _type(self, value: tree.Expr, scope: _Scope) -> _Known:
        match value:
            case tree.Int(exactly):
                return _range(exactly, exactly)
            case tree.Name(text):
                return scope.get(text)
            case tree.Attribute(tree.Name("pre"), field):
                return self._fields.get(field.text)
            case tree.Attribute(base, slot):
                return self._slot(self._type(base, scope), slot)
            case tree.Index(base):
                return found.value if isinstance(found := self._type(base, scope), tree.MapType) else None
            case tree.Negate(operand):
                return self._type(tree.Arithmetic((number(0), operand), ("-",), span=NOWHERE), scope)
            case tree.Arithmetic(operands, operators):
                types = [self._type(each, scope) for each in operands]
                ranges = [Range(each.low, each.high) for each in types if isinstance(each, tree.Range)]
                if len(ranges) == len(types):
                    result = ranges[0]
                    for operator, right in zip(operators, ranges[1:], strict=True):
                        result = interval(operator, result, right)
                    return _range(result.low, result.high)
        return None

    def _of(
        self, value: tree.Expr, wanted: tree.Type, scope: _Scope, arms: tuple[Arm, ...] = ()
    ) -> Iterator[tuple[tuple[Arm, ...], tree.Expr, tree.Range, Side, int | None]]:
        known = self._type(value, scope)
        if isinstance(wanted, tree.Range):
            low, high = (known.low, known.high) if isinstance(known, tree.Range) else (None, None)
            if low is None or low < wanted.low:
                yield arms, value, wanted, "low", low
            if high is None or high > wanted.high:
                yield arms, value, wanted, "high", high
        elif isinstance(wanted, tree.MapType):
            for entry in self._entries(value, wanted):
                yield from self._of(entry, wanted.value, scope, arms)
        elif known is not None:  # a record or a union that is already of its type
            return
        elif isinstance(value, tree.Construct | tree.BraceLiteral):
            constructor = value.constructor.parts[-1].text if isinstance(value, tree.Construct) else None
            for slot, part in _parts(value):
                if type_ := self._slot(wanted, slot, constructor):
                    yield from self._of(part, type_, scope, arms)
        elif not isinstance(union := self._definition(wanted), tree.UnionDef):
            for each in self._slots(wanted):
                yield from self._of(tree.Attribute(value, each.name, span=NOWHERE), each.type, scope, arms)
        elif not _is_constructor(value, scope):
            for arm, binder, type_ in self._opened(value, union):
                yield from self._of(binder, type_, {**scope, binder.text: None}, (*arms, arm))

    def _entries(self, value: tree.Expr, wanted: tree.MapType) -> list[tree.Expr]:
        if isinstance(value, tree.ListLiteral):
            return list(value.items)
        if isinstance(value, tree.BraceLiteral):
            return [pair.value for pair in value.pairs]
        keys: list[tree.Expr] = [*map(number, range(wanted.key.high + 1))] if isinstance(wanted.key, tree.Range) else []
        if isinstance(wanted.key, tree.Dotted):
            enum = wanted.key.text
            keys += [name(f"{enum}.{each}") for type_, each in self._constructors if type_ == enum]
        return [tree.Index(value, key, span=NOWHERE) for key in keys]

    def _opened(self, value: tree.Expr, union: tree.UnionDef) -> Iterator[tuple[Arm, tree.Name, tree.Type]]:
        """A payload is read only by a `match`, so this makes one up for each."""
        nothing = tree.Body((), span=NOWHERE)
        heads = [tree.Dotted((each.name,), span=NOWHERE) for each in union.variants]
        for variant, head in zip(union.variants, heads, strict=True):
            others = [tree.Case(each, (), nothing, span=NOWHERE) for each in heads if each is not head]
            for slot in variant.slots:
                binder = name(slot.name.text + "_" * (slot.name.text in self._taken))
                part = tree.Part(slot.name, tree.Dotted((binder,), span=NOWHERE), span=NOWHERE)
                case = tree.Case(head, (part,), nothing, span=NOWHERE)
                yield Arm(value, (case, *others), case), binder, slot.type


def _range(low: int, high: int) -> tree.Range:
    return tree.Range(low, high, span=NOWHERE)


def _parts(literal: tree.Construct | tree.BraceLiteral) -> list[tuple[tree.Name, tree.Expr]]:
    if isinstance(literal, tree.Construct):
        return [(each.name, each.value) for each in literal.fields]
    return [(each.key, each.value) for each in literal.pairs if isinstance(each.key, tree.Name)]


def _is_constructor(value: tree.Expr, scope: _Scope) -> bool:
    while isinstance(value, tree.Attribute):
        value = value.base
    return isinstance(value, tree.Name) and value.text not in scope
