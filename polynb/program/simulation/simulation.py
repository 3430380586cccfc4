"""A simulation, and its journal as a timeline."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from polynb.program.display import Forms
from polynb.program.limits import BadArgument
from polynb.program.simulation import showing, timeline
from polynb.program.simulation.driving import Move, plain
from polynb.program.simulation.scratch import length
from polynb.program.simulation.settling import Settling
from polynb.program.simulation.subject import Subject
from polynb.program.simulation.timeline import Event
from polynb.runtime import journal
from polynb.runtime.build import Build
from polynb.runtime.journal import JournalReport
from polynb.views.explorer.simulator import Simulator
from polynb.views.simulator import simulator_text
from polynb.views.words import counted

# All that a kept move, or a button, may call.
MOVES = frozenset(
    [
        "create",
        "dispatch",
        "put_content",
        "act",
        "inject",
        "propose",
        "settle",
        "answer",
        "fail",
        "lose",
        "deliver",
        "fire",
        "approve",
        "deny",
        "inject_denial",
    ]
)
_ALONE = (
    "A step was taken without the instance's children, as the check of one machine takes it. "
    "No real run does that, so `replay` reports it."
)


class Simulation(Settling):
    """Made by `Program.simulate`, `Witness.simulate` or `polynb.open_journal`. Show it as the last value of a cell."""

    def __init__(self, build: Build, subject: Subject) -> None:
        super().__init__(build)
        self._subject = subject
        self.forks: list[Simulation] = []

    def timeline(self, first: int = 1, last: int | None = None) -> list[Event]:
        """The journal's events, from number `first` to `last`."""
        with self._store.reading() as connection:
            events = timeline.events(connection, *timeline.stretch(first, last))
        return [each._replace(witness_step=self._move_of(each.number).witness_step) for each in events]

    def fork(self, at: int | Event | None = None) -> Simulation:
        """A new simulation that goes on from event `at`, or from now. It takes the whole move that made that event."""
        number, total = at.number if isinstance(at, Event) else at, length(self._store)
        if number is not None and (type(number) is not int or not 0 <= number <= total):
            raise BadArgument("at", at, f"the number of an event, from 0 to {total}")
        end = None if number is None else self._move_of(number).last if number else -1
        moves = [move for move in self._moves if end is None or move.last <= end]
        fork = Simulation(self._kernel.build, self._subject)
        fork._repeat(moves, self.clock() if number is None else None)
        if len(moves) < len(self._moves):
            fork._subject = replace(self._subject, notes=())
        for kind, handler in self._handlers.items():
            fork.handle(kind, handler)
        self.forks.append(fork)
        return fork

    def verify(self) -> JournalReport:
        """Signs the journal with the throwaway key, and tests its chains and signatures."""
        self._seal()
        return journal.verify(self._store, self._builds())

    def replay(self) -> JournalReport:
        """Works out each step and verdict again, from the journal alone."""
        return journal.replay(self._store, self._builds())

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Writes one SQLite file, which `polynb.open_journal` opens. It replaces only a saved simulation."""
        from polynb.program.simulation.saving import save

        return save(self, Path(path))

    def to_pytest(self) -> str:
        """A test file that makes these moves again and asserts each state. It holds the program's text."""
        from polynb.program.simulation.exporting import pytest_text

        return pytest_text(self)

    def __str__(self) -> str:
        return simulator_text(self._view())

    def __repr__(self) -> str:
        now = "closed" if self._closed else counted(length(self._store), "event")
        return f"<Simulation of {self._subject.title}: {now}>"

    def _repr_mimebundle_(self, **_: object) -> Forms | tuple[Forms, Forms]:
        from polynb.program.simulation.console import Console

        return {} if self._closed else Console(self).output().for_ipython()

    def _view(self, last: int | None = None, focus: str | None = None) -> Simulator:
        subject, total = self._subject, length(self._store)
        notes = (*subject.notes, *[_ALONE] * any(move.options.get("alone") for move in self._moves))
        view = Simulator(f"Simulation of {subject.title}", "not admitted", subject.why, total, notes=notes)
        view = replace(view, moment=self._moment)
        return showing.of_simulation(view, self, self.timeline(*showing.page(total, last)), focus)

    @property
    def _moment(self) -> str:
        return f"{len(self._moves)}/{self.clock()}"

    def _builds(self) -> journal.Builds:
        return journal.trusting(self._kernel.build, rings=self._kernel.rings, signer=self._ledger)

    def _move_of(self, number: int) -> Move:
        return self._moves[min(bisect_left(self._moves, number, key=lambda move: move.last), len(self._moves) - 1)]

    def _repeat(self, moves: Sequence[Move], now: int | None) -> None:
        for move in moves:
            if move.method not in MOVES:
                raise ValueError(f"{move.method!r:.40} is not a move")
            self.clock.now_ms, self.hold_gate, self._witness_step = move.now, move.held, move.witness_step
            options: dict[str, Any] = plain(move.options)
            getattr(self, move.method)(*plain(move.args), **options)
        self.hold_gate, self._witness_step = False, None
        self.clock.now_ms = self.clock() if now is None else now
