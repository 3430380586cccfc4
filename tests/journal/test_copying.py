"""`poly store copy` and `poly store reopen`, on the committed stores."""

import json
import shutil
import tracemalloc
from contextlib import closing

import msgspec
import pytest
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

import polynb
from polynb.cli import main
from polynb.commands.outputs.operating import Copied, Reopened
from polynb.runtime import copying, schema
from polynb.runtime.journal.builds import kept_builds
from polynb.runtime.kernel import Kernel
from polynb.runtime.runtime import Runtime
from polynb.runtime.store import Store
from tests.journal import test_formats
from tests.journal.conftest import Copy
from tests.journal.formats.making import START_MS
from tests.journal.test_formats import FORMATS, TRUST
from tests.support.databases import columns, path_of, schema_of, sql
from tests.support.postgres import PASSWORD
from tests.support.stores import sqlite_only

pytestmark = sqlite_only("what is copied is a SQLite store")


@pytest.fixture
def source(request, tmp_path):
    return f"sqlite:{shutil.copy(FORMATS / getattr(request, 'param', '1') / 'store.sqlite', tmp_path)}"


@pytest.fixture
def target(postgres):
    return postgres.fresh_store()


@pytest.fixture
def poly(tmp_path, monkeypatch, capsys):
    def poly(*arguments, exit=0):
        trust = ["--trust", "admission.pem"] * (arguments[0] == "copy")
        code, said = main(["store", *arguments, *trust]), capsys.readouterr()
        assert (code, PASSWORD in said.out + said.err) == (exit, False), said
        return json.loads(said.out) if "--json" in arguments else said.out + said.err

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("POLY_TRACEBACK", "1")
    pem = TRUST["admission"].public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo)
    (tmp_path / "admission.pem").write_bytes(pem)
    return poly


def rows_of(address):
    return {name: sorted(sql(address, f"select * from {name}"), key=repr) for name in columns(address)}


def pages_of(address):
    """Past the header, in which any writer sets the journal mode."""
    return path_of(address).read_bytes()[100:]


def runtime_on(address):
    store = Store(address)
    [(latest,)] = sql(address, "select body from poly_events where run = 'calling' and seq = 0")
    build, rings, *_ = kept_builds(store, TRUST)(json.loads(latest)["certificate"])
    return Runtime(Kernel(build, store, clock=polynb.ManualClock(START_MS + 98 * 3_600_000), rings=rings))


@pytest.mark.parametrize("source", ["1", "1-outside"], indirect=True)
def test_the_copy_has_each_row_and_the_source_is_untouched(poly, source, target):
    before = path_of(source).read_bytes()
    said = poly("copy", target, "--db", source, "--keep", "--json")
    msgspec.convert(said, Copied)
    assert path_of(source).read_bytes() == before
    assert (rows := rows_of(target)) == rows_of(source)
    assert (said["rows"], said["retired"]) == ({name: len(each) for name, each in rows.items()}, False)
    assert said["journal"] == json.loads(json.dumps(polynb.verify_journal(target, trust=TRUST).to_dict()))
    assert [said["journal"]["verdict"], polynb.replay(target, trust=TRUST).verdict] == ["CLEAN", "CLEAN"]
    for name in (name for name, names in columns(target).items() if "position" in names):
        [(following,)] = sql(target, "select nextval(pg_get_serial_sequence(?, 'position'))", name)
        assert following == max((row[0] for row in rows[name]), default=0) + 1
    assert "holds a store already" in poly("copy", target, "--db", source, "--keep", exit=2)
    assert rows_of(target) == rows


def test_the_copy_takes_over_and_the_source_stops_until_it_is_reopened(poly, source, target):
    with closing(runtime_on(source)) as running:
        before = rows_of(source)
        assert "the source is retired" in poly("copy", target, "--db", source, "--retire")
        for work in (lambda: running.dispatch("bell", "Ring"), running.run_until_idle, lambda: Store(source)):
            with pytest.raises(polynb.StoreError, match=r"retired; .* `poly store reopen`"):
                work()
        assert [each.verdict for each in test_formats.reports(Copy(source), 1)] == ["CLEAN", "CLEAN"]
        assert schema_of(target) in poly("copy", target, "--db", source, "--keep", exit=2)
        assert PASSWORD not in repr(rows_of(source))
        test_formats.test_its_waiting_work_goes_on(Copy(target), 1)

        assert schema_of(target) in msgspec.convert(poly("reopen", "--db", source, "--json"), Reopened)["copy"]
        assert rows_of(source) == before
        assert running.dispatch("bell", "Ring").step_kind == "accepted"
    assert "is not retired" in poly("reopen", "--db", source)


def test_waiting_work_needs_a_word_on_which_store_goes_on(poly, source, target):
    said = poly("copy", target, "--db", source, exit=2)
    assert all(words in said for words in ("4 intents, 3 timers", "--retire", "--keep")), said
    assert columns(target) == {}
    for table in (schema.intents, schema.timers):
        sql(source, f"delete from {table.name}")
    assert "run only one of the two" in poly("copy", target, "--db", source)


@pytest.mark.parametrize("fate", ["--keep", "--retire"])
def test_it_copies_one_moment_while_another_process_writes(poly, source, target, monkeypatch, fate):
    copy_table, taken = copying._copy_table, []

    def stepping_first(table, *connections):
        if table is schema.events:  # the instances have been copied
            try:
                taken.append(running.dispatch("bell", "Ring"))
            except polynb.StoreError as error:
                taken.append(str(error))
        return copy_table(table, *connections)

    monkeypatch.setattr(copying, "_copy_table", stepping_first)
    with closing(running := runtime_on(source)):
        running._kernel.store._patience = 0
        journal = poly("copy", target, "--db", source, fate, "--json")["journal"]
    assert (journal["verdict"], journal["events"]) == ("CLEAN", 143)
    assert "it is busy" in taken[0] if fate == "--retire" else taken[0].step_kind == "accepted"


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        ("update poly_events set at = at + 1 where position = 9", "PL9002"),
        ("update poly_timers set due_at = 'soon'", "of poly_timers cannot be copied, as its `due_at` is damaged"),
        ("update poly_timers set waits = 'a' || char(0)", "its `waits` has a NUL"),
        ("update poly_timers set waits = cast(x'ff' || 'private' as text)", "poly_timers cannot be read: a row is"),
    ],
)
def test_a_damaged_source_leaves_both_as_they_were(poly, source, target, damage, words):
    sql(source, damage)
    before = pages_of(source)
    said = poly("copy", target, "--db", source, "--retire", exit=2)
    assert (words in said, "nothing was copied" in said, "private" in said) == (True, True, False), said
    assert (columns(target), pages_of(source)) == ({}, before)


@pytest.mark.parametrize(
    ("mishap", "words"),
    [
        ("select pg_terminate_backend(pg_backend_pid())", "the connection to it was lost; nothing was committed"),
        ("insert into poly_audit values (-1, 0, '', '', '')", "does not give back the rows of poly_audit"),
    ],
)
def test_a_mishap_at_the_server_leaves_both_as_they_were(poly, source, target, monkeypatch, mishap, words):
    copy_table, before = copying._copy_table, pages_of(source)

    def failing(table, old, new):
        if table is schema.audit:
            new.exec_driver_sql(mishap)
        return copy_table(table, old, new)

    monkeypatch.setattr(copying, "_copy_table", failing)
    assert words in poly("copy", target, "--db", source, "--retire", exit=2)
    assert (columns(target), pages_of(source)) == ({}, before)


def test_unsigned_events_are_copied_and_named_and_memory_does_not_grow_with_rows(poly, source, target):
    with closing(runtime_on(source)) as unsigned:
        unsigned.dispatch("bell", "Ring")
        for number in range(100):
            unsigned.put_content(bytes([number]) * 100_000)
    sql(source, "insert into poly_audit values (null, 0, 'dispatch', 'bad-id', 'a' || char(0))")
    tracemalloc.start()
    try:
        said = poly("copy", target, "--db", source, "--keep")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert ("unsigned: 1 event" in said, "journal: INCONCLUSIVE" in said, peak < 7_000_000) == (True,) * 3, (said, peak)
    assert ("a?",) in sql(target, "select detail from poly_audit")


def test_bad_input_is_refused_by_name(poly, source, target):
    for arguments, exit, words in [
        (("copy", source), 64, "TARGET must be a postgresql:// address"),
        (("copy", target.replace("postgresql", "mysql")), 64, "TARGET must be"),
        (("copy", source, target), 64, "too much"),
        (("copy", target, "--db", source, "--keep", "--retire"), 64, "not both"),
        (("copy", target, "--db", target), 2, "is not a SQLite file"),
        (("copy", target, "--db", "typo.sqlite", "--retire"), 2, "there is no store"),
        (("copy", target + "_absent", "--db", source, "--retire"), 2, "CREATE SCHEMA"),
        (("copy", target.replace(PASSWORD, PASSWORD + "x"), "--db", source, "--retire"), 2, "cannot be reached"),
        (("reopen", "--db", "typo.sqlite"), 2, "there is no store"),
        (("reopen", "--db", target), 2, "is not a SQLite file"),
    ]:
        assert words in poly(*arguments, exit=exit)
    assert not path_of(source).with_name("typo.sqlite").exists()
    Store(source).close()
