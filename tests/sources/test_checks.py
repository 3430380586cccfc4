import logging

import pytest
from sqlalchemy import text

from polynb.runtime import checks, pending
from polynb.runtime.claims import Verified
from polynb.runtime.crashes import Commit
from polynb.runtime.errors import RefusedDispatch
from tests.sources.desk import desk
from tests.support.stores import on_both

pytestmark = on_both

HOUR = 3_600_000
ANA = {"user": "ana", "role": "member"}


def mandate(id_="m1", delegator="ana", delegate="bot", expires=10 * HOUR, **scope):
    scope = {"actions": ["pay", "thank"], "values": {"currency": ["Usd"]}, "max": {"amount": 50}} | scope
    return {"id": id_, "delegator": delegator, "delegate": delegate, "scope": scope, "expires": expires}


def under(*chain):
    return Verified(ANA, mandates=chain)


def sql(rig, statement):
    with rig.kernel.store.transaction() as connection:
        assert connection.execute(text(statement)).rowcount


def test_each_check_is_journaled_in_order_up_to_the_first_denial():
    rig = desk()
    rig.do("Tip")
    assert list(checks.CHECKS)[1:] == ["origin", "memory", "budget", "grant", "mandate"]
    assert rig.last("verdict")["checks"] == {name: ["allow", None] for name in checks.CHECKS}
    rig.do("Pick", rows=None)
    assert rig.last("verdict")["checks"] == {
        "domain": ["allow", None],
        "origin": ["allow", None],
        "memory": ["deny", "items-count"],
    }
    assert rig.last("outcome")["end"] == "failed"
    rig.audited()


@pytest.mark.parametrize("name", checks.CHECKS)
def test_a_check_that_raises_denies(name, monkeypatch, caplog):
    def broken(*_):
        raise ValueError("MARKER")

    reason = checks.CHECKS[name][1]
    monkeypatch.setitem(checks.CHECKS, name, (broken, reason))
    with caplog.at_level(logging.DEBUG, "polynb"):
        assert desk().do("Tip") == reason
    assert "ValueError" in caplog.text
    assert "MARKER" not in caplog.text


@pytest.mark.parametrize("damage", ["delete from poly_bodies", "update poly_bodies set taint = '{'"])
def test_a_body_with_no_readable_taint_is_denied(damage):
    rig = desk()
    rig.dispatch("Desk", "Post", {"text": rig.put_content("hello")})
    sql(rig, damage)
    rig.run_until_idle()
    assert rig.last("verdict")["reason"] == "audience"


def test_only_a_sources_envelope_addresses_an_effect():
    rig = desk()
    rig.do("Answer", who="ana", id="o1")
    assert (rig.last("verdict")["kind"], rig.last("verdict")["verdict"]) == ("reply", "allow")
    copy = rig.put_content(rig.body(rig.data("Addressed")["address"]))
    with pytest.raises(RefusedDispatch):
        rig.dispatch("Desk", "Addressed", {"address": copy})
    rig.kernel.performers.pop("reply")
    rig.dispatch("Desk", "Answer", {"who": "bo", "id": "o2"})
    rig.run_until_idle(max_moves=2)
    sql(rig, "update poly_bodies set form = 'text'")
    rig.run_until_idle()
    assert rig.last("verdict")["reason"] == "envelope-origin"


def damaged_after_a_timer(damage):
    rig = desk()
    rig.do("Later", ANA, amount=5)
    rig.clock.advance(HOUR)
    rig.run_until_idle(max_moves=1)
    sql(rig, damage)
    return rig


@pytest.mark.parametrize("change", ["at = at + 1 where step = 1", "hash = 'sha256:0' where seq = 0"])
def test_an_intent_whose_origin_does_not_recompute_is_denied(change):
    rig = damaged_after_a_timer(f"update poly_events set {change}")
    rig.run_until_idle()
    assert rig.last("verdict")["reason"] == "lineage"


@pytest.mark.parametrize(
    "damage",
    [
        """update poly_intents set body = replace(body, '"ana"', '"eve"')""",
        """update poly_intents set body = replace(body, '"Usd"', '"Eur"')""",
        "update poly_events set at = at + 1 where step = 2",
    ],
)
def test_an_intent_that_differs_from_its_own_step_is_blocked_and_would_be_denied(damage):
    rig = damaged_after_a_timer(damage)
    assert [each.why for each in rig.run_until_idle()] == ["blocked"]
    with rig.kernel.commit(Commit.VERDICT) as work:
        [intent] = pending.all_intents(work.connection)
        assert checks.stances(rig.kernel, work, intent)["origin"].reason == "lineage"


POLICY = """
policy care {
  scope "desk" requires attribution
  obligation bots "Only bot acts for ana." rule {
    when proposal.kind == "effect" && effect.kind == "pay" && !unknown(step.mandate.delegate)
    require step.mandate.delegate == "bot" && step.mandate.delegator == "ana" else deny
  }
}
"""


def test_attribution_needs_claims_at_the_origin_and_a_timer_inherits_them():
    rig = desk(policy=POLICY)
    assert rig.do("Tip") == "unattributed"
    assert rig.do("Post", text=None) == "allow"
    rig.do("Later", ANA, amount=5)
    rig.clock.advance(HOUR)
    rig.run_until_idle()
    assert [(each["kind"], each["verdict"]) for each in rig.events("verdict")[-2:]] == [
        ("pay", "allow"),
        ("thank", "allow"),
    ]
    rig.audited()


def test_a_policy_reads_the_innermost_mandate():
    rig = desk(policy=POLICY)
    assert rig.do("Pay", under(mandate()), amount=5, currency="Usd") == "allow"
    assert rig.do("Pay", under(mandate(), mandate("m2", "bot", "sub")), amount=5, currency="Usd") == "care.bots"
    rig.audited()


@pytest.mark.parametrize(("who", "reason"), [("ana", "allow"), ("cy", "items-count"), (None, "items-count")])
def test_one_is_exactly_one_item(who, reason):
    rig = desk()
    assert rig.do("Pick", rows=rig.get("Look", who=who) if who else rig.get("LookAll")) == reason


@pytest.mark.parametrize(("line", "verdict"), [("", "escalate"), ("stale deny", "deny")])
def test_stale_items_escalate_unless_the_source_denies_them(line, verdict):
    rig = desk("freshness 1h", f"freshness 1h {line}")
    rows = rig.get("Look", who="ana")
    rig.clock.advance(HOUR)
    assert rig.do("Show", who="ana", rows=rows) == "allow"
    rig.clock.advance(1)
    assert (rig.do("Show", who="ana", rows=rows), rig.last("verdict")["verdict"]) == ("stale-items", verdict)
    if verdict == "escalate":
        rig.approve(rig.approval())
        rig.run_until_idle()
        assert rig.last("outcome")["end"] == "ok"
    assert rig.do("Show", who="bo", rows=rows) == "audience"
    rig.audited()


@pytest.mark.parametrize(
    ("chain", "amount", "currency", "reason"),
    [
        ([mandate()], 50, "Usd", "allow"),
        ([mandate(expires=None, values={}, max={})], 100, "Eur", "allow"),
        ([mandate()], 51, "Usd", "outside-mandate"),
        ([mandate()], 5, "Eur", "outside-mandate"),
        ([mandate(actions=["thank"])], 5, "Usd", "outside-mandate"),
        ([mandate(expires=1_000_000)], 5, "Usd", "outside-mandate"),
        ([mandate(values={"amount": [True]})], 1, "Usd", "outside-mandate"),
        ([mandate(max={"currency": 9})], 1, "Usd", "outside-mandate"),
        ([mandate(), mandate("m2", "bot", "sub", max={"amount": 10})], 11, "Usd", "outside-mandate"),
        (
            [mandate(), mandate("m2", "bot", "sub", max={}, values={"amount": [7], "currency": ["Usd"]})],
            7,
            "Usd",
            "allow",
        ),
    ],
)
def test_the_innermost_mandate_must_cover_the_kind_and_the_payload(chain, amount, currency, reason):
    rig = desk()
    assert rig.do("Pay", under(*chain), amount=amount, currency=currency) == reason
    rig.audited()


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"delegator": "eve"}, "mandate-widened"),
        ({"expires": 10 * HOUR + 1}, "mandate-widened"),
        ({"expires": None}, "mandate-widened"),
        ({"actions": ["pay", "post"]}, "mandate-widened"),
        ({"values": {}}, "mandate-widened"),
        ({"values": {"currency": ["Usd", "Eur"]}}, "mandate-widened"),
        ({"max": {}}, "mandate-widened"),
        ({"max": {"amount": 51}}, "mandate-widened"),
        ({"max": {"amount": 1.5}}, "mandate-malformed"),
        ({"min": {"amount": 1}}, "mandate-malformed"),
        ({"id_": "\ud800"}, "mandate-malformed"),
    ],
)
def test_a_widened_mandate_takes_no_step(change, reason):
    rig = desk()
    child = mandate(**{"id_": "m2", "delegator": "bot", "delegate": "sub"} | change)
    with pytest.raises(RefusedDispatch) as refused:
        rig.do("Pay", under(mandate(), child), amount=5, currency="Usd")
    assert (refused.value.reason, [row.reason for row in rig.rows("audit")], rig.events("step")) == (
        reason,
        [reason],
        [],
    )


@pytest.mark.parametrize(
    ("chain", "idle"),
    [
        ([mandate()], []),
        ([mandate(max={"amout": 5})], ["amout"]),
        ([mandate(values={"Currency": ["Usd"]}, max={"rows": 1})], ["Currency", "rows"]),
        ([mandate(actions=["pya"])], ["amount", "currency"]),
        ([mandate(), mandate("m2", "bot", "sub", actions=["thank"])], []),
        ([mandate(), mandate("m2", "bot", "sub", max={"amount": 50, "amout": 5})], ["amout"]),
    ],
)
def test_a_limit_that_limits_nothing_is_named(chain, idle, caplog):
    desk().do("Pay", under(*chain), amount=5, currency="Usd")
    assert [each.args[0] for each in caplog.records if "limits nothing" in each.msg] == idle


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"expires": 0}, "expired at 0 ms since 1970"),
        ({"actions": ["thank"]}, "does not cover that kind"),
        ({"max": {"amount": 4}}, "does not cover its `amount`"),
        ({"values": {"currency": ["Eur"]}}, "does not cover its `currency`"),
    ],
)
def test_the_log_says_how_an_intent_is_outside_its_mandate(change, fault, caplog):
    caplog.set_level("INFO", "polynb")
    assert desk().do("Pay", under(mandate(**change)), amount=5, currency="Usd") == "outside-mandate"
    assert f"'Desk': `pay` is under a mandate that {fault}" in caplog.messages


def test_revoking_a_mandate_stops_its_delegates_and_what_they_began():
    rig, chain = desk(), under(mandate(), mandate("m2", "bot", "sub"))
    first = rig.dispatch("Desk", "Later", {"amount": 5}, credentials=chain, action_id="once")
    rig.revoke_mandate("m1")
    rig.revoke_mandate("m1")
    assert rig.dispatch("Desk", "Later", {"amount": 5}, credentials=chain, action_id="once") == first
    with pytest.raises(RefusedDispatch, match="'m1' is revoked"):
        rig.do("Later", chain, amount=5)
    rig.clock.advance(HOUR)
    rig.run_until_idle()
    assert rig.last("verdict")["reason"] == "outside-mandate"
    rig.audited()


def test_timers_outcomes_and_actions_without_claims_stay_under_the_mandate():
    rig = desk()
    assert rig.do("Pay", under(mandate(actions=["pay"])), amount=5, currency="Usd") == "allow"
    assert (rig.last("verdict")["kind"], rig.last("verdict")["reason"]) == ("thank", "outside-mandate")
    assert rig.do("Post", under(mandate()), text=None) == "outside-mandate"
    rig.do("Later", under(mandate(expires=rig.clock() + HOUR)), amount=5)
    rig.clock.advance(HOUR)
    rig.run_until_idle()
    assert (rig.last("verdict")["kind"], rig.last("verdict")["reason"]) == ("pay", "outside-mandate")
    rig.audited()
