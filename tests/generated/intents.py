"""Statements that yield an intent, each chosen so that the rules on paths still hold."""

from tests.generated.expressions import Place
from tests.generated.shapes import Compared, Range, Ref, is_conf, is_integer

SENDER = "sender"  # a parameter of this name is always given `self`


class Intents:
    """Writes one machine's intents. `taken` holds what the path has used up: timer tags, child keys, signals."""

    def __init__(self, dice, machine, machines):
        self.dice = dice
        self.machine = machine
        self.machines = {each.name: each for each in machines}
        self.uses_timers = dice.chance(0.3)
        self.detaches = dice.choice(machines) if dice.chance(0.1 * len(machines)) else None
        self._armed = []
        self._spawned = []

    def any(self, scope, taken, index=None):
        """A statement or None, and the places that it binds. In a loop, `index` is the loop's variable."""
        machine, free = self.machine, index is None
        options = [
            (5 * bool(machine.effects), self.emit),
            (3 * bool(machine.decisions) * free, self._decide),
            (1 * bool(machine.decisions) * free, self._adjudicate),
            (3 * self.uses_timers, self._after),
            (1 * bool(self._armed), self._cancel),
            (4 * free * bool(scope.place(lambda shape: isinstance(shape, Ref))), self._send),
            (3 * bool(self.detaches), self._detach),
            (1 * bool(machine.children), self.spawn),
            (2 * bool(self._spawned) * free, self._signal),
        ]
        if not any(weight for weight, _ in options):
            return None, ()
        statement = self.dice.weighted(*options)(scope, taken, index)
        words = (statement or "").split()
        binds = words[:2] == ["spawn", "detached"] and "[" not in words[4]
        return statement, [Place(words[4], Ref(words[2]))] if binds else ()

    def emit(self, scope, taken=None, index=None):
        effect = self.dice.choice(self.machine.effects)
        return f"emit {effect.name}{self.arguments(scope, effect.params, cut=True)}"

    def _decide(self, scope, taken, index):
        decision = self.dice.choice(self.machine.decisions)
        return f"decide {decision.name}{self.arguments(scope, decision.params, cut=True)}"

    def _adjudicate(self, scope, taken, index):
        decision = self.dice.choice(self.machine.decisions)
        self.machine.adjudicated.append(decision.name)
        return f"adjudicate {decision.name} as {self.dice.choice(['Correct', 'Wrong'])}"

    def _after(self, scope, taken, index):
        call = self._call(scope, self.machine)
        if not call or not (tag := self._tag(scope, taken, index, "bell", "tick")):
            return None
        self._armed.append("bell" if tag == "bell" else "tick")
        return f"after {self.dice.choice(['250ms', '5s', '2m', '1h', '3d'])} -> {call} as {tag}"

    def _cancel(self, scope, taken, index):
        family = self.dice.choice(self._armed)
        return "cancel bell" if family == "bell" else f"cancel tick[{index or self._index(scope)}]"

    def _send(self, scope, taken, index):
        address = scope.place(lambda shape: isinstance(shape, Ref))
        call = address and self._call(scope, self.machines[address.shape.machine], own_address=True)
        return call and f"send {address.text} <- {call}"

    def _detach(self, scope, taken, index):
        if not (tag := self._tag(scope, taken, index, "aide", "crew")):
            return None
        call = self.dice.chance(0.7) and self._call(scope, self.detaches, own_address=True)
        return f"spawn detached {self.detaches.name} as {tag}" + (f" -> {call}" if call else "")

    def spawn(self, scope, taken, index=None):
        if not (tag := self._tag(scope, taken, index, "kid", "row")):
            return None
        [child] = self.machine.children
        [completion] = [action for action in self.machine.actions if action.role == "completion"]
        text = f"spawn {child.name} as {tag}"
        if self.dice.chance(0.5) and (call := self._call(scope, child)):
            text += f" -> {call}"
        text += f" on complete -> {completion.name}"
        if (bare := [action for action in child.callable if not action.params]) and self.dice.chance(0.4):
            text += f" on parent terminal -> {self.dice.choice(bare).name}"
        if tag in ("kid", "row[0]", "row[1]"):
            self._spawned.append(tag)
        return text

    def _signal(self, scope, taken, index):
        call = self._call(scope, self.machine.children[0])
        if not call or "#signal" in taken:
            return None
        taken.add("#signal")
        return f"signal {self.dice.choice(self._spawned)} -> {call}"

    def _tag(self, scope, taken, index, single, family):
        name = family if index or self.dice.chance(0.35) else single
        if f"#{name}" in taken:
            return None
        taken.add(f"#{name}")
        return name if name == single else f"{name}[{index or self._index(scope)}]"

    def _index(self, scope):
        place = scope.place(Range(0, 2).holds)
        return place.text if place and self.dice.chance(0.6) else self.dice.choice("01")

    def _call(self, scope, machine, own_address=False):
        if not machine.callable:
            return None
        action = self.dice.choice(machine.callable)
        return action.name + self.arguments(scope, action.params, own_address=own_address)

    def arguments(self, scope, params, cut=False, own_address=False):
        values = [self._argument(scope, param, cut, own_address) for param in params]
        if self.dice.chance(0.5):
            values = self.dice.shuffled([f"{param.name}: {value}" for param, value in zip(params, values, strict=True)])
        return f"({', '.join(values)})"

    def _argument(self, scope, param, cut, own_address):
        wide = scope.place(lambda shape: isinstance(shape, Compared) and not is_conf(shape))
        if cut and wide and is_integer(param.shape) and (param.shape.size > 80 or self.dice.slips(0.8)):
            return wide.text
        if own_address and param.shape == Ref(self.machine.name) and (param.name == SENDER or self.dice.chance(0.6)):
            return "self"
        if param.domain and not self.dice.slips(0.6):
            return param.constant(self.dice)
        return scope.value(param.shape, 1)
