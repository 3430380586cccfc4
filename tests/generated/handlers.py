"""Handlers that keep the rules on paths: no rejection after a write, no double write, no silent path."""

import re

from msgspec import Struct, field

from tests.generated.expressions import Place, Scope, binary, unary
from tests.generated.shapes import BOOL, Compared, Map, Range, Unbounded, Union, is_conf, is_integer, members

REASONS = ('"no"', '"busy"', '"not-now"', '"déjà vu"')


class Path(Struct):
    """What some path to this point has used up, and whether every path has done something."""

    taken: set[str] = field(default_factory=set)
    wrote: bool = False
    acted: bool = False

    def fork(self):
        return Path(set(self.taken), self.wrote, self.acted)

    def join(self, branches):
        for branch in branches:
            self.taken |= branch.taken
            self.wrote |= branch.wrote
        self.acted = all(branch.acted for branch in branches)


def indent(lines):
    return [f"  {line}" for line in lines]


class Handlers:
    def __init__(self, dice, machine, intents):
        self.dice = dice
        self.machine = machine
        self.intents = intents
        self.phases = members(machine.control.shape)
        self.requirements = []  # (action, condition, reason) of each opening `require`
        self._phase = 0
        self._spawned = False

    def handler(self, action):
        dice, machine = self.dice, self.machine
        scope = Scope(dice, [], in_handler=True).with_slots(machine.fields)
        scope = scope.with_slots([slot for slot in machine.fields if slot in action.params], "pre.")
        head = f"on {action.name}"
        if action.params and dice.chance(0.7):
            head += f"({', '.join(param.name for param in action.params)})"
        if action.claims:
            head += f" by caller: {action.claims.text}"
            scope = scope.with_places([Place("caller", action.claims)])
        scope = scope.with_slots(action.params)
        path = Path()
        lines = self._opening(action, scope, path)
        if dice.chance(0.6):
            lines += self._write(scope, path, 0)
        if action.role == "answer" and machine.effects and dice.chance(0.8):
            lines += self._act_on_answer(action, scope)
        if machine.children and not self._spawned:
            lines.append(self.intents.spawn(scope, path.taken))
            path.acted = self._spawned = True
        return [f"{head} {{", *indent(lines + self._block(scope, path, depth=2)), "}"]

    def _opening(self, action, scope, path):
        """Most handlers move the control field on by one phase, or count, which makes witnesses deep."""
        dice, control = self.dice, self.machine.control
        counters = [slot for slot in self.machine.fields[1:] if is_integer(slot.shape) and slot not in action.params]
        onward = (control not in action.params) * (12 if self._phase < len(self.phases) - 1 else 2)
        style = dice.weighted((onward, "phase"), (3 * bool(counters), "count"), (3, "free"))
        if style == "free":
            return []
        if style == "phase":
            slot, here = control, self._phase % len(self.phases)
            self._phase += 1
            test = binary(control.name, "is" if isinstance(control.shape, Union) else "==", self.phases[here])
            value = self.phases[(here + 1) % len(self.phases)]
        else:
            slot = dice.choice(counters)
            values = sorted(map(int, slot.domain or members(slot.shape)))
            sign, edge = dice.weighted((3, ("+", values[-1])), (1, ("-", values[0])))
            test = "true" if dice.slips(0.3) else binary(slot.name, "!=", str(edge))
            value = binary(slot.name, sign, "1")
        reason = dice.choice(REASONS)
        self.requirements.append((action, test, reason))
        lines = [f"require {test} else reject {reason}"]
        if dice.chance(0.12):
            lines.append(self._require(scope))
        if dice.chance(0.95):
            path.taken.add(slot.name)
            path.wrote = path.acted = True
            lines.append(f"{slot.name}' = {value}")
        return lines

    def _act_on_answer(self, action, scope):
        tests = [
            scope.test(Place(param.name, param.shape))
            for param in action.params
            if not (is_conf(param.shape) and self.dice.slips(0.5))
        ]
        condition = tests[0]
        for test in tests[1:]:
            condition = binary(condition, self.dice.weighted((4, "&&"), (1, "||")), test)
        return [f"if {condition} {{ {self.intents.emit(scope)} }}"]

    def _require(self, scope):
        condition = (
            binary(scope.condition(1), "||", scope.condition(1)) if self.dice.chance(0.6) else scope.condition(2)
        )
        return f"require {condition} else reject {self.dice.choice(REASONS)}"

    def _block(self, scope, path, depth, must_act=True):
        dice = self.dice
        lines = []
        for _ in range(dice.randint(1, depth + 1)):
            kind = dice.weighted(
                (1.5 * (not path.wrote), "require"),
                (1.2, "let"),
                (6, "write"),
                (4 if self.machine.control.name in path.taken or dice.slips(0.4) else 0.2, "intent"),
                (1.5 * depth, "if"),
                (1.2 * depth, "match"),
                (0.7 * depth, "for"),
            )
            if kind == "require":
                lines.append(self._require(scope))
            elif kind == "let":
                place, value = self._local(scope)
                lines.append(f"let {place.text} = {value}")
                scope = scope.with_places([place])
            elif kind == "intent":
                statement, bound = self.intents.any(scope, path.taken)
                if statement:
                    lines.append(statement)
                    scope, path.acted = scope.with_places(bound), True
            else:
                write = {"write": self._write, "if": self._branch, "match": self._match, "for": self._loop}[kind]
                lines += write(scope, path, depth)
        if must_act and not path.acted:
            lines += self._write(scope, path, depth) or ["cancel bell"]
            path.acted = True
        return lines

    def _local(self, scope):
        dice = self.dice
        name = dice.name("v")
        place = scope.place(lambda shape: not isinstance(shape, Compared))
        if dice.chance(0.3):
            return Place(name, BOOL), scope.condition(1)
        if dice.chance(0.4):
            return Place(name, Unbounded("int", ("0", "1", "2"))), scope.integer(2)
        if isinstance(place.shape, Union) and dice.chance(0.5):
            return Place(name, place.shape), place.shape.build(dice, lambda part: scope.value(part, 1), qualified=True)
        return Place(name, place.shape), place.text

    def _write(self, scope, path, depth):
        dice = self.dice
        free = [slot for slot in self.machine.fields if slot.name not in path.taken]
        if not free:
            return []
        slot = dice.choices(free, [1 if slot is self.machine.control else 2 + slot.size for slot in free])[0]
        name, shape = slot.name, slot.shape
        path.taken.add(name)
        path.wrote = path.acted = True
        if isinstance(shape, Map) and self._visible(scope, name) and dice.chance(0.8):
            keys = dice.some(members(shape.key), 3) if dice.chance(0.25) else [scope.key(shape.key)]
            return [f"{name}' = {name} with [{key}] = {scope.replacing(f'{name}[{key}]', shape.value)}" for key in keys]
        if slot.domain and not dice.slips(0.4):
            like = [root.text for root in scope.roots if root.shape == shape and root.text != name]
            return [f"{name}' = {dice.choice(like) if like and dice.chance(0.7) else slot.constant(dice)}"]
        return [f"{name}' = {scope.replacing(name, shape)}"]

    def _visible(self, scope, name):
        return all(root.text != f"pre.{name}" for root in scope.roots)

    def _arm(self, scope, path, depth, may_reject):
        """One branch's statements, and its path unless it rejects."""
        if may_reject and not path.wrote and self.dice.chance(0.25):
            return [f"reject {self.dice.choice(REASONS)}"], []
        branch = path.fork()
        return self._block(scope, branch, depth - 1, must_act=self.dice.chance(0.8)), [branch]

    def _branch(self, scope, path, depth):
        dice = self.dice
        condition = scope.condition(1)
        body, branches = self._arm(scope, path, depth, may_reject=True)
        lines = [f"if {condition} {{", *indent(body)]
        if dice.chance(0.2):
            body, more = self._arm(scope, path, depth, may_reject=True)
            lines += [f"}} else if {unary('!', scope.condition(0))} {{", *indent(body)]
            branches += more
        if dice.chance(0.6):
            body, more = self._arm(scope, path, depth, may_reject=bool(branches))
            lines += ["} else {", *indent(body)]
        else:
            more = [path.fork()]
        path.join(branches + more)
        return [*lines, "}"]

    def _match(self, scope, path, depth):
        subject = scope.place(lambda shape: isinstance(shape, Union) and not shape.plain)
        if not (subject := subject or scope.place(lambda shape: isinstance(shape, Union))):
            return []
        lines, branches = [], []
        for constructor, literals, open_slots in self._patterns(subject.shape):
            binders = {slot.name: Place(self.dice.numbered("b"), slot.shape) for slot in open_slots}
            body, more = self._arm(scope.with_places(binders.values()), path, depth, may_reject=bool(branches))
            branches += more
            words = set(re.findall(r"\w+", " ".join(body)))
            parts = [f"{name}: {value}" for name, value in literals.items()]
            for name, binder in binders.items():
                if binder.text in words or self.dice.chance(0.4):
                    parts.append(f"{name}: {binder.text if binder.text in words else '_'}")
            pattern = f"{constructor} {{ {', '.join(parts)} }}" if parts else constructor
            bare = len(body) == 1 and self.dice.chance(0.6)
            lines += [f"{pattern} => {body[0]}"] if bare else [f"{pattern} => {{", *indent(body), "}"]
        path.join(branches)
        return [f"match {subject.text} {{", *indent(lines), "}"]

    def _patterns(self, shape):
        """Cases that cover every value, none of them covered by those before it."""
        dice = self.dice
        for variant in dice.shuffled(shape.variants):
            name = f"{shape.text}.{variant.name}" if dice.chance(0.1) else variant.name
            testable = [slot for slot in variant.slots if len(members(slot.shape)) > 1]
            if testable and dice.chance(0.6):
                slot = dice.choice(testable)
                values = dice.some(members(slot.shape), 2)
                others = [other for other in variant.slots if other is not slot]
                yield from ((name, {slot.name: value}, others) for value in values)
                if len(values) == slot.size:
                    continue
            if dice.chance(0.25):
                yield "_", {}, ()
                return
            yield name, {}, variant.slots

    def _loop(self, scope, path, depth):
        dice = self.dice
        maps = [
            slot
            for slot in self.machine.fields
            if isinstance(slot.shape, Map) and isinstance(slot.shape.key, Range)
            if slot.name not in path.taken and self._visible(scope, slot.name)
        ]
        target = dice.choice(maps) if maps else None
        keys = target.shape.key if target else Range(0, 2)
        ends = [root for root in scope.roots if keys.holds(root.shape) and "." not in root.text]
        text, end = dice.choice([*ends, Place(str(keys.high), keys)])
        first = min(dice.weighted((3, 0), (1, 1)), end.high)
        index = dice.numbered("i")
        inner = scope.with_places([Place(index, Range(first, end.high))])
        body = []
        if target:
            path.taken.add(target.name)
            path.wrote = True
            body.append(f"{target.name}' = {target.name} with [{index}] = {inner.value(target.shape.value)}")
        if (not target or dice.chance(0.4)) and (statement := self.intents.any(inner, path.taken, index)[0]):
            body.append(statement)
        if self.machine.effects and dice.chance(0.15):
            nested = Place(dice.numbered("j"), Range(0, end.high))
            body.append(f"for {nested.text} in 0..{index} {{ {self.intents.emit(inner.with_places([nested]))} }}")
        return [f"for {index} in {first}..{text} {{", *indent(body), "}"] if body else []
