"""Side searches: a machine's states, each paired with what a monitor remembers of the path to it."""

from __future__ import annotations

from polynb.encoding.alone import Alone
from polynb.encoding.inputs import arguments_at
from polynb.encoding.intents import effect_of, kind_of
from polynb.encoding.judging import Watchers
from polynb.encoding.main_search import answer_of
from polynb.encoding.steps import Taken
from polynb.encoding.symbolic import same
from polynb.engine import ir
from polynb.engine.ir import Expr
from polynb.engine.system import Block, Register, Result, Slots
from polynb.model import statements as s
from polynb.model.domains import Environment
from polynb.model.machines import AtMost, Effect, Machine, Never, PathProperty
from polynb.model.modules import Model
from polynb.model.types import State
from polynb.model.walk import find, walk

MOST_ASKINGS = 3
_NEXT = Register.NEXT


class PathSearch(Alone):
    """`broken` has a cell for each term. A path that breaks one is not followed, since only the first is wanted."""

    def __init__(self, environment: Environment, initial: State | None, path: PathProperty) -> None:
        super().__init__(environment, initial)
        self.broken = self.system.add_watcher(len(path.terms))
        tops = [max(term.bound, 0) if isinstance(term, AtMost) else 1 for term in path.terms]
        memory = [self.system.add_slots("monitor", 0, top) for top in tops]
        for number, term in enumerate(path.terms):
            self.system.visit.hit(self.broken, ir.lift(isinstance(term, AtMost) and term.bound < 0), number)
        for offering in environment.offerings:
            choice = self.offer(offering)
            block = choice.body
            with self.taking(choice) as taken:
                for site in taken.code.sites:
                    kind = kind_of(self.machine, site.intent)
                    for number, (term, slot) in enumerate(zip(path.terms, memory, strict=True)):
                        seen = slot.at(0, _NEXT)
                        if isinstance(term, AtMost):
                            breaks, counts = ir.at_most(term.bound, seen) & ir.lift(kind == term.kind), term.kind
                        else:
                            breaks, counts = ir.equal(seen, 0) & ir.lift(kind == term.then), term.first
                        with block.when(site.reached & breaks):
                            block.hit(self.broken, index=number)
                            block.set(choice.result, Result.CUT)
                        with block.when(site.reached & ir.lift(kind == counts)):
                            block.store(slot, ir.clamp(seen + 1, 0, slot.high))


class AdjudicationSearch(Alone):
    def __init__(self, environment: Environment, initial: State | None, decision: Effect) -> None:
        super().__init__(environment, initial)
        self.broken = self.system.add_watcher()
        answer = answer_of(decision)
        constants = {each.parameter: each.constant for each in answer.fillings if each.reply is None}
        for offering in environment.offerings:
            answers = offering.action.name == answer.action
            if answers and not constants:  # after an answer, nothing is early
                continue
            choice = self.offer(offering)
            early = ir.TRUE
            if answers:  # with other constants than those of `ok`, the action is a failure or another's answer
                given = arguments_at(self.codec, choice.body, offering, choice.index)
                fixed = (each for each in offering.action.parameters if each.name in constants)
                fits = (same(given[each.name], self.codec.constant(each.type, constants[each.name])) for each in fixed)
                early = ir.equal(ir.all_of(fits), 0)
            with choice.body.when(early), self.taking(choice) as taken:
                sites = (site for site in taken.code.sites if _adjudicates(site.intent, decision))
                taken.block.hit(self.broken, ir.any_of(site.reached for site in sites))


def _adjudicates(intent: s.Intent, decision: Effect) -> bool:
    return isinstance(intent, s.Adjudicate) and intent.decision == decision.name


def sent_to(model: Model, machine: Machine) -> set[str]:
    """The actions that other machines deliver to this one."""
    others = tuple(other.actions for other in model.machines.values() if other.qualified != machine.qualified)
    messages = [each for each in walk(others) if isinstance(each, s.Send | s.Signal | s.Spawn)]
    actions = {each.action for each in messages if each.machine == machine.qualified}
    actions |= {each.on_parent_terminal for each in find(others, s.Spawn) if each.machine == machine.qualified}
    return {action for action in actions if action}


class AskedSearch(Alone):
    """Offers outcomes, timers' actions and children's completions only while something asks for them."""

    def __init__(
        self, environment: Environment, initial: State | None, withheld: set[str], never: Never | None = None
    ) -> None:
        super().__init__(environment, initial)
        machine, add = self.machine, self.system.add_slots
        self.watchers = Watchers(self.system)
        self._actions = [action.name for action in machine.actions]
        self._timers = list(find(machine.actions, s.After))
        self._spawns = [spawn for spawn in find(machine.actions, s.Spawn) if spawn.on_complete]
        askers = [effect for effect in (*machine.effects, *machine.decisions) if effect.outcomes]
        self._pending = {effect.node: (effect, add("pending", 0, MOST_ASKINGS)) for effect in askers}
        timer_keys = sorted({key for timer in self._timers for key in timer.tag.keys})
        self._armed = {key: add("armed", 0, len(self._actions)) for key in timer_keys}
        self._live = {key: add("live", 0, 1) for key in sorted({k for each in self._spawns for k in each.tag.keys})}
        for offering in environment.offerings:
            if offering.action.name in withheld:
                continue
            sources = self._sources(offering.action.name)
            choice = self.offer(offering, max(len(sources), 1))
            branch = ir.remainder(choice.index, max(len(sources), 1))
            with (
                choice.body.when(ir.pick(branch, [asked for _, asked, _ in sources] or [1])),
                self.taking(choice) as taken,
            ):
                for number, (slot, _, rest) in enumerate(sources):
                    with choice.body.when(ir.equal(branch, number)):
                        choice.body.store(slot, rest)
                self._remember(choice.body, taken)
                if never:
                    self.watchers.never(taken, never)

    def _sources(self, action: str) -> list[tuple[Slots, Expr, Expr]]:
        """Each slot that can ask for the action, whether it does, and its value once the asking is used up."""
        sources = [
            (slot, ir.less(0, slot.at()), ir.clamp(slot.at() - 1, 0, MOST_ASKINGS))
            for effect, slot in self._pending.values()
            if any(outcome.action == action for outcome in effect.outcomes)
        ]
        for key, slot in self._armed.items():
            if any(timer.action == action and key in timer.tag.keys for timer in self._timers):
                sources.append((slot, ir.equal(slot.at(), self._actions.index(action) + 1), ir.FALSE))
        for key, slot in self._live.items():
            if any(spawn.on_complete == action and key in spawn.tag.keys for spawn in self._spawns):
                sources.append((slot, slot.at(), ir.FALSE))
        return sources

    def _remember(self, block: Block, taken: Taken) -> None:
        for site in taken.code.sites:
            intent = site.intent
            if (effect := effect_of(self.machine, intent)) and effect.node in self._pending:
                slot = self._pending[effect.node][1]
                with block.when(site.reached):
                    block.store(slot, ir.clamp(slot.at(0, _NEXT) + 1, 0, MOST_ASKINGS))
            elif isinstance(intent, s.After | s.Cancel) or (isinstance(intent, s.Spawn) and intent.on_complete):
                slots = self._live if isinstance(intent, s.Spawn) else self._armed
                value = self._actions.index(intent.action) + 1 if isinstance(intent, s.After) else slots is self._live
                for position, key in enumerate(intent.tag.keys):
                    if key in slots:
                        with block.when(site.reached & ir.equal(site.key, position)):
                            block.store(slots[key], value)
