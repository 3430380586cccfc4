"""A finished search of several instances, retold as steps between JSON states."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

from msgspec.structs import replace

from polynb.checker.budget import Asks
from polynb.checker.ledger import Ledger
from polynb.checker.narration import STUTTER, Teller
from polynb.checker.parallel.units import Subject
from polynb.checker.report import Delivery, Step, Witness
from polynb.checker.together.arrangements import Arrangements
from polynb.encoding.judging import Watchers
from polynb.encoding.together.configuration import ConfigurationSearch, Move
from polynb.encoding.together.family import PARENT, FamilySearch
from polynb.encoding.together.global_states import TRANSIT
from polynb.encoding.together.symmetry import interchangeable
from polynb.encoding.tracking import FIRST_TRACKING_NOTE, UNTRACKED, Tracking
from polynb.engine.search import Inconsistent, Position, Search, Traced
from polynb.engine.system import Result, Watcher
from polynb.model.domains import Input
from polynb.model.machines import Liveness, Machine
from polynb.model.modules import Model
from polynb.model.plans import Plan
from polynb.model.types import State

Tellers = Callable[[str], Teller]  # by a machine's qualified name


class Company(NamedTuple):
    """The instances of one machine, by name, in the order of their watchers' cells."""

    machine: Machine
    names: list[str]
    watchers: Watchers


class Run(ABC):
    """`plain` traces any state without renaming it. It is `search` itself unless that is reduced."""

    search: Search
    plain: Search
    stopped: str | None
    subject: Subject
    watchers: Watchers
    companies: list[Company]
    decode: Callable[[int], State]
    activity = "searching"

    def __init__(self, model: Model, ledger: Ledger, tellers: Tellers) -> None:
        self.model, self.ledger, self.tellers = model, ledger, tellers

    @abstractmethod
    def move(self, traced: Traced) -> tuple[Any, ...]:
        """As the reference's Move."""

    @abstractmethod
    def tell(self, packed: int, traced: Traced) -> Step: ...

    def given(self, traced: Traced, machine: str, input_: Input) -> Input:
        """The input as its target takes it. A flow search adds the taints of its branch."""
        return input_

    def stored(self, packed: int) -> int:
        """The state that the search holds for this one."""
        return packed

    def find(self, packed: int) -> int | None:
        return self.search.find(self.stored(packed))

    def is_unbounded(self, step: Traced) -> bool:
        """Whether it was cut because its data outgrew the encoding, which the reference does not share."""
        if step.result != Result.CUT:
            return False
        watchers = [each for question, each in self.watchers.by_question.items() if question[0] == "unbounded data"]
        return any(tag in watchers for tag, _ in self.plain.read_notes(step.notes))

    @property
    def initial(self) -> State:
        return self.decode(self.search.store.state(0))

    def step(self, packed: int, ordinal: int | None) -> Step:
        if ordinal is None:
            return Step(self.decode(packed), STUTTER, {}, self.decode(packed), result="unhandled")
        if (traced := self.plain.trace_step(packed, ordinal)) is None:
            raise Inconsistent("a step of the search is missing from its trace")
        return self.tell(packed, traced)

    def steps(self, search: Search, positions: Iterable[Position]) -> tuple[Step, ...]:
        return tuple(self.step(search.store.state(index), ordinal) for index, ordinal in positions)

    def trace(self, hit: Position) -> tuple[Step, ...]:
        return self.steps(self.search, [*self.search.path(hit.state), *([] if hit.ordinal is None else [hit])])

    def first(self, watcher: Watcher | None, cells: Iterable[int]) -> tuple[Position, int] | None:
        hits = [(hit, cell) for cell in cells for hit in self.search.hits(watcher, cell)] if watcher else []
        return min(hits, key=lambda found: found[0].order, default=None)

    def was_hit(self, *question: Hashable) -> bool:
        return self.first(self.watchers.by_question.get(question), [0]) is not None

    def trace_to(
        self, watcher: Watcher, company: Company | None = None, cell: int | None = None
    ) -> tuple[Step, ...] | None:
        """To the first hit on one cell of a company's watcher, or on any."""
        hit = self.first(watcher, range(watcher.length) if cell is None else [cell])
        return self.trace(hit[0]) if hit else None

    def witness(self, name: str | None, trace: tuple[Step, ...]) -> Witness:
        return self.ledger.witness(name, self.initial, trace)


class WorldRun(Run):
    def __init__(
        self, model: Model, ledger: Ledger, tellers: Tellers, plan: Plan, tracking: Tracking = UNTRACKED
    ) -> None:
        super().__init__(model, ledger, tellers)
        budget, self.subject = ledger.budget, Subject("configuration", ledger.module.name, plan.configuration.name)
        self.plan, self.product = plan, ConfigurationSearch(model, plan, budget.options.representatives, tracking)
        self.world, self.watchers = self.product.world, self.product.watchers
        self.decode = lru_cache(2**12)(self.product.states.decode)
        self.companies = [
            Company(troupe.machine, [actor.address for actor in troupe.actors], troupe.watchers)
            for troupe in self.world.troupes.values()
        ]
        self.arrangements = Arrangements(self.world, self.classes) if budget.options.symmetry and self.classes else None
        system = (self.arrangements or self.product).system
        is_live = any(isinstance(each, Liveness) for each in plan.configuration.properties)
        asks: Asks = "both" if is_live and tracking is UNTRACKED and not self.arrangements else "safety"
        self.search, self.stopped = budget.explore(system, ledger.name, self.activity, plan.max_states, asks)
        self.plain = Search(self.product.system) if self.arrangements else self.search

    @cached_property
    def classes(self) -> list[list[str]]:
        return interchangeable(self.world)

    def orbit(self, company: Company, cell: int) -> list[int]:
        """The cells whose hits stand for this one's too."""
        troupe = self.world.troupes[company.machine.qualified]
        alike = self.arrangements.units.orbit(troupe.actors[cell]) if self.arrangements else [troupe.actors[cell]]
        return [troupe.numbers[actor.address] for actor in alike]

    def move(self, traced: Traced) -> tuple[Any, ...]:
        via, actor, input_, message, timer = self.product.move(traced.label)
        return via, actor.address, *input_, message, timer

    def local_input(self, move: Move) -> Input | None:
        """What the target is given. None for a denial that it does not declare."""
        troupe, (name, data, claims) = self.world.troupes[move.actor.machine], move.input
        action = next((each for each in troupe.machine.actions if each.name == name), None)
        if action is None or data.keys() != {each.name for each in action.parameters}:
            return None
        origin = move.message.get("origin") if move.message else None
        return Input(name, data, claims or self.product.claims_of(troupe, action, origin))

    def stored(self, packed: int) -> int:
        return self.arrangements.arranged(packed)[0] if self.arrangements else packed

    def holds(self, company: Company) -> bool:
        """Whether some state has an instance of it whose properties were judged."""
        troupe = self.world.troupes[company.machine.qualified]
        spawned = self.was_hit("spawned", company.machine.qualified)
        return self.product.consequences.is_judged(troupe) and (troupe.actors[0].declared or spawned)

    def tell(self, packed: int, traced: Traced) -> Step:
        via, actor, input_, message, timer = move = self.product.move(traced.label)
        pre, post, address = self.decode(packed), self.decode(traced.successor), actor.address
        if via in ("deny", "escalate"):
            reason = "denied" if via == "deny" else "escalated"
            local = Step(pre, input_.action, input_.data, post, result="rejected", reason=reason)
        elif given := self.local_input(move):
            local = self.tellers(actor.machine).step(pre[address], self.given(traced, actor.machine, given), address)
        else:
            local = Step(pre, input_.action, input_.data, post, result="unhandled")
        if traced.result == Result.CUT:
            local, post = replace(local, result="cut"), _past_the_bounds(pre, post, address, message, local)
        where = {"target": address, "via": via, "message": message, "timer": timer, "machine": actor.machine}
        return replace(local, pre=pre, post=post, claims=input_.claims, **where)

    def trace(self, hit: Position) -> tuple[Step, ...]:
        if self.arrangements is None:
            return super().trace(hit)
        return self._run_through(self.arrangements.real_states(self.search, self.plain, hit.state, None, None))

    def trace_to(
        self, watcher: Watcher, company: Company | None = None, cell: int | None = None
    ) -> tuple[Step, ...] | None:
        if self.arrangements is None:
            return super().trace_to(watcher, company, cell)
        cells = range(watcher.length) if company is None or cell is None else self.orbit(company, cell)
        if (first := self.first(watcher, cells)) is None:
            return None
        hit, actors = first[0], self.world.troupes[company.machine.qualified].actors if company else []
        names = (None, None) if cell is None else (actors[first[1]], actors[cell])
        states = self.arrangements.real_states(self.search, self.plain, hit.state, *names)
        if hit.ordinal is None:
            return self._run_through(states)

        def shows_it(step: Traced) -> bool:
            hits = self.plain.read_notes(step.notes)
            return any(tag is watcher and cell in (None, values[0]) for tag, values in hits)

        return (*self._run_through(states), self._first_step(states[-1], shows_it))

    def _run_through(self, states: Sequence[int]) -> tuple[Step, ...]:
        return tuple(
            self._first_step(pre, lambda step, post=post: step.result < Result.CUT and step.successor == post)  # type: ignore[misc]
            for pre, post in pairwise(states)
        )

    def _first_step(self, packed: int, wanted: Callable[[Traced], bool]) -> Step:
        for step in list(self.plain.trace(packed)):
            if step.ordinal is not None and wanted(step):
                return self.tell(packed, step)
        raise Inconsistent("a renamed state lacks the step of the state that stands for it")


def _past_the_bounds(pre: State, post: State, address: str, taken: State | None, local: Step) -> State:
    """A cut step's state has no packed form, so the model says what did not fit."""
    transit = list(pre[TRANSIT])
    if taken:
        transit.remove(taken)
    for intent in local.intents:
        to = f"{address}/{intent['key']}" if intent["op"] == "spawn" else intent.get("to")
        if to in post and intent["action"]:
            transit.append({"to": to, "action": intent["action"], "data": intent["data"]})
    return post | {address: local.post, TRANSIT: transit if len(transit) > len(post[TRANSIT]) else post[TRANSIT]}


class FamilyRun(Run):
    def __init__(
        self, model: Model, ledger: Ledger, tellers: Tellers, parent: Machine, tracking: Tracking = UNTRACKED
    ) -> None:
        super().__init__(model, ledger, tellers)
        self.subject = Subject("family", parent.module, parent.name)
        self.product = FamilySearch(model, parent, ledger.budget.options.representatives, tracking)
        self.watchers = self.product.watchers
        self.companies = [Company(kin.machine, kin.keys, kin.watchers) for kin in self.product.kins]
        self._machines = {key: kin.machine.qualified for kin in self.product.kins for key in kin.keys}
        self.search, self.stopped = ledger.budget.explore(
            self.product.system, ledger.name, f"{self.activity} with its children"
        )
        self.plain = self.search
        self.decode = lru_cache(2**12)(self.product.decoder(self.search.layout))

    def move(self, traced: Traced) -> tuple[Any, ...]:
        target, input_ = self.product.move(traced.label)
        return "input", target, *input_, None, None

    def tell(self, packed: int, traced: Traced) -> Step:
        (target, input_), pre = self.product.move(traced.label), self.decode(packed)
        machine = self._machines[target]
        offered = self.tellers(machine).step(pre[target], self.given(traced, machine, input_))
        states, intents, cascade = pre | {target: offered.post}, offered.intents, []
        for tag, values in self.search.read_notes(traced.notes):
            if isinstance(tag, int) and tag < FIRST_TRACKING_NOTE:
                errand, key, data = self.product.cascade.read_note(tag, values)
                source, receiver = (key, PARENT) if errand.kind == "complete" else (PARENT, key)
                states.setdefault(key, errand.kin.machine.initial)
                if errand.action is None:
                    cascade.append(Delivery(source, receiver, None, {}, "accepted"))
                    continue
                teller = self.tellers(self._machines[receiver])
                step = teller.step(states[receiver], Input(errand.action.name, data, None))
                result = "accepted" if step.result == "cut" else step.result
                cascade.append(Delivery(source, receiver, step.action, data, result, step.reason))
                states[receiver], intents = step.post, intents + step.intents
        is_cut = traced.result == Result.CUT
        return replace(
            offered,
            pre=pre,
            post=states if is_cut else self.decode(traced.successor),
            result="cut" if is_cut else offered.result,
            intents=intents,
            target=target,
            machine=machine,
            cascade=tuple(cascade),
        )
