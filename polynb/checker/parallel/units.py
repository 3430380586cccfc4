"""The parts of a comparison with the reference that another process can do. Units and their results are picklable."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from polynb.model.modules import Model
from polynb.model.types import State
from polynb.syntax import tree


class Unfit(Exception):
    """This helper cannot do the unit, so another must."""


class Brief(Struct, frozen=True):
    """What all the units of one check share. A helper opens no file of the project."""

    trees: tuple[tree.Module, ...]
    model: Model
    representatives: int | None
    max_states: int | None
    max_bytes: int


class Subject(Struct, frozen=True):
    """What is searched, as the reference names it."""

    kind: Literal["machine", "family", "configuration"]
    module: str
    name: str
    initial: State | None = None  # in place of a machine's own

    def in_reference(self, program: Any, representatives: int | None) -> Any:
        if self.kind == "machine":
            return program.machine(self.module, self.name, representatives=representatives, initial=self.initial)
        find = program.family if self.kind == "family" else program.configuration
        return find(self.module, self.name, representatives)


class CompareStates(Struct, frozen=True):
    """Compares each step of some packed states of a machine. It gives nothing, or raises Mismatch."""

    subject: Subject
    machine: str  # qualified
    fingerprint: bytes  # of the search, so that no other native code is vouched for
    states: list[int]


class RepeatSearch(Struct, frozen=True):
    """The reference's own search, whole. It gives the summary, and with `graph` a `Repeated`."""

    subject: Subject
    asks: Literal["check", "graph", "flow"] = "check"
    skip: frozenset[str] = frozenset()  # a machine's side searches

    def on(self, theirs: Any, tick: Callable[[], None]) -> Any:
        if self.asks == "flow":
            return theirs.flow(tick)
        summary = theirs.check(tick, self.skip) if self.subject.kind == "machine" else theirs.check(tick)
        return Repeated(summary, theirs.state, theirs.targets) if self.asks == "graph" else summary


Unit = CompareStates | RepeatSearch


class Repeated:
    """A search of the reference, with each state and the targets of its steps by the state's number."""

    def __init__(self, summary: Any, state: Callable[[int], State], targets: Callable[[int], list[int]]) -> None:
        self.summary, self.state, self.targets = summary, state, targets

    def __reduce__(self) -> tuple[Any, ...]:
        numbers = range(self.summary.states)
        return _from_lists, (self.summary, list(map(self.state, numbers)), list(map(self.targets, numbers)))


def _from_lists(summary: Any, states: list[State], targets: list[list[int]]) -> Repeated:
    return Repeated(summary, states.__getitem__, targets.__getitem__)


class Piece(NamedTuple):
    """A part of one comparison. `here` and the unit give the same result, which `judge` holds against our own."""

    here: Callable[[], Any]
    transitions: int = 0
    unit: Callable[[], Unit] | None = None  # made only when a helper is free for it, since it may be large
    judge: Callable[[Any], None] = lambda _: None
    is_share: bool = False  # one of many alike, which are cheapest on a helper that has done another
