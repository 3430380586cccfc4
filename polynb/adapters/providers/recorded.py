"""A provider that gives replies which were written down beforehand, for tests and tutorials."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Iterable, Mapping
from typing import Any

from polynb.runtime.errors import PermanentError
from polynb.runtime.models.questions import Question

Reply = Mapping[str, Any] | Exception


class Recorded:
    """`replies` are a list, given once each in order, or a dict by the text of a body. An exception is raised.

    With no reply for a question and no `otherwise`, the call fails and costs nothing. `questions` are those asked.
    """

    def __init__(self, replies: Iterable[Reply] | Mapping[str, Reply] = (), *, otherwise: Reply | None = None) -> None:
        self.questions: list[Question] = []
        self._by_body: dict[str, Reply] = dict(replies) if isinstance(replies, Mapping) else {}
        self._in_order = deque[Reply](() if isinstance(replies, Mapping) else replies)
        self._otherwise = PermanentError("no reply is recorded") if otherwise is None else otherwise
        self._lock = threading.Lock()
        for reply in (*self._by_body.values(), *self._in_order, self._otherwise):
            if not isinstance(reply, Mapping | Exception):
                wanted = "a list of replies, or a dict of them by body; each is a dict with an `answer`"
                raise TypeError(f"replies must be {wanted}, and not a {type(reply).__name__}")

    def __call__(self, question: Question) -> Mapping[str, Any]:
        texts = (body for body in question.bodies.values() if isinstance(body, str))
        with self._lock:
            self.questions.append(question)
            known = (self._by_body[text] for text in texts if text in self._by_body)
            reply = self._in_order.popleft() if self._in_order else next(known, self._otherwise)
        if isinstance(reply, Exception):
            raise reply
        return reply

    def __repr__(self) -> str:
        return f"<Recorded provider, asked {len(self.questions)} times>"
