"""Gathers the facts that a scope's policies read about one intent."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cached_property

from sqlalchemy import select

from polynb.model.gate import Gate
from polynb.model.proposals import WORDS, Proposal
from polynb.model.types import Items, State, Value
from polynb.runtime import content, locks, schema
from polynb.runtime.build import Build
from polynb.runtime.channels.threads import recipient_of
from polynb.runtime.events import Body
from polynb.runtime.grants import grant_check
from polynb.runtime.locks import Of
from polynb.runtime.pending import Intent
from polynb.runtime.rulings import Hearing
from polynb.runtime.runs import Run, Work

_MACHINE = re.compile(r'machine\("(.*)"\)\.')


class Undecided(Exception):
    """The gate cannot read what it needs, so the intent waits."""


def _under(prefix: str, fields: Mapping[str, Value] | None) -> dict[str, Value]:
    return {} if fields is None else {prefix: True} | {f"{prefix}.{name}": value for name, value in fields.items()}


class Gathering:
    """`reads` collects each service that was read, with the count of its accepted steps."""

    def __init__(self, build: Build, work: Work, intent: Intent, grants_assumed: bool = False) -> None:
        self._build, self._work, self._intent, self._grants_assumed = build, work, intent, grants_assumed
        self._run = work.known(intent.run)
        self.reads: dict[str, int] = {}

    @cached_property
    def step(self) -> Body:
        """The event of the emitting step."""
        event = self._work.event(self._intent.run, self._intent.seq)
        if event is None or event.kind != "step":
            raise Undecided(f"the journal has lost event {self._intent.seq} of {self._intent.run!r}")
        return event.read()

    def hearing(self, scope: str, proposal: Proposal, approved: bool) -> Hearing:
        gate = self._build.gates.get(scope)
        if gate is None:
            return Hearing(scope, {})
        fixed = proposal.facts | self._varying(proposal) | self._of_caller() | self._of_services(gate)

        def facts(state: State, answers: Mapping[str, Body]) -> dict[str, Value]:
            known = fixed | _under(f'machine("{self._run.machine}")', state) | _of_answers(answers)
            return {key: known[key] for key in gate.reads if key in known}

        latest = facts(self._run.state, self._run.ties.answers) if approved else None
        return Hearing(scope, facts(self.step["state"], self._intent.answers), latest)

    def _of_caller(self) -> dict[str, Value]:
        step, lineage, now = self.step, self._intent.lineage, self._work.now
        facts = _under("step.claims", step["claims"]) | _under("lineage.origin", lineage["claims"])
        facts["lineage.intent"] = lineage["intent"]
        for key, name in (("age(step.claims)", "verifiedAt"), ("statusAge(step.claims)", "statusAt")):
            if name in step and step[name] <= now:
                facts[key] = now - step[name]
        if lineage["mandates"] and (lineage["run"], lineage["seq"]) == (self._intent.run, self._intent.seq):
            facts |= {f"step.mandate.{role}": lineage["mandates"][-1][role] for role in ("delegate", "delegator")}
        return facts

    def _of_services(self, gate: Gate) -> dict[str, Value]:
        facts: dict[str, Value] = {}
        for name in dict.fromkeys(found[1] for key in gate.reads if (found := _MACHINE.match(key))):
            if name != self._run.machine and (service := self._only_instance(name)):
                self.reads[service.id] = service.accepted
                facts |= _under(f'machine("{name}")', service.state)
        return facts

    def _only_instance(self, machine: str) -> Run | None:
        running, runs = self._build.machines.get(machine), schema.runs.c
        if running is None or not running.machine.service:
            return None
        locks.take(self._work.connection, Of.SERVICE, machine, reading=True)
        ids = self._work.connection.scalars(select(runs.id).where(runs.machine == machine).limit(2)).all()
        run = self._work.known(ids[0], reading=True) if len(ids) == 1 else None
        return run if run and self._build.of(run) and run.status != "poisoned" else None

    def _varying(self, proposal: Proposal) -> dict[str, Value]:
        if proposal.effect is None or not proposal.varying:
            return {}
        connection, data = self._work.connection, self._intent.data
        carried = list(content.carried(proposal.effect.parameters, data))
        item_sets = [value for type_, value in carried if isinstance(type_, Items)]
        items = [item for each in item_sets for item in content.read_items(connection, each)]
        times, provenances = ([content.part_of(item, key) for item in items] for key in ("as_of", "provenance"))
        facts = {
            "effect.taint.class": self._class_of(proposal, content.digests(proposal.effect.parameters, data)),
            "effect.items.class": self._class_of(proposal, [each["name"] for each in item_sets]),
            "effect.items.count": sum(each["count"] for each in item_sets),
            "effect.items.provenance": _weakest(provenances),
            grant_check.FACT: grant_check.phase(self._build, self._work, self._intent)
            or ("Granted" if self._grants_assumed else "Requested"),
        }
        if "effect.channel.recipient" in proposal.varying:
            facts["effect.channel.recipient"] = recipient_of(connection, self._intent)
            facts["effect.channel.messageKind"] = data.get("kind")
        if times and all(type(at) is int and at <= self._work.now for at in times):
            facts["effect.items.age"] = self._work.now - min(times)
        return {key: value for key, value in facts.items() if key in proposal.varying and value is not None}

    def _class_of(self, proposal: Proposal, digests: list[str]) -> str | None:
        classes = proposal.varying.get("effect.taint.class")
        taints = [content.taint_of(self._work.connection, digest) for digest in digests]
        if not classes or None in taints:
            return None
        return classes[max((taint.rank_among(classes) for taint in taints if taint), default=0)]


def _weakest(provenances: list[Value]) -> Value:
    """What a source holds was observed, unless it says otherwise."""
    given = ["observed" if each is None else each for each in provenances]
    if not given or any(each not in WORDS["effect.items.provenance"] for each in given):
        return None
    return min(given, key=("derived", "observed", "verified").index)


def _of_answers(answers: Mapping[str, Body]) -> dict[str, Value]:
    facts: dict[str, Value] = {}
    for name, answer in answers.items():
        root = f'decision("{name}")'
        facts |= {f"{root}.taken": True} | {f"{root}.{part}": answer[part] for part in ("answer", "conf", "margin")}
        for part in ("model", "calibration"):
            facts |= {
                key: value for key, value in _under(f"{root}.{part}", answer.get(part)).items() if value is not None
            }
    return facts
