"""A store on PostgreSQL: its address, its connections, and what differs from SQLite underneath."""

import os
import secrets
import socket
import sys
import traceback

import pytest

from polynb.runtime import content
from polynb.runtime.databases import postgres as dialect
from polynb.runtime.errors import StoreError
from polynb.runtime.journal import trusting, verify
from polynb.runtime.store import Store
from polynb.trust import records
from polynb.trust.errors import Refusal
from tests.runtime.programs import actions, assert_sound, desk, drain
from tests.runtime.races import held_open
from tests.support.databases import schema_of, sql
from tests.support.postgres import PASSWORD
from tests.support.running import LEDGER, PERSON
from tests.support.stores import postgres_only
from tests.support.waiting import until

pytestmark = postgres_only("it is about the server")

SESSIONS = "from pg_stat_activity where application_name = 'polynb'"


def cut_off(postgres):
    postgres.execute(f"select pg_terminate_backend(pid) {SESSIONS}")
    until(lambda: not postgres.execute(f"select 1 {SESSIONS}"))


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("postgresql://keeper:hunter2@{server}/postgres", "keeper@127.0.0.1.*password authentication failed"),
        ("postgresql://{server}/postgres?user=keeper&pass%77ord=hunter2", "password authentication failed"),
        ("postgresql://poly:hunter2@{server}/nowhere", '"nowhere" does not exist'),
        ("postgresql://poly:hunter2@{server}/postgres?options=-csearch_path%3Dnone", "CREATE SCHEMA"),
        ("postgresql://poly:hunter2@{nobody}/postgres", "cannot be reached.*refused"),
        ("postgresql://poly:a@hunter2@{server}/postgres", "%40"),
        ("postgresql://poly:a/hunter2@{server}/postgres", "%2F"),
        ("postgresql://poly:hunter2%zz@{server}/postgres", "%25"),
        ("postgresql://poly:hunter2\0@{server}/postgres", "USER:PASSWORD"),
        ("postgresql://poly:hunter2\ud800@{server}/postgres", "USER:PASSWORD"),
        ("postgresql://{server}/postgres?password=a&hunter2", "%26"),
        ("postgresql://{server}?password=hunter2@{server}", "%40"),
        ("postgresql+psycopg://poly:hunter2@{server}/postgres", "name no driver.*USER:PASSWORD"),
        ("postgresql://poly:hunter2@{server}/postgres?currentSchema=shop", "^name a schema with"),
        ("postgresql://poly:hunter2@{server}/postgres?options=-csearch_path=shop", "^name a schema with"),
        ("mysql://poly:hunter2@{server}/postgres", "a store is"),
    ],
    ids=range(16),
)
def test_a_bad_address_is_explained_without_its_password(postgres, given, complaint):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = given.format(server=f"127.0.0.1:{postgres.port}", nobody=f"127.0.0.1:{unheard.getsockname()[1]}")
        with pytest.raises(StoreError, match=complaint) as raised:
            Store(address)
    assert "hunter2" not in "".join(traceback.format_exception(raised.value))


def test_the_address_that_is_shown_lacks_only_the_password(address):
    rig = desk(address)
    assert rig.kernel.store.address == address.replace(f":{PASSWORD}", "")
    assert PASSWORD not in f"{rig!r} {rig.kernel.store._database.engine.url.render_as_string(False)}"
    assert rig.kernel.store.reader().id == rig.kernel.store.id


def test_a_missing_driver_names_its_extra(postgres, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, dialect.__name__)
    with pytest.raises(StoreError, match=r"polynb\[postgres\]"):
        Store(postgres.url())


def test_a_reader_makes_nothing_and_writes_nothing(stores, address):
    with pytest.raises(StoreError, match="there is no store at"):
        Store(stores.unmade(), read_only=True)
    with pytest.raises(StoreError, match="it is read-only"):
        Store(address, read_only=True).beside(lambda connection: content.put_body(connection, "text"))


def test_a_store_further_along_the_search_path_is_not_taken(stores, address):
    assert Store(f"{stores.unmade()},{schema_of(address)}").id != Store(address).id


def test_a_schema_named_as_the_user_does_not_replace_the_store_in_public(database):
    first = Store(database)
    first.beside(lambda connection: connection.exec_driver_sql("create schema poly"))
    with pytest.raises(StoreError, match="'poly' has no store, and hides the one in 'public'"):
        Store(database)
    assert Store(f"{database}?options=-csearch_path%3Dpublic").id == first.id
    second = Store(f"{database}?options=-csearch_path%3Dpoly")
    assert first.id != second.id == Store(database).id


def test_a_user_who_may_make_no_tables_is_told_so(postgres):
    with pytest.raises(StoreError, match=r"lacks a right \(permission denied for schema public\).*GRANT"):
        Store(postgres.address_of("public"))


def test_no_store_is_made_around_a_table_that_has_one_of_its_names(postgres):
    address = postgres.fresh_store()
    postgres.execute(f"create table {schema_of(address)}.poly_events (own integer)")
    with pytest.raises(StoreError, match="has a table poly_events and no poly_settings"):
        Store(address)
    assert postgres.execute("select count(*) from pg_tables where schemaname = %s", [schema_of(address)]) == [(1,)]


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("remote_apply", "remote_apply")])
def test_a_commit_is_always_synced(address, given, used):
    store = Store(f"{address}%20-csynchronous_commit%3D{given}")
    assert store.beside(lambda connection: connection.exec_driver_sql("show synchronous_commit").scalar()) == used


def test_the_language_and_the_defaults_of_a_database_change_nothing(postgres):
    name = f"test_{secrets.token_hex(8)}"
    postgres.execute(f"create database {name} template template0 locale_provider icu icu_locale 'en-u-ka-shifted'")
    postgres.execute(f"alter database {name} set default_transaction_isolation = serializable")
    with desk(postgres.url(name)) as rig:
        ids = ["Z", "a", "a b", "a-a", "ab", "é", "\U0001f600" * 256]
        for id_ in ids:
            rig.create("Desk", id=id_)
            rig.dispatch(id_, "Later", action_id=id_)
        assert [each.instance for each in rig.run_until_idle()] == ids
        assert rig.kernel.store.beside(lambda it: it.exec_driver_sql("show transaction_isolation").scalar()) == (
            "read committed"
        )


def test_a_database_that_cannot_hold_all_text_is_refused(postgres):
    name = f"test_{secrets.token_hex(8)}"
    postgres.execute(f"create database {name} template template0 encoding LATIN1")
    with pytest.raises(StoreError, match="UTF8, not LATIN1"):
        Store(postgres.url(name))


def test_the_longest_ids_and_the_latest_times_fit(address):
    rig = desk(address)
    id_, action_id = ("".join(chr(0x10000 + secrets.randbelow(0xF0000)) for _ in range(256)) for _ in range(2))
    rig.clock.now_ms = 2**53 - 100_000
    rig.create("Desk", id=id_)
    rig.dispatch(id_, "Tell", {"to": id_}, action_id=action_id)
    rig.dispatch(id_, "Later")
    rig.dispatch(id_, "Pay")
    drain(rig)
    assert sorted(actions(rig, id_)) == ["Count", "Count", "Done", "Later", "Pay", "Tell"]
    assert_sound(rig)


def test_a_key_that_is_too_long_is_explained(address):
    about = [secrets.token_urlsafe(3000)]
    with pytest.raises(StoreError, match="cannot index a key of more than about 2,700 bytes"):
        Store(address).beside(lambda connection: content.put_body(connection, "text", about=about))


def test_a_nul_is_no_fault_of_the_store(address):
    rig = desk(address)
    assert rig.get_content(rig.put_content("a\0b")) == "a\0b"
    with pytest.raises(KeyError):
        rig.get_content("\0")
    with pytest.raises(Refusal):
        rig.approve(records.sign("approval", "\0", PERSON, "today").to_dict())
    rig.kernel.audit("dispatch", "bad-id", "\0\ud800")
    assert sorted(rig.rows("audit"))[-1].detail == "??"
    assert not content.are_items([{"owner": "\0"}])


def test_a_failed_statement_that_is_swallowed_is_no_commit(address):
    def do(connection):
        content.put_body(connection, "text")
        with pytest.raises(Exception, match="division by zero"):
            connection.exec_driver_sql("select 1 / 0")

    with pytest.raises(StoreError, match="a statement failed; nothing was committed"):
        Store(address).beside(do)


def test_a_connection_that_died_while_idle_is_replaced_unseen(address, postgres):
    rig = desk(address)
    cut_off(postgres)
    assert rig.dispatch("d", "Count").seq == 1


def test_a_connection_that_is_lost_before_the_commit_commits_nothing(address, postgres):
    rig = desk(address)

    def do(connection):
        content.put_body(connection, "one")
        cut_off(postgres)
        content.put_body(connection, "two")

    with pytest.raises(StoreError, match="was lost; nothing was committed"):
        rig.kernel.store.beside(do)
    assert rig.rows("bodies") == []


def test_a_connection_that_is_lost_at_the_commit_leaves_it_open(address, postgres):
    rig = desk(address)
    with held_open(rig, "step", lambda: rig.dispatch("d", "Count", action_id="a")) as lost:
        cut_off(postgres)
    with pytest.raises(StoreError, match="may have happened"):
        lost.result()
    assert rig.dispatch("d", "Count", action_id="a").seq == 1


def test_a_lost_connection_is_no_broken_journal(address, postgres):
    rig = desk(address)
    rig._seal()
    known = trusting(rig.kernel.build, signer=LEDGER)

    def builds(certificate):
        if postgres.execute(f"select 1 {SESSIONS} and query like '%poly_builds%'"):  # its last statements come next
            cut_off(postgres)
        return known(certificate)

    with pytest.raises(StoreError, match="was lost"):
        verify(rig.kernel.store, builds)


def test_a_paused_process_loses_its_locks_and_its_step(address, monkeypatch):
    paused, other = desk(address), desk(address)
    monkeypatch.setitem(dialect.IDLE_MS, "beside", 300)
    with held_open(paused, "step", lambda: paused.dispatch("d", "Pay")) as late:
        monkeypatch.setitem(dialect.IDLE_MS, "beside", 10_000)
        assert other.dispatch("d", "Count").seq == 1
    with pytest.raises(StoreError, match="paused for too long"):
        late.result()
    assert (paused.dispatch("d", "Count").seq, actions(other)) == (2, ["Count", "Count"])


def test_a_forked_process_leaves_its_parents_connections_alone(address, postgres):
    rig = desk(address)
    before = postgres.execute(f"select pid {SESSIONS}")
    if (child := os.fork()) == 0:
        try:
            with pytest.raises(StoreError, match="forked"):
                rig.dispatch("d", "Count")
            rig.kernel.store.close()
            os._exit(0)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    rig.dispatch("d", "Count")
    assert set(postgres.execute(f"select pid {SESSIONS}")) <= set(before)


def test_no_body_is_copied_into_the_servers_statistics(address):
    rig = desk(address)
    for each in range(3):
        rig.kernel.store.beside(lambda it, n=each: content.put_body(it, f"body {n}", about=[f"subject {n}"]))
    sql(address, "analyze poly_bodies, poly_subjects")
    sampled = sql(address, "select attname from pg_stats where schemaname = current_schema()")
    assert ("digest",) in sampled
    assert not {("content",), ("subject",)} & set(sampled)
