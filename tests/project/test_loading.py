import json
import os
from pathlib import Path

import pytest

from polynb.project import load
from polynb.project.outline import outline
from tests.support.turnstile import POLICY, TURNSTILE


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


def labels(path):
    return [document.label for document in load(path and Path(path)).documents]


def manifest(*modules):
    return json.dumps({"poly": "1", "name": "shop", "modules": modules, "handlers": ["handlers/*.py"]})


def test_a_file_brings_what_it_uses_and_its_policy_but_no_other_neighbour(write):
    write(
        {
            "a.poly": "module a use b.Thing // use unrelated",
            "a.policy.poly": "module a_policy",
            "named_otherwise.poly": "\ufeff// first\r\nmodule b use c.d use a",
            "cd.poly": "module c . d",
            "unrelated.poly": "module unrelated {{{",
            "binary.poly": b"\xff\xfe",
            "copy_of_a.poly": "module a",
        }
    )
    os.mkfifo("pipe.poly")
    assert labels("a.poly") == ["a.poly", "a.policy.poly", "named_otherwise.poly", "cd.poly"]


def test_a_used_file_that_is_broken_or_doubled_is_brought_to_be_reported(write):
    write({"a.poly": "module a use b use c", "b.poly": b"\xff", "c1.poly": "module c", "c2.poly": "module c"})
    assert labels("a.poly") == ["a.poly", "b.poly", "c1.poly", "c2.poly"]


def test_a_policy_file_brings_the_program_that_it_governs(write):
    write({"hello.poly": TURNSTILE, "rules.poly": f"module rules {POLICY}"})
    assert labels("rules.poly") == ["rules.poly", "hello.poly"]


def test_a_policy_file_brings_its_namesake_even_under_a_misspelt_scope(write):
    write({"hello.poly": TURNSTILE, "hello.policy.poly": f"module rules {POLICY}".replace('"hello"', '"helo"')})
    assert labels("hello.policy.poly") == ["hello.policy.poly", "hello.poly"]


def test_a_policy_brings_the_modules_whose_machines_it_reads(write):
    policy = POLICY.replace('proposal.kind == "send"', 'machine("ops.Switch").on && effect.kind == "pay.refund"')
    neighbours = {"ops.poly": "module ops", "pay.poly": "module pay"}
    write({"hello.poly": TURNSTILE, "hello.policy.poly": f"module rules {policy}", **neighbours})
    assert labels("hello.poly") == ["hello.poly", "hello.policy.poly", "ops.poly"]


def test_a_folder_is_its_visible_sources(write):
    write({"d/b.poly": "module b", "d/a.poly": "module a", "d/.#a.poly": "", "d/deeper/c.poly": "module c"})
    assert labels("d") == ["d/a.poly", "d/b.poly"]


def test_a_manifest_names_the_modules_from_any_folder_inside_it(write, monkeypatch):
    write(
        {
            "poly.json": "\ufeff" + manifest("src/**/*.poly", "src/hello.poly"),
            "src/hello.poly": TURNSTILE,
            "src/rules/quiet.poly": f"module rules {POLICY}",
            "src/other.poly": "module other",
            "unlisted.poly": "module unlisted",
        }
    )
    everything = ["src/hello.poly", "src/other.poly", "src/rules/quiet.poly"]
    assert labels(None) == labels(".") == labels("poly.json") == everything
    assert labels("src/hello.poly") == ["src/hello.poly", "src/rules/quiet.poly"]
    assert load(Path("unlisted.poly")).root is None
    monkeypatch.chdir("src")
    assert labels(None) == [f"../{label}" for label in everything]


@pytest.mark.parametrize(
    ("files", "path", "code", "cause"),
    [
        ({}, "missing.poly", "PL1001", "no such file"),
        ({"a.poly": ""}, "a.poly/b.poly", "PL1001", "Not a directory"),
        ({}, "x" * 300, "PL1001", "too long"),
        ({"d/notes.txt": ""}, "d", "PL1001", "no .poly file"),
        ({"a.poly": "module café".encode("latin-1")}, "a.poly", "PL0001", "not UTF-8"),
        ({"a.poly": b" " * (4 * 2**20 + 1)}, "a.poly", "PL0902", "4 MB"),
        ({}, "/dev/zero", "PL0902", "4 MB"),
        ({"poly.json": "{,}"}, ".", "PL0001", "not valid JSON"),
        ({"poly.json": "[" * 100_000}, ".", "PL0001", "not a project manifest"),
        ({"poly.json": '{"poly": "1", "name": "x"}'}, ".", "PL0001", "`modules`"),
        ({"poly.json": '{"poly": "2", "name": "x", "modules": []}'}, ".", "PL0001", "poly"),
        ({"poly.json": manifest("*.poly")}, ".", "PL1001", "matches no file"),
        ({"poly.json": manifest("gone.poly")}, ".", "PL1001", "no such file"),
        ({"poly.json": manifest("/*.poly")}, ".", "PL0001", "not a relative path"),
        ({"n.ipynb": ""}, "n.ipynb", "PL0001", "not valid JSON"),
        ({"n.ipynb": b"\xff"}, "n.ipynb", "PL0001", "not UTF-8"),
        ({"n.ipynb": '{"cells": [3]}'}, "n.ipynb", "PL0001", "not a notebook"),
        ({"n.ipynb": '{"cells": []}'}, "n.ipynb", "PL1001", "no `%%poly` cell"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_names_its_cause(write, files, path, code, cause):
    write(files)
    [document] = load(Path(path)).documents
    [fault] = document.faults
    assert fault.code == code
    assert cause in fault.message


def test_an_outline_is_not_fooled_by_comments_strings_or_names():
    found = outline('module m // use a\nmachine M { state { use : bool = true } on policy { reject "} use b" } } use c')
    assert (found.module, found.uses, found.policies, found.runs) == ("m", ("c",), (), True)
