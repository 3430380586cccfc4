import json
import os
import pty
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

from polynb import checker
from polynb.cli import main
from polynb.diagnostics import Code
from tests.support.turnstile import ENDLESS, FIXED, TURNSTILE, TURNSTILE_REPORT, counters

POLY = [sys.executable, "-m", "polynb"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("POLY_TRACEBACK", raising=False)
    Path("hello.poly").write_text(TURNSTILE)


@pytest.fixture
def poly(capsys):
    return lambda *arguments: (main(arguments), *capsys.readouterr())


@pytest.mark.parametrize(
    "saved",
    [TURNSTILE, "\ufeff" + TURNSTILE.replace("\n", "\r\n"), TURNSTILE.replace("  ", "\t").replace("//", "// 改札 ✓")],
    ids=["plain", "windows", "tabs"],
)
def test_the_turnstile(poly, saved):
    Path("hello.poly").write_bytes(saved.encode())
    assert poly("check", "hello.poly") == (1, TURNSTILE_REPORT + "\n", "")


def test_exit_codes_follow_the_verdict(poly):
    Path("hello.poly").write_text(FIXED)
    for flags, verdict, code in [
        (["--timeout", "30s", "--max-memory", "2G", "--reference", "full"], "CLEAN", 0),
        (["--max-states", "2"], "INCONCLUSIVE", 2),
        (["--sample", "3"], "UNDERPOWERED", 2),
    ]:
        status, out, _ = poly("check", "hello.poly", "--json", *flags)
        assert (status, json.loads(out)["verdict"], json.loads(out)["exit"]) == (code, verdict, code)


def test_a_missing_file_is_refused_in_text_and_json(poly):
    status, out, _ = poly("check", "helo.poly")
    assert status == 2
    assert out.startswith(
        "helo.poly  PL1001 UNKNOWN_NAME\n  no such file or folder\n  hint: did you mean `hello.poly`?"
    )
    assert json.loads(poly("check", "helo.poly", "--json")[1])["report"]["diagnostics"][0]["code"] == "PL1001"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("chekc", "chekc"),
        ("check hello.poly --jsno", "--jsno"),
        ("check hello.poly other.poly", "one path, which may be a folder of several files; left over: 'other.poly'"),
        ("explain PL3201 PL3001", "takes one code"),
        ("check hello.poly --max-states -1", "--max-states must be a whole number above zero, not '-1'"),
        ("check hello.poly --timeout", "--timeout"),
        ("check hello.poly --reference none", "none"),
        ("explain", "CODE"),
        ("explain DEADLOK", "did you mean `DEADLOCK`?"),
        ("graph hello.poly --machine Door", "--machine must be one of Gate"),
        ("graph hello.poly --out hello.poly", "--out must be"),
        ("graph hello.poly --whole --out g.svg", "--whole gives only DOT"),
        ("graph hello.poly --out gone/g.svg", "cannot be written"),
    ],
)
def test_bad_usage(poly, arguments, cause):
    status, out, err = poly(*arguments.split())
    assert (status, out) == (64, "")
    assert cause in err
    assert json.loads(poly(*arguments.split(), "--json")[1])["exit"] == 64


def test_our_own_failure_is_exit_4_with_no_traceback(poly, monkeypatch):
    monkeypatch.setattr(checker, "check", lambda *_: 1 / 0)
    status, out, err = poly("check", "hello.poly", "--json")
    assert (status, json.loads(out)["verdict"], err.count("\n")) == (4, "ERROR", 1)


def test_a_project_keeps_its_report(poly):
    Path("poly.json").write_text('{"poly": "1", "name": "gates", "modules": ["*.poly"]}')
    status, out, _ = poly("check", "--json")
    assert (status, json.loads(out)["files"], json.loads(out)["report"]["project"]) == (1, ["hello.poly"], "gates")
    assert Path(".poly/report.json").read_text() == out


def test_every_code_is_explained(poly, snapshot):
    for code in Code:
        assert poly("explain", code)[1].startswith(f"{code} {code.name}")
    assert poly("explain", "deadlock")[1] == poly("explain", "3201")[1] == snapshot
    assert json.loads(poly("explain", "PL3201", "--json")[1])["name"] == "DEADLOCK"


def test_graph_as_a_page_or_whole(poly):
    assert poly("graph", "hello.poly", "--out", "g.html")[0] == 0
    assert Path("g.html").read_text(encoding="utf-8").lower().startswith("<!doctype html>")
    Path("wide.poly").write_text(counters(19))
    assert poly("graph", "wide.poly", "--whole")[1].count(" -> ") == 800
    assert poly("graph", "wide.poly", "--whole", "--out", "g.dot") == (0, "wrote g.dot: Counters: all 400 states\n", "")
    Path("wide.poly").write_text(counters(799))
    code, _, complaint = poly("graph", "wide.poly", "--whole")
    assert code != 0
    assert "640,000 states with 2 inputs each" in complaint


def test_graph(poly):
    assert poly("graph", "hello.poly")[1].startswith("digraph")
    assert poly("graph", "hello.poly", "--out", "g.svg") == (0, "wrote g.svg: Gate: showing 7 of 7 states\n", "")
    assert Path("g.svg").read_text().startswith("<svg")
    folded = json.loads(poly("graph", "hello.poly", "--by", "mode", "--json")[1])
    assert [(node["states"], node["deadlocked"]) for node in folded["nodes"]] == [(4, 1), (3, 0)]
    assert poly("graph", "gone.poly")[0] == 2


def test_version_and_help(poly):
    assert poly("--version")[1].startswith("polynb 0.")
    assert "--max-memory" in poly("check", "--help")[1]


def test_a_check_loads_no_library_for_pictures_or_notebooks():
    code = "import sys; from polynb.cli import main; main(['check', 'hello.poly']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"rich", "IPython", "graphviz", "wasmtime", "scipy"} & set(loaded)


def test_a_closed_pipe_keeps_the_exit_code():
    reader, writer = os.pipe()
    os.close(reader)
    run = subprocess.run([*POLY, "check", "hello.poly"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (run.returncode, run.stderr) == (1, b"")


def test_an_ascii_terminal_gets_escapes():
    Path("hello.poly").write_text(TURNSTILE.replace("coin-box-full", "満杯"))
    run = subprocess.run(
        [*POLY, "check", "hello.poly"], capture_output=True, env=os.environ | {"PYTHONIOENCODING": "ascii"}
    )
    assert (run.returncode, run.stderr) == (1, b"")
    assert rb"\u6e80\u676f" in run.stdout


def test_a_terminal_shows_progress_and_ctrl_c_gives_the_report():
    Path("endless.poly").write_text(ENDLESS)
    screen, terminal = pty.openpty()
    command = [*POLY, "check", "endless.poly", "--timeout", "100s"]
    # A test run in the background inherits an ignored SIGINT.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, text=True, preexec_fn=heed) as process:
        os.close(terminal)
        shown = b""
        while b"depth" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        out = process.stdout.read()
    os.close(screen)
    assert process.returncode == 2
    assert "interrupt" in out
    assert "verdict: INCONCLUSIVE (exit 2)  over a in 0..9999" in out
