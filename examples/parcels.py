"""FINDINGS: a machine written as Python. Its courier is booked with no key, so a retry may book twice (PL4003)."""

from enum import Enum, auto
from typing import Annotated

from polynb.embed import (
    Machine,
    Outcomes,
    Range,
    action,
    after,
    cancel,
    count,
    effect,
    implies,
    invariant,
    path_property,
    require,
    terminal,
)

MOST_TRIES = 2


class Door(Enum):
    Free = auto()
    Loaded = auto()
    Returning = auto()
    Closed = auto()


class Locker(Machine):
    door: Door = Door.Free
    tries: Annotated[int, Range(0, MOST_TRIES)] = 0

    @terminal
    def closed(self) -> bool:
        return self.door is Door.Closed

    # With idempotent_header="Idempotency-Key", window="24h" the program is CLEAN.
    @effect(labels=["egress:external"], targets={"egress": "https://courier.example/pickups"}, class_="irreversible")
    def book_courier(self) -> Outcomes:
        return Outcomes(ok=self.Booked, failed=self.Booked)

    @action
    def Load(self) -> None:
        require(self.door is Door.Free, "occupied")
        self.door = Door.Loaded
        after("3d", "deadline", self.Expire)

    @action
    def Enter(self, correct: bool) -> None:
        require(self.door is Door.Loaded, "empty")
        if correct:
            self.door = Door.Free
            self.tries = 0
            cancel("deadline")
        else:
            require(self.tries < MOST_TRIES, "too-many-tries")
            self.tries += 1

    @action
    def Expire(self) -> None:
        require(self.door is Door.Loaded, "empty")
        self.door = Door.Returning
        self.book_courier()

    @action
    def Booked(self) -> None:
        require(self.door is Door.Returning, "not-returning")
        self.door = Door.Closed

    @invariant
    def free_is_reset(self) -> bool:
        return implies(self.door is Door.Free, self.tries == 0)

    @path_property
    def one_pickup(self) -> bool:
        return count("book_courier") <= 1
