"""Adds up what model calls have cost, from the journal."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from typing import Any, NamedTuple

import msgspec
from sqlalchemy import select

from polynb.runtime import schema
from polynb.runtime.events import Body
from polynb.runtime.models.budgets import MILLION, Account, Balance, accounts_of, all_accounts
from polynb.runtime.store import Store

_PERIOD = re.compile(r"[0-9]{4}(-[0-9]{2}){0,2}")
_ENDS = ("reserved", "released", "charged")


class Line(NamedTuple):
    """One decision's calls of one model. Money is in millionths. `unclear` calls were charged their reservation."""

    budget: str
    decision: str
    model: str
    currency: str
    calls: int = 0
    unclear: int = 0
    spent: int = 0
    reserved: int = 0
    overrun: int = 0


class Costs(NamedTuple):
    lines: list[Line]
    accounts: dict[Account, Balance]

    @property
    def spent(self) -> dict[str, int]:
        """By currency."""
        currencies = sorted({line.currency for line in self.lines})
        return {one: sum(line.spent for line in self.lines if line.currency == one) for one in currencies}

    def to_dict(self) -> dict[str, Any]:
        accounts = [
            {name: part or None for name, part in account._asdict().items()} | balance._asdict()
            for account, balance in self.accounts.items()
        ]
        return {"spent": self.spent, "lines": [line._asdict() for line in self.lines], "accounts": accounts}

    def told(self) -> Iterator[str]:
        for line in self.lines:
            calls = f"{line.calls:,} call{'s' * (line.calls != 1)}"
            calls += f" ({line.unclear:,} charged the whole reservation)" * bool(line.unclear)
            amounts = f"{line.currency} {money(line.spent)}{_more(line.reserved, line.overrun)}"
            yield f"{line.budget}  {line.decision}  {line.model}  {calls}  {amounts}"
        for account, (cap, spent, reserved, overrun) in self.accounts.items():
            whose = (account.period, account.scope and f"scope {account.scope}", account.run and f"run {account.run}")
            used = f"{account.currency} {money(spent)} of {money(cap)}{_more(reserved, overrun)}"
            yield f"account: {account.budget}  {', '.join(filter(None, whose))}  {used}"
        totals = ", ".join(f"{currency} {money(amount)}" for currency, amount in self.spent.items())
        yield f"spent: {totals or 'nothing; no priced call was found'}"

    def __repr__(self) -> str:
        return "\n".join(self.told())


def costs(store: Store, *, run: str | None = None, scope: str | None = None, period: str | None = None) -> Costs:
    """A call belongs to the day of its reservation, as it does in the accounts."""
    _require_filters(run, scope, period)
    events, runs = schema.events.c, schema.runs.c
    query = select(events.body).join(schema.runs, runs.id == events.run).order_by(events.position)
    query = query.where(events.kind == "observation", events.body.contains('"currency":'))
    query = query.where(
        *(column == given for column, given in ((runs.id, run), (runs.scope, scope)) if given is not None)
    )
    sums, charged = defaultdict[tuple[str, ...], Counter[str]](Counter), set[Account]()
    with store.reading() as connection:
        for text in connection.scalars(query):
            body = msgspec.json.decode(text, type=Body)
            if body["what"] in _ENDS and body["day"].startswith(period or ""):
                sums[tuple(body[name] for name in ("budget", "decision", "model", "currency"))].update(_figures(body))
                charged.update(accounts_of(body) if body["what"] == "reserved" else ())
        accounts = {account: balance for account, balance in all_accounts(connection).items() if account in charged}
    lines = [Line(*key, **figures) for key, figures in sorted(sums.items())]  # type: ignore[arg-type]
    return Costs([line for line in lines if line.calls or line.reserved], accounts)


def scopes_in(store: Store) -> set[str]:
    runs = schema.runs.c
    with store.reading() as connection:
        return set(connection.scalars(select(runs.scope).where(runs.machine != "").distinct()))


def absent_run(store: Store, run: str | None) -> str | None:
    """A remark, if the store has no such instance."""
    with store.reading() as connection:
        if run is None or connection.scalar(select(schema.runs.c.id).where(schema.runs.c.id == run)):
            return None
    return f"the store has no instance {run!r:.80}"


def _figures(body: Body) -> dict[str, int]:
    figures = {"reserved": body["amount"] if body["what"] == "reserved" else -body["amount"]}
    if body["what"] == "charged":
        figures |= {"calls": 1, "unclear": int(body["whole"]), "spent": body["cost"], "overrun": body["overrun"]}
    return figures


def _require_filters(run: object, scope: object, period: object) -> None:
    for name, given in (("run", run), ("scope", scope)):
        if given is not None and not (isinstance(given, str) and given.isprintable()):
            raise ValueError(f"{name} must be printable text, not {given!r:.40}")
    if period is None:
        return
    if isinstance(period, str) and _PERIOD.fullmatch(period):
        with suppress(ValueError):
            date.fromisoformat(f"{period}-01-01"[:10])
            return
    raise ValueError(f"period must be a year, month or day, such as 2026-01 or 2026-01-31, not {period!r:.40}")


def money(millionths: int) -> str:
    whole, part = divmod(millionths, MILLION)
    return f"{whole:,}.{f'{part:06}'.rstrip('0'):0<2}"


def _more(reserved: int, overrun: int) -> str:
    return f", {money(reserved)} reserved" * bool(reserved) + f", {money(overrun)} overrun" * bool(overrun)
