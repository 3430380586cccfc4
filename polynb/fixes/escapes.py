"""`add-require` and `widen-range`. Each is offered once the types, or a search of the fixed machine, show no escape."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from polynb.checker.budget import STOPS, Budget
from polynb.checker.ledger import Ledger
from polynb.checker.machine_run import MachineRun
from polynb.checker.narration import Teller
from polynb.checker.options import Options
from polynb.checker.report import Instance
from polynb.checker.report import Step as WitnessStep
from polynb.checker.space import MachineSpace
from polynb.compiler import Compilation
from polynb.diagnostics import Fix, Span
from polynb.engine.ir import Unprovable
from polynb.fixes.drafts import Module, Step, Trials
from polynb.fixes.hoisting import CannotHoist, before_first_write, number
from polynb.fixes.names import constructors
from polynb.fixes.ranges import Ranges, Risk, Side
from polynb.model.evaluator import Evaluator
from polynb.model.plans import TooLarge
from polynb.project.document import NOWHERE
from polynb.syntax import tree

_MOST_SEARCHES = 4  # for one fix
_MOST_TRANSITIONS = 2_000_000
_MOST_STATES = 50_000
_ROOM = 1000  # how far past its range a value is followed, to see whether it stops
_MOST_GUARDS = 64

_Widths = dict[tree.Range, tuple[int, int]]


class _Searched(NamedTuple):
    escape: WitnessStep | None
    run: MachineRun


class Escape:
    """A field that `step` takes outside its type. With no `instance`, nothing is searched and the types must decide."""

    def __init__(
        self,
        trials: Trials,
        module: Module,
        machine: tree.Machine,
        field: tree.Field,
        step: WitnessStep | None,
        instance: Instance | None,
        options: Options,
    ) -> None:
        self._trials, self._module, self._machine, self._field, self._step = trials, module, machine, field, step
        self._name = field.name.text
        self._known = list(constructors(trials.compilation, module))
        self._ranges = Ranges(module.root, machine, self._known)
        self._risks = list(self._ranges.risks(self._name))
        self._budget = None
        if instance and instance.complete and instance.transitions <= _MOST_TRANSITIONS:
            affordable = _MOST_TRANSITIONS * instance.states // max(instance.transitions, 1)
            self._budget = Budget(
                Options(
                    max_states=max(2 * instance.states, min(affordable, _MOST_STATES)),
                    timeout_seconds=options.timeout_seconds,
                    max_memory_bytes=options.max_memory_bytes,
                    representatives=options.representatives,
                )
            )

    def fixes(self) -> Iterator[Fix]:
        if guards := self._guards():
            yield self._module.fix("add-require", f"Reject a step that takes `{self._name}` out of range", guards)
        # Past a check domain, the finding would only give way to a bound that is hit.
        if not self._field.narrowing and (widths := self._widths()):
            changes = " and ".join(f"`{old.low}..{old.high}` to `{low}..{high}`" for old, (low, high) in widths.items())
            yield self._module.fix("widen-range", f"Widen {changes}", _widening(widths))

    def _guards(self) -> list[Step]:
        """For as few writes as will do: those of the witness's action, and of each further one that a search finds."""
        step, blamed = self._step, set[tuple[str, tree.Range, Side]]()
        for _ in range(_MOST_SEARCHES if self._budget else 0):
            if step is None:
                break
            blamed |= {(step.action, bounds, side) for bounds, _, side in self._outside(step)}
            chosen = [risk for risk in self._risks if (risk.action, risk.bounds, risk.side) in blamed]
            if len(chosen) == len(self._risks):
                break
            steps = self._guarding(chosen)
            if (searched := self._search(self._compiled(steps))) is None:
                break
            if (step := searched.escape) is None:
                return steps
        steps = self._guarding(self._risks)
        return steps if self._compiled(steps) else []

    def _guarding(self, risks: Sequence[Risk]) -> list[Step]:
        tests: dict[tuple[int, int], list[Risk]] = {}
        for risk in risks:  # both sides of one value share a test
            tests.setdefault((id(risk.route[-1].statement), id(risk.value)), []).append(risk)
        guards: dict[tree.Statement, dict[str, None]] = {}
        for alike in tests.values():
            risk, sides = alike[0], tuple(map(_within, alike))
            test = sides[0] if len(sides) == 1 else tree.And(sides, span=NOWHERE)
            start = before_first_write(risk.route)
            try:
                texts = self._ranges.hoister.guards(risk.route, start, test, f"{self._name}-out-of-range", risk.arms)
            except CannotHoist:
                return []
            guards.setdefault(start[1].statement, {}).update(dict.fromkeys(texts))
        if sum(map(len, guards.values())) > _MOST_GUARDS:
            return []
        return [Step("insert", statement, "\n".join(texts)) for statement, texts in guards.items()]

    def _widths(self) -> _Widths | None:
        if self._budget and self._step and (found := self._searched_widths(self._step)):
            return found
        extremes = [(risk.bounds, risk.extreme) for risk in self._risks if risk.extreme is not None]
        widths = _stretched({}, extremes)
        after = self._compiled(_widening(widths)) if len(extremes) == len(self._risks) else None
        return widths if after and not any(self._ranges_in(after).risks(self._name)) else None

    def _searched_widths(self, step: WitnessStep) -> _Widths | None:
        widths: _Widths = {}
        for turn in range(_MOST_SEARCHES):
            outside = [(bounds, value) for bounds, value, _ in self._outside(step)]
            widths = _stretched(widths, outside)
            # A named type may be a parameter's too, whose inputs would multiply.
            roomy = turn > 0 and all(bounds in tree.walk(self._field.type) for bounds in widths)
            after = self._compiled(_widening(_with_room(widths))) if roomy else None
            searched = self._search(after or self._compiled(_widening(widths)))
            if searched is None:
                return None
            if searched.escape is None:
                return self._tightened(searched.run) if after else widths
            step = searched.escape
            if after and any(
                _past(value, _with_room(widths), widths, bounds) for bounds, value, _ in self._outside(step)
            ):
                return None
        return None

    def _tightened(self, run: MachineRun) -> _Widths | None:
        """To the values that the field does take."""
        space, type_ = MachineSpace(run), self._field.type
        values = (space.state(index)[self._name] for index in range(space.count))
        widths = _stretched({}, (each for value in values for each in self._ranges.held(type_, value)))
        return widths if self._compiled(_widening(widths)) else None

    def _outside(self, step: WitnessStep) -> Iterator[tuple[tree.Range, int, Side]]:
        for bounds, value in self._ranges.held(self._field.type, step.post[self._name]):
            if not bounds.low <= value <= bounds.high:
                yield bounds, value, "low" if value < bounds.low else "high"

    def _compiled(self, steps: Sequence[Step]) -> Compilation | None:
        return self._trials.compiled(self._module, self._module.changes(steps)) if steps else None

    def _ranges_in(self, after: Compilation) -> Ranges:
        root = next(unit.tree for unit in after.units if unit.tree and unit.name == self._module.unit.name)
        machines = (each for each in root.declarations if isinstance(each, tree.Machine))
        return Ranges(root, next(each for each in machines if each.name.text == self._machine.name.text), self._known)

    def _search(self, after: Compilation | None) -> _Searched | None:
        """None if it cannot tell."""
        if after is None or after.model is None or self._budget is None:
            return None
        model, spans = after.model, dict[str, Span]()
        machine = model.machines[f"{self._module.unit.name}.{self._machine.name.text}"]
        ledger = Ledger("machine", machine.name, machine.node, model.module(machine.module), spans, self._budget)
        try:
            run = MachineRun(model, ledger, Teller(Evaluator(machine), spans))
        except (*STOPS, Unprovable, TooLarge):
            return None
        if run.stopped and not run.search.over_limit:  # out of time or memory, or interrupted
            self._budget = None
        if hit := run.first("escape", self._name):
            return _Searched(run.narrator.trace(hit)[-1], run)
        return _Searched(None, run) if run.search.complete else None


def _within(risk: Risk) -> tree.Expr:
    if risk.side == "low":
        return tree.Compare(risk.value, ">=", number(risk.bounds.low), span=NOWHERE)
    return tree.Compare(risk.value, "<=", number(risk.bounds.high), span=NOWHERE)


def _stretched(widths: _Widths, values: Iterable[tuple[tree.Range, int]]) -> _Widths:
    widths = dict(widths)
    for bounds, value in values:
        low, high = widths.get(bounds, (bounds.low, bounds.high))
        if not low <= value <= high:
            widths[bounds] = min(low, value), max(high, value)
    return widths


def _with_room(widths: _Widths) -> _Widths:
    return {
        old: (low - _ROOM * (low < old.low), high + _ROOM * (high > old.high)) for old, (low, high) in widths.items()
    }


def _past(value: int, roomy: _Widths, widths: _Widths, bounds: tree.Range) -> bool:
    """Whether a value outgrew even the room that it was given, as a counter with no limit does."""
    (least, most), (low, high) = roomy.get(bounds, (0, 0)), widths.get(bounds, (0, 0))
    return value < least < low or value > most > high


def _widening(widths: _Widths) -> list[Step]:
    return [Step("replace", old, f"{low}..{high}") for old, (low, high) in widths.items()]
