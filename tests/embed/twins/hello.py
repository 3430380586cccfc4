from enum import Enum, auto
from typing import Annotated

from polynb.embed import Machine, Range, action, implies, invariant, require


class Mode(Enum):
    Locked = auto()
    Unlocked = auto()


class Gate(Machine):
    mode: Mode = Mode.Locked
    coins: Annotated[int, Range(0, 3)] = 0

    @action
    def Coin(self) -> None:
        require(self.coins < 3, "coin-box-full")
        self.coins += 1
        self.mode = Mode.Unlocked

    @action
    def Push(self) -> None:
        require(self.mode is Mode.Unlocked, "locked")
        self.mode = Mode.Locked

    @invariant
    def empty_box_is_locked(self) -> bool:
        return implies(self.coins == 0, self.mode is Mode.Locked)
