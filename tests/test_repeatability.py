"""A report depends on the program alone: not on hash seeds, nor on how the file was saved."""

import json
import re
import shutil
from contextlib import chdir

import pytest

from polynb import commands
from tests.generated.programs import program_from_seed
from tests.support.command import poly
from tests.support.known_answers import CASES

SAVED_AS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte order mark": lambda text: "\ufeff" + text,
    "mark and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: re.sub(r"(?m)^ +", lambda spaces: "\t" * len(spaces[0]), text),
    "non-ascii comments": lambda text: text.replace("\n", " // naïve “Größe” 日本語 🚪 \u2028 \x85 \x0c end\n"),
    "no final line end": str.rstrip,
}


@pytest.mark.parametrize("form", [[], ["--json"]], ids=["text", "json"])
def test_reports_are_the_same_under_any_hash_seed(tmp_path, form):
    for name in ["lasso", "union-match", "effects/reissued-refund", "corners/each-kind-of-vacuity"]:
        shutil.copy(CASES / f"{name}.poly", tmp_path)
    for seed in range(6):
        text = program_from_seed(seed).text.replace("module sample", f"module sample{seed}")
        (tmp_path / f"sample{seed}.poly").write_text(text, encoding="utf-8")
    runs = [poly("check", tmp_path, *form, environment={"PYTHONHASHSEED": seed}) for seed in ["0", "1", "31337"]]
    assert [run.returncode for run in runs] == [1, 1, 1], runs[0].stdout[:2000] + runs[0].stderr
    assert runs[0].stdout == runs[1].stdout == runs[2].stdout


def test_errors_and_their_hints_are_the_same_under_any_hash_seed(tmp_path):
    path = tmp_path / "typos.poly"
    path.write_text(
        "module typos  enum A { Cat, Cot, Cut }  enum B { Cat, Cit }\n"
        "machine M { state { a1 : A = Cet  a2 : B = Cat }  action Go()\n"
        "  on Go { match a1 { Cot => a3' = Cat } }  invariant same: Cat == Cat }\n"
    )
    runs = [poly("check", path, environment={"PYTHONHASHSEED": str(seed)}) for seed in range(4)]
    assert "REFUSED" in runs[0].stdout
    assert len({run.stdout for run in runs}) == 1


def report_of(folder, text):
    (folder / "saved.poly").write_bytes(text.encode())
    # In this process, since starting another takes longer than the check.
    with chdir(folder):
        return json.loads(commands.run(["check", "saved.poly", "--json"], commands.Door()).text)


@pytest.fixture(scope="module", params=["deadlock", "write-before-require"])
def original(request, tmp_path_factory):
    text = (CASES / f"{request.param}.poly").read_text(encoding="utf-8")
    return text, report_of(tmp_path_factory.mktemp("original"), text)


@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_a_file_is_saved_changes_nothing(tmp_path, original, way):
    text, report = original
    assert report["verdict"] != "CLEAN"
    assert report_of(tmp_path, SAVED_AS[way](text)) == report
