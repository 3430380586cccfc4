"""Which stops and routes a finding's witness takes, and at which steps."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

from polynb.checker.report import Entry, Step, Witness
from polynb.views.flow_routes import Route, Stop


class Path(NamedTuple):
    """Steps count from 1. `end` is where the rule is broken."""

    stops: dict[Stop, int]
    routes: dict[tuple[Stop, Stop], int]
    end: Stop


def has_path(entry: Entry) -> bool:
    about_flow = entry.stage == "flow" or entry.code == "PL7001"
    return about_flow and entry.witness is not None and bool(entry.witness.trace)


def leak(entry: Entry, witness: Witness, routes: Sequence[Route], titles: Mapping[Stop, str]) -> Path | None:
    """Goes back from the last step, each time to the latest step that brought a taint to where it was read."""
    own = f"{entry.module}.{entry.machine}"
    stops: dict[Stop, int] = {}
    taken: dict[tuple[Stop, Stop], int] = {}

    def takes(step: Step, route: Route) -> bool:
        if any(each.action == route.action and each.result == "accepted" for each in step.cascade):
            return True
        here = step.action == route.action and (step.machine or own) == route.machine
        return here and _taints(step, route.target)

    @cache
    def back(stop: Stop, latest: int) -> None:
        inward = [route for route in routes if route.target == stop]
        for number in range(latest, 0, -1):
            step = witness.trace[number - 1]
            asks = any(_is_for(intent, stop) for intent in step.intents)
            found = [route for route in inward if (takes(step, route) if route.action else asks)]
            if found:
                stops.setdefault(stop, number)
                for route in found:
                    taken.setdefault((route.source, stop), number)
                    if route.source.kind == "source":
                        stops.setdefault(route.source, number)
                    else:
                        back(route.source, number - 1 + bool(step.cascade and route.source.kind == "message"))
                return

    named = [
        stop
        for stop, title in titles.items()
        if stop.kind in ("effect", "decision", "message")
        and (entry.property == title or (entry.property, own) == (stop.name, stop.owner))
    ]
    for stop in named:
        back(stop, witness.length)
        if stop in stops:
            return Path(stops, taken, stop)
    return None


def ungated(witness: Witness, kinds: Mapping[Stop, str]) -> Path | None:
    """The first effect of each kind that the witness lists."""
    first = {kind: stop for stop, kind in reversed(list(kinds.items()))}
    stops = {first[step.action]: number for number, step in enumerate(witness.trace, 1) if step.action in first}
    return Path(stops, {}, list(stops)[-1]) if stops else None


def _is_for(intent: Mapping[str, object], stop: Stop) -> bool:
    return intent.get("action" if stop.kind == "message" else stop.kind) == stop.name


def _taints(step: Step, stop: Stop) -> bool:
    if stop.kind == "field":
        return any(each.place == "post" and stop.name in each.path[:2] for each in step.taints)
    return any(each.place == "intent" and _is_for(step.intents[int(each.path[0])], stop) for each in step.taints)
