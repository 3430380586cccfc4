"""A user with only the command line: dispatch, run, upgrade, verify and replay."""

import json
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from polynb.cli import main
from tests.journal.conftest import Copy
from tests.support.postgres import PASSWORD

GATE = """
module gate
claims Who { id: Principal }
enum Stage { Shut, Opening, Open }
machine Gate {
  state { stage : Stage = Shut  opener : Principal = none }
  terminal stage is Open
  action Ask(note: Content, wide: bool)
  action Opened()
  action Stuck()
  effect swing(note: Content) { class reversible  labels { egress:external }  ok -> Opened()  failed -> Stuck() }
  on Ask(note, wide) by who: Who {
    require stage is Shut else reject "busy"
    stage' = Opening  opener' = who.id
    emit swing(note)
  }
  on Opened { stage' = Open }
  on Stuck { stage' = Shut }
}
"""
HANDLERS = """
import polynb.handler

def swing(payload, caps, ctx):
    return None

def jam(payload, caps, ctx):
    raise polynb.handler.PermanentError
"""
ASK = ("Ask", "--data", '{"wide": true}', "--content", "note=note.txt")


@pytest.fixture(scope="module")
def admitted(tmp_path_factory):
    """A project and its home, and a copy of both as they were once admitted. The anchor is tied to their place."""
    place, root = (folder := tmp_path_factory.mktemp("commands")) / "used", folder / "used" / "gate"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLY_HOME", str(place / "home"))
        assert main(["init", str(root)]) == 0
        (root / "handlers").mkdir(exist_ok=True)
        for name, text in {"gate.poly": GATE, "handlers/gate.py": HANDLERS, "note.txt": "please"}.items():
            (root / name).write_text(text)
        assert main(["admit", "--project", str(root)]) == 0
    return place, shutil.copytree(place, folder / "kept")


@pytest.fixture
def poly(admitted, stores, monkeypatch, capsys):
    def poly(*arguments, exit=0):
        code, said = main(list(map(str, arguments))), capsys.readouterr()
        assert code == exit, said
        assert PASSWORD not in said.out + said.err
        return json.loads(said.out) if "--json" in arguments else said.out + said.err

    place, kept = admitted
    shutil.rmtree(place)
    shutil.copytree(kept, place)
    poly.root, poly.home = place / "gate", place / "home"
    monkeypatch.setenv("POLY_HOME", str(poly.home))
    monkeypatch.setenv("POLY_TRACEBACK", "1")
    monkeypatch.chdir(poly.root)
    poly.store = stores.set_in(poly.root)
    poly.manifest = json.loads((poly.root / "poly.json").read_text())
    poly.person = poly.manifest["people"][0]["name"]
    return poly


def test_from_a_new_instance_to_a_verified_journal(poly, stores):
    stores.set_in(poly.root, stores.unmade())
    assert "there is no store" in poly("journal", "verify", exit=2)
    said = poly("dispatch", "north", *ASK, "--create", "Gate")
    assert "north  step 1  rejected claims-unverified" in said
    assert "sign it with --by" in said
    signed = ("dispatch", "north", *ASK, "--by", poly.person, "--action-id", "a", "--json")
    first = poly(*signed)
    assert (first["stepKind"], first["seq"], first["state"]["opener"]) == ("accepted", 2, poly.person)
    assert "waits: north  swing" in poly("dispatch", "north")
    assert "nothing waits" in poly("run", "--until-idle", "--handle", "swing=handlers/gate.py:jam")
    assert poly("dispatch", "--json")["instances"][0]["state"]["stage"] == "Shut"
    assert poly(*signed) == first
    poly("dispatch", "north", *ASK, "--by", poly.person)
    assert "swing is bound to handlers/gate.py:swing" in poly("run", "--until-idle")
    assert poly("dispatch").startswith('north  gate.Gate  terminal  step 5  {stage: "Open"')
    assert poly("journal", "verify").startswith("verdict: CLEAN (exit 0)  over 1 chain")
    assert poly("replay", "--json").items() >= {"verdict": "CLEAN", "exit": 0, "steps": 5, "verdicts": 2}.items()


def test_bad_input_is_refused_by_name(poly):
    poly("dispatch", "north", "--create", "Gate")
    for arguments, exit, words in [
        (("dispatch", "south", "Stuck"), 2, "unknown-instance"),
        (("dispatch", "south"), 2, "unknown-instance"),
        (("dispatch", "north", "Aks"), 2, "Ask"),
        (("dispatch", "north", "Ask", "--data", '{"note": null, "wide": 1}'), 2, "`wide` of `Ask` must be true or"),
        (("dispatch", "north", "Ask", "--data", "[1]"), 64, "--data must be a JSON object"),
        (
            ("dispatch", "north", "Ask", "--data", '{"n": 99999999999999999999}', "--by", poly.person),
            2,
            "cannot be signed",
        ),
        (("dispatch", "north", "Ask", "--content", "note=absent"), 64, "absent cannot be read"),
        (("dispatch", "north", "--data", "{}"), 64, "--data needs an ACTION"),
        (("dispatch", "north", *ASK, "--by", "nobody"), 2, "nobody"),
        (("dispatch", "north", "Stuck", "--db", "typo.sqlite"), 2, "there is no store"),
        (("run", "--until-idle", "--handle", "swing"), 64, "KIND=FILE:FUNCTION"),
        (("run", "--until-idle", "--handle", "swign=handlers/gate.py:swing"), 2, "swing"),
        (("run", "--until-idle", "--handle", "swing=other.py:swing"), 2, "PL6404"),
        (("replay", "--db", "note.txt"), 2, "not a SQLite database"),
        (("replay", "--trust", "note.txt"), 2, "not a public key"),
    ]:
        assert words in poly(*arguments, exit=exit)


def test_an_auditor_needs_only_the_store_and_one_key(poly, tmp_path, monkeypatch):
    poly("dispatch", "north", *ASK, "--create", "Gate", "--by", poly.person)
    [(key_id, pem)] = poly.manifest["run"]["trust"].items()
    (key := tmp_path / f"{key_id}.pem").write_text(pem)
    store = Copy(poly.store)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(poly.root)
    shutil.rmtree(poly.home)
    commands = [(*words, "--db", store.address, "--trust", key) for words in (("journal", "verify"), ("replay",))]
    assert all("CLEAN" in poly(*command) for command in commands)
    key.write_text(poly.manifest["run"]["ledger"]["publicKey"])
    assert all("another key than the trusted one" in poly(*command, exit=2) for command in commands)
    key.write_text(pem)
    [(content,)] = store.sql("select content from poly_builds where path = 'effects.json'")
    store.sql("update poly_builds set content = ? where path = 'effects.json'", content + b" ")
    assert all("effects.json has changed" in poly(*command, exit=2) for command in commands)


def test_upgrade_moves_what_fits_and_old_steps_replay(poly):
    poly("dispatch", "north", "--create", "Gate")
    poly("dispatch", "south", *ASK, "--create", "Gate", "--by", poly.person)
    shutil.copy(".poly/certificate.json", "first.json")
    (poly.root / "gate.poly").write_text(GATE.replace("opener' = who.id", "").replace("none }", "none  n : 0..1 = 1 }"))
    poly("admit")
    assert "never run under" in poly("replay", "--certificate", ".poly/certificate.json", exit=2)
    assert "poly upgrade" in poly("dispatch", "north", "Stuck", exit=2)
    assert poly("upgrade", "--dry-run", "--json", exit=1)["moved"] == ["north"]
    assert poly("upgrade", exit=1).splitlines() == [
        "stays: south  gate.Gate  the check of the new build did not reach its state",
        "moved 1 instance; 1 left",
    ]
    assert poly("dispatch", "north", "Stuck", "--json")["state"] == {"stage": "Shut", "opener": None, "n": 1}
    assert "CLEAN" in poly("journal", "verify", "--certificate", "first.json")
    assert "2 steps" in poly("replay")


def test_a_dispatch_does_not_sign_a_broken_journal(poly):
    poly("dispatch", "north", "--create", "Gate")
    Copy(poly.store).sql("delete from poly_checkpoints")
    assert "PL9002" in poly("dispatch", "north", "Stuck", exit=2)
    assert "its checkpoint is missing" in poly("journal", "verify", exit=2)


def test_run_says_what_is_unbound(poly):
    (poly.root / "handlers" / "other.py").write_text(HANDLERS)
    poly("admit")
    poly("dispatch", "north", *ASK, "--create", "Gate", "--by", poly.person)
    result = poly("run", "--until-idle", "--json")
    assert "handlers/gate.py:swing or handlers/other.py:swing" in result["unbound"]["swing"]
    assert [each["why"] for each in result["waiting"]] == ["handler"]


@pytest.mark.parametrize(
    ("stores", "stop"),
    [("sqlite", signal.SIGINT), ("sqlite", signal.SIGTERM), ("postgres", signal.SIGTERM)],
    indirect=["stores"],
)
def test_run_works_beside_other_commands_until_a_signal(poly, stop):
    with subprocess.Popen([sys.executable, "-m", "polynb", "run"], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert any("running gate" in line for line in process.stderr)
            poly("dispatch", "north", *ASK, "--create", "Gate", "--by", poly.person)
            while poly("dispatch", "north", "--json")["waiting"] and process.poll() is None:
                time.sleep(0.05)
            assert "CLEAN" in poly("replay")
        finally:
            process.send_signal(stop)
        assert process.wait(60) == 0
    assert "Open" in poly("dispatch", "north")
    assert "CLEAN" in poly("journal", "verify")


TILL = """
module till
enum Role { Clerk, Boss }
claims Staff { id: Principal, role: Role }
machine Till {
  state { n : 0..1 = 0  open : bool = false }
  action Count()
  action Open()
  action Got(sum: 0..1)
  action Lost()
  effect weigh() { class reversible  labels { egress:external }  ok(r) -> Got(r.sum)  failed -> Lost() }
  on Count { n' = n + 2 }
  on Open by who: Staff { require !open else reject "open"  open' = true  emit weigh() }
  on Got(sum) { n' = sum }
  on Lost { n' = 0 }
}
"""


def test_the_commands_say_what_happened_and_what_mends_it(poly):
    (poly.root / "till.poly").write_text(TILL)
    (poly.root / "handlers" / "till.py").write_text("def weigh(payload, caps, ctx):\n    return {'sum': 'x'}\n")
    for finding in re.findall(r"poly accept (\w+)", poly("admit", exit=2)):
        poly("accept", finding)
    assert "Restart each process" in poly("admit")
    assert "unknown-action" in poly("dispatch", "t", "Opn", "--create", "Till", exit=2)
    assert "ill-typed" in poly("dispatch", "t", "Got", "--create", "Till", exit=2)
    assert "the store has no instance" in poly("dispatch")
    said = poly("dispatch", "t", "Open", "--create", "Till", "--by", poly.person, "--action-id", "a")
    assert f"{poly.person} lacks: `role`" in said
    assert "a repeat" in poly("dispatch", "t", "Open", "--action-id", "a")
    poly.manifest["people"][0]["claims"] = {"role": "Boss"}
    (poly.root / "poly.json").write_text(json.dumps(poly.manifest))
    assert "restart each process" in poly("sign", "keyrings")
    poly("admit")
    assert "accepted" in poly("dispatch", "t", "Open", "--by", poly.person)
    assert "`sum` of its result is missing or ill-typed" in poly("run", "--until-idle")
    again = ("dispatch", "t", "Count", "--action-id", "last")
    assert "would take `n` of Till out of its type" in poly(*again)
    assert poly(*again, "--json")["fault"]["code"] == "PL3102"


def test_keys_that_are_missing_or_renamed(poly, tmp_path, monkeypatch):
    poly("dispatch", "north", "--create", "Gate")
    assert "*.py -text" in (poly.root / ".gitattributes").read_text()
    [public] = poly.manifest["run"]["trust"].values()
    (tmp_path / "admission.pem").write_text(public)
    (tmp_path / "other.pem").write_text(poly.manifest["people"][0]["publicKey"])
    next((poly.home / "keys").glob("journal-*")).unlink()
    said = poly("run", "--until-idle", exit=2)
    assert ("`run.ledger.signer`" in said, "signer=" in said) == (True, False)
    monkeypatch.chdir(tmp_path)
    replay = ("replay", "--db", poly.store.removeprefix("sqlite:"))
    assert "with --trust" in poly(*replay, exit=2)
    assert "CLEAN" in poly(*replay, "--trust", "admission.pem")
    assert "another key than the trusted one" in poly(*replay, "--trust", "other.pem", exit=2)
