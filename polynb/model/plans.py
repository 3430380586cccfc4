"""What a configuration holds, declared or made for a channel: its bounds, and each instance that it could have."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from polynb.model.expressions import ChildAddress
from polynb.model.machines import Machine, Offer
from polynb.model.modules import Channel, Configuration, Group, Model, Module
from polynb.model.statements import Spawn
from polynb.model.types import Range, State
from polynb.model.walk import find

MOST_ACTORS = 4096
MOST_STATES_OF_JOINED_CHANNELS = 10_000


class TooLarge(Exception):
    """The message says what there is too much of."""


class Plan(NamedTuple):
    configuration: Configuration
    live: tuple[Channel, ...]  # those whose conversations get inputs
    for_channel: bool = False
    max_states: int | None = None


class Actor(NamedTuple):
    """An instance that is declared, or that could be spawned."""

    address: str
    machine: str
    group: str
    scope: str
    initial: State
    root: str  # the declared instance that it is, or descends from

    @property
    def declared(self) -> bool:
        return self.address == self.root


def title(model: Model, machine: Machine) -> str:
    """A machine's name in reports."""
    channel = model.module(machine.module).expands
    return f"{channel.name}.{machine.name}" if channel else machine.name


def machines_of(model: Model, module: Module) -> list[Machine]:
    """Those that it writes, and then those that the library gives it."""
    return [*module.machines, *(model.machines[channel.conversation] for channel in module.channels), *module.library]


def channels_of(model: Model, application: str | None = None) -> list[Channel]:
    return [each for module in model.modules for each in module.channels if application in (None, each.application)]


def plans(model: Model, module: Module) -> Iterator[Plan]:
    for configuration in module.configurations:
        groups = configuration.groups
        conversations = sum((each.size or 1) * len(channels_of(model, each.machine)) for each in groups)
        if conversations:
            given = (
                sum(each.size or 1 for each in groups) if configuration.instances is None else configuration.instances
            )
            configuration = replace(configuration, instances=given + conversations)
        yield Plan(configuration, tuple(channels_of(model)))
    for channel in module.channels:
        others = len(channels_of(model, channel.application)) - 1
        plan = _for_channels(model, (channel,), _most_pending(model, channel) + others, None)
        if any(each.name == channel.name for each in module.configurations):
            plan = plan._replace(configuration=replace(plan.configuration, name=f"channel {channel.name}"))
        yield plan
    for application in dict.fromkeys(channel.application for channel in module.channels):
        channels = tuple(channels_of(model, application))
        if any(_answers_elsewhere(model, channel, channels) for channel in channels):
            transit = sum(_most_pending(model, channel) for channel in channels)
            yield _for_channels(model, channels, transit, MOST_STATES_OF_JOINED_CHANNELS)


def _for_channels(model: Model, channels: tuple[Channel, ...], transit: int, max_states: int | None) -> Plan:
    application, node = channels[0].application, channels[0].node
    configuration = Configuration(
        "+".join(channel.name for channel in channels),
        (Group("app", application, model.machines[application].module, node),),
        tuple(Offer(channel.starts, "app") for channel in channels),
        transit,
        node,
        1 + len(channels_of(model, application)),
    )
    return Plan(configuration, channels, True, max_states)


def _most_pending(model: Model, channel: Channel) -> int:
    pending = next(field.type for field in model.machines[channel.conversation].fields if field.name == "pending")
    assert isinstance(pending, Range)
    return pending.high


def _answers_elsewhere(model: Model, channel: Channel, channels: tuple[Channel, ...]) -> bool:
    handler = model.machines[channel.application].action(channel.message).handler
    others = {other.conversation for other in channels} - {channel.conversation}
    return any(address.machine in others for address in find(handler, ChildAddress))


def member_addresses(group: Group) -> list[str]:
    return [group.name] if group.size is None else [f"{group.name}[{index}]" for index in range(group.size)]


def cast(model: Model, configuration: Configuration) -> list[Actor]:
    """The declared instances, then by address each that a spawn could name, even one that the bound then cuts."""
    machines = model.machines
    if sum(group.size or 1 for group in configuration.groups) > MOST_ACTORS:
        raise TooLarge(f"it has more than {MOST_ACTORS:,} instances")
    declared = [
        Actor(address, group.machine, group.name, group.scope, initial, address)
        for group in configuration.groups
        for initial in [machines[group.machine].initial | dict(group.overrides)]
        for address in member_addresses(group)
    ]
    children = {
        name: {key: spawn.machine for spawn in find(machine.actions, Spawn) if spawn.detached for key in spawn.tag.keys}
        for name, machine in machines.items()
    }
    groups = {name: title(model, machine) for name, machine in machines.items()}
    spawned, generation = list[Actor](), declared
    for _ in range(max((configuration.instances or 0) - len(declared), 0) + 1):
        generation = [
            Actor(f"{parent.address}/{key}", name, groups[name], parent.scope, machines[name].initial, parent.root)
            for parent in generation
            for key, name in children[parent.machine].items()
        ]
        spawned += generation
        if len(declared) + len(spawned) > MOST_ACTORS:
            raise TooLarge(f"its spawns can name more than {MOST_ACTORS:,} addresses within its bound on instances")
        if not generation:
            break
    return declared + sorted(spawned, key=lambda actor: actor.address)
