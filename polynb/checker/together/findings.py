"""The findings of a search of several instances."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from polynb.checker.ledger import Ledger
from polynb.checker.narration import fits
from polynb.checker.report import Step
from polynb.checker.safety import FAILURES, describe_escape
from polynb.checker.together.runs import Company, Run, WorldRun
from polynb.diagnostics import Code
from polynb.encoding.together.cascade import DEEPEST
from polynb.model.machines import Liveness, Never, Property, Safety
from polynb.model.plans import title

_CUT = "; nothing past it was searched"
# By question: the code and the message, which may name its subject and the bounds.
_FAULTS = {
    "stuck": (Code.STUCK, "nothing is in transit and no step is accepted, yet these have not ended"),
    "transit": (Code.TRANSIT_BOUND_HIT, "a step would leave more than {transit} in transit" + _CUT),
    "instances": (Code.INSTANCE_BOUND_HIT, "a step would make more than {instances} instances" + _CUT),
    "pending": (Code.BOUND_HIT, 'a step would leave four intents of kind "{subject}" pending' + _CUT),
    "collision": (Code.CHILDKEY_COLLISION, "the key `{subject}` is spawned a second time"),
    "lost": (Code.SEND_TO_NONE, "`{subject}` sends to `none` or to an instance that does not exist"),
    "unhandled": (Code.UNHANDLED_CASCADE_DELIVERY, "a delivery for `{subject}` finds no handler"),
    "undeliverable": (Code.MESSAGE_OUTSIDE_DOMAIN, "`{subject}` is delivered data outside its domain, and rejects it"),
    "outcome rejected": (Code.COMPLETION_REJECTED, "`{subject}` rejects an awaited outcome, which comes only once"),
    "receipt rejected": (Code.RECEIPT_REJECTED, "`{subject}` rejects a receipt, so its conversation waits for ever"),
    "reply rejected": (Code.REPLY_REFUSED, "`{subject}` is rejected, so that message is never sent"),
    "absent": (Code.SIGNAL_TO_ABSENT_CHILD, "the child `{subject}` is signalled before it is spawned"),
    "too deep": (Code.CASCADE_DEPTH, f"a cascade through the child `{{subject}}` is more than {DEEPEST} deep"),
}
_HINTS = {
    "transit": "raise `transit`, or make the sender wait for an answer before it sends again",
    "instances": "raise `instances`",
    "lost": "a `Ref` field is `none` until the configuration or a message sets it",
}
# The language allows these, but each loses something that comes only once.
_WARNINGS = {
    "completion rejected": "`{subject}` can reject a child's completion, and the parent then never hears of it",
    "message rejected": "`{subject}` can reject a person's message, which is then lost",
}
_AT_THE_HANDLER = ("lost", "undeliverable", "outcome rejected", "receipt rejected", "collision")


def _code_of(property_: Property) -> Code | None:
    if isinstance(property_, Never):
        return Code.STEP_PROPERTY
    return FAILURES[property_.kind][0] if isinstance(property_, Safety) and property_.kind in FAILURES else None


def _why_stuck(trace: tuple[Step, ...]) -> str | None:
    if any(step.via == "deny" for step in trace):
        return (
            "a message between scopes may be denied, and each module is its own scope: "
            "handle `SendDenied`, or give both instances one `scope`"
        )
    if any(step.via == "deliver" and step.result == "rejected" for step in trace):
        return "a request that is rejected gets no answer: answer it, or give the sender a timer"
    return None


class Findings:
    """`alone` has each machine's own ledger. What fails there is not repeated, bar a `never` that may be ruled out.

    With `confirms`, every `never` and every escape is.
    """

    def __init__(self, run: Run, alone: Mapping[str, Ledger], *, confirms: bool) -> None:
        self.run, self.ledger = run, run.ledger
        self._alone, self._confirms = alone, confirms
        self.dropped: set[tuple[str, str]] = set()  # by code and subject

    def _add(
        self, code: Code, subject: str, node: str, message: str, trace: tuple[Step, ...], hint: str | None = None
    ) -> None:
        name = subject or None
        self.ledger.add(code, name, node, message, self.run.witness(name, trace), subject=name, hint=hint)

    def faults(self, bounds: Mapping[str, object]) -> None:
        for (question, *subject), watcher in self.run.watchers.by_question.items():
            if question in _FAULTS and (trace := self.run.trace_to(watcher)) is not None:
                self._fault(str(question), "".join(map(str, subject)), trace, bounds)
            elif question in _WARNINGS and self.run.was_hit(question, *subject):
                self.ledger.add(
                    None, str(subject[0]), self.ledger.node, _WARNINGS[str(question)].format(subject=subject[0])
                )
            elif question == "unbounded data" and self.run.was_hit(question, *subject):
                why = f"where the data sent to `{subject[0]}` kept growing past its `disclosed` domain"
                self.ledger.stopped("a part of the search", why)
        for company in self.run.companies:
            for (question, *_), watcher in company.watchers.by_question.items():
                for cell, name in enumerate(company.names if question in _FAULTS else ()):
                    if (trace := self.run.trace_to(watcher, company, cell)) is not None:
                        self._fault(str(question), name, trace, bounds)

    def _fault(self, question: str, subject: str, trace: tuple[Step, ...], bounds: Mapping[str, object]) -> None:
        code, message = _FAULTS[question]
        message, hint = message.format(subject=subject, **bounds), _HINTS.get(question)
        if question == "stuck":
            message, hint = f"{message}: {self._unfinished(trace)}", _why_stuck(trace)
        node = self._handler(trace[-1]) if question in _AT_THE_HANDLER else self.ledger.node
        self._add(code, subject, node, message, trace, hint)

    def _handler(self, step: Step) -> str:
        company = next(each for each in self.run.companies if each.machine.qualified == step.machine)
        handler = company.machine.action(step.action).handler
        return self._node(company, handler.node) if handler else self.ledger.node

    def _unfinished(self, trace: tuple[Step, ...]) -> str:
        state = trace[-1].post if trace else self.run.initial
        return ", ".join(
            f"`{name}`"
            for machine, names, _ in self.run.companies
            for name in names
            if name in state
            and not (machine.service or self.run.tellers(machine.qualified).evaluator.is_terminal(state[name]))
        )

    def invariants(self, code: Code, properties: Iterable[Safety | Liveness], message: str) -> None:
        run, ledger = self.run, self.ledger
        for each in properties:
            watcher = run.watchers.by_question.get(("broken", each.name))
            if watcher and (trace := run.trace_to(watcher)) is not None:
                ledger.add(code, each.name, each.node, message, run.witness(each.name, trace))
            premises = each.premises if isinstance(each, Safety) else (each.trigger,) if each.trigger else ()
            for number, premise in enumerate(premises if run.search.complete else ()):
                if not run.was_hit("premise", each.name, number):
                    ledger.never_tested(each.name, each.node, premise.text)

    def instances(self) -> None:
        for company in self.run.companies:
            for property_ in company.machine.properties:
                if (code := _code_of(property_)) and (
                    watcher := company.watchers.by_question.get(("broken", property_.name))
                ):
                    alone = self._alone[company.machine.qualified]
                    known, in_doubt = alone.failed(code, property_.name), alone.unconstrained(property_.name)
                    for cell, name in enumerate(company.names):
                        subject = f"{name}.{property_.name}"
                        if known and not (isinstance(property_, Never) and (self._confirms or in_doubt)):
                            self.dropped.add((code.value, subject))
                        elif (trace := self.run.trace_to(watcher, company, cell)) is not None:
                            how = "here too" if known else "here, though its machine keeps it alone"
                            message = f"`{name}` breaks `{property_.name}` {how}"
                            self._add(code, subject, self._node(company, property_.node), message, trace)
            self._escapes(company)

    def _node(self, company: Company, node: str) -> str:
        return node if company.machine.module == self.ledger.module.name else self.ledger.node

    def _escapes(self, company: Company) -> None:
        for field in company.machine.fields:
            subject = f"{title(self.run.model, company.machine)}.{field.name}"
            for question, code in (("escape", Code.DOMAIN_ESCAPE), ("bound", Code.BOUND_HIT)):
                watcher = company.watchers.by_question.get((question, field.name))
                if not self._confirms and self._alone[company.machine.qualified].failed(code, field.name):
                    self.dropped.add((code.value, subject))
                elif watcher and (trace := self.run.trace_to(watcher, company)):
                    values = (trace[-1].post[name][field.name] for name in company.names if name in trace[-1].post)
                    message, hint = describe_escape(field, code, next((x for x in values if not fits(field, x)), None))
                    node, witness = self._node(company, field.node), self.run.witness(subject, trace)
                    escaped = (company.machine.qualified, field.name)
                    self.ledger.add(code, subject, node, message, witness, subject=subject, hint=hint, escaped=escaped)


def unlisted_outcomes(run: WorldRun) -> dict[tuple[str, str], list[str]]:
    """By machine and action: the instances that ask for that outcome and are never offered it."""
    offered = run.world.offered()
    unlisted: dict[tuple[str, str], dict[str, None]] = {}
    for company in run.companies:
        for effect in (*company.machine.effects, *company.machine.decisions):
            watcher = company.watchers.by_question.get(("asked", effect.node))
            for cell, name in enumerate(company.names):
                for outcome in effect.outcomes if run.first(watcher, run.orbit(company, cell)) else ():
                    if (name, outcome.action) not in offered:
                        unlisted.setdefault((company.machine.qualified, outcome.action), {})[name] = None
    return {key: list(names) for key, names in unlisted.items()}
