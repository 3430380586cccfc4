import ast
import json
from functools import reduce
from hashlib import sha256
from urllib.parse import quote

import pytest

from polynb.admission.lint import lint
from polynb.cli import main
from polynb.handler import TransportError
from polynb.program.handler_source import written_out
from tests.admission.programs import LAMP
from tests.support.admitted import Site

AMBIENT = [
    "import os", "import json, socket as s", "from os.path import join", "import urllib", "import urllib.request",
    "from urllib import request", "from urllib import *", "import polynb", "from polynb import load",
    "import polynb.runtime.store", "import polynb.handler; polynb.load()", "import urllib.parse; urllib.request",
    "import typing as t; t.sys.modules", "from email.utils import os", "from email import utils; utils.socket",
    "from hashlib import _hashlib", "def f():\n import time",
    *(f"def f(): {name}()" for name in ("open", "eval", "exec", "compile", "__import__", "input", "breakpoint")),
    "globals()", "locals()", "vars(a)", "run = eval", "open = open", "__builtins__['open']",
    "def f(open=open): pass", "def f():\n global open\n open = open",
    "def f(open): pass\ndef g(): open()", "[open for open in [open]]", "if 0: open = 1\nopen()",
    "class A:\n open = 1\n def f(self): open()", "getattr(a, b)", "setattr(a, 'x' + b, 1)", "get = getattr",
    "getattr(*a, 'x')", "getattr(a, '_x')", "caps._guard", "().__class__", "self.a._b = 1", "f'{a._b}'",
    "match a:\n case object(_guard=g): pass",
]  # fmt: skip
TOKENS = [
    "r.headers['authorization']", "r.headers.get('Set-Cookie')", "r['Proxy-Authorization']",
    "'set-cookie' in r.headers",
    "h = dict(r.headers)\nh.pop('authorization')", "NAME = 'AUTHORIZATION'\nr.headers[NAME]",
    "[v for k, v in r.headers.items() if k.lower() == 'authorization']",
]  # fmt: skip
ORDINARY = """from __future__ import annotations
import json, re, math, decimal, datetime, dataclasses, enum, typing, itertools, functools, hashlib, base64
import collections.abc, email.message, urllib.parse, polynb.handler
from email.mime.text import MIMEText
from email import policy
from urllib import parse
from polynb import handler
from polynb.handler import PermanentError
from re import compile

WORD, OTHER = compile("a"), re.compile(urllib.parse.quote("b"))

class Late(Exception):
    def __init__(self, input):
        super().__init__(input)
        self._input = getattr(input, "name", None)

def _helper(vars):
    return [input for input in vars], datetime.datetime.now(datetime.UTC), collections.abc.Mapping

def open(payload, caps, ctx):
    headers = {"Authorization": caps.secrets.get("KEY")}
    headers["Authorization"] = payload["authorization"]
    answer = caps.egress.get("https://a.example", headers=headers)
    found = caps.egress.get("https://a.example", headers=headers).json()
    caps.exec.run(["lp"], input=found["authorization"] + answer.headers["etag"])
    raise polynb.PermanentError

def reopen(payload, caps, ctx):
    return open(payload, caps, ctx)
"""


def codes(text):
    return {fault.code for fault in lint(ast.parse(text))}


@pytest.mark.parametrize(("code", "texts"), [("PL6401", AMBIENT), ("PL6824", TOKENS), ("PL6402", ["import email.no"])])
def test_each_rule(code, texts):
    assert [text for text in texts if codes(text) != {code}] == []


def test_an_ordinary_handler_passes():
    assert lint(ast.parse(ORDINARY)) == []


def test_what_save_writes_passes(tmp_path):
    def send(payload, caps, ctx):
        return sha256, reduce, quote, TransportError, json.dumps

    assert lint(ast.parse(written_out(send, tmp_path).text)) == []


def test_the_command_and_admission_name_each_fault_and_run_nothing(tmp_path, capsys):
    handler = "\ufeffimport lib.files\r\nimport requests\r\ndef f(p, caps, ctx):\r\n    p.headers['Set-Cookie']\r\n"
    files = f"\nopen({str(tmp_path / 'ran')!r}, 'w')\n"
    site = Site(
        tmp_path, {"lamp.poly": LAMP, "handlers/a.py": handler, "lib/files.py": files, "lib/no.py": "import os"}
    )
    assert main(["lint", "--project", str(site.root)]) == 2
    head, *faults = map(str.strip, capsys.readouterr().out.splitlines())
    assert head == "REFUSED  3 faults in 2 handler files"
    assert [each.split()[::2][:2] for each in faults] == [
        ["PL6824", "handlers/a.py:4"], ["PL6402", "handlers/a.py:2"], ["PL6401", "lib/files.py:2"],
    ]  # fmt: skip
    assert [str(step) for step in site.admit().steps] == faults
    assert not (tmp_path / "ran").exists()

    site.write({"handlers/a.py": ORDINARY})
    assert main(["lint", "--json", "--project", str(site.root)]) == 0
    assert json.loads(capsys.readouterr().out)["files"] == ["handlers/a.py"]


def test_host_code_is_checked_against_the_types(tmp_path, capsys, monkeypatch):
    host = """from lamp_types import LampAction, LampState
import polynb

def show(state: LampState):
    action: LampAction = "Flop"
    unrelated: int = ""
    return state["lit"], state["lid"]
"""
    monkeypatch.chdir(Site(tmp_path, {"lamp.poly": LAMP, "serve.py": host}).root)
    assert main(["lint", "--host", "serve.py"]) == 1
    head, action, field = capsys.readouterr().out.splitlines()
    assert head == "FINDINGS  2 faults in 0 handler files and 1 host file"
    assert action.startswith("  PL6836 HOST_TYPE_ERROR: serve.py:5 ") and "Flop" in action
    assert 'serve.py:7 TypedDict "LampState" has no key "lid"' in field
