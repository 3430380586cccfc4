"""The anchor and the history of the rings."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from polynb.trust.digests import digest
from polynb.trust.manifest import read_manifest
from polynb.trust.people import person_signer
from polynb.trust.records import sign
from polynb.trust.rings import rings_digest, rings_json
from tests.support.command import poly

HISTORY = "keyrings/history.json"


def test_a_key_that_adds_itself_to_people_is_refused_until_a_person_signs(lamp):
    lamp.enrol("people", "bot")
    for words in (["admit"], ["anchor", "keyrings"], ["sign", "policy", "lamp", "--by", "bot"]):
        refusal = lamp.refused(*words)
        assert "PL6410" in refusal
        assert "bot (bot) joins `people`" in refusal
    assert "not in the `people` ring" in lamp.refused("sign", "keyrings", "--by", "bot")
    assert "key of nobody" in lamp.refused("sign", "keyrings", "--key", lamp.key("bot"))
    assert "bot (bot) joins `people`" in lamp.ok("sign", "keyrings")
    lamp.ok("admit")
    assert "nothing to sign" in lamp.ok("sign", "keyrings")


def test_claims_and_emptied_rings_are_changes_too(lamp):
    [ada] = lamp.read()["people"]
    lamp.edit(people=[ada | {"claims": {"role": "Admin"}}])
    assert 'gets the claims {"role":"Admin"}' in lamp.refused("admit")
    lamp.edit(people=[])
    assert "leaves `people`" in lamp.refused("admit")
    assert "nobody could sign" in lamp.refused("sign", "keyrings")


def test_a_history_that_its_own_newcomer_signed_is_refused(lamp):
    old = read_manifest(".").rings
    lamp.enrol("people", "bot")
    manifest, anchor = read_manifest("."), lamp.read(HISTORY)["anchor"]
    subject = digest({"anchor": anchor, "change": 1, "old": rings_digest(old), "new": rings_digest(manifest.rings)})

    def append(by):
        record = sign("keyring", subject, person_signer(manifest, by), "today").to_dict()
        lamp.edit(HISTORY, changes=[{"rings": rings_json(manifest.rings), "record": record}])

    append("bot")
    assert "change 1: the key 'bot' is not in the `people` ring" in lamp.refused("admit")
    lamp.edit(HISTORY, first=rings_json(manifest.rings), changes=[])
    assert "does not start from the rings that were anchored" in lamp.refused("admit")
    lamp.edit(HISTORY, first=rings_json(old))
    append("ada")
    lamp.ok("admit")
    assert lamp.json("anchor", "export")["latest"] == rings_digest(manifest.rings)


def test_a_key_that_was_taken_out_cannot_be_brought_back(lamp):
    alone, at_first = lamp.read()["people"], lamp.files("poly.json", HISTORY)
    lamp.enrol("people", "bo")
    lamp.ok("sign", "keyrings")
    with_bo, both = lamp.files("poly.json", HISTORY), lamp.read()["people"]
    lamp.edit(people=alone)
    lamp.ok("sign", "keyrings", "--by", "ada")
    joined, left = lamp.read(HISTORY)["changes"]
    for go_back in (at_first, with_bo):
        go_back()
        assert "rolled back" in lamp.refused("admit")
    lamp.edit(people=both)
    for changes in ([joined, left, joined], [joined, left | {"rings": joined["rings"]}]):
        lamp.edit(HISTORY, changes=changes)
        assert "its record was signed for other rings" in lamp.refused("admit")


def test_a_history_that_forks_from_the_anchored_one_is_refused(lamp):
    shutil.copytree(lamp.home, lamp.folder / "laptop")
    restore = lamp.files("poly.json", HISTORY)
    lamp.enrol("agents", "one")
    lamp.ok("sign", "keyrings")
    restore()
    lamp.use_home("laptop")
    lamp.enrol("agents", "two")
    lamp.ok("sign", "keyrings")
    lamp.ok("anchor", "export", "--out", "../anchor.json")
    lamp.use_home("home")
    for words in (["admit"], ["anchor", "import", "../anchor.json"]):
        assert "does not lead through the latest rings" in lamp.refused(*words)


@pytest.mark.parametrize("content", [None, "", "[]", '{"v": 2}', "[" * 100_000])
def test_a_lost_or_damaged_file_is_named_and_never_taken_for_no_anchor(lamp, content):
    lamp.edit(people=[])
    for path in (Path(HISTORY), *lamp.home.glob("anchors/*"), *[lamp.home / "anchors.json"] * (content is not None)):
        path.unlink() if content is None else path.write_text(content)
        refusal = lamp.refused("admit")
        assert "PL6410" in refusal
        assert path.name in refusal


def test_one_project_cannot_take_the_rings_of_another(desk):
    other = desk.init("other").root
    desk.ok("anchor", "export", "--out", "../other.json")
    desk.init("project")
    for name in ("poly.json", HISTORY):
        shutil.copy(other / name, name)
    for words in (["admit"], ["anchor", "keyrings"]):
        assert "it belongs to the anchor" in desk.refused(*words)
    assert "this project has the anchor" in desk.refused("anchor", "import", "../other.json")
    desk.ok("admit", "--project", other)


def test_a_moved_project_gets_back_its_own_anchor_with_all_that_it_has_seen(lamp):
    shutil.copytree(lamp.root, lamp.folder / "old-copy")
    lamp.enrol("agents", "bot")
    lamp.ok("sign", "keyrings")
    anchor = lamp.json("anchor", "keyrings", "--production")["anchor"]
    lamp.edit(name="renamed")
    lamp.go(lamp.root.rename(lamp.folder / "moved"))
    assert "`poly anchor keyrings`" in lamp.refused("admit")
    assert lamp.json("anchor", "keyrings") == {"exit": 0, "origin": "moved", "anchor": anchor}
    (lamp.folder / "link").symlink_to(lamp.root)
    lamp.ok("admit", "--project", lamp.folder / "link")
    assert "rolled back" in lamp.refused("anchor", "keyrings", "--project", lamp.folder / "old-copy")
    assert "production anchor" in lamp.refused("init", lamp.folder / "project")


def test_an_anchor_is_carried_to_a_server_and_only_moves_forward_there(lamp):
    lamp.ok("anchor", "export", "--out", "../early.json")
    lamp.enrol("agents", "bot")
    lamp.ok("sign", "keyrings")
    (lamp.folder / "late.json").write_text(lamp.ok("anchor", "export", "--production"))
    assert not lamp.json("anchor", "export")["production"]
    lamp.go(shutil.copytree(lamp.root, lamp.folder / "clone"))
    lamp.use_home("server")
    assert "`poly anchor import`" in lamp.refused("admit")
    assert "is not an anchor" in lamp.refused("anchor", "import", "poly.json")
    for name in ("early", "late", "early"):
        lamp.ok("anchor", "import", f"../{name}.json")
    assert lamp.json("anchor", "export") == lamp.read("../late.json")
    assert not (lamp.home / "keys").exists()


def test_a_clone_may_be_anchored_as_it_is_found(shop):
    shop.ok("sign", "policy", "shop")
    anchor = shop.json("anchor", "export")
    shop.use_home("stranger")
    assert shop.json("anchor", "keyrings") == {"exit": 0, "origin": "adopted", "anchor": anchor}


def test_empty_rings_need_no_anchor_and_the_first_person_needs_one(lamp):
    lamp.edit(people=[])
    shutil.rmtree("keyrings")
    lamp.go(lamp.root.rename(lamp.folder / "by-hand"))
    lamp.ok("admit")
    assert "ring is empty" in lamp.refused("anchor", "keyrings")
    lamp.enrol("people", "bo")
    assert "PL6410" in lamp.refused("admit")
    lamp.use_home("by-hand/home")
    assert "set POLY_HOME to a folder outside" in lamp.refused("anchor", "keyrings")
    lamp.use_home("home")
    assert "person bo (bo)" in lamp.ok("anchor", "keyrings")
    lamp.ok("admit")


def test_processes_at_once_lose_no_anchor_and_found_a_project_once(desk):
    names = ["a", "a", "b", "c", "d"]
    with ThreadPoolExecutor(len(names)) as pool:
        runs = list(pool.map(lambda name: poly("init", name), names))
    assert sorted(run.returncode for run in runs) == [0, 0, 0, 0, 2]
    assert len(json.loads((desk.home / "anchors.json").read_text())["projects"]) == 4
    assert len(list(desk.home.glob("keys/*"))) == 12
    assert {desk.json("anchor", "keyrings", "--project", name)["origin"] for name in names} == {"kept"}
