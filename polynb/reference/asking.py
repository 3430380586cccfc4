"""The monitor of a constrained path: which outcomes, timers and child completions have been asked for."""

from collections.abc import Collection, Iterable
from functools import cached_property

from polynb.reference.semantics import Semantics
from polynb.reference.types import Data, Value

MOST_REMEMBERED = 3
OUTCOME, TIMER, CHILD = range(3)

# Sorted pairs of a source and what it holds, so they come in the order of branches. The source (OUTCOME, n) is the nth
# effect or decision and holds a count; (TIMER, key) and (CHILD, key) hold the action that will come.
Pending = tuple[tuple[tuple[int, Value], Value], ...]


class Asking:
    def __init__(self, machine: Semantics) -> None:
        self._machine = machine
        askers = {("emit", name): effect.outcomes for name, effect in machine.effects.items()}
        askers |= {("decide", name): decision.outcomes for name, decision in machine.decisions.items()}
        self._outcomes = list(askers.values())
        self._numbers = {asker: number for number, (asker, outcomes) in enumerate(askers.items()) if outcomes}
        self.outcomes_and_timers = machine.statements.timer_actions.union(*self._outcomes)
        completions = [action for action, keys in machine.statements.completion_keys.items() if keys]
        self._asked = self.outcomes_and_timers.union(completions)

    @cached_property
    def sent(self) -> Collection[str]:
        """The actions that another machine of the program sends to this one."""
        own = self._machine.name
        others = (
            Semantics(names, node)
            for names in self._machine.names.modules.values()
            for name, node in names.machines.items()
            if names.qualify(name) != own
        )
        return {action for other in others for machine, action in other.statements.sent if machine == own}

    def offers(self, pending: Pending, action: str) -> bool:
        return bool(self.after(pending, action, ()))

    def after(self, pending: Pending, action: str, intents: Collection[Data]) -> list[Pending]:
        """What is pending after an accepted step, for each asking that it may answer. Empty if it is not offered."""
        if action not in self._asked:
            return [self._add(dict(pending), intents) if intents else pending]
        branches = []
        for source, held in pending:
            counted = source[0] == OUTCOME
            if action in self._outcomes[source[1]] if counted else action == held:
                branches.append(self._add({**dict(pending), source: held - 1 if counted else None}, intents))
        return branches

    def _add(self, pending: dict[tuple[int, Value], Value], intents: Iterable[Data]) -> Pending:
        for intent in intents:
            op = intent["op"]
            if (number := self._numbers.get((op, intent.get("effect") or intent.get("decision", "")))) is not None:
                pending[OUTCOME, number] = min(pending.get((OUTCOME, number), 0) + 1, MOST_REMEMBERED)
            elif op in ("after", "cancel"):
                pending[TIMER, intent["key"]] = intent.get("action")
            elif op == "spawn" and intent["onComplete"]:
                pending[CHILD, intent["key"]] = intent["onComplete"]
        return tuple(sorted((source, held) for source, held in pending.items() if held))
