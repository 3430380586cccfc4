"""Logs what an operator would otherwise find only in the journal. No line holds a value of the program's."""

from __future__ import annotations

import logging
from collections.abc import Iterable

from polynb.runtime.events import Body

_log = logging.getLogger("polynb")


def tell(committed: Iterable[tuple[str, str, Body]]) -> None:
    """Each is an event's instance, kind and body."""
    for run, kind, body in committed:
        if kind == "step" and (fault := body.get("fault")):
            _log.warning("%r is poisoned by `%s`: %s (%s)", run, body["action"], fault["why"], fault["code"])
        elif kind == "verdict" and body["verdict"] != "allow":
            done = "denied" if body["verdict"] == "deny" else "escalated"
            _log.info("%r: the gate %s `%s`: %s", run, done, body["kind"], body["reason"])
        elif kind == "outcome":
            _tell_outcome(run, body, body["reason"] or "")
        elif kind == "observation" and body.get("what") == "dead-letter":
            _log.warning("%r: `%s` is a dead letter, as no instance %r can take it", run, body["action"], body["to"])


def _tell_outcome(run: str, body: Body, reason: str) -> None:
    if reason.startswith("ill-typed: "):
        part = reason.removeprefix("ill-typed: ")
        fault = f"`{part}` of its result is missing or ill-typed" if part else "its result is ill-typed"
        _log.warning("%r: `%s` ended `%s`, as %s", run, body["kind"], body["end"], fault)
    elif reason in ("escalation-timeout", "stale-allow", "window-lapsed"):
        _log.info("%r: `%s` ended `%s`: %s", run, body["kind"], body["end"], reason)
