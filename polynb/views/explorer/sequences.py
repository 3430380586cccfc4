"""Pairs each message of a witness with the step that sent it and the step that took it."""

import json
from collections import Counter, defaultdict, deque
from collections.abc import Collection, Iterator, Sequence

from msgspec.structs import replace

from polynb.checker.report import Json, Witness
from polynb.views.casting import Casting, Roles
from polynb.views.explorer import saved
from polynb.views.instances import TIMERS, TRANSIT, State, addresses, call_text, transit_lines
from polynb.views.words import clip, value_text, visible

LONGEST_CALL = 120


def lifelines(witness: Witness, roles: Roles, casting: Casting) -> tuple[saved.Lifeline, ...]:
    """The declared instances, each followed by those that it spawns."""
    lines: dict[str, saved.Lifeline] = {}
    for number, state in enumerate([witness.initial, *(step.post for step in witness.trace)]):
        for address in addresses(state):
            machine = roles.get(address)
            line = lines.setdefault(address, saved.Lifeline(address, machine.name if machine else "", number))
            if machine and line.ended is None and casting.has_ended(machine, state[address]):
                lines[address] = replace(line, ended=number)
    order = {address: place for place, address in enumerate(lines)}
    return tuple(sorted(lines.values(), key=lambda line: order.get(line.address.split("/")[0], len(order))))


def messages(witness: Witness, shown: Collection[int]) -> tuple[saved.Message, ...]:
    """Those that a step numbered in `shown` sends. Of equal messages, the first sent is the first taken."""
    found: list[saved.Message] = []
    waiting = defaultdict[str, deque[int]](deque)
    armed: dict[tuple[str | None, str | None], int] = {}
    for number, step in enumerate(witness.trace, 1):
        if step.message and waiting[_key(step.message)]:
            place = waiting[_key(step.message)].popleft()
            found[place] = replace(found[place], taken=number)
        if step.target and (since := armed.pop((step.target, step.timer), None)):
            found.append(saved.Message(step.target, since, number, kind="timer"))
        armed |= {(step.target, intent["key"]): number for intent in step.intents if intent["op"] == "after"}
        kept = Counter(map(_key, step.pre.get(TRANSIT, ()))) - Counter([_key(step.message)])
        for message in step.post.get(TRANSIT, ()):
            kept[key := _key(message)] -= 1
            if kept[key] < 0:
                waiting[key].append(len(found))
                call = clip(call_text(message["action"], message["data"]), LONGEST_CALL)
                found.append(saved.Message(message["to"], number, None, call))
    return tuple(message for message in found if message.sent in shown)


def _key(message: Json) -> str:
    return json.dumps(message, sort_keys=True)


def shown_states(states: Sequence[State]) -> list[dict[str, Json]]:
    """Spelt, and all with the same keys, so that a step saves only what it changes. What is not there is null."""
    shown = [dict(_parts(state)) for state in states]
    names = sorted({name: None for state in shown for name in state}, key=lambda name: name.startswith("("))
    return [{name: state.get(name) for name in names} for state in shown]


def shown_state(state: State) -> dict[str, Json]:
    return dict(_parts(state))


def _parts(state: State) -> Iterator[tuple[str, Json]]:
    for name, value in state.items():
        if name == TRANSIT:
            yield name, [clip(line, LONGEST_CALL).replace(" -> ", " → ") for line in transit_lines(state)]
        elif name == TIMERS:
            timers = ((address, key, timer) for address, own in value.items() for key, timer in own.items())
            yield name, [f"{key}: {call_text(each['action'], each['data'])}@{at}" for at, key, each in timers]
        elif name.startswith("("):
            yield name, [visible(f"{key}: {value_text(part)}") for key, part in value.items()]
        else:
            yield name, saved.spelt(value)
