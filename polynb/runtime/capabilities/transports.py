"""The transports that a host gives to `load`, and those that it gets by default."""

from __future__ import annotations

import os
from collections.abc import Mapping
from inspect import iscoroutinefunction
from typing import Any

from polynb.diagnostics import Code
from polynb.runtime.capabilities import http, programs
from polynb.runtime.capabilities.errors import TransportError
from polynb.trust.errors import Refusal

_SHAPES = {
    "http": "a function of (request)",
    "store": "an object with read(target, key) and write(target, key, value)",
    "secrets": "a function of (name)",
    "exec": "a function of (command, input, timeout)",
}


def with_defaults(given: object) -> dict[str, Any]:
    """`None` turns a default off."""
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f'transports must be a dict such as {{"http": …}}, not a {type(given).__name__}')
    chosen = {"http": http.send, "secrets": _from_environment, "exec": programs.run, **(given or {})}
    for name, transport in chosen.items():
        if name not in _SHAPES:
            raise _unfit(f"there is no transport {name!r:.40}; they are {', '.join(map(repr, _SHAPES))}")
        calls = [getattr(transport, each, None) for each in ("read", "write")] if name == "store" else [transport]
        # An `async` one would do nothing, and seem to have succeeded.
        if transport is not None and not all(callable(each) and not iscoroutinefunction(each) for each in calls):
            raise _unfit(f"the `{name}` transport must be {_SHAPES[name]}, with no `async`")
    return {name: transport for name, transport in chosen.items() if transport is not None}


def _from_environment(name: str) -> str:
    if name not in os.environ:
        raise TransportError(f"the environment has no variable {name!r}; set it, or give a `secrets` transport")
    return os.environ[name]


def _unfit(message: str) -> Refusal:
    return Refusal(message, Code.ADAPTER_NOT_CERTIFIED)
