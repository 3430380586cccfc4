"""Checks and lowers the lines of a decision."""

from polynb.compiler.arguments import listed
from polynb.compiler.declarations.budgets import lower_priced_call
from polynb.compiler.declarations.labels import check_labels
from polynb.compiler.declarations.lines import check_audience, check_parameter, every, find, first, refuse_repeats
from polynb.compiler.declarations.outcomes import Reply, lower_outcomes
from polynb.compiler.scopes import MachineScope, Signature
from polynb.compiler.types import BUILT_IN, INVALID, TRI, is_enum
from polynb.diagnostics import Code
from polynb.model.machines import Asking, Effect, Retry
from polynb.model.types import CERTAIN, Bool, Conf, Int, Range, Record, String, Type
from polynb.syntax import tree


def lower_decision(machine: MachineScope, signature: Signature, decision: tree.Decision) -> Effect:
    lines, report = decision.lines, machine.report
    refuse_repeats(decision.name, lines, report)
    answer = _checked_answer(machine, decision, signature.answer or INVALID)
    asking = _asking(machine, decision, answer)
    _check_ends(machine, decision)
    if cites := first(lines, tree.CitesLine):
        check_parameter(machine, signature, cites.param, "Items", "cites")
    if audience := first(lines, tree.AudienceLine):
        check_audience(machine.module, audience, report)
    timeout = first(lines, tree.TimeoutLine)
    return Effect(
        signature.name,
        f"decision.{signature.name}",
        tuple(signature.parameters),
        signature.node,
        labels=check_labels(decision.name, first(lines, tree.LabelsLine), report),
        outcomes=lower_outcomes(machine, lines, _reply(answer, cites is not None)),
        retry=Retry(attempts=1, timeout_ms=timeout.timeout.ms) if timeout else Retry(attempts=1),
        answer=answer,
        audience=audience.audience.text if audience else None,
        asks=asking,
    )


def _checked_answer(machine: MachineScope, decision: tree.Decision, answer: Type) -> Type:
    report = machine.report
    parts = [part.type for part in answer.parts] if isinstance(answer, Record) else [answer]
    for part in parts:
        if isinstance(part, Int | String):
            message = f"every answer is explored, so an answer cannot hold `{machine.module.spell(part)}`"
            report.error(Code.UNBOUNDED_DOMAIN, decision.answer, message, "use a range, an enum or `Content`")
            return INVALID
        if not (isinstance(part, Range | Bool) or is_enum(part) or answer == BUILT_IN["Content"]):
            hint = "an answer is an enum, a range, `bool`, `Tri`, a record of those, or `Content`"
            report.mismatch(decision.answer, f"an answer cannot hold `{machine.module.spell(part)}`", hint)
            return INVALID
    band = first(decision.lines, tree.BandLine)
    if band is None and any(part is TRI for part in parts):
        hint = "add a line such as `band 0.3..0.7`: the answer is `False` below it and `True` above"
        report.mismatch(decision.answer, "a `Tri` answer needs a `band`", hint)
    if band and not band.low.thousandths <= band.high.thousandths <= CERTAIN:
        report.mismatch(band, "a band runs upward, between 0.0 and 1.0")
    return answer


def _asking(machine: MachineScope, decision: tree.Decision, answer: Type) -> Asking:
    lines, report, name = decision.lines, machine.report, decision.name.text
    provider, route, prices = (
        first(lines, tree.ProviderLine),
        first(lines, tree.RouteLine),
        first(lines, tree.PricesLine),
    )
    cites, band, priced = first(lines, tree.CitesLine), first(lines, tree.BandLine), None
    if (provider is None) == (route is None):
        report.mismatch(route or decision.name, f"decision `{name}` needs exactly one of `provider` and `route`")
    elif route is None:
        if prices:
            budget = find(machine.module, tree.Budget, prices.budget, report)
            priced = lower_priced_call(machine.module, prices, budget, report)
    else:
        find(machine.module, tree.Route, route.route, report)
        if prices:
            report.mismatch(prices, "`prices` goes only with `provider`", "each tier of the route has its own prices")
        code, hint = Code.ROUTED_DECISION_MATERIALS, "use a `provider` in place of the route"
        if isinstance(answer, Record):
            report.mismatch(decision.answer, "a routed decision cannot return a record", hint)
        if answer == BUILT_IN["Content"]:
            report.error(code, decision.answer, "a routed decision cannot return `Content`", hint, name)
        if cites:
            report.error(code, cites, "a routed decision cannot cite", hint, name)
    return Asking(
        provider.provider.value if provider else None,
        priced,
        route.route.text if route else None,
        cites.param.text if cites else None,
        (band.low.thousandths, band.high.thousandths) if band else None,
    )


def _check_ends(machine: MachineScope, decision: tree.Decision) -> None:
    report, name = machine.report, decision.name.text
    ends = {line.outcome: line for line in reversed(every(decision.lines, tree.OutcomeLine))}
    if "ok" not in ends or ends["ok"].reply is None:
        hint = "add a line such as `ok(r) -> Answered(r.answer, r.conf)`"
        report.mismatch(ends.get("ok", decision.name), f"decision `{name}` needs an `ok(r)`", hint)
    if "exhausted" in ends:
        report.mismatch(ends["exhausted"], "a decision is tried once, so it has no `exhausted`", "use `failed`")
    needed = (("timeout", first(decision.lines, tree.TimeoutLine)), ("failed", ends.get("failed")))
    if missing := [word for word, line in needed if line is None]:
        message = f"a model may never answer, so decision `{name}` needs {listed(missing)}"
        hint = "a decision has lines such as `timeout 10s` and `failed -> Undecided()`"
        report.error(Code.DECISION_WITHOUT_FAILURE, decision.name, message, hint, name)


def _reply(answer: Type, cites: bool) -> Reply | None:
    """None if the answer's type is wrong, since nobody knows then which parts the reply has."""
    if answer is INVALID:
        return None
    reply: dict[tuple[str, ...], Type] = {("answer",): answer}
    fields = [((part.name,), part.type) for part in answer.parts] if isinstance(answer, Record) else [((), answer)]
    for field, type_ in fields:
        reply |= {("answer", *field): type_, ("conf", *field): Conf(), ("margin", *field): Conf()}
    if cites:
        reply["cites",] = BUILT_IN["Items"]
    return reply
