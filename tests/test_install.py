"""Installed outside the checkout, the command and the magic work."""

import json
import os
import re
import subprocess
import sys
import sysconfig
import venv
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.known_answers import ROOT
from tests.support.system import require_program

# Run by the new environment's Python, so the kernel is that environment's too.
RUN_CELLS = """
import sys, nbclient, nbformat
notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in sys.argv[1:]])
nbclient.NotebookClient(notebook, kernel_name="python3", timeout=120).execute()
print(nbformat.writes(notebook))
"""


def run(*command, cwd):
    environment = {name: value for name, value in os.environ.items() if name not in {"PYTHONPATH", "VIRTUAL_ENV"}}
    environment["PATH"] = f"{Path(command[0]).parent}{os.pathsep}{os.environ['PATH']}"
    return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, encoding="utf-8", check=False)


def succeed(*command, cwd):
    result = run(*command, cwd=cwd)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def lend_dependencies(installed, site):
    """Links in what a plain install would download, and no more, so an undeclared dependency still fails."""
    waiting, seen = [(installed, "")], set()
    while waiting:
        needer, extra = waiting.pop()
        for requirement in map(Requirement, needer.requires or []):
            if requirement.marker and not requirement.marker.evaluate({"extra": extra}):
                continue
            needed = metadata.distribution(requirement.name)
            fresh = {(needed.name, each) for each in ["", *requirement.extras]} - seen
            seen |= fresh
            waiting += [(needed, each) for _, each in fresh]
            for top in {file.parts[0] for file in needed.files} - {"..", "__pycache__"} if fresh else ():
                if not (site / top).exists():
                    (site / top).symlink_to(needed.locate_file(top))


def from_a_wheel(folder):
    # `build` makes the wheel from the source distribution, so both are complete.
    succeed(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT, cwd=folder)
    [wheel] = folder.glob("*.whl")
    return wheel


def from_git(folder):
    require_program("git")
    if not (ROOT / ".git").exists():
        pytest.skip("this copy of the source is not a git checkout")
    return f"git+{ROOT.as_uri()}"


def assert_the_bundles_are_shipped(home, site):
    extension = home / "share" / "jupyter" / "labextensions" / "jupyterlab-polynb"
    entry = json.loads((extension / "package.json").read_text(encoding="utf-8"))["jupyterlab"]["_build"]
    assert {"extension", "mimeExtension", "style"} < set(entry)
    chunks = [path.read_text(encoding="utf-8") for path in (extension / entry["load"]).parent.glob("*.js")]
    assert (extension / entry["load"]).is_file()
    assert any("jupyterlab-polynb:editor" in chunk for chunk in chunks)
    assert {path.name for path in (site / "polynb/views/static").iterdir()} == {
        path.name for path in (ROOT / "polynb/views/static").iterdir()
    }


@pytest.mark.parametrize("origin", [from_a_wheel, from_git])
def test_installed_command_and_magic_find_the_turnstile_deadlock(tmp_path, origin):
    home = tmp_path / "environment"
    venv.create(home, symlinks=True)
    python = home / "bin" / "python"
    site = Path(sysconfig.get_path("purelib", "venv", {"base": str(home)}))
    pip = [sys.executable, "-m", "pip", "--disable-pip-version-check"]
    wheels = tmp_path / "wheels"
    succeed(*pip, "wheel", "--no-deps", "--no-build-isolation", "-w", wheels, origin(tmp_path), cwd=tmp_path)
    succeed(*pip, "--python", python, "install", "--no-deps", "--no-index", *wheels.glob("*.whl"), cwd=tmp_path)
    [installed] = metadata.distributions(name="polynb", path=[str(site)])
    lend_dependencies(installed, site)

    assert_the_bundles_are_shipped(home, site)

    work = tmp_path / "work"
    work.mkdir()
    turnstile = (ROOT / "examples" / "hello.poly").read_text(encoding="utf-8")
    (work / "hello.poly").write_text(turnstile, encoding="utf-8")
    checked = run(home / "bin" / "poly", "check", "hello.poly", cwd=work)
    assert checked.returncode == 1, checked.stderr
    assert checked.stdout.endswith("verdict: FINDINGS (exit 1)  over coins in 0..3; 7 states\n")

    cells = ["%load_ext polynb", f"%%poly\n{turnstile}", "import polynb; print(polynb.__file__, hello.report.verdict)"]
    notebook = succeed(python, "-c", RUN_CELLS, *cells, cwd=work)
    assert f"{site}/polynb/__init__.py FINDINGS" in notebook
    assert "PL3201" in notebook
    assert re.search(r"<svg|image/svg", notebook)
