"""What the environment offers a machine alone: representatives, classes and the input order."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise

from polynb.reference.domains import Domain, Listed, Product, Sum
from polynb.reference.expressions import MIRRORED, attributes, literal
from polynb.reference.semantics import Input, Semantics
from polynb.reference.types import (
    BOOL,
    CONF,
    CONTENT,
    INT,
    ITEMS,
    KEY,
    PRINCIPAL,
    STRING,
    Builtin,
    Map,
    Names,
    Range,
    Record,
    Ref,
    Slot,
    Type,
    Union,
    Value,
    only,
    places,
)
from polynb.syntax import tree

INPUTS_KEPT = 100_000
Comparison = tuple[str, int]


def classes(span: Range, comparisons: Iterable[Comparison]) -> list[tuple[int, int]]:
    """The least and greatest value of each class on which all the comparisons agree, by least value.

    Two values agree when no threshold lies between them and no `==` or `!=` names either.
    """
    thresholds, named = set(), set()
    for sign, number in comparisons:
        if sign in ("==", "!="):
            named.add(number)
        else:
            thresholds.add(number + (sign in ("<=", ">")))
    starts = {span.low, *filter(span.holds, {*thresholds, *named, *(number + 1 for number in named)})}
    ordered = sorted(thresholds)
    found: dict[tuple[int, int | None], tuple[int, int]] = {}
    for start, stop in pairwise([*sorted(starts), span.high + 1]):
        key = (bisect_right(ordered, start), start if start in named else None)
        found[key] = (found[key][0] if key in found else start, stop - 1)
    return list(found.values())


def policy_comparisons(modules: Iterable[Names]) -> Iterator[tuple[str, tuple[str, ...], Comparison]]:
    """Each `decision("d").conf` or `.margin` that a policy compares with a constant: `d`, the part, the comparison."""
    for names in modules:
        for policy in only(tree.Policy, names.declarations):
            constants = {var.name.text: var.value for var in only(tree.Var, policy.entries)}
            for side, sign, other in _comparisons(policy):
                number = literal(_resolved(other, constants), CONF)
                match attributes(side):
                    case tree.Call(tree.Name("decision"), (tree.Argument(_, tree.String(decision)),)), path:
                        if number is not None:
                            yield decision, tuple(path), (sign, number)


def _comparisons(policy: tree.Policy) -> Iterator[tuple[tree.Expr, str, tree.Expr]]:
    """Each comparison, once from either side. An `in` is an `==` for each option."""
    for node in tree.walk(policy):
        written = [(node.left, node.operator, node.right)] if isinstance(node, tree.Compare) else []
        if isinstance(node, tree.In):
            written = [(node.value, "==", option) for option in node.options]
        for left, sign, right in written:
            yield from ((left, sign, right), (right, MIRRORED[sign], left))


def _resolved(node: tree.Expr, constants: Mapping[str, tree.Expr]) -> tree.Expr:
    """What a `var` stands for, through any others."""
    unseen = dict(constants)
    while isinstance(node, tree.Name) and node.text in unseen:
        node = unseen.pop(node.text)
    return node


class Inputs:
    """A machine's inputs, in input order. `representatives` replaces the number of each kind of opaque value.

    In a configuration, `addresses` gives the instances of each machine.
    """

    def __init__(
        self, machine: Semantics, representatives: int | None, addresses: Mapping[str, list[str]] | None = None
    ) -> None:
        self._addresses = addresses
        self._machine, self._usage, self._representatives = machine, machine.expressions.usage, representatives
        self._slots = places(slot.type for slot in machine.fields.values())
        self._widest: Counter[Builtin | Ref] = Counter()
        for action, params in machine.actions.items():
            claims = [machine.claims[action]] if action in machine.claims else []
            self._widest |= places([*(slot.type for slot in params.values()), *claims])
        self._sources = only(tree.Source, machine.names.declarations)
        self._in_policies = list(policy_comparisons(machine.names.modules.values())) if machine.decisions else []
        self._greatest: dict[tuple[str, str], list[int]] = {}
        self.parameters = {
            action: {name: self._parameter(action, name, slot) for name, slot in params.items()}
            for action, params in machine.actions.items()
        }
        self._all = Sum(
            [
                Product([Listed([action]), Product(params), self._claims(action)])
                for action, params in self.parameters.items()
            ]
        )
        self.count = self._all.size
        self.ordinals = {
            action: range(*ends) for action, ends in zip(machine.actions, pairwise(self._all.starts), strict=True)
        }

    def __iter__(self) -> Iterator[Input]:
        return map(Input._make, self._all)

    def at(self, ordinal: int) -> Input:
        if not 0 <= ordinal < self.count:
            raise IndexError(f"{self._machine.name} has no input {ordinal}")
        return Input._make(self._all.at(ordinal))

    def of(self, action: str) -> Iterator[Input]:
        return map(Input._make, self._all.parts[list(self.ordinals).index(action)])

    def ordinal(self, given: Input) -> int | None:
        """None if the input is not offered."""
        return self._all.position(list(given))

    def groups(self, fairness: Iterable[tree.FairSet]) -> list[list[range]]:
        """The fair groups as written, each as the ordinals of its inputs."""
        groups = []
        for written in fairness:
            targets = [member.target for member in written.members]
            spans = [self.ordinals[target.text] for target in only(tree.Name, targets)]
            if len(spans) == 1 and written.members[0].starred:
                groups += [[range(ordinal, ordinal + 1)] for ordinal in spans[0]]
            else:
                groups.append(spans)
        return groups

    def _parameter(self, action: str, name: str, slot: Slot) -> Domain:
        usage, parameter = self._usage, (action, name)
        keys = self._machine.statements.completion_keys.get(action, ())
        if slot.type is STRING and (keys or slot.domain is None):
            return Listed(sorted(keys))
        if slot.domain is not None:
            return Listed(slot.domain)
        span = Range(0, 1000) if slot.type is CONF else slot.type
        if not isinstance(span, Range) or parameter in usage.kept_whole:
            return self._values(slot.type)
        comparisons = list(usage.comparisons[parameter])
        for payload in usage.emitted_as[parameter]:
            comparisons += [("==", value) for value in usage.payloads_tested[payload]]
        for asked in self._machine.decisions.values():
            if asked.ok == action and name in asked.constants:
                comparisons.append(("==", asked.constants[name]))
        for decided, part, comparison in self._in_policies if slot.type is CONF else ():
            decision = self._machine.decisions.get(decided)
            if decision and decision.ok == action and decision.reply.get(name) == part:
                comparisons.append(comparison)
        found = classes(span, comparisons)
        self._greatest[parameter] = [greatest for least, greatest in found if greatest != least]
        return Listed([least for least, _ in found])

    def _claims(self, action: str) -> Domain:
        if action not in self._machine.claims:
            return Listed([None])
        fields, read = self._machine.claims[action].fields, self._usage.claims_read
        flows = self._sources and any(kind is self._machine.names.audience for kind in fields.values())
        unread = [] if flows or (action, None) in read else [name for name in fields if (action, name) not in read]
        if channel := self._machine.names.channel:
            unread = [name for name in unread if name != channel.principal]
        return Product(
            {
                name: Listed(["p1"]) if kind is PRINCIPAL and name in unread else self._values(kind)
                for name, kind in fields.items()
            }
        )

    def _values(self, kind: Type) -> Domain:
        match kind:
            case Range(low, high):
                return Listed(range(low, high + 1))
            case Record(fields):
                return Product({name: self._values(slot) for name, slot in fields.items()})
            case Union(variants):
                return Sum([self._variant(name, slots) for name, slots in variants.items()])
            case Map(Range()):
                return Product([self._values(kind.value)] * len(kind.keys))
            case Map():
                return Product(dict.fromkeys(kind.keys, self._values(kind.value)))
            case Ref(machine) if self._addresses is not None:
                return Listed([None, *self._addresses.get(machine, ())])
            case Ref(machine):
                own = ["self"] if machine == self._machine.name else []
                spawned = [f"self/{key}" for key in sorted(set(self._machine.statements.detached_keys[machine]))]
                return Listed([None, *self._named(kind, f"{machine.rpartition('.')[2]}#"), *own, *spawned])
        return self._builtin(kind)

    def _variant(self, name: str, slots: dict[str, Type]) -> Domain:
        payload = {field: self._values(slot) for field, slot in slots.items()}
        return Product({"$": Listed([name]), **payload}) if slots else Listed([name])

    def _builtin(self, kind: Builtin) -> Domain:
        if kind is BOOL:
            return Listed([False, True])
        if kind is PRINCIPAL:
            return Listed(self._named(kind, "p"))
        if kind in (CONTENT, KEY):
            return Listed([None, *self._named(kind, kind.name[0].lower())])
        if kind is not ITEMS:
            return Listed(range(1001))
        counts = Listed(range(self._machine.expressions.item_limit() + 1))
        if self._slots[ITEMS] or self._usage.compares_items:
            return Sum([Listed([None]), Product({"name": Listed(self._named(kind, "i")), "count": counts})])
        return Product({"count": counts})

    def _named(self, kind: Builtin | Ref, prefix: str) -> list[str]:
        """The representatives of an opaque or address type."""
        slots, widest = self._slots[kind], self._widest[kind]
        count = slots + widest if isinstance(kind, Ref) else max(2, slots + max(1, widest))
        if kind is PRINCIPAL:
            count += any(line.owned for source in self._sources for line in only(tree.AudienceLine, source.lines))
        if self._representatives is not None:
            count = self._representatives
        return [f"{prefix}{number}" for number in range(1, count + 1)]

    def probes(self) -> list[Input]:
        """Inputs that are never offered, on which a lowered machine must still agree."""
        found = []
        for action, ordinals in self.ordinals.items():
            if not ordinals:
                continue
            first, last = self.at(ordinals[0]), self.at(ordinals[-1])
            if first.claims is not None:
                name, kind = next(iter(self._machine.claims[action].fields.items()))
                wrong = kind.high + 1 if isinstance(kind, Range) else -1
                found += [first._replace(claims=None), first._replace(claims=first.claims | {name: wrong})]
            for name, slot in self._machine.actions[action].items():
                for value in _refused(slot) or self._greatest.get((action, name), []):
                    # The first input is often rejected for another parameter's sake, so the last is varied too.
                    pair = [base._replace(data=base.data | {name: value}) for base in (first, last)]
                    found += pair[:1] if pair[0] == pair[1] else pair
        return found


def _refused(slot: Slot) -> list[Value]:
    """One value that is of the parameter's type and outside its strict domain, if there is any."""
    domain = slot.domain
    if domain is None or not slot.strict:
        return []
    candidates: list[Value] = [False, True]
    if slot.type is STRING:
        candidates = [max(domain, key=len) + "?"]
    elif isinstance(slot.type, Union):
        candidates = [name for name, payload in slot.type.variants.items() if not payload]
    elif slot.type is INT or isinstance(slot.type, Range):
        ends = (domain[0], domain[-1]) if isinstance(domain, range) else domain
        candidates = [end + step for step in (1, -1) for end in ends if abs(end + step) < 2**53]
    return [value for value in candidates if slot.type.holds(value) and value not in domain][:1]
