"""The saved tutorials, and the files that put them on Binder. nbval runs the cells."""

import os
import re
import subprocess
import tomllib
from pathlib import Path

import nbformat
import pytest
from packaging.specifiers import SpecifierSet

from polynb.views.explorer.saved import MIME
from tests.support.known_answers import ROOT
from tests.support.tutorials import METADATA, TUTORIALS

BINDER = ROOT / "binder"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]


@pytest.mark.parametrize("path", TUTORIALS, ids=lambda path: path.stem)
def test_a_tutorial_is_saved_by_make_tutorials(path):
    notebook = nbformat.read(path, as_version=4)
    assert notebook.metadata == METADATA
    for cell in notebook.cells:
        assert not cell.metadata
        assert all(MIME not in output.get("metadata", {}) for output in cell.get("outputs", ()))
        if cell.source.startswith("%%poly"):
            assert "--expect" in cell.source.partition("\n")[0]
            assert "--quiet" in cell.source.partition("\n")[0] or MIME in cell.outputs[0].data
        for link in re.findall(r"\]\(([^)#]+)", cell.source) if cell.cell_type == "markdown" else ():
            assert (path.parent / link).exists()
    assert f"(notebooks/{path.name})" in (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["README.md", "00-start.ipynb"])
def test_the_gallery_and_the_start_page_lead_to_each_notebook(name):
    text = (ROOT / "notebooks" / name).read_text(encoding="utf-8")
    assert [path.name for path in TUTORIALS if path.name != name and f"({path.name})" not in text] == []


def test_binder_installs_this_checkout_on_a_python_that_it_supports():
    version = (BINDER / "runtime.txt").read_text().strip().removeprefix("python-")
    assert version in SpecifierSet(PROJECT["requires-python"])
    [requirement] = (line for line in (BINDER / "requirements.txt").read_text().splitlines() if line[0] != "#")
    assert re.fullmatch(r"\./\[(\w+)\]", requirement)[1] in PROJECT["optional-dependencies"]


def test_binder_starts_its_command_with_a_home_outside_the_checkout():
    command = [BINDER / "start", "printenv", "POLY_HOME"]
    home = Path(subprocess.check_output(command, env=os.environ | {"HOME": "/home/jovyan"}, text=True).strip())
    assert home.is_absolute()
    assert not home.is_relative_to("/home/jovyan")
