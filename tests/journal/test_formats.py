"""Each format's store, journal and certificate, as committed, still opens, verifies, replays and runs."""

import random
import shutil
from pathlib import Path

import pytest

import polynb
from polynb.runtime import schema
from polynb.runtime.clock import ManualClock
from polynb.runtime.handlers import performer_of
from polynb.runtime.journal.builds import kept_builds
from polynb.runtime.kernel import Kernel
from polynb.runtime.runtime import Runtime
from polynb.runtime.store import Store
from polynb.trust import certificate, records
from tests.journal import depot
from tests.journal.conftest import Copy
from tests.journal.formats.making import START_MS, key
from tests.support.databases import columns, path_of
from tests.support.stores import sqlite_only

FORMATS = Path(__file__).with_name("formats")
TRUST = {"admission": key("admission").key.public_key()}
pytestmark = pytest.mark.parametrize("number", range(1, schema.FORMAT + 1))


@pytest.fixture
def kept(number, stores, tmp_path):
    """On PostgreSQL it has the rows of the committed file."""
    return Copy(stores.copy(f"sqlite:{shutil.copy(FORMATS / str(number) / 'store.sqlite', tmp_path)}"))


def reports(kept, number):
    named = {"trust": TRUST, "certificate": FORMATS / str(number) / "certificate.json"}
    return polynb.verify_journal(kept.address, **named), polynb.replay(kept.address, **named)


@sqlite_only("it is about the committed file")
def test_it_holds_every_kind_of_event_and_no_secret(kept):
    kinds = kept.sql("select distinct coalesce(body ->> 'what', kind) from poly_events")
    observations = {"created", "approval", "dead-letter", "upgraded"}
    others = {"step", "proposal", "verdict", "effect", "decision", "outcome", "closure"}
    assert {kind for (kind,) in kinds} == observations | others
    assert [each for each in (b"PRIVATE KEY", b"/tmp", b"/home") if each in path_of(kept.address).read_bytes()] == []


def test_once_opened_it_has_each_table_and_column_of_a_new_store(number, address, tmp_path):
    kept = f"sqlite:{shutil.copy(FORMATS / str(number) / 'store.sqlite', tmp_path)}"
    for each in (kept, address):
        Store(each).close()
    old, new = ({table: sorted(names) for table, names in columns(each).items()} for each in (kept, address))
    assert old == new


def test_it_verifies_and_replays(kept, number):
    verified, replayed = reports(kept, number)
    assert (verified.verdict, verified.chains, verified.events) == ("CLEAN", 20, 143)
    assert (replayed.verdict, replayed.steps, replayed.verdicts) == ("CLEAN", 38, 14)


def test_its_waiting_work_goes_on(kept, number):
    admitted = certificate.verify((FORMATS / str(number) / "certificate.json").read_bytes(), TRUST)
    store, clock = Store(kept.address), ManualClock(START_MS + 98 * 3_600_000)
    build, rings, *_ = kept_builds(store, TRUST)(admitted.digest)
    with Runtime(kernel := Kernel(build, store, clock=clock, rings=rings), signer=key("ledger")) as rt:
        first = rt.dispatch("paid", "Place", {"note": None, "large": True}, action_id="place-paid")
        assert (first.seq, first.state["stage"], rt.state("paid")["stage"]) == (1, "Asking", "Paid")
        kernel.performers["pay"] = performer_of(kernel, lambda payload, caps, ctx: None)
        depot.answer_yes(rt)
        rt.approve(records.sign("approval", rt.escalations()[0].subject, key("ada"), "today"))
        assert rt.run_until_idle() == []
        assert {rt.state(id_)["stage"] for id_ in ("retrying", "escalated", "unasked")} == {"Paid"}
        assert (rt.state("bell"), rt.dispatch("old", "Ring").state) == ({"rings": 2}, {"rings": 2})
        rt.dispatch("out", "Unload")
        assert rt.state("out")["back"]
        depot.flip(rt, key("ada"), "again")
    assert [report.verdict for report in reports(kept, number)] == ["CLEAN", "CLEAN"]


@sqlite_only("it is about the file")
def test_a_file_damaged_anywhere_gives_a_report_or_a_clear_error(kept):
    whole, chance, ends = path_of(kept.address).read_bytes(), random.Random(1), set()
    written = [at for at, byte in enumerate(whole) if byte]
    for places in [[whole.index(b"CREATE TABLE") + 2], *(chance.sample(written, 4) for _ in range(30))]:
        damaged = bytearray(whole)
        for at in places:
            damaged[at] ^= 0x80
        path_of(kept.address).write_bytes(damaged)
        for read in (polynb.verify_journal, polynb.replay):
            try:
                ends.add(read(kept.address, trust=TRUST).verdict)
            except polynb.StoreError:
                ends.add("error")
    assert ends >= {"REFUSED", "error"}
