"""Takes a step: its states, events, intents, timers and children all go into one transaction."""

from __future__ import annotations

from typing import NamedTuple

from polynb.model import closures
from polynb.model.domains import Input
from polynb.model.evaluator import Result
from polynb.model.types import LARGEST_INTEGER
from polynb.runtime import locks, pending, vouching
from polynb.runtime.build import Build, Running
from polynb.runtime.cascade import Born, Cascade, Cut, Delivery, OtherBuild, Taken
from polynb.runtime.events import Body, json_text, once_key
from polynb.runtime.locks import Of
from polynb.runtime.pending import Intent, Timer
from polynb.runtime.runs import Run, Work
from polynb.trust.digests import digest_of_bytes

MESSAGE_ATTEMPTS = 1  # a delivery commits with its step, so it is never tried again


class Steps(NamedTuple):
    build: Build
    store_id: str

    def begin(self, work: Work, run: Run) -> None:
        """Starts the chain of a new instance."""
        if self.build.machines[run.machine or ""].machine.service:  # a gate reads a service only while it is the one
            locks.take(work.connection, Of.SERVICE, run.machine or "")
        ties = run.ties
        family = {"parent": ties.parent, "attached": ties.attached} if ties.parent else {}
        known = {"machine": run.machine, "module": run.module, "scope": run.scope, "state": run.state, **family}
        body = {"what": "created", "store": self.store_id, "certificate": self.build.certificate, **known}
        work.append(work.add(run), "observation", body, step=0)
        if ties.attached and ties.parent and ties.key:
            work.known(ties.parent).ties.children.append(ties.key)

    def take(self, work: Work, delivery: Delivery, lineage: Body | None, notes: Body | None = None) -> Body:
        """Gives the body of the step's event, or of the first step that had its action id. Raises OtherBuild.

        With no `lineage`, the step starts a chain. `notes` go into its event.
        """
        run, notes = delivery.run, dict(notes or {})
        if delivery.action_id and (first := work.first_taken(run.id, once_key(delivery.via, delivery.action_id))):
            return first.read()
        if self.build.of(run) is None:
            raise OtherBuild(run.id)
        if run.ties.awaits:
            self._create_first(work, run)
        if lineage is None:
            origin = {"run": run.id, "seq": run.seq + 1, "intent": f"{run.machine}.{delivery.input.action}"}
            lineage = origin | {"claims": delivery.input.claims, "mandates": notes.pop("mandates", [])}
        try:
            first_move, *rest = Cascade(self.build, work).of(delivery)
        except Cut as cut:
            return self._poison(work, delivery, lineage, notes | {"fault": {"code": cut.code, "why": str(cut)}})
        assert isinstance(first_move, Taken)
        creations: dict[str, str] = {}
        body = self._record(work, first_move, lineage, notes, creations)
        for move in rest:
            if isinstance(move, Born):
                move.run.ties.awaits = creations.get(move.run.id)
                self.begin(work, move.run)
            else:
                self._record(work, move, lineage, {}, creations)
        return body

    def deliver(self, work: Work, message: Intent, target: Run) -> Body:
        if target.ties.awaits == message.id:
            target.ties.awaits = None
        claims = self.build.relayed(work.known(message.run), target, message.name, message.lineage)
        delivery = Delivery(target, Input(message.name, message.data, claims), "message", message.id)
        body = self.take(work, delivery, message.lineage)
        pending.drop_intent(work.connection, message)
        return body

    def _create_first(self, work: Work, run: Run) -> None:
        """The checker offers a spawned instance nothing before its creation action, so nothing may overtake it."""
        locks.take(work.connection, Of.RUN, run.ties.parent or "")  # whose intent it is
        if creation := pending.find_intent(work.connection, run.ties.awaits or ""):
            vouching.require_as_emitted(work, creation)
            self.deliver(work, creation, run)
        run.ties.awaits = None

    def _poison(self, work: Work, delivery: Delivery, lineage: Body, notes: Body) -> Body:
        run = delivery.run
        body = self._record(work, Taken(delivery, Result("rejected", "poisoned", run.state)), lineage, notes, {})
        run.status = "poisoned"
        work.append(run, "closure", {"why": "poisoned"})
        return body

    def _record(self, work: Work, taken: Taken, lineage: Body, notes: Body, creations: dict[str, str]) -> Body:
        (run, input_, via, action_id), result = taken
        running = self.build.machines[run.machine or ""]
        run.steps += 1
        run.accepted += result.kind == "accepted"
        run.state = result.post
        intents = self.with_ids(running, run, result.intents)
        body = {
            "certificate": self.build.certificate,
            "step": run.steps,
            "via": via,
            "actionId": action_id,
            "action": input_.action,
            "data": input_.data,
            "claims": input_.claims,
            "result": result.kind,
            "reason": result.reason,
            "state": result.post,
            "intents": intents,
            "lineage": lineage,
            **notes,
        }
        work.append(run, "step", body, step=run.steps, once=once_key(via, action_id) if action_id else None)
        for intent in intents:
            self._queue(work, running, run, intent, lineage, creations)
        if result.kind == "accepted" and running.evaluator.is_terminal(result.post):
            run.status = "terminal"
            work.append(run, "closure", {"why": "terminal"})
        return body

    def with_ids(self, running: Running, run: Run, intents: tuple[closures.Intent, ...]) -> list[Body]:
        """Each intent with its id. That of an effect is its idempotency key, so the payload plays no part in it."""
        named, kinds = [], list[str]()
        for position, intent in enumerate(intents):
            if intent["op"] in ("emit", "decide"):
                kind = running.declared(intent["op"], intent.get("effect") or intent["decision"]).kind
                parts = {"store": self.store_id, "run": run.id, "step": run.steps, "kind": kind}
                id_ = digest_of_bytes(json_text(parts | {"ordinal": kinds.count(kind)}).encode())
                named.append(intent | {"id": id_, "kind": kind})
                kinds.append(kind)
            else:
                named.append(intent | {"id": f"{run.id}:{run.steps}:{position}"})
        return named

    def _queue(
        self, work: Work, running: Running, run: Run, intent: Body, lineage: Body, creations: dict[str, str]
    ) -> None:
        op, id_, connection = intent["op"], intent["id"], work.connection

        def enqueue(kind: str, name: str, attempts: int, to: str | None = None, *machines: str) -> None:
            life = self.build.outboxes[attempts].machine.initial
            what = (kind, name, intent["data"], lineage, attempts, life, work.now, to, machines, run.ties.answers)
            pending.add_intent(connection, Intent(id_, run.id, run.seq, "send" if op == "spawn" else op, *what))

        if op in ("emit", "decide"):
            effect = running.declared(op, intent.get("effect") or intent["decision"])
            enqueue(effect.kind, effect.name, effect.retry.attempts)
        elif op == "send":
            enqueue("send", intent["action"], MESSAGE_ATTEMPTS, intent["to"], *running.receivers[intent["action"]])
        elif op == "spawn" and intent["detached"] and intent["action"]:
            creations[f"{run.id}/{intent['key']}"] = id_
            enqueue("send", intent["action"], MESSAGE_ATTEMPTS, f"{run.id}/{intent['key']}", intent["machine"])
        elif op == "after":
            fires_at = min(work.now + intent["ms"], LARGEST_INTEGER)
            pending.arm(
                connection, Timer(run.id, intent["key"], id_, fires_at, intent["action"], intent["data"], lineage)
            )
        elif op == "cancel":
            pending.disarm(connection, run.id, intent["key"])
