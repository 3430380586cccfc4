"""Replays the gate: the facts that the journal can confirm, each scope's trackers, and the verdict."""

from __future__ import annotations

from polynb.model.gate import Stance
from polynb.model.proposals import Proposal
from polynb.model.types import Value
from polynb.runtime import gate
from polynb.runtime.build import Build
from polynb.runtime.events import Body
from polynb.runtime.facts import Gathering, Undecided
from polynb.runtime.grants import grant_check
from polynb.runtime.journal.past import Divergence, Owed, Past, same
from polynb.runtime.journal.stepping import name_of
from polynb.runtime.pending import Intent
from polynb.runtime.rulings import Hearing, Trackers, carried_over, rule
from polynb.runtime.runs import Run


class _Regathering(Gathering):
    """A body's taint and age come from outside the journal, and may have changed since, so they stand as recorded."""

    def __init__(self, build: Build, past: Past, intent: Intent, recorded: Hearing) -> None:
        super().__init__(build, past, intent)
        self._past, self._recorded = past, recorded

    def _varying(self, proposal: Proposal) -> dict[str, Value]:
        facts = {key: value for key, value in self._recorded.facts.items() if key in proposal.varying}
        phase = grant_check.phase(self._build, self._past, self._intent)  # which the journal does have
        return facts | {grant_check.FACT: phase} if phase and grant_check.FACT in proposal.varying else facts

    def _only_instance(self, machine: str) -> Run | None:
        ids = self._past.services.get(machine, [])
        run = self._past.known(ids[0]) if len(ids) == 1 else None
        return run if run and self._build.of(run) and run.status != "poisoned" else None


class Gating:
    def __init__(self, past: Past) -> None:
        self._past = past
        self.scopes: dict[str, tuple[int, Trackers]] = {}  # the latest proposal's number, and the trackers after it

    def verdict(self, run: Run, body: Body) -> None:
        past, numbers = self._past, body["numbers"]
        earlier = {scope: self.scopes.get(scope, (0, {})) for scope in numbers}
        self.scopes |= {scope: (number, body["after"][scope]) for scope, number in numbers.items()}
        owed = past.owed(run, body["intent"])
        past.intents[body["intent"]] = owed._replace(allowed=body["verdict"] == "allow", approved=False)
        build, _ = past.running(run, body)
        hearings = [Hearing(**each) for each in body["hearings"]]
        same("the scopes that heard it", sorted(numbers), sorted({each.scope for each in hearings}))
        same("the proposal's number", numbers, {scope: number + 1 for scope, (number, _) in earlier.items()})
        before = {scope: carried_over(build.gates.get(scope), after) for scope, (_, after) in earlier.items()}
        same("the trackers before it", body["before"], before)
        same("whether it was approved", body["approved"], owed.approved)
        ruled = rule(build.gates, hearings, before, Stance(*body["check"]), owed.approved)
        same("the gate's ruling", {name: body[name] for name in ruled}, ruled)
        self._confirm_facts(build, run, owed, hearings)

    def _confirm_facts(self, build: Build, run: Run, owed: Owed, hearings: list[Hearing]) -> None:
        intent = _as_queued(owed)
        phase = grant_check.phase(build, self._past, intent)
        if self._past.intents[intent.id].allowed and phase not in (None, "Granted"):
            raise Divergence(f"the intent was allowed while its grant was {phase}")
        try:
            proposals = gate.proposals_of(build, self._past, run, intent)
            same("the scopes that heard it", [each.scope for each in hearings], [scope for scope, _ in proposals])
            for recorded, (scope, proposal) in zip(hearings, proposals, strict=True):
                again = _Regathering(build, self._past, intent, recorded).hearing(scope, proposal, owed.approved)
                same("facts", recorded.facts, again.facts)
                same("the latest facts", recorded.latest, again.latest)
        except Undecided as undecided:
            raise Divergence(f"the gate could not have decided: {undecided}") from None


def _as_queued(owed: Owed) -> Intent:
    """As much of it as the gate reads."""
    written = owed.intent
    return Intent(
        id=written["id"],
        run=owed.run,
        seq=owed.seq,
        op="send" if owed.to else written["op"],
        kind=written.get("kind", "send"),
        name=name_of(written),
        data=written["data"],
        lineage=owed.lineage,
        attempts=0,
        life={},
        due_at=0,
        to=owed.to,
        answers=owed.answers,
        tier=owed.tier,
        cleared=owed.cleared,
    )
