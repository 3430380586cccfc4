"""Well-typed expressions over the places in a scope, written with no more parentheses than they need."""

from typing import NamedTuple

from tests.generated.shapes import (
    BOOL,
    ITEMS,
    Compared,
    Map,
    Opaque,
    Range,
    Record,
    Ref,
    Sparse,
    Unbounded,
    Union,
    is_integer,
    is_string,
    members,
)

ORDER = ("<", "<=", ">", ">=")
EQUALITY = ("==", "!=")
_LEVELS = (("implies",), ("||",), ("&&",), EQUALITY, (*ORDER, "in", "is"), ("+", "-"), ("*", "/", "%"))
_LEVEL = {operator: level for level, operators in enumerate(_LEVELS) for operator in operators}
_TIGHTEST = len(_LEVELS)


class Term(str):
    """The text of an operation. A plain `str` binds tighter than any."""

    level: int


def _at_least(level, term):
    return term if getattr(term, "level", _TIGHTEST) >= level else f"({term})"


def binary(left, operator, right):
    level = _LEVEL[operator]
    groups_left = operator in ("||", "&&", "+", "-", "*", "/", "%")
    left = _at_least(level + (not groups_left), left)
    term = Term(f"{left} {operator} {_at_least(level + (operator != 'implies'), right)}")
    term.level = level
    return term


def unary(operator, operand):
    return f"{operator}{_at_least(_TIGHTEST, operand)}"


class Place(NamedTuple):
    text: str
    shape: object


class Scope:
    """What an expression may read. `facts` makes the further conditions of a property, such as `emits(…)`."""

    def __init__(self, dice, roots, *, facts=(), in_handler=False):
        self.dice = dice
        self.roots = tuple(roots)
        self.facts = tuple(facts)
        self.in_handler = in_handler

    def with_places(self, places):
        return Scope(self.dice, [*self.roots, *places], facts=self.facts, in_handler=self.in_handler)

    def with_slots(self, slots, prefix=""):
        return self.with_places(Place(prefix + slot.name, slot.shape) for slot in slots)

    def place(self, wanted=lambda shape: True):
        """Something readable whose type is `wanted`, or None. Inner names are likelier, so that they get read."""
        places = [part for root in self.roots for part in self._parts(root) if wanted(part.shape)]
        return self.dice.choices(places, range(2, len(places) + 2))[0] if places else None

    def _parts(self, place):
        yield place
        text, shape = place
        if isinstance(shape, Record):
            for slot in shape.slots:
                yield from self._parts(Place(f"{text}.{slot.name}", slot.shape))
        elif isinstance(shape, Map):
            yield from self._parts(Place(f"{text}[{self.key(shape.key)}]", shape.value))
        elif shape == ITEMS and self.in_handler:
            yield Place(f"{text}.count", _COUNT)

    def key(self, shape):
        """An index whose type lies within `shape`."""
        dice = self.dice
        keys = [root.text for root in self.roots if root.shape == shape]
        if isinstance(shape, Range):
            for text, other in self.roots:
                if shape.holds(other):
                    keys += [text, binary(str(shape.high), "-", text)]
                elif isinstance(other, Range) and other.low >= 0:
                    keys.append(binary(text, "%", str(shape.size)))
        return dice.choice(keys) if keys and dice.chance(0.7) else dice.choice(members(shape))

    def value(self, shape, depth=2):
        dice = self.dice
        if shape == BOOL:
            return self.condition(depth - 1) if dice.chance(0.5) else shape.constant(dice)
        if is_integer(shape) and not isinstance(shape, Sparse):
            return self._integer_for(shape, depth)
        if isinstance(shape, Compared):
            return str(dice.randint(1, 90))
        place = self.place(is_string if is_string(shape) else lambda other: other == shape)
        if place and dice.chance(0.85 if isinstance(shape, Opaque | Ref) else 0.4):
            return place.text
        if isinstance(shape, Union | Record | Map):
            return shape.build(dice, lambda part: self.value(part, depth - 1))
        return shape.constant(dice)

    def replacing(self, old, shape):
        """A value to write over `old`. It mostly differs from it, or the search would end early."""
        dice = self.dice
        if dice.chance(0.6):
            if shape == BOOL:
                return unary("!", old)
            if isinstance(shape, Range):
                moved = binary(old, dice.choice("+-"), self.integer(1) if dice.chance(0.5) else "1")
                return moved if dice.slips(0.15) else self.wrapped(moved, shape)
            if isinstance(shape, Record):
                parts = (f"{slot.name}: {self.replacing(f'{old}.{slot.name}', slot.shape)}" for slot in shape.slots)
                return f"{{ {', '.join(parts)} }}"
            if given := [root.text for root in self.roots if root.shape == shape and root.text != old]:
                return given[-1]
        return self.value(shape)

    def _integer_for(self, shape, depth):
        dice = self.dice
        if dice.slips(0.25) and (place := self.place(is_integer)):
            moved = binary(place.text, dice.choice("+-"), self.integer(depth - 1))
            return dice.choice([place.text, moved, moved, binary(place.text, "*", "2")])
        if isinstance(shape, Range):
            if dice.chance(0.4) and (place := self.place(shape.holds)):
                return place.text
            if dice.chance(0.5):
                return self.wrapped(self.integer(depth), shape)
        return shape.constant(dice)

    def wrapped(self, term, shape):
        """`term` brought into the range `shape`, whatever its sign."""
        size = str(shape.size)
        remainder = binary(binary(binary(term, "%", size), "+", size), "%", size)
        return binary(remainder, "+", str(shape.low)) if shape.low else remainder

    def integer(self, depth):
        dice = self.dice
        if depth <= 0 or dice.chance(0.3):
            place = self.place(is_integer)
            return place.text if place and dice.chance(0.8) else str(dice.randint(-3, 5))
        operator = dice.choice(["+", "+", "-", "-", "*", "/", "%", "negate"])
        left = self.integer(depth - 1)
        if operator == "negate":
            return unary("-", left)
        if operator == "*":
            # Products of the few large ranges would pass the limit on integers.
            small = self.place(lambda shape: isinstance(shape, Range) and shape.high < 10)
            return binary(left, "*", small.text if small and dice.chance(0.5) else str(dice.randint(-3, 4)))
        return binary(left, operator, self._divisor() if operator in "/%" else self.integer(depth - 1))

    def _divisor(self):
        place = self.place(lambda shape: isinstance(shape, Range))
        if not place or self.dice.chance(0.5):
            return self.dice.choice(["2", "3", "-2", "-1", "4", "7"])
        text, shape = place
        if shape.low > 0 or shape.high < 0:
            return text
        return self.dice.choice([binary(text, "+", str(1 - shape.low)), binary(text, "-", str(shape.high + 1))])

    def condition(self, depth=1):
        dice = self.dice
        if depth <= 0 or dice.chance(0.5):
            return dice.choice(self.facts)() if self.facts and dice.chance(0.3) else self.test(self.place())
        operator = dice.weighted((3, "&&"), (4, "||"), (1, "implies"), (1.5, "!"), (0.5, "=="), (0.5, "!="))
        left = self.condition(depth - 1)
        return unary("!", left) if operator == "!" else binary(left, operator, self.condition(depth - 1))

    def test(self, place):
        """A condition on one place."""
        dice = self.dice
        text, shape = place
        if shape == BOOL:
            return dice.choice([text, unary("!", text)])
        if isinstance(shape, Compared):
            left, right = dice.shuffled([text, shape.constant(dice)])
            return binary(left, dice.choice(ORDER * 2 + EQUALITY), right)
        if (is_integer(shape) or is_string(shape) or members(shape)) and dice.chance(0.15):
            choices = [shape.constant(dice), self.value(shape, 0) if dice.chance(0.3) else shape.constant(dice)]
            return binary(text, "in", f"{{ {', '.join(dict.fromkeys(choices))} }}")
        if is_integer(shape):
            left = binary(text, dice.choice("+-"), self.integer(1)) if dice.chance(0.15) else text
            right = self.integer(2) if dice.chance(0.3) else shape.constant(dice)
            return binary(left, dice.choice(ORDER + EQUALITY), right)
        if isinstance(shape, Union) and dice.chance(0.6):
            return binary(text, "is", " | ".join(variant.name for variant in dice.some(shape.variants, 2)))
        other = self.value(shape, 0) if dice.chance(0.6) else text
        return binary(text, dice.choice(EQUALITY), shape.constant(dice) if other == text else other)


# The bound of a count depends on the module's retrievals, so it serves as no index or divisor.
_COUNT = Unbounded("int", ("0", "1", "2"))
