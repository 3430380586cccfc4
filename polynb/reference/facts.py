"""Turns the conditions of a policy into pieces over a proposal's facts."""

import operator
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from polynb.reference.expressions import (
    CONSTANTS,
    OPERATORS,
    Expressions,
    Run,
    Scope,
    Typed,
    attributes,
    constructor_of,
    fixed,
    literal,
    nearest,
    premises,
)
from polynb.reference.policy_values import UNKNOWN, Condition, Fact, Piece, applied, both, chained, either, leaf, strict
from polynb.reference.types import BOOL, CONF, INT, STRING, Map, Names, Record, Type, Value, expect, only
from polynb.syntax import tree

ROOTS = ("proposal", "effect", "send", "step", "lineage")
CLAIMS = ("step.claims", "lineage.origin")
NUMBERS = ("effect.items.count", "effect.items.age")
AGES = frozenset({"age(step.claims)", "statusAge(step.claims)"})


class ProgramNames(Names):
    """What a policy's module can name. It speaks of machines that it does not `use`, and so of their types."""

    def named(self, dotted: str) -> Type | None:
        found = (names.named(dotted) for names in self.modules.values())
        return super().named(dotted) or next(filter(None, found), None)


def _piece(operand: Typed) -> Piece:
    piece: Piece = expect(operand.run, Piece)
    return piece


def _negation(operand: Piece) -> Piece:
    return applied(strict(operator.not_), operand)


def _entry(entries: Value, key: Value) -> Value:
    return entries[nearest(key, entries) if type(entries) is list else key]


def _inside(whole: Piece, key: str | int) -> Piece:
    if isinstance(whole, Fact):
        return Fact(whole.key, (*whole.within, key))
    return applied(strict(lambda entries: _entry(entries, key)), whole)


class Conditions(Expressions):
    """Compiles the conditions of one policy. Each expression that it compiles runs as a `Piece`."""

    def __init__(self, names: Names, policy: tree.Policy) -> None:
        super().__init__(names, None)
        self._constants = {node.name.text: node for node in only(tree.Var, policy.entries)}
        self._values: dict[str, Typed] = {}
        self._reads: list[str] = []
        self._kinds: set[str] = set()

    def condition(self, node: tree.Expr) -> Condition:
        self._kinds = set()
        return Condition(self._operand(node), self._kinds)

    def compile(self, node: tree.Expr, scope: Scope, wanted: Type | None = None) -> Typed:
        before = len(self._reads)
        if isinstance(node, tree.Decimal) or (wanted is CONF and literal(node) is not None):
            run, kind = fixed(literal(node, CONF), CONF)
        elif isinstance(node, tree.Call) and node.function.text in ("age", "statusAge"):
            run, kind = self._fact(f"{node.function.text}(step.claims)"), INT
        elif isinstance(node, tree.Negate) and literal(node) is None:
            run, kind = applied(strict(operator.neg), self._operand(node.operand)), INT
        else:
            run, kind = super().compile(node, scope, wanted)
        return Typed(run if isinstance(run, Piece) else leaf(run, self._reads[before:]), kind)

    def _operand(self, node: tree.Expr) -> Piece:
        return _piece(self.compile(node, CONSTANTS))

    def _condition(self, node: tree.Expr, scope: Scope) -> Run:
        match node:
            case tree.Not(operand):
                return _negation(self._operand(operand))
            case tree.And(operands) | tree.Or(operands):
                first, *rest = map(self._operand, operands)
                return chained(first, [(both if isinstance(node, tree.And) else either, each) for each in rest])
            case tree.Implies():
                conditions, conclusion = premises(node)
                first, *rest = [_negation(self._operand(premise)) for premise in conditions]
                return chained(first, [(either, each) for each in [*rest, self._operand(conclusion)]])
            case tree.Compare(left, sign, right):
                first, second = self._alike_pieces([left, right])
                if sign == "==":
                    self._note_kinds(first, [second])
                    self._note_kinds(second, [first])
                return chained(first, [(strict(OPERATORS[sign]), second)])
            case tree.In(value, options):
                return self._among(*self._alike_pieces([value, *options]))
            case tree.Is(value, constructors):
                named = {constructor.parts[-1].text for constructor in constructors}
                return applied(strict(lambda found: constructor_of(found) in named), self._operand(value))
            case tree.Has(value, tree.String(label)):
                return applied(strict(lambda labels: label in labels), self._operand(value))
            case tree.Call(tree.Name("unknown"), args):
                return applied(partial(operator.is_, UNKNOWN), self._operand(args[0].value))
        raise TypeError(f"the program breaks a static rule: a policy cannot evaluate {type(node).__name__}")

    def _alike_pieces(self, nodes: Sequence[tree.Expr]) -> list[Piece]:
        """A whole number beside a confidence counts in thousandths too."""
        operands = self._alike(nodes, CONSTANTS)
        scaled = any(operand.type is CONF for operand in operands)
        thousandths = strict(lambda number: 1000 * number)
        return [applied(thousandths, _piece(o)) if scaled and o.type is not CONF else _piece(o) for o in operands]

    def _among(self, item: Piece, *options: Piece) -> Piece:
        """Unknown if any option is, even where another one fits."""
        self._note_kinds(item, options)
        constants = [option.value({}) for option in options if not option.reads]
        tests = [chained(item, [(strict(operator.eq), option)]) for option in options if option.reads]
        return chained(applied(strict(constants.__contains__), item), [(strict(operator.or_), test) for test in tests])

    def _note_kinds(self, subject: Piece, others: Sequence[Piece]) -> None:
        if isinstance(subject, Fact) and subject.key == "effect.kind":
            self._kinds.update(other.value({}) for other in others if not other.reads)

    def _arithmetic(self, node: tree.Arithmetic, scope: Scope) -> Typed:
        first, *rest = map(self._operand, node.operands)
        joins = [strict(OPERATORS[sign]) for sign in node.operators]
        return Typed(chained(first, zip(joins, rest, strict=True)), INT)

    def _index(self, base: Typed, index: tree.Expr, scope: Scope) -> Typed:
        kind: Map = expect(base.type, Map)
        key = _piece(self.compile(index, scope, kind.key))
        if key.reads or not kind.key.holds(key.value({})):
            return Typed(chained(_piece(base), [(strict(_entry), key)]), kind.value)
        return Typed(_inside(_piece(base), key.value({})), kind.value)

    def _part(self, whole: Typed, part: str) -> Typed:
        if isinstance(whole.run, Piece) and isinstance(whole.type, Record):
            return Typed(_inside(whole.run, part), whole.type.fields[part])
        return super()._part(whole, part)

    def _variable(self, name: str, scope: Scope) -> Typed | None:
        if node := self._constants.pop(name, None):  # So within its own value, the name is a constructor's.
            kind = self.names.type(node.type)
            self._values[name] = fixed(self.constant(node.value, kind), kind)
        return self._values.get(name)

    def _attribute(self, node: tree.Attribute, scope: Scope, wanted: Type | None) -> Typed:
        root, path = attributes(node)
        match root:
            case tree.Call(tree.Name("machine"), args):
                return self._field(self.constant(args[0].value, STRING), path)
            case tree.Call(tree.Name("decision"), args):
                return self._decided(self.constant(args[0].value, STRING), path)
            case tree.Name(text) if text in ROOTS:
                key = ".".join([text, *path])
                return Typed(self._fact(key), self._type_of(key))
        return super()._attribute(node, scope, wanted)

    def _fact(self, key: str, within: Sequence[str] = (), absent: Value = UNKNOWN) -> Fact:
        self._reads.append(key)
        return Fact(key, tuple(within), absent)

    def _type_of(self, key: str) -> Type:
        whole, _, field = key.rpartition(".")
        if whole not in CLAIMS:
            return INT if key in NUMBERS else STRING
        return next(names.type(node) for names, node in claims_fields(self.names.modules, field))

    def _field(self, machine: str, path: Sequence[str]) -> Typed:
        module, _, name = machine.rpartition(".")
        names = self.names.modules[module]
        fields = names.slots(names.machines[name].fields)
        value = Typed(self._fact(f'machine("{machine}").{path[0]}'), fields[path[0]].type)
        for part in path[1:]:
            value = self._part(value, part)
        return value

    def _decided(self, decision: str, path: Sequence[str]) -> Typed:
        first, *within = path
        key = f'decision("{decision}").{first}'
        if first == "taken":
            return Typed(self._fact(key, absent=False), BOOL)
        if first in ("model", "calibration"):
            return Typed(self._fact(f"{key}.{within[0]}"), STRING)
        kinds = (_type_within(names.type(node), within) for names, node in answers(self.names.modules, decision))
        return Typed(self._fact(key, within), next(filter(None, kinds)) if first == "answer" else CONF)


def claims_fields(modules: Mapping[str, Names], field: str) -> Iterator[tuple[Names, tree.Type]]:
    """The type of this field in each claims type that has it, with the module that writes it."""
    for names in modules.values():
        for claims in only(tree.ClaimsDef, names.declarations):
            yield from ((names, slot.type) for slot in claims.slots if slot.name.text == field)


def answers(modules: Mapping[str, Names], decision: str) -> Iterator[tuple[Names, tree.Type]]:
    """The answer's type in each decision of this name, with the module that writes it."""
    for names in modules.values():
        for machine in names.machines.values():
            yield from (
                (names, node.answer) for node in only(tree.Decision, machine.members) if node.name.text == decision
            )


def _type_within(kind: Type | None, path: Sequence[str]) -> Type | None:
    for part in path:
        kind = kind.fields.get(part) if isinstance(kind, Record) else None
    return kind
