"""Routes: the tiers of models that one decision climbs."""

from polynb.compiler.arguments import listed
from polynb.compiler.declarations.budgets import lower_priced_call, thousandths
from polynb.compiler.declarations.lines import every, find, first
from polynb.compiler.scopes import ModuleScope
from polynb.diagnostics import Code
from polynb.model.declarations import Route, Tier
from polynb.model.types import CERTAIN
from polynb.syntax import tree


def lower_route(module: ModuleScope, route: tree.Route, node: str) -> Route:
    lines, report = route.lines, module.report
    tiers = report.unique("the tier", every(lines, tree.TierLine), lambda tier: tier.name)
    escalate, paid_by = first(lines, tree.EscalateLine), first(lines, tree.BudgetLine)
    if missing := [
        word for word, line in (("tier", tiers), ("escalate when", escalate), ("budget", paid_by)) if not line
    ]:
        report.mismatch(route.name, f"route `{route.name.text}` needs {listed(missing)}")
    thresholds = [trigger.below for trigger in escalate.triggers if trigger.below] if escalate else []
    for threshold in thresholds:
        if thousandths(threshold) > CERTAIN:
            report.mismatch(threshold, "a confidence or margin lies between 0 and 1")
    budget = find(module, tree.Budget, paid_by.budget, report) if paid_by else None
    served = _the_decision(module, route)
    lowered = [_tier(module, tier, budget, served, calibrated=bool(thresholds)) for tier in tiers.values()]
    triggers = escalate.triggers if escalate else ()

    def highest(reads: str) -> int:
        return max((thousandths(each.below) for each in triggers if each.reads == reads and each.below), default=0)

    return Route(
        route.name.text,
        node,
        tuple(filter(None, lowered)),
        paid_by.budget.text if paid_by else "",
        highest("conf"),
        highest("margin"),
        any(trigger.reads == "failed" for trigger in triggers),
    )


def _tier(
    module: ModuleScope, tier: tree.TierLine, budget: tree.Budget | None, decision: str | None, *, calibrated: bool
) -> Tier | None:
    from polynb.compiler.declarations.files import read_calibration

    report, name = module.report, tier.name.text
    call = lower_priced_call(module, tier, budget, report)
    calibration = read_calibration(module, tier.calibration, decision, report) if tier.calibration else None
    if calibrated and tier.calibration is None:
        message = f"the route escalates on a threshold, which means nothing until tier `{name}` is calibrated"
        hint = 'add `calibration "…"` after its prices; `poly scaffold` then writes a placeholder there'
        report.error(Code.TIER_WITHOUT_CALIBRATION, tier.name, message, hint, name)
    if call and calibration and tier.calibration and call.prices.model != calibration.fitted_for:
        fitted, model = calibration.fitted_for, call.prices.model
        message = f"this calibration was fitted for {fitted!r}, but the tier's model is {model!r}"
        report.error(Code.MODEL_WITHOUT_REFITTED_MAP, tier.calibration, message, "fit a map for this model", name)
    return Tier(name, tier.provider.value, call, calibration) if call else None


def served_by(decision: tree.Decision, route: tree.Route) -> tree.RouteLine | None:
    """The line by which `decision` takes `route`, if it does."""
    line = first(decision.lines, tree.RouteLine)
    return line if line and line.route.text == route.name.text else None


def _the_decision(module: ModuleScope, route: tree.Route) -> str | None:
    """The first decision that takes the route. Reports any other."""
    served = None
    for machine in module.machines.values():
        for decision in machine.members(tree.Decision):
            if line := served_by(decision, route):
                if served:
                    message = f"route `{route.name.text}` already serves decision `{served}`"
                    machine.report.mismatch(line, message, "give each decision a route of its own")
                served = served or decision.name.text
    return served
