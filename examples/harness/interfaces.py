"""What the harness is given, and what it gives back. `host.Harness.play` plays one trial."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Generic, Literal, Protocol, TypeVar

from msgspec import Struct

T = TypeVar("T")
Purpose = Literal["act", "summarise", "reduce"]


class Stage(Struct, frozen=True):
    goal: str
    check: str  # a shell command; the stage is finished when it exits with 0


class Task(Struct, frozen=True):
    name: str
    files: Mapping[str, str]
    stages: Sequence[Stage]


class Mechanisms(Struct, frozen=True):
    fusion: bool = False
    compaction: bool = False
    packing: bool = False
    reducer: bool = False


ALL_OFF = Mechanisms()
ALL_ON = Mechanisms(fusion=True, compaction=True, packing=True, reducer=True)


class Ran(Protocol):
    @property
    def status(self) -> int: ...
    @property
    def output(self) -> str: ...


class Sandbox(Protocol):
    def run(self, command: str, folder: Path) -> Ran:
        """Runs a shell command in a disposable container with no network. Only `folder` outlives it."""


class Run(Struct, frozen=True, tag=True):
    command: str


class Edit(Struct, frozen=True, tag=True):
    """Writes a whole file. `then` asks for a command in the same call; if it is not fused, the result says so."""

    path: str
    text: str
    then: str | None = None


class Recall(Struct, frozen=True, tag=True):
    """Reads a page of an archived output."""

    handle: str
    offset: int = 0


class Finish(Struct, frozen=True, tag=True):
    """Asks for the stage's check."""


Tool = Run | Edit | Recall | Finish


class Message(Struct, frozen=True):
    role: Literal["user", "assistant"]
    text: str  # an assistant's is its tool call, as JSON


class Receipt(Struct, frozen=True):
    status: int
    quotes: Sequence[str]
    digest: str


class Usage(Struct, frozen=True):
    """Tokens, in classes that do not overlap."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


class Reply(Struct, Generic[T], frozen=True):
    value: T | None  # None if the answer was cut off or cannot be read
    usage: Usage


class Agent(Protocol):
    """Each method is one model call. An exception is a failed call, and is charged its whole reservation."""

    def act(self, transcript: Sequence[Message], fusion: bool) -> Reply[Tool]: ...

    def summarise(self, transcript: Sequence[Message]) -> Reply[str]: ...

    def reduce(self, log: str, status: int, digest: str) -> Reply[Receipt]: ...


class Call(Struct, frozen=True):
    purpose: Purpose
    usage: Usage | None  # as the provider reported it; None if the call raised
    cost: int  # as the runtime charged it to the budget, in millionths of a dollar


class Fired(Struct, frozen=True):
    fusion_chances: int = 0  # edits that asked for a follow-up command
    fused: int = 0
    compactions: int = 0
    archived: int = 0
    handles: int = 0
    receipts_verified: int = 0
    receipts_rejected: int = 0
    reprompts: int = 0


class Outcome(Struct, frozen=True):
    task: str
    mechanisms: Mechanisms
    stages_finished: int
    stages: int
    cap: str | None  # "Turns", "Window", "Model" (denied by the budget, or failed) or "Fault"
    fired: Fired
    calls: Sequence[Call]
    work: Mapping[str, bytes]  # the files as the trial saved them

    @property
    def cost(self) -> int:
        return sum(call.cost for call in self.calls)
