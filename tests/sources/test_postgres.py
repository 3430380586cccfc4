import json
import logging
from datetime import UTC, datetime

import psycopg
import pytest

from polynb.adapters.sources.postgres import PostgresSource
from polynb.runtime.errors import PermanentError
from polynb.runtime.sources.protocol import Key, SourceUnavailable
from polynb.trust.errors import Refusal
from tests.sources.desk import desk
from tests.sources.test_erasure import signed
from tests.support.stores import no_store, on_both, sqlite_only

pytestmark = on_both

TABLE = 'or"ders; drop table x; %s $1'
COLUMNS = {"owner": "who %s", "body": "note", "as_of": "placed", "envelope": "email", "keys": {"order": "id"}}
HOSTILE = "o'hara' OR '1'='1"


@pytest.fixture
def shop(database):
    with psycopg.connect(database, cursor_factory=psycopg.RawCursor) as connection:
        name = '"or""ders; drop table x; %s $1"'
        connection.execute(f'create table {name} (id int, "who %s" text, note text, placed timestamptz, email text)')
        for id_, who in enumerate(["ana", "ana", "ana", "bo", HOSTILE], 1):
            row = [id_, who, f"MARKER thé {id_}", datetime(2026, 1, id_, tzinfo=UTC), f"{id_}@example.com"]
            connection.execute(f"insert into {name} values ($1, $2, $3, $4, $5)", row)
    return database


def connected(url, table=TABLE, **options):
    rig = desk()
    rig.connect_source("orders", PostgresSource(url, table, **COLUMNS | {"on_forget": "delete"} | options))
    return rig


def test_rows_are_items_and_names_and_values_stay_data(shop, caplog):
    caplog.set_level(logging.DEBUG)
    rig = connected(shop, ("public", TABLE))
    newest, second = rig.items(rig.get("Look", who="ana"))
    assert (newest["body"], newest["as_of"], newest["keys"]) == ("MARKER thé 3", 1_767_398_400_000, {"order": "3"})
    assert second["id"] == "2"
    assert [each["id"] for each in rig.items(rig.get("Look", who=HOSTILE))] == ["5"]
    assert [rig.get("LookUp", who="ana", id=id_)["count"] for id_ in ("1", "4", "01", "1 or true")] == [1, 0, 0, 0]
    assert [each["owner"] for each in rig.items(rig.get("LookAll"))] == [HOSTILE, "bo", "ana"]
    rig.do("Answer", who="bo", id="4")
    assert rig.body(rig.data("Addressed")["address"]) == "4@example.com"
    assert "MARKER" not in caplog.text + str(rig.events())


def test_with_no_columns_named_an_item_is_its_row_as_of_now(shop):
    rig = connected(shop, body=None, as_of=None)
    [item] = rig.items(rig.get("Look", who="bo"))
    assert (json.loads(item["body"])["email"], item["as_of"]) == ("4@example.com", rig.clock())
    assert PostgresSource(shop, TABLE).resolve("4") == item["body"]


@pytest.mark.parametrize(("on_forget", "left"), [("delete", 0), ("keep", 2)])
def test_a_forget_reaches_the_table(shop, on_forget, left):
    rig = connected(shop, on_forget=on_forget)
    assert rig.forget(signed(), subject="ana").told == ["desk.orders"]
    assert [rig.get("Look", who=who)["count"] for who in ("ana", "bo")] == [left, 1]


@sqlite_only("it stops the server, which would take the store with it")
def test_a_wrong_name_is_permanent_and_a_stopped_server_is_retried(shop, postgres):
    with pytest.raises(PermanentError, match="UndefinedColumn"):
        PostgresSource(shop, TABLE).retrieve(None, Key("nothing", "1"), 1)
    rig = connected(shop)
    postgres.stop()
    try:
        rig.do("Look", who="bo")
        with pytest.raises(SourceUnavailable) as failure:
            PostgresSource(f"{shop}?password=MARKER", TABLE).resolve("1")
    finally:
        postgres.start()
    assert failure.value.__context__ is None
    rig.clock.advance(500)
    rig.run_until_idle()
    assert rig.data("Got")["rows"]["count"] == 1


@pytest.mark.parametrize(
    ("time", "as_of"),
    [
        ("null::timestamptz", 0),
        ("date '1970-01-02'", 86_400_000),
        ("timestamp '1970-01-01 00:00:02'", 2000),
        ("2000::bigint", 2000),
        ("extract(epoch from timestamp '1970-01-01 00:00:02') * 1000", 2000),
        ("2000.5::float8", 2000),
    ],
)
def test_each_kind_of_time(shop, time, as_of):
    with psycopg.connect(shop) as connection:
        connection.execute(f"create view timed as select 1 as id, 'ana' as who, {time} as at")
    rig = connected(shop, "timed", owner="who", body=None, as_of="at", envelope="who")
    assert [each["as_of"] for each in rig.items(rig.get("Look", who="ana"))] == [as_of]


def test_the_log_names_a_wrong_setting(shop, caplog):
    for url, options, said in [
        (shop, {"table": "public.orders"}, 'relation "public.orders" does not exist; a table in a schema'),
        (shop, {"body": "nose"}, "column found.nose does not exist"),
        (shop, {"keys": {"ordre": "id"}}, "the key 'ordre', and the keys of `orders` are order"),
        (f"{shop}_none?password=MARKER", {}, "no connection was made"),
    ]:
        connected(url, **options).do("Look", who="MARKER")
        assert said in caplog.text
    assert "MARKER" not in caplog.text


@pytest.mark.parametrize("dsn", [None, "MARKER", "mysql://ana:MARKER@127.0.0.1/shop"])
@no_store
def test_what_is_no_dsn_is_refused_and_not_quoted(dsn):
    with pytest.raises(ValueError, match="dsn must be") as refused:
        PostgresSource(dsn, "orders")
    assert "MARKER" not in str(refused.value) and refused.value.__context__ is None


def test_an_adapter_that_lacks_what_the_source_needs_is_refused():
    with pytest.raises(Refusal, match=r"PL6408.*`owner=`"):
        desk().connect_source("orders", PostgresSource("", "orders"))
    with pytest.raises(ValueError, match="on_forget"):
        PostgresSource("", "orders", owner="who")
    with pytest.raises(ValueError, match="not empty"):
        PostgresSource("", "orders\0")
    assert "MARKER" not in repr(PostgresSource("password=MARKER", "orders"))
