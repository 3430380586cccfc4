"""One attempt at an effect or a decision, and the ways in which it can end."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from polynb.model.machines import Effect
from polynb.model.types import CERTAIN, State, Value


class Attempt(NamedTuple):
    """Its `Running` is committed. It may commit its end while it holds `lease`, until `deadline`."""

    intent: str
    instance: str
    machine: str
    effect: Effect
    kind: str  # its performer's, which for an effect is the effect's kind
    payload: State
    number: int
    lease: str
    deadline: int
    tier: int = 0  # of a routed decision


class Returned(NamedTuple):
    """A `Content` in the result is the body itself, and an `Items` is a list of items."""

    result: object = None


class Answered(NamedTuple):
    """A model's answer. For a record, `conf` and `margin` may be given by field. `record` goes into the journal.

    With a `failure`, the model replied and is paid for, but gave no answer.
    """

    answer: Value
    conf: int | Mapping[str, int] = CERTAIN
    margin: int | Mapping[str, int] = CERTAIN
    cites: list[Value] | None = None
    record: Mapping[str, Any] = {}
    failure: str | None = None


class Declined(NamedTuple):
    """The target did not act. `why` is journaled, so it must hold nothing private."""

    why: str = "refused"


class Unclear(NamedTuple):
    """The target may have acted. If it is `final`, no attempt may follow."""

    why: str = "error"
    final: bool = False


Ending = Returned | Answered | Declined | Unclear
Performer = Callable[[Attempt], Ending]
