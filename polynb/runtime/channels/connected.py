"""A channel with its adapter: hears its webhooks, and performs its sends."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from inspect import iscoroutinefunction
from typing import Any

from polynb.diagnostics import Code
from polynb.model.modules import Channel
from polynb.model.types import State, Union
from polynb.runtime import arrivals, content, pending
from polynb.runtime.channels import threads
from polynb.runtime.channels.ingress import Ingress, Message
from polynb.runtime.channels.protocol import (
    METHODS,
    Adapter,
    Arrival,
    Challenge,
    Inbound,
    Outbound,
    Principals,
    Received,
    RefusedWebhook,
    Webhook,
)
from polynb.runtime.endings import Attempt, Declined, Ending, Returned, Unclear
from polynb.runtime.errors import PermanentError, StoreError
from polynb.runtime.kernel import Kernel
from polynb.runtime.locks import Of
from polynb.trust.errors import Refusal

LONGEST_ADDRESS = 1024
_log = logging.getLogger("polynb")


class IllFormed(ValueError):
    """Its text quotes nothing of the message, so it may be logged."""


def require_address(given: object, what: str = "an address") -> None:
    if not (isinstance(given, str) and 0 < len(given) <= LONGEST_ADDRESS and arrivals.is_address(given)):
        raise IllFormed(f"{what} is a string of 1 to {LONGEST_ADDRESS:,} characters, with no NUL")


def require_fit(channel: Channel, adapter: Any) -> None:
    kind = getattr(adapter, "kind", None)
    if isinstance(adapter, type):
        fault = f"takes an adapter, and not its class; call {adapter.__name__}(…)"
    elif lacking := [name for name in METHODS if not callable(getattr(adapter, name, None))]:
        fault = f"takes a channel's adapter, and this {type(adapter).__name__} has no `{lacking[0]}`"
    elif any(iscoroutinefunction(getattr(adapter, name)) for name in METHODS):
        fault = "takes an adapter whose methods are not `async`"  # a send would end `ok` without having run
    elif kind != channel.kind:
        fault = f"is of the kind {channel.kind!r}, and this adapter's `kind` is {kind!r:.40}"
    elif channel.adapter is not None and (name := getattr(adapter, "name", channel.adapter)) != channel.adapter:
        fault = f"was certified with the adapter {channel.adapter!r}, and this one's `name` is {name!r:.40}"
    else:
        return
    raise Refusal(f"the channel `{channel.name}` {fault}", Code.ADAPTER_NOT_CERTIFIED)


class Connected:
    def __init__(
        self, kernel: Kernel, channel: Channel, adapter: Adapter, principals: Principals | None, scope: str
    ) -> None:
        self._kernel, self._channel, self._adapter = kernel, channel, adapter
        self._principals, self._scope = principals, scope

    def hear(self, webhook: Webhook) -> Received:
        name = self._channel.name
        try:
            heard = self._adapter.receive(webhook)
            if isinstance(heard, Challenge):
                return Received(200, heard.text)
            taken = self.take(heard)
        except RefusedWebhook as refusal:
            # Anyone can send one, so it writes nothing to the store.
            _log.warning("the channel %s refused a webhook as %s", name, refusal.reason)
            return Received(400 if refusal.reason == "malformed" else 401, refusal.reason)
        except StoreError as error:
            _log.warning("the channel %s could not take a webhook: %s", name, error)
            return Received(503, "unavailable")
        except Exception as error:
            # The text of a host's exception may quote a body.
            why = error if isinstance(error, IllFormed) else f"reading it raised {type(error).__name__}"
            _log.error("the channel %s could not take a webhook: %s", name, why)
            return Received(500, "error")
        deferred = next((each for each in taken if each.outcome == "deferred"), None)
        return Received(503, deferred.reason or "", taken) if deferred else Received(200, "ok", taken)

    def take(self, given: Sequence[Inbound]) -> list[Arrival]:
        """As one transaction, so that a later message cannot overtake one that is deferred."""
        kernel, channel = self._kernel, self._channel
        kernel.store.require_outside()
        if not (messages := [self._tested(each) for each in given]):
            return []
        done = kernel.step(
            lambda work: {"taken": [Ingress(kernel, work, channel).take(each, self._scope) for each in messages]},
            (Of.THREAD, messages[0].address.thread),
        )
        return list(done["taken"])

    def _tested(self, given: Inbound) -> Message:
        kernel, channel = self._kernel, self._channel
        if not isinstance(given, Inbound):
            raise IllFormed(f"a message is an `Inbound`, not a {type(given).__name__}")
        require_address(given.id, "a message's id")
        require_address(given.address)
        require_address(sender := given.address if given.sender is None else given.sender, "a sender")
        if given.body is not None and not content.is_body(given.body):
            raise IllFormed(f"a body is valid Unicode or bytes, of at most {content.MOST_BYTES >> 20} MB, or None")
        if type(given.verified) is not bool:
            raise IllFormed("`verified` is True or False")
        address = threads.Address.on(kernel.build, kernel.store, channel, given.address)
        principal = self._principals(sender) if given.verified and self._principals else None
        if principal is not None and not (arrivals.is_id(principal) and principal != content.EVERYONE):
            rule = f"a string of 1 to {arrivals.LONGEST_ID} characters other than `{content.EVERYONE}`"
            raise IllFormed(f"`principals` must give None, or {rule}")
        claims = {"verified": "Verified" if given.verified else "Unverified", "principal": principal or address.digest}
        return Message(f"{channel.name}:{given.id}", address, sender, given.body, self._event(given.event), claims)

    def _event(self, given: str | None) -> State:
        for parameter in threads.inbound_of(self._kernel.build, self._channel).parameters:
            if isinstance(parameter.type, Union):
                names = parameter.type.names
                if given not in (None, *names):
                    raise IllFormed(f"an event of the kind {self._channel.kind!r} is one of {', '.join(names)}")
                return {parameter.name: names[names.index(given) if given else 0]}
        if given is not None:
            raise IllFormed(f"the kind {self._channel.kind!r} has no events")
        return {}

    def send(self, attempt: Attempt) -> Ending:
        try:
            with self._kernel.store.reading() as connection:
                intent = pending.find_intent(connection, attempt.intent)
                recipient = threads.recipient_of(connection, intent) if intent else None
                address = content.read_address(connection, recipient) if recipient else None
                stored = content.read(connection, digest) if (digest := attempt.payload["body"]) else None
        except StoreError:
            return Declined("store-unavailable")
        if address is None:
            return Declined("address-erased" if recipient else "no-address")
        if stored is None or (body := stored.body) is None:
            return Declined("content-missing")
        seconds = (attempt.deadline - self._kernel.now()) / 1000
        try:
            self._adapter.send(Outbound(attempt.intent, address, body, attempt.payload.get("kind"), seconds))
        except PermanentError:
            return Declined()
        except (Exception, SystemExit) as error:
            _log.warning("a send on %s may have gone out: it raised %s", self._channel.name, type(error).__name__)
            return Unclear(type(error).__name__, final=True)
        return Returned()
