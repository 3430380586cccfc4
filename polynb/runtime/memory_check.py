"""The memory check: what an intent carries is there, may be read by whoever receives it, and is fresh."""

from __future__ import annotations

from collections.abc import Iterator
from functools import reduce

from polynb.model.flow import classes_of, source_of
from polynb.model.gate import Stance, prevailing
from polynb.model.types import Items, Value
from polynb.runtime import content, readers
from polynb.runtime.kernel import Kernel
from polynb.runtime.outcomes import Concluding
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Work
from polynb.runtime.sources.declared import sources_of


def check(kernel: Kernel, work: Work, intent: Intent) -> Stance:
    concluding, connection = Concluding(kernel.steps, work, intent), work.connection
    effect = concluding.effect
    if effect.one and len(content.read_items(connection, intent.data[effect.one])) != 1:
        return Stance("deny", "items-count")
    if not content.all_present(connection, effect.parameters, intent.data) or not _may_be_read(concluding):
        return Stance("deny", "audience")
    sets = [value for type_, value in content.carried(effect.parameters, intent.data) if isinstance(type_, Items)]
    items = [item for each in sets for item in content.read_items(connection, each)]
    return reduce(prevailing, _staleness(kernel, items, work.now), Stance())


def _may_be_read(concluding: Concluding) -> bool:
    steps, work, intent = concluding
    effect, running, model = concluding.effect, concluding.running, steps.build.model
    shows_items = intent.op == "decide" or effect.to or effect.audience or "egress:public" in effect.labels
    names = [
        value["name"] if isinstance(type_, Items) else value
        for type_, value in content.carried(effect.parameters, intent.data)
        if shows_items or not isinstance(type_, Items)
    ]
    taints = [content.taint_of(work.connection, name) for name in names]
    if not taints or effect.retrieves:
        return True
    classes = classes_of(model, running.machine)
    if intent.op == "decide":
        highest = readers.rank_named(effect.audience, classes) if effect.audience else len(classes)
        return all(taint and taint.rank_among(classes) <= highest for taint in taints)
    if effect.remembers and (source := source_of(model, running.machine, effect)):
        receiving = readers.of_memory(source, intent.data[effect.remembers.about], classes)
    else:
        receiving = [readers.recipient(work, intent, running, effect, classes)]
    return all(taint and reader.may_read(taint, classes) for taint in taints for reader in receiving)


def _staleness(kernel: Kernel, items: list[Value], now: int) -> Iterator[Stance]:
    sources = sources_of(kernel.build.model) if items else {}
    for item in items:
        source = sources.get(name) if isinstance(name := content.part_of(item, "source"), str) else None
        if source and source.freshness_ms is not None:
            if type(as_of := item.get("as_of")) is not int:
                yield Stance("deny", "stale-items")
            elif now - as_of > source.freshness_ms:
                yield Stance(source.stale, "stale-items")
