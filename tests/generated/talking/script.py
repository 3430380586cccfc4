"""Writes actions as chains: an input begins one, and each handler's intent is answered by a further action.

So messages really flow, and most chains end. One that reuses an earlier action may go round for ever.
"""

from tests.generated.expressions import Place
from tests.generated.handlers import indent
from tests.generated.intents import SENDER
from tests.generated.outline import Request
from tests.generated.shapes import BOOL, Map, Range, Record, Ref, Slot, Unbounded, Union
from tests.generated.talking.cast import CROWD
from tests.generated.talking.roles import address_in

DENIALS = ('"denied"', '"escalation-timeout"')


class Script:
    def __init__(self, cast):
        self.cast, self.dice, self.vocabulary = cast, cast.dice, cast.vocabulary
        self.claims = self.vocabulary.claims() if self.dice.chance(0.25) else None
        self._children = {}  # by the parent and the key's name
        self._timers = self.dice.chance(0.4)
        self._effects = self.dice.chance(0.3)
        self._received = {name: [] for name in cast.roles}
        self._armed = {name: [] for name in cast.roles}

    @property
    def spawned(self):
        """The roles that declared instances spawn, and that those spawn in turn."""
        parents, found = [group.role for group in self.cast.groups], []
        for role in parents:
            new = [child for (parent, _), child in self._children.items() if parent is role and child not in found]
            found += dict.fromkeys(new)
            parents += new
        return found

    def write(self):
        dice, cast = self.dice, self.cast
        declared = list(dict.fromkeys(group.role for group in cast.groups))
        light = cast.weight <= 3
        first = cast.roles["Client"]
        if any((group.size or 0) >= CROWD for group in cast.groups) and dice.chance(0.6):
            first = cast.roles["Server"]
        if light and dice.chance(0.5):
            dice.choice(declared).add_dial()
        self._input(first, dice.randint(2, 4 if light else 3 if cast.weight <= 4 else 2))
        for _ in range(dice.randint(1, 3) if light else dice.randint(0, 2 if cast.weight <= 5 else 1)):
            self._input(dice.choice(declared + self.spawned), dice.randint(0, 3 if light else 2))
        for role in dict.fromkeys(declared + self.spawned):
            while (role.ending != "service" or light) and role.has_phases_left and dice.chance(0.9):
                self._input(role, int(light))
            if role.ending == "service" and light and dice.chance(0.5):
                self._input(role, 0)  # from the last phase back to the first
            if any(group.scope for group in cast.groups) and dice.chance(0.75):
                self._denial(role)

    def _input(self, role, depth):
        dice, cast = self.dice, self.cast
        params = self._data(role, 0.3) or [self.vocabulary.wide_parameter()] * dice.chance(0.05)
        wanted = [address_in(memory.shape) for memory in role.memories]
        if depth and dice.chance(0.15 if role.wires and role.name != "Server" else 0.9):
            declared = [Ref(group.role.name) for group in cast.groups if group.role is not role] or [Ref(role.name)]
            params.append(Slot(dice.name("other"), dice.choice(wanted + declared)))
        action = role.add_action("Go", params, self.claims if dice.chance(0.6) else None)
        role.inputs.append(action)
        self._handle(role, action, not dice.slips(0.08), depth)

    def _data(self, role, likelihood):
        dice = self.dice
        if not dice.chance(likelihood if self.cast.weight <= 4 else likelihood / 2):
            return []
        kept = [slot for slot in role.machine.fields[1:] if slot not in role.wires + role.memories and slot.size <= 4]
        if kept and dice.chance(0.5):
            like = dice.choice(kept)
            return [Slot(dice.name("p"), like.shape, like.clause.replace(" strict", ""), like.domain)]
        return [self.vocabulary.slot("p", dice.choice([2, 4, 6]), handled=False)]

    def _handle(self, role, action, guarded, depth):
        dice = self.dice

        def intents(scope, path):
            lines = []
            if self._armed[role.name] and dice.chance(0.4):
                lines.append(f"cancel {dice.choice(self._armed[role.name])}")
            if depth and dice.chance(0.2):
                one, other = (self._link(role, scope, path, depth - less) for less in (1, depth))
                return [*lines, f"if {scope.condition(0)} {{", *indent(one), "} else {", *indent(other), "}"]
            for less in [1, depth][: bool(depth) + (depth and dice.chance(0.2))]:
                lines += self._link(role, scope, path, depth - less)
            return lines

        role.answer(action, guarded, intents)

    def _link(self, role, scope, path, depth):
        """Statements that set a further action in motion."""
        addresses = self._addresses(role, scope)
        write = self.dice.weighted(
            (8 * bool(addresses), lambda: self._send(role, scope, addresses, depth)),
            (4 if self._timers else 0.01, lambda: self._timer(role, scope, path, depth)),
            (self.cast.spawns * (2 if self.spawned else 16), lambda: self._spawn(role, scope, path, depth)),
            (4 * self._effects, lambda: self._emit(role, scope, path, depth)),
        )
        return write()

    def _addresses(self, role, scope):
        """Each address at hand with its weight, and whether it may be `none`."""
        found = []
        for text, shape in scope.roots:
            if any(text == memory.name for memory in role.memories):
                found.append((2, Place(text, shape)))
            elif isinstance(shape, Ref):
                found.append((3 if any(text == wire.name for wire in role.wires) else 6, Place(text, shape)))
        return found

    def _send(self, role, scope, addresses, depth):
        dice = self.dice
        text, shape = dice.weighted(*addresses)
        call = self._call(role, scope, self.cast.roles[address_in(shape).machine], depth)
        if isinstance(shape, Union):
            empty, held = shape.variants
            cases = [f"{held.name} {{ who: kept }} => send kept <- {call}", f"{empty.name} => {{ }}"]
            return [f"match {text} {{", *indent(cases), "}"]
        address = (
            f"{text}[{scope.key(shape.key)}]"
            if isinstance(shape, Map)
            else f"{text}.who"
            if isinstance(shape, Record)
            else text
        )
        sure = text == SENDER or any(text == wire.name for wire in role.wires)
        lines = [f"send {address} <- {call}"] * (1 + dice.chance(0.04))
        return lines if sure or dice.slips(0.25) else [f"if {address} != none {{", *indent(lines), "}"]

    def _call(self, role, scope, target, depth):
        """A message for `target`, whose handler is written now unless it is an old one."""
        dice, received = self.dice, self._received[target.name]
        if received and dice.chance(0.15):
            action = dice.choice(received)
        else:
            params = self._data(target, 0.5)
            if dice.chance(0.8 if depth or target.memories else 0.1):
                params.append(Slot(SENDER, Ref(role.name)))
            if dice.chance(0.25) and (passed := scope.place(lambda shape: isinstance(shape, Ref))):
                params.append(Slot(dice.name("other"), passed.shape))
            claims = self.claims if dice.slips(0.1) else None
            action = target.add_action("Ask", dice.shuffled(params), claims, handled=not dice.slips(0.06))
            received.append(action)
            if action.handled:
                likelihood = 0.15 if target.ending == "service" else 0.8
                self._handle(target, action, target.has_phases_left and dice.chance(likelihood), depth)
        return action.name + role.intents.arguments(scope, action.params, own_address=True)

    def _tag(self, scope, path, single, family):
        """A key that this path has not used, or None."""
        dice = self.dice
        name = family if dice.chance(0.4) else single
        if f"#{name}" in path.taken:
            return None
        path.taken.add(f"#{name}")
        place = scope.place(Range(0, 2).holds)
        return (
            name
            if name == single
            else f"{name}[{place.text if place and dice.chance(0.7) else dice.choice([0, 2, 10])}]"
        )

    def _timer(self, role, scope, path, depth):
        dice = self.dice
        if not (tag := self._tag(scope, path, "bell", "tick")):
            return []
        if role.timed and dice.chance(0.25):
            action = dice.choice(role.timed)
        else:
            params = self._data(role, 0.5)
            if dice.chance(0.5) and (passed := scope.place(lambda shape: isinstance(shape, Ref))):
                params.append(Slot(dice.name("other"), passed.shape))
            action = role.add_action("Ring", params)
            role.timed.append(action)
            self._handle(role, action, role.has_phases_left and dice.chance(0.6), depth)
        if tag == "bell" or tag[5:-1].isdigit():
            self._armed[role.name].append(tag)
        call = action.name + role.intents.arguments(scope, action.params)
        if tag != "bell" and self.cast.weight <= 3 and dice.chance(0.3):
            return [f"for each in 9..10 {{ after 1s -> {call} as tick[each] }}"]
        return [f"after 5s -> {call} as {tag}"]

    def _spawn(self, role, scope, path, depth):
        dice, roles = self.dice, self.cast.roles
        if not (tag := self._tag(scope, path, "aide", "crew")):
            return []
        child = roles["Aide"] if "Aide" in roles and dice.chance(0.85) else dice.choice(list(roles.values()))
        child = self._children.setdefault((role, tag[:4]), child)
        start = f" -> {self._call(role, scope, child, depth)}" if dice.chance(0.8) else ""
        lines = [f"spawn detached {child.name} as {tag}{start}"]
        if tag != "aide":
            return (
                [f"for each in 9..10 {{ spawn detached {child.name} as crew[each]{start} }}"]
                if dice.chance(0.15)
                else lines
            )
        if dice.chance(0.3 if start else 0.8):
            lines.append(f"send aide <- {self._call(role, scope, child, 0 if start else depth)}")
        if dice.chance(0.3) and (
            addresses := [each for each in self._addresses(role, scope) if isinstance(each[1].shape, Ref)]
        ):
            lines += self._send(role, scope.with_places([Place("aide", Ref(child.name))]), addresses, 1)
        return lines

    def _emit(self, role, scope, path, depth):
        dice = self.dice
        name, lines = dice.numbered("e"), ["labels { write:store }"]
        params = (Slot(dice.name("q"), BOOL),) * dice.chance(0.3)
        for word in dice.some(["ok", "failed"], 2) if dice.chance(0.75) else ():
            action = role.add_action("Heard")
            role.outcomes.append(action)
            lines.append(f"{word} -> {action.name}()")
            self._handle(role, action, depth > 0 or role.has_phases_left, depth if word == "ok" else 0)
        head = f"effect {name}({', '.join(param.text for param in params)}) {{"
        role.machine.effects.append(Request(name, name, params, [head, *indent(lines), "}"]))
        statements = [f"emit {name}{role.intents.arguments(scope, params)}"]
        # Alone, any message may come at any time, so this often fails there; the configuration settles it.
        if dice.chance(0.6):
            slot = role.add_field(Slot(dice.numbered("fired"), BOOL), "false")
            statements.append(role.set(slot, "true", path))
        else:
            slot = dice.choice([slot for slot in role.machine.fields if slot not in role.wires])
        changed = f"{slot.name} != {role.machine.initial[slot.name]}"
        role.blocks.append([f"never {dice.numbered('late')}: emit {name} while {changed}"])
        return statements

    def _denial(self, role):
        """`SendDenied` in one of its forms: filled by name, by position, or not at all."""
        dice = self.dice
        addresses = [f'"{address}"' for group in self.cast.groups for address in group.addresses[:3]]
        actions = [f'"{action.name}"' for received in self._received.values() for action in received]
        domains = {"to": addresses, "action": actions[:3] or ['"Ask"'], "reason": DENIALS[: 2 - dice.slips(0.3)]}
        named = dice.weighted((1, []), (4, list(domains)), (3, dice.some(list(domains), 3)))
        renamed = dice.chance(0.3)
        params = []
        for place, name in enumerate(named):
            domain = tuple(list(domains.values())[place] if renamed else domains[name])
            clause = f"check {{ {', '.join(domain)} }}{' disclosed' * dice.chance(0.4)}"
            params.append(Slot(f"text{place}" if renamed else name, Unbounded("string", domain), clause, domain))
        if dice.chance(0.1):
            params.append(Slot("urgent", BOOL))
        action = role.add_action("Denied", params, handled=dice.chance(0.9), role="denial")
        action.name = "SendDenied"
        reasons = [param for param in params if DENIALS[1] in param.domain]
        if action.handled and reasons and dice.chance(0.6):
            role.timed_out = role.add_field(Slot(dice.numbered("late"), BOOL), "false")
            test = f"{reasons[0].name} == {DENIALS[1]}"
            role.answer(action, False, lambda scope, path: [role.set(role.timed_out, test, path)], writes=False)
        elif action.handled:
            self._handle(role, action, role.has_phases_left and dice.chance(0.5), int(dice.chance(0.25)))
