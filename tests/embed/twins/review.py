from enum import Enum, auto

from polynb.embed import Machine, action, leads_to, liveness, require, terminal


class Stage(Enum):
    Draft = auto()
    Submitted = auto()
    Reading = auto()
    Published = auto()


class Article(Machine):
    stage: Stage = Stage.Draft

    @terminal
    def published(self) -> bool:
        return self.stage is Stage.Published

    @action
    def Submit(self) -> None:
        require(self.stage is Stage.Draft, "submitted")
        self.stage = Stage.Submitted

    @action
    def Open(self) -> None:
        require(self.stage is Stage.Submitted, "nothing-to-read")
        self.stage = Stage.Reading

    @action
    def Approve(self) -> None:
        require(self.stage is Stage.Reading, "unread")
        self.stage = Stage.Published

    @action
    def SendBack(self) -> None:
        require(self.stage is Stage.Reading, "unread")
        self.stage = Stage.Submitted

    @liveness(fair=[Open, (Approve, SendBack)])
    def gets_published(self) -> bool:
        return leads_to(self.stage is Stage.Submitted, self.stage is Stage.Published)
