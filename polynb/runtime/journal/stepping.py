"""Replays creations and steps: what brought each, what it gave, and its cascade."""

from __future__ import annotations

from collections import defaultdict, deque

from polynb.model.domains import Input
from polynb.model.evaluator import Result
from polynb.runtime import content, hosting
from polynb.runtime.build import Build, Running
from polynb.runtime.cascade import Born, Cascade, Cut, Delivery, OtherBuild, Taken, judge, newborn
from polynb.runtime.errors import RefusedDispatch
from polynb.runtime.events import Body, Event
from polynb.runtime.journal.past import Divergence, Owed, Past, carried_state, same
from polynb.runtime.journal.report import Tally
from polynb.runtime.outcomes import outcome_data, outcome_for
from polynb.runtime.runs import Run, Ties
from polynb.runtime.steps import Steps

_FAMILY = ("spawn", "signal")


class Stepping:
    """Each method moves the instance on as the event says even when it raises, so that one fault is told once."""

    def __init__(self, past: Past, store_id: str, tally: Tally) -> None:
        self._past, self._store_id, self._tally = past, store_id, tally
        self.cascading = defaultdict[str, deque[Taken]](deque)  # the steps that a cascade has yet to show
        self.unborn: dict[str, Ties] = {}
        # The families whose latest cascade could not be worked out, so that its steps are judged one by one.
        # Steps of other families may lie between them.
        self._unforeseen: set[str] = set()

    def created(self, event: Event, body: Body) -> None:
        past, ties = self._past, self.unborn.pop(event.run, Ties())
        run = Run(event.run, body["machine"], body["module"], body["scope"], "live", body["state"], ties)
        past.open[run.id] = run
        build, running = past.running(run, body)
        if running.evaluator.is_terminal(run.state):
            run.status = "terminal"
        if running.machine.service and len(known := past.services.setdefault(body["machine"], [])) < 2:
            known.append(run.id)
        same("its parent", [body.get("parent"), body.get("attached", False)], [ties.parent, ties.attached])
        if ties.parent is None:
            self._require_checked_start(build, running, run)
            return
        parent = past.known(ties.parent)
        if ties.attached and ties.key:
            parent.ties.children.append(ties.key)
        same("scope", run.scope, parent.scope)
        same("state", run.state, newborn(build, run.id, body["machine"], run.scope, ties).state)

    def _require_checked_start(self, build: Build, running: Running, run: Run) -> None:
        groups, initial = build.groups(running.machine.qualified), running.machine.initial
        try:
            hosting.checked_scope(running, groups, run.scope)
            changed = {name: value for name, value in run.state.items() if value != initial.get(name)}
            same("state", run.state, initial | hosting.checked_start(running, groups, changed))
        except RefusedDispatch as refusal:
            raise Divergence(f"the runtime would not have created it: {refusal}") from None

    def upgraded(self, run: Run, body: Body) -> None:
        module, state = run.module, run.state
        run.module, run.state = body["module"], body["state"]
        _, running = self._past.running(run, body)
        same("the module that it left", body["from"], module)
        same("state", run.state, carried_state(running, state))

    def step(self, run: Run, event: Event, body: Body) -> None:
        try:
            build, running = self._past.running(run, body)
            same("the step's number", body["step"], run.steps + 1)
            delivery = Delivery(run, Input(body["action"], body["data"], body["claims"]), body["via"], body["actionId"])
            try:
                self._require_cause(build, running, delivery, event, body)
            finally:
                result = self._result(build, running, delivery, body)
        finally:
            self._adopt(run, event, body)
        same("result", [body["result"], body["reason"]], [result.kind, result.reason])
        same("state", body["state"], result.post)
        same("intents", body["intents"], Steps(build, self._store_id).with_ids(running, run, result.intents))
        if result.kind == "accepted" and running.evaluator.is_terminal(result.post):
            run.status = "terminal"

    def _result(self, build: Build, running: Running, delivery: Delivery, body: Body) -> Result:
        run, input_ = delivery.run, delivery.input
        if run.status == "poisoned":
            return Result("rejected", "poisoned", run.state)
        present = body["reason"] != "content-missing"
        result = judge(running, run.id, run.state, input_, content_present=present)
        self._look_for_bodies(running, delivery, result, body)
        if delivery.via == "child":
            return result
        cut = "PL3102" if running.escaped(run.state, result.post) else None
        if self._unforeseen:
            self._unforeseen.discard(self._eldest(run))
        family = run.ties.attached or run.ties.children or any(each["op"] in _FAMILY for each in result.intents)
        if cut is None and result.kind == "accepted" and family:
            cut = self._cascade(build, delivery, body)
        same("the fault that poisons it", body.get("fault", {}).get("code"), cut)
        return Result("rejected", "poisoned", run.state) if cut else result

    def _look_for_bodies(self, running: Running, delivery: Delivery, result: Result, body: Body) -> None:
        """A body that was missing may have been stored since, but one that was there leaves its row for good."""
        digests = content.digests(running.actions[delivery.input.action].parameters, delivery.input.data)
        stored = {digest: content.read(self._past.connection, digest) for digest in digests}
        if any(each and each.content is None for each in stored.values()):
            self._tally.forget(delivery.run.id, body["step"])
        if result.kind == "accepted" and (lost := [digest for digest, each in stored.items() if each is None]):
            raise Divergence(f"the step was accepted, and the store never had its body {lost[0]!r:.80}")

    def _cascade(self, build: Build, delivery: Delivery, body: Body) -> str | None:
        """The code of the cut, if there is one."""
        try:
            moves = Cascade(build, self._past).of(delivery)
        except Cut as cut:
            return cut.code
        except OtherBuild as other:
            raise Divergence(f"its cascade reaches {str(other)!r}, which was under another build") from None
        if any(isinstance(move, Taken) and move.result.reason == "content-missing" for move in moves):
            # The body may have been erased since, so what the cascade met cannot be known.
            self._unforeseen.add(self._eldest(delivery.run))
            code: str | None = body.get("fault", {}).get("code")
            return code
        for move in moves[1:]:
            if not isinstance(move, Born):
                self.cascading[move.delivery.run.id].append(move)
        return None

    def _eldest(self, run: Run) -> str:
        """Of all that a cascade through it could reach."""
        while run.ties.attached and run.ties.parent:
            run = self._past.known(run.ties.parent)
        return run.id

    def _require_cause(self, build: Build, running: Running, delivery: Delivery, event: Event, body: Body) -> None:
        run, input_, via, id_ = delivery
        if via == "child":
            self._require_foreseen(delivery)
        elif via in ("timer", "message", "outcome", "denial"):
            owed = self._take_timer(run, id_) if via == "timer" else self._past.intents.pop(id_ or "", None)
            if owed is None or (owed.to if via == "message" else owed.run) != run.id:
                raise Divergence(f"it comes by the {via} {id_!r:.80}, and no earlier event left that waiting")
            same("lineage", body["lineage"], owed.lineage)
            sender = self._past.known(owed.run)
            relayed = build.relayed(sender, run, input_.action, owed.lineage) if via == "message" else None
            same("claims", input_.claims, relayed)
            self._require_input(running, delivery, owed)
        elif via in ("host", "channel"):
            origin = {"run": run.id, "seq": event.seq, "claims": input_.claims}
            same("lineage", {name: body["lineage"][name] for name in origin}, origin)
            if completed := running.completions.get(input_.action):
                raise Divergence(f"the host dispatched `{input_.action}`, which completes {completed}")

    def _require_foreseen(self, delivery: Delivery) -> None:
        id_, input_ = delivery.run.id, delivery.input
        if id_ in self.cascading:
            foreseen = self.cascading[id_].popleft()
            if not self.cascading[id_]:
                del self.cascading[id_]
            same("input", input_._asdict(), foreseen.delivery.input._asdict())
        elif self._eldest(delivery.run) not in self._unforeseen:
            raise Divergence(f"it takes `{input_.action}` from a cascade, and no step of its family leads to that")

    def _take_timer(self, run: Run, id_: str | None) -> Owed | None:
        timers = self._past.timers.get(run.id, {})
        key = next((key for key, owed in timers.items() if owed.intent["id"] == id_), None)
        return None if key is None else self._past.disarm(run.id, key)

    def _require_input(self, running: Running, delivery: Delivery, owed: Owed) -> None:
        intent, (action, data, _) = owed.intent, delivery.input
        if delivery.via in ("timer", "message"):
            same("input", {"action": action, "data": data}, {"action": intent["action"], "data": intent["data"]})
            crosses = delivery.via == "message" and self._past.known(owed.run).scope != delivery.run.scope
            if crosses and not owed.allowed:
                raise Divergence("the message comes from another scope, and no gate allowed it")
        elif owed.end is None:
            raise Divergence("it is the outcome of an intent that had not ended")
        elif delivery.via == "outcome":
            outcome = outcome_for(running.declared(intent["op"], name_of(intent)), owed.end)
            same("the outcome's action", action, outcome and outcome.action)
            if outcome:  # only the step itself records what a handler returned
                reply = {each.reply: data[each.parameter] for each in outcome.fillings if each.reply is not None}
                same("data", data, outcome_data(running, outcome, reply))

    def _adopt(self, run: Run, event: Event, body: Body) -> None:
        past = self._past
        run.state, run.steps = body["state"], body["step"]
        run.accepted += body["result"] == "accepted"
        if "fault" in body:
            run.status = "poisoned"
        for intent in body["intents"]:
            owed, op = (
                Owed(run.id, event.seq, intent, body["lineage"], run.ties.answers, intent.get("to")),
                intent["op"],
            )
            if op in ("emit", "decide", "send"):
                past.intents[intent["id"]] = owed
            elif op == "spawn":
                child, attached = f"{run.id}/{intent['key']}", not intent["detached"]
                ends = (intent["onComplete"], intent["onParentTerminal"])
                self.unborn[child] = Ties(run.id, intent["key"], attached, *ends)
                if intent["action"] and not attached:
                    past.intents[intent["id"]] = owed._replace(to=child)
            elif op == "after":
                past.timers.setdefault(run.id, {})[intent["key"]] = owed
            elif op == "cancel":
                past.disarm(run.id, intent["key"])


def name_of(intent: Body) -> str:
    """The effect, the decision, or a message's action."""
    return str(intent.get("effect") or intent.get("decision") or intent["action"])
