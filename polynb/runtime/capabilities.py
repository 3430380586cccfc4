"""What a handler may reach."""

from __future__ import annotations

from typing import Any, NoReturn

from polynb.diagnostics import Code
from polynb.model.types import Items, Value
from polynb.runtime import content
from polynb.runtime.endings import Attempt
from polynb.runtime.kernel import Kernel
from polynb.trust.errors import Refusal


class CapabilityRefused(Refusal):
    """A handler asked for something that its effect does not grant. The call was audited, and did nothing."""

    def __init__(self, message: str) -> None:
        super().__init__(message, Code.CAPABILITY_REFUSED)


class _Capability:
    def __init__(self, kernel: Kernel, attempt: Attempt) -> None:
        self._kernel, self._attempt = kernel, attempt

    def _refuse(self, call: str, reason: str, message: str) -> NoReturn:
        self._kernel.audit("capability", reason, f"{call} by the intent {self._attempt.intent}")
        raise CapabilityRefused(f"{call}: {message}")

    def _require_own(self, call: str, value: object, *, items: bool) -> None:
        attempt = self._attempt
        if self._kernel.now() > attempt.deadline:
            self._refuse(call, "timed-out", "this attempt has timed out")
        carried = content.carried(attempt.effect.parameters, attempt.payload)
        if not any(isinstance(type_, Items) == items and own == value for type_, own in carried):
            self._refuse(call, "not-in-payload", f"it takes {'an `Items`' if items else 'a `Content`'} of the payload")


class _Content(_Capability):
    def read(self, digest: str) -> str | bytes:
        """The body behind a `Content` of the payload, as text if it was stored as text."""
        self._require_own("content.read", digest, items=False)
        with self._kernel.store.reading() as connection:
            stored = content.read(connection, digest)
        if stored is None or stored.content is None:
            self._refuse("content.read", "content-missing", "the body has been erased")
        return stored.content.decode() if stored.form == "text" else stored.content


class _Items(_Capability):
    def read(self, items: dict[str, Any]) -> list[Value]:
        """The items behind an `Items` of the payload."""
        self._require_own("items.read", items, items=True)
        with self._kernel.store.reading() as connection:
            found = content.read_items(connection, items)
        if len(found) != items["count"]:
            self._refuse("items.read", "content-missing", "the items have been erased")
        return found


class Capabilities:
    """A handler's `caps`."""

    def __init__(self, kernel: Kernel, attempt: Attempt) -> None:
        self.content, self.items = _Content(kernel, attempt), _Items(kernel, attempt)
