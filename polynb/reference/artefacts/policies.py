"""What the policy bundles should hold."""

import re
from collections.abc import Mapping, Sequence

from polynb.reference.artefacts.comparing import LOGIC, Described, Logic, Unordered, plain
from polynb.reference.artefacts.machines import Types
from polynb.reference.facts import AGES, CLAIMS, NUMBERS, answers, claims_fields
from polynb.reference.policy import Policy, as_rule, on_unknown
from polynb.reference.types import Data, Names, only
from polynb.syntax import tree

UNTYPED = {"effect.labels", *CLAIMS}  # No poly type holds a set, or only says that there are claims.


def policies_in(names: Names) -> list[tree.Policy]:
    """A project with no machine has nothing to gate, and so no bundle."""
    return only(tree.Policy, names.declarations) if any(each.machines for each in names.modules.values()) else []


def bundles(trees: Sequence[tree.Module], modules: Mapping[str, Names]) -> Data:
    scopes: dict[str, list[Described]] = {}
    for names in modules.values():
        for node in policies_in(names):
            scopes.setdefault(node.scope.value, []).append(_policy(node))
    return {
        scope: Described("Bundle", scope=scope, policies=policies, types=_types(Policy(trees, scope), modules))
        for scope, policies in scopes.items()
    }


def _policy(policy: tree.Policy) -> Described:
    def entry(node: tree.Obligation | tree.Recalled | tree.NeverAllow, **more: object) -> Described:
        tags = {"mitigates": plain(node.mitigates), "implements": plain(node.implements)}
        name = f"{policy.name.text}.{node.name.text}"
        return Described(type(node).__name__, name=name, prose=node.prose.value, **tags, **more)

    return Described(
        "Policy",
        name=policy.name.text,
        requires_attribution=policy.requires_attribution,
        obligations=[entry(node, body=_body(node.body)) for node in only(tree.Obligation, policy.entries)],
        recalled=[entry(node) for node in only(tree.Recalled, policy.entries)],
        nevers=[entry(node, condition=LOGIC) for node in only(tree.NeverAllow, policy.entries)],
    )


def _body(node: tree.Rule | tree.Tracker | tree.Always) -> Described:
    if not isinstance(node, tree.Tracker):
        rule = as_rule(node)
        return Described("Rule", when=LOGIC, require=LOGIC, otherwise=rule.otherwise, on_unknown=on_unknown(rule))
    lines = [
        Described("Block", states=plain(line.states), condition=LOGIC, reason=line.reason.value)
        if isinstance(line, tree.Block)
        else Described("Move", states=plain(line.sources or node.states), condition=LOGIC, target=line.target.text)
        for line in node.lines
    ]
    return Described("Tracker", states=plain(node.states), initial=node.initial.text, lines=lines, end=plain(node.end))


def _types(gate: Policy, modules: Mapping[str, Names]) -> Unordered:
    """The type of each fact that a condition reads, if all the declarations that could give it agree."""
    pairs = []
    for key in sorted({key for condition in gate.conditions for key in condition.reads} - UNTYPED):
        first, *others = _candidates(key, modules)
        agreed: Described | Logic = first if all(other == first for other in others) else LOGIC
        pairs.append([key, agreed])
    return Unordered("0", pairs)


def _candidates(key: str, modules: Mapping[str, Names]) -> list[Described]:
    whole, _, part = key.rpartition(".")
    if whole in CLAIMS:
        return [Types(names).of(node) for names, node in claims_fields(modules, part)]
    if machine := re.fullmatch(r'machine\("(.*)\.(.*)"\)', whole):
        names = modules[machine[1]]
        return [Types(names).of(field.type) for field in names.machines[machine[2]].fields if field.name.text == part]
    if decision := re.fullmatch(r'decision\("(.*)"\)', whole):
        kinds = [Types(names).of(node) for names, node in answers(modules, decision[1])]
        return kinds if part == "answer" else [Described("Bool")] if part == "taken" else list(map(_confidence, kinds))
    return [Described("Int" if key in AGES or key in NUMBERS else "String")]


def _confidence(answer: Described) -> Described:
    if answer["is"] != "Record":
        return Described("Conf")
    parts = [Described("Part", name=part["name"], type=Described("Conf")) for part in answer["parts"]]
    return Described("Record", parts=parts)
