"""What the examples leave out."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Final, Self

from polynb.embed import (
    Check,
    Machine,
    Outcomes,
    Range,
    Tri,
    action,
    after,
    before,
    called,
    cancel,
    child,
    compose_invariant,
    decision,
    effect,
    emits,
    eventually,
    guard,
    implies,
    liveness,
    never,
    path_property,
    reject,
    reject_property,
    rejected,
    send,
    spawn,
    spawned,
    step_property,
    terminal,
)

TOP: Final = 2
Small = Annotated[int, Range(0, TOP)]


class Stage(Enum):
    Open = auto()
    Done = auto()


class Lid(Enum):
    Open = auto()
    Shut = auto()


@dataclass(frozen=True)
class Point:
    x: Small
    y: Small


@dataclass(frozen=True)
class Empty:
    pass


@dataclass(frozen=True)
class Dot:
    size: Small


@dataclass(frozen=True)
class Bar:
    size: Small
    filled: bool


Shape = Empty | Dot | Bar


class Board(Machine, service=True, version=2):
    shape: Shape = Empty()
    at: Point = Point(0, y=1)
    marks: dict[Small, bool] = {0: False, 1: False, 2: False}  # noqa: RUF012
    size: Annotated[Small, "internal"] = 0
    word: Annotated[str, Check("a\n", 'é"', disclosed=True)] = "a\n"
    peer: Board | None = None

    @guard
    def closed(self, n: int) -> None:
        if called(self.Fill) and n > self.size:
            reject("too-far")

    @effect(kind="board.paint", attempts=2, timeout="1s", idempotent_by_nature="it is", labels=["write:store"])
    def paint(self, size: int) -> Outcomes:
        return Outcomes(exhausted=lambda: self.Fill(0))

    @decision(provider="small", timeout="1s", band=(0.4, 0.6), labels=["egress:external"])
    def ask(self) -> Outcomes[Tri]:
        return Outcomes(ok=lambda r: self.Told(r.answer), failed=lambda: self.Told(Tri.UNKNOWN))

    @action
    def Ignored(self, n: Annotated[int, Check(Range(-1, 1))]) -> None: ...

    @action
    def Draw(self, size: Small) -> None:
        match self.shape:
            case Empty():
                self.shape = Bar(size, filled=0 < size <= self.size)
            case Dot(wide) | Bar(size=wide, filled=True):
                self.size = (wide + size) % 3
                self.paint(size=wide)
            case _:
                reject("hollow")

    @action
    def Fill(self, n: Small) -> None:
        for i in range(1, n + 1):
            self.marks[i] = not self.marks[i]
            after("5s", ("fade", i), self.Draw, size=i)
        cancel(("fade", 1))
        if self.peer is not None and not isinstance(self.shape, Dot | Bar):
            send(self.peer).Meet(self)
        elif n not in {1, TOP}:
            self.ask()

    @action
    def Meet(self, other: Board) -> None:
        self.peer = other

    @action
    def Told(self, answer: Tri) -> None:
        moved = answer == Tri.TRUE
        self.at = Point(x=self.at.y, y=self.at.x) if moved else self.at

    @step_property
    def only_draw_paints(self, post: Self) -> bool:
        return implies(emits(self.paint, size=1) or post.size != self.size, called(self.Draw))

    @reject_property
    def hollow_is_a_bar(self) -> bool:
        return implies(rejected("hollow"), isinstance(self.shape, Bar))

    @never
    def paints_nothing(self) -> bool:
        return emits(self.paint, size=0) and isinstance(self.shape, Empty) and self.size == 0

    @path_property
    def asks_first(self) -> bool:
        return before("decision.ask", "board.paint")

    @liveness(fair=["Draw(*)"])
    def is_drawn(self) -> bool:
        return eventually(self.shape != Empty())


class Job(Machine):
    stage: Stage = Stage.Open
    tasks: dict[int, Task] = child()
    helper: Task = child()

    @terminal
    def done(self) -> bool:
        return self.stage is Stage.Done

    @action
    def Start(self) -> None:
        for i in range(TOP):
            spawn(self.tasks[i], start=lambda task: task.Shut(), on_complete=self.Ended)
        spawn(self.helper, on_parent_terminal=Task.Shut)

    @action
    def Ended(self) -> None:
        self.stage = Stage.Done
        send(self.helper).Shut()

    @compose_invariant
    def all_shut(self) -> bool:
        return all(implies(spawned(self.tasks[i]), self.tasks[i].lid is Lid.Shut) for i in self.tasks) or (
            self.stage is not Stage.Done
        )


class Task(Machine, service=True):
    lid: Lid = Lid.Open

    @action
    def Shut(self) -> None:
        self.lid = Lid.Shut


class Hirer(Machine, service=True):
    worker: Task | None = None

    @action
    def Hire(self) -> None:
        hired = spawn(Task, start=lambda task: task.Shut())
        self.worker = hired
