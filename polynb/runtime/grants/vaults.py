"""What the runtime asks of a vault. No method gives a token."""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from polynb.model.declarations import Credential

if TYPE_CHECKING:
    from polynb.runtime.capabilities.http import Request, Response


class Slot(NamedTuple):
    """Whose tokens are meant. `credential` is qualified by its module."""

    store: str
    credential: str
    holder: str | None
    declared: Credential


class ProviderFailure(Exception):
    """The provider gave no token, or did not revoke. `why` is journaled. If it is `final`, asking again is useless."""

    def __init__(self, why: str, *, final: bool = False) -> None:
        super().__init__(why)
        self.why, self.final = why, final


@runtime_checkable
class Vault(Protocol):
    """A method raises ProviderFailure for the provider's faults, and Refusal for the vault's own."""

    development: bool

    def open(self, credentials: Mapping[str, Credential], project: Path | None) -> None:
        """Refuses if it cannot serve this project. The credentials are by qualified name."""

    def consent_url(self, slot: Slot, state: str) -> str: ...

    def obtain(self, slot: Slot, code: str | None, now: int) -> Collection[str]:
        """Keeps the first tokens, and gives their scopes. Client credentials have no `code`."""

    def is_fresh(self, slot: Slot, now: int) -> bool: ...

    def refresh(self, slot: Slot, now: int) -> Collection[str]:
        """Gives the new token's scopes."""

    def send(self, slot: Slot, request: Request, transport: Callable[[Request], Response]) -> Response: ...

    def revoke(self, slot: Slot) -> None:
        """Tells the provider."""

    def erase(self, slot: Slot) -> None: ...


class Custody:
    """What a kernel holds of credentials, outside its store."""

    def __init__(self) -> None:
        self.vault: Vault | None = None
        self.project: Path | None = None
        self.production = False
        self.assumed = False  # in the simulator, where nothing is sent, each grant counts as given in full
        self.tending = threading.Lock()
        self._turns: dict[str, threading.RLock] = {}

    def turn(self, grant: str) -> threading.RLock:
        """Held around each call to the provider, so that other threads wait for its result. Never in a transaction."""
        return self._turns.setdefault(grant, threading.RLock())
