from enum import Enum, auto
from typing import Annotated

from polynb.embed import Machine, Outcomes, Range, action, count, effect, path_property, require, terminal


class Stage(Enum):
    Open = auto()
    Paying = auto()
    Paid = auto()
    Failed = auto()


class Claim(Machine):
    stage: Stage = Stage.Open

    @terminal
    def decided(self) -> bool:
        return self.stage in (Stage.Paid, Stage.Failed)

    @action
    def Approve(self, cents: Annotated[int, Range(1, 20_000)]) -> None:
        require(self.stage is Stage.Open, "decided")
        self.stage = Stage.Paying
        self.refund(cents=cents)

    @action
    def Settled(self) -> None:
        require(self.stage is Stage.Paying, "not-paying")
        self.stage = Stage.Paid

    @action
    def Declined(self) -> None:
        require(self.stage is Stage.Paying, "not-paying")
        self.stage = Stage.Failed

    @effect(labels=["egress:external"], targets={"egress": "https://payments.example/refunds"}, class_="irreversible")
    def refund(self, cents: int) -> Outcomes:
        return Outcomes(ok=self.Settled, failed=self.Declined)

    @path_property
    def one_refund(self) -> bool:
        return count("refund") <= 1
