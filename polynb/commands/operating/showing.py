"""Instances and what waits, as text."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

import msgspec

if TYPE_CHECKING:
    from polynb.model.types import State
    from polynb.runtime.waiting import Backlog, Waiting

_LATEST = datetime.max.replace(tzinfo=UTC)
_EPOCH = datetime.fromtimestamp(0, UTC)


def lines_of(lines: Iterable[str]) -> str:
    """An id or a string of a state may hold anything, so control characters are printed as escapes."""
    return "\n".join("".join(char if char.isprintable() else ascii(char)[1:-1] for char in line) for line in lines)


def state_text(state: State) -> str:
    return "{" + ", ".join(f"{name}: {msgspec.json.encode(value).decode()}" for name, value in state.items()) + "}"


def waiting_lines(waiting: Iterable[Waiting]) -> Iterator[str]:
    for each in waiting:
        until = f", until {_moment(each.until)}" if each.until is not None and each.why != "due" else ""
        name = f" (intent {each.id.removeprefix('sha256:')[:12]})" if each.why == "approval" else ""
        text = "it is due, and `poly run` does it" if each.why == "due" else each.text
        yield f"waits: {each.instance}  {each.kind}{name}  {text}{until}"


def backlog_line(backlog: Backlog) -> str:
    from polynb.runtime.journal.report import counted

    queue = f"{counted(backlog.intents, 'intent')}, queue age {backlog.queue_age_ms / 1000:,.1f} s"
    return f"backlog: {queue}; {counted(backlog.timers, 'timer')}, timer lag {backlog.timer_lag_ms / 1000:,.1f} s"


def backlog_json(backlog: Backlog) -> dict[str, int]:
    return dict(zip(("intents", "timers", "queueAgeMs", "timerLagMs"), backlog, strict=True))


def _moment(ms: int) -> str:
    moment = _EPOCH + min(timedelta(milliseconds=ms), _LATEST - _EPOCH)
    return moment.strftime("%Y-%m-%d %H:%M:%S UTC")
