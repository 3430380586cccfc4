"""The JSON of `poly mine` and `poly adjudicate`."""

from typing import TypedDict

from polynb.learning.candidates import Candidate, Word
from polynb.trust.records import Record


class RulesMined(TypedDict):
    exit: int
    candidates: list[Candidate]
    thin: list[str]
    episodes: int
    gapped: int
    file: str | None


class Adjudicated(TypedDict):
    exit: int
    id: str
    candidate: str
    word: Word
    record: Record
    file: str
