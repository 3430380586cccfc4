"""A draft's road to a run, and how admission reads its evidence back."""

import json
import re
import shutil
from pathlib import Path

import pytest

import polynb
from polynb import learn
from polynb.compiler import Source, compile_sources
from polynb.learning.proposals import faults
from polynb.trust.anchoring import anchor_keyrings
from polynb.trust.manifest import read_manifest
from tests.support.admitted import Site
from tests.support.command import json_report, poly
from tests.support.proposing import proposed

STEPS = ['run "tests"', "répare/\n", 'run "tests"', "ship"]
HANDLERS = """\
from polynb.handler import PermanentError


def works(payload, caps, ctx):
    return None


def breaks(payload, caps, ctx):
    raise PermanentError
"""
DRAFT, EVIDENCE = "ship_routine.poly", "proposals/ship_routine.json"
WEAK = 'before("lint", "ship")'


def run(site, times, broken=None):
    with site.load() as rt:
        for kind in set(STEPS):
            rt.handle(kind, "handlers/steps.py:" + ("breaks" if kind == broken else "works"))
        ids = [rt.create("ShipRoutine").id for _ in range(times)]
        for id_ in ids:
            rt.dispatch(id_, "Start", {})
        assert not rt.run_until_idle()
        return [rt.state(id_)["stage"] for id_ in ids]


def edit(site, name, old, new):
    text = (site.root / name).read_text(encoding="utf-8")
    assert old in text
    site.write({name: text.replace(old, new, 1)})


def codes(site):
    admission = site.admit()
    assert bool(admission) == (not admission.steps)
    return [step.code for step in admission.steps]


def test_a_draft_is_classed_admitted_and_run_and_its_runs_propose_it_again(tmp_path):
    site = Site(tmp_path, {"handlers/steps.py": HANDLERS})
    first = proposed(tmp_path, [STEPS] * 5, out=site.root)
    classes = iter(["reversible", "compensable", "irreversible"])
    site.write({DRAFT: re.sub("labels { exec }", lambda found: f"{found[0]} class {next(classes)}", first.source)})
    assert site.program.report.verdict == "CLEAN"
    assert codes(site) == []
    assert run(site, 4) == ["Done"] * 4
    assert run(site, 2, broken=STEPS[1]) == ["Failed"] * 2

    store = site.root / ".poly" / "store.sqlite"
    thin = learn.propose("ship", runs=store, out=tmp_path / "again", project=site.root)
    assert "succeeded in 4 of 6 sessions" in thin.why

    assert run(site, 1) == ["Done"]
    trust = ("--project", site.root)
    report = json_report(
        poly("propose", "--step", "ship", "--runs", store, "--out", tmp_path / "again", "--json", *trust)
    )
    found = report["evidence"]
    assert (found["steps"], found["sessions"], found["support"]) == (STEPS, 7, {"holds": 5, "of": 5})
    assert {"kind": STEPS[1], "prior": STEPS[0], "support": {"holds": 7, "of": 7}} in found["rules"]
    with site.load() as rt:
        text = Path(report["file"]).read_text() + Path(report["evidenceFile"]).read_text()
        assert not [each.id for each in rt.instances() if each.id in text]

    with pytest.raises(polynb.Refusal, match="absent"):
        learn.propose("ship", runs=tmp_path / "absent.sqlite", out=tmp_path / "never", project=site.root)
    assert not (tmp_path / "absent.sqlite").exists()


@pytest.fixture
def site(tmp_path):
    """The stored proposal of format 1, in which lint came before ship in 5 sessions of 9."""
    site = Site(tmp_path, {})
    shutil.copytree(Path(__file__).parent / "formats" / "1" / "proposal", site.root, dirs_exist_ok=True)
    return site


def add(site, entry):
    edit(site, DRAFT, "  path property", f"  {entry}\n  path property")


@pytest.mark.parametrize(("holds", "of", "expected"), [(5, 9, ["PL6520"]), (4, 4, ["PL6520"]), (6, 10, [])])
def test_a_rule_needs_its_support(site, holds, of, expected):
    add(site, f"path property mine: {WEAK}")
    found = json.loads((site.root / EVIDENCE).read_text())
    found["rules"][-1]["support"] = {"holds": holds, "of": of}
    site.write({EVIDENCE: "\ufeff" + json.dumps(found)})
    assert codes(site) == expected


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        (DRAFT, "ship-at-most-once", "renamed", []),
        (DRAFT, "  path property ship-at-most-once", "  // path property", []),
        (DRAFT, "  path property", "  invariant mine: stage is Done implies !(stage is Failed)\n  path property", []),
        (DRAFT, "module ship_routine", "module release", []),
        (DRAFT, 'count("ship") <= 1', 'count("ship") < 2', []),
        (DRAFT, 'count("ship") <= 1', 'count("ship") <= 2', ["PL6521"]),
        (DRAFT, 'count("ship") <= 1', f'count("ship") <= 1 && {WEAK}', ["PL6520"]),
        (DRAFT, "machine ShipRoutine", "machine Other", ["PL6521"]),
        (EVIDENCE, '"kind": "ship"', '"kind": "other"', ["PL6521"]),
        (EVIDENCE, '"holds": 5', '"holds": 4', ["PL6520"]),
        (EVIDENCE, '"holds": 5', '"holds": 50', ["PL6521"]),
        (EVIDENCE, "{", "", ["PL6521"]),
    ],
)
def test_the_evidence_must_describe_the_source(site, name, old, new, expected):
    edit(site, name, old, new)
    assert codes(site) == expected


def test_rules_become_the_persons_own_only_when_both_the_mark_and_the_evidence_are_gone(site):
    add(site, f"path property mine: {WEAK}")
    marked = (site.root / DRAFT).read_text()
    site.write({DRAFT: marked.partition("\n")[2]})
    assert codes(site) == ["PL6520"]
    (site.root / EVIDENCE).unlink()
    assert codes(site) == []
    site.write({DRAFT: marked})
    assert codes(site) == ["PL6521"]


@pytest.mark.parametrize(
    ("synthetic", "production", "expected"), [(True, True, ["PL6512"]), (True, False, []), (False, True, [])]
)
def test_synthetic_evidence_is_refused_only_in_production(tmp_path, synthetic, production, expected):
    site = Site(tmp_path, {})
    site.edit_manifest(lambda manifest: manifest.update(modules=["src/*.poly"]))
    proposed(tmp_path, [["ship"]] * 5, out=site.root / "src", synthetic=synthetic)
    anchor_keyrings(read_manifest(site.root, site.anchor), production=production)
    assert codes(site) == expected


def test_a_promoted_property_needs_no_evidence_of_the_proposal(site):
    add(site, 'path property refined: count("ship") <= 2')
    compilation = compile_sources([Source(DRAFT, (site.root / DRAFT).read_text(), site.root)])
    for promoted, expected in [({"refined"}, []), ({"another"}, ["PL6521"])]:
        assert [each.code for each in faults(site.root, compilation, production=False, promoted=promoted)] == expected
