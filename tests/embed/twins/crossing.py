import enum

from polynb import embed as poly


class Bank(enum.Enum):
    Near = 1
    Far = 2


class Cargo(enum.Enum):
    Wolf = "wolf"
    Goat = "goat"
    Cabbage = "cabbage"


class Ferry(poly.Machine):
    boat: Bank = Bank.Near
    cargo: dict[Cargo, Bank] = {Cargo.Wolf: Bank.Near, Cargo.Goat: Bank.Near, Cargo.Cabbage: Bank.Near}  # noqa: RUF012

    @poly.action
    def Row(self) -> None:
        poly.require(
            self.cargo[Cargo.Goat] != self.boat
            or (self.cargo[Cargo.Wolf] != self.boat and self.cargo[Cargo.Cabbage] != self.boat),
            "would-be-eaten",
        )
        self.boat = Bank.Far if self.boat is Bank.Near else Bank.Near

    @poly.action
    def Carry(self, load: Cargo) -> None:
        poly.require(self.cargo[load] == self.boat, "other-bank")
        poly.require(
            load is Cargo.Goat
            or self.cargo[Cargo.Goat] != self.boat
            or self.cargo[Cargo.Wolf] != self.cargo[Cargo.Cabbage],
            "would-be-eaten",
        )
        if self.boat is Bank.Near:
            self.boat = Bank.Far
            self.cargo[load] = Bank.Far
            return
        self.boat = Bank.Near
        self.cargo[load] = Bank.Near

    @poly.invariant
    def someone_stays_behind(self) -> bool:
        return self.cargo != {Cargo.Wolf: Bank.Far, Cargo.Goat: Bank.Far, Cargo.Cabbage: Bank.Far}
