"""Conditions over several instances: binders, aggregates and `init`, for configurations and families."""

from typing import NamedTuple

from tests.generated.expressions import EQUALITY, ORDER, Place, Scope, binary, unary
from tests.generated.shapes import Range, Ref
from tests.generated.talking.roles import Role


class Crowd(NamedTuple):
    """A group or family. `path` is what stands before a member's index."""

    name: str
    path: str
    role: Role


def fields_of(role, member):
    return [Place(f"{member}.{slot.name}", slot.shape) for slot in role.machine.fields]


class Claims:
    """`singles` are the (role, text) that need no binder. `addresses` may be compared with a stored one."""

    def __init__(self, dice, singles, crowds, addresses=()):
        self.dice, self.singles, self.crowds, self.addresses = dice, singles, crowds, addresses
        self.names_indices = dice.chance(0.12)

    def phase(self, role, member, late=False):
        phases = self.dice.some(role.phases[late:], 1 if late else 2)
        return binary(self._control(role, member), "is", " | ".join(phases))

    def _control(self, role, member):
        return f"{member}.{role.machine.control.name}"

    def about(self, role, member, others=()):
        """A condition that reads `member`, and perhaps compares it with the others."""
        if self.dice.chance(0.45):
            return self.phase(role, member)
        places = fields_of(role, member)
        beside = [place for each in others for place in fields_of(*each)]
        place = Scope(self.dice, places).place()
        if isinstance(place.shape, Ref) and self.dice.chance(0.4):
            named = [text for text, shape in self.addresses if shape == place.shape]
            return binary(place.text, self.dice.choice(EQUALITY), self.dice.choice([*named, "none"]))
        return Scope(self.dice, [*beside, *places]).test(place)

    def number(self, bound=()):
        crowd = self.dice.choice(self.crowds)
        member = f"{crowd.path}[*]"
        summed = Scope(self.dice, fields_of(crowd.role, member)).place(lambda shape: isinstance(shape, Range))
        if summed and self.dice.chance(0.5):
            return f"sum({summed.text})"
        return f"count({self.about(crowd.role, member, [*self.singles, *bound])})"

    def condition(self, depth=1, bound=()):
        dice, readable, crowded = self.dice, [*self.singles, *bound, *bound], bool(self.crowds)
        form = dice.weighted(
            (4 * bool(readable), "member"),
            (2 * crowded, "number"),
            (1.5 * crowded, "aggregate"),
            (2 * crowded * (depth > 0), "binder"),
            (2 * depth, "logic"),
        )
        if form == "member":
            return self.about(*dice.choice(readable), readable)
        if form == "number":
            other = self.number(bound) if dice.chance(0.3) else str(dice.randint(0, 3))
            return binary(self.number(bound), dice.choice(ORDER + EQUALITY), other)
        if form == "aggregate":
            crowd = dice.choice(self.crowds)
            return f"{dice.choice(['all', 'any'])}({self.about(crowd.role, f'{crowd.path}[*]', readable)})"
        if form == "binder":
            return f"({self.quantified(depth - 1, bound)})"
        return binary(
            self.condition(depth - 1, bound),
            dice.choice(["&&", "||", "||", "implies"]),
            self.condition(depth - 1, bound),
        )

    def quantified(self, depth, bound=()):
        dice, crowd, index = self.dice, self.dice.choice(self.crowds), self.dice.numbered("i")
        member = (crowd.role, f"{crowd.path}[{index}]")
        body = binary(
            self.about(*member, [*self.singles, *bound]),
            dice.choice(["implies", "||"]),
            self.condition(depth, [*bound, member]),
        )
        if self.names_indices:
            body = binary(binary(index, dice.choice(ORDER), "1"), dice.choice(["implies", "&&"]), body)
        return self._bind(dice.weighted((3, "forall"), (1, "exists")), index, crowd, body)

    def _bind(self, quantifier, index, crowd, body):
        return f"{quantifier} {index} in {crowd.name}: {body}"

    def invariant(self):
        dice = self.dice
        if not dice.slips(0.7):
            claim = self.condition(1)
            return binary(claim, "||", unary("!", claim))
        form = dice.weighted((3, "late"), (3 * bool(self.crowds), "quantified"), (2, "implies"), (1, "either"))
        if form == "late":
            return unary("!", binary(self.late(), "&&", self.late() if dice.chance(0.5) else self.condition(0)))
        if form == "quantified":
            return self.quantified(1)
        return binary(
            self.late() if form == "implies" else self.condition(1),
            "implies" if form == "implies" else "||",
            self.condition(1),
        )

    def late(self):
        """A condition that the first state does not meet."""
        if self.singles and (not self.crowds or self.dice.chance(0.4)):
            return self.phase(*self.dice.choice(self.singles), late=True)
        crowd = self.dice.choice(self.crowds)
        return binary(f"count({self.phase(crowd.role, f'{crowd.path}[*]', late=True)})", ">=", self.dice.choice("112"))


class ConfigurationClaims(Claims):
    def _control(self, role, member):
        return member if self.dice.chance(0.6) else super()._control(role, member)

    def about(self, role, member, others=()):
        dice = self.dice
        if dice.chance(0.12):
            text = dice.choice(fields_of(role, member)).text
            return binary(text, dice.choice(EQUALITY), f"init({text})")
        return super().about(role, member, others)

    def number(self, bound=()):
        return f"init({super().number(bound)})" if self.dice.chance(0.15) else super().number(bound)

    def goal(self):
        dice = self.dice
        binder, bound = "", []
        if self.crowds and dice.chance(0.6):
            crowd = dice.choice(self.crowds)
            binder = f"{dice.weighted((3, 'forall'), (1, 'exists'))} i in {crowd.name}: "
            bound = [(crowd.role, f"{crowd.path}[i]")]
        if (subjects := bound or self.singles) and dice.chance(0.75):
            role, member = dice.choice(subjects)
            place = dice.randrange(len(role.phases) - 1)
            here, onward = f"{member} is {role.phases[place]}", f"{member} is {' | '.join(role.phases[place + 1 :])}"
            return binder + dice.choice(
                [f"{here} leads to {onward}", f"{here} leads to !({here})", f"eventually {onward}"]
            )
        reached = self.late() if dice.chance(0.5) else self.condition(1, bound)
        return binder + dice.choice([f"eventually {reached}", f"{self.condition(0, bound)} leads to {reached}"])


class FamilyClaims(Claims):
    def _bind(self, quantifier, index, crowd, body):
        test = binary(f"{crowd.name}[{index}] spawned", "implies" if quantifier == "forall" else "&&", body)
        return super()._bind(quantifier, index, crowd, test)
