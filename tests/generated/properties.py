"""Guards and properties: some hold by construction, some fail late, some are never put to the test."""

from tests.generated.expressions import Place, Scope, binary, unary
from tests.generated.handlers import REASONS
from tests.generated.shapes import Unbounded, members


class Properties:
    def __init__(self, dice, machine, requirements):
        self.dice = dice
        self.machine = machine
        self.requirements = requirements
        self.state = Scope(dice, []).with_slots(machine.fields)
        self.phases = members(machine.control.shape)
        self.nameable = [effect for effect in machine.effects if not effect.shares_kind]
        self.kinds = [request.kind for request in machine.effects + machine.decisions]
        self.kinds += [f"outcome.{name}" for name in dict.fromkeys(machine.adjudicated)]

    def guard(self):
        condition = binary(self._about_action(self._step_scope()), "&&", self.state.condition(0))
        return f"guard all when {condition} reject {self.dice.choice(REASONS)}"

    def any(self):
        dice = self.dice
        keyword, body = dice.weighted(
            (3, ("invariant", self._invariant)),
            (2, ("step property", self._step)),
            (1.5, ("reject property", self._reject)),
            (4 * bool(self.nameable), ("never", self._never)),
            (3 * bool(self.kinds), ("path property", self._path)),
            (3, ("liveness", self._liveness)),
        )
        return f"{keyword} {dice.name('rule')}{dice.choice(['', '-holds', '-2-b'])}: {body()}"

    def _step_scope(self, *facts):
        def action_test():
            return binary("action", self.dice.choice(["==", "!="]), self.dice.choice(self.machine.actions).name)

        scope = Scope(self.dice, self.state.roots, facts=[action_test, *facts])
        return scope.with_slots(self.dice.some(self.machine.fields, 2), "pre.")

    def _about_action(self, scope, conclusion=None):
        """`action == A`, with a condition to its right that may read the parameters of `A`."""
        action = self.dice.choice(self.machine.actions)
        inner = scope.with_slots(action.params)
        test = binary("action", "==", action.name)
        if not conclusion:
            return binary(test, "&&", inner.condition(1))
        if self.dice.chance(0.5):
            test = binary(test, "&&", inner.condition(0))
        return binary(test, "implies", conclusion(inner))

    def _claim(self, scope):
        """A condition that is usually true, or always true though it takes a search to know."""
        dice = self.dice
        if not dice.slips(0.75):
            test = scope.condition(1)
            return binary(test, "||", unary("!", test))
        claim = binary(scope.condition(1), "||", scope.condition(1))
        return binary(claim, "||", scope.condition(0)) if dice.chance(0.5) else claim

    def _premise(self, scope):
        """A careful author tests what the initial state meets, so the property is not vacuous."""
        slot = self.dice.choice(self.machine.fields)
        return scope.condition(0) if self.dice.slips(0.8) else binary(slot.name, "==", self.machine.initial[slot.name])

    def _far_state(self):
        """A condition that the initial state does not meet."""
        control, *others = self.machine.fields
        test = binary(control.name, "==", self.dice.choice(self.phases[1:] or self.phases))
        for slot in self.dice.some(others, 2) if others else ():
            test = binary(test, "&&", binary(slot.name, "!=", self.machine.initial[slot.name]))
        return test

    def _invariant(self):
        dice, state = self.dice, self.state
        if dice.slips(0.4):
            return unary("!", self._far_state())
        body = self._claim(state)
        for _ in range(dice.weighted((3, 0), (4, 1), (1, 2))):
            body = binary(self._premise(state), "implies", body)
        return binary(body, "&&", self._invariant()) if dice.chance(0.15) else body

    def _step(self):
        facts = [lambda: f"emits({', '.join(self._emission())})"] * 2 * bool(self.nameable)
        scope = self._step_scope(*facts).with_slots(self.machine.fields, "post.")
        if self.dice.slips(0.3):
            slot = self.dice.choice(self.machine.fields)
            return binary(self._far_state(), "implies", binary(f"post.{slot.name}", "==", f"pre.{slot.name}"))
        if self.dice.chance(0.6):
            return self._about_action(scope, self._claim)
        return binary(self._premise(scope), "implies", self._claim(scope))

    def _reject(self):
        dice = self.dice
        reasons = ['"terminal"', *(reason for _, _, reason in self.requirements)]

        def rejected():
            return f"rejected({dice.choice(reasons)})"

        if self.requirements and dice.chance(0.6):
            action, test, reason = dice.choice(self.requirements)
            unmet = binary(binary("action", "==", action.name), "&&", unary("!", test))
            answer = f"rejected({reason})"
            return binary(unmet, "implies", answer if dice.slips(0.5) else binary(answer, "||", 'rejected("terminal")'))
        return self._about_action(self._step_scope(rejected, rejected), self._claim)

    def _emission(self):
        effect = self.dice.choice(self.nameable)
        params = [param for param in effect.params if members(param.shape) or isinstance(param.shape, Unbounded)]
        return effect.name, *(f"{p.name}: {p.constant(self.dice)}" for p in params if self.dice.chance(0.5))

    def _never(self):
        name, *payload = self._emission()
        text = f"emit {name}({', '.join(payload)})" if payload else f"emit {name}"
        condition = self.dice.weighted((1, None), (3, self.state.condition(1)), (2, self._far_state()))
        return f"{text} while {condition}" if condition else text

    def _path(self):
        dice = self.dice

        def part():
            if dice.chance(0.6 if len(self.kinds) > 1 else 0.9):
                return f'count("{dice.choice(self.kinds)}") {dice.choice(["<=", "<=", "<"])} {dice.randint(0, 4)}'
            return f'before("{dice.choice(self.kinds)}", "{dice.choice(self.kinds)}")'

        return " && ".join(part() for _ in range(dice.weighted((3, 1), (1, 2))))

    def _liveness(self):
        dice, state, control = self.dice, self.state, self.machine.control
        here = dice.choice(self.phases)
        progress = f"{control.name} == {here} leads to {control.name} != {here}"
        goal = dice.weighted(
            (3, progress),
            (2, f"eventually {control.name} == {dice.choice(self.phases[1:] or self.phases)}"),
            (1, f"eventually {state.condition(1)}"),
            (2, f"{state.condition(1)} leads to {state.condition(1)}"),
            (1, f"{self._far_state()} leads to {state.test(Place(control.name, control.shape))}"),
        )
        actions = self.machine.actions
        fair = dice.some(actions, 4) if dice.slips(0.6) else dice.shuffled(actions)
        text = ""
        for action in fair:
            text += dice.weighted((4, ", "), (1, " | ")) if text else ""
            text += action.name + "(*)" * dice.chance(0.4 if action.params else 0.05)
        return f"{goal} under fair {{ {text} }}"
