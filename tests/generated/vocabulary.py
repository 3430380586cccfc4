"""Invents a module's types, fields and parameters, each within a budget of values."""

from tests.generated.shapes import (
    BOOL,
    CONTENT,
    ITEMS,
    KEY,
    PRINCIPAL,
    STRINGS,
    TRI,
    Compared,
    Map,
    Range,
    Record,
    Ref,
    Slot,
    Unbounded,
    Union,
    Variant,
    fits_a_record,
    members,
)

AUDIENCE = Union("Audience", (Variant("public"), Variant("staff")))


class Vocabulary:
    def __init__(self, dice, machines, sources=True):
        self.dice = dice
        self.declarations = []
        self.has_source = sources and dice.chance(0.05)
        self.owned_source = self.has_source and dice.chance(0.5)
        self.has_audience = self.has_source or dice.chance(0.1)
        self._used = []
        self._opaque = [shape for shape in (CONTENT, KEY, PRINCIPAL, ITEMS) if dice.chance(0.17)]
        self._opaque += [Ref(name) for name in machines if dice.chance(0.15 * len(machines))]
        if self.has_audience:
            self.declarations.append("audience { public < staff }")
        if self.has_source:
            owned = " owned" * self.owned_source
            self.declarations.append(f'source archive: records {{ adapter "postgres" audience staff{owned} }}')

    def shape(self, budget):
        """A type of about `budget` values at most. Types are reused, so that values can flow between places."""
        dice = self.dice
        if (known := [shape for shape in self._used if shape.size <= budget]) and dice.chance(0.4):
            return dice.choice(known)
        roomy = budget >= 4
        shape = dice.weighted(
            (2, lambda _: BOOL),
            (4, self.range),
            (2, lambda _: self.enum(dice.randint(2, max(2, min(budget, 3))))),
            (0.2, lambda _: TRI),
            (roomy * 2, self._union),
            (roomy * 2, self._record),
            (roomy * 3, self._map),
            (roomy * 3 * len(self._opaque), lambda _: dice.choice(self._opaque)),
        )(budget)
        self._used.append(shape)
        return shape

    def range(self, budget):
        low = self.dice.weighted((12, 0), (3, 1), (2, -1), (2, -2), (1, -7), (1, 254), (0.3, 70_000))
        size = 1 if self.dice.chance(0.03) else self.dice.randint(2, max(2, min(budget, 6)))
        return Range(low, low + size - 1)

    def enum(self, size):
        names = [self.dice.name("C") for _ in range(size)]
        known = [shape for shape in self._used if isinstance(shape, Union) and shape != TRI]
        if known and self.dice.chance(0.15):
            names[-1] = self.dice.choice(known).variants[0].name
        shape = Union(self.dice.numbered("E"), tuple(map(Variant, names)))
        self.declarations.append(f"enum {shape.text} {{ {', '.join(names)} }}")
        return shape

    def record(self, slots):
        shape = Record(self.dice.numbered("R"), tuple(slots))
        self.declarations.append(f"type {shape.text} = {_slots(slots)}")
        return shape

    def claims(self):
        dice = self.dice
        shapes = [PRINCIPAL, self.enum(2) if dice.chance(0.5) else Range(0, 1), *[AUDIENCE] * self.has_audience]
        shape = Record(dice.numbered("Caller"), tuple(Slot(dice.name("c"), each) for each in dice.some(shapes, 2)))
        self.declarations.append(f"claims {shape.text} {_slots(shape.slots)}")
        return shape

    def slot(self, stem, budget, handled=True):
        """A field or an action's parameter, perhaps with a check clause."""
        dice = self.dice
        name = dice.name(stem)
        mode = dice.weighted((3, ""), (handled, " strict"), (1.5, " disclosed"))
        if dice.chance(0.1):
            span = self.range(budget)
            shape = Unbounded("int", (*members(span), str(span.high + 1)))
            return Slot(name, shape, f"check {span.text}{mode}", tuple(members(span)))
        if dice.chance(0.87):
            return Slot(name, self.shape(budget))
        numbers = dice.sample(["-3", "0", "1", "2", "5", "1000"], 4)
        shape = dice.weighted(
            (3, Unbounded("string", tuple(dice.sample(STRINGS, 4)))),
            (2, Unbounded("int", tuple(numbers))),
            (1, Range(0, 4)),
            (1, None),
        ) or self.enum(3)
        domain = (members(shape) or shape.constants)[:-1]
        domain = dice.sample(domain, min(len(domain), dice.randint(2, 3)))
        return Slot(name, shape, f"check {{ {', '.join(domain)} }}{mode}", tuple(domain))

    def wide_parameter(self):
        low = self.dice.choice([0, 0, -40, 1])
        cuts = self.dice.some([low, low + 1, 3, 40, 41, 90, 200], 2)
        return Slot(self.dice.name("w"), Compared(f"{low}..90", tuple(map(str, cuts))))

    def confidence(self):
        cuts = self.dice.some(["0.5", "0.8", "0.801", "0.95", "0.001", "0", "1", "1.0"], 2)
        return Slot(self.dice.name("conf"), Compared("Conf", tuple(cuts)))

    def _part(self, budget):
        shape = self.shape(max(2, budget))
        return Slot(self.dice.name("x"), shape if fits_a_record(shape) else BOOL)

    def _record(self, budget):
        first = self._part(budget // 2)
        return self.record([first, self._part(budget // first.size)] if first.size * 2 <= budget else [first])

    def _union(self, budget):
        dice = self.dice
        parts = [self._part(budget // 3), self._part(budget // 4)]
        payloads = [(), (parts[0],), dice.choice([(parts[1],), (parts[0],), tuple(parts), ()])]
        variants = [Variant(dice.name("V"), payload) for payload in dice.shuffled(payloads[dice.chance(0.2) :])]
        shape = Union(dice.numbered("U"), tuple(variants))
        cases = (f"{variant.name} {_slots(variant.slots)}" if variant.slots else variant.name for variant in variants)
        self.declarations.append(f"type {shape.text} = {'| ' * dice.chance(0.2)}{' | '.join(cases)}")
        return shape

    def _map(self, budget):
        keys = 3 if budget >= 8 and self.dice.chance(0.3) else 2
        key = Range(0, keys - 1) if self.dice.chance(0.6) else self.enum(keys)
        value = self.shape(max(2, int(budget ** (1 / keys) + 0.5)))
        self._used += [key, key]
        return Map(key, value)


def _slots(slots):
    return f"{{ {', '.join(slot.text for slot in slots)} }}"
