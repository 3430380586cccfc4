"""How taints, and what a flow search found, are spelt."""

import math
from collections.abc import Iterable, Iterator, Sequence

from polynb.checker.report import Arrival, CountRead, Flow, Step, Taint, Tainted, Witness, highest_left
from polynb.views import instances
from polynb.views.explorer.changes import path_text
from polynb.views.words import counted, input_text, visible

_MOST_STEPS_OF_A_PATH = 12


def bits(choices: int) -> float:
    return round(math.log2(max(1, choices)), 2)


def bits_text(choices: int) -> str:
    return f"{bits(choices):g} bit{'s' * (bits(choices) != 1)}"


def taint_text(taint: Taint) -> str:
    owners = "every principal" if "*" in taint.owners else " and ".join(taint.owners)
    return f"{taint.audience}, of {owners}" if owners else taint.audience


def taint_lines(step: Step) -> list[str]:
    """The tainted values that a step takes in, keeps and sends on, a line for each taint."""
    places: dict[Taint, list[str]] = {}
    for each in step.taints:
        places.setdefault(each.taint, []).append(_place(step, each))
    return [visible(f"taint ({taint_text(taint)}): {', '.join(names)}") for taint, names in places.items()]


def _place(step: Step, tainted: Tainted) -> str:
    if tainted.place == "data":
        return path_text(tainted.path)
    if tainted.path[0] == instances.TRANSIT and tainted.place == "post":
        return f"{step.post[instances.TRANSIT][tainted.path[1]]['action']}({path_text(tainted.path[3:])}) in transit"
    if tainted.path[0] == instances.TIMERS and tainted.place == "post":
        return f"timer {tainted.path[2]}({path_text(tainted.path[4:])})"
    if tainted.place == "post":
        return f"{path_text(tainted.path)}'"
    intent = step.intents[int(tainted.path[0])]
    receiver = intent.get("effect") or intent.get("decision") or intent.get("action")
    return f"{receiver}({path_text(tainted.path[1:])})"


def highest(flows: Iterable[Flow]) -> dict[tuple[str, str, bool], Arrival]:
    """By machine, name and whether it is a decision: the first search in which the most reaches it."""
    found: dict[tuple[str, str, bool], Arrival] = {}
    for arrival in (each for flow in flows for each in flow.arrivals):
        key = arrival.machine, arrival.name, arrival.is_decision
        if key not in found or (arrival.rank, arrival.tainted) > (found[key].rank, found[key].tainted):
            found[key] = arrival
    return found


def path_of(witness: Witness) -> str:
    moves = [
        instances.edge_text(step.via, input_text(step.action, step.data, step.claims), step.target)
        for step in witness.trace
    ]
    if len(moves) > _MOST_STEPS_OF_A_PATH:
        half = _MOST_STEPS_OF_A_PATH // 2
        moves[half:-half] = [f"({counted(len(moves) - 2 * half, 'step')})"]
    return visible(", ".join(moves))


def reading_text(arrival: Arrival) -> str:
    if not arrival.tainted:
        return "reads nothing above the lowest class"
    return f"reads {arrival.audience}" + (f", after {path_of(arrival.witness)}" if arrival.witness else "")


def release_text(arrival: Arrival) -> str | None:
    if not (arrival.tainted and arrival.answers):
        return None
    answers = counted(arrival.answers, "answer")
    return f"has {answers}, and releases up to {bits_text(arrival.answers)} of {arrival.audience} a call"


def count_text(read: CountRead) -> str:
    values = counted(read.values, "value")
    return f"has a count that is read: {values}, or up to {bits_text(read.values)} of {read.audience} a call"


def flow_notes(flows: Sequence[Flow]) -> Iterator[tuple[str, str]]:
    decisions = [arrival for arrival in highest(flows).values() if arrival.is_decision]
    counts = dict.fromkeys(read for flow in flows for read in flow.counts)
    for arrival in decisions:
        yield "decision", f"{arrival.machine}.{arrival.name} {reading_text(arrival)}"
    for arrival in decisions:
        if release := release_text(arrival):
            yield "declassifies", f"{arrival.machine}.{arrival.name} {release}"
    for read in counts:
        yield "declassifies", f"{read.machine}.{read.effect} {count_text(read)}"
    for left in highest_left(flows):
        unjudged = "who may read them is not checked, since it has no `to`, `audience` or `egress:public`"
        yield "left to its handler", f"{left.machine}.{left.effect} gets {left.audience} items; {unjudged}"
