import base64
import json
import logging
from email.message import EmailMessage

import pytest

from polynb.adapters.sources.gmail import GmailSource
from polynb.adapters.standins import Gmail, OAuth, transport
from polynb.adapters.vault import DevelopmentVault
from polynb.runtime.capabilities import http
from polynb.runtime.errors import PermanentError
from polynb.runtime.sources.protocol import Key, SourceUnavailable
from polynb.trust.errors import Refusal
from tests.sources.desk import Watched
from tests.support.stores import no_store, on_both

pytestmark = on_both

INBOX = """
module inbox
audience { public < owner }
credential reading: oauth2 { provider "google"  scopes { gmail.readonly }  holder Principal  grant authorization_code }
credential drafting: oauth2 { provider "google"  scopes { gmail.compose }  holder Principal  grant authorization_code }
source mail: documents {
  adapter "gmail"  credential reading  audience owner owned  keys { thread, message, label, query }  envelope thread
}
service machine Desk {
  state { account: Principal = none }
  action Look(who: Principal, id: Key)
  action Answer(who: Principal, id: Key)
  action Got(rows: Items)
  action Addressed(address: Content)
  effect look(who: Principal, id: Key) {
    retrieve mail where owner == who and thread == id limit 2  ok(r) -> Got(r.items)
  }
  effect address(who: Principal, id: Key) {
    retrieve mail envelope where owner == who and thread == id  ok(r) -> Addressed(r.envelope)
  }
  effect draft(who: Principal, address: Content) {
    kind "gmail.createDraft"  labels { egress:external }  class irreversible  retry { attempts 1 }
    targets { egress: exact "https://gmail.googleapis.com/gmail/v1/users/me/drafts" }
    uses drafting { gmail.compose } for who  to who  envelope address
  }
  on Look { emit look(who, id) }
  on Answer { account' = who  emit address(who, id) }
  on Got { account' = none }
  on Addressed { emit draft(account, address) }
}
"""
DRAFTS = "https://gmail.googleapis.com/gmail/v1/users/me/drafts"


def drafter(without=None):
    def draft(payload, caps, _):
        envelope, mail = json.loads(caps.content.read(payload["address"])), EmailMessage()
        headers = {"To": "to", "Subject": "subject", "In-Reply-To": "inReplyTo", "References": "references"}
        for name in headers.keys() - {without}:
            mail[name] = envelope[headers[name]]
        message = {"raw": base64.urlsafe_b64encode(bytes(mail)).decode(), "threadId": envelope["threadId"]}
        assert caps.api.post(DRAFTS, json={"message": message}).ok

    return draft


@pytest.fixture
def rig():
    with (
        Watched(INBOX) as rig,
        OAuth(clock=rig.clock) as oauth,
        Gmail(oauth=oauth, clock=rig.clock, page_size=2) as gmail,
    ):
        rig.oauth, rig.gmail, rig.source = oauth, gmail, GmailSource(base_url=gmail.url)
        rig.connect_vault(DevelopmentVault({"reading": oauth.client(), "drafting": oauth.client()}))
        for credential, holder in [("reading", "ana"), ("reading", "bo"), ("drafting", "ana")]:
            rig.complete_grant(oauth.consent(rig.request_grant(credential, holder), holder))
        rig.connect_source("mail", rig.source)
        rig.kernel.transports["http"] = transport({"https://gmail.googleapis.com": gmail})
        rig.create("Desk", id="Desk")
        yield rig


def bodies(items):
    return [item["body"].split("\n\n")[-1].strip() for item in items]


def test_a_thread_gives_its_newest_messages_to_its_owner_alone(rig, caplog):
    caplog.set_level(logging.DEBUG)
    thread = rig.gmail.receive("ana", "MARKER 1").thread
    for number in (2, 3):
        rig.clock.advance(1000)
        last = rig.gmail.receive("ana", f"MARKER {number}", thread=thread)
    items = rig.items(rig.get("Look", who="ana", id=thread))
    assert bodies(items) == ["MARKER 2", "MARKER 3"]
    assert (items[1]["as_of"], items[1]["keys"]) == (rig.clock(), {"thread": thread, "message": last.id})
    assert rig.source.resolve(items[1]["id"]) == items[1]["body"]
    assert rig.get("Look", who="bo", id=thread)["count"] == 0
    told = caplog.text + str(rig.events()) + str(rig.rows("audit"))
    assert not any(secret in told for secret in ("MARKER", "sender@", rig.gmail.requests[0].bearer))
    rig.audited()


def test_a_list_is_read_page_by_page(rig):
    for number in range(7):
        rig.gmail.receive("ana", f"note {number}", labels=["INBOX", *["STARRED"] * (number % 2)])
    assert bodies(rig.source.retrieve("ana", None, 5)) == [f"note {number}" for number in range(2, 7)]
    assert bodies(rig.source.retrieve("ana", Key("label", "STARRED"), 9)) == ["note 1", "note 3", "note 5"]
    assert (
        rig.source.retrieve("ana", Key("query", "note&labelIds=STARRED"), 9) == rig.source.retrieve("bo", None, 9) == []
    )


@pytest.mark.parametrize("id_", ["..", "../profile", "a?format=raw", "", "a\n"])
def test_a_key_cannot_change_the_path(rig, id_):
    assert [rig.source.retrieve("ana", Key(name, id_), 1) for name in ("thread", "message")] == [[], []]
    assert rig.gmail.requests == []


def test_sync_follows_the_history_and_starts_over_when_that_is_gone(rig):
    def receive(count):
        return [(mail.id, mail.thread) for mail in (rig.gmail.receive("ana", "hello") for _ in range(count))]

    old, first = receive(3), rig.source.sync("ana")
    assert (first.arrivals, first.full) == (old, True)
    rig.gmail.receive("ana", "mine", labels=["SENT"])
    new, second = receive(5), rig.source.sync("ana", first.cursor)
    assert (second.arrivals, second.full) == (new, False)
    assert rig.source.sync("ana", second.cursor).arrivals == []
    missed = receive(1)
    rig.gmail.expire_history()
    third = rig.source.sync("ana", second.cursor)
    assert (third.arrivals, third.full) == (old + new + missed, True)
    assert rig.source.sync("ana", third.cursor) == ([], third.cursor, False)


@pytest.mark.parametrize(
    ("charset", "text"), [("iso-8859-1", "café"), ("shift_jis", "日本語"), ("koi8-r", "привет"), ("utf-16", "🙂")]
)
def test_the_text_of_a_nested_message_is_read_in_its_charset(rig, charset, text):
    mail = EmailMessage()
    mail["Subject"] = text
    mail.set_content(text.encode(charset), "text", "plain", params={"charset": charset})
    mail.add_alternative("<p>markup</p>", subtype="html")
    mail.add_attachment(b"\0\1", "application", "pdf", filename="bill.pdf")
    [item] = rig.source.retrieve("ana", Key("message", rig.gmail.receive("ana", mail).id), 1)
    assert item["body"] == f"Subject: {text}\n\n{text}\n\n[attachment: bill.pdf]"


@pytest.mark.parametrize("charset", [b"no-such", b"utf-8", b"utf-7", b"idna", b"hex"])
def test_mail_that_lies_about_its_charset_is_still_read(rig, charset):
    mail = rig.gmail.receive("ana", b"Content-Type: text/html; charset=" + charset + b"\r\n\r\nhello +2AA- \xff")
    assert "hello" in rig.items(rig.get("Look", who="ana", id=mail.thread))[0]["body"]


@pytest.mark.parametrize("without", [None, "Subject", "In-Reply-To", "References"])
def test_a_draft_joins_its_thread_with_the_whole_envelope(rig, without):
    thread = rig.gmail.receive("ana", "one", subject="Thé?").thread
    rig.gmail.receive("ana", "two", subject="Re: Thé?", sender="Cy <cy@example.com>", thread=thread)
    rig.bind("gmail.createDraft", drafter(without))
    for _ in range(2):
        rig.do("Answer", who="ana", id=thread)
    drafts = rig.gmail.drafts("ana")
    assert [(each.thread == thread, each.parsed["To"]) for each in drafts] == [(not without, "Cy <cy@example.com>")] * 2
    assert rig.gmail.sent("ana") == []
    rig.audited()


def test_a_subject_cannot_add_a_header_to_the_reply(rig):
    mail = rig.gmail.receive("ana", b"From: a@example.com\r\nSubject: =?utf-8?q?Hi=0D=0ABcc:_eve?=\r\n\r\ntext")
    assert rig.source.envelope("ana", Key("thread", mail.thread))["subject"] == "Re: Hi Bcc: eve"


@pytest.mark.parametrize(
    "fault",
    [
        lambda gmail: gmail.limit_rate(429),
        lambda gmail: gmail.limit_rate(403),
        lambda gmail: gmail.answer_with(503),
        lambda gmail: gmail.answer_with(200, b"<html>"),
        lambda gmail: gmail.lose_answer(),
    ],
)
def test_a_passing_fault_is_retried(rig, fault):
    thread = rig.gmail.receive("ana", "hello").thread
    fault(rig.gmail)
    with pytest.raises(SourceUnavailable):
        rig.source.sync("ana")
    fault(rig.gmail)
    rig.do("Look", who="ana", id=thread)
    rig.clock.advance(500)
    rig.run_until_idle()
    assert (rig.data("Got")["rows"]["count"], rig.last("effect")["attempt"]) == (1, 2)


def test_a_refusal_or_a_missing_grant_is_final_and_an_expired_token_is_refreshed(rig):
    thread = rig.gmail.receive("ana", "hello").thread
    rig.oauth.expire_tokens()
    assert rig.get("Look", who="ana", id=thread)["count"] == 1
    rig.gmail.answer_with(403, {"error": {"errors": [{"reason": "domainPolicy"}]}})
    for who in ("ana", "cy"):
        rig.do("Look", who=who, id=thread)
        assert rig.last("outcome")["end"] == "failed"
    with pytest.raises(PermanentError, match="one account at a time"):
        rig.source.retrieve(None, None, 1)


def test_a_key_that_gmail_lacks_is_refused_until_it_is_explained(rig):
    other = Watched(INBOX.replace("message, label", "folder"))
    with pytest.raises(Refusal, match=r"PL6408.*no key `folder`"):
        other.connect_source("mail", GmailSource(base_url=rig.gmail.url))
    other.connect_source("mail", GmailSource(base_url=rig.gmail.url, keys={"folder": "label"}))


def test_the_stand_in_keeps_to_gmails_scopes_and_formats(rig):
    mail = rig.gmail.receive("ana", "hello")
    rig.bind("gmail.createDraft", drafter())
    rig.do("Answer", who="ana", id=mail.thread)
    reading, drafting = (request.bearer for request in rig.gmail.requests)

    def call(token, path, body=None):
        url, headers = f"{rig.gmail.url}/gmail/v1/users/me/{path}", {"authorization": f"Bearer {token}"}
        return http.send(http.Request("POST" if body else "GET", url, headers, json.dumps(body).encode()))

    assert call(reading, "threads").json() == {"threads": [{"id": mail.thread}]}
    assert base64.urlsafe_b64decode(call(reading, f"messages/{mail.id}?format=raw").json()["raw"]) == mail.raw
    assert call(reading, "messages?labelIds=SPAM").json() == {}
    refused = [
        call("unknown", "messages"),
        call(drafting, "messages"),
        call(reading, "drafts", {"message": {"raw": "eA"}}),
        call(reading, f"threads/{mail.thread}?format=raw"),
        call(reading, "history"),
        call(drafting, "drafts", {"message": {"raw": "not base64"}}),
    ]
    assert [each.json()["error"]["code"] for each in refused] == [401, 403, 403, 400, 400, 400]
    [draft] = call(drafting, "drafts").json()["drafts"]
    assert call(drafting, "drafts/send", {"id": draft["id"]}).ok
    assert (rig.gmail.drafts("ana"), len(rig.gmail.sent("ana"))) == ([], 1)
    assert rig.source.envelope("ana", Key("thread", mail.thread))["to"] == "sender@example.com"


def test_a_sync_raises_only_the_two_errors_that_it_promises(rig, caplog):
    synced = rig.source.sync("ana")
    for owner, cursor, said in [("cy", None, "not requested"), ("ana", "", "cursor"), ("ana", synced, "cursor")]:
        with pytest.raises(PermanentError, match=said):
            rig.source.sync(owner, cursor)
    rig.gmail.answer_with(403, {"error": {"message": "MARKER"}})
    rig.do("Look", who="ana", id="1")
    assert "Gmail refused with 403" in caplog.text and "MARKER" not in caplog.text
    rig.clock.advance(7_200_000)
    rig.oauth.answer_with(503, {})
    with pytest.raises(SourceUnavailable, match="Refreshing"):
        rig.source.sync("ana")


@pytest.mark.parametrize(
    ("name", "value"), [("base_url", "localhost:80"), ("base_url", None), ("timeout", "5"), ("timeout", 0)]
)
@no_store
def test_a_setting_that_could_never_work_is_refused_at_once(name, value):
    with pytest.raises(ValueError, match=name):
        GmailSource(**{name: value})
