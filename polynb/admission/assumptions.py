"""What a certificate rests on and nothing has checked."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from typing import Annotated

import msgspec

from polynb.admission.results import searches
from polynb.checker.report import Report
from polynb.diagnostics import Code
from polynb.model.machines import ByNature, Handler, Keyed, Liveness, Machine, Offer, Outcome
from polynb.model.modules import Model
from polynb.model.plans import plans
from polynb.model.policies import facts_read
from polynb.model.statements import Require, Send, Spawn
from polynb.model.walk import find
from polynb.trust.certificate import Assumption
from polynb.trust.errors import Refusal

DECLARED = "assumptions.json"
_ALWAYS = ("K1", "K2", "K4", "K7")
_KERNEL = {
    "K1": "A step commits whole or not at all.",
    "K2": "Each instance has a single writer.",
    "K3": "A cascade between a parent and its children commits as one, and is at most 8 deep.",
    "K4": "An action id takes one step in an instance's whole life.",
    "K6": "The gate's verdict follows from the policy, its trackers and the recorded facts alone.",
    "K7": "The runtime executes the machines that were checked.",
    "K8": "Messages are delivered as was checked, though they may be lost or sent twice on the way.",
    "K9": "Nothing but the runtime completes a child.",
    "K10": "Nothing but the runtime completes a decision, and its recorded answer stands.",
    "K11": "The claims that the verifier gives are true.",
    "K12": "The mandates that the verifier gives are authentic.",
    "K13": "The vault attaches the right token, and shows none.",
    "K14": "Each source tells the true owner and time of an item, and forgets when it is told to.",
    "K15": "Each provider bills the usage that it reports.",
    "K17": "The target honours the idempotency key throughout its window.",
    "K18": "An effect that is declared idempotent by nature is so.",
}
_Text = Annotated[str, msgspec.Meta(min_length=1)]


class _Entry(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    id: _Text
    text: _Text


def declared(content: bytes) -> list[Assumption]:
    """The entries of assumptions.json."""
    try:
        entries = msgspec.json.decode(content.decode("utf-8-sig"), type=list[_Text | _Entry])
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        shape = 'a list in which each entry is a sentence or {"id": …, "text": …}'
        raise Refusal(f"{DECLARED} must be {shape}: {error}") from error
    named = (_Entry(f"A{at}", each) if isinstance(each, str) else each for at, each in enumerate(entries, 1))
    return [Assumption("declared", each.id, each.text) for each in named]


def assumptions(model: Model, report: Report, handlers: Iterable[str]) -> Iterator[Assumption]:
    for name, subjects in _relied_on(model).items():
        if subjects or name in _ALWAYS:
            yield Assumption("kernel", name, _KERNEL[name], subjects=tuple(dict.fromkeys(subjects)))
    yield from _fairness(model)
    yield from _completions(model, report)
    yield from _environment(report)
    yield from (Assumption("handler", path, "It does what its effects declare, and no more.") for path in handlers)


def _relied_on(model: Model) -> dict[str, list[str]]:
    """For each kernel assumption, the parts of the program that rely on it."""
    machines, modules = model.machines.items(), model.modules
    spawns = [(name, spawn) for name, machine in machines for spawn in find(machine.actions, Spawn)]
    effects = [(f"{name}.{each.name}", each) for name, machine in machines for each in machine.effects]
    decisions = [(f"{name}.{each.name}", each) for name, machine in machines for each in machine.decisions]
    retried = [
        (name, each.idempotent) for name, each in effects if each.risk == "irreversible" and each.retry.attempts > 1
    ]
    bundles = [bundle for module in modules for bundle in module.bundles]
    senders = [name for name, machine in machines if any(find(machine.actions, Send))]
    asked = [(machine, each) for _, machine in machines for each in machine.effects]
    read = {f"{machine.module}.{each.retrieves.source}" for machine, each in asked if each.retrieves}
    sources = [(f"{module.name}.{each.name}", module, each) for module in modules for each in module.sources]
    outside = [(name, module, each) for name, module, each in sources if name in read and each.kind != "memory"]
    found = {
        "K3": [name for name, spawn in spawns if not spawn.detached],
        "K6": [bundle.scope for bundle in bundles],
        "K8": senders + [name for name, spawn in spawns if spawn.detached],
        "K9": [name for name, spawn in spawns if spawn.on_complete],
        "K10": [name for name, _ in decisions],
        "K11": [name for name, machine in machines if any(each.claims for each in find(machine.actions, Handler))],
        "K12": [each.scope for each in bundles if any(fact.startswith("step.mandate") for fact in facts_read(each))],
        "K13": [f"{machine.module}.{each.uses.credential}" for machine, each in asked if each.uses]
        + [f"{module.name}.{each.credential}" for _, module, each in outside if each.credential],
        "K14": [name for name, _, _ in outside],
        "K15": [name for name, each in decisions if each.asks and (each.asks.priced or each.asks.route)],
        "K17": [name for name, key in retried if isinstance(key, Keyed)],
        "K18": [name for name, key in retried if isinstance(key, ByNature)],
    }
    return {name: found.get(name, []) for name in _KERNEL}


def _fairness(model: Model) -> Iterator[Assumption]:
    configured = [
        (f"{module.name}.{each.name}", each.properties) for module in model.modules for each in module.configurations
    ]
    for owner, properties in [*((name, each.properties) for name, each in model.machines.items()), *configured]:
        for liveness in find(properties, Liveness):
            if groups := ", ".join(" | ".join(map(_offer_text, group)) for group in liveness.fair):
                text = f"Each of these is taken if it stays enabled: `{groups}`."
                yield Assumption("fairness", f"{owner}.{liveness.name}", text)


def _offer_text(offer: Offer) -> str:
    who = "" if offer.group is None else f"{offer.group}." if offer.index is None else f"{offer.group}[{offer.index}]."
    return f"{who}{offer.action}{'(*)' * offer.each_input}"


def _completions(model: Model, report: Report) -> Iterator[Assumption]:
    shown = _shown_by_channels(model, report)
    for name, machine in model.machines.items():
        outcomes = list(find((machine.effects, machine.decisions), Outcome))
        text = "No outcome of its own effects or decisions is rejected"
        if not outcomes:
            continue
        if (risk := _may_reject(machine, outcomes)) is None:
            yield Assumption("completions", name, f"{text}: nothing in it could reject one.", "discharged")
        elif name in shown:
            yield Assumption("completions", name, f"{text}: the check of its channel shows it.", "discharged")
        else:
            yield Assumption("completions", name, f"{text}, though {risk}.")


def _may_reject(machine: Machine, outcomes: Iterable[Outcome]) -> str | None:
    if machine.guards:
        return "it has a guard"
    for outcome in outcomes:
        action = machine.action(outcome.action)
        if action.handler is None:
            continue
        if action.handler.claims:
            return f"`{action.name}` needs claims"
        if any(find(action.handler, Require)):
            return f"`{action.name}` can reject"
        replied = {filling.parameter for filling in outcome.fillings if filling.reply is not None}
        for parameter in action.parameters:
            if parameter.name in replied and parameter.check and parameter.check.strict:
                return f"the reply fills `{parameter.name}` of `{action.name}`, which is strict"
    return None


def _shown_by_channels(model: Model, report: Report) -> Collection[str]:
    """The machines whose channel configurations all take each awaited outcome."""
    rejecting = {
        (file.module, search.name)
        for file, search in searches(report)
        if search.kind == "configuration" and any(each.code is Code.COMPLETION_REJECTED for each in search.diagnostics)
    }
    verdicts = [
        (machine, (module.name, plan.configuration.name) not in rejecting)
        for module in model.modules
        for plan in plans(model, module)
        if plan.for_channel
        for channel in plan.live
        for machine in (channel.application, channel.conversation)
    ]
    return {name for name, clear in verdicts if clear} - {name for name, clear in verdicts if not clear}


def _environment(report: Report) -> Iterator[Assumption]:
    """What a search warned that it takes for granted, such as an outcome that never comes."""
    for file, search in searches(report):
        for clause in (each for each in search.assumptions if "assumes" in each):
            yield Assumption("environment", f"{file.module}.{search.name}", clause)
