"""Which members of a configuration are interchangeable."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from polynb.encoding.together.world import World
from polynb.model import expressions as e
from polynb.model.machines import Liveness, Offer
from polynb.model.plans import member_addresses
from polynb.model.types import Ref, Value
from polynb.model.walk import find, leaves, walk

MOST_UNITS = 255


def interchangeable(world: World) -> list[list[str]]:
    """Classes of declared addresses that can be renamed among themselves, each with what it spawns."""
    configuration = world.configuration
    roots = {actor.address: actor.root for actor in world.actors}
    blocked = {*_named_by_overrides(world), *_told_apart_by_binders(world)}
    blocked |= {
        actor.address
        for sends in world.gated.values()
        for send in sends
        for actor in world.troupes[send.machine].actors
    }
    blocked = {roots[address] for address in blocked}
    named = {roots[address] for address in _named_by_index(world)}
    classes, room = [], MOST_UNITS
    for members in map(member_addresses, configuration.groups):
        free = [address for address in members if address not in named][:room]
        if len(free) > 1 and blocked.isdisjoint(members):
            classes.append(free)
            room -= len(free)
    return classes


def _texts(value: Value) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)


def _named_by_overrides(world: World) -> Iterator[str]:
    for group in world.configuration.groups:
        fields = world.troupes[group.machine].fields.by_name
        for name, value in group.overrides:
            if any(isinstance(leaf, Ref) for leaf, _ in leaves(fields[name].type)):
                yield from (text for text in _texts(value) if text in world.ranks)


def _named_by_index(world: World) -> Iterator[str]:
    for node in walk((world.configuration.inputs, world.configuration.properties)):
        match node:
            case Offer(index=int()):
                yield from (actor.address for actor in world.named(node))
            case e.Member(index=e.Constant(value=index)):
                members = world.members(node.group)
                yield members[min(max(index, 0), len(members) - 1)].address
            case e.Constant():
                if any(isinstance(leaf, Ref) for leaf, _ in leaves(node.type)):
                    yield from (text for text in _texts(node.value) if text in world.ranks)


def _told_apart_by_binders(world: World) -> Iterator[str]:
    """The members of each group whose binder is used as a number, or that is indexed by anything but its own binder."""
    properties = world.configuration.properties
    scopes: list[tuple[str, str, object]] = [
        (each.binder, each.group, each.body) for each in find(properties, e.Quantified)
    ]
    scopes += [(*each.binder[1:], (each.trigger, each.goal)) for each in find(properties, Liveness) if each.binder]
    computed = Counter(
        id(each) for each in find(properties, e.Member) if each.index and not isinstance(each.index, e.Constant)
    )
    groups = set[str]()
    for binder, group, body in scopes:
        own = [member for member in find(body, e.Member) if member == e.Member(group, e.Local(binder))]
        if sum(local.name == binder for local in find(body, e.Local)) > len(own):
            groups.add(group)
        else:
            for member in own:
                del computed[id(member)]
    groups |= {member.group for member in find(properties, e.Member) if id(member) in computed}
    return (actor.address for group in groups for actor in world.members(group))
