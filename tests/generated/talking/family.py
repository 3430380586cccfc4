"""A parent with attached children: families, signals, completions, cancels and long cascades."""

from tests.generated.expressions import binary
from tests.generated.shapes import Range, Slot, Unbounded, fits_a_record
from tests.generated.talking.claims import Crowd, FamilyClaims
from tests.generated.talking.roles import Role
from tests.generated.vocabulary import Vocabulary

CANCELLED = Slot(
    "reason", Unbounded("string", ('"parent-terminal"',)), 'check { "parent-terminal" }', ('"parent-terminal"',)
)


def family_parts(dice):
    family = _Family(dice)
    family.write()
    machines = [family.parent.text(), *(child.role.text() for child in family.children)]
    return [*family.vocabulary.declarations, *dice.shuffled(machines)]


class _Child:
    """A child's machine, and the actions by which its parent starts, steers and stops it."""

    def __init__(self, vocabulary, name, room):
        dice = vocabulary.dice
        self.role = role = Role(
            vocabulary,
            name,
            dice.randint(3, 5) if room > 1 else dice.randint(2, 3),
            room,
            dice.weighted((9, "terminal"), (1, "service")),
        )
        role.meet([role])
        role.add_data()
        if room > 1 and dice.chance(0.6):
            role.add_dial()
        self.steps = []
        while role.has_phases_left:
            self.steps.append(role.add_action("Work", [vocabulary.slot("p", 3, handled=False)] * dice.chance(0.35)))
            role.answer(self.steps[-1], guarded=True)
        self.finish = role.add_action("Stop", [CANCELLED] * dice.chance(0.4))
        role.blocks.append([f"on {self.finish.name} {{ {role.machine.control.name}' = {role.phases[-1]} }}"])
        self.cancels = [self.finish, *(step for step in self.steps if not step.params)]
        if dice.slips(0.25):
            ignored = role.add_action("Ignored", handled=False)
            self.steps.append(ignored)
            self.cancels.append(ignored)


class _Family:
    def __init__(self, dice):
        self.dice = dice
        self.vocabulary = vocabulary = Vocabulary(dice, [], sources=False)
        self.relay = dice.chance(0.3)  # each completion spawns the next child
        self.parent = Role(
            vocabulary,
            "Parent",
            dice.randint(3, 5),
            dice.choice([1, 2, 4]),
            dice.weighted((5, "terminal"), (1, "service")),
        )
        names = ["Child", "Other"][: 1 + dice.chance(0.25)]
        self.children = [_Child(vocabulary, name, 1 if self.relay else dice.choice([2, 3, 4])) for name in names]
        self.parent.meet([self.parent])
        self.parent.add_data()
        if dice.chance(0.4):
            self.parent.add_dial()
        self.completions = {child: self._completion(child) for child in self.children}
        self.wired = set()
        self.tags = {}  # each tag's text to its child, as it may be signalled

    def write(self):
        dice, parent = self.dice, self.parent
        if self.relay:
            self.turn = parent.add_field(Slot("turn", Range(0, dice.randint(2, 5))), "0")
            parent.wires.append(self.turn)
        first = parent.add_action("Open", [Slot("width", Range(0, 2))] * dice.chance(0.3))
        parent.answer(first, not dice.slips(0.1), lambda scope, path: self._spawns(scope, first))
        for child, action in self.completions.items():
            if action.handled:
                parent.answer(
                    action,
                    not self.relay and dice.chance(0.3),
                    lambda scope, path, child=child: self._follow(scope, path, child),
                )
        while parent.has_phases_left:
            action = parent.add_action("Steer", [self.vocabulary.slot("p", 3)] * dice.chance(0.3))
            parent.answer(action, True, lambda scope, path: self._steer(scope))
        for action in self.completions.values():
            if action.params and (action.name not in self.wired or dice.chance(0.1)):
                key, state = action.params
                action.params = (Slot(key.name, key.shape, 'check { "kid", "row1" } disclosed'), state)
        for _ in range(dice.weighted((1, 0), (3, 1), (2, 2))):
            parent.blocks.append([f"compose invariant {dice.numbered('whole')}: {self._invariant()}"])

    def _completion(self, child):
        dice, fields = self.dice, child.role.machine.fields
        params = []
        if all(fits_a_record(slot.shape) for slot in fields) and dice.chance(0.65):
            keys = Unbounded("string", ('"kid"', '"row0"', '"row1"', '"row10"'))
            mirror = self.vocabulary.record([Slot(slot.name, slot.shape) for slot in fields])
            params = [Slot("childKey", keys), Slot("childState", mirror)]
        return self.parent.add_action("Done", params, handled=not dice.slips(0.08), role="completion")

    def _spawn(self, scope, child, tag, start=None):
        dice = self.dice
        start = start or dice.weighted((3, None), (4, child.steps[0]), (1, child.finish), (0.5, child.steps[-1]))
        text = f"spawn {child.role.name} as {tag}"
        text += f" -> {start.name}{self.parent.intents.arguments(scope, start.params)}" if start else ""
        if dice.chance(0.9):
            self.wired.add(self.completions[child].name)
            text += f" on complete -> {self.completions[child].name}"
        return text + f" on parent terminal -> {dice.choice(child.cancels).name}" * dice.chance(0.6)

    def _spawns(self, scope, action):
        dice, rows, single = self.dice, self.children[0], self.children[-1]
        lines = []
        if self.relay:
            self.tags["row[0]"] = rows
            lines.append(self._spawn(scope, rows, "row[0]", rows.finish if dice.chance(0.6) else None))
        elif dice.chance(0.8):
            first, last = (0, "width") if action.params else dice.choice([(0, 1), (1, 2), (9, 10)])
            self.tags |= {f"row[{first}]": rows, f"row[{first + 1}]": rows}
            lines.append(f"for each in {first}..{last} {{ {self._spawn(scope, rows, 'row[each]')} }}")
        if not lines or dice.chance(0.4):
            self.tags["kid"] = single
            spawn = self._spawn(scope, single, "kid")
            if dice.chance(0.3):
                spawn = f"if {scope.condition(0)} {{ {spawn} }} else {{ {self._spawn(scope, single, 'kid')} }}"
            lines.append(spawn)
        return dice.shuffled(lines) + (self._signal(scope) if dice.chance(0.2) else [])

    def _follow(self, scope, path, child):
        dice = self.dice
        if self.relay and child is self.children[0]:
            spawn = self._spawn(scope, child, "row[turn + 1]", child.finish if dice.chance(0.75) else None)
            path.wrote = True
            return [f"if turn < {self.turn.shape.high} {{ turn' = turn + 1  {spawn} }}"]
        return self._signal(scope) if dice.chance(0.5) else []

    def _signal(self, scope):
        tag, child = self.dice.choice(list(self.tags.items()))
        action = self.dice.choice([*child.steps, child.finish])
        return [f"signal {tag} -> {action.name}{self.parent.intents.arguments(scope, action.params)}"]

    def _steer(self, scope):
        dice = self.dice
        if dice.chance(0.2) and ("kid" not in self.tags or dice.slips(0.7)):
            self.tags["kid"] = self.children[-1]
            return [self._spawn(scope, self.children[-1], "kid")]
        return self._signal(scope) if dice.chance(0.6) else []

    def _invariant(self):
        dice = self.dice
        crowds = [Crowd("row", "children.row", self.children[0].role)] * any(tag != "kid" for tag in self.tags)
        tag = dice.choice([None, *self.tags])
        singles = [(self.parent, "parent"), *([(self.tags[tag].role, f"children.{tag}")] if tag else [])]
        claims = FamilyClaims(dice, singles, crowds)
        body = claims.invariant()
        return binary(f"{tag} spawned", "implies", f"({body})") if tag else body
