"""An agent's paths stay inside its project, and off what trust rests on."""

import json
import os
import subprocess
import sys

import pytest

from polynb.commands import Door, UsageError, registry, run
from polynb.mcp.fence import Fence, Trespass
from tests.support.known_answers import ROOT

HELLO = (ROOT / "examples" / "hello.poly").read_text()
ROUTED = (ROOT / "polynb/diagnostics/explanations/programs/route.poly").read_text()


def judge(site, words, **arguments):
    Fence(site.root).check(registry.offered()[words], arguments)


def test_no_path_of_any_tool_leaves_the_project(site):
    (site.root / "link").symlink_to(site.root.parent)
    ways = ["../x.svg", "sub/../../x.svg", str(site.root.parent / "x.svg"), "link/x.svg", "../project-2/x.svg"]
    fence, tried = Fence(site.root), set()
    for entry in registry.offered().values():
        inputs = entry.inputs()
        needed = {name: "x" for name, each in inputs.items() if each.required}
        for name, each in inputs.items():
            if each.holds_paths or name == "db":
                for way in ways:
                    given = [way] if each.schema().get("type") == "array" else way
                    with pytest.raises(Trespass, match="outside the project"):
                        fence.check(entry, needed | {name: given})
                tried.add(name)
    assert tried >= {"path", "out", "project", "db", "build", "certificate"}


@pytest.mark.parametrize("db", ["sqlite:../s.db", "sqlite:~/s.db", "postgresql://127.0.0.1/x", "sqlite:", "poly.json"])
def test_a_store_is_a_file_of_the_project(site, db):
    with pytest.raises(Trespass):
        judge(site, "dispatch", db=db)


def test_no_tool_takes_a_server_but_the_projects_own(site):
    own = "postgresql://ada:sesame@127.0.0.1/shop"
    site.edit_manifest(lambda manifest: manifest["run"].update(store=own))
    others = [f"{own}2", f"{own}?port=1", "postgres://", f" {own}", own.capitalize(), "host=127.0.0.1 password=sesame"]
    with_stores = [entry for entry in registry.offered().values() if "db" in entry.inputs()]
    assert len(with_stores) >= 5
    for entry in with_stores:
        needed = {name: "x" for name, each in entry.inputs().items() if each.required}
        Fence(site.root).check(entry, needed | {"db": own})
        for other in others:
            with pytest.raises(Trespass) as refusal:
                Fence(site.root).check(entry, needed | {"db": other})
            assert "sesame" not in str(refusal.value)


def test_no_tool_takes_a_cluster(site):
    assert [words for words, entry in registry.offered().items() if "cluster" in entry.inputs()] == []
    for words in ("check", "admit"):
        with pytest.raises(UsageError, match="for a person to give"):
            judge(site, words, cluster="tcp://127.0.0.1:1")


@pytest.mark.parametrize(
    "out",
    [
        *("poly.json", "sub/poly.json", "POLY.JSON", "assumptions.json", "keyrings/history.json", "accepted/1.json"),
        *("policies/shop.sig.json", "ada.pem", "keys/ada.svg", "inbox/1.svg", "handlers/pay.py", "to-manifest.svg"),
        *(".poly/certificate.json", ".poly/build/x.svg", ".poly/report.json", ".git/config", ".mcp.json"),
    ],
)
def test_an_output_cannot_replace_what_trust_rests_on(site, out):
    def change(manifest):
        manifest["people"][0]["publicKey"] = "file:keys/ada.svg"
        manifest["run"]["approvals"] = "inbox"

    site.edit_manifest(change)
    site.write({"handlers/pay.py": ""})
    (site.root / "to-manifest.svg").symlink_to("poly.json")
    with pytest.raises(Trespass, match=r"may not write"):
        judge(site, "graph", out=out)


def test_ordinary_paths_pass(site):
    site.write({"g.svg": "", "policies/desk.policy.poly": ""})
    for out in ("g.svg", "sub/../new.svg", "policies/map.svg", "docs/accepted/g.svg", str(site.root / "ü ber.svg")):
        judge(site, "graph", path="poly.json", out=out, project=".")
    judge(site, "dispatch", db="sqlite:.poly/store.sqlite", build=".poly/build", certificate=".poly/certificate.json")


@pytest.mark.parametrize("path", ["", "a\0b", "\ud800", 7, ["a"]])
def test_what_is_no_path_is_bad_usage(site, path):
    with pytest.raises(UsageError, match="`path` does not fit"):
        judge(site, "check", path=path)


def answer(site, words, **arguments):
    """Of a real worker, since only there is the fence raised."""
    command = [sys.executable, "-P", "-m", "polynb.mcp.worker"]
    with subprocess.Popen(command, cwd=site.root, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        worker.stdin.write(json.dumps({"words": words, "arguments": arguments}).encode() + b"\n")
        worker.stdin.flush()
        return json.loads(json.loads(worker.stdout.readlines()[-1])["text"])


def link_a_source(site):
    (site.root / "linked.poly").symlink_to(site.root.parent / "outside.poly")


def link_a_key(site):
    (site.root / "linked.poly").symlink_to(next((site.anchor / "keys").iterdir()))


def glob_outside(site):
    site.edit_manifest(lambda manifest: manifest["modules"].append("../*.poly"))


def name_prices_outside(site):
    site.write({"desk.poly": ROUTED.replace('"prices.json"', '"../prices.json"')})


def link_the_cache(site):
    (site.root / ".poly" / "report.json").symlink_to(site.root.parent / "outside.poly")


@pytest.mark.parametrize("arrange", [link_a_source, link_a_key, glob_outside, name_prices_outside, link_the_cache])
def test_a_file_that_the_project_names_outside_itself_ends_the_call(site, arrange):
    site.write({"hello.poly": HELLO, "../outside.poly": "module outside", "../prices.json": "{}"})
    arrange(site)
    refused = answer(site, "check")
    assert (refused["verdict"], "lies outside the project" in refused["error"]) == ("REFUSED", True)
    assert (site.root.parent / "outside.poly").read_text() == "module outside"


def test_a_source_cannot_have_a_placeholder_written_among_the_records(site):
    site.write({"desk.poly": ROUTED.replace('"prices.json"', '"accepted/1.json"')})
    assert "may not write" in answer(site, "scaffold")["error"]
    assert not (site.root / "accepted" / "1.json").exists()


def test_the_manifest_cannot_put_the_store_outside(site):
    site.write({"hello.poly": HELLO.replace("machine", "service machine")})
    site.edit_manifest(lambda manifest: manifest["run"].update(store="sqlite:../store.sqlite"))
    assert run(["admit"], Door()).exit_code == 0
    assert "outside the project" in answer(site, "dispatch", id="g", create="Gate")["error"]
    assert sorted(os.listdir(site.root.parent)) == ["anchor", "project"]
