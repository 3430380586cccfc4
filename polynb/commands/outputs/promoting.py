"""The JSON of `promote`."""

from typing import TypedDict

from polynb.commands.outputs.admitting import Step
from polynb.commands.outputs.report import CheckedProject


class Promoted(TypedDict):
    """`findings` are the ids of those in `report` that speak against the rule."""

    exit: int
    promoted: bool
    candidate: str
    rule: str
    file: str
    why: str
    findings: list[str]
    steps: list[Step]
    report: CheckedProject
