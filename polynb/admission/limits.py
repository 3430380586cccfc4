"""What a certificate does not cover."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from polynb.admission.results import arrivals, searches
from polynb.checker.report import Report
from polynb.model.machines import Effect
from polynb.model.modules import Model
from polynb.model.policies import Clause
from polynb.model.proposals import proposals, scopes_of_machines
from polynb.model.types import Items
from polynb.model.walk import find, leaves
from polynb.trust.certificate import Accepted, Limit, Tags
from polynb.trust.certificate_files import placeholders

_APART = "not checked together with "
_ALWAYS = ("finite-domains", "lowering-validated")
_TEXTS = {
    "finite-domains": "Each result holds over the finite domains, representatives and bounds that it lists.",
    "disclosed-domains": "These take values outside the domain that was checked.",
    "not-checked-jointly": "These machines talk to others with which no configuration holds them.",
    "lowering-validated": "The build was compared with the reference checker on this instance. The compiler is not proved.",
    "handlers-are-host-code": "Handlers are Python. Nothing checks what they do, or an amount that they work out.",
    "items-left-to-handlers": "These effects carry tainted items, and it is left to their handlers who sees them.",
    "retry-per-intent": "A retry guarantee covers one intent. A program that asks again makes a new one.",
    "people-on-trust": "People's signatures, approvals and answers are taken on trust.",
    "open-scopes": "These scopes have no policy, so their gates allow everything.",
    "placeholders": "These price and calibration files are made up.",
}


def limits(model: Model, report: Report, handlers: Collection[str], accepted: Sequence[Accepted]) -> Iterator[Limit]:
    machines = model.machines.items()
    effects = [each for _, machine in machines for each in machine.effects]
    subjects = {
        "disclosed-domains": list(_disclosed(model)),
        "not-checked-jointly": [
            f"{file.module}.{search.name} with {clause.removeprefix(_APART)}"
            for file, search in searches(report)
            for clause in search.assumptions
            if clause.startswith(_APART)
        ],
        "items-left-to-handlers": [
            f"{each.machine}.{each.name}"
            for each in arrivals(report)
            if each.tainted and not each.is_decision and _leaves_items(model.machines[each.machine].effect(each.name))
        ],
        "retry-per-intent": [each.kind for each in effects if each.risk == "irreversible"],
        "open-scopes": list(open_scopes(model)),
        "placeholders": placeholders(model),
    }
    asks_people = any(action.handler and action.handler.claims for _, each in machines for action in each.actions)
    applies = {
        *_ALWAYS,
        *["handlers-are-host-code"] * bool(handlers or effects),
        *["people-on-trust"] * bool(accepted or asks_people or any(module.bundles for module in model.modules)),
    }
    for name, text in _TEXTS.items():
        if name in applies or subjects.get(name):
            yield Limit(name, text, tuple(dict.fromkeys(subjects.get(name, ()))))


def _disclosed(model: Model) -> Iterator[str]:
    for name, machine in model.machines.items():
        places = [(each.name, each.check) for each in machine.fields]
        places += [(f"{act.name}.{each.name}", each.check) for act in machine.actions for each in act.parameters]
        yield from (f"{name}.{place}" for place, check in places if check and not check.strict)


def _leaves_items(effect: Effect) -> bool:
    checked = effect.to or effect.audience or "egress:public" in effect.labels or effect.retrieves or effect.remembers
    return not checked and any(isinstance(leaf, Items) for each in effect.parameters for leaf, _ in leaves(each.type))


def open_scopes(model: Model) -> Iterator[str]:
    """Those in which an instance can run or a proposal be made, and that no policy governs."""
    governed = {bundle.scope for module in model.modules for bundle in module.bundles}
    running = [scope for scopes in scopes_of_machines(model).values() for scope in scopes]
    served = (f"{module.name}.{each.name}" for module in model.modules for each in module.declarations)
    scopes = dict.fromkeys([*running, *(scope for scope in served if proposals(model, scope))])
    return (scope for scope in scopes if scope not in governed)


def tags(model: Model) -> Iterator[Tags]:
    for clause in find(tuple(module.bundles for module in model.modules), Clause):
        if clause.mitigates or clause.implements:
            yield Tags(clause.name, clause.mitigates, clause.implements)
