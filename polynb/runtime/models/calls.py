"""One call of a model: whom a decision asks at one tier, and what follows that tier."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from polynb.model.declarations import Budget, Calibration, PricedCall, Route
from polynb.model.domains import Input
from polynb.model.machines import Effect
from polynb.runtime.build import Build, Running
from polynb.runtime.events import Body, json_text
from polynb.trust.digests import digest_of_bytes

Choice = Literal["answered", "next", "exhausted"]


class Call(NamedTuple):
    module: str
    provider: str
    priced: PricedCall | None = None
    budget: Budget | None = None
    calibration: Calibration | None = None
    route: Route | None = None
    tier: int = 0

    @property
    def model(self) -> str | None:
        return self.priced.prices.model if self.priced else None

    def described(self) -> Body:
        """The parts of a `decision` event that the build alone fixes."""
        body: Body = {"provider": self.provider}
        if fit := self.calibration:
            body["calibration"] = {"version": fit.version, "fittedFor": fit.fitted_for, "digest": fit.digest}
        return body


def performer_key(provider: str) -> str:
    """Kinds that start so are reserved, and no decision's name has a space."""
    return f"decision.by {provider}"


def provider_in(key: str) -> str | None:
    return key.removeprefix(performer_key("")) if key.startswith(performer_key("")) else None


def calls_of(running: Running, decision: Effect) -> list[Call]:
    """By tier. A decision with no route has one."""
    asks, module = decision.asks, running.module
    assert asks is not None
    budgets = {each.name: each for each in module.budgets}
    if asks.route is None:
        budget = budgets[asks.priced.budget] if asks.priced else None
        return [Call(module.name, asks.provider or "", asks.priced, budget)]
    route = next(each for each in module.routes if each.name == asks.route)
    return [
        Call(module.name, tier.provider, tier.call, budgets[route.budget], tier.calibration, route, number)
        for number, tier in enumerate(route.tiers)
    ]


def call_of(running: Running, decision: str, tier: int) -> Call:
    return calls_of(running, running.machine.decision(decision))[tier]


def all_calls(build: Build) -> Iterator[tuple[Effect, Call]]:
    for running in build.machines.values():
        for decision in running.machine.decisions:
            yield from ((decision, call) for call in calls_of(running, decision))


def choose(build: Build, call: Call, told: Mapping[str, Any]) -> Choice:
    """What the route's checked machine makes of a tier's answer, or of its failure. Replay calls this too."""
    assert call.route is not None
    route = build.machines[f"{call.module}.{call.route.name}.Route"].evaluator
    trying = route.step(route.machine.initial, Input("Start", {}, None)).post
    trying = trying | {"tier": call.tier, "left": trying["left"] - call.tier}
    if "answer" in told:
        heard = Input("Answer", {"conf": told["conf"], "margin": told["margin"]}, None)
    else:
        heard = Input("Fail", {}, None)
    choices: dict[str, Choice] = {"Answered": "answered", "Trying": "next", "Exhausted": "exhausted"}
    return choices[route.step(trying, heard).post["phase"]]


def route_record(build: Build, call: Call, intent: str, told: Mapping[str, Any]) -> Body:
    """For the `decision` event. `next` is the id of the next tier's intent."""
    assert call.route is not None
    then = choose(build, call, told)
    record = {"name": call.route.name, "tier": call.route.tiers[call.tier].name, "then": then}
    if then == "next":
        record["next"] = next_tier_id(intent)
    return record


def next_tier_id(intent: str) -> str:
    return digest_of_bytes(json_text({"after": intent}).encode())


def tier_id(first: str, tier: int) -> str:
    """`first` is the id in the step's event."""
    return tier_id(next_tier_id(first), tier - 1) if tier else first


def next_intent(decided: Mapping[str, Any]) -> str | None:
    """Of a `decision` event."""
    found: str | None = decided.get("route", {}).get("next")
    return found


def has_failed(decided: Mapping[str, Any]) -> bool:
    """Whether a `decision` event gives its machine no answer."""
    return "failure" in decided or decided.get("route", {}).get("then", "answered") != "answered"
