"""What this package adds to the runtime's public face."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from inspect import iscoroutinefunction

from polynb.model.modules import Channel
from polynb.runtime import hosting
from polynb.runtime.channels import operating, threads
from polynb.runtime.channels.connected import Connected, require_fit
from polynb.runtime.channels.protocol import Adapter, Arrival, Inbound, Principals, Received, Webhook
from polynb.runtime.endings import Attempt, Declined, Ending
from polynb.runtime.kernel import Kernel


class Channels:
    _kernel: Kernel

    def connect_channel(
        self,
        name: str,
        adapter: Adapter,
        *,
        principals: Principals | Mapping[str, str] | None = None,
        scope: str | None = None,
    ) -> None:
        """Has the adapter serve the channel, in place of any earlier one.

        `principals` maps a verified sender to a principal. `scope` is that of the applications that messages create.
        """
        kernel, build = self._kernel, self._kernel.build
        channel = threads.channel_named(build, name)
        require_fit(channel, adapter)
        lookup = principals.get if isinstance(principals, Mapping) else principals
        if lookup is not None and (not callable(lookup) or iscoroutinefunction(lookup)):
            raise TypeError("principals must be a dict or a plain function, from a sender to a principal")
        if channel.on_inbound or scope is not None:
            scope = hosting.checked_scope(build.machines[channel.application], build.groups(channel.application), scope)
        self._channels[channel.conversation] = Connected(kernel, channel, adapter, lookup, scope or "")
        kernel.performers[build.machines[channel.conversation].machine.effect("send").kind] = self._send_on_channel
        kernel.changed.set()

    def receive_webhook(
        self,
        channel: str,
        body: bytes,
        headers: Mapping[str, str],
        *,
        method: str = "POST",
        query: Mapping[str, str] | None = None,
    ) -> Received:
        """Has the adapter verify a request, and takes its messages. They are durable if the answer's status is 200."""
        if not isinstance(body, bytes):
            raise TypeError(f"body must be the request's own bytes, which are signed, not a {type(body).__name__}")
        if not hasattr(headers, "items") or not all(isinstance(part, str) for each in headers.items() for part in each):
            raise TypeError("headers must be a dict from str to str; decode raw headers as latin-1")
        named = {name.lower(): value for name, value in headers.items()}
        connected = self._connected(threads.channel_named(self._kernel.build, channel))
        return connected.hear(Webhook(method, named, query or {}, body, self._kernel.now()))

    def receive_message(self, channel: str, message: Inbound) -> Arrival:
        """Takes a message that came by no webhook, such as a mail that the host fetched. The host vouches for it."""
        return self._connected(threads.channel_named(self._kernel.build, channel)).take([message])[0]

    def start_thread(self, channel: str, address: str, *, instance: str | None = None, scope: str | None = None) -> str:
        """Starts the thread of an address, unless it is started, and gives its application's id.

        With `instance`, the thread belongs to that application, and none is created.
        """
        named = threads.channel_named(self._kernel.build, channel)
        return operating.start(self._kernel, named, address, instance, scope)

    def enable_endpoint(self, channel: str, address: str) -> bool:
        """Lets a `webhook` thread send again after three failures in a row. False if it was not disabled."""
        return operating.enable(self._kernel, threads.channel_named(self._kernel.build, channel), address)

    @cached_property
    def _channels(self) -> dict[str, Connected]:
        """By their conversation's machine."""
        return {}

    def _connected(self, channel: Channel) -> Connected:
        if channel.conversation not in self._channels:
            raise threads.NoSuchChannel(f"the channel `{channel.name}` has no adapter; call `connect_channel` first")
        return self._channels[channel.conversation]

    def _send_on_channel(self, attempt: Attempt) -> Ending:
        """Channels of one name in two modules share a kind of effect, and so this performer."""
        connected = self._channels.get(attempt.machine)
        return connected.send(attempt) if connected else Declined("no-adapter")
