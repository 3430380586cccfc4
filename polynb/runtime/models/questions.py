"""What a provider is asked, and the words in which it may say that it has no answer."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection

from polynb.model import types as t
from polynb.model.machines import Effect
from polynb.runtime import content
from polynb.runtime.models.calls import Call

USUAL_INPUT_TOKENS, USUAL_TOKENS = 4000, 1000
TRI = ("True", "False")  # the runtime, and not the model, says `Unknown`

# A reply's `failure`. The words are fixed, so that no text of a model's or a server's reaches the journal.
DEFINITE = ("rate-limited", "rejected", "redirected", "unreachable", "too-long", "not-text")
UNCLEAR = ("timeout", "server-error", "answer-lost")
BILLED = ("cut-off", "refusal", "malformed")

Answers = Sequence[t.Value]


class Question(NamedTuple):
    """`arguments`, `bodies` and `items` are by parameter. `answers` are by field for a record, and None for text."""

    decision: str
    arguments: dict[str, t.Value]
    bodies: dict[str, Any]
    items: dict[str, Any]
    answers: Answers | dict[str, Answers] | None
    cites: str | None = None  # the parameter whose items the answer must cite
    model: str | None = None  # of the price file, if the call has one
    max_input_tokens: int = USUAL_INPUT_TOKENS
    max_tokens: int = USUAL_TOKENS
    timeout_ms: int = 30_000

    def __repr__(self) -> str:
        return f"<Question of `{self.decision}`>"  # a notebook would save the bodies


Provider = Callable[[Question], Mapping[str, Any]]


class Erased(Exception):
    """An input has been forgotten since the gate allowed the call."""


def is_tri(type_: t.Type) -> bool:
    return isinstance(type_, t.Union) and type_.name == "Tri"


def answers_of(type_: t.Type) -> Answers | None:
    match type_:
        case t.Bool():
            return (True, False)
        case t.Range():
            return range(type_.low, type_.high + 1)
        case t.Union():
            return TRI if is_tri(type_) else type_.names
    return None


def question_of(connection: Connection, decision: Effect, call: Call, data: t.State, timeout_ms: int) -> Question:
    assert decision.answer is not None and decision.asks is not None
    arguments, bodies, items = dict[str, Any](), dict[str, Any](), dict[str, Any]()
    for parameter in decision.parameters:
        leaf = parameter.type
        while isinstance(leaf, t.Map):
            leaf = leaf.entry
        group = bodies if leaf == t.Opaque("Content") else items if isinstance(leaf, t.Items) else arguments
        value = data[parameter.name]
        group[parameter.name] = value if group is arguments else _opened(connection, parameter.type, value)
    answers: Any = answers_of(decision.answer)
    if isinstance(decision.answer, t.Record):
        answers = {part.name: answers_of(part.type) for part in decision.answer.parts}
    limits = (
        (call.priced.max_input_tokens, call.priced.max_tokens) if call.priced else (USUAL_INPUT_TOKENS, USUAL_TOKENS)
    )
    return Question(
        decision.name, arguments, bodies, items, answers, decision.asks.cites, call.model, *limits, timeout_ms
    )


def _opened(connection: Connection, type_: t.Type, value: t.Value) -> Any:
    if isinstance(type_, t.Map):
        entries = {key: _opened(connection, type_.entry, value[key]) for key in type_.keys}
        return list(entries.values()) if isinstance(value, list) else entries
    if value is None:
        return [] if isinstance(type_, t.Items) else None
    stored = content.read(connection, value["name"] if isinstance(type_, t.Items) else value)
    if stored is None or stored.content is None:
        raise Erased
    return content.read_items(connection, value) if isinstance(type_, t.Items) else stored.body
