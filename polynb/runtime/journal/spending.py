"""Replays model calls: each reservation and charge, each calibration, and each choice of a tier."""

from __future__ import annotations

from collections import defaultdict

from polynb.runtime.build import Build
from polynb.runtime.events import Body
from polynb.runtime.journal.past import Divergence, Past, same
from polynb.runtime.journal.stepping import name_of
from polynb.runtime.models import budgets
from polynb.runtime.models.budgets import Account, Balance
from polynb.runtime.models.calls import Call, call_of, has_failed, next_intent, route_record
from polynb.runtime.models.closing import kept_answer
from polynb.runtime.models.confidence import Raw, certainty
from polynb.runtime.runs import Run


class Spending:
    def __init__(self, past: Past) -> None:
        self._past = past
        self.accounts = defaultdict[Account, Balance](Balance)
        self.held: dict[str, Body] = {}  # the reservations, by intent
        self._due: dict[str, Body] = {}  # those that an allow has yet to show
        self._charged: dict[str, Body] = {}  # until the call's `decision` event

    def _call(self, run: Run, body: Body) -> tuple[Build, Call]:
        owed = self._past.owed(run, body["intent"])
        build, running = self._past.running(run, body)
        return build, call_of(running, name_of(owed.intent), owed.tier)

    def verdict(self, run: Run, body: Body) -> None:
        if self._past.owed(run, body["intent"]).intent["op"] != "decide":
            return
        if body["intent"] in self.held:
            raise Divergence("the gate heard the call again, and its earlier reservation had not ended")
        _, call = self._call(run, body)
        if call.priced is None or body["verdict"] != "allow":
            return
        self._due[body["intent"]] = reservation = budgets.reservation_of(call, run, self._past.now)
        for account, cap in budgets.accounts_of(reservation).items():
            if not self.accounts[account].has_room(reservation["amount"], cap):
                raise Divergence(f"the call was allowed, and the budget {account.budget} had no room for it")

    def moved(self, run: Run, body: Body) -> None:
        if body["intent"] in self._due:
            raise Divergence("the call was allowed with no reservation")
        if body["move"] == "Start":
            self._past.intents[body["intent"]] = self._past.owed(run, body["intent"])._replace(started=True)

    def reserved(self, body: Body) -> None:
        self.held[body["intent"]] = body
        for account, cap in budgets.accounts_of(body).items():
            self.accounts[account] = self.accounts[account].reserving(body["amount"], cap)
        if (due := self._due.pop(body["intent"], None)) is None:
            raise Divergence("it reserves money for a call that the gate had not just allowed")
        same("the reservation", {name: body[name] for name in due}, due)

    def ended(self, body: Body) -> None:
        if (held := self.held.pop(body["intent"], None)) is None:
            raise Divergence("it ends a reservation that the call did not hold")
        cost = body["cost"] if body["what"] == "charged" else 0
        for account in budgets.accounts_of(held):
            self.accounts[account] = self.accounts[account].charging(held["amount"], cost)
        shared = [name for name in body if name in held and name != "what"]
        same("the reservation", {name: body[name] for name in shared}, {name: held[name] for name in shared})
        if body["what"] == "charged":
            self._charged[body["intent"]] = body
            same("the overrun", body["overrun"], max(cost - held["amount"], 0))
            same("the charge", cost, held["amount"] if body["whole"] else cost)

    def decision(self, run: Run, body: Body) -> None:
        past, id_ = self._past, body["intent"]
        owed, charged = past.owed(run, id_), self._charged.pop(id_, None)
        same("the decision", body["decision"], name_of(owed.intent))
        if following := next_intent(body):
            fresh = owed._replace(intent=owed.intent | {"id": following}, allowed=False, approved=False, started=False)
            past.intents[following] = fresh._replace(tier=owed.tier + 1, cleared=owed.cleared or owed.started)
            past.intents[id_] = owed._replace(passed_on=True)
        elif not has_failed(body):
            run.ties.answers = run.ties.answers | {body["decision"]: kept_answer(body)}
        build, call = self._call(run, body)
        same(
            "whom it asked",
            {name: body[name] for name in ("provider", "calibration") if name in body},
            call.described(),
        )
        if "answer" in body and not owed.started:
            raise Divergence("the call has an answer, and had no attempt")
        if "answer" in body and "raw" in body:
            same("the confidence and margin", [body["conf"], body["margin"]], _certainty(call, body["raw"]))
        same("the route's choice", body.get("route"), call.route and route_record(build, call, id_, body))
        if id_ in self.held:
            raise Divergence("the call ended, and its reservation did not")
        if "cost" in body:
            same("the cost", body["cost"]["amount"], charged["cost"] if charged else 0)
        if call.priced and body.get("usage"):
            same("the charge", charged and charged["cost"], budgets.cost_of(call.priced.prices, body["usage"]))


def _certainty(call: Call, raw: Body) -> list[object]:
    if not isinstance(raw["top"], dict):
        return list(certainty(call.calibration, Raw(**raw)))
    fields = {name: certainty(call.calibration, Raw(top, raw["second"][name])) for name, top in raw["top"].items()}
    return [{name: pair[side] for name, pair in fields.items()} for side in range(2)]
