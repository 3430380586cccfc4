"""Stands in for Stripe's charges and refunds, with its rules for idempotency keys."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

from polynb.adapters.standins.server import Answer, Request, StandIn
from polynb.runtime.clock import Clock, system_clock

if TYPE_CHECKING:
    from polynb.adapters.standins.oauth import OAuth

Object = dict[str, Any]
Account = str | None

_KEY_KEPT_MS = 86_400_000
_LONGEST_KEY = 255
_STATUSES = ("pending", "requires_action", "succeeded", "failed", "canceled")
_PARAMETERS = {
    "/v1/refunds": ("charge", "payment_intent", "amount", "reason"),
    "/v1/charges": ("amount", "currency", "source", "description"),
}
_METADATA = re.compile(r"metadata\[(.+)\]")


class _Error(Exception):
    def __init__(self, status: int, message: str, type: str = "invalid_request_error", **more: str) -> None:
        self.answer = Answer(status, {"error": {"type": type, "message": message, **more}})


class _Saved(NamedTuple):
    at: int
    asked: tuple[str, dict[str, str]]
    answer: Answer | None  # None while it runs


class Stripe(StandIn):
    """It takes the bearer `key`, and the tokens that `oauth` has issued. `clock` tells it when to forget a key."""

    def __init__(self, *, key: str = "stand-in-key", oauth: OAuth | None = None, clock: Clock = system_clock) -> None:
        self.key, self._oauth, self._clock = key, oauth, clock
        self.charges: dict[str, Object] = {}
        self.refunds: list[Object] = []
        self._accounts: dict[str, Account] = {}  # of each object
        self._saved: dict[tuple[Account, str], _Saved] = {}
        self._next_status, self._next_fails = "succeeded", False
        self._held: dict[tuple[Account, str], _Saved] | None = None
        super().__init__()

    def add_charge(self, amount: int, *, id: str | None = None, currency: str = "usd", account: Account = None) -> str:
        """Gives its id. `amount` is in minor units, and `account` names a connected account."""
        if type(amount) is not int or amount < 1:
            raise ValueError(f"amount must be a whole number of minor units above zero, not {amount!r:.40}")
        with self._lock:
            number = len(self.charges) + 1
            if (id := id or f"ch_{number}") in self.charges:
                raise ValueError(f"there is a charge {id!r} already")
            about = {"id": id, "object": "charge", "payment_intent": f"pi_{number}", "currency": currency}
            self.charges[id] = about | {"amount": amount, "amount_refunded": 0, "refunded": False}
            self._accounts[id] = account
            return id

    def next_refund_is(self, status: str) -> None:
        """The next refund is answered 200, with this status."""
        if status not in _STATUSES:
            raise ValueError(f"status must be one of {', '.join(_STATUSES)}, not {status!r:.40}")
        self._next_status = status

    def fail_inside(self) -> None:
        """The next write acts and then answers 500, which is saved under its key."""
        self._next_fails = True

    def limit_rate(self) -> None:
        """The next request is answered 429, before its key is read."""
        self.answer_with(429, _Error(429, "Too many requests.", code="rate_limit").answer.body)

    @contextmanager
    def still_running(self) -> Iterator[None]:
        """A keyed write that begins in the block acts, gives no answer, and counts as running until the block ends."""
        self._held = held = dict[tuple[Account, str], _Saved]()
        try:
            yield
        finally:
            with self._lock:
                self._saved |= held
                self._held = None

    def _respond(self, request: Request) -> Answer | None:
        try:
            self._authenticate(request)
            account = request.headers.get("stripe-account")
            return self._write(request, account) if request.method == "POST" else self._read(request, account)
        except _Error as error:
            return error.answer

    def _authenticate(self, request: Request) -> None:
        if request.bearer == self.key:
            return
        scopes = self._oauth.scopes_of(request.bearer) if self._oauth else None
        if scopes is None:
            raise _Error(401, "The API key is not valid." if request.bearer else "No API key was given.")
        if request.method == "POST" and scopes == {"read_only"}:
            raise _Error(403, "This key may only read.")

    def _read(self, request: Request, account: Account) -> Answer:
        if not (asked := re.fullmatch("/v1/(charges|refunds)(?:/([^/]+))?", request.path)):
            raise _Error(404, "There is no such URL.")
        objects = self._own(account, self.refunds if asked[1] == "refunds" else list(self.charges.values()))
        if asked[2]:
            return Answer(200, dict(_find(objects, "id", asked[2], "id")))
        wanted = [(name, value) for name, value in request.query if name in ("charge", "payment_intent")]
        found = [dict(each) for each in reversed(objects) if all(each.get(name) == value for name, value in wanted)]
        return Answer(200, {"object": "list", "data": found, "has_more": False})

    def _write(self, request: Request, account: Account) -> Answer | None:
        key, asked = request.headers.get("idempotency-key", ""), (request.path, request.form)
        if len(key) > _LONGEST_KEY:
            raise _Error(400, f"An idempotency key has at most {_LONGEST_KEY} characters.")
        saved = self._saved.get((account, key))
        if saved and self._clock() - saved.at <= _KEY_KEPT_MS:
            return _replayed(saved, asked)
        _validate(request)
        answer = self._execute(self._refund if request.path == "/v1/refunds" else self._charge, request.form, account)
        if not key:
            return answer
        self._saved[account, key] = saved = _Saved(self._clock(), asked, answer)
        if self._held is None:
            return answer
        self._held[account, key], self._saved[account, key] = saved, saved._replace(answer=None)
        return None

    def _execute(
        self, act: Callable[[dict[str, str], Account], Object], form: dict[str, str], account: Account
    ) -> Answer:
        fails, self._next_fails = self._next_fails, False
        try:
            answer = Answer(200, dict(act(form, account)))
        except _Error as error:
            answer = error.answer
        return _Error(500, "Something went wrong on our side.", "api_error").answer if fails else answer

    def _charge(self, form: dict[str, str], account: Account) -> Object:
        if form.get("source") == "tok_chargeDeclined":
            raise _Error(402, "The card was declined.", "card_error", code="card_declined")
        return self.charges[self.add_charge(int(form["amount"]), currency=form["currency"], account=account)]

    def _refund(self, form: dict[str, str], account: Account) -> Object:
        field, by = ("id", "charge") if "charge" in form else ("payment_intent", "payment_intent")
        charge = _find(self._own(account, list(self.charges.values())), field, form[by], by)
        rest = charge["amount"] - charge["amount_refunded"]
        if not rest:
            raise _Error(400, f"The charge {charge['id']} has been refunded already.", code="charge_already_refunded")
        if (amount := int(form.get("amount", rest))) > rest:
            raise _Error(400, f"The refund of {amount} is more than the {rest} that remain.", param="amount")
        status, self._next_status = self._next_status, "succeeded"
        if status not in ("failed", "canceled"):
            charge.update(amount_refunded=charge["amount_refunded"] + amount, refunded=amount == rest)
        refund: Object = {"id": f"re_{len(self.refunds) + 1}", "object": "refund", "amount": amount, "status": status}
        refund |= {"charge": charge["id"], "payment_intent": charge["payment_intent"], "currency": charge["currency"]}
        metadata = {named[1]: value for name, value in form.items() if (named := _METADATA.fullmatch(name))}
        refund |= {"reason": form.get("reason"), "metadata": metadata}
        self._accounts[refund["id"]] = account
        self.refunds.append(refund)
        return refund

    def _own(self, account: Account, objects: list[Object]) -> list[Object]:
        return [each for each in objects if self._accounts[each["id"]] == account]


def _replayed(saved: _Saved, asked: tuple[str, dict[str, str]]) -> Answer:
    if saved.answer is None:
        raise _Error(409, "A request with this key is still running.", code="idempotency_key_in_use")
    if saved.asked != asked:
        raise _Error(400, "This key was first used with other parameters.", "idempotency_error")
    return saved.answer._replace(headers={"Idempotent-Replayed": "true"})


def _validate(request: Request) -> None:
    """What is refused here has not begun, so nothing is saved under its key."""
    if request.path not in _PARAMETERS:
        raise _Error(404, "There is no such URL.")
    if "json" in request.headers.get("content-type", ""):
        raise _Error(400, "The body must be form-encoded.")
    form = request.form
    for name, value in form.items():
        if name not in _PARAMETERS[request.path] and not _METADATA.fullmatch(name):
            raise _Error(400, "There is no such parameter.", code="parameter_unknown", param=name)
        if name == "amount" and not re.fullmatch("[1-9][0-9]{0,11}", value):
            raise _Error(400, "It must be an integer above zero.", code="parameter_invalid_integer", param=name)
    needed = ("amount", "currency") if request.path == "/v1/charges" else ("charge",) * ("payment_intent" not in form)
    for name in needed:
        if not form.get(name):
            raise _Error(400, "A parameter is missing.", code="parameter_missing", param=name)


def _find(objects: list[Object], field: str, value: str, parameter: str) -> Object:
    for each in objects:
        if each[field] == value:
            return each
    raise _Error(404, "There is no such object.", code="resource_missing", param=parameter)
