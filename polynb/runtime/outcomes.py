"""Ends an intent, in one transaction with its one outcome step."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from polynb.model import types as t
from polynb.model.domains import Input
from polynb.model.host_types import result_parts
from polynb.model.machines import Effect, Outcome, Parameter
from polynb.model.values import least
from polynb.runtime import content, pending
from polynb.runtime.arrivals import fits, tidied
from polynb.runtime.build import Running
from polynb.runtime.cascade import Delivery
from polynb.runtime.endings import Answered
from polynb.runtime.events import Body
from polynb.runtime.models import closing
from polynb.runtime.models.calls import has_failed, next_intent
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work
from polynb.runtime.steps import Steps

End = Literal["ok", "failed", "exhausted"]
Reply = dict[tuple[str, ...], t.Value]

_CONTENT = t.Opaque("Content")
_DENIAL, _DENIAL_PARTS = "SendDenied", ("to", "action", "reason")


class Misfit(Exception):
    """A result or an answer is not of its type. The message names the part, and never its value."""


def outcome_data(running: Running, outcome: Outcome, reply: Mapping[tuple[str, ...], t.Value]) -> t.State:
    parameters = {each.name: each for each in running.actions[outcome.action].parameters}

    def filled(name: str, path: tuple[str, ...] | None, constant: t.Value) -> t.Value:
        if path is None:
            return constant
        return reply[path] if outcome.end == "ok" else _any_value(parameters[name])

    return {each.parameter: filled(each.parameter, each.reply, each.constant) for each in outcome.fillings}


def _any_value(parameter: Parameter) -> t.Value:
    """For an argument that `failed` leaves out, since there is no result to read it from."""
    if parameter.check is None:
        return least(parameter.type)
    values = parameter.check.values
    return values.low if isinstance(values, t.Range) else values[0]


def outcome_for(effect: Effect, end: End) -> Outcome | None:
    by_end = {outcome.end: outcome for outcome in effect.outcomes}
    return by_end.get(end) or (by_end.get("failed") if end == "exhausted" else None)


def reply_of_answer(recorded: Mapping[str, Any]) -> Reply:
    """The parts that an `ok(r)` can read, from the body of a `decision` event."""
    reply: Reply = {(name,): recorded.get(name) for name in ("answer", "conf", "margin", "cites")}
    if isinstance(recorded["conf"], dict):
        reply |= {
            (name, field): recorded[name][field] for name in ("answer", "conf", "margin") for field in recorded["conf"]
        }
    return reply


class Concluding(NamedTuple):
    steps: Steps
    work: Work
    intent: Intent

    @property
    def running(self) -> Running:
        return self.steps.build.machines[self.work.known(self.intent.run).machine or ""]

    @property
    def effect(self) -> Effect:
        return self.running.declared(self.intent.op, self.intent.name)

    def returned(self, result: object) -> None:
        if self.intent.op == "decide":  # only a recorded answer completes a decision
            self._decided({"failure": "ill-typed: answer"}, billed=True)
            return
        try:
            wanted = result_parts(self.running.machine, self.effect).items()
            keepers = {path: self._keeper(type_, _part(result, path), ".".join(path)) for path, type_ in wanted}
        except Misfit as misfit:
            self.end("exhausted", f"ill-typed: {misfit}")
        else:
            self.end("ok", None, {path: keep() for path, keep in keepers.items()})

    def answered(self, given: Answered) -> None:
        try:
            told = {"failure": given.failure} if given.failure else self._answer(given)
        except Misfit as misfit:
            told = {"failure": str(misfit)}
        self._decided(dict(given.record) | told, billed=True)

    def end(self, end: End, reason: str | None, reply: Reply | None = None) -> None:
        if self.intent.op == "decide":
            self._decided({"failure": reason}, billed=end == "exhausted")
        else:
            self._deliver(end, reason, reply)

    def _decided(self, told: Body, *, billed: bool) -> None:
        build, work, intent = self.steps.build, self.work, self.intent
        run, decided = work.known(intent.run), closing.close(build, work, intent, told, billed=billed)
        if following := next_intent(decided):
            self._close("failed", closing.NEXT_TIER)
            closing.queue_next_tier(build, work, intent, following)
        elif has_failed(decided):
            self._deliver("failed", closing.ROUTE_EXHAUSTED if "route" in decided else decided["failure"])
        else:
            run.ties.answers = run.ties.answers | {intent.name: closing.kept_answer(decided)}
            self._deliver("ok", None, reply_of_answer(decided))

    def _close(self, end: End, reason: str | None) -> None:
        intent, work = self.intent, self.work
        run = work.known(intent.run)
        work.append(run, "outcome", {"intent": intent.id, "kind": intent.kind, "end": end, "reason": reason})
        pending.drop_intent(work.connection, intent)

    def _deliver(self, end: End, reason: str | None, reply: Reply | None = None) -> None:
        intent, work = self.intent, self.work
        run = work.known(intent.run)
        self._close(end, reason)
        if intent.op == "send":
            self._tell_sender("escalation-timeout" if reason == "escalation-timeout" else "denied")
        elif outcome := outcome_for(self.effect, end):
            data = outcome_data(self.running, outcome, reply or {})
            self.steps.take(
                work, Delivery(run, Input(outcome.action, data, None), "outcome", intent.id), intent.lineage
            )

    def _tell_sender(self, reason: str) -> None:
        intent, action = self.intent, self.running.actions.get(_DENIAL)
        if action is None or len(action.parameters) > 3 or any(each.type != t.String() for each in action.parameters):
            return
        names, parts = [each.name for each in action.parameters], (intent.to, intent.name, reason)
        offered = dict(zip(_DENIAL_PARTS if set(names) <= set(_DENIAL_PARTS) else names, parts, strict=False))
        denial = Input(_DENIAL, {name: offered[name] for name in names}, None)
        self.steps.take(self.work, Delivery(self.work.known(intent.run), denial, "denial", intent.id), intent.lineage)

    def _answer(self, given: Answered) -> Body:
        effect = self.effect
        assert effect.answer is not None and effect.asks is not None
        if effect.answer == _CONTENT and given.answer is None:
            raise Misfit("ill-typed: answer")
        try:
            keep_answer = self._keeper(effect.answer, given.answer, "answer")
            certainty = {name: _certainty(effect.answer, getattr(given, name), name) for name in ("conf", "margin")}
        except Misfit as misfit:
            raise Misfit(f"ill-typed: {misfit}") from None
        cites = {"cites": self._cited(effect.asks.cites, given.cites)} if effect.asks.cites else {}
        return {"answer": keep_answer(), **certainty, **cites}

    def _cited(self, parameter: str, ids: list[t.Value] | None) -> t.Value:
        items = content.read_items(self.work.connection, self.intent.data[parameter])
        cited = [item for item in items if content.id_of(item) in (ids or ())]
        if not ids or any(each not in map(content.id_of, cited) for each in ids):
            raise Misfit("uncited")
        return self._derived(content.put_items(self.work.connection, cited, self._taint()))

    def _derived(self, stored: t.Value) -> t.Value:
        """Has a stored result erased with the intent's inputs, even if no step ever takes it."""
        inputs = content.digests(self.effect.parameters, self.intent.data)
        content.derive(self.work.connection, inputs, [stored["name"] if isinstance(stored, dict) else stored])
        return stored

    def _taint(self) -> content.Taint:
        connection, effect, data = self.work.connection, self.effect, self.intent.data
        if effect.retrieves:
            return content.taint_of_retrieval(self.running.module, effect.retrieves, data)
        held = (content.taint_of(connection, digest) for digest in content.digests(effect.parameters, data))
        return content.join(filter(None, held))

    def _keeper(self, type_: t.Type, value: Any, name: str) -> Callable[[], t.Value]:
        """Tests now and stores later, so that a result with one bad part leaves no body behind."""
        connection = self.work.connection
        if isinstance(type_, t.Map) and fits(t.Map(type_.key, t.Bool()), _shape(value)):
            keepers = {key: self._keeper(type_.entry, value[key], name) for key in type_.keys}
            if isinstance(value, list):
                return lambda: [keep() for keep in keepers.values()]
            return lambda: {key: keep() for key, keep in keepers.items()}
        if value is not None and type_ == _CONTENT and content.is_body(value):
            if self.effect.retrieves:
                return lambda: content.put_envelope(connection, value, self._taint())
            return lambda: self._derived(content.put_body(connection, value, self._taint()))
        if isinstance(type_, t.Items) and content.are_items(value) and len(value) <= self.running.module.item_limit:
            return lambda: self._derived(content.put_items(connection, value, self._taint()))
        if (value is None or not (isinstance(type_, t.Items | t.Map) or type_ == _CONTENT)) and fits(type_, value):
            return lambda: tidied(type_, value)
        raise Misfit(name)


def _shape(value: object) -> object:
    if isinstance(value, dict):
        return dict.fromkeys(value, False)
    return [False] * len(value) if isinstance(value, list) else None


def _part(result: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        if not isinstance(result, Mapping) or name not in result:
            raise Misfit(".".join(path))
        result = result[name]
    return result


def _certainty(answer: t.Type, given: object, name: str) -> t.Value:
    type_: t.Type = t.Conf()
    if isinstance(answer, t.Record):
        type_ = t.Record(name, tuple(t.Part(part.name, type_) for part in answer.parts))
        given = dict(given) if isinstance(given, Mapping) else {part.name: given for part in answer.parts}
    if not fits(type_, given):
        raise Misfit(name)
    return tidied(type_, given)
