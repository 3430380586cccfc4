"""The machines of a configuration, its declared instances, and the addresses that each holds."""

from msgspec import Struct, field

from tests.generated.shapes import Map, Range, Ref, Slot, Union, Variant
from tests.generated.talking.roles import Role
from tests.generated.vocabulary import Vocabulary

# As text, `node`, `node/aide`, `node1` and `node[0]` sort in an order that is easy to get wrong.
NAMES = ("hub", "node", "node1", "ant", "Zed", "peer")
CROWD = 11  # from this size on, text order differs from index order


class Group(Struct):
    name: str
    role: Role
    size: int | None = None
    overrides: dict[str, str] = field(default_factory=dict)
    scope: str | None = None

    @property
    def addresses(self):
        return [self.name] if self.size is None else [f"{self.name}[{index}]" for index in range(self.size)]

    @property
    def text(self):
        overrides = ", ".join(f"{name}: {value}" for name, value in self.overrides.items())
        parts = [self.role.name, overrides and f"{{ {overrides} }}", self.scope and f'scope "{self.scope}"']
        return f"{self.name}{f'[{self.size}]' if self.size else ''}: {' '.join(filter(None, parts))}"


class Cast:
    def __init__(self, dice):
        self.dice = dice
        dice.reserve("to")  # a parameter of `SendDenied`
        self.layout = dice.weighted(
            (4, [("Server", None), ("Client", None)]),
            (7, [("Server", None), ("Client", dice.weighted((1, 1), (8, 2), (5, 3), (2, 4), (1, 5)))]),
            (4, [("Client", dice.weighted((4, 2), (4, 3), (2, 4), (1, 5)))]),
            (1.5, [("Client", None)] * dice.randint(1, 3)),
            (2, [("Server", 2), ("Client", 2)]),
            (1.5, [("Server", None), ("Client", 2), (dice.choice(["Client", "Guest"]), 2)]),
            (1, [("Server", None), ("Guest", None), ("Client", dice.choice([None, 2]))]),
            (1.5, [("Server", None), ("Client", dice.randint(CROWD, CROWD + 2))]),
        )
        self.spawns = dice.chance(0.3)
        self.names_members = dice.chance(0.3)
        declared = list(dict.fromkeys(machine for machine, _ in self.layout))
        names = declared + ["Aide"] * (self.spawns and dice.chance(0.8))
        self.vocabulary = Vocabulary(dice, names, sources=False)
        self.roles = {name: self._role(name) for name in names}
        self.groups = [
            Group(name, self.roles[machine], size)
            for name, (machine, size) in zip(dice.shuffled(NAMES), dice.shuffled(self.layout), strict=False)
        ]
        for role in self.roles.values():
            role.meet(self.roles.values())
            self._add_addresses(role)
        for role in self.roles.values():
            role.add_data()
        if len(self.groups) > 1 and dice.chance(0.3):
            for group in dice.some(self.groups, 2):
                group.scope = dice.choice(["outer", "outer", "inner", "sample"])

    def copies(self, name):
        """How many instances of a machine are active: a crowd is kept small by its inputs."""
        sizes = [size or 1 for machine, size in self.layout if machine == name]
        return sum(2 if size >= CROWD else size for size in sizes) or 2

    @property
    def weight(self):
        return sum(map(self.copies, self.roles))

    def _role(self, name):
        dice, copies = self.dice, self.copies(name)
        phases = dice.randint(2, 5 if copies == 1 else 4 if copies == 2 else 3)
        room = dice.choice({1: [2, 4, 6, 12], 2: [1, 1, 2, 4], 3: [1, 1, 1, 2]}.get(copies, [1]))
        serves = 8 if name == "Server" else 2
        return Role(
            self.vocabulary,
            name,
            phases,
            room,
            dice.weighted((serves, "service"), (4, "terminal"), (dice.slips(0.5), "neither")),
        )

    def _add_addresses(self, role):
        dice = self.dice
        own = [group for group in self.groups if group.role is role]
        for other in self.roles.values():
            theirs = [
                group for group in self.groups if group.role is other and (group.size is None or self.names_members)
            ]
            if own and theirs and dice.chance(0.9 if other is not role or len(self.roles) == 1 else 0.2):
                wire = role.add_field(Slot(dice.name("wire"), Ref(other.name)))
                role.wires.append(wire)
                for place, group in enumerate(own):
                    if not dice.slips(0.04):
                        # Each names the next, so instances of one machine make a ring.
                        group.overrides[wire.name] = dice.choice(theirs[(place + 1) % len(theirs)].addresses)
            elif len(role.memories) < 2 and dice.chance(0.25 if other is role and len(self.roles) > 1 else 0.65):
                role.memories.append(self._memory(role, Ref(other.name)))

    def _memory(self, role, address):
        dice, vocabulary = self.dice, self.vocabulary
        name, held = dice.name("known"), Slot("who", address)
        form = dice.weighted(
            (5, "plain"), (3 if self.copies(role.name) == 1 else 0.5, "map"), (2, "union"), (1, "record")
        )
        if form == "union":
            empty, full = dice.numbered("Empty"), dice.numbered("Held")
            shape = Union(dice.numbered("U"), (Variant(empty), Variant(full, (held,))))
            vocabulary.declarations.append(f"type {shape.text} = {empty} | {full} {{ {held.text} }}")
            return role.add_field(Slot(name, shape), empty)
        shape = (
            vocabulary.record([held]) if form == "record" else Map(Range(0, 1), address) if form == "map" else address
        )
        return role.add_field(Slot(name, shape))
