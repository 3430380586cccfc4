"""The stand-in itself."""

from urllib.parse import urlencode

import pytest

from polynb.handler import TransportError
from polynb.runtime.capabilities.http import Request, send


@pytest.fixture
def call(stripe):
    def call(key=None, *, path="/v1/refunds", method="POST", headers=(), **form):
        sent = {"authorization": f"Bearer {stripe.key}", **({"idempotency-key": key} if key else {}), **dict(headers)}
        return send(Request(method, stripe.url + path, sent, urlencode(form).encode()))

    return call


def error(answer, part="code"):
    return answer.status, answer.json()["error"].get(part)


def test_partial_refunds_add_up(stripe, call):
    assert call(charge="ch_1", amount=4000).json()["status"] == "succeeded"
    assert error(call(charge="ch_1", amount=6001), "param") == (400, "amount")
    assert call(payment_intent="pi_1").json()["amount"] == 6000
    assert error(call(charge="ch_1", amount=1)) == (400, "charge_already_refunded")
    assert call(method="GET", path="/v1/charges/ch_1").json()["amount_refunded"] == 10_000
    listed = call(method="GET", path="/v1/refunds?charge=ch_1").json()["data"]
    assert [each["amount"] for each in listed] == [6000, 4000]


def test_a_200_alone_is_no_success(stripe, call):
    stripe.next_refund_is("failed")
    answer = call(charge="ch_1")
    assert (answer.status, answer.json()["status"], stripe.charges["ch_1"]["amount_refunded"]) == (200, "failed", 0)


def test_accounts_share_no_charge_and_no_key(stripe, call):
    other, connected = stripe.add_charge(5, account="acct_1"), {"stripe-account": "acct_1"}
    assert error(call("k", charge=other)) == (404, "resource_missing")
    assert call("k", charge=other, headers=connected).ok


def test_charges_are_made_or_declined(call):
    assert call(path="/v1/charges", amount=500, currency="jpy").json()["id"] == "ch_2"
    declined = call(path="/v1/charges", amount=500, currency="jpy", source="tok_chargeDeclined")
    assert error(declined, "type") == (402, "card_error")


@pytest.mark.parametrize(("amount", "status"), [(1, 200), (10_001, 400), (1, 500)])
def test_what_began_is_replayed_for_a_day(stripe, call, clock, amount, status):
    if status == 500:
        stripe.fail_inside()
    first = call("k", charge="ch_1", amount=amount)
    assert error(call("k", charge="ch_1", amount=2), "type") == (400, "idempotency_error")
    assert error(call("k", path="/v1/charges", charge="ch_1", amount=amount), "type") == (400, "idempotency_error")
    clock.advance(86_400_000)
    again = call("k", amount=amount, charge="ch_1")
    assert (first.status, again.status, again.body) == (status, status, first.body)
    assert [each.headers.get("idempotent-replayed") for each in (first, again)] == [None, "true"]
    assert len(stripe.refunds) == (status != 400)
    clock.advance(1)
    assert call("k", charge="ch_1", amount=2).ok


def test_a_key_in_use_is_a_conflict_that_is_not_saved(stripe, call):
    with stripe.still_running():
        with pytest.raises(TransportError):
            call("k", charge="ch_1")
        assert error(call("k", charge="ch_1")) == (409, "idempotency_key_in_use")
    assert (call("k", charge="ch_1").json()["id"], len(stripe.refunds)) == ("re_1", 1)


def test_what_never_began_is_not_saved(stripe, call):
    invalid = [{}, *({"charge": "ch_1", "amount": each} for each in ("4.5", 0, -1, "")), {"charge": "ch_1", "amout": 1}]
    assert [call("k", **form).status for form in invalid] == [400] * 6
    assert call("k" * 256, charge="ch_1").status == 400
    assert [call("k", charge="ch_1", headers={"authorization": each}).status for each in ("", "Bearer x")] == [401] * 2
    stripe.limit_rate()
    assert error(call("k", charge="ch_1")) == (429, "rate_limit")
    assert stripe.refunds == [] and call("k", charge="ch_1").ok
