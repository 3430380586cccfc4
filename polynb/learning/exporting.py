"""Turns a verified store into traces that hold nothing but the program's own words, and tokens."""

from __future__ import annotations

from functools import cache
from pathlib import Path

from polynb.learning.episodes import Effect, Episode, Header, Machine, Step
from polynb.learning.masking import Masks
from polynb.learning.runs import Emitted, Stretch, Taken, read_runs
from polynb.learning.traces import spooling
from polynb.model.types import Bool, State, Union
from polynb.runtime.build import Running
from polynb.runtime.journal import Builds
from polynb.runtime.store import Store


def export(store: Store, builds: Builds, out: Path) -> Header:
    masks = Masks()
    masking = cache(lambda running: _Masking(running, masks))
    with spooling(out) as spool:

        def take(stretch: Stretch) -> None:
            steps = tuple([masking(taken.running).step(taken) for taken in stretch.steps])
            episode = Episode(masks.of_text(stretch.instance), stretch.machine, stretch.gapped, steps)
            spool.add(episode, more=stretch.more)

        machines, omitted = read_runs(store, builds, take)
        spool.shuffle()
        return spool.publish({name: _outline(running) for name, running in machines.items()}, omitted)


def _effect(emitted: Emitted) -> Effect:
    declared = emitted.declared
    return Effect(declared.kind, declared.labels, declared.risk, emitted.verdict)


def _outline(running: Running) -> Machine:
    fields: dict[str, tuple[str | bool, ...]] = {}
    for field in running.machine.fields:
        if isinstance(field.type, Bool):
            fields[field.name] = (False, True)
        elif isinstance(field.type, Union) and not any(each.payload for each in field.type.constructors):
            fields[field.name] = field.type.names
    return Machine(fields)


class _Masking:
    """Of one machine in one build."""

    def __init__(self, running: Running, masks: Masks) -> None:
        self._of_state = masks.of_places(running.machine.fields)
        self._actions = {
            name: (
                masks.of_places(action.parameters),
                [(each.name, each.check) for each in action.parameters if each.check and not each.check.strict],
            )
            for name, action in running.actions.items()
        }
        self._last: State | None = None
        self._masked: State = {}

    def step(self, taken: Taken) -> Step:
        body = taken.body
        action, data, state = body["action"], body["data"], body["state"]
        of_data, disclosed = self._actions[action]
        pre = self._masked if taken.pre is self._last else self._of_state(taken.pre)
        self._last, self._masked = state, pre if state == taken.pre else self._of_state(state)
        effects = tuple(map(_effect, taken.effects))
        outside = tuple([name for name, check in disclosed if not check.admits(data[name])]) if disclosed else ()
        return Step(
            body["step"], action, body["result"], of_data(data), pre, self._masked, body["reason"], effects, outside
        )
