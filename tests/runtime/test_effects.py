"""An intent's way through the gate and its attempts to exactly one outcome."""

import pytest

from polynb.runtime.errors import PermanentError, RefusedDispatch
from polynb.trust.errors import Refusal
from tests.support.running import AGENT, Rig
from tests.support.stores import on_both

pytestmark = on_both

SHOP = """
module shop
enum Stage { Idle, Paying, Paid, Refused, Unsure }
service machine Switch {
  state { live : bool = true }
  action Flip()
  on Flip { live' = !live }
}
machine Order {
  state { stage : Stage = Idle  large : bool = false  receipt : 0..9 = 0 }
  terminal stage is Paid
  action Pay(amount: 0..500)
  action Shrink()
  action Done(receipt: 0..9)
  action Declined()
  action Lost()
  effect pay(amount: 0..500) {
    class irreversible
    labels { egress:external }
    retry { attempts 3, base 1s, timeout 10s }
    idempotent header "Idempotency-Key" window 1m
    ok(r) -> Done(r.receipt)
    failed -> Declined()
    exhausted -> Lost()
  }
  on Pay(amount) { stage' = Paying  large' = amount > 100  emit pay(amount) }
  on Shrink { receipt' = 9 }
  on Done(receipt) { stage' = Paid  receipt' = receipt }
  on Declined { stage' = Refused }
  on Lost { stage' = Unsure }
}
"""
POLICY = """
policy spending {
  scope "shop"
  obligation large "A person sees each large payment." rule {
    when effect.kind == "pay" require !machine("shop.Order").large else escalate
  }
  obligation live "Only while the shop is open." rule {
    when effect.kind == "pay" require machine("shop.Switch").live && machine("shop.Order").receipt != 9 else deny
  }
}
"""


def paying(*endings, amount=40, policy=""):
    """Each attempt returns or raises the next of `endings`."""
    rig, script = Rig(SHOP + policy), iter(endings)
    rig.calls = []

    def pay(payload, caps, ctx):
        rig.calls.append((payload, ctx.intent_id, ctx.attempt))
        if isinstance(ending := next(script), Exception):
            raise ending
        return ending() if callable(ending) else ending

    rig.bind("pay", pay)
    rig.create("Switch", id="switch")
    rig.create("shop.Order", id="o")
    rig.dispatch("o", "Pay", {"amount": amount})
    return rig


def drained(rig):
    while waiting := [each for each in rig.run_until_idle() if each.until]:
        rig.clock.now_ms = max(waiting[0].until, rig.clock() + 1)
    [outcome] = rig.events("outcome")
    return rig.state("o")["stage"], outcome["end"], outcome["reason"]


@pytest.mark.parametrize(
    ("endings", "expected"),
    [
        ([{"receipt": 7}], ("Paid", "ok", None)),
        ([OSError(), {"receipt": 7}], ("Paid", "ok", None)),
        ([PermanentError()], ("Refused", "failed", "refused")),
        ([OSError(), PermanentError()], ("Unsure", "exhausted", "refused")),
        ([OSError()] * 3, ("Unsure", "exhausted", "OSError")),
        ([{"receipt": 70}], ("Unsure", "exhausted", "ill-typed: receipt")),
        ([None], ("Unsure", "exhausted", "ill-typed: receipt")),
    ],
)
def test_each_way_to_end_has_its_outcome(endings, expected):
    rig = paying(*endings)
    assert drained(rig) == expected
    assert [attempt for *_, attempt in rig.calls] == list(range(1, len(endings) + 1))
    assert len({key for _, key, _ in rig.calls}) == 1
    assert len(rig.events("verdict")) == 1


def test_waits_double():
    rig, start = paying(OSError(), OSError(), {"receipt": 1}), 1_000_000
    assert [(each.why, each.until) for each in rig.run_until_idle()] == [("retry", start + 1000)]
    rig.clock.advance(1000)
    assert [each.until for each in rig.run_until_idle()] == [start + 3000]


def test_no_attempt_starts_that_could_outlast_the_key():
    rig = paying(OSError())
    rig.run_until_idle()
    rig.clock.advance(50_001)
    assert drained(rig) == ("Unsure", "exhausted", "window-lapsed")
    assert len(rig.calls) == 1


def test_a_late_result_is_dropped():
    rig = paying(lambda: rig.clock.advance(10_001) or {"receipt": 1}, {"receipt": 2})
    assert drained(rig) == ("Paid", "ok", None)
    assert rig.state("o")["receipt"] == 2


def test_an_intent_with_no_handler_waits():
    rig = paying()
    del rig.kernel.performers["pay"]
    assert [(each.kind, each.why) for each in rig.run_until_idle()] == [("pay", "handler")]


def test_an_escalation_waits_for_a_person_whose_approval_counts_once():
    rig = paying({"receipt": 1}, amount=400, policy=POLICY)
    assert [each.why for each in rig.run_until_idle()] == ["approval"]
    approval = rig.approval()
    for forged, complaint in [(rig.approval(AGENT), "agent's key"), (approval | {"at": "later"}, "signature")]:
        with pytest.raises(Refusal, match=complaint):
            rig.approve(forged)
    assert rig.calls == []
    rig.approve(approval)
    with pytest.raises(Refusal, match="counts once"):
        rig.approve(approval)
    assert drained(rig) == ("Paid", "ok", None)
    assert len(rig.rows("audit")) == 3


def test_an_escalation_times_out():
    rig = paying(amount=400, policy=POLICY)
    assert drained(rig) == ("Refused", "failed", "escalation-timeout")
    assert rig.clock() == 1_000_000 + 86_400_000


def test_an_approval_is_judged_on_the_latest_state_too():
    rig = paying(amount=400, policy=POLICY)
    rig.run_until_idle()
    rig.dispatch("o", "Shrink")
    rig.approve(rig.approval())
    assert drained(rig) == ("Refused", "failed", "stale-approval")


def test_a_denial_after_an_unclear_attempt_is_exhausted():
    rig = paying(OSError(), policy=POLICY)
    rig.run_until_idle()
    rig.dispatch("switch", "Flip")
    assert drained(rig) == ("Unsure", "exhausted", "spending.live")


def test_an_allow_goes_stale_twice_at_most():
    rig = paying(policy=POLICY)
    rig.run_until_idle(max_moves=1)
    for _ in range(3):
        rig.dispatch("switch", "Flip")
        rig.dispatch("switch", "Flip")
        rig.run_until_idle(max_moves=1)
    assert drained(rig) == ("Refused", "failed", "stale-allow")
    assert [each["numbers"] for each in rig.events("verdict")] == [{"shop": 1}, {"shop": 2}, {"shop": 3}]


def test_under_attribution_nobody_can_stand_in_for_an_outcome_and_no_effect_is_anonymous():
    rig = paying(policy=POLICY.replace('scope "shop"', 'scope "shop" requires attribution'))
    with pytest.raises(RefusedDispatch, match="requires attribution"):
        rig.dispatch("o", "Lost")
    assert drained(rig) == ("Refused", "failed", "unattributed")
