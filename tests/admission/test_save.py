"""From cells to a project."""

import json
import os
import runpy
import shutil
import subprocess
import sys

import pytest
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

import polynb
from tests.admission.programs import KINDS, LAMP, POLICY, POST
from tests.support.known_answers import ROOT

HELPERS = """
import functools, re, urllib.parse
import wcwidth as widths
import polynb
from dataclasses import dataclass
from decimal import Decimal as Money
from json import dumps

RATE, WORD, SEEN = Money("1.5"), re.compile("[a-z]+", re.I), {"b", "a"}

@dataclass
class Parcel:
    text: str
    rate: Money = RATE

def logged(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)
    return wrapper

def depth(n):
    return 0 if n == 0 else 1 + depth(n - 1)
"""
HANDLER = """
@logged
def send(payload, caps, ctx):
    # the comment stays
    if not payload:
        raise polynb.PermanentError
    words = [urllib.parse.quote(each) for each in WORD.findall("A b")]
    return dumps([words, str(Parcel("x").rate), depth(2), sorted(SEEN), widths.wcswidth("ab")])
"""


@pytest.fixture
def cells(tmp_path, monkeypatch):
    """Runs cells as a kernel does, and gives its variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    shell = InteractiveShell.instance(config=Config(HistoryManager={"hist_file": ":memory:"}))

    def run(*sources):
        for source in sources:
            shell.run_cell(source, store_history=True).raise_error()
        return shell.user_ns

    run("%load_ext polynb", f"%%poly --quiet\n{KINDS}", f"%%poly --quiet\n{POST}")
    yield run
    InteractiveShell.clear_instance()


def test_cells_become_a_project_that_runs(cells, tmp_path):
    post = cells()["post"]
    assert "save it" in str(post.admit())
    send = cells(f"%%poly --quiet\n{POLICY}", HELPERS, HANDLER)["send"]
    program = post.save("site", handlers={"post.mail": send})
    root = tmp_path / "site"
    assert sorted(path.name for path in root.glob("?*.poly")) == ["kinds.poly", "post.policy.poly", "post.poly"]
    assert json.loads((root / "poly.json").read_text())["handlerPackages"] == ["wcwidth"]
    assert "# the comment stays" in (root / "handlers" / "send.py").read_text()
    alone = "import runpy; print(runpy.run_path('site/handlers/send.py')['send']({1: 1}, None, None))"
    assert subprocess.check_output([sys.executable, "-c", alone], text=True).strip() == send({1: 1}, None, None)

    assert [step.command.split()[1] for step in post.admit().steps] == ["sign", "accept"]
    post.sign_policy("post")
    post.accept(post.report.findings[0])
    assert program.admit()
    with polynb.load("site") as rt:
        letter = rt.create("post.Letter")
        rt.dispatch(letter.id, "Write", {"text": rt.put_content("Bo"), "hurry": False})
        assert (rt.run_until_idle(), rt.state(letter.id)["stage"]) == ([], "Sent")


def test_it_says_all_that_a_handler_lacks_and_writes_nothing(cells, tmp_path):
    names = cells(
        "import threading\nlock, twice = threading.Lock(), lambda n: 2 * n\nKEY = 'ghp_' + 'a1B2' * 9",
        "def needy(payload, caps, ctx):\n    return lock, twice, absent",
        "def leaky(payload, caps, ctx):\n    return KEY",
    )
    for handlers, error, words in [
        (
            {"post.mail": names["needy"]},
            ValueError,
            "`lock`, a lock.*`twice`, a lambda.*`absent`, which is not defined",
        ),
        ({"post.mail": names["leaky"]}, polynb.Refusal, "PL6825"),
        ({"post.mail": lambda payload, caps, ctx: 0}, ValueError, "made with `def`"),
        ({"post.mail": names["twice"]}, TypeError, "payload, caps, ctx"),
        ({"post.mail": "handlers/x.py:f"}, ValueError, "FILE:FUNCTION"),
        ({"post.mial": names["leaky"]}, ValueError, "did you mean"),
    ]:
        with pytest.raises(error, match=words):
            names["post"].save("site", handlers=handlers)
    assert not (tmp_path / "site").exists()


def test_it_replaces_only_what_it_wrote_and_signs_only_what_was_seen(cells, tmp_path):
    old = cells()["post"]
    old.save("site")
    manifest, source = (tmp_path / "site" / "poly.json").read_bytes(), tmp_path / "site" / "post.poly"
    new = cells(f"%%poly --quiet\n{POST.replace('busy', 'taken')}", f"%%poly --quiet\n{POLICY}")["post"]
    with pytest.raises(ValueError, match="has been changed since"):
        old.save("site")
    new.save("site")
    assert "taken" in source.read_text()

    for path in (source, source.with_name("post.policy.poly")):
        path.write_text(f"{path.read_text()}// mine\n")
    with pytest.raises(FileExistsError, match=r"post\.poly, post\.policy\.poly"):
        new.save("site")
    with pytest.raises(polynb.Refusal, match=r"post\.policy\.poly is not the text"):
        new.sign_policy("post")
    assert "mine" in source.read_text()
    new.save("site", overwrite=True)
    assert "mine" not in source.read_text()
    assert (tmp_path / "site" / "poly.json").read_bytes() == manifest


def test_a_program_of_files_is_saved_with_its_data(tmp_path):
    saved = polynb.Program.from_path(ROOT / "examples" / "triage.poly").save(tmp_path / "site")
    assert len(list((tmp_path / "site" / "triage").glob("*.json"))) == 4
    assert saved.report.verdict != "REFUSED"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_data_above_the_source_is_brought_into_the_project(tmp_path, newline):
    text = (ROOT / "examples" / "triage.poly").read_text().replace('"triage/', '"données 1/')
    remark = '// prices "../données 1/small.prices.json"\n'
    shutil.copytree(ROOT / "examples" / "triage", tmp_path / "données 1")
    (source := tmp_path / "drafts" / "triage.poly").parent.mkdir()
    source.write_text(remark + text.replace('"données', '"../données'), encoding="utf-8", newline=newline)
    program = polynb.Program.from_path(source)

    program.save(tmp_path / "sibling")
    assert (tmp_path / "sibling" / "triage.poly").read_text(encoding="utf-8") == source.read_text(encoding="utf-8")

    program.save(site := tmp_path / "far" / "site")
    shutil.rmtree(tmp_path / "données 1")
    assert (site / "triage.poly").read_text(encoding="utf-8") == remark + text
    assert list(site.parent.iterdir()) == [site]
    assert polynb.Program.from_path(site).check().verdict != "REFUSED"


def test_a_file_that_is_saved_into_its_own_folder_is_not_doubled(tmp_path):
    (source := tmp_path / "site" / "main.poly").parent.mkdir()
    source.write_text(LAMP)
    assert polynb.Program.from_path(source).save(source.parent).admit()
    assert list(source.parent.glob("?*.poly")) == [source]


def test_an_inner_function_keeps_its_strings_and_what_it_encloses(tmp_path):
    suffix = "!"

    def send(payload, caps, ctx):
        return f"""a
        b{suffix}"""

    polynb.Program.from_source(POST.replace("kinds.", "").replace("use kinds", KINDS.partition("\n")[2])).save(
        tmp_path / "site", handlers={"post.mail": send}
    )
    assert runpy.run_path(tmp_path / "site" / "handlers" / "send.py")["send"](0, 0, 0) == send(0, 0, 0)


def test_the_tutorial_runs_where_home_is_the_checkout_and_leaves_nothing(tmp_path):
    checkout, scratch = tmp_path / "checkout", tmp_path / "scratch"
    (checkout / "notebooks").mkdir(parents=True)
    scratch.mkdir()
    tutorial = shutil.copy(ROOT / "notebooks" / "08-from-cells-to-a-script.ipynb", checkout / "notebooks")
    subprocess.run(["git", "init", "-q", checkout], check=True)
    jupyter = {name: str(tmp_path / "jupyter") for name in ("IPYTHONDIR", "JUPYTER_RUNTIME_DIR")}
    environment = {name: value for name, value in os.environ.items() if name != "POLY_HOME"} | jupyter
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        "-p",
        "tests.support.passing_progress",
        "--nbval",
        "--nbval-current-env",
        tutorial,
    ]
    environment |= {"HOME": str(checkout), "TMPDIR": str(scratch), "PYTHONPATH": str(ROOT)}
    run = subprocess.run(command, cwd=checkout, env=environment, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stdout
    assert sorted(path.name for path in (*checkout.iterdir(), *checkout.glob("notebooks/*"))) == [
        ".git",
        os.path.basename(tutorial),
        "notebooks",
    ]
    assert not list(scratch.rglob("*.pem"))
