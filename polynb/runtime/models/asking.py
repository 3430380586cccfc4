"""Runs a provider as one attempt, and keeps of its reply only what is of a known form."""

from __future__ import annotations

import copy
import logging
import re
from collections.abc import Mapping
from typing import Any

from polynb.model import types as t
from polynb.model.machines import Effect
from polynb.model.policies import Fixed
from polynb.model.walk import find
from polynb.runtime.endings import Answered, Attempt, Declined, Ending, Unclear
from polynb.runtime.errors import PermanentError
from polynb.runtime.events import Body
from polynb.runtime.kernel import Kernel
from polynb.runtime.models import questions
from polynb.runtime.models.calls import Call, call_of
from polynb.runtime.models.confidence import Raw, Unusable, weigh
from polynb.runtime.models.questions import Provider
from polynb.trust.digests import digest_of_bytes

_TOKEN_CLASS = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,31}")
_MOST_CLASSES, _MOST_TOKENS = 16, 10**9
_SNAPSHOT = re.compile(r"-[0-9]{4}-?[0-9]{2}-?[0-9]{2}\Z")
_log = logging.getLogger("polynb")


class Asking:
    """The performer of one provider."""

    def __init__(self, kernel: Kernel, provider: Provider) -> None:
        self._kernel, self._provider = kernel, provider
        model = getattr(provider, "model", None)
        self.model = model if isinstance(model, str) else None
        constants = find(tuple(kernel.build.bundles.values()), Fixed)
        self._named = {each.value for each in constants if isinstance(each.value, str)}

    def __call__(self, attempt: Attempt) -> Ending:
        kernel, decision = self._kernel, attempt.effect
        call = call_of(kernel.build.machines[attempt.machine], decision.name, attempt.tier)
        data, left_ms = copy.deepcopy(attempt.payload), max(attempt.deadline - kernel.now(), 1)
        try:
            with kernel.store.reading() as connection:
                question = questions.question_of(connection, decision, call, data, left_ms)
        except questions.Erased:
            return Declined("content-missing")
        try:
            return self._ending(decision, call, self._provider(question))
        except PermanentError:
            return Declined()
        except (Exception, SystemExit) as error:
            # An exception's text may quote a body or a key, so only its class is told.
            _log.warning("the provider %r raised %s", call.provider, type(error).__name__)
            return Unclear(type(error).__name__)

    def _ending(self, decision: Effect, call: Call, reply: object) -> Ending:
        if not isinstance(reply, Mapping):
            return Answered(None, failure="ill-typed: reply")
        failure = reply.get("failure")
        if failure in questions.DEFINITE:
            return Declined(failure)
        if failure in questions.UNCLEAR:
            return Unclear(failure)
        record = {"model": self._model_of(call, reply.get("model")), "usage": _usage(reply.get("usage"))}
        if failure is not None:
            return Answered(None, record=record, failure=failure if failure in questions.BILLED else "malformed")
        try:
            return _weighed(decision, call, reply, record)
        except Unusable as part:
            return Answered(None, record=record, failure=f"ill-typed: {part}")

    def _model_of(self, call: Call, reported: object) -> Body:
        """Policies read the reported name, which is the other side's text, so one that nobody here wrote is hashed."""
        id_ = self.model or call.model or call.provider
        if not isinstance(reported, str):
            return {"id": id_}
        known = reported in self._named or {reported, _SNAPSHOT.sub("", reported)} & {id_, call.model}
        return {
            "id": id_,
            "reported": str.__str__(reported) if known else digest_of_bytes(reported.encode(errors="replace")),
        }


def _usage(given: object) -> dict[str, int] | None:
    """None if it is unusable."""
    if not isinstance(given, Mapping) or len(given) > _MOST_CLASSES or not {"input", "output"} <= given.keys():
        return None
    named = all(type(name) is str and _TOKEN_CLASS.fullmatch(name) for name in given)
    return dict(given) if named and all(type(n) is int and 0 <= n <= _MOST_TOKENS for n in given.values()) else None


def _weighed(decision: Effect, call: Call, reply: Mapping[str, Any], record: Body) -> Answered:
    type_, answer, distribution = decision.answer, reply.get("answer"), reply.get("distribution")
    assert type_ is not None and decision.asks is not None
    terms = call.calibration, decision.asks.band
    cites = list(reply["cites"]) if isinstance(reply.get("cites"), list | tuple) else None
    if not isinstance(type_, t.Record):
        one = weigh(type_, answer, distribution, *terms)
        return Answered(one.answer, one.conf, one.margin, cites, record | {"raw": one.raw._asdict()})
    if not isinstance(answer, Mapping) or answer.keys() != {part.name for part in type_.parts}:
        raise Unusable("answer")
    if not isinstance(by_field := {} if distribution is None else distribution, Mapping):
        raise Unusable("distribution")
    fields = {part.name: weigh(part.type, answer[part.name], by_field.get(part.name), *terms) for part in type_.parts}
    answer, conf, margin = (
        {name: getattr(each, part) for name, each in fields.items()} for part in ("answer", "conf", "margin")
    )
    raw = {side: {name: getattr(each.raw, side) for name, each in fields.items()} for side in Raw._fields}
    return Answered(answer, conf, margin, cites, record | {"raw": raw})
