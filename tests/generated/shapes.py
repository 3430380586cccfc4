"""Poly's types as the generator sees them: each has its text, its number of values and its constants."""

from __future__ import annotations

from math import prod

from msgspec import Struct

STRINGS = ('"a"', '"b"', '""', '"B c"', '"é✓"', r'"q\"\\"', r'"\n"')


class Bool(Struct, frozen=True):
    text = "bool"
    size = 2

    def constant(self, dice):
        return dice.choice(["false", "true"])


class Range(Struct, frozen=True):
    low: int
    high: int

    @property
    def text(self):
        return f"{self.low}..{self.high}"

    @property
    def size(self):
        return self.high - self.low + 1

    def constant(self, dice):
        return str(dice.randint(self.low, self.high))

    def holds(self, other):
        return isinstance(other, Range) and self.low <= other.low and other.high <= self.high


class Unbounded(Struct, frozen=True):
    """`int` or `string`, with the constants worth naming."""

    text: str
    constants: tuple[str, ...]

    @property
    def size(self):
        return len(self.constants)

    def constant(self, dice):
        return dice.choice(self.constants)


class Sparse(Unbounded, frozen=True):
    """A vast range that is written only with its constants. It makes a state span several words."""


class Compared(Struct, frozen=True):
    """A `Conf` or a wide range that is only compared with `cuts`, so that it is offered one value for each class."""

    text: str
    cuts: tuple[str, ...]

    @property
    def size(self):
        return len(self.cuts) + 2

    def constant(self, dice):
        return dice.choice(self.cuts)


class Opaque(Struct, frozen=True):
    """`Content`, `Key`, `Principal` or `Items`. The true size depends on the whole machine."""

    text: str
    size = 4

    def constant(self, dice):
        return "none"


class Ref(Struct, frozen=True):
    machine: str
    size = 4

    @property
    def text(self):
        return f"Ref<{self.machine}>"

    def constant(self, dice):
        return "none"


class Slot(Struct, frozen=True):
    """A field or a parameter. `domain` lists the constants that its check clause admits."""

    name: str
    shape: object
    clause: str = ""
    domain: tuple[str, ...] = ()

    @property
    def text(self):
        return f"{self.name}: {self.shape.text} {self.clause}".rstrip()

    @property
    def size(self):
        return len(self.domain) or self.shape.size

    def constant(self, dice):
        return dice.choice(self.domain) if self.domain else self.shape.constant(dice)


class Variant(Struct, frozen=True):
    name: str
    slots: tuple[Slot, ...] = ()


class Union(Struct, frozen=True):
    text: str
    variants: tuple[Variant, ...]

    @property
    def plain(self):
        return not any(variant.slots for variant in self.variants)

    @property
    def size(self):
        return sum(size_of(variant.slots) for variant in self.variants)

    def build(self, dice, fill, qualified=False):
        variant = dice.choice(self.variants)
        name = f"{self.text}.{variant.name}" if qualified or dice.chance(0.15) else variant.name
        return f"{name} {braces(dice, variant.slots, fill)}" if variant.slots else name

    def constant(self, dice):
        return self.build(dice, lambda shape: shape.constant(dice))


class Record(Struct, frozen=True):
    text: str
    slots: tuple[Slot, ...]

    @property
    def size(self):
        return size_of(self.slots)

    def build(self, dice, fill):
        return braces(dice, self.slots, fill)

    def constant(self, dice):
        return self.build(dice, lambda shape: shape.constant(dice))


class Map(Struct, frozen=True):
    key: Range | Union
    value: object

    @property
    def text(self):
        return f"map<{self.key.text}, {self.value.text}>"

    @property
    def size(self):
        return self.value.size**self.key.size

    def build(self, dice, fill):
        keys = members(self.key)
        if isinstance(self.key, Range) and dice.chance(0.7):
            return f"[{', '.join(fill(self.value) for _ in keys)}]"
        return braces(dice, [Slot(key, self.value) for key in keys], fill)

    def constant(self, dice):
        return self.build(dice, lambda shape: shape.constant(dice))


BOOL = Bool()
INT = Unbounded("int", ("-2", "0", "1", "2", "3"))
STRING = Unbounded("string", STRINGS)
CONTENT, KEY, PRINCIPAL, ITEMS = map(Opaque, ["Content", "Key", "Principal", "Items"])
VAST = Sparse("-3000000000..5000000000", ("-3000000000", "5000000000"))
TRI = Union("Tri", tuple(map(Variant, ["True", "False", "Unknown"])))


def size_of(slots):
    return prod(slot.size for slot in slots)


def braces(dice, slots, fill):
    return f"{{ {', '.join(f'{slot.name}: {fill(slot.shape)}' for slot in dice.shuffled(slots))} }}"


def is_integer(shape):
    return isinstance(shape, Range | Sparse) or (isinstance(shape, Unbounded) and shape.text == "int")


def is_string(shape):
    return isinstance(shape, Unbounded) and shape.text == "string"


def is_conf(shape):
    return shape.text == "Conf"


def members(shape):
    """Every constant of a `bool`, a range or an enum; nothing for other types."""
    match shape:
        case Bool():
            return ["false", "true"]
        case Range():
            return [str(value) for value in range(shape.low, shape.high + 1)]
        case Union() if shape.plain:
            return [variant.name for variant in shape.variants]
    return []


def fits_a_record(shape):
    if isinstance(shape, Map):
        return fits_a_record(shape.value)
    return not isinstance(shape, Unbounded | Compared) and shape not in (CONTENT, KEY, ITEMS)
