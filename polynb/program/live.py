"""Answers what a view cannot draw from its saved form. One unseen widget carries the questions of every output."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from importlib.resources import files
from typing import TYPE_CHECKING, Any
from uuid import uuid4

import anywidget
import msgspec
import traitlets

from polynb.views.explorer.atlas import Atlas
from polynb.views.explorer.questions import Question, Unanswerable, answer

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace

_MOST_OUTPUTS = 200

# The states of a check's machines, or a function that answers an output's questions itself.
Answerer = Mapping[str, Atlas] | Callable[[dict[str, Any]], str]


class _Message(msgspec.Struct, frozen=True):
    id: str
    output: int
    question: dict[str, Any] | None = None  # with none, it asks only whether the kernel still knows the output


class _Channel(anywidget.AnyWidget):
    _esm = (files("polynb.views") / "static" / "live.js").read_text(encoding="utf-8")
    name = traitlets.Unicode().tag(sync=True)

    def __init__(self) -> None:
        name = uuid4().hex
        super().__init__(model_id=name, name=name)
        # An atlas refers to its states only weakly, so an old output pins none.
        self._outputs: dict[int, Answerer] = {}
        self._count = 0
        # The states last asked about stay until the next output, so that only the first click searches again.
        self._recent: StateSpace | None = None
        self.on_msg(self._reply)

    def add(self, answerer: Answerer) -> int:
        self._recent = None
        self._count += 1
        self._outputs[self._count] = answerer
        self._outputs.pop(self._count - _MOST_OUTPUTS, None)
        return self._count

    def _reply(self, _widget: object, content: dict[str, Any], _buffers: object) -> None:
        try:
            reply = {"answer": self._answer(msgspec.convert(content, _Message))}
        except (Unanswerable, msgspec.ValidationError) as failure:
            reply = {"failure": str(failure)}
        except (KeyboardInterrupt, MemoryError):
            reply = {"failure": "The kernel was interrupted, or ran out of memory."}
        self.send({"id": content.get("id"), **reply})

    def _answer(self, message: _Message) -> str:
        atlases = self._outputs.get(message.output)
        if callable(atlases):
            return "" if message.question is None else atlases(message.question)
        question = msgspec.convert(message.question, Question | None)
        if atlases is None or (question and question.machine not in atlases):
            raise Unanswerable("The kernel no longer knows this output. Run its cell again.")
        if question is None:
            return ""
        atlas = atlases[question.machine]
        self._recent = space = atlas.space or atlas.search_again()
        return answer(atlas, space, question)


_channel: _Channel | None = None


def offer(answerer: Answerer) -> dict[str, Any]:
    """The metadata by which an output reaches it."""
    global _channel
    if _channel is None or _channel.comm is None:
        _channel = _Channel()
    return {"widget": _channel.model_id, "output": _channel.add(answerer)}
