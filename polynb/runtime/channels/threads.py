"""Threads: which application each belongs to, and where its sends go. Addresses appear only as keyed digests."""

from __future__ import annotations

import hmac
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import Connection, insert, select, update

from polynb.diagnostics import did_you_mean
from polynb.model.machines import Action
from polynb.model.modules import Channel
from polynb.runtime import content, locks
from polynb.runtime.build import Build
from polynb.runtime.channels.tables import threads
from polynb.runtime.events import json_text
from polynb.runtime.locks import Of
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Run, Work
from polynb.runtime.store import Store


class NoSuchChannel(ValueError):
    """The build has none of this name, or it has no adapter yet."""


def qualified(channel: Channel) -> str:
    return channel.conversation.rpartition(".")[0]


def channel_named(build: Build, name: object) -> Channel:
    """A bare name will do where only one channel has it."""
    known = {qualified(channel): channel for module in build.written for channel in module.channels}
    matches = [channel for full, channel in known.items() if name in (full, channel.name)]
    if len(matches) != 1:
        guess = did_you_mean(name[:100], list(known)) if isinstance(name, str) and not matches else None
        hint = guess or f"the channels are {', '.join(known) or 'none'}"
        raise NoSuchChannel(f"the build has no one channel {name!r:.80}; {hint}")
    return matches[0]


def inbound_of(build: Build, channel: Channel) -> Action:
    """Its parameters are the address, the body, and the kind's event if it has one."""
    return build.machines[channel.conversation].actions["Inbound"]


class Address(NamedTuple):
    text: str
    digest: str
    thread: str  # the id of the application that the runtime makes for it

    @classmethod
    def on(cls, build: Build, store: Store, channel: Channel, text: str) -> Address:
        def keyed(*parts: str) -> str:
            return hmac.new(bytes.fromhex(store.settings["secret"]), json_text(parts).encode(), "sha256").hexdigest()

        key = channel.thread.replace(f"{{{inbound_of(build, channel).parameters[0].name}}}", text)
        return cls(text, keyed("address", channel.kind, text), f"{channel.name}:{keyed(qualified(channel), key)}")

    def __repr__(self) -> str:
        return f"<Address {self.digest}>"


class Thread(NamedTuple):
    thread: str
    application: str
    conversation: str
    recipient: str
    since: int
    principal: str | None


def find(connection: Connection, **by: str) -> Thread | None:
    """By `thread`, which it locks, or by `conversation`, which the caller has locked."""
    if "thread" in by:
        locks.take(connection, Of.THREAD, by["thread"])
    row = connection.execute(select(threads).filter_by(**by)).first()
    return Thread(*row) if row else None


def tie(work: Work, address: Address, conversation: Run, about: Iterable[str]) -> Thread:
    """A thread keeps its first address. Meeting that one again stores it anew, if it was forgotten."""
    if (thread := find(work.connection, thread=address.thread)) is None:
        application = conversation.ties.parent or ""
        thread = Thread(address.thread, application, conversation.id, address.digest, conversation.seq, None)
        work.connection.execute(insert(threads), thread._asdict())
    if thread.recipient == address.digest:
        content.put_address(work.connection, address.digest, address.text, [address.text, address.digest, *about])
    return thread


def fix_principal(connection: Connection, thread: Thread, principal: str) -> None:
    if thread.principal is None:
        connection.execute(update(threads).filter_by(thread=thread.thread).values(principal=principal))


def recipient_of(connection: Connection, send: Intent) -> str | None:
    """A send that is older than its thread's address has none, so that it goes only where the gate was told."""
    thread = find(connection, conversation=send.run)
    return thread.recipient if thread and send.seq > thread.since else None
