"""What a host may do to a thread: start it before anyone has written in, and enable its endpoint again."""

from __future__ import annotations

from polynb.model.domains import Input
from polynb.model.modules import Channel
from polynb.runtime import arrivals, hosting
from polynb.runtime.cascade import Delivery
from polynb.runtime.channels import threads
from polynb.runtime.channels.connected import require_address
from polynb.runtime.channels.ingress import Ingress
from polynb.runtime.crashes import Commit
from polynb.runtime.errors import RefusedDispatch
from polynb.runtime.events import Body
from polynb.runtime.kernel import Kernel
from polynb.runtime.locks import Of
from polynb.runtime.runs import Run, Work


def start(kernel: Kernel, channel: Channel, text: str, instance: str | None, scope: str | None) -> str:
    require_address(text)
    address = threads.Address.on(kernel.build, kernel.store, channel, text)

    def starting(work: Work) -> tuple[Run, Run | None, Body | None]:
        ingress = Ingress(kernel, work, channel)
        application = _application(ingress, address, instance, scope)
        step = None if ingress.conversation_of(application.id) else ingress.start(application, None)
        if conversation := ingress.conversation_of(application.id):
            threads.tie(work, address, conversation, [])
        return application, conversation, step

    with hosting.audited(kernel, "start-thread"):
        application, conversation, step = kernel.transact(Commit.CREATE, starting, (Of.THREAD, address.thread))
        if conversation:
            return application.id
        # Raised after the commit, since a rejected step is journaled like any other.
        message = f"{application.id!r} rejected `{channel.starts}` as {step and step['reason']!r}"
        raise RefusedDispatch("thread-not-started", message)


def enable(kernel: Kernel, channel: Channel, text: str) -> bool:
    if "Enable" not in kernel.build.machines[channel.conversation].actions:
        raise ValueError(f"`{channel.name}` is of the kind {channel.kind!r}, and only a `webhook` is ever disabled")
    require_address(text)
    address = threads.Address.on(kernel.build, kernel.store, channel, text)
    with hosting.audited(kernel, "enable-endpoint"), kernel.commit(Commit.STEP) as work:
        if (thread := threads.find(work.connection, thread=address.thread)) is None:
            raise RefusedDispatch("unknown-thread", f"this address has no thread on `{channel.name}`")
        if kernel.build.of(conversation := work.known(thread.conversation)) is None:
            raise hosting.outdated(conversation.id)
        step = kernel.steps.take(work, Delivery(conversation, Input("Enable", {}, None), "host"), None)
    return bool(step["result"] == "accepted")


def _application(ingress: Ingress, address: threads.Address, instance: str | None, scope: str | None) -> Run:
    build, work, channel = ingress.kernel.build, ingress.work, ingress.channel
    thread = threads.find(work.connection, thread=address.thread)
    run = work.run(thread.application if thread else address.thread)
    if instance is not None:
        if thread and thread.application != instance:
            raise RefusedDispatch("thread-taken", f"this address's thread belongs to {thread.application!r}")
        run = work.run(instance) if arrivals.is_address(instance) else None
        if run is None or run.machine != channel.application:
            raise RefusedDispatch("unknown-instance", f"there is no {channel.application} {instance!r:.80}")
    if run is None:
        running, groups = build.machines[channel.application], build.groups(channel.application)
        return ingress.create(address.thread, hosting.checked_scope(running, groups, scope))
    conversation = work.run(f"{run.id}/{channel.name}")
    if not thread and conversation and threads.find(work.connection, conversation=conversation.id):
        raise RefusedDispatch("thread-taken", f"{run.id!r} has another thread on `{channel.name}`")
    if (run.machine, run.scope) != (channel.application, scope or run.scope):
        raise RefusedDispatch("id-taken", f"{run.id!r} is already a {run.machine} in the scope {run.scope!r}")
    if build.of(run) is None:
        raise hosting.outdated(run.id)
    return run
