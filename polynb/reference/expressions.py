"""Turns expressions into closures over a `Frame`, and notes how each parameter is used on the way."""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from polynb.reference.types import (
    BOOL,
    CONF,
    INT,
    ITEMS,
    NOTHING,
    STRING,
    Data,
    Map,
    Names,
    Range,
    Record,
    Ref,
    Slots,
    Type,
    Union,
    Value,
    expect,
    joined,
    only,
    places,
)
from polynb.syntax import tree


class Frame(Struct, gc=False):
    """One step: what it reads, and what it has done so far. `post` stays None unless it is accepted."""

    state: Data
    action: str = ""
    data: Data = {}
    claims: Value = None
    address: str = "self"
    locals: dict[object, Value] = {}
    writes: Data = {}
    intents: list[Data] = []
    undeliverable: tuple[str, ...] = ()
    posted: tuple[tuple[str, str, Data], ...] = ()  # The machine, action and data of each send and detached spawn.
    reason: str | None = None
    post: Value = None


Run = Callable[[Frame], Value]
Parameter = tuple[str, str]  # The action's name, and the parameter's.


class Typed(NamedTuple):
    run: Run
    type: Type


class Scope(Struct, frozen=True):
    """The parameters of `actions` are visible, nearest first. `judging` marks a guard or a property of steps."""

    locals: dict[str, Typed] = {}
    actions: tuple[str, ...] = ()
    judging: bool = False
    fields: bool = True

    def bind(self, name: str, local: Typed) -> "Scope":
        return replace(self, locals={**self.locals, name: local})


CONSTANTS = Scope(fields=False)


class Usage:
    """What a machine's text does with its inputs. The values that it is offered follow from this."""

    def __init__(self) -> None:
        self.comparisons: dict[Parameter, list[tuple[str, int]]] = defaultdict(list)
        self.kept_whole: set[Parameter] = set()
        self.emitted_as: dict[Parameter, set[tuple[str, str]]] = defaultdict(set)
        self.payloads_tested: dict[tuple[str, str], list[Value]] = defaultdict(list)
        self.claims_read: set[tuple[str, str | None]] = set()  # By action and field; None is every field.
        self.compares_items = False
        self.fields_read: set[str] = set()  # Of the state before the step, by whatever is being compiled.
        self.counted: set[Parameter | None] = set()  # Whose `.count` a handler or guard reads. None is no parameter.
        self.passed_on: set[Parameter] = set()  # Those that it uses otherwise, bare arguments of effects aside.

    def note_use(self, parameter: Parameter, part: str | None) -> None:
        self.kept_whole.add(parameter)
        if part is None:
            self.passed_on.add(parameter)


def divide(left: int, right: int) -> int:
    quotient = abs(left) // abs(right) if right else 0
    return quotient if (left < 0) == (right < 0) else -quotient


def remainder(left: int, right: int) -> int:
    return left - right * divide(left, right) if right else 0


OPERATORS: dict[str, Callable[[Value, Value], Value]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "/": divide, "%": remainder,
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip
MIRRORED = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}


def read_claims(frame: Frame) -> Value:
    return frame.claims


def literal(node: tree.Expr, wanted: Type | None = None) -> int | None:
    """The value of a number or a negated number, in thousandths where a Conf is wanted."""
    sign, node = (-1, node.operand) if isinstance(node, tree.Negate) else (1, node)
    if isinstance(node, tree.Decimal):
        return sign * node.thousandths
    return sign * node.value * (1000 if wanted is CONF else 1) if isinstance(node, tree.Int) else None


def conjuncts(node: tree.Expr) -> list[tree.Expr]:
    return [part for operand in node.operands for part in conjuncts(operand)] if isinstance(node, tree.And) else [node]


def premises(node: tree.Expr) -> tuple[list[tree.Expr], tree.Expr]:
    """`a implies b implies c` as `([a, b], c)`."""
    found = []
    while isinstance(node, tree.Implies):
        found.append(node.premise)
        node = node.conclusion
    return found, node


def attributes(node: tree.Expr) -> tuple[tree.Expr, list[str]]:
    """`a.b.c` as `(a, ["b", "c"])`."""
    path: list[str] = []
    while isinstance(node, tree.Attribute):
        path.insert(0, node.name.text)
        node = node.base
    return node, path


def by_parameter(args: Sequence[tree.Argument], params: Slots) -> dict[str, tree.Expr]:
    """The arguments that are given, in the order of the parameters."""
    given = {arg.name.text if arg.name else name: arg.value for arg, name in zip(args, params, strict=False)}
    return {name: given[name] for name in params if name in given}


def every(tests: Sequence[Run]) -> Run:
    def run(frame: Frame) -> bool:
        for test in tests:  # noqa: SIM110 - `all` over a generator takes three times as long
            if not test(frame):
                return False
        return True

    return tests[0] if len(tests) == 1 else run


def some(tests: Sequence[Run]) -> Run:
    def run(frame: Frame) -> bool:
        for test in tests:  # noqa: SIM110
            if test(frame):
                return True
        return False

    return run


def nearest(key: int, entries: Sequence[Value]) -> int:
    return key if 0 <= key < len(entries) else 0 if key < 0 else len(entries) - 1


def fixed(value: Value, kind: Type) -> Typed:
    return Typed(lambda _: value, kind)


def interval(left: Type, sign: str, right: Type) -> Type:
    """The static range of `left sign right`, which decides the keys that an indexed tag can have."""
    if not (isinstance(left, Range) and isinstance(right, Range)):
        return INT
    if sign == "%":
        most = max(abs(right.low), abs(right.high)) - 1
        if right.low == right.high and divide(left.low, right.low) == divide(left.high, right.low):
            return Range(remainder(left.low, right.low), remainder(left.high, right.low))
        return Range(min(0, max(left.low, -most)), max(0, min(left.high, most)))
    corners = [OPERATORS[sign](a, b) for a in (left.low, left.high) for b in (right.low, right.high)]
    return Range(min(corners), max(corners))


class Expressions:
    """Compiles the expressions of one machine, or those of a module that stand in none."""

    def __init__(self, names: Names, machine: tree.Machine | None) -> None:
        name, fields, members = (machine.name.text, machine.fields, machine.members) if machine else ("", (), ())
        self.names = names
        self.machine = names.qualify(name)
        self.fields = names.slots(fields)
        self.actions = {node.name.text: names.slots(node.params) for node in only(tree.Action, members)}
        self.effects = {node.name.text: names.slots(node.params) for node in only(tree.Effect, members)}
        self.usage = Usage()

    def constant(self, node: tree.Expr, wanted: Type) -> Value:
        return self.compile(node, CONSTANTS, wanted).run(Frame({}))

    def compile(self, node: tree.Expr, scope: Scope, wanted: Type | None = None) -> Typed:
        if (number := literal(node, wanted)) is not None:
            return fixed(number, Range(number, number))
        match node:
            case tree.String(value):
                return fixed(value, STRING)
            case tree.Bool(truth):
                return fixed(truth, BOOL)
            case tree.Name(text):
                return self._name(text, scope, wanted)
            case tree.Attribute():
                return self._attribute(node, scope, wanted)
            case tree.Index(base, index):
                return self._index(self.compile(base, scope), expect(index, tree.Expr), scope)
            case tree.ListLiteral() | tree.BraceLiteral() | tree.Construct():
                return self._compound(node, scope, wanted)
            case tree.Negate(operand):
                negated, kind = self.compile(operand, scope)
                return Typed(lambda frame: -negated(frame), interval(Range(0, 0), "-", kind))
            case tree.Arithmetic():
                return self._arithmetic(node, scope)
        return Typed(self._condition(node, scope), BOOL)

    def _condition(self, node: tree.Expr, scope: Scope) -> Run:
        if (named := self._action_test(node, scope)) is not None:
            return lambda frame: frame.action in named
        match node:
            case tree.Not(operand):
                test = self.compile(operand, scope).run
                return lambda frame: not test(frame)
            case tree.And(operands):
                return every(self.in_turn(operands, scope))
            case tree.Or(operands):
                return some([self.compile(operand, scope).run for operand in operands])
            case tree.Implies():
                conditions, conclusion = premises(node)
                *tests, follows = self.in_turn([*conditions, conclusion], scope)
                applies = every(tests)
                return lambda frame: not applies(frame) or follows(frame)
            case tree.Compare():
                return self._compare(node, scope)
            case tree.In(value, options):
                item, *choices = self._compared([value, *options], scope)
                return lambda frame: item(frame) in [choice(frame) for choice in choices]
            case tree.Is(value, constructors):
                return self._is(value, {constructor.parts[-1].text for constructor in constructors}, scope)
            case tree.Call(tree.Name("emits"), args):
                return self.emits(expect(args[0].value, tree.Name).text, args[1:])
            case tree.Call(tree.Name("rejected"), args):
                reason = self.constant(args[0].value, STRING)
                return lambda frame: frame.reason == reason
        raise TypeError(f"the program breaks a static rule: a machine cannot evaluate {type(node).__name__}")

    def in_turn(self, nodes: Iterable[tree.Expr], scope: Scope) -> list[Run]:
        """Conditions of which each runs only if those before it held, and so sees the parameters that they reveal."""
        tests = []
        for node in nodes:
            tests.append(self.compile(node, scope).run)
            scope = self.knowing(node, scope)
        return tests

    def knowing(self, node: tree.Expr, scope: Scope) -> Scope:
        """The scope to the right of a true `node`."""
        for part in conjuncts(node):
            if isinstance(part, tree.Compare) and part.operator == "==" and (named := self._action_test(part, scope)):
                scope = replace(scope, actions=tuple(dict.fromkeys([*named, *scope.actions])))
        return scope

    def _action_test(self, node: tree.Expr, scope: Scope) -> set[str] | None:
        """The actions for which `node` is true, if it compares `action` with their names."""
        others: Sequence[tree.Node]
        match node:
            case tree.Compare(tree.Name("action"), "==" | "!=", other):
                others = [other]
            case tree.Compare(other, "==" | "!=", tree.Name("action")):
                others = [other]
            case tree.In(tree.Name("action"), options):
                others = options
            case tree.Is(tree.Name("action"), constructors):
                others = constructors
            case _:
                return None
        named = {other.text if isinstance(other, tree.Name | tree.Dotted) else "" for other in others}
        if not scope.judging or not named <= self.actions.keys():
            return None
        return self.actions.keys() - named if isinstance(node, tree.Compare) and node.operator == "!=" else named

    def parameter(self, node: tree.Expr, scope: Scope) -> Parameter | None:
        """The parameter that `node` is, when it is a bare one."""
        return self._parameter(node.text, scope) if isinstance(node, tree.Name) else None

    def _parameter(self, name: str, scope: Scope) -> Parameter | None:
        owners = [action for action in scope.actions if name in self.actions[action]]
        return (owners[0], name) if owners and name not in scope.locals else None

    def _variable(self, name: str, scope: Scope) -> Typed | None:
        if name in scope.locals:
            return scope.locals[name]
        if parameter := self._parameter(name, scope):
            return Typed(lambda frame: frame.data[name], self.actions[parameter[0]][name].type)
        if scope.fields and name in self.fields:
            return Typed(self.field(name), self.fields[name].type)
        return None

    def field(self, name: str) -> Run:
        """The only way to read the state before a step, since the flow search relies on `fields_read`."""
        self.usage.fields_read.add(name)
        return lambda frame: frame.state[name]

    def _name(self, name: str, scope: Scope, wanted: Type | None, part: str | None = None) -> Typed:
        if variable := self._variable(name, scope):
            if variable.run is read_claims:
                self.usage.claims_read.add((scope.actions[0], part))
            elif parameter := self._parameter(name, scope):
                self.usage.note_use(parameter, part)
            return variable
        if isinstance(wanted, Union) and name in wanted.variants:
            return fixed(name, wanted)
        if name == "none":
            return fixed(None, wanted or NOTHING)
        if name == "self":
            return Typed(lambda frame: frame.address, Ref(self.machine))
        return fixed(name, self.names.owner(name))

    def _attribute(self, node: tree.Attribute, scope: Scope, wanted: Type | None) -> Typed:
        root, path = attributes(node)
        name = root.text if isinstance(root, tree.Name) else None
        if name is None:
            value = self.compile(root, scope)
        elif name == "none" and not (self._variable(name, scope) or self.names.named(name)):
            value = fixed(None, ITEMS)
        elif path[0] in self.fields and ((name == "pre" and scope.fields) or (name == "post" and scope.judging)):
            field = path.pop(0)
            read: Run = self.field(field) if name == "pre" else (lambda frame: frame.post[field])
            value = Typed(read, self.fields[field].type)
        elif (variable := self._variable(name, scope)) and self._has(variable.type, path[0]):
            value = self._name(name, scope, None, part=path[0])
        else:
            kind = self.names.named(".".join([name, *path[:-1]]))
            return fixed(path[-1], kind or wanted or self.names.owner(path[-1]))
        if path and value.type is ITEMS and name != "none":
            self.usage.counted.add(self.parameter(root, scope))
        for part in path:
            value = self._part(value, part)
        return value

    @staticmethod
    def _has(kind: Type, part: str) -> bool:
        return part in kind.fields if isinstance(kind, Record) else kind in (ITEMS, NOTHING) and part == "count"

    def _part(self, whole: Typed, part: str) -> Typed:
        run = whole.run
        if isinstance(whole.type, Record):
            return Typed(lambda frame: run(frame)[part], whole.type.fields[part])
        return Typed(lambda frame: items["count"] if (items := run(frame)) else 0, Range(0, self.item_limit()))

    def item_limit(self) -> int:
        effects = [effect for machine in self.names.machines.values() for effect in only(tree.Effect, machine.members)]
        lines = [line for effect in effects for line in only(tree.RetrieveLine, effect.lines)]
        return max((line.limit.value for line in lines if line.limit), default=1)

    def _index(self, base: Typed, index: tree.Expr, scope: Scope) -> Typed:
        kind: Map = expect(base.type, Map)
        entries, key = base.run, self.compile(index, scope, kind.key).run
        if isinstance(kind.key, Union):
            return Typed(lambda frame: entries(frame)[key(frame)], kind.value)
        if (number := literal(index)) is not None and kind.key.holds(number):
            return Typed(lambda frame: entries(frame)[number], kind.value)
        return Typed(lambda frame: (found := entries(frame))[nearest(key(frame), found)], kind.value)

    def _compound(
        self, node: tree.ListLiteral | tree.BraceLiteral | tree.Construct, scope: Scope, wanted: Type | None
    ) -> Typed:
        """Parts go in declared order, however they are written, so that equal values have equal JSON."""
        if isinstance(node, tree.Construct):
            qualifier, _, name = node.constructor.text.rpartition(".")
            given = {field.name.text: field.value for field in node.fields}
            named = self.names.named(qualifier) or wanted
            union = named if isinstance(named, Union) else self.names.owner(name, given)
            return Typed(self._dict({"$": name}, union.variants[name], given, scope), union)
        if isinstance(node, tree.ListLiteral):
            return self._list(node.items, scope, wanted if isinstance(wanted, Map) else None)
        if isinstance(wanted, Record):
            given = {expect(pair.key, tree.Name).text: pair.value for pair in node.pairs}
            return Typed(self._dict({}, wanted.fields, given, scope), wanted)
        kind: Map = expect(wanted, Map)
        entries = {self.constant(pair.key, kind.key): pair.value for pair in node.pairs}
        if isinstance(kind.key, Range):
            return self._list([entries[key] for key in kind.keys], scope, kind)
        return Typed(self._dict({}, dict.fromkeys(kind.keys, kind.value), entries, scope), kind)

    def _dict(self, start: Data, types: dict[str, Type], given: dict[str, tree.Expr], scope: Scope) -> Run:
        parts = [(name, self.compile(given[name], scope, kind).run) for name, kind in types.items()]
        return lambda frame: start | {name: part(frame) for name, part in parts}

    def _list(self, nodes: Sequence[tree.Expr], scope: Scope, kind: Map | None) -> Typed:
        items = [self.compile(node, scope, kind.value) for node in nodes] if kind else self._alike(nodes, scope)
        if kind is None:
            kind = Map(Range(0, len(items) - 1), reduce(joined, [item.type for item in items]))
        runs = [item.run for item in items]
        return Typed(lambda frame: [run(frame) for run in runs], kind)

    def _arithmetic(self, node: tree.Arithmetic, scope: Scope) -> Typed:
        (first, kind), *others = [self.compile(operand, scope) for operand in node.operands]
        rest = []
        for sign, other in zip(node.operators, others, strict=True):
            kind = interval(kind, sign, other.type)
            rest.append((OPERATORS[sign], other.run))

        def run(frame: Frame) -> Value:
            total = first(frame)
            for apply, operand in rest:
                total = apply(total, operand(frame))
            return total

        return Typed(run, kind)

    def _compare(self, node: tree.Compare, scope: Scope) -> Run:
        sides = [node.left, node.right, node.left]
        for (side, other), sign in zip(pairwise(sides), (node.operator, MIRRORED[node.operator]), strict=True):
            if literal(other) is not None:
                return self._compare_with_number(side, sign, other, scope)
        test, (left, right) = OPERATORS[node.operator], self._compared([node.left, node.right], scope)
        return lambda frame: test(left(frame), right(frame))

    def _compare_with_number(self, side: tree.Expr, sign: str, number: tree.Expr, scope: Scope) -> Run:
        test = OPERATORS[sign]
        if parameter := self.parameter(side, scope):
            action, name = parameter
            bound = self.constant(number, self.actions[action][name].type)
            self.usage.comparisons[parameter].append((sign, bound))
            return lambda frame: test(frame.data[name], bound)
        run, kind = self.compile(side, scope)
        bound = self.constant(number, kind)
        return lambda frame: test(run(frame), bound)

    def _compared(self, nodes: Sequence[tree.Expr], scope: Scope) -> list[Run]:
        operands = self._alike(nodes, scope)
        self.usage.compares_items |= any(ITEMS in places([operand.type]) for operand in operands)
        return [operand.run for operand in operands]

    def _alike(self, nodes: Sequence[tree.Expr], scope: Scope) -> list[Typed]:
        """Expressions of one type, which those that have a type of their own give to the rest."""
        known = {place: self.compile(node, scope) for place, node in enumerate(nodes) if self._has_type(node, scope)}
        if not known:
            lists = (place for place, node in enumerate(nodes) if self._holds_typed(node, scope))
            known = {place: self.compile(nodes[place], scope) for place in lists}
        wanted = reduce(joined, [operand.type for operand in known.values()]) if known else None
        return [known.get(place) or self.compile(node, scope, wanted) for place, node in enumerate(nodes)]

    def _holds_typed(self, node: tree.Expr, scope: Scope) -> bool:
        if isinstance(node, tree.ListLiteral):
            return any(self._holds_typed(item, scope) for item in node.items)
        return self._has_type(node, scope)

    def _has_type(self, node: tree.Expr, scope: Scope) -> bool:
        """Whether `node` has a type of its own, or takes one from where it stands."""
        match node:
            case tree.Name(text):
                return self._variable(text, scope) is not None
            case tree.Construct(constructor):
                return len(constructor.parts) > 1
        return not isinstance(node, tree.ListLiteral | tree.BraceLiteral)

    def _is(self, node: tree.Expr, constructors: set[str], scope: Scope) -> Run:
        run, kind = self.compile(node, scope)
        if isinstance(kind, Union) and not any(kind.variants.values()):
            return lambda frame: run(frame) in constructors
        return lambda frame: constructor_of(run(frame)) in constructors

    def emits(self, effect: str, args: Sequence[tree.Argument]) -> Run:
        params = self.effects[effect]
        payload = {name: self.constant(node, params[name].type) for name, node in by_parameter(args, params).items()}
        for name, value in payload.items():
            self.usage.payloads_tested[effect, name].append(value)
        wanted = payload.items()

        def run(frame: Frame) -> bool:
            for intent in frame.intents:  # noqa: SIM110
                if intent.get("effect") == effect and wanted <= intent["data"].items():
                    return True
            return False

        return run


def constructor_of(value: Value) -> Value:
    return value["$"] if type(value) is dict else value
