"""What a configuration holds, whether it is declared or a channel's."""

from math import inf
from typing import NamedTuple

from msgspec import Struct

from polynb.reference.expressions import CONSTANTS, Expressions, Frame, fixed
from polynb.reference.instances import Machines
from polynb.reference.overview import Group
from polynb.reference.semantics import Semantics
from polynb.reference.types import Channel, Data, Map, Names, Range, Ref, expect, only, places
from polynb.syntax import tree


class Declared(NamedTuple):
    machine: Semantics
    fields: Data
    scope: str


class Entry(NamedTuple):
    """An action of one member of a group, or of each if `member` is None."""

    group: str
    member: int | None
    action: str


class Layout(Struct, frozen=True):
    """`live` holds the conversations that get inputs. `app` is the application, in a channel's configuration only."""

    names: Names
    declared: dict[str, Declared]  # By address.
    groups: dict[str, Group]
    inputs: list[Entry]
    live: frozenset[str]
    transit: int
    instances: float
    properties: tuple[tree.LineOfConfiguration, ...] = ()
    app: Semantics | None = None


def entry(node: tree.Input) -> Entry:
    return Entry(node.instance.text, node.index.value if isinstance(node.index, tree.Int) else None, node.action.text)


def channels_of(machine: Semantics) -> list[Channel]:
    channels = [names.channel for names in machine.names.modules.values() if names.channel]
    return [channel for channel in channels if channel.application == machine.name]


def channel_layout(names: Names, name: str, machines: Machines) -> Layout:
    live = [expect(names.modules[f"{names.name}.{part}"].channel, Channel) for part in name.split("+")]
    app = machines[live[0].application]
    count = len(channels_of(app))
    most = [expect(machines[channel.conversation].fields["pending"].type, Range).high for channel in live]
    return Layout(
        names,
        {"app": Declared(app, app.initial, names.name)},
        {"app": Group(app, [(0, "app")], indexed=False)},
        [Entry("app", None, channel.starts) for channel in live],
        frozenset(channel.conversation for channel in live),
        transit=sum(most) if len(live) > 1 else most[0] + count - 1,
        instances=1 + count,
        app=app,
    )


def held_by(names: Names, node: tree.Configuration, machines: Machines) -> list[str]:
    """The machines of the declared instances, then all that they can spawn."""
    held = list(dict.fromkeys(names.qualify(line.machine.text) for line in only(tree.Instance, node.lines)))
    for qualified in held:
        held += [name for name in machines[qualified].statements.detached_keys if name not in held]
    return held


def declared_layout(names: Names, node: tree.Configuration, machines: Machines) -> Layout:
    lines, groups = only(tree.Instance, node.lines), {}
    for line in lines:
        name = line.name.text
        members = [(index, f"{name}[{index}]") for index in range(line.count.value)] if line.count else [(0, name)]
        groups[name] = Group(machines[names.qualify(line.machine.text)], members, indexed=line.count is not None)
    declared: dict[str, Declared] = {}
    for line in lines:
        machine, addresses = groups[line.name.text].machine, _addresses(groups[line.name.text])
        fields = machine.initial | _overrides(line, groups, names)
        scope = line.scope.value if line.scope else machine.names.name
        declared |= dict.fromkeys(addresses, Declared(machine, fields, scope))

    held = held_by(names, node, machines)
    for qualified in held:
        for spawned in list(machines[qualified].statements.detached_keys):
            groups.setdefault(spawned.rpartition(".")[2], Group(machines[spawned], None))
    [bounds] = only(tree.Bounds, node.lines)
    conversations = sum(len(channels_of(instance.machine)) for instance in declared.values())
    instances = bounds.instances.value if bounds.instances else len(declared) if conversations else inf
    return Layout(
        names,
        declared,
        groups,
        [entry(written) for line in only(tree.Inputs, node.lines) for written in line.inputs],
        frozenset(qualified for qualified in held if machines[qualified].names.channel),
        bounds.transit.value,
        instances + conversations,
        node.lines,
    )


def _addresses(group: Group) -> list[str]:
    return [address for _, address in group.members or ()]


def _overrides(line: tree.Instance, groups: dict[str, Group], names: Names) -> Data:
    """Where a field holds addresses, an instance's name is a constant."""
    with_instances = CONSTANTS
    for name, group in groups.items():
        addresses, ref = _addresses(group), Ref(group.machine.name)
        value = fixed(addresses, Map(Range(0, len(addresses) - 1), ref)) if group.indexed else fixed(name, ref)
        with_instances = with_instances.bind(name, value)
    expressions, fields = Expressions(names, None), {}
    for override in line.overrides:
        kind = groups[line.name.text].machine.fields[override.name.text].type
        scope = with_instances if only(Ref, places([kind])) else CONSTANTS
        fields[override.name.text] = expressions.compile(override.value, scope, kind).run(Frame({}))
    return fields
