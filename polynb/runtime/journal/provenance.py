"""Tests that a chain's completions are its decisions' answers, and that its approvals are people's."""

from __future__ import annotations

from polynb.diagnostics import Code
from polynb.runtime.build import Running
from polynb.runtime.events import Body, Event, json_text
from polynb.runtime.journal import granting
from polynb.runtime.journal.builds import Builds
from polynb.runtime.journal.report import Tally
from polynb.runtime.models.calls import has_failed, next_intent
from polynb.runtime.outcomes import outcome_data, outcome_for, reply_of_answer
from polynb.trust.errors import Refusal
from polynb.trust.records import as_record, signatory


class Provenance:
    """Of one chain. It raises Refusal at an event whose certificate is not trusted."""

    def __init__(self, builds: Builds, tally: Tally) -> None:
        self._builds, self._tally = builds, tally
        self._machine = self._certificate = ""
        self._completes_none: set[str] = set()  # the actions that no decision has, under this certificate
        self._decided: tuple[Event, Body] | None = None  # until its completion, which commits with it
        self._escalated: dict[str, str] = {}  # the hash of each waiting intent's verdict
        self._approved: set[str] = set()

    def read(self, event: Event, body: Body) -> None:
        if "certificate" in body and (body["certificate"] != self._certificate or not self._certificate):
            self._builds(body["certificate"])
            self._certificate, self._completes_none = body["certificate"], set()
        match event.kind, body.get("what"):
            case "step", _:
                if self._decided or body["action"] not in self._completes_none:
                    self._step(event, body)
            case "observation", "created":
                self._machine, self._completes_none = body["machine"], set()
            case "observation", "approval":
                self._approval(event, body)
            case "observation", "grant-move" if body["action"] == "Revoke":
                if why := granting.unsigned(self._builds(self._certificate), event, body):
                    self._tally.broken(event.run, f"the revocation does not count: {why}", event.seq)
            case "verdict", _:
                self._verdict(event, body)
            case ("outcome", _) | ("observation", "dead-letter"):
                self._escalated.pop(body["intent"], None)
                self._approved.discard(body["intent"])
            case "decision", _:
                self.end()
                self._decided = None if next_intent(body) else (event, body)

    def end(self) -> None:
        if self._decided:
            (event, body), self._decided = self._decided, None
            if outcome_for(self._running.machine.decision(body["decision"]), "failed" if has_failed(body) else "ok"):
                self._unfounded(event, f"no step completes this answer of `{body['decision']}`")

    @property
    def _running(self) -> Running:
        return self._builds(self._certificate).build.machines[self._machine]

    def _unfounded(self, event: Event, message: str, step: int | None = None) -> None:
        self._tally.fault(Code.DECISION_PROVENANCE, event.run, message, event.seq, step)

    def _step(self, event: Event, step: Body) -> None:
        running, action = self._running, step["action"]
        if self._decided and (step["via"], step["actionId"]) == ("outcome", self._decided[1]["intent"]):
            (source, decided), self._decided = self._decided, None
            failed = has_failed(decided)
            outcome = outcome_for(running.machine.decision(decided["decision"]), "failed" if failed else "ok")
            data = outcome and outcome_data(running, outcome, {} if failed else reply_of_answer(decided))
            recorded = f"`{outcome.action}` with {json_text(data)}" if outcome else "no step"
            if recorded != (taken := f"`{action}` with {json_text(step['data'])}"):
                message = f"it took {taken}, and the decision in event {source.seq} gives {recorded}"
                self._unfounded(event, message, step["step"])
            return
        self.end()
        machine = running.machine
        asked = next((each for each in machine.decisions if any(its.action == action for its in each.outcomes)), None)
        if asked is None:
            self._completes_none.add(action)
        elif step["via"] in ("host", "outcome"):
            shared = any(its.action == action for each in machine.effects for its in each.outcomes)
            if step["via"] == "host" or not shared:
                self._unfounded(event, f"`{action}` completes `{asked.name}`, and no answer is recorded", step["step"])

    def _verdict(self, event: Event, body: Body) -> None:
        intent = body["intent"]
        if body["approved"] and intent not in self._approved:
            self._tally.broken(event.run, "the gate took the intent as approved, and nobody approved it", event.seq)
        self._approved.discard(intent)
        if body["verdict"] == "escalate":
            self._escalated[intent] = event.hash

    def _approval(self, event: Event, body: Body) -> None:
        rings = self._builds(self._certificate).rings
        try:
            record = as_record(body["record"])
            person = signatory(record, "approval", rings)
            if record.subject != self._escalated.pop(body["intent"], None):
                raise Refusal("it is not for an escalation that waited, so it was used before or signed for another")
            if person.name != body["person"]:
                raise Refusal(f"{person.name} signed it, and the event names {body['person']!r:.80}")
        except Refusal as refusal:
            self._tally.broken(event.run, f"the approval does not count: {refusal}", event.seq)
        self._approved.add(body["intent"])
