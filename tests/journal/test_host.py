"""`poly run --host`: a host's function connects what no certified handler can."""

import json
import sys
from types import SimpleNamespace

import pytest

import polynb
from polynb.cli import main
from tests.journal.formats.outside import FILES

HOST = """\ufeffimport polynb.adapters as adapters\r
from beside_the_host import YES\r

def some(rt):
    print("connecting, café")
    rt.provide("small", adapters.Recorded([YES]))

def connect(rt):
    some(rt)
    rt.connect_source("mail", adapters.GmailSource(base_url="http://127.0.0.1:1"))
    rt.connect_vault(adapters.DevelopmentVault({}))
    settings = dict.fromkeys(["phone_number_id", "access_token", "app_secret", "verify_token"], "1")
    rt.connect_channel("chat", adapters.WhatsAppChannel(**settings, base_url="http://127.0.0.1:1"))

def unset(rt): {}["SLACK_TOKEN"]
def misfit(rt): rt.connect_source("mail", object())
def eager(rt): rt.start_workers()
def quits(rt): raise SystemExit(0)
def bare(): pass
async def waits(rt): pass

if __name__ == "__main__":
    raise SystemExit("run as a script")
"""
CALLS = {
    "decision.judge": "provide('small', …)",
    "source.mail.retrieve": "connect_source('mail', …)",
    "channel.chat.send": "connect_channel('chat', …)",
    "credential.google": "connect_vault(…)",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    beside = "from tests.journal.formats.outside import YES"
    hosts = {"my host/host.py": HOST, "my host/beside_the_host.py": beside, "broken.py": "def connect(rt:"}
    site = SimpleNamespace(root=tmp_path_factory.mktemp("project"), home=tmp_path_factory.mktemp("home"))
    (site.root / "my host").mkdir()
    for name, text in (FILES | hosts).items():
        (site.root / name).write_bytes(text.encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("POLY_HOME", str(site.home))
        assert [main(["init", str(site.root)]), main(["admit", "--project", str(site.root)])] == [0, 0]
    return site


@pytest.fixture
def run(site, stores, monkeypatch, capsys):
    def run(*flags, exit=0):
        code, said = main(["run", "--until-idle", "--json", "--project", str(site.root), *flags]), capsys.readouterr()
        assert code == exit, said
        return said.out + said.err if exit else json.loads(said.out)

    stores.set_in(site.root)
    monkeypatch.setenv("POLY_HOME", str(site.home))
    monkeypatch.delenv("POLY_TRACEBACK", raising=False)
    monkeypatch.setattr(sys, "path", list(sys.path))
    return run


def test_it_names_each_call_that_is_missing_and_a_host_makes_them(site, run):
    with polynb.load(project=site.root) as rt:
        rt.dispatch(rt.create("Clerk", id="c").id, "Judge", {"text": rt.put_content("Now!")})
    alone = run()
    assert (alone["unbound"].keys(), len(alone["waiting"])) == (CALLS.keys(), 1)
    for kind, call in CALLS.items():
        assert f"call {call} in a function that --host names" in alone["unbound"][kind]
    some = run("--host", "my host/host.py:some")
    assert (list(some["bound"]), list(some["unbound"]), some["waiting"]) == (list(CALLS)[:1], list(CALLS)[1:], [])
    whole = "my host/host.py:connect"
    assert run("--host", whole).items() >= {"bound": dict.fromkeys(CALLS, whole), "unbound": {}, "waiting": []}.items()
    with polynb.load(project=site.root) as rt:
        assert rt.state("c") == {"last": "Answered"}


@pytest.mark.parametrize(
    ("host", "exit", "said"),
    [
        ("my host/host.py", 64, "FILE:FUNCTION"),
        ("none.py:connect", 64, "cannot be read"),
        ("my host/host.py:conect", 64, "`connect`"),
        ("my host/host.py:waits", 64, "no `async`"),
        ("my host/host.py:eager", 64, "leave `start_workers`"),
        ("broken.py:connect", 2, "broken.py raised SyntaxError"),
        ("my host/host.py:unset", 2, "host.py:15 raised KeyError: 'SLACK_TOKEN'"),
        ("my host/host.py:misfit", 2, "host.py:16: the source `mail` takes"),
        ("my host/host.py:quits", 2, "raised SystemExit"),
        ("my host/host.py:bare", 2, "takes 0 positional arguments"),
    ],
)
def test_a_faulty_host_is_named(run, host, exit, said):
    told = run("--host", host, exit=exit)
    assert said in told and "Traceback" not in told
