"""The JSON of `build`, `explain`, `graph` and `scaffold`."""

from typing import Literal, TypedDict

from polynb.diagnostics import Severity
from polynb.views.graph_data import GraphData

Drawn = GraphData


class Built(TypedDict):
    folder: str
    files: list[str]


class DataFile(TypedDict):
    name: str
    failing: str
    fixed: str


class Explained(TypedDict):
    """`failing` is a module that gives the code, and `fixed` is the same module mended."""

    code: str
    name: str
    severity: Severity
    meaning: str
    advice: str
    failing: str | None
    fixed: str | None
    files: list[DataFile]


class Written(TypedDict):
    file: str
    kind: Literal["prices", "calibration"]


class Skipped(TypedDict):
    file: str
    reason: str


class Scaffolded(TypedDict):
    exit: int
    written: list[Written]
    skipped: list[Skipped]
