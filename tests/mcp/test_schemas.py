"""Each command's output schema is true of what it prints."""

import shutil

import pytest

from polynb.commands import registry
from tests.support.known_answers import ROOT
from tests.support.proposing import transcripts
from tests.support.schemas import conforming

EXAMPLES = ROOT / "examples"
PROGRAMS = ROOT / "polynb/diagnostics/explanations/programs"


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.poly")), ids=lambda path: path.stem)
def test_the_report_of_each_example(path):
    assert conforming("check", path, "--max-states", "2000")["files"]


def test_the_report_of_a_program_that_is_refused(tmp_path):
    (tmp_path / "a.poly").write_text("module a machine {")
    (tmp_path / "b.poly").write_text("module b machine B { state { n: Nope = 0 } }")
    for path in (tmp_path, tmp_path / "b.poly", tmp_path / "missing.poly"):
        assert conforming("check", path)["verdict"] == "REFUSED"


def test_each_command_through_the_life_of_a_project(site):
    ran = set()

    def poly(words, *arguments):
        printed = conforming(words, *arguments)
        assert "error" not in printed, printed
        ran.add(words)
        return printed

    assert "error" in conforming("replay")
    site.write({"desk.poly": (PROGRAMS / "route.poly").read_text()})
    assert poly("scaffold")["written"]
    (site.root / "desk.poly").unlink()
    for name in ("refund.poly", "triage.poly"):
        shutil.copy(EXAMPLES / name, site.root)
    shutil.copytree(EXAMPLES / "triage", site.root / "triage")
    site.write({"rules.poly": 'module rules policy p { scope "refund" obligation o "Any." invariant { true } }'})
    site.write({"handlers/pay.py": "import os\n"})
    assert poly("lint")["faults"]
    (site.root / "handlers/pay.py").unlink()

    files = poly("check")["report"]["files"]
    (finding,) = (each for file in files for machine in file["machines"] for each in machine["diagnostics"])
    poly("explain", finding["code"])
    poly("explain", "PL6845")
    poly("graph", "refund.poly")
    poly("build", "--out", "built")
    for form in ([], ["--trace"], ["--itf"], ["--test"]):
        poly("witness", finding["id"], *form)
    poly("review")
    poly("review", "--out", "review.ipynb")
    poly("review", "--import", "review.ipynb")
    assert poly("admit")["steps"]
    poly("accept")
    poly("accept", finding["id"])
    poly("sign policy", "refund")
    poly("sign keyrings")
    assert poly("admit")["admitted"]

    poly("dispatch", "c1", "Approve", "--create", "Claim", "--data", '{"cents": 40}')
    poly("dispatch", "c1", "Approve", "--data", '{"cents": 40}')
    poly("dispatch", "t1", "Open", "--create", "Ticket", "--content", "text=refund.poly")
    assert poly("dispatch")["waiting"]
    poly("run", "--until-idle")
    for words in ("journal verify", "replay", "cost", "upgrade", "approve", "grant-revoke", "anchor keyrings"):
        poly(words)
    assert poly("export traces", "--out", "traces.jsonl")["episodes"] == 2
    drafting = ("--step", "ship", "--out", "drafts", "--transcripts")
    assert not poly("propose", *drafting, transcripts(site.root / "few", [["pack", "ship"]]))["proposed"]
    assert poly("propose", *drafting, transcripts(site.root / "many", [["pick", "pack", "ship"]] * 40))["proposed"]
    poly("forget", "someone")
    poly("anchor export")
    poly("anchor export", "--out", "anchor.json")
    poly("anchor import", "anchor.json")
    poly("keygen", "bo")
    poly("init", "../another")

    (fix,) = (each for each in finding["fixes"] if each.get("needs") == "window")
    poly("fix", fix["id"], "--window", "24h")
    for form in ([], ["--check"], ["--write"]):
        poly("fmt", "refund.poly", *form)
    assert ran >= registry.offered().keys()
