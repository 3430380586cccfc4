"""What stands between a project and its certificate."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from polynb.diagnostics import Code
from polynb.trust.errors import Refusal


class Obstacle(Struct, frozen=True):
    """`message` says what is wrong and what remains to be done. `command` does it, or shows more."""

    message: str
    code: Code | None = None
    command: str | None = None

    def __str__(self) -> str:
        return f"{self.code.value} {self.code.name}: {self.message}" if self.code else self.message


class Obstacles(list[Obstacle]):
    """An admission goes on past each one, so that a single run names them all."""

    def add(self, message: str, code: Code | None = None, command: str | None = None) -> None:
        if (obstacle := Obstacle(message, code, command)) not in self:
            self.append(obstacle)

    @contextmanager
    def noting(self, command: str | None = None) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.add(refusal.message, refusal.code, command)
