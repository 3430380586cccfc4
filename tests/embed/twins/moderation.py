from enum import Enum, auto

from polynb.embed import Conf, Content, Machine, Outcomes, action, adjudicate, decision, effect, require


class Stage(Enum):
    New = auto()
    Asked = auto()
    Kept = auto()
    Removed = auto()


class Post(Machine, service=True):
    stage: Stage = Stage.New

    @decision(provider="small", labels=["egress:external"], timeout="5s")
    def judge(self, text: Content) -> Outcomes[bool]:
        return Outcomes(ok=lambda r: self.Judged(r.answer, r.conf), failed=self.Unjudged)

    @effect(labels=["write:store"], class_="compensable")
    def remove(self) -> None:
        """Take the post down."""

    @action
    def Report(self, text: Content) -> None:
        require(self.stage is Stage.New, "reported")
        self.stage = Stage.Asked
        self.judge(text)

    @action
    def Judged(self, spam: bool, conf: Conf) -> None:
        require(self.stage is Stage.Asked, "not-asked")
        if spam:
            self.stage = Stage.Removed
            self.remove()
        else:
            self.stage = Stage.Kept

    @action
    def Unjudged(self) -> None:
        self.stage = Stage.Kept

    @action
    def Appeal(self) -> None:
        require(self.stage is Stage.Removed, "not-removed")
        self.stage = Stage.Kept
        adjudicate(self.judge, correct=False)
