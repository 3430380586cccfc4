"""A machine's main search, with a watcher for each question that needs no memory of the path."""

from __future__ import annotations

from typing import NamedTuple

from polynb.encoding.alone import ONLY, Alone
from polynb.encoding.intents import effect_of, kind_of, receiver_of
from polynb.encoding.judging import Question, Watchers
from polynb.encoding.steps import UNHANDLED, Site, Taken
from polynb.encoding.symbolic import flatten, part, scalar
from polynb.engine import ir
from polynb.engine.search import Search
from polynb.engine.system import ANY_ACCEPTED, Choice, Watcher
from polynb.model import statements as s
from polynb.model.closures import Intent
from polynb.model.domains import Environment
from polynb.model.evaluator import fixed_part
from polynb.model.machines import Effect, Liveness, Never, Outcome
from polynb.model.modules import Model
from polynb.model.types import Ref, State

LISTED_DEADLOCKS = 20
_OUTCOME_NOTE = 0  # an intent's note is tagged with its site's number, from 1


class Noted(NamedTuple):
    """A native step's own account of itself."""

    kind: str
    reason: str | None
    intents: tuple[Intent, ...]
    hits: frozenset[Question]


def answer_of(decision: Effect) -> Outcome:
    return next(outcome for outcome in decision.outcomes if outcome.end == "ok")


class MainSearch(Alone):
    def __init__(self, model: Model, environment: Environment, initial: State | None = None) -> None:
        super().__init__(environment, initial)
        self._model = model
        self.watchers = Watchers(self.system)
        self.deadlocks = self.system.add_watcher(keep=LISTED_DEADLOCKS)
        # For each action that brings a decision's answer: which of its inputs can emit a risky effect.
        self.risky: dict[str, Watcher] = {}
        self._sites: list[Site] = []
        self._visit()
        for offering in environment.offerings:
            self._judge(self.offer(offering))
        if not self.machine.service:
            finish = self.system.finish
            finish.hit(self.deadlocks, ~ANY_ACCEPTED & ~self.steps.terminal(finish, ONLY))

    def _visit(self) -> None:
        reader = self.reader(self.system.visit)
        self.watchers.safety(reader, "invariant", vacuity=True)
        for property_ in self.machine.properties:
            if isinstance(property_, Never | Liveness):
                premise = property_.during if isinstance(property_, Never) else property_.trigger
                self.watchers.premises(reader, property_.name, (premise,) if premise else ())

    def _judge(self, choice: Choice) -> None:
        taken, block, hit = self.take(choice), choice.body, self.watchers.hit
        block.note(_OUTCOME_NOTE, taken.outcome)
        self.watchers.step(taken, vacuity=True)
        with block.when(taken.accepted):
            for site in taken.code.sites:
                with block.when(site.reached):
                    self._judge_intent(taken, site)
            repeatable = ir.any_of(site.reached for site in taken.code.sites if not isinstance(site.intent, s.Send))
            with block.when(repeatable & ~taken.escaped):
                hit(block, taken.keeps_state(), "repeats", taken.action.name)
            if any(answer_of(decision).action == taken.action.name for decision in self.machine.decisions):
                watcher = self.risky[taken.action.name] = self.system.add_watcher(choice.count.high)
                risky = (effect for effect in self.machine.effects if effect.risk in ("compensable", "irreversible"))
                emitted = ir.any_of(site.reached for effect in risky for site in taken.emits(effect.name))
                block.hit(watcher, emitted, choice.index)

    def _judge_intent(self, taken: Taken, site: Site) -> None:
        block, hit, codec = taken.block, self.watchers.hit, self.codec
        self._sites.append(site)
        block.note(len(self._sites), site.key, site.target, *flatten(site.arguments))
        if kind := kind_of(self.machine, site.intent):
            hit(block, ir.TRUE, "kind", kind)
        if (effect := effect_of(self.machine, site.intent)) and isinstance(site.intent, s.Emit):
            hit(block, ir.TRUE, "emitted", effect.name)
            if effect.one:
                hit(block, ~ir.equal(scalar(part(site.arguments[effect.one], "count")), 1), "not-one", effect.name)
        if receiver := receiver_of(self._model, self.machine, site.intent):
            fits = ir.all_of(codec.deliverable(each, site.arguments[each.name]) for each in receiver.parameters)
            hit(block, ~fits, "undeliverable", receiver.name)

    def read_notes(self, search: Search, notes: bytes) -> Noted:
        questions = {watcher: question for question, watcher in self.watchers.by_question.items()}
        outcome, intents, hits = 0, [], set()
        for tag, values in search.read_notes(notes):
            if isinstance(tag, Watcher):
                hits.add(questions.get(tag, ()))
            elif tag == _OUTCOME_NOTE:
                outcome = values[0]
            else:
                intents.append(self._read_intent(self._sites[tag - 1].intent, values))
        reason = next((text for text, number in self.steps.reasons.items() if number == outcome), None)
        kind = ("accepted", "unhandled")[outcome] if outcome <= UNHANDLED else "rejected"
        return Noted(kind, reason, tuple(intents), frozenset(hits))

    def _read_intent(self, intent: s.Intent, values: list[int]) -> Intent:
        read, leaves = fixed_part(intent), iter(values[2:])
        if isinstance(intent, s.After | s.Cancel | s.Signal | s.Spawn):
            read["key"] = intent.tag.keys[values[0]]
        if isinstance(intent, s.Send):
            read["to"] = self.codec.decode(Ref(intent.machine), iter(values[1:2]))
        if not isinstance(intent, s.Adjudicate | s.Cancel):
            receiver = receiver_of(self._model, self.machine, intent)
            parameters = receiver.parameters if receiver else ()
            read["data"] = {each.name: self.codec.decode(each.type, leaves) for each in parameters}
        return read
