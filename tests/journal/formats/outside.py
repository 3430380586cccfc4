"""Writes the fixture with a budget, grants, a channel and a vault: `python -m tests.journal.formats.outside`.

As with `making`, a fixture is never made again. Its keys and tokens are made up, and open nothing else.
"""

import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import polynb
from polynb.adapters import EncryptedVault, GmailSource, Inbound, Recorded
from polynb.adapters.standins import Gmail, OAuth, WhatsApp
from polynb.runtime import schema
from polynb.trust import records
from polynb.trust.digests import digest
from tests.journal.formats.making import START_MS, _environment, _manifest, _poly, key

SHOP = """
module shop
audience { public < customer }
budget models { cap USD 0.03 per month }
credential google: oauth2 {
  provider "google"  grant authorization_code pkce  scopes { gmail.readonly }  holder Principal
}
source mail: documents { adapter "gmail"  credential google  audience customer owned }
source notes: memory { audience customer owned }
channel chat: whatsapp {
  thread "{from}"
  starts Desk.Start on inbound
  Message -> Desk.Heard
  Delivered -> Desk.Arrived
  Rejected -> Desk.Barred
  Failed -> Desk.Lost
}
service machine Desk {
  state { open: bool = false }
  action Start()
  action Heard(body: Content)
  action Arrived()
  action Barred(reason: string check { "window-closed" })
  action Lost()
  on Start { require !open else reject "started"  open' = true }
  on Heard(body) { emit chat.reply(body: body) }
  on Arrived { }
  on Barred { }
  on Lost { }
}
enum End { New, Open, Answered, Failed }
machine Clerk {
  state { last: End = New }
  terminal last is Answered | Failed
  action Judge(text: Content)
  action Read(who: Principal)
  action Keep(who: Principal, note: Content)
  action Judged(urgent: bool)
  action Got(rows: Items)
  action Missed()
  decision judge(text: Content) -> bool {
    provider "small"  prices "prices.json"  budget models
    timeout 10s
    ok(r) -> Judged(r.answer)
    failed -> Missed()
  }
  effect read(who: Principal) { retrieve mail where owner == who limit 2  ok(r) -> Got(r.items)  failed -> Missed() }
  effect keep(who: Principal, note: Content) { remember notes as observed about who }
  on Judge(text) { require last is New else reject "asked"  last' = Open  decide judge(text) }
  on Read(who) { require last is New else reject "asked"  last' = Open  emit read(who) }
  on Keep(who, note) { require last is New else reject "asked"  last' = Answered  emit keep(who, note) }
  on Judged { last' = Answered }
  on Got { last' = Answered }
  on Missed { last' = Failed }
}
"""
PRICES = {
    "v": 1,
    "provider": "small",
    "model": "small-1",
    "currency": "USD",
    "perMillionTokens": {"input": 1_000_000, "output": 6_000_000},
    "source": "https://models.example/prices",
    "readOn": "2026-01-31",
}
FILES = {"shop.poly": SHOP, "prices.json": json.dumps(PRICES)}
YES = {"answer": True, "usage": {"input": 4000, "output": 1000}}  # a third of the cap
PHONE, VAULT_KEY = "15550100001", "the fixture's key, which anyone may read"


class Plain(OAuth):
    """Its tokens can be foretold."""

    def _mint(self, kind):
        self.secrets.append(f"fixture-{kind}-{len(self.secrets)}")
        return self.secrets[-1]


def ask(rt, id_, action, **data):
    rt.dispatch(rt.create("Clerk", id=id_).id, action, data)
    rt.run_until_idle()
    return rt.state(id_)["last"]


def live(rt, clock, vault):
    """Gives the consent URL that is still open."""
    with Plain(clock=clock) as oauth, Gmail(oauth=oauth, clock=clock) as gmail, WhatsApp(clock=clock) as whatsapp:
        rt.connect_vault(EncryptedVault({"google": oauth.client()}, folder=vault, key="env:VAULT_KEY"))
        rt.connect_source("mail", GmailSource(base_url=gmail.url))
        rt.connect_channel("chat", whatsapp.adapter())
        rt.provide("small", Recorded([YES]))
        grants = [rt.complete_grant(oauth.consent(rt.request_grant("google", who), who)) for who in ("ana", "cy")]
        rt.revoke(records.sign("revocation", grants[1].subject, key("ada"), "today"))
        gmail.receive("ana", "A letter")
        assert ask(rt, "read", "Read", who="ana") == ask(rt, "paid", "Judge", text=rt.put_content("Now!")) == "Answered"
        for who in ("ana", "di"):
            ask(rt, f"kept-{who}", "Keep", who=who, note=rt.put_content(f"A note on {who}"))
        whatsapp.subscribe(rt, "chat")
        whatsapp.say(PHONE, "Answered")
        rt.run_until_idle()
        assert rt.receive_message("chat", Inbound("waits", PHONE, "Unanswered")).outcome == "accepted"
        rt.revoke_mandate("m1")
        return rt.request_grant("google", "bo")


def make(folder, out):
    root, manifest = folder / "shop", _manifest() | {"name": "shop", "handlers": []}
    del manifest["run"]["handlers"]
    root.mkdir()
    for name, text in (FILES | {"poly.json": json.dumps(manifest)}).items():
        (root / name).write_text(text)
    _poly(root, "anchor", "keyrings")
    _poly(root, "admit")
    clock = polynb.ManualClock(START_MS)
    with polynb.load(project=root, clock=clock) as rt:
        consent = live(rt, clock, folder / "vault")
    with polynb.load(project=root, clock=clock) as rt:  # with nothing connected, so that work is left waiting
        subject = digest({"anchor": rt.certificate.anchor, "subject": "di"})
        assert rt.forget(records.sign("forget", subject, key("ada"), "today")).untold == ["shop.mail"]
        assert ask(rt, "reserved", "Judge", text=rt.put_content("Later")) == "Open"
    out.mkdir()
    with closing(sqlite3.connect(root / ".poly" / "store.sqlite", isolation_level=None)) as connection:
        connection.execute("vacuum into ?", [str(out / "store.sqlite")])
    shutil.copy(root / ".poly" / "certificate.json", out)
    shutil.copytree(folder / "vault", out / "vault")
    (out / "consent.txt").write_text(consent.partition("?")[2] + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= _environment(Path(folder, "home")) | {"VAULT_KEY": VAULT_KEY}
        make(Path(folder), Path(__file__).with_name(f"{schema.FORMAT}-outside"))
