"""The static rules of policies, and their bundles. What they allow and deny is a question for the checker."""

from collections.abc import Sequence

from msgspec.structs import replace

from polynb.compiler.declarations.conditions import Conditions
from polynb.compiler.declarations.facts import Program
from polynb.compiler.declarations.lines import every
from polynb.compiler.scopes import MachineScope, ModuleScope
from polynb.diagnostics import Code
from polynb.model.expressions import Comparison
from polynb.model.machines import Effect, Parameter
from polynb.model.policies import (
    AGES,
    Block,
    Bundle,
    Fixed,
    Move,
    NeverAllow,
    Obligation,
    Policy,
    Recalled,
    Rule,
    Tracker,
    facts_read,
)
from polynb.model.types import Type
from polynb.syntax import tree


def lower_policies(modules: Sequence[ModuleScope], *, complete: bool) -> list[tuple[Bundle, ...]]:
    """The bundles of each module. There are none without a program, which gives the facts their types."""
    program = Program(modules, complete=complete)
    by_scope: dict[str, list[tuple[ModuleScope, tree.Policy]]] = {}
    for module in modules:
        for policy in module.declared(tree.Policy):
            by_scope.setdefault(policy.scope.value, []).append((module, policy))
    bundles = [(written[0][0], _lower_scope(program, written)) for written in by_scope.values()]
    return [tuple(bundle for home, bundle in bundles if home is module and program.known) for module in modules]


def _lower_scope(program: Program, written: Sequence[tuple[ModuleScope, tree.Policy]]) -> Bundle:
    home, earliest = written[0]
    policies, types = [], dict[str, Type]()
    for module, policy in written:
        _check_scope(program, module, policy.scope)
        if module is not home:
            message = f"the policies of this scope are in module `{home.name}`, and must stay together"
            module.report.error(Code.DUPLICATE_DECLARATION, policy.scope, message, subject=policy.name.text)
        conditions = Conditions(program, module, policy)
        policies.append(_lower_policy(conditions, policy))
        types |= conditions.types
    entries = [entry for _, policy in written for entry in policy.entries if not isinstance(entry, tree.Var)]
    attribution = any(policy.requires_attribution for policy in policies)
    if entries and not attribution and all(isinstance(entry, tree.NeverAllow) for entry in entries):
        message = "this scope has only `never` entries, which are claims and enforce nothing"
        home.report.mismatch(earliest.scope, message, "add the `obligation` that makes them true")
    read = facts_read(tuple(policies))
    return Bundle(earliest.scope.value, tuple(policies), tuple((key, types[key]) for key in read if key in types))


def _check_scope(program: Program, module: ModuleScope, scope: tree.String) -> None:
    report = module.report
    if "*" in scope.value:
        hint = "write one policy for each scope"
        report.error(Code.POLICY_SCOPE_GLOB, scope, "a scope is an exact name, with no `*`", hint, scope.value)
    elif program.known and scope.value not in program.scopes:
        hint = report.guess(scope.value, program.scopes) or "a machine's scope is the name of its module"
        report.error(Code.POLICY_SCOPE_UNMATCHED, scope, "nothing in the program has this scope", hint, scope.value)


def _lower_policy(conditions: Conditions, policy: tree.Policy) -> Policy:
    program, report, name = conditions.program, conditions.report, policy.name.text
    obligations, claims = every(policy.entries, tree.Obligation), every(policy.entries, tree.NeverAllow)
    notes = every(policy.entries, tree.Recalled)
    report.unique("the obligation", obligations, lambda entry: entry.name)
    report.unique("the `never`", claims, lambda entry: entry.name)
    report.unique("the `recalled`", notes, lambda entry: entry.name)

    def head(
        word: str, entry: tree.Obligation | tree.NeverAllow | tree.Recalled
    ) -> tuple[str, str, str, tuple[str, ...], tuple[str, ...]]:
        node = report.node(f"policy/{name}/{word}/{entry.name.text}", entry)
        mitigates, implements = (tuple(tag.value for tag in tags) for tags in (entry.mitigates, entry.implements))
        return f"{name}.{entry.name.text}", node, entry.prose.value, mitigates, implements

    lowered = Policy(
        name,
        report.node(f"policy/{name}", policy),
        policy.requires_attribution,
        tuple(Obligation(*head("obligation", each), _lower_body(conditions, each)) for each in obligations),
        tuple(Recalled(*head("recalled", each)) for each in notes),
        tuple(NeverAllow(*head("never", each), conditions.condition(each.condition)) for each in claims),
    )
    if {"effect.labels", "effect.class"}.intersection(facts_read(lowered.obligations)):
        for machine, effect in program.governed(policy.scope.value):
            _require_labels(machine, effect, name)
    for (_, decision, *part), operator, bound in conditions.thresholds:
        for machine in program.deciders(policy.scope.value, decision):
            _cut(machine, decision, tuple(part), (operator, bound))
    return lowered


def _lower_body(conditions: Conditions, obligation: tree.Obligation) -> Rule | Tracker:
    body = obligation.body
    if isinstance(body, tree.Tracker):
        return _lower_tracker(conditions, obligation.name, body)
    if isinstance(body, tree.Always):
        return Rule(Fixed(True), conditions.condition(body.condition), "deny", "escalate")
    rule = Rule(
        conditions.condition(body.when) if body.when else Fixed(True),
        conditions.condition(body.require),
        body.otherwise,
        body.on_unknown or ("warn" if body.otherwise == "warn" else "escalate"),
    )
    if rule.otherwise != "deny" and not set(AGES).isdisjoint(facts_read(rule)):
        message = "a rule that reads the age of claims must end in `else deny`"
        conditions.report.mismatch(obligation.name, message, "an approval or a warning would not make them fresh")
    return rule


def _lower_tracker(conditions: Conditions, owner: tree.Name, tracker: tree.Tracker) -> Tracker:
    states = tuple(conditions.report.unique("the state", tracker.states, lambda name: name))

    def state(name: tree.Name) -> str:
        if name.text not in states:
            conditions.report.unknown(name, f"`{owner.text}` has no state `{name.text}`", states)
        return name.text

    def lower(line: tree.Move | tree.Block) -> Move | Block:
        condition = conditions.condition(line.condition)
        if isinstance(line, tree.Block):
            return Block(tuple(map(state, line.states)), condition, line.reason.value)
        return Move(states if line.sources is None else tuple(map(state, line.sources)), condition, state(line.target))

    return Tracker(states, state(tracker.initial), tuple(map(lower, tracker.lines)), tuple(map(state, tracker.end)))


def _require_labels(machine: MachineScope, effect: Effect, policy: str) -> None:
    if not effect.labels:
        message = f"`{effect.name}` has no labels, so it would slip past policy `{policy}`"
        hint = "a policy that reads labels or class needs `labels { … }` on each effect and decision of its scope"
        at = (machine.decisions if effect.asks else machine.effects)[effect.name].declaration.name
        machine.report.error(Code.UNLABELLED_IN_LABELLED_SCOPE, at, message, hint, effect.name)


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
