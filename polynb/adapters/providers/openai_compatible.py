"""Chat completions, as OpenAI and local servers such as llama.cpp's offer them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec import Struct

from polynb.adapters.providers.form import Form, NoAnswer
from polynb.adapters.providers.logprobs import Token, distribution
from polynb.adapters.providers.served import Served, decoded
from polynb.runtime.models.questions import Question

_MOST_TOP_LOGPROBS = 20
_ENDS = {"length": "cut-off", "content_filter": "refusal"}


class _Details(Struct):
    cached_tokens: int | None = None


class _Usage(Struct):
    prompt_tokens: int
    completion_tokens: int
    prompt_tokens_details: _Details | None = None


class _Billed(Struct):
    usage: _Usage
    model: Any = None


class _Message(Struct):
    content: str | None = None
    refusal: str | None = None


class _Logprobs(Struct):
    content: list[Token] | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None
    logprobs: msgspec.Raw = msgspec.Raw(b"null")


class _Completion(Struct):
    choices: tuple[_Choice]
    model: Any = None


class OpenAICompatible(Served):
    """`base_url` ends in /v1. A local server needs no `api_key`, and none is read from the environment.

    For a model that takes neither, give `logprobs=False` and `temperature=None`.
    """

    _SDK = ("openai", "OpenAI")
    _FIXED = ("model", "messages", "response_format", "max_completion_tokens", "max_tokens", "n_predict", "n", "stream")

    def __init__(
        self,
        model: str,
        *,
        base_url: str,
        api_key: str = "none",
        instructions: str | Mapping[str, str] = "",
        logprobs: bool = True,
        temperature: float | None = 0,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(model, base_url, api_key, instructions, extra_body)
        self._logprobs, self._temperature = logprobs, temperature

    def _endpoint(self, client: Any) -> Any:
        return client.chat.completions.with_raw_response

    def _request(self, question: Question, form: Form) -> dict[str, Any]:
        schema = {"name": "answer", "schema": form.schema, "strict": True}
        request = {
            "model": self.model,
            "messages": [{"role": "system", "content": form.system}, {"role": "user", "content": form.user}],
            "max_completion_tokens": question.max_tokens,
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
        if self._logprobs and question.answers is not None:
            request |= {"logprobs": True, "top_logprobs": _MOST_TOP_LOGPROBS}
        return request if self._temperature is None else request | {"temperature": self._temperature}

    def _about(self, raw: bytes) -> dict[str, Any]:
        if (billed := decoded(raw, _Billed)) is None:
            return {}
        usage = billed.usage
        cached = (usage.prompt_tokens_details or _Details()).cached_tokens or 0  # they are among the prompt's
        counts = {"input": usage.prompt_tokens - cached, "output": usage.completion_tokens}
        return {"model": billed.model, "usage": counts | ({"cacheRead": cached} if cached else {})}

    def _read(self, form: Form, raw: bytes) -> dict[str, Any]:
        if (completion := decoded(raw, _Completion)) is None:
            raise NoAnswer("malformed")
        [choice] = completion.choices
        if choice.message.refusal:
            raise NoAnswer("refusal")
        if choice.finish_reason != "stop":
            raise NoAnswer(_ENDS.get(choice.finish_reason or "", "malformed"))
        reply = form.read(choice.message.content or "")
        tokens = (decoded(bytes(choice.logprobs), _Logprobs) or _Logprobs()).content or []
        answers = reply["answer"] if isinstance(reply["answer"], dict) else {"answer": reply["answer"]}
        shares = {field.key: distribution(field, answers[field.key], tokens) for field in form.fields}
        return reply | {"model": completion.model, "distribution": form.shaped(shares)}
