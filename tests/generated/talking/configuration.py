"""A module of machines that send each other messages, and the configuration that holds them."""

from tests.generated.expressions import Place
from tests.generated.handlers import indent
from tests.generated.shapes import Ref
from tests.generated.talking.cast import CROWD, Cast
from tests.generated.talking.claims import Claims, ConfigurationClaims, Crowd
from tests.generated.talking.script import Script


def configuration_parts(dice):
    cast = Cast(dice)
    script = Script(cast)
    script.write()
    for role in cast.roles.values():
        if role.wires and dice.slips(0.2):
            role.blocks.append([_true_only_alone(dice, role)])
    machines = [role.text() for role in cast.roles.values()]
    configurations = [_Configuration(cast, script).text(name) for name in ["world", "again"][: 1 + dice.chance(0.08)]]
    return [*cast.vocabulary.declarations, *machines, *configurations]


def _true_only_alone(dice, role):
    """Alone, nothing sets a wire."""
    keyword = dice.choice(["invariant", "step property", "reject property"])
    early = Claims(dice, [], []).phase(role, "pre").replace("pre.", "")
    return f"{keyword} {dice.numbered('unwired')}: {early} || {role.wires[0].name} == none"


class _Configuration:
    def __init__(self, cast, script):
        self.cast, self.dice, self.spawned = cast, cast.dice, script.spawned
        self.listed, self.timed = [], []  # each the text of a group's members, and an action

    def text(self, name):
        dice, cast = self.dice, self.cast
        for group in cast.groups:
            self._override(group)
            self._offer(group.role, lambda group=group: self._members(group))
        for role in self.spawned:
            self._offer(role, lambda role=role: [f"{role.name}[*]"])
        if self.listed and dice.chance(0.08):
            self.listed.append(dice.choice(self.listed))
        lines = [group.text for group in cast.groups]
        lines += [f"inputs {{ {', '.join(dice.shuffled(self.listed))} }}"] * bool(self.listed)
        claims = self._claims()
        properties = [f"invariant {dice.numbered('rule')}: {claims.invariant()}" for _ in range(dice.randint(0, 2))]
        properties += [
            f"invariant {dice.numbered('prompt')}: "
            + (f"!any({group.name}[*].{late.name})" if group.size else f"!{group.name}.{late.name}")
            for group in cast.groups
            if (late := group.role.timed_out)
        ]
        properties += [
            f"liveness {dice.numbered('live')}: {claims.goal()}{self._fairness()}"
            for _ in range(dice.weighted((4, 0), (4, 1), (1, 2)))
        ]
        return "\n".join([f"configuration {name} {{", *indent([*lines, self._bounds(), *properties]), "}"])

    def _override(self, group):
        role = group.role
        for slot in role.machine.fields:
            if slot not in role.wires and self.dice.chance(0.03 if slot is role.machine.control else 0.15):
                group.overrides[slot.name] = slot.constant(self.dice)

    def _members(self, group):
        if group.size is None:
            return [group.name]
        if group.size >= CROWD:
            return [group.addresses[index] for index in self.dice.shuffled([2, 10])]
        if self.cast.names_members and self.dice.chance(0.35):
            return [self.dice.choice(group.addresses)]
        return [f"{group.name}[*]"]

    def _offer(self, role, members):
        outcomes = [action for action in role.outcomes if self.dice.chance(0.75)]
        self.listed += [f"{member}.{action.name}" for action in role.inputs + outcomes for member in members()]
        self.timed += [f"{member}.{action.name}" for action in role.timed for member in members()]

    def _bounds(self):
        dice, cast = self.dice, self.cast
        roomy = cast.weight + dice.randint(0, 2)
        text = f"transit {dice.weighted((1, 0), (4, 1), (8, 2)) if dice.slips(0.3) else min(roomy, 6)}"
        declared = sum(len(group.addresses) for group in cast.groups)
        if self.spawned or dice.chance(0.05):
            spare = dice.weighted((1, 0), (4, 1), (4, 2)) if dice.slips(0.4) else dice.randint(2, 3)
            text += f", instances {declared + spare}"
        return f"bounds {{ {text} }}"

    def _claims(self):
        dice, groups = self.dice, self.cast.groups
        singles = [(group.role, group.name) for group in groups if group.size is None]
        if self.cast.names_members:
            singles += [
                (group.role, dice.choice(group.addresses)) for group in groups if group.size and dice.chance(0.5)
            ]
        crowds = [Crowd(group.name, group.name, group.role) for group in groups if group.size]
        crowds += [Crowd(role.name, role.name, role) for role in self.spawned]
        return ConfigurationClaims(dice, singles, crowds, [Place(text, Ref(role.name)) for role, text in singles])

    def _fairness(self):
        dice, offers = self.dice, self.listed + self.timed
        if not offers or dice.chance(0.15):
            return ""
        text = ""
        for offer in dice.some(offers, 3) if dice.slips(0.5) else dice.shuffled(offers):
            text += dice.weighted((4, ", "), (1, " | ")) if text else ""
            text += offer + "(*)" * dice.chance(0.25)
        return f" under fair {{ {text} }}"
