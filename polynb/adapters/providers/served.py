"""What the providers that call a server through its SDK share."""

from __future__ import annotations

import json
import logging
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any, ClassVar, TypeVar

import msgspec

from polynb.adapters.extras import require
from polynb.adapters.providers.form import Form, NoAnswer
from polynb.adapters.settings import require_base_url
from polynb.runtime.models.questions import Question

Part = TypeVar("Part")

_BYTES_PER_TOKEN = 4  # of English, roughly; only the server has the tokenizer
_CURES = {
    "too-long": "raise the decision's `max input tokens`",
    "cut-off": "raise the decision's `max tokens`",
    "malformed": "the server must answer in the JSON schema that it is sent",
}
_calling = ContextVar("calling", default=False)
_log = logging.getLogger("polynb")


def _is_not_ours(record: logging.LogRecord) -> bool:
    return not _calling.get()


def decoded(raw: bytes, type_: type[Part]) -> Part | None:
    try:
        return msgspec.json.decode(raw, type=type_)
    except (ValueError, RecursionError):
        return None


class Served(ABC):
    _SDK: ClassVar[tuple[str, str]]  # its module, and its client
    _FIXED: ClassVar[tuple[str, ...]]  # the fields of a request on which the reservation or the reading rests

    def __init__(
        self,
        model: str,
        base_url: str,
        api_key: str,
        instructions: str | Mapping[str, str],
        extra_body: Mapping[str, Any] | None,
    ) -> None:
        if not isinstance(model, str) or not model:
            raise ValueError(f"model must be a model's name, not {model!r:.40}")
        require_base_url(base_url)
        if not (isinstance(api_key, str) and api_key.isascii() and api_key.isprintable() and api_key.strip()):
            raise ValueError("api_key must be one line of ASCII text, and not empty")
        texts = instructions.values() if isinstance(instructions, Mapping) else [instructions]
        if not all(isinstance(each, str | None) for each in texts) or instructions is None:
            raise TypeError("instructions must be text, or a dict of texts by decision")
        try:
            json.dumps({**(extra_body or {})}, allow_nan=False)
        except (TypeError, ValueError):  # it would fail each call, and each would be charged its reservation
            raise TypeError("extra_body must be a dict of JSON values") from None
        if fixed := sorted(set(extra_body or ()) & set(self._FIXED)):
            raise ValueError(f"extra_body cannot set {', '.join(fixed)}, which the decision fixes")
        self.model, self._base_url, self._api_key = model, base_url, api_key.strip()
        self._instructions, self._extra_body = instructions, dict(extra_body or {})
        self._sdk = require(self._SDK[0], "models")
        # At DEBUG an SDK logs the whole request, bodies included.
        logging.getLogger(f"{self._SDK[0]}._base_client").addFilter(_is_not_ours)
        self._endpoint(self._client(1)[0])  # the SDK loads it slowly, which would use up the first call's time

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.model}>"

    def __call__(self, question: Question) -> dict[str, Any]:
        given = self._instructions
        if not isinstance(given, str) and question.decision not in given:
            _log.warning("%r has no instructions for `%s`, only for %s", self, question.decision, list(given))
        form = self._form(question, given if isinstance(given, str) else given.get(question.decision, ""))
        try:
            # Only a priced call has a reservation to keep within. Cutting the data short could change the answer.
            size = len(form.system.encode()) + len(form.user.encode())
            if question.model is not None and size > question.max_input_tokens * _BYTES_PER_TOKEN:
                raise NoAnswer("too-long")
            raw = self._post(question, form)
        except NoAnswer as failure:
            return self._failed(question, failure)
        reply = self._about(raw)
        try:
            return reply | self._read(form, raw)
        except NoAnswer as failure:
            return reply | self._failed(question, failure)

    def _failed(self, question: Question, failure: NoAnswer) -> dict[str, str]:
        why = "; ".join(filter(None, [str(failure), *getattr(failure, "__notes__", ()), _CURES.get(str(failure))]))
        _log.warning("%r has no answer to `%s`: %s", self, question.decision, why)
        return {"failure": str(failure)}

    def _client(self, seconds: float) -> tuple[Any, Any]:
        from polynb.adapters.providers.wire import Wire

        wire = Wire(seconds)
        http_client = self._sdk.DefaultHttpxClient(follow_redirects=False, trust_env=False, transport=wire)
        options = {"max_retries": 0, "timeout": seconds, "http_client": http_client}
        return getattr(self._sdk, self._SDK[1])(base_url=self._base_url, api_key=self._api_key, **options), wire

    def _post(self, question: Question, form: Form) -> bytes:
        client, wire = self._client(question.timeout_ms / 1000)
        token = _calling.set(True)
        try:
            with client:
                answer = self._endpoint(client).create(**self._request(question, form), extra_body=self._extra_body)
                return bytes(answer.http_response.content)
        except self._sdk.APIError as error:
            # The error's text is the server's, which may quote a body or the key.
            failure = NoAnswer(wire.failure)
            failure.add_note(f"status {getattr(error, 'status_code', 'none')}")
            raise failure from None
        finally:
            _calling.reset(token)

    def _form(self, question: Question, instructions: str) -> Form:
        return Form(question, instructions)

    @abstractmethod
    def _endpoint(self, client: Any) -> Any: ...

    @abstractmethod
    def _request(self, question: Question, form: Form) -> dict[str, Any]: ...

    @abstractmethod
    def _about(self, raw: bytes) -> dict[str, Any]:
        """The `model` and the `usage`, which count even if the answer does not."""

    @abstractmethod
    def _read(self, form: Form, raw: bytes) -> dict[str, Any]: ...
