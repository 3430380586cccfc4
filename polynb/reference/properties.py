"""A machine's properties as closures, each with the conditions that it must meet so as not to be vacuous."""

from collections.abc import Iterable

from msgspec import Struct

from polynb.reference.expressions import Expressions, Run, Scope, conjuncts, every, literal, premises
from polynb.reference.types import expect, only
from polynb.syntax import tree


class Claim(Struct, frozen=True, kw_only=True):
    """Each `needs_…` condition must be true at least once, in a state, an accepted step or any step."""

    name: str
    needs_state: tuple[Run, ...] = ()
    needs_accepted: tuple[Run, ...] = ()
    needs_step: tuple[Run, ...] = ()


class Invariant(Claim, frozen=True):
    holds: Run


class StepProperty(Claim, frozen=True):
    holds: Run


class Never(StepProperty, frozen=True):
    pass


class RejectProperty(Claim, frozen=True):
    holds: Run


class Liveness(Claim, frozen=True):
    """`trigger` is None for `eventually`."""

    trigger: Run | None
    goal: Run
    fairness: tuple[tree.FairSet, ...]


class PathProperty(Claim, frozen=True):
    """Its monitor is a count for each of `bounds`, then a flag for each of `orders`. None is a broken monitor."""

    bounds: tuple[tuple[str, int], ...]
    orders: tuple[tuple[str, str], ...]

    def start(self) -> tuple[int, ...] | None:
        return None if any(most < 0 for _, most in self.bounds) else (0,) * (len(self.bounds) + len(self.orders))

    def advance(self, monitor: tuple[int, ...], kinds: Iterable[str]) -> tuple[int, ...] | None:
        seen = list(monitor)
        for kind in kinds:
            for place, (counted, most) in enumerate(self.bounds):
                seen[place] += kind == counted
                if seen[place] > most:
                    return None
            for place, (first, second) in enumerate(self.orders, len(self.bounds)):
                if kind == second and not seen[place]:
                    return None
                seen[place] |= kind == first
        return tuple(seen)


def compile_property(node: tree.Member, expressions: Expressions) -> Claim | None:
    """None for a member that is no property of the machine alone."""
    states, steps = Scope(), Scope(judging=True)
    match node:
        case tree.Invariant(tree.Name(name), body):
            holds = expressions.compile(body, states).run
            return Invariant(holds, name=name, needs_state=_conditions(body, states, expressions))
        case tree.StepProperty(tree.Name(name), body):
            holds = expressions.compile(body, steps).run
            return StepProperty(holds, name=name, needs_accepted=_conditions(body, steps, expressions))
        case tree.RejectProperty(tree.Name(name), body):
            holds = expressions.compile(body, steps).run
            return RejectProperty(holds, name=name, needs_step=_conditions(body, steps, expressions))
        case tree.Never(tree.Name(name), effect, args, condition):
            during = (expressions.compile(condition, states).run,) if condition else ()
            broken = every([expressions.emits(effect.text, args), *during])
            emitted = expressions.emits(effect.text, ())
            return Never(lambda frame: not broken(frame), name=name, needs_state=during, needs_accepted=(emitted,))
        case tree.Liveness(tree.Name(name), _, premise, goal, fairness):
            trigger = expressions.compile(premise, states).run if premise else None
            reached = expressions.compile(goal, states).run
            return Liveness(trigger, reached, fairness, name=name, needs_state=(trigger,) if trigger else ())
        case tree.PathProperty(tree.Name(name), body):
            return _path_property(name, body)
    return None


def _conditions(body: tree.Expr, scope: Scope, expressions: Expressions) -> tuple[Run, ...]:
    found = []
    for part in conjuncts(body):
        if conditions := premises(part)[0]:
            read = _actions_read(conditions, scope, expressions)
            found.append(every([*map(_only_for, read), *expressions.in_turn(conditions, scope)]))
        scope = expressions.knowing(part, scope)
    return tuple(found)


def _actions_read(conditions: Iterable[tree.Expr], scope: Scope, expressions: Expressions) -> set[str]:
    """The actions whose parameters these conditions read."""
    read: set[str] = set()
    for part in (part for condition in conditions for part in conjuncts(condition)):
        names = only(tree.Name, tree.walk(part))
        read |= {parameter[0] for name in names if (parameter := expressions.parameter(name, scope))}
        scope = expressions.knowing(part, scope)
    return read


def _only_for(action: str) -> Run:
    """A condition that reads a parameter of this action is put to the test by no other."""
    return lambda frame: frame.action == action


def _path_property(name: str, body: tree.Expr) -> PathProperty:
    bounds, orders = [], []
    for part in conjuncts(body):
        call: tree.Call = expect(part.left if isinstance(part, tree.Compare) else part, tree.Call)
        kinds = [expect(arg.value, tree.String).value for arg in call.args]
        if isinstance(part, tree.Compare):
            bounds.append((kinds[0], expect(literal(part.right), int) - (part.operator == "<")))
        else:
            orders.append((kinds[0], kinds[1]))
    return PathProperty(tuple(bounds), tuple(orders), name=name)
