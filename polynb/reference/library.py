"""The machines that a route, a budget and a credential add to their module, filled in from the library's templates."""

from collections.abc import Iterable
from functools import cache
from string import Template

from msgspec.structs import replace

from polynb.reference.channels import LIBRARY, expand
from polynb.reference.types import Names, expect, only
from polynb.syntax import parse, tree

Declaration = tree.Route | tree.Budget | tree.Credential
MACHINES = {tree.Route: "Route", tree.Budget: "Budget", tree.Credential: "Grant"}


def modules_of(trees: Iterable[tree.Module]) -> dict[str, Names]:
    """The names of each module, and of each channel's conversation."""
    modules: dict[str, Names] = {}
    for written in trees:
        for module, channel in expand(written):
            modules[module.name.text] = Names(module, modules, channel)
    return modules


def library_machines(names: Names) -> dict[str, Declaration]:
    """The declarations of a module that add a machine, by that machine's name, such as `x.Route`."""
    nodes = [node for node in names.declarations if isinstance(node, Declaration)]
    return {f"{node.name.text}.{MACHINES[type(node)]}": node for node in nodes}


def find_machine(names: Names, name: str) -> tuple[Names, tree.Machine]:
    """A written machine, or one such as `x.Route`, with the names that it sees."""
    if name in names.machines:
        return names, names.machines[name]
    node = library_machines(names)[name]
    machine = MACHINES[type(node)]
    module = _parsed(Template(_template(machine)).substitute(_parts(node)))
    # It stays apart from the program's modules, since a route, a budget and a channel may all be called `x`.
    title = f"{names.name}.{node.name.text}"
    parts = tuple(tree.Name(part, span=module.span) for part in title.split("."))
    modules: dict[str, Names] = {}
    modules[title] = own = Names(replace(module, name=replace(module.name, parts=parts)), modules)
    return own, own.machines[machine]


def triggers(route: tree.Route) -> list[tree.Trigger]:
    return [trigger for line in only(tree.EscalateLine, route.lines) for trigger in line.triggers]


def thousandths(number: tree.Number) -> int:
    return number.thousandths if isinstance(number, tree.Decimal) else number.value * 1000


def scopes(credential: tree.Credential) -> list[str]:
    written = [scope.text for line in only(tree.ScopesLine, credential.lines) for scope in line.scopes]
    return list(dict.fromkeys(written))


def _parts(node: Declaration) -> dict[str, object]:
    if isinstance(node, tree.Route):
        bounds = [(term.reads, *divmod(thousandths(term.below), 1000)) for term in triggers(node) if term.below]
        return {
            "last": len(only(tree.TierLine, node.lines)) - 1,
            "doubtful": " || ".join(f"{reads} < {whole}.{rest:03}" for reads, whole, rest in bounds) or "false",
            "on_failure": "true" if any(term.reads == "failed" for term in triggers(node)) else "false",
        }
    if isinstance(node, tree.Credential):
        members = [scope.replace(".", "_") for scope in scopes(node)]
        return {"scopes": ", ".join(members), "nothing": ", ".join(f"{member}: false" for member in members)}
    return {}


@cache
def _template(machine: str) -> str:
    return (LIBRARY / f"{machine.lower()}.template").read_text(encoding="utf-8")


def _parsed(text: str) -> tree.Module:
    module: tree.Module = expect(parse(text), tree.Module)
    return module
