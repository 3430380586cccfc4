from enum import Enum, auto

from polynb.embed import (
    Content,
    Items,
    Machine,
    Outcomes,
    Principal,
    action,
    decision,
    declare,
    effect,
    require,
    terminal,
)

declare("""
audience { public < staff }
source notes: documents { adapter "opensearch"  audience staff }
source digest: memory { audience public }
""")


class Stage(Enum):
    Idle = auto()
    Looking = auto()
    Writing = auto()
    Done = auto()


class Summary(Machine):
    stage: Stage = Stage.Idle
    who: Principal | None = None

    @terminal
    def done(self) -> bool:
        return self.stage is Stage.Done

    @effect(retrieve="notes", limit=1)
    def search(self) -> Outcomes:
        return Outcomes(ok=lambda r: self.Found(r.items))

    @effect(remember="digest", provenance="derived", about="subject")
    def keep(self, subject: Principal | None, text: Content) -> None: ...

    @decision(provider="small", labels=["egress:external"], timeout="5s")
    def write(self, rows: Items) -> Outcomes[Content]:
        return Outcomes(ok=lambda r: self.Written(r.answer), failed=self.Failed)

    @action
    def Ask(self, person: Principal) -> None:
        require(self.stage is Stage.Idle, "busy")
        self.stage = Stage.Looking
        self.who = person
        self.search()

    @action
    def Found(self, rows: Items) -> None:
        require(self.stage is Stage.Looking, "not-asked")
        self.stage = Stage.Writing
        self.write(rows)

    @action
    def Written(self, text: Content) -> None:
        require(self.stage is Stage.Writing, "not-asked")
        self.stage = Stage.Done
        self.keep(self.who, text)

    @action
    def Failed(self) -> None:
        self.stage = Stage.Done
