"""The JSON of the commands that work on a store."""

from typing import Literal, NotRequired, TypedDict

from polynb.commands.outputs.common import Object
from polynb.diagnostics import Verdict


class Stepped(TypedDict):
    instance: str
    actionId: str | None
    stepKind: Literal["accepted", "rejected", "unhandled"]
    rejectReason: str | None
    seq: int
    state: Object
    fault: Object | None


class Instance(TypedDict):
    id: str
    machine: str
    scope: str
    state: Object
    seq: int
    status: Literal["live", "terminal", "poisoned"]


class Waiting(TypedDict):
    """An intent or a timer. `until` is in milliseconds since 1970."""

    id: str
    instance: str
    kind: str
    why: str
    text: str
    until: int | None


class Shown(TypedDict):
    instances: list[Instance]
    waiting: list[Waiting]


Dispatched = Stepped | Shown


class Backlog(TypedDict):
    intents: int
    timers: int
    queueAgeMs: int
    timerLagMs: int


class Ran(TypedDict):
    """`backlog` is as the command left it. `givenUp` counts the attempts that outlasted the grace."""

    bound: dict[str, str]
    unbound: dict[str, str]
    backlog: Backlog
    givenUp: int
    waiting: NotRequired[list[Waiting]]


class Upgraded(TypedDict):
    exit: int
    dryRun: bool
    moved: list[str]
    left: list[Object]


class Fault(TypedDict):
    code: str
    instance: str | None
    seq: int | None
    step: int | None
    message: str


class Forgotten(TypedDict):
    instance: str
    step: int


class Audited(TypedDict):
    """`faults` and `forgotten` hold the first hundred of each. `doubts` are what makes it inconclusive."""

    verdict: Verdict
    exit: int
    command: Literal["verify", "replay"]
    faults: list[Fault]
    forgotten: list[Forgotten]
    doubts: list[str]
    faultCount: int
    forgottenCount: int
    chains: int
    events: int
    unsigned: int
    steps: int
    verdicts: int


class Copied(TypedDict):
    """`rows` are by table. `journal` is the verification of the copy."""

    exit: int
    source: str
    target: str
    rows: dict[str, int]
    retired: bool
    journal: Audited


class Reopened(TypedDict):
    """`copy` had taken its place, and is null if it was not retired."""

    store: str
    copy: str | None


class _Amounts(TypedDict):
    budget: str
    currency: str
    spent: int
    reserved: int
    overrun: int


class Line(_Amounts):
    decision: str
    model: str
    calls: int
    unclear: int


class Account(_Amounts):
    period: str | None
    scope: str | None
    run: str | None
    cap: int


class Costs(TypedDict):
    """Money is in millionths. `spent` is by currency."""

    spent: dict[str, int]
    lines: list[Line]
    accounts: list[Account]
