"""Anthropic's Messages API."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from polynb.adapters.providers.form import Form, NoAnswer
from polynb.adapters.providers.served import Served, decoded
from polynb.runtime.models.questions import Question

_ENDS = {"max_tokens": "cut-off", "model_context_window_exceeded": "cut-off", "refusal": "refusal"}


class _Usage(Struct):
    input_tokens: int
    output_tokens: int
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class _Billed(Struct):
    usage: _Usage
    model: Any = None


class _Block(Struct):
    type: str
    text: str = ""


class _Message(Struct):
    content: list[_Block]
    stop_reason: str | None = None
    model: Any = None


class Anthropic(Served):
    """The API gives no probabilities, so the raw confidence is 0, or with `stated_confidence` the model's own word."""

    _SDK = ("anthropic", "Anthropic")
    _FIXED = ("model", "system", "messages", "output_config", "max_tokens", "stream")

    def __init__(
        self,
        model: str,
        *,
        api_key: str,
        base_url: str = "https://api.anthropic.com",
        instructions: str | Mapping[str, str] = "",
        stated_confidence: bool = False,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(model, base_url, api_key, instructions, extra_body)
        self._stated_confidence = stated_confidence

    def _form(self, question: Question, instructions: str) -> Form:
        return Form(question, instructions, stated_confidence=self._stated_confidence)

    def _endpoint(self, client: Any) -> Any:
        return client.messages.with_raw_response

    def _request(self, question: Question, form: Form) -> dict[str, Any]:
        return {
            "model": self.model,
            "system": form.system,
            "messages": [{"role": "user", "content": form.user}],
            "max_tokens": question.max_tokens,
            "output_config": {"format": {"type": "json_schema", "schema": form.schema}},
        }

    def _about(self, raw: bytes) -> dict[str, Any]:
        if (billed := decoded(raw, _Billed)) is None:
            return {}
        usage = billed.usage
        counts = {"input": usage.input_tokens, "output": usage.output_tokens}  # its input leaves out the cached
        cached = {"cacheRead": usage.cache_read_input_tokens, "cacheWrite": usage.cache_creation_input_tokens}
        return {"model": billed.model, "usage": counts | {name: count for name, count in cached.items() if count}}

    def _read(self, form: Form, raw: bytes) -> dict[str, Any]:
        if (message := decoded(raw, _Message)) is None:
            raise NoAnswer("malformed")
        if message.stop_reason != "end_turn":
            raise NoAnswer(_ENDS.get(message.stop_reason or "", "malformed"))
        text = "".join(block.text for block in message.content if block.type == "text")
        return form.read(text) | {"model": message.model}
