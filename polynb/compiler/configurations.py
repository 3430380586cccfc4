"""Lowers configurations: instances, their inputs, bounds and properties."""

from collections.abc import Sequence
from typing import TypeVar

from polynb.compiler.expressions.groups import Group as NamedGroup
from polynb.compiler.expressions.instances import InstanceExpressions, Overrides
from polynb.compiler.limits import MOST_SLOTS
from polynb.compiler.names import find_machine
from polynb.compiler.properties import lower_liveness, lower_safety
from polynb.compiler.scopes import MachineScope, ModuleScope
from polynb.compiler.spawning import spawned_by
from polynb.compiler.spelling import quote
from polynb.compiler.types import INVALID, slot_count
from polynb.diagnostics import Code
from polynb.model.machines import Liveness, Offer, Safety
from polynb.model.modules import Configuration, Group
from polynb.model.types import Range, Value
from polynb.syntax import tree

Line = TypeVar("Line", bound=tree.Node)


def lower_configurations(module: ModuleScope) -> tuple[Configuration, ...]:
    written = module.report.unique("the configuration", module.declared(tree.Configuration), lambda each: each.name)
    return tuple(_ConfigurationScope(module, each).lower() for each in written.values())


class _ConfigurationScope:
    def __init__(self, module: ModuleScope, written: tree.Configuration) -> None:
        self.module = module
        self.report = module.report
        self.written = written
        self.node = self.report.node(f"configuration/{written.name.text}", written)
        self.bounds = self._only(tree.Bounds, "bounds")
        self.instances = self.report.unique("the instance", self._lines(tree.Instance), lambda each: each.name)
        self.groups = {name: self._declared_group(each) for name, each in self.instances.items()}
        self.declared_count = sum(each.count.value if each.count else 1 for each in self.instances.values())
        self.spawned = spawned_by(group.machine for group in self.groups.values() if group.machine)
        most = self.bounds.instances.value if self.bounds and self.bounds.instances else 1
        for machine in self.spawned:
            self._add_spawned_group(machine, Range(0, max(most - 1, 0)))

    def lower(self) -> Configuration:
        self._check_bounds()
        self._check_size()
        inputs = self._only(tree.Inputs, "inputs")
        offers = [self._offer(each) for each in (inputs.inputs if inputs else ())]
        written = [line for line in self.written.lines if isinstance(line, tree.Property)]
        self.report.unique("the property", written, lambda each: each.name)
        properties = [self._property(each) for each in written]
        return Configuration(
            name=self.written.name.text,
            groups=tuple(self._group(name, each) for name, each in self.instances.items()),
            inputs=tuple(offer for offer in offers if offer),
            transit=self.bounds.transit.value if self.bounds else 0,
            node=self.node,
            instances=self.bounds.instances.value if self.bounds and self.bounds.instances else None,
            properties=tuple(each for each in properties if each),
        )

    def _lines(self, kind: type[Line]) -> list[Line]:
        return [line for line in self.written.lines if isinstance(line, kind)]

    def _only(self, kind: type[Line], word: str) -> Line | None:
        lines = self._lines(kind)
        for extra in lines[1:]:
            hint = f"the first is on line {lines[0].span.line}"
            self.report.error(Code.DUPLICATE_DECLARATION, extra, f"a configuration has only one `{word}`", hint)
        return lines[0] if lines else None

    def _declared_group(self, instance: tree.Instance) -> NamedGroup:
        machine = find_machine(self.module, instance.machine, self.report)
        if machine is not None and machine.has_attached_children:
            message = f"`{machine.name}` has attached children, so it cannot join a configuration"
            self.report.error(Code.NOT_IN_MILESTONE, instance.machine, message)
        if instance.count is not None and instance.count.value < 1:
            self.report.mismatch(instance.count, "a group has at least one instance")
            machine = None
        indices = Range(0, max(instance.count.value - 1, 0)) if instance.count else None
        return NamedGroup(instance.name.text, machine, indices)

    def _add_spawned_group(self, machine: MachineScope, indices: Range) -> None:
        name = machine.name
        holder = self.groups.setdefault(name, NamedGroup(name, machine, indices)).machine
        if name in self.instances:
            message = f"`{name}` is already the group of the spawned instances of `{name}`"
            hint = "give the declared one another name"
            self.report.error(Code.DUPLICATE_DECLARATION, self.instances[name].name, message, hint, name)
        elif holder is not None and holder is not machine:
            message = f"`{holder.qualified}` and `{machine.qualified}` are both spawned here, as the group `{name}`"
            self.report.error(Code.DUPLICATE_DECLARATION, self.written.name, message, "rename one machine", name)

    def _check_size(self) -> None:
        slots = 0
        for name, instance in self.instances.items():
            machine = self.groups[name].machine
            each = sum(slot_count(field.type) for field in machine.fields.values()) if machine else 0
            slots += max(each, 1) * (instance.count.value if instance.count else 1)
            if slots > MOST_SLOTS:
                message = f"with `{name}` the instances have {slots:,} slots, but a configuration has at most"
                self.report.error(Code.LIMIT_EXCEEDED, instance, f"{message} {MOST_SLOTS:,}", subject=name)
                return

    def _check_bounds(self) -> None:
        name = self.written.name
        if self.bounds is None:
            example = (
                f"bounds {{ transit 2, instances {self.declared_count + 1} }}"
                if self.spawned
                else "bounds { transit 2 }"
            )
            message = f"`{name.text}` has no `bounds`, so its search might never end"
            self.report.error(Code.CONFIGURATION_WITHOUT_BOUNDS, name, message, f"add `{example}`", name.text)
        elif self.spawned and self.bounds.instances is None:
            message = f"`{self.spawned[0].name}` is spawned in `{name.text}`, so its bounds need `instances`"
            hint = f"`instances {self.declared_count + 1}` leaves room for one more than are declared"
            self.report.error(Code.CONFIGURATION_WITHOUT_BOUNDS, self.bounds, message, hint, name.text)
        for machine in self.spawned:
            if machine.has_attached_children:
                message = (
                    f"`{machine.name}` is spawned here, but has attached children and so cannot join a configuration"
                )
                self.report.error(Code.NOT_IN_MILESTONE, name, message)

    def _group(self, name: str, instance: tree.Instance) -> Group:
        machine = self.groups[name].machine
        return Group(
            name=name,
            machine=machine.qualified if machine else "",
            scope=instance.scope.value if instance.scope else machine.module.name if machine else "",
            node=self.report.node(f"{self.node}/instance/{name}", instance),
            size=instance.count.value if instance.count else None,
            overrides=self._overrides(machine, instance.overrides) if machine else (),
        )

    def _overrides(self, machine: MachineScope, written: Sequence[tree.Named]) -> tuple[tuple[str, Value], ...]:
        context = Overrides(self.module, self.groups, self.groups.keys() - self.instances.keys())
        overrides = []
        for name, each in self.report.unique("the override of", written, lambda each: each.name).items():
            field = machine.fields.get(name)
            if field is None:
                self.report.unknown(each.name, f"`{machine.name}` has no field `{name}`", machine.fields)
                continue
            value = context.constant(each.value, field.type)
            if value.type is not INVALID and field.check is not None and not field.check.admits(value.value):
                self.report.mismatch(each.value, f"{quote(each.value)} lies outside the `check` domain of `{name}`")
            overrides.append((name, value.value))
        return tuple(overrides)

    def _offer(self, written: tree.Input, *, each_input: bool = False) -> Offer | None:
        name = written.instance.text
        group = self.groups.get(name)
        if group is None:
            if all(each.machine for each in self.groups.values()):
                self.report.unknown(
                    written.instance, f"this configuration has no instance or group `{name}`", self.groups
                )
            return None
        if group.machine is None or group.machine.action(written.action, self.report) is None:
            return None
        index = written.index.value if isinstance(written.index, tree.Int) else None
        if group.indices is None and written.index is not None:
            self.report.mismatch(written.index, f"there is only one `{name}`, so it takes no index")
        elif name not in self.instances and index is not None:
            message = f"the members of `{name}` are spawned, so they have no fixed numbers"
            self.report.mismatch(written.index or written, message, f"write `{name}[*].{written.action.text}`")
        elif group.indices is not None and index is not None and index > group.indices.high:
            self.report.mismatch(written, f"the members of `{name}` are `0..{group.indices.high}`")
        return Offer(written.action.text, name, index, each_input)

    def _fair(self, one: tree.FairOne) -> Offer | None:
        if isinstance(one.target, tree.Name):
            owners = [each for each in self.groups.values() if each.machine and one.target.text in each.machine.actions]
            instance = owners[0].name + ("[*]" if owners[0].indices else "") if owners else "instance"
            message = "a configuration names each fair action with its instance"
            self.report.mismatch(one.target, message, f"write `{instance}.{one.target.text}`")
            return None
        offer = self._offer(one.target, each_input=one.starred)
        machine = self.groups[one.target.instance.text].machine if offer else None
        if offer is None or machine is None:
            return None
        listed = any(
            (each.instance.text, each.action.text) == (offer.group, offer.action)
            for inputs in self._lines(tree.Inputs)
            for each in inputs.inputs
        )
        if not listed and not any(timer.invocation.action.text == offer.action for timer in machine.timers):
            message = f"`{offer.group}.{offer.action}` is neither an input nor a timer's action, so it cannot be fair"
            self.report.mismatch(one.target, message, "messages are delivered fairly without being listed")
        return offer

    def _property(self, written: tree.Property) -> Safety | Liveness | None:
        node = self.report.node(f"{self.node}/property/{written.name.text}", written)
        context = InstanceExpressions(self.module, self.groups, self.groups.keys() - self.instances.keys())
        if isinstance(written, tree.Invariant):
            return lower_safety(context, "invariant", written.name.text, written.condition, node)
        if isinstance(written, tree.Liveness):
            return lower_liveness(context, written, node, self._fair)
        self.report.mismatch(
            written.name,
            "a configuration's properties are `invariant` and `liveness`",
            "move this one into its machine",
        )
        return None
