"""What a channel's adapter is given, and what it gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

METHODS = ("receive", "send")

# From a verified sender to a principal. None stands for the address's keyed digest.
Principals = Callable[[str], str | None]


class Webhook(NamedTuple):
    """A request as it came. Header names are in lower case, and `now` is the runtime's clock."""

    method: str
    headers: Mapping[str, str]
    query: Mapping[str, str]
    body: bytes
    now: int

    def __repr__(self) -> str:
        return f"<Webhook of {len(self.body):,} bytes>"


class Inbound(NamedTuple):
    """One message or event. `id` is the service's, and is the same each time that it is delivered.

    `event` is one of the kind's, by default its plain message. `sender` is who wrote, if that is not the address.
    """

    id: str
    address: str
    body: str | bytes | None = None
    event: str | None = None
    sender: str | None = None
    verified: bool = False

    def __repr__(self) -> str:
        return f"<Inbound {self.event or 'message'}>"


class Challenge(NamedTuple):
    """The answer to a service that is setting its webhook up."""

    text: str


class Outbound(NamedTuple):
    """`kind` is the send's, where it has one, such as `Templated`. `timeout` is in seconds."""

    intent_id: str
    address: str
    body: str | bytes
    kind: str | None
    timeout: float

    def __repr__(self) -> str:
        return f"<Outbound {self.intent_id}>"


class RefusedWebhook(Exception):
    """`forged` and `stale` say that it cannot be trusted; `malformed`, that it is signed and cannot be read."""

    def __init__(self, reason: Literal["forged", "stale", "malformed"]) -> None:
        super().__init__(f"the webhook is {reason}")
        self.reason = reason


class Adapter(Protocol):
    kind: str

    def receive(self, webhook: Webhook) -> Sequence[Inbound] | Challenge:
        """Verifies the request before it reads it. Raises RefusedWebhook."""

    def send(self, message: Outbound) -> None:
        """One try. Raises PermanentError if nothing went out; after any other error, something may have."""


class Arrival(NamedTuple):
    """What became of a message. A `deferred` one took no step and must be offered again; any other is settled."""

    action_id: str
    instance: str  # the application
    outcome: Literal["accepted", "rejected", "refused", "deferred"]
    reason: str | None = None
    repeated: bool = False


class Received(NamedTuple):
    """What to answer the service with, and what became of each message."""

    status: int
    text: str
    arrivals: Sequence[Arrival] = ()
