import json
import logging
import traceback
from contextlib import closing

import pytest

from polynb.adapters.vault import DevelopmentVault, EncryptedVault
from polynb.commands import Door, run
from polynb.runtime.capabilities.errors import TransportError
from polynb.runtime.capabilities.http import Request
from polynb.runtime.grants.moves import Grant
from polynb.runtime.grants.tokens import CredentialUnavailable
from polynb.trust.errors import Refusal
from tests.grants.office import DRAFTS, HOUR_MS, OFFICE, Office, clients
from tests.support.admitted import admitted
from tests.support.databases import kept_in
from tests.support.stores import on_both

pytestmark = on_both

KEY = "k3y-" * 10


@pytest.fixture
def vault(oauth, tmp_path, monkeypatch):
    monkeypatch.setenv("VAULT_KEY", KEY)
    return lambda folder=tmp_path / "vault", key="env:VAULT_KEY": EncryptedVault(clients(oauth), folder=folder, key=key)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_tokens_and_requests_outlive_the_process_in_private_files(oauth, vault, address, tmp_path):
    with Office(oauth, vault(), store=address) as office:
        office.grant()
        url = office.request_grant("mail", "bo")
    (tmp_path / "key").write_bytes(f"\ufeff{KEY}\r\n".encode())
    with Office(oauth, vault(key=f"file:{tmp_path}/key"), store=address) as office:
        office.complete_grant(oauth.consent(url, "bo"))
        assert [office.send(holder).status for holder in ("ana", "bo")] == [200, 200]
    assert [file.stat().st_mode & 0o777 for file in contents(tmp_path / "vault")] == [0o600] * 3
    assert (tmp_path / "vault").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize(("key", "message"), [("x" * 40, "key is wrong"), ("short", "32 or more"), ("", "is not set")])
def test_a_wrong_key_is_refused_and_loses_nothing(office, vault, tmp_path, monkeypatch, key, message):
    office.connect_vault(vault())
    office.grant()
    before = contents(tmp_path)
    monkeypatch.setenv("VAULT_KEY", key)
    with pytest.raises(Refusal, match=message):
        office.connect_vault(vault())
    assert (contents(tmp_path), office.send().status) == (before, 200)


@pytest.mark.parametrize("damage", ["emptied", "cut", "swapped", "deleted"])
def test_a_damaged_entry_costs_neither_its_grant_nor_another(office, vault, tmp_path, damage):
    office.connect_vault(vault())
    office.grant("ana")
    [ana] = (tmp_path / "vault").glob("*.sealed")
    office.grant("bo")
    [bo], sound = set((tmp_path / "vault").glob("*.sealed")) - {ana}, ana.read_bytes()
    ana.unlink()
    if damage != "deleted":
        ana.write_bytes({"emptied": b"", "cut": sound[:-1], "swapped": bo.read_bytes()}[damage])
    with pytest.raises(CredentialUnavailable, match="has no tokens" if damage == "deleted" else "is damaged"):
        office.send("ana")
    office.send("bo")
    ana.write_bytes(sound)
    office.send("ana")
    assert office.heard == ["bo", "ana"]


def test_a_token_serves_only_its_store_and_its_providers_address(office, oauth, vault):
    office.connect_vault(shared := vault())
    office.grant()
    slot = Grant("office.mail", "ana").slot(office.kernel)
    for other in (slot._replace(store="another"), slot._replace(credential="office.shop")):
        with pytest.raises(Refusal, match="has no tokens"):
            shared.send(other, Request("GET", DRAFTS), office.service)
    host = "gmail.googleapis.com"
    for url in (f"http://{host}/", f"https://{host}.invalid/", f"https://{host}@x.invalid/", f"https://{host}:8443/"):
        with pytest.raises(CredentialUnavailable, match="only under"):
            office.send(url=url)
        with pytest.raises(Refusal, match="only under"):
            shared.send(slot, Request("GET", url), office.service)
    assert office.heard == []


def test_no_token_shows_anywhere(oauth, vault, address, tmp_path, caplog):
    def leaky(request):
        raise OSError(dict(request.headers))

    caplog.set_level(logging.DEBUG)
    with Office(oauth, vault(), store=address) as office:
        redirect = oauth.consent(office.request_grant("mail", "ana"), "ana")
        seen = [office.complete_grant(redirect), vars(office.kernel.custody), oauth.client()]
        office.write()
        seen += tuple(office.send())
        office.clock.advance(HOUR_MS)
        oauth.answer_with(400, {"error": oauth.secrets[-1]}, {"Set-Cookie": oauth.secrets[-1]})
        for failing in (office.send, lambda: office.complete_grant(redirect), lambda: office.send(transport=leaky)):
            with pytest.raises((CredentialUnavailable, Refusal, TransportError)) as raised:
                failing()
            seen += [traceback.format_exception(raised.value), raised.value.__context__]
            office.clock.advance(5_000)
        assert isinstance(raised.value, TransportError)
        seen += [contents(tmp_path), kept_in(address)]
        office.revoke(office.revocation())
    everything = repr([seen, caplog.text, contents(tmp_path), kept_in(address)])
    verifier = oauth.requests[0].form["code_verifier"]
    assert "got [token]" in everything
    assert len(oauth.secrets) == 5
    assert [each for each in [*oauth.secrets, verifier, KEY] if each in everything] == []


def test_an_admitted_project_from_consent_to_the_command_that_revokes(oauth, vault, stores, tmp_path, monkeypatch):
    site = admitted(tmp_path, {"office.poly": OFFICE.replace("emit find(who)", "emit draft(who)")})
    monkeypatch.setenv("POLY_HOME", str(site.anchor))
    monkeypatch.chdir(site.root)
    stores.set_in(site.root)
    assert site.program.admit()
    (tmp_path / "checkout" / ".git").mkdir(parents=True)
    (tmp_path / "link").symlink_to(site.root)

    with closing(site.load(anchor=None, clock=oauth.clock)) as runtime:
        for place in (site.root, tmp_path / "checkout", tmp_path / "link"):
            with pytest.raises(Refusal, match="no vault may be at"):
                runtime.connect_vault(vault(place / "vault"))
            assert not (place / "vault").exists()
        runtime.connect_vault(vault())
        runtime.complete_grant(oauth.consent(runtime.request_grant("mail", "ana/1"), "ana"))
        assert "no grant has the name" in run(["grant-revoke", "mail/ana"], Door()).remark
        revoked = json.loads(run(["grant-revoke", "mail/ana/1", "--json"], Door()).text)
        assert revoked["grant"]["phase"] == runtime.grants()[0].phase == "Revoked"
        runtime.run_until_idle()
        assert oauth.requests[-1].path == "/revoke"
    assert run(["journal", "verify"], Door()).exit_code == 0

    assert run(["anchor", "keyrings", "--production"], Door()).exit_code == 0
    with closing(site.load(anchor=None)) as runtime:
        with pytest.raises(Refusal, match="PL6826"):
            runtime.connect_vault(DevelopmentVault(clients(oauth)))
        runtime.connect_vault(vault())
