"""The JSON of `poly verdict` and `poly refit`."""

from typing import TypedDict

from polynb.learning.answers import Answer
from polynb.trust.records import Record


class Listed(TypedDict):
    exit: int
    answers: list[Answer]
    notes: list[str]


class Signed(TypedDict):
    exit: int
    answer: Answer
    record: Record
    file: str


Judged = Listed | Signed


class Errors(TypedDict):
    before: float
    heldOut: float
    asFitted: float


class Refitted(TypedDict):
    exit: int
    file: str
    version: int | str
    points: list[list[int]]
    verdicts: int
    error: Errors
    cautions: list[str]
    ignored: list[str]
    record: Record
