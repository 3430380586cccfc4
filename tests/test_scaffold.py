"""`poly scaffold` writes the files with which a program checks, and nothing else."""

import json
import os
from pathlib import Path

import pytest

from polynb.commands import Door, run
from polynb.diagnostics import Code
from polynb.diagnostics.explanations import explain
from tests.support.edits import edited
from tests.support.kernel import running_kernel

EXAMPLE = explain(Code.TIER_WITHOUT_CALIBRATION)
ROUTED = EXAMPLE.fixed
GIVEN = {file.name: file.fixed for file in EXAMPLE.files}
PRICED = 'decision ask() -> bool { provider "p" prices "ask.json" budget models  labels { egress:external }'
PRICED += "  timeout 1s  ok(r) -> Sorted()  failed -> Unsorted() }"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    (tmp_path / "desk").mkdir()
    monkeypatch.chdir(tmp_path / "desk")


def tier(prices, calibration, name="large"):
    return ("  escalate", f'  tier {name} provider "p" prices "{prices}" calibration "{calibration}"\n  escalate')


def scaffold(*edits, arguments=()):
    Path("desk.poly").write_text(edited(ROUTED, *edits))
    outcome = run(["scaffold", "--json", *arguments], Door())
    result = json.loads(outcome.text)
    assert outcome.exit_code == result["exit"] == (2 if result["skipped"] else 0)
    return [each["file"] for each in result["written"]], {each["file"]: each["reason"] for each in result["skipped"]}


def check():
    return run(["check"], Door())


def content(name):
    return json.loads(Path(name).read_text())


def test_a_first_route_is_refused_then_scaffolded_then_clean():
    Path("desk.poly").write_text(ROUTED)
    assert "`poly scaffold`" in check().text
    assert "wrote prices.json" in run(["scaffold"], Door()).text
    checked = check()
    assert checked.exit_code == 0
    assert checked.text.count("a placeholder, not for production") == 2
    assert content("calibration.json")["points"] == [[raw, raw] for raw in range(1001)]
    assert content("calibration.json")["decision"] == "sort"
    assert run(["scaffold"], Door()).text == "no price or calibration file is missing"


@pytest.mark.parametrize(
    "edits",
    [
        ("USD", "jpy"),
        ("USD 20 per month", "USD 20 per month  cap USD 0.001 per run"),
        ("USD 20", "USD 0.001", '"calibration.json"', '"calibration.json" max tokens 9000000000000'),
        ("USD 20", "USD 9000000000"),
        ('"prices.json"', '"data/deep/é \\"x\\".json"'),
        tier("./prices.json", "other.json"),
        ("  on Sorted", f"{PRICED}\n  on Sorted"),
    ],
    ids=str,
)
def test_what_is_written_checks(edits):
    written, skipped = scaffold(*edits)
    assert written and not skipped
    assert check().exit_code == 0


def test_a_currency_is_the_same_in_any_case():
    scaffold()
    Path("prices.json").write_text(Path("prices.json").read_text().replace("USD", "usd"))
    assert check().exit_code == 0


@pytest.mark.parametrize("kept", GIVEN)
def test_a_file_that_exists_is_kept_and_gives_its_model_to_all_that_are_tied_to_it(kept):
    Path(kept).write_text(GIVEN[kept])
    written, _ = scaffold(*tier("b.json", "calibration.json"), *tier("b.json", "c.json", "huge"))
    assert kept not in written and Path(kept).read_text() == GIVEN[kept]
    assert content("c.json")["fittedFor"] == "small-1"
    assert check().exit_code == 0


def test_a_file_that_no_content_would_suit_is_left_out():
    Path("prices.json").write_text(GIVEN["prices.json"])
    Path("b.json").write_text(GIVEN["prices.json"].replace("small-1", "large-1"))
    assert "large-1 and small-1" in scaffold(*tier("b.json", "calibration.json"))[1]["calibration.json"]
    assert "both" in scaffold('"prices.json"', '"calibration.json"')[1]["calibration.json"]
    euros = ("  on Sorted", PRICED.replace("models", "euros") + "  on Sorted", '"prices.json"', '"ask.json"')
    assert "EUR and in USD" in scaffold(
        *euros, "budget models {", "budget euros { cap EUR 1 per run } budget models {"
    )[1].get("ask.json")


@pytest.mark.parametrize(
    "name", ["../prices.json", "{outside}/prices.json", "up/prices.json", "dangling", ".", "no/../p.json", "a\\u0000"]
)
def test_nothing_is_written_elsewhere(name, tmp_path):
    Path("up").symlink_to(tmp_path)
    Path("dangling").symlink_to("absent.json")
    written, skipped = scaffold("prices.json", name.format(outside=tmp_path))
    assert written == ["calibration.json"] and len(skipped) == 1
    assert os.listdir(tmp_path) == ["desk"]
    assert sorted(os.listdir()) == ["calibration.json", "dangling", "desk.poly", "up"]


def test_a_project_may_keep_its_files_anywhere_in_it(tmp_path):
    (tmp_path / "poly.json").write_text('{"poly": "1", "name": "shop", "modules": ["desk/*.poly"]}')
    scaffold('"prices.json"', '"../data/prices.json"', arguments=["--project", ".."])
    assert content(tmp_path / "data" / "prices.json")["placeholder"] is True


def test_a_source_that_does_not_parse_is_named():
    written, skipped = scaffold("route ladder {", "route ladder")
    assert not written and skipped["desk.poly:6"].startswith("PL0001")


def test_the_error_for_an_edited_calibration_gives_its_new_digest():
    scaffold()
    fields = content("calibration.json") | {"points": [[0, 0], [900, 800]]}
    del fields["placeholder"]
    Path("calibration.json").write_text(json.dumps(fields))
    digest = check().text.split('"digest": "')[1].partition('"')[0]
    Path("calibration.json").write_text(json.dumps(fields | {"digest": digest}))
    assert check().exit_code == 0


def test_the_magic_sees_a_refused_cell_and_a_refused_member():
    with running_kernel(Path.cwd()) as kernel:
        assert kernel.run("%load_ext polynb").ok
        for cell in (f"%%poly\n{ROUTED}", f"%%poly --into desk.Ticket\n{PRICED}"):
            assert not kernel.run(cell).ok
            assert "wrote " in kernel.run("%poly scaffold").text
            assert kernel.run(cell).ok
