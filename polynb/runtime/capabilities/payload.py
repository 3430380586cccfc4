"""`caps.content` and `caps.items`"""

from __future__ import annotations

from typing import Any

from polynb.model import types as t
from polynb.runtime import content
from polynb.runtime.capabilities.guard import Capability, Guard


class Content(Capability):
    def read(self, digest: str) -> str | bytes:
        """The body behind a `Content` of the payload, as text if it was stored as text."""
        _require_own(self._guard, "content.read", digest, items=False)
        with self._guard.kernel.store.reading() as connection:
            stored = content.read(connection, digest)
        if stored is None or stored.body is None:
            self._guard.refuse("content.read", "content-missing", "the body has been erased")
        return stored.body


class Items(Capability):
    def read(self, items: dict[str, Any]) -> list[t.Value]:
        """The items behind an `Items` of the payload."""
        _require_own(self._guard, "items.read", items, items=True)
        with self._guard.kernel.store.reading() as connection:
            found = content.read_items(connection, items)
        if len(found) != items["count"]:
            self._guard.refuse("items.read", "content-missing", "the items have been erased")
        return found


def _require_own(guard: Guard, call: str, value: object, *, items: bool) -> None:
    guard.seconds_left(call)
    carried = content.carried(guard.attempt.effect.parameters, guard.attempt.payload)
    if not any(isinstance(type_, t.Items) == items and own == value for type_, own in carried):
        guard.refuse(call, "not-in-payload", f"it takes {'an `Items`' if items else 'a `Content`'} of the payload")
