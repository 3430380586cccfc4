"""Each door to a store takes either database, and none shows a password."""

import json
import traceback
from pathlib import Path

import pytest

import polynb
from polynb.cli import main
from polynb.commands import registry
from polynb.commands.traits import Mark
from polynb.program.simulation.console import Console
from polynb.trust.addresses import address_of, without_password
from polynb.trust.manifest import read_manifest
from tests.admission.test_beside_newer import ASKING, BELL, HANDLER, ask
from tests.mcp.test_fence import answer
from tests.support.admitted import admitted
from tests.support.postgres import PASSWORD

# Each command that takes a store, with what else it needs.
COMMANDS = {
    "dispatch": "--db",
    "run": "--until-idle --db",
    "upgrade": "--db",
    "journal verify": "--db",
    "replay": "--db",
    "cost": "--db",
    "approve": "--db",
    "grant-revoke": "mail/ana --db",
    "forget": "ana --db",
    "export traces": "--out traces.jsonl --db",
    "verdict": "--db",
    "refit": "--decision d --model m --map map.json --out new.json --db",
    "propose": "--step ring --out drafts --runs",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    files = {"bell.poly": BELL, "bell.policy.poly": ASKING, "handlers/bell.py": "def ring(payload, caps, ctx): pass\n"}
    site = admitted(tmp_path_factory.mktemp("bell"), files)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLY_HOME", str(site.anchor))
        assert site.program.admit()  # as the commands would have
    return site


@pytest.fixture
def poly(site, monkeypatch, capsys, caplog):
    def poly(*arguments, exit=0):
        code, said = main(list(map(str, arguments))), "".join(capsys.readouterr())
        assert (code, PASSWORD in said + caplog.text) == (exit, False), said
        return said

    monkeypatch.setenv("POLY_HOME", str(site.anchor))
    monkeypatch.chdir(site.root)
    return poly


@pytest.fixture
def escalated(poly, address):
    with polynb.load(store=address, handlers=HANDLER) as rt:
        ask(rt)
        rt.run_until_idle()
        assert PASSWORD not in repr(rt)
        return rt.escalations()[0]


def test_an_effect_is_approved_run_and_exported(poly, address, escalated, tmp_path):
    db = ("--db", address)
    assert "ring" in poly("approve", *db)
    poly("approve", escalated.intent, *db)
    assert "nothing waits" in poly("run", "--until-idle", *db)
    assert "rung: true" in poly("dispatch", "b", *db)
    assert json.loads(poly("export", "traces", "--out", tmp_path / "traces.jsonl", "--json", *db))["steps"] == 2
    assert "0 instances" in poly("upgrade", *db)
    assert "nothing" in poly("cost", *db)
    assert list(polynb.learn.answers(address)) == []
    assert "1 session" in str(polynb.learn.propose("ring", runs=address, out=tmp_path / "drafts"))


def test_the_simulator_reads_a_store(poly, address, escalated):
    journal = polynb.open_journal(address)
    assert [each.kind for each in journal.timeline()] == ["observation", "step", "proposal", "verdict"]
    assert (journal.verify().verdict, journal.replay().verdict) == ("CLEAN", "CLEAN")
    console = Console(journal)
    reply = console.answer({"method": "open_journal", "options": {"path": address}})
    shown = [repr(journal), str(journal), str(journal._repr_mimebundle_()), reply]
    assert ["the gate escalates ring" in each for each in shown] == [False, True, True, True]
    assert [each for each in shown if PASSWORD in each] == []


def test_an_agent_works_on_the_projects_store(poly, site, stores):
    stores.set_in(site.root, stores.pick(sqlite="sqlite:.poly/store.sqlite", postgres=stores.fresh()))
    assert answer(site, "dispatch", id="b", action="Ask", create="Bell")["stepKind"] == "accepted"
    assert PASSWORD not in repr(read_manifest(site.root))
    assert "1 chain" in poly("journal", "verify")


def test_the_list_has_each_command_that_takes_a_store():
    taking = {
        words
        for words, entry in registry.entries().items()
        if any(Mark.STORE in each.marks for each in entry.inputs().values())
    }
    assert taking - {"store copy", "store reopen"} == COMMANDS.keys()


@pytest.mark.parametrize("words", COMMANDS)
def test_a_faulty_address_is_refused_and_its_password_is_not_shown(poly, site, postgres, words):
    sound, before = postgres.fresh_store(), sorted(site.root.iterdir())
    for faulty in (
        sound.replace("keeper", "nobody"),
        sound.replace("/postgres?", "/absent?"),
        sound.replace(PASSWORD, f"{PASSWORD}%zz"),
        f"{sound}&{PASSWORD}",
        sound.replace("postgresql", "mysql"),
        sound.replace("postgresql", "PostgreSQL"),
        sound.replace("://", ":/"),
        f"host=127.0.0.1 port={postgres.port} password={PASSWORD}",
        f'"{sound}"',
        sound.removeprefix("postgresql://"),
    ):
        assert "store" in poly(*words.split(), *COMMANDS[words].split(), faulty, exit=2)
    assert sorted(site.root.iterdir()) == before


def test_a_faulty_address_in_python_is_refused_too(poly, site, postgres):
    sound, before = postgres.fresh_store(), sorted(site.root.iterdir())
    for door in (lambda given: polynb.load(store=given), polynb.open_journal, polynb.verify_journal, polynb.replay):
        for faulty in (Path(sound), sound.replace("keeper", "nobody"), sound.replace("postgresql", "mysql")):
            with pytest.raises(polynb.StoreError) as raised:
                door(faulty)
            assert PASSWORD not in "".join(traceback.format_exception(raised.value))
    assert sorted(site.root.iterdir()) == before


def test_an_address_in_the_wrong_place_is_not_repeated(poly, postgres):
    address = postgres.fresh_store()
    for arguments in ([address], ["replay", address], ["replay", f"--bd={address}"], ["run", "--workers", address]):
        poly(*arguments, exit=64)
    assert "`store copy` was given too much" in poly("store", "copy", "old.sqlite", address, exit=64)


def test_a_password_may_come_from_the_environment(poly, postgres, monkeypatch):
    address = postgres.fresh_store().replace(f":{PASSWORD}", "")
    assert "password" in poly("dispatch", "b", "--create", "Bell", "--db", address, exit=2)
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    poly("dispatch", "b", "--create", "Bell", "--db", address)
    assert "CLEAN" in poly("journal", "verify", "--db", address)


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgresql://ada:a@b/c:d@host:5/db", "postgresql://ada:***@host:5/db"),
        ("postgresql://ada@host:5/db", "postgresql://ada@host:5/db"),
        ("postgresql://host/db?sslpassword=a&b", "postgresql://host/db?sslpassword=***"),
        ("dbname=shop password = 'a b'", "dbname=shop password = ***"),
        ("ada:a@b/c@host:5/db", "ada:***@host:5/db"),
        ("sqlite:/data/a@b.db", "sqlite:/data/a@b.db"),
        ("sqlite:a@b.db", "sqlite:a@b.db"),
    ],
)
def test_only_what_may_be_a_password_is_hidden(given, shown):
    assert without_password(given) == shown


@pytest.mark.parametrize(
    "given", ["'postgres://a:b@h/d'", "DATABASE_URL=postgres://h/d", "'host=h'", "Ada_1:b@h/d", "127.0.0.1:5432/d"]
)
def test_a_mangled_address_of_a_server_is_no_file(given):
    assert address_of(given) == given


@pytest.mark.parametrize(
    "path", ["postgres.db", "postgresql/store", "./host=a", "my store", "a@b.db", "./a:b@c", "10:30/s", r"C:\a@b"]
)
def test_a_path_that_only_looks_like_a_server_is_a_file(path):
    assert address_of(path) == f"sqlite:{path}"
