"""The gate of one scope, read straight from its policies' source."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from polynb.reference.facts import AGES, Conditions, ProgramNames
from polynb.reference.library import modules_of
from polynb.reference.policy_paths import forbidden_paths
from polynb.reference.policy_values import Condition, Truth
from polynb.reference.types import Data, only
from polynb.syntax import tree

Trackers = Mapping[str, str]  # Each tracker's state, by `<policy>.<obligation>`.
Verdict = tuple[str, str | None]  # With its reason.
WEIGHT = {"allow": 0, "escalate": 1, "deny": 2}


class Ruling(NamedTuple):
    verdict: str
    reason: str | None
    warnings: tuple[str, ...]
    trackers: dict[str, str]


class Said(NamedTuple):
    """What one obligation makes of a proposal. `state` is a tracker's next one, should the proposal be allowed."""

    outcome: str | None = None
    reason: str | None = None
    state: str | None = None


class Rule:
    """A rule or an invariant."""

    def __init__(self, name: str, node: tree.Rule, compiler: Conditions) -> None:
        self.name = name
        self.conditions = [compiler.condition(part) for part in (node.when, node.require) if part is not None]
        stale = any(condition.reads & AGES for condition in self.conditions)
        self._otherwise, self._on_unknown = (
            Said() if word == "skip" else Said(word, "stale-claims" if stale and word == "deny" else name)
            for word in (node.otherwise, on_unknown(node))
        )

    def says(self, truths: Sequence[Truth], state: str | None = None) -> Said:
        applies = truths[0] if len(truths) == 2 else True
        if applies is None:
            return self._on_unknown
        return self._otherwise if applies and not truths[-1] else Said()


class Tracker:
    def __init__(self, name: str, node: tree.Tracker, compiler: Conditions) -> None:
        self.name = name
        self.conditions = [compiler.condition(line.condition) for line in node.lines]
        self._blocks: dict[str | None, list[tuple[int, str]]] = {state.text: [] for state in node.states}
        self._moves: dict[str | None, list[tuple[int, str]]] = {state.text: [] for state in node.states}
        for place, line in enumerate(node.lines):
            if isinstance(line, tree.Block):
                for state in line.states:
                    self._blocks[state.text].append((place, line.reason.value))
            else:
                for state in line.sources or node.states:
                    self._moves[state.text].append((place, line.target.text))

    def says(self, truths: Sequence[Truth], state: str | None) -> Said:
        after = next((target for place, target in self._moves[state] if truths[place]), state)
        reason = next((reason for place, reason in self._blocks[state] if truths[place] is not False), None)
        return Said(None if reason is None else "deny", reason, after)


class Policy:
    """All the policies of `scope`, acting together. Facts are a flat dict, in which an absent key is unknown.

    `conditions` holds every condition in source order, and `claims` those of the `never` entries.
    """

    def __init__(self, trees: Iterable[tree.Module], scope: str) -> None:
        written = list(trees)
        self.scope = scope
        self.obligations: list[Rule | Tracker] = []
        self.claims: dict[str, Condition] = {}
        self.conditions: list[Condition] = []
        self.initial: dict[str, str] = {}
        self._modules = modules_of(written)
        self._policies: list[tree.Policy] = []
        self._places: list[slice] = []  # Of each obligation's conditions.
        for module in written:
            for policy in only(tree.Policy, module.declarations):
                if policy.scope.value == scope:
                    self._read(policy, Conditions(ProgramNames(module, self._modules), policy))
        self.requires_attribution = any(policy.requires_attribution for policy in self._policies)
        self.gated = frozenset(kind for duty in self.obligations for each in duty.conditions for kind in each.kinds)
        self.reads = frozenset(key for condition in self.conditions for key in condition.reads)
        if self.requires_attribution:
            self.reads |= {"effect.class", "lineage.origin"}

    def decide(self, facts: Data, trackers: Trackers, approved: bool) -> Ruling:
        truths = [condition.truth(facts) for condition in self.conditions]
        return self.combine(truths, self.unattributed(facts), trackers, approved)

    def unattributed(self, facts: Data) -> bool:
        risky = facts.get("effect.class") in ("compensable", "irreversible")
        return self.requires_attribution and risky and not facts.get("lineage.origin")

    def combine(self, truths: Sequence[Truth], unattributed: bool, trackers: Trackers, approved: bool) -> Ruling:
        """The ruling, given the truth of each of `conditions`."""
        winning: Verdict = ("deny", "unattributed") if unattributed else ("allow", None)
        warnings, moved = [], {}
        for obligation, place in zip(self.obligations, self._places, strict=True):
            outcome, reason, state = obligation.says(truths[place], trackers.get(obligation.name))
            if outcome == "warn":
                warnings.append(obligation.name)
            elif outcome is not None:
                winning = self.prevailing(winning, (outcome, reason))
            if state is not None:
                moved[obligation.name] = state
        if winning[0] == "allow" or (winning[0] == "escalate" and approved):
            return Ruling("allow", None, tuple(warnings), moved)
        return Ruling(*winning, tuple(warnings), dict(trackers))

    @staticmethod
    def prevailing(earlier: Verdict, later: Verdict) -> Verdict:
        return later if WEIGHT[later[0]] > WEIGHT[earlier[0]] else earlier

    def nevers(self, facts: Data) -> dict[str, Truth]:
        return {name: condition.truth(facts) for name, condition in self.claims.items()}

    def regions(self) -> dict[str, tuple[str, ...]]:
        """For each forbidden region that the ungated kinds reach, a shortest list of such kinds."""
        return forbidden_paths(self._modules, self.scope, self.gated) if self._policies else {}

    def _read(self, policy: tree.Policy, compiler: Conditions) -> None:
        self._policies.append(policy)
        for entry in policy.entries:
            name = f"{policy.name.text}.{entry.name.text}"
            match entry:
                case tree.NeverAllow():
                    self.claims[name] = compiler.condition(entry.condition)
                    self.conditions.append(self.claims[name])
                case tree.Obligation(body=tree.Tracker() as tracker):
                    self.initial[name] = tracker.initial.text
                    self._add(Tracker(name, tracker, compiler))
                case tree.Obligation(body=tree.Rule() | tree.Always() as rule):
                    self._add(Rule(name, as_rule(rule), compiler))

    def _add(self, obligation: Rule | Tracker) -> None:
        first = len(self.conditions)
        self.obligations.append(obligation)
        self.conditions += obligation.conditions
        self._places.append(slice(first, len(self.conditions)))


def as_rule(node: tree.Rule | tree.Always) -> tree.Rule:
    return node if isinstance(node, tree.Rule) else tree.Rule(None, node.condition, "deny", None, span=node.span)


def on_unknown(rule: tree.Rule) -> str:
    return rule.on_unknown or ("warn" if rule.otherwise == "warn" else "escalate")
