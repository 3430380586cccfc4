"""The global states of a configuration. Under symmetry there is one for each arrangement."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from polynb.checker.narration import Refusal
from polynb.checker.report import Step
from polynb.checker.space import Conditions, Marks, StateSpace, edges_of
from polynb.checker.together.runs import WorldRun
from polynb.encoding.fields import Cell
from polynb.encoding.together.configuration import WorldReader
from polynb.encoding.together.global_states import TRANSIT
from polynb.encoding.together.troupe import Troupe
from polynb.engine import ir
from polynb.engine.search import Position, Traced
from polynb.engine.system import Block, Result
from polynb.model.domains import Input
from polynb.model.machines import Safety
from polynb.model.plans import Actor
from polynb.model.types import State, Value


class WorldSpace(StateSpace):
    """It folds by an address, or by `address.field`."""

    kind = "configuration"

    def __init__(self, run: WorldRun) -> None:
        super().__init__(run.ledger.name, [actor.address for actor in run.world.actors], run.search)
        self._run, self._world = run, run.world

    def _decode(self, packed: int) -> State:
        return self._run.decode(packed)

    def _steps(self, packed: int) -> Iterator[tuple[Step, int | None]]:
        for traced in edges_of(self._run.plain, packed):
            yield (
                self._run.tell(packed, traced),
                None if traced.result == Result.CUT else self._run.find(traced.successor),
            )

    def index(self, state: State) -> int | None:
        packed = self._run.product.states.encode(state)
        return None if packed is None else self._run.find(packed)

    def _traced(self, state: State) -> Iterator[tuple[int, Traced]]:
        if (packed := self._run.product.states.encode(state)) is not None:
            yield from ((packed, step) for step in list(self._run.plain.trace(packed)) if step.ordinal is not None)

    def refusals(self, state: State) -> list[Refusal]:
        inputs = defaultdict[str, list[Input]](list)
        for _, traced in self._traced(state):
            move = self._run.product.move(traced.label)
            if move.via not in ("deny", "escalate") and (input_ := self._run.local_input(move)):
                inputs[move.actor.address].append(input_)
        return [
            refusal
            for actor in self._world.actors
            for refusal in self._run.tellers(actor.machine).refusals(
                state.get(actor.address, {}), inputs[actor.address], actor.address
            )
        ]

    def path(self, index: int) -> tuple[Step, ...]:
        return self._run.trace(Position(index, None))

    def marks(self, index: int) -> Marks:
        run, state = self._run, self.state(index)
        evaluators = {
            each.address: run.tellers(each.machine).evaluator for each in self._world.actors if each.address in state
        }
        ended = all(each.machine.service or each.is_terminal(state[name]) for name, each in evaluators.items())
        questions = {watcher: question for question, watcher in run.watchers.by_question.items()}
        hits = [
            questions.get(tag)
            for tag, _ in run.plain.read_notes(run.plain.trace_visit(self.search.store.state(index)).notes)
            if not isinstance(tag, int)
        ]
        own = [f"{name}.{broken}" for name, each in evaluators.items() for broken in each.violated(state[name])]
        quiet = not state[TRANSIT]
        stuck = quiet and not ended and not self.search.accepts_a_step(index)
        return Marks(quiet and ended, stuck, (*(str(hit[1]) for hit in hits if hit and hit[0] == "broken"), *own))

    def repeat(self, state: State, step: Step) -> Step | None:
        wanted = (step.via, step.target, step.action, step.data, step.claims, step.message, step.timer)
        same = (found for found in self._traced(state) if self._run.move(found[1]) == wanted)
        return next((self._run.tell(*found) for found in same), None)

    def _parts(self, name: str) -> tuple[Troupe, int, list[str]]:
        address, _, field = name.partition(".")
        actor: Actor = self._world.by_rank[self._world.ranks[address]]
        troupe, instance = self._world.place(actor)
        return troupe, instance, [field] if field else list(troupe.fields.by_name)

    def cells(self, name: str) -> list[Cell]:
        troupe, instance, fields = self._parts(name)
        return [(troupe.born, instance), *(cell for field in fields for cell in troupe.fields.cells(field, instance))]

    def numbers(self, name: str, value: Value) -> list[tuple[Cell, int]]:
        troupe, instance, fields = self._parts(name)
        if value is None and "." not in name:
            return [((troupe.born, instance), 0)]
        values = {fields[0]: value} if "." in name else value
        return [((troupe.born, instance), 1), *troupe.fields.encode(values, instance)]

    def value(self, state: State, name: str) -> Value:
        address, _, field = name.partition(".")
        return state[address][field] if field and address in state else state.get(address)

    def action(self, label: int) -> str:
        move = self._run.product.move(label)
        return f"{move.via + ' ' if move.via in ('deny', 'escalate') else ''}{move.input.action}@{move.actor.address}"

    def conditions(self) -> Conditions:
        product, block = self._run.product, Block()
        reader = WorldReader(self._world, block)
        holds = [reader.scalar(each.body) for each in self._world.configuration.properties if isinstance(each, Safety)]
        for troupe, instance in map(self._world.place, self._world.actors):
            own = troupe.steps.reader(block, ir.lift(instance))
            invariants = (
                each for each in troupe.machine.properties if isinstance(each, Safety) and each.kind == "invariant"
            )
            holds += [~troupe.exists(instance) | own.scalar(each.body) for each in invariants]
        quiet, unfinished = product.is_quiet(), block.let(product.is_unfinished(block))
        return Conditions(block, quiet & ~unfinished, quiet & unfinished, ~ir.all_of(holds))
