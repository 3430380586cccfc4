"""An agent that is a real model, behind Anthropic's API or an OpenAI-compatible one. Needs the extra `models`."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import msgspec

from .interfaces import Message, Receipt, Reply, Tool, Usage

ACT = """You are a coding agent. You work in a folder, in a sandbox with no network, one stage at a time.
Reply with exactly one of these JSON objects, and nothing else:
{"type": "Run", "command": "a shell command"}
{"type": "Edit", "path": "a file", "text": "its whole new text"}
{"type": "Recall", "handle": "the handle of an archived output", "offset": 0}
{"type": "Finish"}, which asks for the stage's check"""
FUSION = '\nAn Edit may have "then": a test or build command, which is run straight after it.'
SUMMARISE = "Summarise this coding session for whoever carries it on: the goal, what is done, the files, what is left."
REDUCE = """The user's message is a command's log, with its exit status and digest. Reply with only this JSON object:
{"status": the exit status, "digest": "the digest", "quotes": ["the few lines that matter most, copied exactly"]}"""

MAX_TOKENS = 4000  # what each decision reserves for its answer
SECONDS = 120

# One request, never retried: a system prompt and messages give a text, or None if it was cut off.
Chat = Callable[[str, Sequence[Message]], Reply[str]]


@dataclass(frozen=True)
class LiveAgent:
    main: Chat
    cheap: Chat

    def act(self, transcript: Sequence[Message], fusion: bool) -> Reply[Tool]:
        return decoded(self.main(ACT + FUSION if fusion else ACT, transcript), Tool)

    def summarise(self, transcript: Sequence[Message]) -> Reply[str]:
        return self.main(SUMMARISE, [Message("user", msgspec.json.encode(transcript).decode())])

    def reduce(self, log: str, status: int, digest: str) -> Reply[Receipt]:
        return decoded(self.cheap(REDUCE, [Message("user", f"status: {status}\ndigest: {digest}\n\n{log}")]), Receipt)


def decoded(reply: Reply[str], shape: Any) -> Reply[Any]:
    """Reads the first JSON object, since models like to put a fence or a sentence around it."""
    text = reply.value or ""
    try:
        value, _ = json.JSONDecoder().raw_decode(text, text.index("{"))
        return Reply(msgspec.convert(value, shape), reply.usage)
    except (ValueError, msgspec.ValidationError):
        return Reply(None, reply.usage)


def anthropic_chat(model: str, *, base_url: str, api_key: str) -> Chat:
    import anthropic

    http = anthropic.DefaultHttpxClient(follow_redirects=False, trust_env=False)
    client = anthropic.Anthropic(base_url=base_url, api_key=api_key, max_retries=0, timeout=SECONDS, http_client=http)

    def chat(system: str, transcript: Sequence[Message]) -> Reply[str]:
        messages: list[Any] = [{"role": each.role, "content": each.text} for each in transcript]
        answer = client.messages.create(
            model=model, system=system, messages=messages, max_tokens=MAX_TOKENS, cache_control={"type": "ephemeral"}
        )
        used = answer.usage
        read, written = used.cache_read_input_tokens or 0, used.cache_creation_input_tokens or 0
        usage = Usage(used.input_tokens, used.output_tokens, read, written)
        text = "".join(block.text for block in answer.content if block.type == "text")
        return Reply(text if answer.stop_reason == "end_turn" else None, usage)

    return chat


def openai_chat(model: str, *, base_url: str, api_key: str) -> Chat:
    import openai

    http = openai.DefaultHttpxClient(follow_redirects=False, trust_env=False)
    client = openai.OpenAI(base_url=base_url, api_key=api_key, max_retries=0, timeout=SECONDS, http_client=http)

    def chat(system: str, transcript: Sequence[Message]) -> Reply[str]:
        messages: list[Any] = [{"role": "system", "content": system}]
        messages += [{"role": each.role, "content": each.text} for each in transcript]
        answer = client.chat.completions.create(model=model, messages=messages, max_completion_tokens=MAX_TOKENS)
        if (used := answer.usage) is None:
            raise ValueError("the server reported no usage")
        cached = (used.prompt_tokens_details and used.prompt_tokens_details.cached_tokens) or 0  # among the prompt's
        usage = Usage(used.prompt_tokens - cached, used.completion_tokens, cached)
        [choice] = answer.choices
        return Reply(choice.message.content if choice.finish_reason == "stop" else None, usage)

    return chat
