"""The main search of one machine, with what the questions about it share."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from polynb.checker.budget import Asks, Stopped
from polynb.checker.ledger import Ledger
from polynb.checker.narration import Narrator, Teller
from polynb.checker.report import Witness
from polynb.encoding.alone import Alone
from polynb.encoding.main_search import MainSearch
from polynb.engine.search import Position
from polynb.model.domains import Environment
from polynb.model.machines import Liveness
from polynb.model.modules import Model
from polynb.model.types import State


class MachineRun:
    def __init__(self, model: Model, ledger: Ledger, teller: Teller, initial: State | None = None) -> None:
        self.teller, machine = teller, teller.machine
        self.model, self.machine, self.ledger, self.budget = model, machine, ledger, ledger.budget
        self.override, self.initial = initial, initial or machine.initial
        self.environment = Environment(model, machine, self.budget.options.representatives)
        self.main = MainSearch(model, self.environment, self.initial)
        asks: Asks = "both" if any(isinstance(each, Liveness) for each in machine.properties) else "safety"
        self.search, self.stopped = self.budget.explore(self.main.system, ledger.name, asks=asks)
        self.narrator = Narrator(self.main, self.search, self.teller)
        # Transitions of each side search, by the property or decision that it serves.
        self.side_sizes: dict[str, float] = {}

    def first(self, *question: Hashable) -> Position | None:
        watcher = self.main.watchers.by_question.get(question)
        return next(iter(self.search.hits(watcher)), None) if watcher else None

    def witness(self, name: str | None, hit: Position, narrator: Narrator | None = None, **more: Any) -> Witness:
        return self.ledger.witness(name, self.initial, (narrator or self.narrator).trace(hit), **more)

    def beside(self, name: str, alone: Alone, asks: Asks = "safety") -> tuple[Narrator, Stopped | None]:
        """Runs a side search. If it ended early, the caller raises the Stopped unless it has its answer anyway."""
        self.side_sizes[name] = float("inf")
        search, stopped = self.budget.explore(alone.system, self.ledger.name, f"searching for {name}", asks=asks)
        if search.complete:
            self.side_sizes[name] = search.transitions
        return Narrator(alone, search, self.teller), Stopped(stopped) if stopped else None
