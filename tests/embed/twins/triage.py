from enum import Enum, auto

from polynb.embed import Conf, Content, Machine, Outcomes, action, decision, declare, effect, require, terminal


class Topic(Enum):
    Spam = auto()
    Question = auto()


class Stage(Enum):
    New = auto()
    Sorting = auto()
    Closed = auto()
    Queued = auto()


declare("""
budget models { cap USD 20 per month }

route ladder {
  tier small provider "small" prices "triage/small.prices.json" calibration "triage/small.calibration.json"
  tier large provider "large" prices "triage/large.prices.json" calibration "triage/large.calibration.json"
  escalate when conf < 0.8 or failed
  budget models
}
""")


class Ticket(Machine):
    stage: Stage = Stage.New

    @terminal
    def sorted(self) -> bool:
        return self.stage in (Stage.Closed, Stage.Queued)

    @decision(route="ladder", labels=["egress:external"], timeout="10s")
    def sort(self, text: Content) -> Outcomes[Topic]:
        return Outcomes(ok=lambda r: self.Sorted(r.answer, r.conf), failed=self.Unsorted)

    @effect(labels=["write:store"], class_="compensable")
    def close(self) -> None: ...

    @action
    def Open(self, text: Content) -> None:
        require(self.stage is Stage.New, "open")
        self.stage = Stage.Sorting
        self.sort(text)

    @action
    def Sorted(self, topic: Topic, conf: Conf) -> None:
        require(self.stage is Stage.Sorting, "not-asked")
        if topic is Topic.Spam and conf >= 0.95:
            self.stage = Stage.Closed
            self.close()
        else:
            self.stage = Stage.Queued

    @action
    def Unsorted(self) -> None:
        require(self.stage is Stage.Sorting, "not-asked")
        self.stage = Stage.Queued
