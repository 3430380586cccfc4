import json
import shutil

import pytest

from polynb.commands import Door, run
from tests.support.known_answers import ROOT

EXAMPLES = ROOT / "examples"


def poly(*words):
    return run(list(map(str, words)), Door())


def state(*words):
    outcome = poly("review", *words, "--json")
    assert not outcome.refused, outcome.text
    return json.loads(outcome.text)


def item_of(review, module):
    [item] = (each for each in review if each.module == module)
    return item


def edit(path, old, new):
    text = path.read_text(encoding="utf-8")
    assert old in text
    path.write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """With a deadlock in `hello` and an unguarded retry in `refund`."""
    monkeypatch.setenv("POLY_HOME", str(tmp_path / "home"))
    folder = tmp_path / "my shop"
    folder.mkdir()
    for name in ("hello.poly", "refund.poly"):
        shutil.copy(EXAMPLES / name, folder)
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def project(folder):
    assert poly("init").exit_code == 0
    return folder
