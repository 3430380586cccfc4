"""What a certificate does not cover."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from polynb.admission.results import retries, searches
from polynb.checker.report import Report, highest_left
from polynb.model.modules import Model
from polynb.model.policies import Clause
from polynb.model.proposals import proposals, scopes_of_machines
from polynb.model.walk import find
from polynb.trust.certificate import Accepted, Limit, Tags
from polynb.trust.certificate_files import placeholders

_APART = "not checked together with "
_ALWAYS = ("finite-domains", "lowering-validated")
_TEXTS = {
    "finite-domains": "Each result holds over the finite domains, representatives and bounds that it lists.",
    "disclosed-domains": "These take values outside the domain that was checked.",
    "not-checked-jointly": "These machines talk to others with which no configuration holds them.",
    "lowering-validated": "The build was compared with the reference on this instance. The compiler is not proved.",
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
    flows = [search.flow for _, search in searches(report) if search.flow]
    subjects = {
        "disclosed-domains": list(_disclosed(model)),
        "not-checked-jointly": [
            f"{file.module}.{search.name} with {clause.removeprefix(_APART)}"
            for file, search in searches(report)
            for clause in search.assumptions
            if clause.startswith(_APART)
        ],
        "items-left-to-handlers": [f"{each.machine}.{each.effect} ({each.audience})" for each in highest_left(flows)],
        "retry-per-intent": [each.kind for each in retries(model, report) if each.guarantee != "none"],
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
