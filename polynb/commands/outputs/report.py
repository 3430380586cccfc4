"""The JSON report of a check."""

from typing import Literal, NotRequired, TypedDict

from polynb.commands.outputs.common import Object
from polynb.diagnostics import Fix, Severity, Verdict

Count = int | str  # digits, once it is past what JSON holds exactly
Result = Literal["accepted", "rejected", "unhandled", "cut"]

Taint = TypedDict("Taint", {"in": str, "path": list[str | int], "class": str, "owners": list[str]})


class Delivery(TypedDict):
    source: str
    target: str
    action: str | None
    data: Object
    result: Result
    reason: NotRequired[str]


class Step(TypedDict):
    pre: Object
    action: str
    data: Object
    post: Object
    claims: NotRequired[Object]
    taints: NotRequired[list[Taint]]
    target: NotRequired[str]
    via: NotRequired[str]
    result: NotRequired[Result]
    reason: NotRequired[str]
    message: NotRequired[Object]
    timer: NotRequired[str]
    cascade: NotRequired[list[Delivery]]


class Witness(TypedDict):
    """A shortest run that shows a finding. If it loops for ever, `cycle` says from which step."""

    id: str
    length: int
    trace: list[Step]
    cycle: NotRequired[int]
    environment: NotRequired[Literal["constrained", "unconstrained"]]
    reach: NotRequired[str]
    of: NotRequired[Literal["proposals"]]


class Position(TypedDict):
    cell: NotRequired[int]
    line: int
    col: int


class At(Position):
    module: str | None
    machine: NotRequired[str]
    node: str | None


class Diagnostic(TypedDict):
    """An error refuses the program, a finding breaks a rule, and a note leaves the check incomplete."""

    schema: str
    code: str | None
    name: str | None
    severity: Severity
    message: str
    stage: str
    at: At
    subject: NotRequired[str]
    property: NotRequired[str]
    hint: NotRequired[str]
    id: NotRequired[str]
    witness: NotRequired[Witness]
    fixes: NotRequired[list[Fix]]


class Stage(TypedDict):
    stage: str
    status: Literal["ran", "not-run"]
    verdict: NotRequired[Verdict]
    reason: NotRequired[str]


class Instance(TypedDict):
    """The finite instance that a verdict covers."""

    states: Count
    transitions: int
    compared: int
    complete: bool
    domains: dict[str, str]
    representatives: dict[str, int]
    bounds: NotRequired[dict[str, int]]
    arrangements: NotRequired[int]


class Flow(TypedDict):
    states: int
    jointStates: NotRequired[int]
    transitions: int
    compared: int
    complete: bool
    reaches: list[Object]
    declassifies: list[Object]
    countsRead: list[Object]
    leftToHandlers: list[Object]


class Retry(TypedDict):
    kind: str
    attempts: int
    guarantee: str


class Search(TypedDict):
    """Of one machine or one configuration."""

    machine: NotRequired[str]
    configuration: NotRequired[str]
    verdict: Verdict
    stages: list[Stage]
    diagnostics: list[Diagnostic]
    instance: NotRequired[Instance]
    flow: NotRequired[Flow]
    ruledOut: NotRequired[list[Diagnostic]]
    retrySafe: NotRequired[list[Retry]]
    remarks: NotRequired[list[str]]
    assumptions: NotRequired[list[str]]


class Policies(TypedDict):
    scope: str
    policies: list[str]
    verdict: Verdict
    stages: list[Stage]
    facts: list[str]
    rows: Count
    trackerStates: int
    compared: Count
    complete: bool
    tally: dict[str, Count]
    gated: list[str]
    skips: NotRequired[list[str]]
    unenforced: NotRequired[list[str]]
    runtimeOnly: NotRequired[list[str]]
    remarks: NotRequired[list[str]]


class Vacuous(Position):
    subject: str
    property: str
    condition: str


class NotRun(TypedDict):
    subject: str
    reason: str


class File(TypedDict):
    """A diagnostic stands under its machine or configuration if a search found it, and otherwise here."""

    file: str
    cell: NotRequired[int]
    module: str | None
    moduleDigest: NotRequired[str]
    verdict: Verdict
    exit: int
    diagnostics: list[Diagnostic]
    machines: list[Search]
    configurations: NotRequired[list[Search]]
    policies: NotRequired[list[Policies]]
    warnings: NotRequired[list[Diagnostic]]
    vacuous: NotRequired[list[Vacuous]]
    notRun: NotRequired[list[NotRun]]


class Project(TypedDict):
    project: str | None
    verdict: Verdict
    exit: int
    files: list[File]


class CheckedFile(TypedDict):
    """Of one file that needs no other. Only CLEAN is a pass."""

    verdict: Verdict
    exit: int
    files: list[str]
    report: File


class CheckedProject(TypedDict):
    """Of anything else. Only CLEAN is a pass."""

    verdict: Verdict
    exit: int
    files: list[str]
    report: Project


Checked = CheckedFile | CheckedProject
