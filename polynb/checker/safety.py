"""The findings of a machine's main search."""

from __future__ import annotations

from collections import defaultdict
from math import prod

from polynb.checker.machine_run import MachineRun
from polynb.checker.report import Step
from polynb.checker.wording import plural, spell, spell_domain
from polynb.diagnostics import Code
from polynb.encoding.intents import Receiver, receiver_of
from polynb.encoding.main_search import LISTED_DEADLOCKS, answer_of
from polynb.engine.search import Position
from polynb.model import statements as s
from polynb.model.domains import size
from polynb.model.evaluator import deliverable
from polynb.model.expressions import Emits
from polynb.model.machines import Before, Effect, Field, Liveness, Never, Safety
from polynb.model.types import Range
from polynb.model.walk import find, walk

FAILURES = {
    "invariant": (Code.INVARIANT_REACHABLE, "the invariant is false in a reachable state"),
    "step": (Code.STEP_PROPERTY, "the step property is false on an accepted step"),
    "reject": (Code.REJECT_PROPERTY, "the reject property is false on a step"),
}


def report_main_search(run: MachineRun) -> None:
    machine, ledger = run.machine, run.ledger
    for property_ in machine.properties:
        if isinstance(property_, Safety) and (hit := run.first("broken", property_.name)):
            code, message = FAILURES[property_.kind]
            ledger.add(code, property_.name, property_.node, message, run.witness(property_.name, hit))
    for field in machine.fields:
        for question, code in (("escape", Code.DOMAIN_ESCAPE), ("bound", Code.BOUND_HIT)):
            if hit := run.first(question, field.name):
                witness = run.witness(field.name, hit)
                message, hint = describe_escape(field, code, witness.trace[-1].post[field.name])
                escaped = (machine.qualified, field.name)
                ledger.add(code, field.name, field.node, message, witness, hint=hint, escaped=escaped)
    _report_deadlocks(run)
    _report_intents(run)
    for decision in machine.decisions if run.search.complete else ():
        _report_ungated(run, decision)
    if run.search.complete:
        _report_vacuity(run)


def describe_escape(field: Field, code: Code, value: object) -> tuple[str, str]:
    written = f"a step makes `{field.name}` {spell(value, field.type)}"
    if field.check and code == Code.BOUND_HIT:
        domain = spell_domain(field.check.values, field.type)
        return f"{written}, outside its check domain {domain}; nothing past that step was searched", (
            "widen the check domain, or reject the step with a `require`"
        )
    bounds = f" {spell_domain(field.type)}" if isinstance(field.type, Range) else ""
    return f"{written}, outside its type{bounds}", "reject the step with a `require`, or widen the range"


def _report_deadlocks(run: MachineRun) -> None:
    message = "no action is accepted in a reachable non-terminal state"
    for hit in run.search.hits(run.main.deadlocks):
        reasons = defaultdict[str, dict[str, None]](dict)
        for refusal in run.narrator.refusals(run.narrator.state(hit.state)):
            reasons[refusal.action][refusal.reason] = None
        then = tuple((action, " | ".join(words)) for action, words in reasons.items())
        run.ledger.add(Code.DEADLOCK, None, run.machine.node, message, run.witness(None, hit, then=then))
    if (rest := run.search.hit_count(run.main.deadlocks) - LISTED_DEADLOCKS) > 0:
        run.ledger.unlisted_deadlocks = rest
        run.ledger.remarks.append(f"{run.ledger.name} has {plural(rest, 'more deadlocked state')}, not listed")


def _report_intents(run: MachineRun) -> None:
    machine, ledger = run.machine, run.ledger
    for action in machine.actions:
        if (hit := run.first("repeats", action.name)) and action.handler:
            trace = run.narrator.trace(hit)
            witness = ledger.witness(action.name, run.initial, (*trace, trace[-1]))
            message = f"`{action.name}` yields an intent and leaves the state as it was, so it can repeat without end"
            hint = "record in a field that it happened, and `require` that it has not"
            ledger.add(Code.EMIT_WITHOUT_STATE_CHANGE, action.name, action.handler.node, message, witness, hint=hint)
    intents = [node for node in walk(machine.actions) if isinstance(node, s.Intent)]
    receivers = {receiver.name: receiver for each in intents if (receiver := receiver_of(run.model, machine, each))}
    for name, receiver in receivers.items():
        if hit := run.first("undeliverable", name):
            witness = run.witness(name, hit)
            handler = machine.action(witness.trace[-1].action).handler
            message = _describe_undeliverable(receiver, witness.trace[-1])
            node = handler.node if handler else machine.node
            ledger.add(Code.MESSAGE_OUTSIDE_DOMAIN, name, node, message, witness, subject=name)
    for effect in machine.effects:
        if hit := run.first("not-one", effect.name):
            message = f"`{effect.one}` must hold exactly one item, and a step emits `{effect.name}` with another count"
            hint = "emit it only where the items' `count == 1`: a retrieval may find none"
            ledger.add(Code.ONE_ITEM_COUNT, effect.name, effect.node, message, run.witness(effect.name, hit), hint=hint)


def _describe_undeliverable(receiver: Receiver, step: Step) -> str:
    for intent in step.intents:
        if receiver.name.rpartition(".")[2] in (intent.get("action"), intent.get("effect"), intent.get("decision")):
            for parameter in (each for each in receiver.parameters if each.name in intent.get("data", ())):
                if not deliverable(parameter, value := intent["data"][parameter.name]):
                    domain = parameter.check.values if parameter.check else parameter.type
                    bounds = spell_domain(domain, parameter.type) if isinstance(domain, Range | tuple) else "its type"
                    given = f"{parameter.name}: {spell(value, parameter.type)}"
                    return f"a step gives `{receiver.name}` the argument `{given}`, which is outside {bounds}"
    return f"a step gives `{receiver.name}` data outside its parameter's type or strict domain"


def _report_ungated(run: MachineRun, decision: Effect) -> None:
    outcome = answer_of(decision)
    offering, watcher = run.environment.offering(outcome.action), run.main.risky[outcome.action]
    roles = {each.parameter: each.reply[0] for each in outcome.fillings if each.reply}
    constants = {each.parameter: each.constant for each in outcome.fillings if each.reply is None}
    answers = [name for name, role in roles.items() if role == "answer"]
    choices = [name for name, role in roles.items() if role in ("conf", "margin")]
    sizes = zip(offering.action.parameters, map(size, offering.domains), strict=False)
    choice_count = prod(count for parameter, count in sizes if parameter.name in choices)
    acting = defaultdict[str, set[str]](set)
    first: dict[str, Position] = {}
    for cell in run.search.cells_hit(watcher):
        data, [hit] = offering.input(cell).data, run.search.hits(watcher, cell)
        if all(data[name] == value for name, value in constants.items()):
            answer = ", ".join(spell(data[name]) for name in answers)
            acting[answer].add(repr([data[name] for name in choices]))
            first[answer] = min(hit, first.get(answer, hit))
    if ungated := [(first[answer], answer) for answer, seen in acting.items() if len(seen) == choice_count]:
        hit, answer = min(ungated)
        which = f"the answer {answer}" if answer else "any answer"
        message = f"{which} of `{decision.name}` can emit a compensable or irreversible effect at every confidence"
        hint = "emit only above a threshold of the confidence" + ("" if choices else ", which `r.conf` can pass on")
        witness = run.witness(decision.name, hit)
        run.ledger.add(Code.UNGATED_DECISION, decision.name, decision.node, message, witness, hint=hint)


def _report_vacuity(run: MachineRun) -> None:
    for property_ in run.machine.properties:
        name, untested = property_.name, list[str]()
        match property_:
            case Safety(kind="compose"):
                continue
            case Safety():
                premises = property_.premises
            case Liveness():
                premises = (property_.trigger,) if property_.trigger else ()
            case Never(emits=Emits(effect=effect)):
                premises = (property_.during,) if property_.during else ()
                untested += [] if run.first("emitted", effect) else [f"emit {effect}"]
            case _:
                premises, befores = (), find(property_, Before)
                untested += [f'an intent of kind "{term.then}"' for term in befores if not run.first("kind", term.then)]
        texts = [premise.text for number, premise in enumerate(premises) if not run.first("premise", name, number)]
        for condition in (*texts, *untested):
            run.ledger.never_tested(name, property_.node, condition)
