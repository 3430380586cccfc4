"""A machine's outline: its fields, actions, effects and decisions, fixed before any handler is written."""

from msgspec import Struct, field

from tests.generated.shapes import (
    ITEMS,
    VAST,
    Map,
    Range,
    Record,
    Slot,
    Unbounded,
    fits_a_record,
    is_conf,
    members,
    size_of,
)


class Action(Struct):
    name: str
    params: tuple[Slot, ...] = ()
    claims: Record | None = None
    handled: bool = True
    role: str = "plain"  # or "answer", "undecided", "retrieved", "completion"

    @property
    def text(self):
        return f"action {self.name}({', '.join(param.text for param in self.params)})"

    @property
    def inputs(self):
        return size_of(self.params) * (self.claims.size if self.claims else 1)


class Request(Struct):
    """An effect or a decision."""

    name: str
    kind: str
    params: tuple[Slot, ...]
    lines: list[str]
    shares_kind: bool = False


class Outline(Struct):
    name: str
    fields: list[Slot]
    initial: dict[str, str]
    actions: list[Action]
    effects: list[Request] = field(default_factory=list)
    decisions: list[Request] = field(default_factory=list)
    children: list["Outline"] = field(default_factory=list)  # attached
    adjudicated: list[str] = field(default_factory=list)

    @property
    def control(self):
        return self.fields[0]

    @property
    def callable(self):
        """The actions that a message, a timer or an outcome may name."""
        return [
            action
            for action in self.actions
            if action.handled and action.role == "plain" and not any(is_conf(param.shape) for param in action.params)
        ]

    @property
    def transitions(self):
        return size_of(self.fields) * sum(action.inputs for action in self.actions)


def outline_machine(vocabulary, name, states):
    """Fields with about `states` values in all, and the plain actions."""
    dice = vocabulary.dice
    control = vocabulary.enum(dice.randint(2, 5)) if dice.chance(0.8) else vocabulary.range(5)
    fields = [Slot(dice.name("f"), control)]
    while (room := states // size_of(fields)) >= 2 and len(fields) < 5:
        fields.append(vocabulary.slot("f", room))
    claims = vocabulary.claims() if dice.chance(0.2) else None
    actions = [_action(vocabulary, fields, claims, handled=True) for _ in range(dice.randint(3, 6))]
    if dice.chance(0.15):
        actions.insert(dice.randint(1, len(actions)), _action(vocabulary, fields, None, handled=False))
    if dice.chance(0.3):
        fields.insert(dice.randint(1, len(fields)), Slot(dice.name("f"), Map(Range(0, dice.randint(1, 2)), VAST)))
    initial = {slot.name: slot.constant(dice) for slot in fields} | {fields[0].name: members(control)[0]}
    return Outline(name, fields, initial, actions)


def _action(vocabulary, fields, claims, handled):
    dice = vocabulary.dice
    params = {}
    for _ in range(dice.weighted((3, 0), (4, 1), (3, 2))):
        if (room := 16 // size_of(params.values())) < 2:
            break
        like = dice.choice(fields[1:] or fields)
        if isinstance(like.shape, Map) and dice.chance(0.8):
            like = Slot(dice.name("p"), dice.choice([like.shape.key, like.shape.value]))
        clause = like.clause.replace(" strict", "")
        param = dice.weighted(
            (6, lambda room=room: vocabulary.slot("p", room, handled)),
            (10 * (like.size <= room), lambda s=like, c=clause: Slot(dice.name("p"), s.shape, c, s.domain)),
            (0.5 * (like.size <= room and not clause), lambda like=like: like),  # hides the field
            (2, vocabulary.wide_parameter),
            (0.7, vocabulary.confidence),
            (0.7, lambda: Slot(dice.name("p"), ITEMS)),
        )()
        params[param.name] = param
    claims = claims if handled and size_of(params.values()) <= 6 and dice.chance(0.5) else None
    return Action(dice.name("A"), tuple(params.values()), claims, handled)


def attach(vocabulary, parent, child):
    """Makes `child` an attached child of `parent`, with an action for its completion."""
    params = ()
    mirrored = size_of(child.fields) <= 12 and all(fits_a_record(slot.shape) for slot in child.fields)
    if mirrored and vocabulary.dice.chance(0.7):
        mirror = vocabulary.record([Slot(slot.name, slot.shape) for slot in child.fields])
        params = (Slot("childKey", Unbounded("string", ('"kid"', '"row0"', '"row1"'))), Slot("childState", mirror))
    parent.children.append(child)
    parent.actions.append(Action(vocabulary.dice.name("Done"), params, role="completion"))
