"""Each kind of damage to a journal is refused by name, and no later run signs it away."""

import json
from contextlib import suppress

import pytest
from sqlalchemy import update

from polynb.runtime import schema
from polynb.runtime.errors import RefusedDispatch, StoreError
from polynb.runtime.events import json_text
from polynb.runtime.journal import trusting, verify
from polynb.trust.errors import Refusal
from polynb.trust.keys import Signer
from polynb.trust.records import Rings
from tests.journal.conftest import TEXT, Copy, lived
from tests.support.running import LEDGER, RINGS, Rig, build_of
from tests.support.stores import on_both

pytestmark = on_both

PAID = "run = 'paid'"
EVENTS, HEAD, ROW = (f"delete from poly_{table}" for table in ("events", "heads", "runs"))
LAST = "(select max(seq) from poly_events where run = 'paid')"
REWIND = f"seq = {LAST}, %s = (select hash from poly_events where {PAID} and seq = {LAST})"
DAMAGE = {
    "first event": [f"{EVENTS} where {PAID} and seq = 0"],
    "middle event": [f"{EVENTS} where {PAID} and seq = 3"],
    "last event": [f"{EVENTS} where {PAID} and seq = {LAST}"],
    "last event, and the instance wound back": [
        f"{EVENTS} where {PAID} and seq = {LAST}",
        f"update poly_runs set {REWIND % 'head'} where id = 'paid'",
    ],
    "last event, and the head wound back too": [
        f"{EVENTS} where {PAID} and seq = {LAST}",
        f"update poly_runs set {REWIND % 'head'} where id = 'paid'",
        f"update poly_heads set {REWIND % 'hash'} where {PAID}",
    ],
    "two events swapped": [
        f"update poly_events set seq = -seq where {PAID} and seq in (2, 3)",
        f"update poly_events set seq = 5 + seq where {PAID} and seq < 0",
    ],
    "an event stored later": [f"update poly_events set position = 9999 where {PAID} and seq = 2"],
    "chain": [f"{EVENTS} where {PAID}"],
    "chain and head": [f"{EVENTS} where {PAID}", f"{HEAD} where {PAID}"],
    "chain and row": [f"{EVENTS} where {PAID}", f"{ROW} where id = 'paid'"],
    "chain, head and row": [f"{EVENTS} where {PAID}", f"{HEAD} where {PAID}", f"{ROW} where id = 'paid'"],
    "row": [f"{ROW} where id = 'paid'"],
    "head": [f"{HEAD} where {PAID}"],
    "all heads": [HEAD],
    "checkpoint": ["delete from poly_checkpoints"],
    "checkpoint's count": ["update poly_checkpoints set chains = chains - 1"],
    "checkpoint's signature": ["update poly_checkpoints set sig = (select min(sig) from poly_heads)"],
    "head's signature": [f"update poly_heads set sig = (select sig from poly_checkpoints) where {PAID}"],
    "store's id": ["update poly_settings set value = 'other' where name = 'id'"],
}


def run_on(store):
    with suppress(Refusal, StoreError), store.open() as rig:
        rig.create("Bell", id="later")
        with suppress(RefusedDispatch):
            rig.dispatch("paid", "Late")


def codes(report):
    return {fault.code for fault in report.faults}


def test_a_whole_journal_is_clean_and_stays_so(store):
    report = store.verify()
    assert (report.verdict, report.chains, report.events, report.unsigned) == ("CLEAN", 19, 140, 0)
    run_on(store)
    assert (store.verify().verdict, store.verify().events) == ("CLEAN", 142)


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_is_refused_even_after_another_run(store, damage):
    for statement in DAMAGE[damage]:
        store.sql(statement)
    assert codes(store.verify()) == {"PL9002"}
    store.replay()
    if damage != "head's signature":  # the checkpoint vouches for that head, so it may be signed again
        run_on(store)
        assert (store.verify().verdict, codes(store.verify())) == ("REFUSED", {"PL9002"})


def test_a_change_to_any_byte_of_a_body_names_the_event(stores):
    rig = Rig(TEXT)
    rig.dispatch(rig.create("Bell", id="bell").id, "Ring")
    rig._seal()
    store, builds = rig.kernel.store, trusting(rig.kernel.build, signer=LEDGER)
    body = sorted(rig.rows("events"))[1].body.encode()
    for at in range(0, len(body), stores.pick(sqlite=1, postgres=10)):
        with store.transaction() as connection:
            changed = body[:at] + bytes([body[at] ^ 1]) + body[at + 1 :]
            connection.execute(update(schema.events).where(schema.events.c.seq == 1).values(body=changed.decode()))
        assert str(verify(store, builds)).startswith("PL9002 LEDGER_BROKEN  'bell', event 1\n")


# A column of PostgreSQL holds only its own type, and each of these takes '7'.
@pytest.mark.parametrize(
    ("stores", "value"),
    [*(("sqlite", value) for value in ("7", "'x'", "x'00'", "cast(x'ff' as text)")), ("postgres", "'7'")],
    indirect=["stores"],
)
def test_any_value_in_any_column_is_refused_without_a_crash(original, stores, value):
    columns = {
        "events": (f"{PAID} and seq = 1", "v run seq kind at body prev hash step once"),
        "heads": (PAID, "run seq hash key_id sig"),
        "runs": ("id = 'paid'", "id seq head"),
        "checkpoints": ("true", "number chains root key_id sig"),
    }
    for table, (which, names) in columns.items():
        for column in names.split():
            if (table, column, value.strip("'")) == ("events", "seq", "7"):
                continue  # the database itself refuses a second event 7
            store = Copy(stores.copy(original))
            store.sql(f"update poly_{table} set {column} = {value} where {which}")
            assert "PL9002" in codes(store.verify()), (table, column)
            assert store.replay().to_dict()
            stores.recycle()


def test_an_edit_with_mended_links_fails_at_the_signed_head(store):
    store.rewrite("bell", '"step":1', '"rings":1', '"rings":2')
    [fault] = store.verify().faults
    assert (fault.instance, fault.message) == ("bell", "the chain up to this event is not the one that was signed")


@pytest.mark.parametrize("tables", [("events", "runs"), ("events", "runs", "heads")])
def test_a_chain_from_another_store_is_refused_and_never_signed(store, address, tables):
    other = Copy(address)
    with other.open() as rig:
        rig.create("Bell", id="stranger")
    other.sql("update poly_events set position = 9999")
    for table in tables:
        [row] = other.sql(f"select * from poly_{table}")
        store.sql(f"insert into poly_{table} values ({', '.join('?' * len(row))})", *row)
    with pytest.raises(Refusal, match="PL9002"), store.open() as rig:
        rig.create("Bell", id="later")
    assert "'stranger', event 0\n  the event was written in another store" in str(store.verify())


def test_unsigned_events_are_inconclusive_until_a_runtime_signs_them(store):
    with store.open(signer=None) as rig:
        rig.dispatch("bell", "Ring")
    assert (store.verify().verdict, store.verify().unsigned) == ("INCONCLUSIVE", 1)
    store.open().close()
    assert store.verify().verdict == "CLEAN"


def test_a_journal_stripped_of_its_signatures_is_never_clean_again(store):
    for statement in DAMAGE["chain, head and row"]:
        store.sql(statement)
    store.unsign()
    assert store.verify().verdict == "INCONCLUSIVE"
    run_on(store)
    assert store.verify().verdict == "INCONCLUSIVE"
    assert "stripped of its signatures" in str(store.verify())
    store.sql("delete from poly_settings where name = 'adopted'")
    run_on(store)
    assert store.verify().verdict == "REFUSED"


@pytest.mark.parametrize("key", [Signer.fresh("other"), Signer.fresh(LEDGER.key_id)])
def test_only_the_certified_key_signs(store, key):
    assert codes(store.verify(trusting(build_of(TEXT), rings=RINGS, signer=key))) == {"PL9002"}


def test_an_untrusted_build_is_named(store):
    assert "its build is not trusted" in str(store.verify(trusting()))
    assert "its build is not trusted" in str(store.replay(trusting()))


@pytest.mark.parametrize(
    ("holding", "old", "new"),
    [
        ('"decision":"screen","inputs"', '"answer":true', '"answer":false'),
        ('"action":"Screened"', '"fine":true', '"fine":false'),
        ('"action":"Screened"', '"via":"outcome"', '"via":"host"'),
    ],
)
def test_a_completion_must_be_its_decisions_answer(store, holding, old, new):
    store.unsign()
    seq = store.rewrite("paid", holding, old, new)
    if "host" in new:
        store.sql(f"update poly_events set once = replace(once, 'outcome', 'host') where {PAID} and seq = ?", seq)
    assert codes(store.verify()) == {"PL9003"}
    assert {fault.instance for fault in store.verify().faults} == {"paid"}


def test_an_approval_must_be_a_certified_persons(store):
    demoted = Rings([], [*RINGS.people, *RINGS.agents])
    [fault] = store.verify(trusting(build_of(TEXT), rings=demoted, signer=LEDGER)).faults
    assert fault.instance == "approved"
    assert "is an agent's key" in fault.message


def test_an_approval_counts_only_for_its_own_escalation(store, address):
    query = """select body from poly_events where body like '%"what":"approval"%'"""
    [(own,)], [(other,)] = store.sql(query), Copy(lived(address)).sql(query)
    own, other = (json_text(json.loads(body)["record"]) for body in (own, other))
    store.unsign()
    store.rewrite("approved", own, own, other)
    assert "it was used before or signed for another" in str(store.verify())
