import json
from pathlib import Path

import nbformat
import pytest

from polynb.commands import Door, UsageError, run

UNTIDY = "// é\nmodule m enum   E{A,B}"
TIDY = "// é\nmodule m\n\nenum E { A, B }\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fmt(*arguments, door=None):
    return run(["fmt", *arguments], door or Door())


def saved(name, text):
    path = Path(name)
    path.parent.mkdir(exist_ok=True, parents=True)
    path.write_bytes(text.encode())
    return path


def test_print_then_check_then_write():
    path = saved("my file.poly", UNTIDY)
    assert (fmt(path.name).text + "\n", fmt(path.name).exit_code) == (TIDY, 0)
    assert json.loads(fmt(path.name, "--json").text)["files"] == [
        {"file": path.name, "status": "unformatted", "text": TIDY}
    ]
    checked = fmt("--check", path.name)
    assert (checked.exit_code, checked.text.split("\n")[0]) == (1, "my file.poly is not formatted")
    assert path.read_bytes() == UNTIDY.encode()
    assert fmt(path.name, "--write").exit_code == 0
    assert path.read_bytes() == TIDY.encode()
    assert fmt("--check", path.name).exit_code == 0
    with pytest.raises(UsageError, match="one of them"):
        fmt("--check", "--write")


def test_a_file_keeps_its_mark_and_line_ends():
    path = saved("m.poly", "\ufeff" + UNTIDY.replace("\n", "\r\n"))
    assert fmt("m.poly").text + "\n" == TIDY
    fmt("m.poly", "--write")
    assert path.read_bytes().decode() == "\ufeff" + TIDY.replace("\n", "\r\n")
    assert fmt("m.poly", "--check").exit_code == 0


def test_a_folder_with_a_file_that_does_not_parse():
    good, hidden, bad = saved("a/b/good.poly", UNTIDY), saved(".a/x.poly", UNTIDY), saved("a/bad.poly", "module m\n{")
    outcome = fmt("--write")
    assert outcome.exit_code == 2
    assert "a/bad.poly:2  PL0001 SYNTAX" in outcome.text
    assert [path.read_bytes().decode() for path in (good, hidden, bad)] == [TIDY, UNTIDY, "module m\n{"]
    printed = fmt("a/bad.poly")
    assert (printed.text, printed.exit_code) == ("", 2)
    assert "PL0001" in printed.remark
    assert "no such file" in fmt("absent.poly").remark


def test_a_project_is_its_modules_and_python_is_left_alone(monkeypatch):
    saved("poly.json", json.dumps({"poly": "1", "name": "p", "modules": ["src/*.poly", "src/*.py"]}))
    paths = [saved("src/m.poly", UNTIDY), saved("other.poly", UNTIDY), saved("src/n.py", "x  =  1")]
    monkeypatch.chdir("src")
    outcome = fmt("--write")
    monkeypatch.chdir("..")
    assert (outcome.exit_code, "n.py is Python" in outcome.text) == (0, True)
    assert [path.read_bytes().decode() for path in paths] == [TIDY, UNTIDY, "x  =  1"]


def test_an_agent_formats_nothing_outside_its_project():
    outside = saved("outside.poly", UNTIDY)
    saved("p/poly.json", json.dumps({"poly": "1", "name": "p", "modules": ["../outside.poly"]}))
    with pytest.raises(UsageError, match="outside the project"):
        fmt("--write", "--project", "p", door=Door(agent=True))
    assert outside.read_bytes() == UNTIDY.encode()


def test_the_cells_of_a_notebook():
    cells = {
        "\n%%poly m --as x\n// é\nmachine M{state{}}": "%%poly m --as x\n// é\nmachine M {\n  state { }\n}",
        "%%poly\nmodule  n\nuse m\n": "%%poly\nmodule n\n\nuse m",
        "%%poly --into M\naction  A( )": "%%poly --into M\naction A()",
        "%%poly --expect PL0001\nmachine  {": None,
        "x  =  1": None,
        "%%poly broken\n\nenum  {": None,
    }
    notebook = nbformat.v4.new_notebook(cells=[*map(nbformat.v4.new_code_cell, cells)])
    notebook.cells.append(nbformat.v4.new_markdown_cell("%%poly\nenum  E{A}"))
    notebook.cells[0].outputs = [nbformat.v4.new_output("stream", text="kept ✓\n")]
    nbformat.write(notebook, "n.ipynb")
    outcome = fmt("n.ipynb", "--write")
    assert (outcome.exit_code, outcome.text.count("PL0001")) == (2, 1)
    assert "n.ipynb:cell 6, line 3" in outcome.text
    for cell, after in zip(notebook.cells, cells.values(), strict=False):
        cell.source = after or cell.source
    assert Path("n.ipynb").read_text(encoding="utf-8") == nbformat.writes(notebook) + "\n"
    assert "is not formatted" not in fmt("n.ipynb", "--check").text


@pytest.mark.parametrize("indent", [2, "\t", None])
def test_a_notebook_keeps_the_json_of_the_program_that_saved_it(indent):
    def notebook(source):
        output = {"output_type": "stream", "name": "stdout", "text": "half a pair: \ud83d"}
        cell = {"cell_type": "code", "metadata": {}, "outputs": [output], "source": source.splitlines(keepends=True)}
        whole = {"nbformat": 4, "nbformat_minor": 0, "metadata": {}, "cells": [cell, cell]}
        return "\ufeff" + json.dumps(whole, indent=indent).replace("\n", "\r\n")

    path = saved("n.ipynb", notebook("%%poly\n" + UNTIDY))
    outcome = fmt("n.ipynb", "--write")
    assert outcome.exit_code == 0, outcome.text
    assert path.read_bytes().decode() == notebook("%%poly\n" + TIDY.rstrip())
