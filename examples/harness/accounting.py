"""Holds what the runtime charged against what the provider reported, call by call."""

from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

import msgspec
from msgspec import Struct

from .interfaces import Agent, Call, Message, Purpose, Receipt, Reply, T, Tool, Usage


class Prices(Struct, frozen=True, rename="camel"):
    """The part of a price file that the bill needs. Amounts are millionths of a dollar."""

    model: str
    per_million_tokens: dict[str, int]

    def of(self, usage: Usage) -> int:
        rates = self.per_million_tokens
        counts = {"input": usage.input, "output": usage.output}
        counts |= {"cacheRead": usage.cache_read, "cacheWrite": usage.cache_write}
        total = sum(count * rates.get(name, max(rates.values())) for name, count in counts.items())
        return -(-total // 1_000_000)  # rounded up


def read_prices(folder: Path) -> dict[Purpose, Prices]:
    agent = read_price_file(folder / "agent.json")
    return {"act": agent, "summarise": agent, "reduce": read_price_file(folder / "reducer.json")}


def read_price_file(path: Path) -> Prices:
    try:
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=Prices)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path}: {error}") from None


class Billed(Struct, frozen=True):
    purpose: Purpose
    usage: Usage | None  # None if the call raised
    error: str | None = None


class Meter:
    """An agent that keeps its own bill, which neither the host nor the runtime touches."""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.bill: list[Billed] = []

    def act(self, transcript: Sequence[Message], fusion: bool) -> Reply[Tool]:
        return self.metered("act", lambda: self.agent.act(transcript, fusion))

    def summarise(self, transcript: Sequence[Message]) -> Reply[str]:
        return self.metered("summarise", lambda: self.agent.summarise(transcript))

    def reduce(self, log: str, status: int, digest: str) -> Reply[Receipt]:
        return self.metered("reduce", lambda: self.agent.reduce(log, status, digest))

    def metered(self, purpose: Purpose, call: Callable[[], Reply[T]]) -> Reply[T]:
        try:
            reply = call()
        except Exception as error:
            self.bill.append(Billed(purpose, None, type(error).__name__))  # its text may quote a key
            raise
        self.bill.append(Billed(purpose, reply.usage))
        return reply


class Line(Struct, frozen=True):
    """One call. A side that has no amount for it has None."""

    purpose: Purpose
    usage: Usage | None
    billed: int | None
    charged: int | None
    error: str | None = None

    @property
    def matches(self) -> bool:
        return self.billed is not None and self.billed == self.charged


def reconcile(bill: Sequence[Billed], calls: Sequence[Call], prices: Mapping[Purpose, Prices]) -> list[Line]:
    lines = []
    for item, call in zip_longest(bill, calls):
        item = item or Billed(call.purpose, None)
        billed = prices[item.purpose].of(item.usage) if item.usage else None
        charged = call.cost if call and call.purpose == item.purpose else None
        lines.append(Line(item.purpose, item.usage, billed, charged, item.error))
    return lines


def dollars(millionths: int | None) -> str:
    return "nothing" if millionths is None else f"{millionths / 1_000_000:.6f}"
