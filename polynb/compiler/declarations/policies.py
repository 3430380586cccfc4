"""The static rules of policies. What they allow and deny is a question for the checker."""

from collections.abc import Sequence

from msgspec.structs import replace

from polynb.compiler.declarations.conditions import Conditions
from polynb.compiler.declarations.facts import Program
from polynb.compiler.declarations.lines import every
from polynb.compiler.scopes import MachineScope, ModuleScope
from polynb.diagnostics import Code
from polynb.model.expressions import Comparison
from polynb.model.machines import Parameter
from polynb.model.policies import Bundle
from polynb.syntax import tree


def lower_policies(modules: Sequence[ModuleScope], *, complete: bool) -> list[tuple[Bundle, ...]]:
    """The bundles of each module."""
    program = Program(modules, complete=complete)
    by_scope: dict[str, list[tuple[ModuleScope, tree.Policy]]] = {}
    for module in modules:
        for policy in module.declared(tree.Policy):
            by_scope.setdefault(policy.scope.value, []).append((module, policy))
            _check_scope(program, module, policy.scope)
            _check_entries(program, module, policy)
    for (home, earliest), *later in by_scope.values():
        for module, policy in later:
            if module is not home:
                message = f"the policies of this scope are in module `{home.name}`, and must stay together"
                module.report.error(Code.DUPLICATE_DECLARATION, policy.scope, message, subject=policy.name.text)
        entries = [*earliest.entries, *(entry for _, policy in later for entry in policy.entries)]
        if entries and all(isinstance(entry, tree.NeverAllow) for entry in entries):
            message = "this scope has only `never` entries, which are claims and enforce nothing"
            home.report.mismatch(earliest.scope, message, "add the `obligation` that makes them true")
    return [() for _ in modules]


def _check_scope(program: Program, module: ModuleScope, scope: tree.String) -> None:
    report = module.report
    if "*" in scope.value:
        hint = "write one policy for each scope"
        report.error(Code.POLICY_SCOPE_GLOB, scope, "a scope is an exact name, with no `*`", hint, scope.value)
    elif program.known and scope.value not in program.scopes:
        hint = report.guess(scope.value, program.scopes) or "a machine's scope is the name of its module"
        report.error(Code.POLICY_SCOPE_UNMATCHED, scope, "nothing in the program has this scope", hint, scope.value)


def _check_entries(program: Program, module: ModuleScope, policy: tree.Policy) -> None:
    report, conditions = module.report, Conditions(program, module, policy)
    obligations, claims = every(policy.entries, tree.Obligation), every(policy.entries, tree.NeverAllow)
    report.unique("the obligation", obligations, lambda entry: entry.name)
    report.unique("the `never`", claims, lambda entry: entry.name)
    report.unique("the `recalled`", every(policy.entries, tree.Recalled), lambda entry: entry.name)
    for claim in claims:
        conditions.condition(claim.condition)
    for obligation in obligations:
        conditions.reads.clear()
        _check_obligation(conditions, obligation)
        if conditions.reads & {("effect", "labels"), ("effect", "class")}:
            for machine in program.scopes.get(policy.scope.value, ()):
                _require_labels(machine, policy)
    for (_, decision, *part), operator, bound in conditions.thresholds:
        for machine in program.deciders(policy.scope.value, decision):
            _cut(machine, decision, tuple(part), (operator, bound))


def _check_obligation(conditions: Conditions, obligation: tree.Obligation) -> None:
    body, report = obligation.body, conditions.report
    match body:
        case tree.Always():
            conditions.condition(body.condition)
        case tree.Rule():
            for condition in filter(None, (body.when, body.require)):
                conditions.condition(condition)
            if body.otherwise != "deny" and conditions.reads & {("age",), ("statusAge",)}:
                message = "a rule that reads the age of claims must end in `else deny`"
                report.mismatch(obligation.name, message, "an approval or a warning would not make them fresh")
        case tree.Tracker():
            states = report.unique("the state", body.states, lambda name: name)
            named = [body.initial, *body.end]
            for line in body.lines:
                conditions.condition(line.condition)
                named += line.states if isinstance(line, tree.Block) else [*(line.sources or ()), line.target]
            for name in named:
                if name.text not in states:
                    report.unknown(name, f"`{obligation.name.text}` has no state `{name.text}`", states)


def _require_labels(machine: MachineScope, policy: tree.Policy) -> None:
    for name, effect in machine.lowered_effects.items():
        if not effect.labels:
            message = f"`{name}` has no labels, so it would slip past policy `{policy.name.text}`"
            hint = "a policy that reads labels or class needs `labels { … }` on each effect of its scope"
            at = machine.effects[name].declaration.name
            machine.report.error(Code.UNLABELLED_IN_LABELLED_SCOPE, at, message, hint, name)


def _cut(machine: MachineScope, decision: str, part: tuple[str, ...], comparison: tuple[Comparison, int]) -> None:
    """Records `comparison` on each parameter that this part of the decision's reply fills."""
    filled = {
        (outcome.action, filling.parameter)
        for outcome in machine.lowered_decisions[decision].outcomes
        for filling in outcome.fillings
        if filling.reply == part
    }

    def cut(action: str, parameter: Parameter) -> Parameter:
        if (action, parameter.name) not in filled or comparison in parameter.policy_comparisons:
            return parameter
        return replace(parameter, policy_comparisons=(*parameter.policy_comparisons, comparison))

    actions = (
        replace(action, parameters=tuple(cut(action.name, parameter) for parameter in action.parameters))
        for action in machine.lowered.actions
    )
    machine.lowered = replace(machine.lowered, actions=tuple(actions))
