"""The artefacts of a build, and the host types among them."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from polynb.compiler import Source, compile_sources
from polynb.model.build import UnreadableBuild, artefacts, read_artefacts
from tests.generated.programs import program_from_seed
from tests.support.command import poly
from tests.support.compiling import model_of

ROOT = Path(__file__).parents[2]
AWKWARD = """
module My.$odd
enum class { None, lambda }
enum Literal { int, str }
type Items2 = { from: class, $cost: 0..3 }
type list = Empty | Box { in2: Items2, __size: Literal }
type __Hidden = { on: bool }
machine M {
  state {
    def : list = Empty
    grid : map<class, map<0..1, Literal>> = { None: [int, str], lambda: [str, int] }
    hidden : __Hidden = { on: true }
  }
  action Go(import: Items2)
  action go()
  action Done(n: 0..3, late: bool)
  effect ship(global: class, found: Items) { labels { exec }  ok(r) -> Done(r.order.n, r.order.late) }
  on Go(import) { def' = Box { in2: import, __size: int } }
  on Done(n, late) { def' = Empty }
}
"""


def valid_models():
    paths = sorted([*ROOT.glob("tests/cases/**/*.poly"), *ROOT.glob("examples/**/*.poly")])
    compiled = (compile_sources([Source(str(path), path.read_text("utf-8-sig"), path.parent)]) for path in paths)
    written = [each.model for each in compiled if each.model]
    return [*written, *(model_of(program_from_seed(seed).text) for seed in range(25))]


@pytest.fixture(scope="module")
def models():
    return valid_models()


def test_the_artefacts_hold_the_whole_model(models):
    assert len(models) > 60
    for model in models:
        assert read_artefacts(artefacts(model)) == model


def test_bytes_depend_on_neither_comments_layout_place_nor_hash_seed(tmp_path):
    text = (ROOT / "tests/cases/channels/sms.poly").read_text()
    reworded = re.sub(r"//.*", "", text).replace("{\n", "{ // a remark\n\n").replace(" && ", "\n  &&\t")
    builds = []
    for seed, (name, source) in enumerate([("a.poly", text), ("b.poly", reworded.replace("\n", "\r\n"))]):
        (tmp_path / name).write_bytes(source.encode())
        out = tmp_path / f"build{seed}"
        assert poly("build", tmp_path / name, "--out", out, environment={"PYTHONHASHSEED": str(seed)}).returncode == 0
        builds.append({path.relative_to(out): path.read_bytes() for path in out.rglob("*") if path.is_file()})
    assert len(builds[0]) == 12
    assert builds[0] == builds[1]


def test_host_types_pass_mypy_and_catch_a_host_that_breaks_them(tmp_path, models):
    for number, model in enumerate(models):
        for position, content in enumerate(text for path, text in artefacts(model).items() if path.endswith(".py")):
            (tmp_path / f"types_{number}_{position}.py").write_bytes(content)
    awkward = artefacts(model_of(AWKWARD))["types/my__odd_types.py"]
    exec(awkward, {})
    (tmp_path / "odd.py").write_bytes(awkward)
    (tmp_path / "host.py").write_text(
        "from odd import MGoData, MShipPayload, MShipResult\n"
        "def ship(payload: MShipPayload) -> MShipResult:\n"
        "    return {'order': {'n': 1, 'late': payload['global'] == 'None'}}\n"
        "right: MGoData = {'import': {'from': 'lambda', '$cost': 2}}\n"
        "wrong: MGoData = {'import': {'from': 'Lambda', '$cost': 2}}\n"
    )
    command = [sys.executable, "-m", "mypy", "--strict", "--cache-dir", tmp_path / ".cache", "."]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False).stdout
    assert re.findall(r"^(\S+): error", output, re.MULTILINE) == ["host.py:5"], output


def test_modules_whose_names_would_share_a_file_get_one_each():
    texts = (f"module {name} service machine M {{ state {{}} }}" for name in ("a.b", "a_b", "A.b"))
    paths = [path for path in artefacts(model_of(*texts)) if path.startswith("types/")]
    assert paths == ["types/a_b_types.py", "types/a_b__types.py", "types/a_b___types.py"]


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"{", "effects.json is missing, or is not"),
        (b'{"v": 2}', "format 2"),
        (b'{"v": 1, "effects": 3}', "do not fit"),
    ],
)
def test_a_damaged_artefact_is_refused(content, complaint):
    with pytest.raises(UnreadableBuild, match=complaint):
        read_artefacts(artefacts(model_of(AWKWARD)) | {"effects.json": content})


def test_the_command_replaces_a_build_and_nothing_else(tmp_path):
    (tmp_path / "poly.json").write_text('{"poly": "1", "name": "p", "modules": ["*.poly"]}')
    for name in ("first", "second"):
        (tmp_path / "m.poly").write_text(f"module {name} service machine M {{ state {{}} }}")
        listed = json.loads(poly("build", "--json", cwd=tmp_path).stdout)["files"]
        assert [path.name for path in tmp_path.glob(".poly/build/types/*")] == [f"{name}_types.py"]
        assert f"types/{name}_types.py" in listed
    refused = poly("build", "--out", ".", cwd=tmp_path)
    assert (refused.returncode, "holds other files" in refused.stderr) == (64, True)
    (tmp_path / "m.poly").write_text("module m machine M { state { x: Nope = 0 } }")
    broken = poly("build", cwd=tmp_path)
    assert (broken.returncode, "PL1001" in broken.stdout) == (2, True)
    assert (tmp_path / ".poly/build/types/second_types.py").exists()
