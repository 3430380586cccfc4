"""What the agent is shown, and how full that makes its window."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

import polynb

from .interfaces import Message

BYTES_PER_TOKEN = 4
SUMMARY_TOKENS = 500  # what a summary and the goal after it are expected to take
EXCERPT = 400


@dataclass(frozen=True)
class Observation:
    """A command's output. Its Output and Receipt machines say in which form it is shown."""

    status: int
    text: str
    handle: str
    output_id: str
    receipt_id: str | None


class Transcript:
    def __init__(self, rt: polynb.Runtime, texts: Mapping[str, str]) -> None:
        self.rt, self.texts = rt, texts
        self.entries: list[Message | Observation] = []

    def messages(self) -> list[Message]:
        return [each if isinstance(each, Message) else self.shown(each) for each in self.entries]

    def shown(self, seen: Observation) -> Message:
        text = seen.text
        if receipt := self.receipt(seen):
            text = f"[a verified receipt for a log of {len(text.encode())} bytes]\n{receipt}"
        elif self.rt.state(seen.output_id)["form"] == "Handle":
            text = f"[handle {seen.handle}, {len(text.encode())} bytes]\n{text[:EXCERPT]}\n…\n{text[-EXCERPT:]}"
        return Message("user", f"exit status {seen.status}\n{text}")

    def receipt(self, seen: Observation) -> str | None:
        if seen.receipt_id and (state := self.rt.state(seen.receipt_id))["showing"] == "TheReceipt":
            return self.texts[state["receipt"]]
        return None

    def mark_sent(self) -> None:
        for seen in (each for each in self.entries if isinstance(each, Observation)):
            if self.rt.state(seen.output_id)["form"] == "Whole" and not self.receipt(seen):
                self.rt.dispatch(seen.output_id, "Sent", {})

    def to_json(self) -> str:
        return msgspec.json.encode(self.messages()).decode()

    def tokens(self) -> int:
        return sum(len(message.text.encode()) for message in self.messages()) // BYTES_PER_TOKEN


def fill(tokens: int, window: int) -> str:
    return "Full" if tokens >= window else "High" if tokens >= window // 4 else "Low"


def compaction_pays(tokens: int, calls_ahead: float, prices: Mapping[str, int]) -> bool:
    """Each later call reads less from the cache, but what is kept must be written to it afresh."""
    read, write = prices.get("cacheRead", prices["input"]), prices.get("cacheWrite", prices["input"])
    return (tokens - SUMMARY_TOKENS) * read * calls_ahead > SUMMARY_TOKENS * (write - read)
