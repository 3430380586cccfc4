"""How the states and steps of several instances are spelt."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby

from polynb.checker.report import Delivery, Json, Step, Witness
from polynb.views.explorer.changes import changes, path_text
from polynb.views.words import input_text, intent_text, value_text, visible

TRANSIT = "(transit)"
TIMERS = "(timers)"
State = Mapping[str, Json]

_MEMBER = re.compile(r"(.*)\[(\d+)\]")
_VERDICTS = {"deny": "the gate denies it", "escalate": "the gate escalates it"}


def is_of_instances(witness: Witness) -> bool:
    """Whether its states map addresses to instances, and not fields to values."""
    return TRANSIT in witness.initial or any(step.target for step in witness.trace)


def addresses(state: State) -> list[str]:
    return [name for name in state if not name.startswith("(")]


def call_text(action: str, data: State, claims: State | None = None) -> str:
    return input_text(action, data, claims) if data or claims else action


def move_text(via: str, call: str, target: str | None) -> str:
    """`input Go@boss` or `deliver Done(1) -> boss`. A step of one machine is its call alone."""
    if target is None:
        return call
    return visible(f"{via} {call}{'@' if via in ('input', 'outcome', 'timer') else ' -> '}{target}")


def edge_text(via: str, call: str, target: str | None) -> str:
    """The shorter form that a graph's arrows have."""
    return call if target is None else f"{f'{via} ' if via in _VERDICTS else ''}{call}@{target}"


def transit_lines(state: State) -> list[str]:
    waiting = Counter(
        f"{call_text(each['action'], each['data'])} -> {each['to']}{' (escalated)' * ('escalated' in each)}"
        for each in state.get(TRANSIT, ())
    )
    return [visible(text if count == 1 else f"{count} x {text}") for text, count in waiting.items()]


def state_lines(state: State) -> list[str]:
    """A line for each instance, and one for neighbours in a group that are alike."""

    def kind(address: str) -> tuple[str, str]:
        member = _MEMBER.fullmatch(address)
        return member[1] if member else address, value_text(state[address])

    lines = []
    for (group, fields), run in groupby(addresses(state), kind):
        first, *rest = run
        name = f"{first[:-1]}..{rest[-1][len(group) + 1 :]}" if rest else first
        lines.append(visible(f"{name} {fields}"))
    return lines


def changed_values(step: Step) -> Iterator[tuple[str, str, Json, Json]]:
    """The address, the part, and its old and new value. A new instance is one change, with no part."""
    for address in addresses(step.post):
        if address not in step.pre:
            yield address, "", None, step.post[address]
            continue
        for path, value in changes(step.pre[address], step.post[address]):
            old = step.pre[address]
            for key in path:
                old = old[key]
            yield address, path_text(path), old, value


def change_texts(step: Step) -> list[str]:
    return [
        visible(
            f"{'' if address == step.target and not step.cascade else f'{address}.'}{part}: "
            f"{value_text(old)} -> {value_text(new)}"
            if part
            else f"new {address} {value_text(new)}"
        )
        for address, part, old, new in changed_values(step)
    ]


def told_intents(step: Step) -> list[dict[str, Json]]:
    """Its intents, bar the spawns and signals that its cascade shows."""
    shown = Counter(each.target for each in step.cascade)
    told = []
    for intent in step.intents:
        if intent["op"] in ("spawn", "signal") and shown[intent["key"]]:
            shown[intent["key"]] -= 1
        else:
            told.append(intent)
    return told


def effect_text(intent: Mapping[str, Json]) -> str:
    text = intent_text(intent)
    if intent["op"] == "spawn" and intent["action"]:
        text += f" with {input_text(intent['action'], intent['data'])}"
    return visible(text.replace("() to ", " to ").removesuffix("()") if not intent.get("data") else text)


def result_text(step: Step | Delivery) -> str:
    if isinstance(step, Step) and step.via in _VERDICTS and step.result != "cut":
        return _VERDICTS[step.via]
    results = {"rejected": f"rejected: {step.reason}", "unhandled": "unhandled", "cut": "the search is cut here"}
    return visible(results.get(step.result, ""))


def delivery_call(delivery: Delivery) -> str:
    return call_text(delivery.action, delivery.data) if delivery.action else "spawn"


def cascade_lines(step: Step) -> list[str]:
    return [
        visible(f"{each.source}: {delivery_call(each)} -> {each.target}    {result_text(each)}").rstrip()
        for each in step.cascade
    ]
