"""What a source's adapter is given, and what it gives."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from polynb.model.declarations import Source

if TYPE_CHECKING:
    from polynb.runtime.capabilities.http import Request, Response, Send


class Key(NamedTuple):
    """One of the source's `keys`, and the value that it must have."""

    name: str
    value: str


class SourceUnavailable(Exception):
    """A later attempt may succeed. The message holds nothing private."""


class Access(NamedTuple):
    """An adapter that has `attach` is given this when it is connected.

    `send(holder, scopes, request, transport)` sends with the token of the source's credential attached out of sight.
    """

    source: Source
    now: Callable[[], int]
    send: Callable[[str | None, Iterable[str], Request, Send], Response]


class Adapter(Protocol):
    """It may have a `kind`, which must then be the `adapter` that the program names.

    `owner` and `key` are None where the retrieval does not test them. `PermanentError` ends a retrieval for good.
    """

    def retrieve(self, owner: str | None, key: Key | None, limit: int) -> Iterable[Mapping[str, Any]]: ...

    def resolve(self, id: str, /) -> str: ...

    def envelope(self, owner: str | None, key: Key) -> str | Mapping[str, Any] | None: ...

    def forget(self, subject: str) -> object: ...


METHODS = ("retrieve", "resolve", "envelope", "forget")
