"""A budget's accounts. Each change to one is an event of the journal, so replay can work them out again."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, insert, select, update

from polynb.model.declarations import Prices
from polynb.model.types import LARGEST_INTEGER
from polynb.runtime import locks
from polynb.runtime.errors import StoreDamaged
from polynb.runtime.events import Body
from polynb.runtime.locks import Of
from polynb.runtime.models.calls import Call
from polynb.runtime.models.tables import accounts
from polynb.runtime.pending import Intent
from polynb.runtime.runs import Run, Work

MILLION = 1_000_000
_DAY_MS = 86_400_000
_EPOCH = date(1970, 1, 1).toordinal()
_CYCLE_YEARS, _CYCLE_DAYS = 400, 146_097  # after which the calendar repeats


class Account(NamedTuple):
    budget: str  # qualified by its module
    currency: str
    period: str = ""  # 2026-01, or 2026-01-31
    scope: str = ""
    run: str = ""


class Balance(NamedTuple):
    cap: int = 0
    spent: int = 0
    reserved: int = 0
    overrun: int = 0

    def has_room(self, amount: int, cap: int) -> bool:
        return self.spent + self.reserved + amount <= cap

    def reserving(self, amount: int, cap: int) -> Balance:
        return self._replace(cap=cap, reserved=self.reserved + amount)

    def charging(self, amount: int, cost: int) -> Balance:
        return Balance(self.cap, self.spent + cost, self.reserved - amount, self.overrun + max(cost - amount, 0))


def day_of(now: int) -> str:
    """In UTC. A simulation's clock can pass the year 9999, where Python's dates end."""
    cycles, days = divmod(now // _DAY_MS, _CYCLE_DAYS)
    day = date.fromordinal(_EPOCH + days)
    return f"{day.year + cycles * _CYCLE_YEARS:04}-{day:%m-%d}"


def caps_of(call: Call, run: Run, now: int) -> dict[Account, int]:
    """Two caps that count the same calls share an account, under the lower."""
    assert call.budget is not None
    day, found = day_of(now), dict[Account, int]()
    for cap in call.budget.caps:
        period = {"run": "", "day": day, "month": day[:-3]}[cap.period]
        holder = run.scope if cap.per_scope else "", run.id if cap.period == "run" else ""
        account = Account(f"{call.module}.{call.budget.name}", cap.currency, period, *holder)
        found[account] = min(cap.amount, found.get(account, cap.amount))
    return dict(sorted(found.items()))  # they are locked in one order


def reservation_of(call: Call, run: Run, now: int) -> Body:
    assert call.priced is not None
    caps = caps_of(call, run, now)
    first = next(iter(caps))
    return {
        "budget": first.budget,
        "currency": first.currency,
        "amount": call.priced.reservation,
        "model": call.model,
        "prices": call.priced.prices.digest,
        "day": day_of(now),
        "accounts": [
            {"period": each.period, "scope": each.scope, "run": each.run, "cap": cap} for each, cap in caps.items()
        ],
    }


def accounts_of(reservation: Body) -> dict[Account, int]:
    whose = reservation["budget"], reservation["currency"]
    return {
        Account(*whose, each["period"], each["scope"], each["run"]): each["cap"] for each in reservation["accounts"]
    }


def cost_of(prices: Prices, usage: Mapping[str, int]) -> int:
    """Rounded up. A class of tokens that has no price has the highest."""
    priced = dict(prices.per_million_tokens)
    total = sum(count * priced.get(name, max(priced.values())) for name, count in usage.items())
    return min(-(-total // MILLION), LARGEST_INTEGER)


def fits(connection: Connection, reservation: Body) -> bool:
    return all(
        (_read(connection, account) or Balance()).has_room(reservation["amount"], cap)
        for account, cap in accounts_of(reservation).items()
    )


def reserve(work: Work, intent: Intent, reservation: Body) -> None:
    """In the transaction of the allow, whose budget check has found room."""
    for account, cap in accounts_of(reservation).items():
        before = _read(work.connection, account)
        after = (before or Balance()).reserving(reservation["amount"], cap)._asdict()
        if before is None:
            work.connection.execute(insert(accounts), account._asdict() | after)
        else:
            work.connection.execute(update(accounts).where(*_this(account)), after)
    intent.reservation = reservation
    _note(work, intent, {"what": "reserved"} | reservation)


def release(work: Work, intent: Intent) -> None:
    """Ends the reservation, if it holds one, at no charge."""
    if intent.reservation:
        _end(work, intent, 0, {"what": "released"})


def charge(work: Work, intent: Intent, cost: int | None) -> int:
    """Ends the reservation that it holds. With no `cost`, all of that is charged."""
    assert intent.reservation is not None
    amount = intent.reservation["amount"]
    charged = amount if cost is None else cost
    about = {"cost": charged, "overrun": max(charged - amount, 0)}
    _end(work, intent, charged, {"what": "charged", "whole": cost is None} | about)
    return int(charged)


def _end(work: Work, intent: Intent, cost: int, body: Body) -> None:
    held, intent.reservation = intent.reservation, None
    assert held is not None
    for account in accounts_of(held):
        before = _read(work.connection, account)
        if before is None or before.reserved < held["amount"]:
            raise StoreDamaged(f"the store has lost a reservation of the budget {account.budget}")
        after = before.charging(held["amount"], cost)._asdict()
        work.connection.execute(update(accounts).where(*_this(account)), after)
    named = {name: held[name] for name in ("budget", "currency", "amount", "model", "day")}
    _note(work, intent, body | named)


def _note(work: Work, intent: Intent, body: Body) -> None:
    work.append(work.known(intent.run), "observation", body | {"intent": intent.id, "decision": intent.name})


def all_accounts(connection: Connection) -> dict[Account, Balance]:
    rows = connection.execute(select(accounts).order_by(*accounts.primary_key))
    return {Account(*row[: len(Account._fields)]): Balance(*row[len(Account._fields) :]) for row in rows}


def _this(account: Account) -> list[ColumnElement[bool]]:
    return [accounts.c[name] == value for name, value in account._asdict().items()]


def _read(connection: Connection, account: Account) -> Balance | None:
    locks.take(connection, Of.ACCOUNT, "\0".join(account))
    query = select(*(accounts.c[name] for name in Balance._fields)).where(*_this(account))
    row = connection.execute(query).first()
    return Balance(*row) if row else None
