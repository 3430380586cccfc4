"""`init`, `keygen`, the manifest, and where private keys may be."""

import json
import shutil
import stat
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from polynb.trust.errors import Refusal
from polynb.trust.founding import init
from polynb.trust.keyfiles import ANY_ID, read_trust
from polynb.trust.keyrings import require_anchor
from polynb.trust.leaks import refuse_secrets
from polynb.trust.manifest import read_manifest


def everything(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_init_makes_a_project_that_is_admitted_at_once(lamp):
    manifest = lamp.read()
    assert (manifest["modules"], manifest["handlers"]) == (["*.poly"], ["handlers/*.py"])
    assert manifest["run"]["store"] == "sqlite:.poly/store.sqlite"
    assert [each["name"] for each in manifest["people"]] == ["ada"]
    assert [stat.S_IMODE(key.stat().st_mode) for key in lamp.home.glob("keys/*")] == [0o600] * 3
    assert "store.sqlite*" in Path(".poly/.gitignore").read_text().splitlines()
    lamp.ok("admit")
    for content in everything(lamp.root).values():
        assert b"PRIVATE KEY" not in content
        assert bytes(lamp.home) not in content


@pytest.mark.parametrize("gone", [[], ["poly.json"], ["keyrings/history.json"]])
def test_init_never_overwrites(lamp, gone):
    for name in gone:
        Path(name).unlink()
    before = everything(lamp.folder)
    assert "never overwrites" in lamp.refused("init", ".")
    assert everything(lamp.folder) == before


def test_an_init_that_fails_leaves_no_key_and_no_manifest(desk):
    Path("project").mkdir()
    Path("project/.poly").write_text("in the way")
    assert ".gitignore cannot be written" in desk.refused("init", "project")
    assert {path.name for path in everything(desk.folder)} == {".poly", "lock"}
    assert "is not a folder" in desk.refused("init", "project/.poly")


def test_on_binder_the_refusal_says_what_to_set(desk, monkeypatch):
    (desk.folder / "user" / ".git").mkdir(parents=True)
    monkeypatch.delenv("POLY_HOME")
    for words in (["init", "user/project"], ["init", "user"], ["keygen"]):
        assert "set POLY_HOME to a folder outside it" in desk.refused(*words)
    assert everything(desk.folder) == {}
    desk.use_home("elsewhere")
    desk.init("user/project").ok("admit")


def test_the_home_is_dot_poly_unless_another_is_named(desk, monkeypatch):
    monkeypatch.delenv("POLY_HOME")
    desk.init()
    assert (desk.folder / "user/.poly/anchors.json").is_file()


def test_an_anchor_folder_from_python_stands_in_for_the_home(desk):
    manifest = init("project", desk.folder / "anchor").manifest
    assert manifest.home.is_test
    assert require_anchor(manifest).latest
    assert manifest.admission_signer().key.public_key() in manifest.run.trust.values()
    assert not desk.home.exists()
    with pytest.raises(Refusal, match=r"PL6410.*has no anchor"):
        require_anchor(read_manifest("project"))


@pytest.mark.parametrize(
    ("place", "cause"),
    [
        ("project/key.pem", "inside the project"),
        ("link-to-project/key.pem", "inside the project"),
        ("repository/deep/key.pem", "inside the version-controlled tree"),
        ("worktree/key.pem", "inside the version-controlled tree"),
    ],
)
def test_a_private_key_is_neither_written_nor_read_where_it_could_be_shared(lamp, place, cause):
    (lamp.folder / "link-to-project").symlink_to(lamp.root)
    (lamp.folder / "repository/.hg").mkdir(parents=True)
    (lamp.folder / "repository/deep").mkdir()
    (lamp.folder / "worktree").mkdir()
    (lamp.folder / "worktree/.git").write_text("gitdir: elsewhere")
    path, link = lamp.folder / place, lamp.folder / "link.pem"
    assert cause in lamp.refused("keygen", "--out", path)
    assert not path.exists()
    key_id = lamp.read()["keys"]["admission"]["id"]
    shutil.copy(lamp.key(key_id), path)
    link.symlink_to(path)
    for each in (path, link):
        lamp.edit(keys={"admission": {"id": key_id, "location": f"file:{each}"}})
        assert cause in lamp.refused("admit")


def test_keygen_never_overwrites_and_keeps_an_id_inside_the_keys_folder(desk):
    made = desk.json("keygen", "bo", "--id", "../../bo")
    assert Path(made["file"]).parent == desk.home / "keys"
    before = everything(desk.folder)
    assert "File exists" in desk.refused("keygen", "bo", "--id", "../../bo")
    assert everything(desk.folder) == before


def test_the_admission_key_may_come_from_the_environment(lamp, monkeypatch):
    key_id = lamp.read()["keys"]["admission"]["id"]
    lamp.edit(keys={"admission": {"id": key_id, "location": "env:ADMISSION_KEY"}})
    assert "ADMISSION_KEY is not set" in lamp.refused("admit")
    other_curve = ec.generate_private_key(ec.SECP256R1()).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    for text, cause in [
        (lamp.key(key_id).read_text()[:70], "holds no private key"),
        (other_curve.decode(), "not an Ed25519 key"),
        (lamp.key(lamp.read()["people"][0]["keyId"]).read_text(), "does not match the public key"),
    ]:
        monkeypatch.setenv("ADMISSION_KEY", text)
        assert cause in lamp.refused("admit")
    monkeypatch.setenv("ADMISSION_KEY", lamp.key(key_id).read_text())
    lamp.ok("admit")


def test_each_mistake_in_the_manifest_is_named_and_stops_no_check(lamp):
    [ada], restore = lamp.read()["people"], lamp.files("poly.json")
    other = lamp.json("keygen", "bo")["entry"]
    private = lamp.key(ada["keyId"]).read_text()
    for fields, cause in [
        ({"peple": []}, "no field `peple`; did you mean `people`?"),
        ({"run": {"ledger": {"keyID": "a"}}}, "no field `run.ledger.keyID`; did you mean `keyId`?"),
        ({"people": [ada | {"publickey": ""}]}, "no field `people[0].publickey`"),
        ({"people": [{"name": "a", "keyId": "a"}]}, "missing required field `publicKey` - at `people[0]`"),
        ({"handlers": "*.py"}, "Expected `array`, got `str` - at `handlers`"),
        ({"handlers": ["/etc/*.py"]}, "not a relative path"),
        ({"handlerPackages": ["numpy>=2"]}, "not a name that Python can import"),
        ({"agents": [ada | {"keyId": "bot"}]}, "`agents[0]` (bot) has the same key as `people[0]`"),
        ({"people": [ada, other | {"keyId": ada["keyId"]}]}, "has the same key id as `people[0]`"),
        ({"people": [ada | {"publicKey": "abc"}]}, "`people[0]`: `publicKey`: the text is not a public key"),
        ({"people": [ada | {"publicKey": "file:gone.pem"}]}, "gone.pem cannot be read"),
        ({"people": [ada | {"name": "a\nb"}]}, "`name` must be one line"),
        ({"people": [ada | {"claims": {"n": 2**60}}]}, "`claims` cannot be signed"),
        ({"people": [ada | {"publicKey": private}]}, "PL6825"),
        ({"keys": {"admission": {"id": "a", "location": private}}}, "PL6825"),
        ({"keys": {"admission": {"id": "a", "location": "key.pem"}}}, "`env:NAME` or `file:PATH`"),
        ({"run": {"store": "store.db"}}, "`run.store`: a store is `sqlite:PATH`"),
        ({"run": {"approvals": "a\0b"}}, "`run.approvals`"),
    ]:
        lamp.edit(**fields)
        assert cause in lamp.refused("anchor", "keyrings")
        lamp.ok("check")
        restore()
    lamp.replace("poly.json", '"agents": []', '"agents": [], "people": []')
    assert "has the field 'people' twice" in lamp.refused("anchor", "keyrings")


def test_a_key_in_a_file_is_the_same_ring_whatever_editor_saved_it(lamp):
    [ada] = lamp.read()["people"]
    Path("ada.pem").write_text(ada["publicKey"], encoding="utf-8-sig", newline="\r\n")
    manifest = lamp.read() | {"people": [ada | {"publicKey": "file:ada.pem"}]}
    Path("poly.json").write_text(json.dumps(manifest, indent=1), encoding="utf-8-sig", newline="\r\n")
    lamp.ok("admit")
    assert list(read_trust(Path("ada.pem"))) == [ANY_ID]
    Path("ada.pem").write_text(lamp.json("keygen", "bot")["entry"]["publicKey"])
    assert "gets another public key" in lamp.refused("admit")


def test_paths_are_relative_to_the_project_and_handlers_stay_inside_it(lamp):
    Path("handlers").mkdir()
    Path("handlers/a.py").touch()
    lamp.go(lamp.folder)
    manifest = read_manifest("project")
    assert manifest.run.store == f"sqlite:{lamp.folder}/project/.poly/store.sqlite"
    assert list(manifest.handler_files()) == ["handlers/a.py"]
    Path("outside.py").touch()
    Path("project/handlers/b.py").symlink_to(lamp.folder / "outside.py")
    with pytest.raises(Refusal, match=r"handlers/b\.py lies outside the project"):
        manifest.handler_files()
    assert "`poly init .` makes a project" in lamp.refused("sign", "keyrings")
    lamp.ok("sign", "keyrings", "--project", "project")


@pytest.mark.parametrize(
    "parts",
    [
        ("-----BEGIN OPENSSH ", "PRIVATE KEY-----"),
        ("AKIA", "A" * 16),
        ("ghp_", "a" * 36),
        ("xoxb-", "1" * 24),
        ("sk_live_", "a" * 24),
        ("sk-ant-", "a-" * 20),
        ("ya29.", "a" * 40),
        ("eyJ", "a" * 12, ".eyJ", "b" * 12, ".", "c" * 20),
    ],
)
@pytest.mark.parametrize("before", ['"', "\\n", " "])
def test_a_secret_is_found_and_not_repeated(parts, before):
    with pytest.raises(Refusal, match=r"PL6825.*a\.py, line 2") as caught:
        refuse_secrets("a.py", f"x = 1\ny = {before}{''.join(parts)}".encode())
    assert parts[1] not in str(caught.value)


def test_ordinary_text_is_no_secret():
    text = "risk-assessment-of-the-whole-portfolio task-ant-colony-optimisation-run sha256:" + "ab" * 32
    assert refuse_secrets("a.py", f"{text} -----BEGIN PUBLIC KEY----- {'eyJ' * 100_000}".encode()) is None
