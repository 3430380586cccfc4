"""The JSON of `admit` and `lint`."""

from typing import TypedDict

from polynb.commands.outputs.common import Object
from polynb.diagnostics import Verdict


class Fault(TypedDict):
    code: str | None
    name: str | None
    message: str


class Step(Fault):
    """What remains to be done. A `command` that signs is for a person to run."""

    command: str | None


class Admitted(TypedDict):
    exit: int
    verdict: str
    admitted: bool
    steps: list[Step]
    digest: str | None
    certificate: Object | None


class Linted(TypedDict):
    verdict: Verdict
    exit: int
    files: list[str]
    packages: list[str]
    host: list[str]
    faults: list[Fault]
