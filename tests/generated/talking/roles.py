"""A machine that is written one action at a time, as the story that it takes part in goes on."""

from tests.generated.expressions import Place, Scope, binary
from tests.generated.handlers import REASONS, Handlers, Path, indent
from tests.generated.intents import Intents
from tests.generated.outline import Action, Outline
from tests.generated.properties import Properties
from tests.generated.shapes import Map, Range, Record, Ref, Slot, Union, members


class Role(Handlers):
    """`room` is about how many values its data may take. `wires` are addresses that only overrides set."""

    def __init__(self, vocabulary, name, phases, room, ending):
        dice = vocabulary.dice
        control = Slot(dice.name("f"), vocabulary.enum(phases))
        outline = Outline(name, [control], {control.name: members(control.shape)[0]}, [])
        super().__init__(dice, outline, None)
        self.vocabulary, self.name, self.room, self.ending = vocabulary, name, room, ending
        self.wires, self.memories, self.blocks = [], [], []
        self.inputs, self.timed, self.outcomes = [], [], []
        self.timed_out = None  # a field that only a denial after an escalation sets

    def meet(self, roles):
        self.intents = Intents(self.dice, self.machine, [role.machine for role in roles])
        self.intents.detaches, self.intents.uses_timers = None, False

    def add_field(self, slot, initial=None):
        self.machine.fields.append(slot)
        self.machine.initial[slot.name] = initial or slot.constant(self.dice)
        return slot

    def add_data(self):
        dice, room = self.dice, self.room
        while room >= 2:
            if dice.chance(0.4):
                slot = self.add_field(Slot(dice.name("n"), Range(0, dice.randint(1, min(room, 3) - 1))), "0")
            else:
                slot = self.add_field(self.vocabulary.slot("f", room))
            room //= max(2, slot.size)

    def add_action(self, stem, params=(), claims=None, handled=True, role="plain"):
        action = Action(self.dice.name(stem), tuple(params), claims, handled, role)
        self.machine.actions.append(action)
        return action

    def begin(self, action, guarded):
        """A handler's scope, path and first lines. A guarded one moves to the next phase, so runs once a round."""
        dice, control = self.dice, self.machine.control
        scope = Scope(dice, [], in_handler=True).with_slots(self.machine.fields)
        scope = scope.with_places([Place("caller", action.claims)] if action.claims else []).with_slots(action.params)
        path = Path({slot.name for slot in [control, *self.wires, *self.memories]})
        lines = [self._require(scope)] if self.blocks and dice.chance(0.08) else []
        if guarded:
            last = len(self.phases) - 1
            rounds = self.ending == "service" and self._phase == last
            here = self._phase if rounds or self._phase < last else dice.randrange(last)
            self._phase += 1
            test, reason = f"{control.name} is {self.phases[here]}", dice.choice(REASONS)
            self.requirements.append((action, binary(control.name, "==", self.phases[here]), reason))
            lines += [f"require {test} else reject {reason}", f"{control.name}' = {self.phases[here - last]}"]
            path.wrote = path.acted = True
        return scope, path, lines

    @property
    def has_phases_left(self):
        return self._phase < len(self.phases) - 1

    def writes(self, scope, path, action):
        """Stores the addresses that came with the action, and perhaps changes some data."""
        dice, lines = self.dice, []
        given = [param for param in action.params if isinstance(param.shape, Ref)]
        for memory in self.memories:
            fitting = [param.name for param in given if param.shape == address_in(memory.shape)]
            if dice.chance(0.8 if fitting else 0.12):
                lines.append(self._remember(scope, memory, dice.choice(fitting or ["none"])))
                path.wrote = path.acted = True
        return lines + (self._write(scope, path, 0) if dice.chance(0.7) else [])

    def set(self, slot, value, path):
        path.taken.add(slot.name)
        path.wrote = True
        return f"{slot.name}' = {value}"

    def _remember(self, scope, memory, address):
        name, shape = memory.name, memory.shape
        if isinstance(shape, Map):
            queued = self.dice.chance(0.5)
            return f"{name}' = " + (
                f"[{address}, {name}[0]]" if queued else f"{name} with [{scope.key(shape.key)}] = {address}"
            )
        if isinstance(shape, Union):
            empty, held = shape.variants
            return f"{name}' = " + (empty.name if address == "none" else f"{held.name} {{ who: {address} }}")
        return f"{name}' = " + (f"{{ who: {address} }}" if isinstance(shape, Record) else address)

    def end(self, action, scope, path, lines):
        control = self.machine.control.name
        if self.dice.chance(0.1):
            lines = lines + self._block(scope, path, depth=1, must_act=False)
        if not path.acted:
            lines = [*lines, f"{control}' = {control}"]
        claims = f" by caller: {action.claims.text}" if action.claims else ""
        self.blocks.append([f"on {action.name}{claims} {{", *indent(lines), "}"])

    def answer(self, action, guarded, more=lambda scope, path: [], writes=True):
        """Writes a whole handler. `more` gives its intents."""
        scope, path, lines = self.begin(action, guarded)
        self.end(
            action, scope, path, [*lines, *(self.writes(scope, path, action) if writes else ()), *more(scope, path)]
        )

    def add_dial(self):
        """An action that is always accepted and changes only data, so that other steps meet many states."""
        dial = self.add_field(Slot(self.dice.name("dial"), Range(0, self.dice.randint(1, 2))), "0")
        action = self.add_action("Turn")
        self.inputs.append(action)
        self.blocks.append([f"on {action.name} {{ {dial.name}' = ({dial.name} + 1) % {dial.size} }}"])

    def text(self):
        dice, machine = self.dice, self.machine
        if not machine.actions:
            self.answer(self.add_action("Idle"), guarded=True)
        properties = Properties(dice, machine, self.requirements)
        blocks = [*self.blocks, *(effect.lines for effect in machine.effects)]
        blocks += [[properties.any()] for _ in range(dice.slips(0.35))]
        blocks += [[properties.guard()] for _ in range(dice.slips(0.08))]
        blocks += [[action.text] for action in dice.shuffled(machine.actions)]
        if self.ending == "terminal":
            blocks.append(
                [f"terminal {machine.control.name} is {self.phases[min(self._phase, len(self.phases) - 1) or -1]}"]
            )
        fields = [f"{slot.text} = {machine.initial[slot.name]}" for slot in machine.fields]
        body = ["state {", *indent(fields), "}", *(line for block in blocks for line in block)]
        return "\n".join([f"{'service ' * (self.ending == 'service')}machine {self.name} {{", *indent(body), "}"])


def address_in(shape):
    """The kind of address that a role's memory holds."""
    match shape:
        case Map():
            return shape.value
        case Union():
            return shape.variants[1].slots[0].shape
        case Record():
            return shape.slots[0].shape
    return shape
