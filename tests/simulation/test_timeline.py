"""Forking, saving, opening and exporting a run."""

import runpy
import sqlite3
from contextlib import closing

import pytest

import polynb
from polynb import Program
from tests.simulation.shop import POLICY, SHOP, stage, to_payment
from tests.support.admitted import admitted
from tests.support.known_answers import CASES
from tests.support.turnstile import TURNSTILE

HOSTILE = "'''\"\"\"\\\n{files}\u2028\r); import os; os._exit(9) # <script>é"


def history(sim):
    to_payment(sim, large=True, note=HOSTILE)
    sim.advance("5m")
    sim.approve()
    sim.lose()
    sim.settle(result={"receipt": HOSTILE.encode()})
    sim.create("Bell", id=HOSTILE)
    sim.inject(HOSTILE, "Ring")


def run_exported(text, folder):
    folder.mkdir()
    (test := folder.with_suffix(".py")).write_text(text, encoding="ascii")
    runpy.run_path(str(test))["test_the_run"](folder)


def steps(sim):
    return [each[:5] for each in sim.timeline() if each.kind == "step"]


def test_a_fork_from_any_event_has_the_past_and_leaves_the_run_alone(sim):
    history(sim)
    whole, before = sim.timeline(), str(sim)
    for event in whole:
        fork = sim.fork(event)
        assert len(fork.timeline()) >= event.number
        assert steps(fork) == steps(sim)[: len(steps(fork))]
        fork.advance("9d")
        assert fork.replay().verdict == "CLEAN"
    placed = next(each for each in whole if each.kind == "step")
    assert stage(sim.fork(placed.number)) == "Screening"
    assert sim.fork(0).instances() == []
    assert str(sim) == before


def test_a_saved_run_opens_and_goes_on(sim, tmp_path):
    history(sim)
    sim.advance("1s")
    sim.save(path := tmp_path / "run.sqlite")
    sim.save(path)
    opened = polynb.open_journal(path)
    assert str(opened) == str(sim)
    opened.deliver()
    assert (opened.state("bell"), opened.verify().verdict) == ({"rings": 1}, "CLEAN")
    run_exported(opened.to_pytest(), tmp_path / "exported")


def test_saving_replaces_no_other_file_and_opening_names_a_bad_one(sim, tmp_path):
    (notes := tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(FileExistsError):
        sim.save(notes)
    assert notes.read_text() == "mine"
    with pytest.raises(polynb.StoreError, match="not a SQLite database"):
        polynb.open_journal(notes)
    with pytest.raises(polynb.StoreError, match="no store at"):
        polynb.open_journal(tmp_path / "absent")


def test_a_changed_file_opens_only_to_be_read(sim, tmp_path):
    history(sim)
    with closing(sqlite3.connect(sim.save(tmp_path / "run.sqlite"))) as database, database:
        database.execute("update poly_events set body = '{\"step\": [' where position = 3")
    opened = polynb.open_journal(tmp_path / "run.sqlite")
    assert not hasattr(opened, "act")
    assert "has changed since it was signed" in str(opened)
    assert opened.verify().faults[0].code == "PL9002"
    assert "cannot be read" in repr(opened.timeline(3, 3))


def test_a_production_journal_is_read_by_the_page_and_not_changed(tmp_path):
    site = admitted(tmp_path, {"shop.poly": SHOP, "spending.poly": POLICY})
    with site.load() as rt:
        rt.create("Order", id="o")
        rt.dispatch("o", "Place", {"note": rt.put_content("private words"), "large": False})
        rt.create("Bell", id="b")
        for _ in range(450):
            rt.dispatch("b", "Ring")
    path = site.root / ".poly" / "store.sqlite"
    before, opened = path.read_bytes(), polynb.open_journal(path)
    last, first = opened._view(), opened._view(last=1)
    assert (last.total, last.rows[0].number, first.rows[-1].number) == (453, 254, 200)
    assert last.actors[0].state == {"rings": 2}
    assert "private words" not in repr(first)
    assert opened.verify().verdict == opened.replay().verdict == "CLEAN"
    assert path.read_bytes() == before


def test_an_exported_run_passes_and_fails_once_the_program_differs(sim, tmp_path):
    history(sim)
    text = sim.to_pytest()
    run_exported(text, tmp_path / "same")
    with pytest.raises(AssertionError):
        run_exported(text.replace("rings + 1", "rings + 2"), tmp_path / "changed")


@pytest.mark.parametrize("case", ["compose/escalation-times-out", "flow/through-a-child", "domain-escape"])
def test_a_witness_exports(case, tmp_path):
    witness = Program.from_path(CASES / f"{case}.poly").report.findings[0].witness
    run_exported(witness.simulate().to_pytest(), tmp_path / "run")


def test_an_export_holds_its_price_files_and_needs_no_file_of_its_own(tmp_path):
    run_exported(Program.from_path(CASES / "effects/route-and-budget.poly").simulate().to_pytest(), tmp_path / "a")
    run_exported(Program.from_source(TURNSTILE).simulate().to_pytest(), tmp_path / "b")
