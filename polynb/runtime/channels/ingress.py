"""Takes a message in, within one transaction: finds or starts its thread, and steps its conversation or refuses it."""

from __future__ import annotations

from typing import Literal, NamedTuple

from sqlalchemy import insert, select

from polynb.model.domains import Input
from polynb.model.modules import Channel
from polynb.model.types import State
from polynb.runtime import content
from polynb.runtime.cascade import Delivery, judge, newborn
from polynb.runtime.channels import threads
from polynb.runtime.channels.protocol import Arrival
from polynb.runtime.channels.tables import refused
from polynb.runtime.channels.threads import Address
from polynb.runtime.claims import Verified, narrowed
from polynb.runtime.events import Body, once_key
from polynb.runtime.kernel import Kernel
from polynb.runtime.runs import Run, Ties, Work

INGRESS = "runtime:ingress"


class Message(NamedTuple):
    """An adapter's `Inbound`, once it is tested. `event` is that part of the step's data."""

    action_id: str
    address: Address
    sender: str
    body: str | bytes | None
    event: State
    claims: State

    def __repr__(self) -> str:
        return f"<Message {self.action_id}>"


class Ingress(NamedTuple):
    kernel: Kernel
    work: Work
    channel: Channel

    def create(self, id_: str, scope: str) -> Run:
        application = newborn(self.kernel.build, id_, self.channel.application, scope, Ties())
        self.kernel.steps.begin(self.work, application)
        return application

    def conversation_of(self, application: str) -> Run | None:
        run = self.work.run(f"{application}/{self.channel.name}")
        return run if run and run.machine == self.channel.conversation else None

    def start(self, application: Run, message: Message | None) -> Body:
        """With no message, it is the host that starts the thread."""
        starts = self.channel.starts
        handler = self.kernel.build.machines[self.channel.application].actions[starts].handler
        claims = narrowed(Verified(message.claims), handler.claims) if message and handler and handler.claims else None
        via: Literal["channel", "host"] = "channel" if message else "host"
        delivery = Delivery(application, Input(starts, {}, claims), via, message.action_id if message else None)
        return self.kernel.steps.take(self.work, delivery, None)

    def take(self, message: Message, scope: str) -> Arrival:
        """`scope` is that of an application that it has to create."""
        work, channel, build = self.work, self.channel, self.kernel.build
        thread = threads.find(work.connection, thread=message.address.thread)
        id_ = thread.application if thread else message.address.thread
        if earlier := self._earlier(message, id_):
            return earlier
        if (application := work.run(id_)) is None:
            if not channel.on_inbound:
                return self._refuse(message, id_, "unknown-thread")
            self.start(application := self.create(id_, scope), message)
        if (conversation := self.conversation_of(id_)) is None:
            return self._refuse(message, id_, "thread-not-started")
        if thread is None and threads.find(work.connection, conversation=conversation.id):
            return self._refuse(message, id_, "unknown-thread")  # the host gave this application to another address
        if build.of(application) is None or build.of(conversation) is None:
            return self._note(message, Arrival(message.action_id, id_, "deferred", "other-build"))
        if channel.fixes_principal and thread and thread.principal not in (None, message.claims["principal"]):
            return self._refuse(message, id_, "principal-mismatch")
        if application.status == "live" and self._finds_no_room(conversation, message):
            return self._note(message, Arrival(message.action_id, id_, "deferred", "backlog"))
        step = self._step(conversation, message)
        return Arrival(message.action_id, id_, step["result"], step["reason"])

    def _earlier(self, message: Message, id_: str) -> Arrival | None:
        action_id = message.action_id
        if first := self.work.first_taken(f"{id_}/{self.channel.name}", once_key("channel", action_id)):
            step = first.read()
            return Arrival(action_id, id_, step["result"], step["reason"], repeated=True)
        query = select(refused.c.reason).filter_by(thread=message.address.thread, action_id=action_id)
        reason = self.work.connection.scalar(query)
        return Arrival(action_id, id_, "refused", reason, repeated=True) if reason else None

    def _input(self, message: Message, body: str | None) -> Input:
        inbound = threads.inbound_of(self.kernel.build, self.channel)
        data = {inbound.parameters[0].name: message.address.digest, "body": body, **message.event}
        return Input(inbound.name, data, message.claims)

    def _finds_no_room(self, conversation: Run, message: Message) -> bool:
        """A step rejected as `backlog` would use up the action id, and the service's next try would be a repeat."""
        running, input_ = self.kernel.build.machines[self.channel.conversation], self._input(message, None)
        result = judge(running, conversation.id, conversation.state, input_, content_present=True)
        return result.reason == "backlog" and conversation.status != "poisoned"

    def _step(self, conversation: Run, message: Message) -> Body:
        connection, address, principal = self.work.connection, message.address, message.claims["principal"]
        writer = [message.sender, principal]
        # The address of a room is not that of each person who writes in it.
        is_personal = message.sender == address.text or self.channel.fixes_principal
        thread = threads.tie(self.work, address, conversation, writer if is_personal else [])
        threads.fix_principal(connection, thread, principal)
        about = [address.text, address.digest, *writer]
        body = None if message.body is None else content.put_body(connection, message.body, about=about)
        delivery = Delivery(conversation, self._input(message, body), "channel", message.action_id)
        return self.kernel.steps.take(self.work, delivery, None)

    def _refuse(self, message: Message, id_: str, reason: str) -> Arrival:
        row = {"thread": message.address.thread, "action_id": message.action_id, "reason": reason}
        self.work.connection.execute(insert(refused), row)
        return self._note(message, Arrival(message.action_id, id_, "refused", reason))

    def _note(self, message: Message, arrival: Arrival) -> Arrival:
        work, built = self.work, {"certificate": self.kernel.build.certificate}
        if (chain := work.run(INGRESS)) is None:
            chain = work.add(Run(INGRESS, None))
            work.append(chain, "observation", {"what": "opened", "store": self.kernel.store.id, **built})
        body = {
            "what": arrival.outcome,
            "reason": arrival.reason,
            "channel": threads.qualified(self.channel),
            "actionId": arrival.action_id,
            "instance": arrival.instance,
            "address": message.address.digest,
        }
        work.append(chain, "observation", body | built)
        return arrival
