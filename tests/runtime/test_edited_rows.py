"""Work moves only as the journal has it, and a damaged row is named."""

import json
from functools import reduce
from operator import getitem

import pytest

from polynb.runtime.errors import StoreError
from polynb.runtime.journal import replay, trusting
from polynb.trust.errors import Refusal
from tests.runtime.programs import WORKS, actions, assert_sound, desk
from tests.support.databases import sql
from tests.support.running import LEDGER, RINGS

PAYING = (
    WORKS.replace("action Pay()", "action Pay(sum: 0..9)")
    .replace("effect pay()", "effect pay(sum: 0..9)")
    .replace("on Pay { emit pay() }", "on Pay(sum) { emit pay(sum) }")
)


def edit(address, table, *changes):
    """Sets parts of the body of the table's one row."""
    [(text,)] = sql(address, f"select body from {table}")
    body = json.loads(text)
    for place, value in changes:
        *outer, last = place.split(".")[1:]
        reduce(getitem, outer, body)[last] = json.loads(value)
    sql(address, f"update {table} set body = ?", json.dumps(body, separators=(",", ":")))


def replayed(rig):
    return str(replay(rig.kernel.store, trusting(rig.kernel.build, rings=RINGS, signer=LEDGER)))


def blocked(rig):
    [waiting] = rig.run_until_idle()
    assert waiting.why == "blocked"
    return waiting.text


@pytest.mark.parametrize("moves", [0, 1], ids=["before the verdict", "after it"])
@pytest.mark.parametrize(
    ("place", "value", "said"),
    [
        ("$.data.sum", "9", "payload"),
        ("$.data.sum", "true", "payload"),
        ("$.name", '"ring"', "name"),
        ("$.kind", '"ring"', "kind"),
        ("$.needs", '"ring"', "handler"),
        ("$.lineage.claims", '{"role": "Staff"}', "lineage"),
        ("$.seq", "0", "no step"),
        ("$.id", '"other"', "another intent's"),
    ],
)
def test_an_edited_intent_is_blocked_by_name_and_runs_once_mended(address, moves, place, value, said):
    with desk(address, PAYING) as rig:
        rig.dispatch("d", "Pay", {"sum": 1})
        rig.run_until_idle(max_moves=moves)
        [(id_, sound)] = sql(address, "select id, body from poly_intents")
        edit(address, "poly_intents", (place, value))
        text = blocked(rig)
        assert (said in text, id_ in text, "poly_intents" in text, rig.calls) == (True, True, True, [])
        sql(address, "update poly_intents set body = ?", sound)
        rig.clock.advance(60_000)
        assert (rig.run_until_idle(), len(rig.calls)) == ([], 1)
        assert_sound(rig)


@pytest.mark.parametrize(("place", "value"), [("$.life.phase", '"Allowed"'), ("$.life.approved", "true")])
def test_an_escalation_is_not_lifted_by_editing_its_row(address, place, value):
    with desk(address) as rig:
        rig.dispatch("d", "Wire")
        rig.run_until_idle()
        edit(address, "poly_intents", (place, value), ("$.due_at", "0"), ("$.escalation", "null"))
        sql(address, "update poly_intents set due_at = 0, escalation = null")
        assert "does not match the journal" in blocked(rig)
        assert rig.calls == []


def test_an_edited_escalation_is_neither_shown_nor_approved(address):
    with desk(address) as rig:
        rig.dispatch("d", "Wire")
        rig.run_until_idle()
        approval = rig.approval()
        edit(address, "poly_intents", ("$.data.sum", "1"))
        assert rig.escalations() == []
        with pytest.raises(Refusal, match="its payload differs"):
            rig.approve(approval)


def test_a_row_that_is_put_back_does_not_run_again(address):
    with desk(address) as rig:
        rig.dispatch("d", "Ring")
        rig.run_until_idle(max_moves=1)
        [row] = sql(address, "select * from poly_intents")
        rig.run_until_idle()
        sql(address, f"insert into poly_intents values ({', '.join('?' * len(row))})", *row)
        assert "it has ended already" in blocked(rig)
        assert len(rig.calls) == 1


@pytest.mark.parametrize(
    ("table", "place", "value", "said"),
    [
        ("poly_timers", "$.action", '"Ring"', "action"),
        ("poly_timers", "$.data.n", "1", "data"),
        ("poly_timers", "$.fires_at", "0", "time"),
        ("poly_timers", "$.id", '"d:x"', "no step"),
        ("poly_intents", "$.name", '"Ring"', "name"),
        ("poly_intents", "$.to", '"e"', "receiver"),
    ],
)
def test_an_edited_timer_or_message_is_blocked(address, table, place, value, said):
    with desk(address) as rig:
        rig.dispatch("d", *(["Later"] if table == "poly_timers" else ["Tell", {"to": "d"}]))
        edit(address, table, (place, value))
        rig.clock.advance(5000)
        assert said in (text := blocked(rig))
        assert (table in text, len(actions(rig))) == (True, 1)


@pytest.mark.parametrize(
    ("table", "change"),
    [
        ("poly_intents", "body = 'x'"),
        ("poly_intents", "needs = 'ring'"),
        ("poly_intents", "escalation = null"),
        ("poly_timers", "body = '[]'"),
        ("poly_gates", "trackers = '['"),
        ("poly_runs", "ties = '1'"),
    ],
)
def test_replay_names_a_damaged_row(address, table, change):
    with desk(address) as rig:
        rig.dispatch("d", "Wire")
        rig.dispatch("d", "Later")
        rig.run_until_idle()
        sql(address, f"update {table} set {change}")
        assert f" in {table} " in replayed(rig)


def test_a_damaged_gate_or_state_is_named_where_it_is_met(address):
    with desk(address) as rig:
        rig.dispatch("d", "Ring")
        rig.run_until_idle()
        rig.dispatch("d", "Ring")
        sql(address, "update poly_gates set trackers = '['")
        assert "the row 'works' in poly_gates" in blocked(rig)
        for state in ("{}", "[]", '{"n": "x", "note": null, "paid": false}'):
            sql(address, "update poly_runs set state = ?", state)
            with pytest.raises(StoreError, match="the row 'd' in poly_runs is damaged"):
                rig.dispatch("d", "Count")
