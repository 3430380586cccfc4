"""Budgets, grants, threads and a vault, as an earlier commit stored them, go on where they were left."""

import shutil
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import parse_qsl

import pytest
from authlib.oauth2.rfc7636 import create_s256_code_challenge

import polynb
from polynb.adapters import EncryptedVault, GmailSource, Inbound, Recorded
from polynb.adapters.standins import Gmail, OAuth, WhatsApp
from polynb.runtime import schema
from polynb.runtime.journal.builds import kept_builds
from polynb.runtime.kernel import Kernel
from polynb.runtime.runtime import Runtime
from polynb.runtime.store import Store
from polynb.trust import certificate
from tests.journal.conftest import Copy
from tests.journal.formats.making import START_MS, key
from tests.journal.formats.outside import PHONE, VAULT_KEY, YES, ask

TRUST = {"admission": key("admission").key.public_key()}
TOKEN = {"access_token": "new", "expires_in": 3600}


@pytest.fixture(params=range(1, schema.FORMAT + 1))
def kept(request, stores, tmp_path, monkeypatch):
    monkeypatch.setenv("POLY_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("VAULT_KEY", VAULT_KEY)
    folder = shutil.copytree(Path(__file__).with_name("formats") / f"{request.param}-outside", tmp_path / "kept")
    copy, clock = Copy(stores.copy(f"sqlite:{folder / 'store.sqlite'}")), polynb.ManualClock(START_MS + 60_000)
    admitted, store = certificate.verify((folder / "certificate.json").read_bytes(), TRUST), Store(copy.address)
    build, rings, *_ = kept_builds(store, TRUST)(admitted.digest)
    with Runtime(Kernel(build, store, clock=clock, rings=rings), signer=key("ledger")) as rt:
        yield SimpleNamespace(rt=rt, clock=clock, folder=folder, sql=copy.sql)
    assert [read(copy.address, trust=TRUST).verdict for read in (polynb.verify_journal, polynb.replay)] == ["CLEAN"] * 2


def test_it_has_rows_of_each_kind_and_no_secret(kept):
    tables = ("accounts", "grants", "threads", "subjects", "memories", "untold", "revoked_mandates")
    assert [name for name in tables if not kept.sql(f"select 1 from poly_{name}")] == []
    held = b"".join(each.read_bytes() for each in kept.folder.rglob("*") if each.is_file())
    assert [each for each in (b"PRIVATE KEY", b"/tmp", b"fixture-", b"A note on di") if each in held] == []


def test_a_budget_keeps_what_was_spent_and_reserved(kept):
    rt = kept.rt
    assert list(rt.cost().accounts.values()) == [(30_000, 10_000, 10_000, 0)]
    rt.provide("small", Recorded([YES] * 3))
    assert [ask(rt, id_, "Judge", text=rt.put_content(id_)) for id_ in "ab"] == ["Answered", "Failed"]
    assert (rt.state("reserved")["last"], rt.cost().spent) == ("Answered", {"USD": 30_000})


def test_a_thread_keeps_its_address_its_ids_and_its_reply(kept):
    rt = kept.rt
    with WhatsApp(clock=kept.clock) as whatsapp:
        rt.connect_channel("chat", whatsapp.adapter())
        whatsapp.subscribe(rt, "chat")
        [desk] = rt.instances("Desk")
        assert rt.receive_message("chat", Inbound("waits", PHONE, "Unanswered")).repeated
        assert [(each.instance, each.outcome) for each in whatsapp.say(PHONE, "New").arrivals] == [
            (desk.id, "accepted")
        ]
        rt.run_until_idle()
        assert [(each.to, each.text) for each in whatsapp.sent] == [(PHONE, "Unanswered"), (PHONE, "New")]


def test_the_vault_keeps_its_tokens_and_an_open_consent(kept):
    rt, consent = kept.rt, dict(parse_qsl((kept.folder / "consent.txt").read_text().strip()))
    assert {each.holder: each.phase for each in rt.grants()} == {"ana": "Granted", "bo": "Requested", "cy": "Revoked"}
    with OAuth(clock=kept.clock) as oauth, Gmail(oauth=oauth) as gmail:
        rt.connect_vault(EncryptedVault({"google": oauth.client()}, folder=kept.folder / "vault", key="env:VAULT_KEY"))
        rt.connect_source("mail", GmailSource(base_url=gmail.url))
        for _ in range(2):
            oauth.answer_with(200, TOKEN)
            gmail.answer_with(200, {})
        assert rt.complete_grant(f"code=any&state={consent['state']}").phase == "Granted"
        assert [ask(rt, who, "Read", who=who) for who in ("ana", "cy")] == ["Answered", "Failed"]
        kept.clock.advance(3_600_000)
        assert ask(rt, "later", "Read", who="ana") == "Answered"
    first, refresh = (each.form for each in oauth.requests)
    assert create_s256_code_challenge(first["code_verifier"]) == consent["code_challenge"]
    assert [*(each.bearer for each in gmail.requests), refresh["refresh_token"]] == [
        "fixture-access-2",
        "new",
        "fixture-refresh-3",
    ]
