"""Paths to the outside: the kinds that a scope can propose, and the forbidden regions that their labels reach."""

from collections.abc import Iterator, Mapping, Set
from itertools import combinations

from polynb.reference.effects import read_effect
from polynb.reference.types import Names, only
from polynb.syntax import tree

FLAGS = {
    "read:private": "sensitive", "read:repo": "proprietary", "read:web": "untrusted", "read:store": "untrusted",
    "egress:public": "egress", "egress:external": "egress",
}  # fmt: skip
REGIONS = {
    "credential-egress": {"sensitive", "egress"},
    "source-egress": {"proprietary", "egress"},
    "lethal-trifecta": {"untrusted", "sensitive", "egress"},
}


def requests_of(machine: tree.Machine) -> list[tree.Effect | tree.Decision]:
    """Its effects, then its decisions."""
    return [*only(tree.Effect, machine.members), *only(tree.Decision, machine.members)]


def labels_of(node: tree.Effect | tree.Decision, names: Names) -> list[str]:
    """As written, or those that follow from the source that it uses."""
    if only(tree.RememberLine, node.lines):
        return ["write:store"]
    for retrieval in only(tree.RetrieveLine, node.lines):
        [source] = [each for each in only(tree.Source, names.declarations) if each.name.text == retrieval.source.text]
        [readers] = only(tree.AudienceLine, source.lines)
        private = readers.owned or readers.audience.text != next(iter(names.audience.variants))
        return ["read:private" if private else "read:store"]
    return list(dict.fromkeys(label.text for line in only(tree.LabelsLine, node.lines) for label in line.labels))


def forbidden_paths(modules: Mapping[str, Names], scope: str, gated: Set[str]) -> dict[str, tuple[str, ...]]:
    flags: dict[str, frozenset[str]] = {}
    for kinds, labels in _proposals(modules, scope):
        if gated.isdisjoint(kinds):
            flags[kinds[0]] = flags.get(kinds[0], frozenset()) | {FLAGS[label] for label in labels if label in FLAGS}
    first: dict[frozenset[str], str] = {}  # Of kinds with the same flags, only the first can be in a witness.
    for kind, held in flags.items():
        first.setdefault(held, kind)
    paths = {}
    for region, needed in REGIONS.items():
        choices = (choice for length in range(1, len(needed) + 1) for choice in combinations(first, length))
        if shortest := next((list(choice) for choice in choices if needed <= frozenset().union(*choice)), None):
            way_out = [held for held in shortest if "egress" in held][-1]
            shortest.remove(way_out)
            paths[region] = tuple(first[held] for held in [*shortest, way_out])
    return paths


def _proposals(modules: Mapping[str, Names], scope: str) -> Iterator[tuple[list[str], list[str]]]:
    """The kinds and labels of each effect and decision that meets this scope's gate, in source order.

    A routed decision goes by the kind of its calls, and may be gated by its own too.
    """
    inside = _machines_in(modules, scope)
    for names in modules.values():
        for name, machine in names.machines.items():
            for node in requests_of(machine):
                if names.qualify(name) in inside or scope in map(names.qualify, _used(node, names)):
                    yield _kinds(node), labels_of(node, names)


def _kinds(node: tree.Effect | tree.Decision) -> list[str]:
    if isinstance(node, tree.Effect):
        return [read_effect(node).kind]
    calls = [f"route.{line.route.text}.call" for line in only(tree.RouteLine, node.lines)]
    return [*calls, f"decision.{node.name.text}"]


def _used(node: tree.Effect | tree.Decision | tree.Route, names: Names) -> Iterator[str]:
    """The credential, route and budget that it uses. Each has a scope of its own."""
    for line in node.lines:
        match line:
            case tree.UsesLine(credential=name) | tree.PricesLine(budget=name) | tree.BudgetLine(name):
                yield name.text
            case tree.RouteLine(name):
                yield name.text
                [route] = [each for each in only(tree.Route, names.declarations) if each.name.text == name.text]
                yield from _used(route, names)


def _machines_in(modules: Mapping[str, Names], scope: str) -> list[str]:
    """Those that the source gives this scope, and all that they spawn, conversations included."""
    inside = [f"{scope}.{name}" for name in modules[scope].machines] if scope in modules else []
    for names in modules.values():
        for configuration in only(tree.Configuration, names.declarations):
            lines = only(tree.Instance, configuration.lines)
            inside += [names.qualify(line.machine.text) for line in lines if line.scope and line.scope.value == scope]
    for qualified in inside:
        module, _, name = qualified.rpartition(".")
        for spawn in only(tree.Spawn, tree.walk(modules[module].machines[name])):
            child = modules[module].qualify(spawn.machine.text)
            if child not in inside:
                inside.append(child)
    return inside
