"""The inbox's two commands. The one for a real mailbox is typed at, with stand-ins for Google and the models."""

import io
import sys
from functools import partial
from types import SimpleNamespace

import pytest

import polynb
from examples.inbox import live
from examples.inbox.__main__ import morning
from examples.inbox.letters import ANA, LUNCH, RIDDLE, WORK, ScriptedModel
from examples.inbox.rehearsal import rehearsal
from polynb.adapters import GmailSource, OAuthClient, OpenAICompatible
from polynb.adapters.standins import Gmail, OAuth, transport

CONSENT = object()


@pytest.fixture
def owner(inbox_project, tmp_path, monkeypatch, capsys):
    def typing(*lines):
        """One run of the command. Gives what it printed."""
        waiting, printed = list(lines), io.StringIO()

        def answer(prompt):
            printed.write(capsys.readouterr().out)
            if not waiting:
                raise EOFError
            line = waiting.pop(0)
            return oauth.consent(printed.getvalue().split()[-1], ANA) if line is CONSENT else line

        monkeypatch.setattr("builtins.input", answer)
        live.main()
        assert not waiting
        return printed.getvalue() + capsys.readouterr().out

    def model(name, **options):
        OpenAICompatible(name, **options)  # it must accept them
        return ScriptedModel(name.removesuffix("-1"))

    def client(*arguments, **options):
        OAuthClient(*arguments, **options)
        return oauth.client()

    with OAuth() as oauth, Gmail(oauth=oauth) as gmail:
        for name in live.SETTINGS:
            monkeypatch.setenv(name, gmail.url if name == "MODELS_URL" else name * 4)
        monkeypatch.setenv("POLY_HOME", str(inbox_project.anchor))
        monkeypatch.setattr(sys, "argv", ["live", str(inbox_project.folder), ANA, "--vault", str(tmp_path / "vault")])
        local = {"anchor": inbox_project.anchor, "store": tmp_path / "inbox.db"}
        http = transport({"https://gmail.googleapis.com": gmail})
        monkeypatch.setattr(polynb, "load", partial(polynb.load, transports={"http": http}, **local))
        monkeypatch.setattr(live, "GmailSource", partial(GmailSource, base_url=gmail.url))
        monkeypatch.setattr(live, "OAuthClient", client)
        monkeypatch.setattr(live, "OpenAICompatible", model)
        yield SimpleNamespace(typing=typing, gmail=gmail)


def deliver(gmail, letter):
    gmail.receive(ANA, letter.text, sender=letter.sender, subject=letter.subject)


def test_a_draft_waits_through_a_restart_until_its_owner_signs(owner):
    deliver(owner.gmail, LUNCH)
    said = owner.typing(CONSENT, CONSENT, "sync", "draft 1", r"edit 1 À midi.\nAna", "propose 1", "approve", "", "quit")
    assert "| To: bo@example.com" in said
    assert "| À midi.\n  | Ana" in said
    assert owner.gmail.drafts(ANA) == []

    said = owner.typing("sync", "approve", "y")
    assert "To allow" not in said
    assert said.count("todo:") == 1
    [draft] = owner.gmail.drafts(ANA)
    assert draft.parsed.get_content() == "À midi.\nAna\n"


def test_a_held_message_is_shown_as_text_and_mistakes_lose_nothing(owner):
    deliver(owner.gmail, RIDDLE._replace(text="Hidden\x1b[2K?"))
    mistakes = ["show 9", "draft 1", "file 1 Soon Request", "what"]
    said = owner.typing(CONSENT, CONSENT, "sync", "show 1", *mistakes, "file 1 Week Request", "list")
    assert r"Hidden\x1b[2K?" in said
    assert said.count("not done:") == 3
    assert said.split("Filed\n")[1].split()[:2] == ["1", "Open"]


def test_a_wrong_address_or_a_missing_setting_is_named(owner, monkeypatch, capsys):
    with pytest.raises(SystemExit, match="2"):
        owner.typing("the wrong thing")
    assert "redirect" in capsys.readouterr().err
    monkeypatch.delenv("VAULT_KEY")
    with pytest.raises(SystemExit, match="2"):
        owner.typing()
    assert "set VAULT_KEY" in capsys.readouterr().err


def test_the_scripted_morning_leaves_one_draft_in_each_account(inbox_project, tmp_path, capsys, caplog):
    with rehearsal(inbox_project, store=tmp_path / "inbox.db") as run:
        morning(run)
        texts = [[draft.parsed.get_content() for draft in run.gmail.drafts(account)] for account in (ANA, WORK)]
    assert texts == [["Noon is good, Bo.\n"], ["By Wednesday, Cy.\n"]]
    assert "rejected: draft-exists" in capsys.readouterr().out
    assert "handlers/gmail.py:" in caplog.text  # a lost answer is logged at the handler's line, not the vault's
    inbox_project.audit(tmp_path / "inbox.db")
