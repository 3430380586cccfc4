"""`caps.store`, `caps.secrets` and `caps.exec`, whose targets are names."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from polynb.runtime.capabilities.guard import Capability
from polynb.runtime.capabilities.programs import Completed


class Store(Capability):
    def read(self, target: str, key: Any) -> Any:
        guard, call = self._guard, "store.read"
        name, store = guard.named(call, target, "store", "read:store"), guard.transport(call, "store")
        guard.seconds_left(call)
        return guard.carry(call, lambda: store.read(name, key))

    def write(self, target: str, key: Any, value: Any) -> None:
        """No attempt follows one that has called it."""
        guard, call = self._guard, "store.write"
        name, store = guard.named(call, target, "store", "write:store"), guard.transport(call, "store")
        guard.forbid_retry(call)
        guard.seconds_left(call)
        write = guard.begin_write()
        guard.carry(call, lambda: store.write(name, key, value), write)
        write.fate = "acted"


class Secrets(Capability):
    def get(self, name: str) -> str:
        guard, call = self._guard, "secrets.get"
        name, look_up = guard.named(call, name, "secrets", "read:private"), guard.transport(call, "secrets")
        guard.seconds_left(call)
        secret: str = guard.carry(call, lambda: look_up(name))
        return secret


class Exec(Capability):
    def run(self, command: Sequence[str], *, input: str | bytes = b"") -> Completed:
        """`command` is a program and its arguments, which no shell reads. No attempt follows one that has called it."""
        guard, call = self._guard, "exec.run"
        words = list(command) if isinstance(command, list | tuple) else []
        if not words or not all(isinstance(word, str) and "\0" not in word for word in words):
            guard.refuse(call, "malformed-command", "there is no shell, so it takes a list of strings, program first")
        if not isinstance(input, str | bytes):
            raise TypeError(f"{call}: input must be text or bytes, not a {type(input).__name__}")
        given = input.encode() if isinstance(input, str) else input
        words[0], run = guard.named(call, words[0], "exec", "exec"), guard.transport(call, "exec")
        guard.forbid_retry(call)
        seconds, write = guard.seconds_left(call), guard.begin_write()
        completed = guard.carry(call, lambda: Completed(*run(words, given, seconds)), write)
        # A program that a signal ended has said nothing of how far it came.
        write.fate = "unclear" if completed.status < 0 else "answered"
        return completed
