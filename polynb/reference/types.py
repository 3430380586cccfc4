"""Types, and what the names of one module mean. Values are plain JSON throughout."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.json import Encoder

from polynb.syntax import tree

Value = Any
Data = dict[str, Value]
T = TypeVar("T")


class Taint(NamedTuple):
    """`rank` is the class's place in the list of the module that holds the value. Taints sort in branch order."""

    rank: int = 0
    everyone: bool = False  # Whether every principal owns it. `owners` is then empty.
    owners: tuple[str, ...] = ()


class Tainted:
    """A Content or Items value in the flow search, if its taint is not the lowest. No expression can tell."""

    __slots__ = ("taint", "value")

    def __init__(self, value: Value, taint: Taint) -> None:
        self.value, self.taint = value, taint

    def __eq__(self, other: object) -> bool:
        return bool(self.value == (other.value if isinstance(other, Tainted) else other))

    def __getitem__(self, part: str) -> Value:
        return self.value[part]


# Canonical JSON: equal values have equal bytes, which sort as their text does. Only `encode` tells taints apart.
encode = Encoder(order="sorted", enc_hook=lambda held: [held.value, held.taint]).encode
encode_plain = Encoder(order="sorted", enc_hook=lambda held: held.value).encode


class Range(Struct, frozen=True):
    low: int
    high: int

    def holds(self, value: Value) -> bool:
        return type(value) is int and self.low <= value <= self.high


class Builtin(Struct, frozen=True):
    name: str
    classes: tuple[type, ...]

    def holds(self, value: Value) -> bool:
        return type(value) in self.classes


class Ref(Struct, frozen=True):
    machine: str

    def holds(self, value: Value) -> bool:
        return value is None or type(value) is str


def _all_hold(types: dict[str, Type], value: Data) -> bool:
    for name, kind in types.items():  # noqa: SIM110 - `all` over a generator takes three times as long
        if not kind.holds(value[name]):
            return False
    return True


class Union(Struct, frozen=True):
    """An enum is a union whose payloads are all empty."""

    variants: dict[str, dict[str, Type]]

    def holds(self, value: Value) -> bool:
        if type(value) is dict:
            return _all_hold(self.variants[value["$"]], value)
        return type(value) is str and value in self.variants


class Record(Struct, frozen=True):
    fields: dict[str, Type]

    def holds(self, value: Value) -> bool:
        if type(value) is not dict or value.keys() != self.fields.keys():
            return False
        return _all_hold(self.fields, value)


class Map(Struct, frozen=True):
    """A list when its key is a range, and a dict when it is an enum."""

    key: Range | Union
    value: Type

    def holds(self, value: Value) -> bool:
        return all(map(self.value.holds, value if type(value) is list else value.values()))

    @property
    def keys(self) -> Sequence[Value]:
        return range(self.key.high + 1) if isinstance(self.key, Range) else list(self.key.variants)


Type = Range | Builtin | Ref | Union | Record | Map

BOOL = Builtin("bool", (bool,))
INT = Builtin("int", (int,))
STRING = Builtin("string", (str,))
CONF = Builtin("Conf", (int,))
PRINCIPAL = Builtin("Principal", (str, type(None)))
CONTENT = Builtin("Content", (str, type(None), Tainted))
KEY = Builtin("Key", (str, type(None)))
ITEMS = Builtin("Items", (dict, type(None), Tainted))
NOTHING = Builtin("none", (type(None),))  # A `none` that stands where no type is expected.
TRI = Union({"True": {}, "False": {}, "Unknown": {}})


class Slot(Struct, frozen=True):
    """A field or a parameter. `domain` is its check clause."""

    type: Type
    domain: Sequence[Value] | None
    strict: bool

    def admits(self, value: Value) -> bool:
        return self.type.holds(value) and (self.domain is None or not self.strict or value in self.domain)

    def comparisons(self) -> list[tuple[str, int]]:
        """Those that decide whether it admits an integer."""
        found = [(">=", self.type.low), ("<=", self.type.high)] if isinstance(self.type, Range) else []
        if self.domain is None or not self.strict:
            return found
        if isinstance(self.domain, range):
            return [*found, (">=", self.domain[0]), ("<=", self.domain[-1])]
        return [*found, *(("==", value) for value in self.domain)]


Slots = dict[str, Slot]


def places(types: Iterable[Type]) -> Counter[Builtin | Ref]:
    """How many values of each built-in or address type these types hold together."""
    found: Counter[Builtin | Ref] = Counter()
    for kind in types:
        match kind:
            case Builtin() | Ref():
                found[kind] += 1
            case Record(fields):
                found += places(fields.values())
            case Union(variants):
                found += places({name: slot for slots in variants.values() for name, slot in slots.items()}.values())
            case Map():
                found.update({leaf: count * len(kind.keys) for leaf, count in places([kind.value]).items()})
    return found


def joined(left: Type, right: Type) -> Type:
    """The type of a list's entries, when it holds values of both these types."""
    if isinstance(left, Range) and isinstance(right, Range):
        return Range(min(left.low, right.low), max(left.high, right.high))
    if isinstance(left, Map) and isinstance(right, Map):
        return Map(left.key, joined(left.value, right.value))
    return right if left is NOTHING or right is INT else left


def least(kind: Type) -> Value:
    """The first value of a type, for a pattern's binder that an escaped value leaves with nothing to read."""
    match kind:
        case Range(low):
            return low
        case Record(fields):
            return {name: least(slot) for name, slot in fields.items()}
        case Union(variants):
            name, slots = next(iter(variants.items()))
            return {"$": name} | least(Record(slots)) if slots else name
        case Map(Range()):
            return [least(kind.value) for _ in kind.keys]
        case Map():
            return {key: least(kind.value) for key in kind.keys}
    return False if kind is BOOL else None


def only(kind: type[T], nodes: Iterable[object]) -> list[T]:
    return [node for node in nodes if isinstance(node, kind)]


def constant(node: tree.Constant) -> Value:
    return node.parts[-1].text if isinstance(node, tree.Dotted) else node.value


class Channel(Struct, frozen=True):
    """`bound` gives the application's action for each of the conversation's messages."""

    name: str
    kind: str
    application: str  # Qualified, as is `conversation`.
    conversation: str
    starts: str
    bound: dict[str, str]
    principal: str | None  # The claims field of `principal from`.
    audience: str | None

    @property
    def receipts(self) -> list[str]:
        return [action for message, action in self.bound.items() if message != "Message"]


class Names:
    """The types and machines that one module can name. `modules` holds every module of the program.

    `channel` is set in the module of a channel's conversation.
    """

    def __init__(self, module: tree.Module, modules: Mapping[str, Names], channel: Channel | None = None) -> None:
        self.channel = channel
        self.name = module.name.text
        self.declarations = module.declarations
        self.modules = modules
        self.machines = {machine.name.text: machine for machine in only(tree.Machine, module.declarations)}
        self._definitions = {node.name.text: node for node in module.declarations if isinstance(node, tree.TypeDef)}
        self.audience = Union({c.text: {} for line in only(tree.Audiences, self.declarations) for c in line.classes})
        builtins = {kind.name: kind for kind in (BOOL, INT, STRING, CONF, PRINCIPAL, CONTENT, KEY, ITEMS)}
        self._builtins: dict[str, Type] = {**builtins, "Tri": TRI, "Audience": self.audience}
        self._defined: dict[str, Type] = {}

    def type(self, node: tree.Type) -> Type:
        match node:
            case tree.Range(low, high):
                return Range(low, high)
            case tree.RefType(machine):
                return Ref(self.qualify(machine.text))
            case tree.MapType(key, value):
                return Map(expect(self.type(key), Range | Union), self.type(value))
        kind: Type = expect(self.named(node.text), Type)
        return kind

    def named(self, dotted: str) -> Type | None:
        module, _, name = dotted.rpartition(".")
        if module:
            return self.modules[module].named(name) if module in self.modules else None
        if name not in self._definitions:
            return self._builtins.get(name)
        if name not in self._defined:
            self._defined[name] = self._define(self._definitions[name])
        return self._defined[name]

    def _define(self, node: tree.TypeDef) -> Type:
        match node:
            case tree.EnumDef(_, members):
                return Union({member.text: {} for member in members})
            case tree.UnionDef(_, variants):
                return Union({variant.name.text: self._fields(variant.slots) for variant in variants})
        return Record(self._fields(node.slots))

    def _fields(self, slots: Iterable[tree.Slot]) -> dict[str, Type]:
        return {slot.name.text: self.type(slot.type) for slot in slots}

    def owner(self, constructor: str, payload: Iterable[str] = ()) -> Union:
        """The type of a constructor that stands where no type is expected. This module's own come first."""
        unions = (kind for names in (self, *self.modules.values()) for kind in names._unions())
        return next(u for u in unions if constructor in u.variants and u.variants[constructor].keys() == set(payload))

    def _unions(self) -> Iterator[Union]:
        yield from only(Union, map(self.named, self._definitions))
        yield from (TRI, self.audience)

    def slots(self, nodes: Iterable[tree.Param | tree.Field]) -> Slots:
        return {node.name.text: self._slot(self.type(node.type), node.narrowing) for node in nodes}

    @staticmethod
    def _slot(kind: Type, check: tree.Narrowing | None) -> Slot:
        if check is None:
            return Slot(kind, None, strict=False)
        if isinstance(check.domain, tree.Range):
            return Slot(kind, range(check.domain.low, check.domain.high + 1), check.mode != "disclosed")
        return Slot(kind, tuple(dict.fromkeys(map(constant, check.domain))), check.mode != "disclosed")

    def qualify(self, machine: str) -> str:
        return machine if "." in machine else f"{self.name}.{machine}"

    def short(self, qualified_machine: str) -> str:
        """How a finding names a machine."""
        module, _, machine = qualified_machine.rpartition(".")
        channel = self.modules[module].channel
        return f"{channel.name}.{machine}" if channel else machine

    def action(self, qualified_machine: str, action: str) -> Slots | None:
        """The parameters of an action of any machine, typed in that machine's own module."""
        module, _, machine = qualified_machine.rpartition(".")
        names = self.modules[module]
        declared = only(tree.Action, names.machines[machine].members)
        return next((names.slots(node.params) for node in declared if node.name.text == action), None)


def expect(found: object, wanted: Any) -> Any:
    """`found`, which the static rules promise to be a `wanted`."""
    if not isinstance(found, wanted):
        raise TypeError(f"the program breaks a static rule: expected {wanted}, found {found!r}")
    return found
