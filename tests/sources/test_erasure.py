import random

import pytest

import polynb
from polynb.cli import main
from polynb.runtime import content
from polynb.runtime.sources.erasure import forget_subject
from polynb.runtime.store import Store
from polynb.trust import records
from polynb.trust.errors import Refusal
from tests.sources.desk import DESK, Shelf, Watched, desk
from tests.support.command import json_report, poly
from tests.support.databases import kept_in, other_connection
from tests.support.running import AGENT, PERSON
from tests.support.stores import on_both, sqlite_only

pytestmark = on_both

ROWS = [("o1", "ana", "ANA-MARKER"), ("o2", "bo", "BO-MARKER")]


def signed(subject="ana", signer=PERSON, at="today", kind="forget", anchor=None):
    return records.sign(kind, forget_subject(anchor, subject), signer, at)


def test_forgetting_leaves_no_byte_of_a_subject_or_of_what_was_derived(stores, address):
    rig = desk(rows=ROWS, store=address)
    rig.do("Render", rows=rig.get("Look", who="ana"))
    letter = rig.data("Rendered")["text"]
    rig.do("Render", rows=rig.get("LookAll"))
    rig.do("Answer", who="ana", id="o1")
    # It is quoted before anything says whose it is.
    note = rig.put_content("ANA-MARKER, a long note " * 2000)
    rig.do("Quote", text=note)
    rig.do("Quote", text=rig.data("Rendered")["text"])
    rig.do("Keep", who="ana", text=note, topic=None)
    rig.do("Keep", who="bo", text=rig.data("Rendered")["text"], topic=None)
    rig.get("Recall", who="bo")
    kept = rig.get("Look", who="bo")
    with rig.kernel.store.transaction() as connection:
        content.put_address(connection, "keyed", "ANA-MARKER@example.com", about=["ana"])
    assert b"ANA-MARKER" in kept_in(address)
    assert not rig.audited().forgotten

    assert tuple(rig.forget(signed())) == (9, 2, ["desk.orders"], [], stores.kind == "sqlite")
    assert b"ANA-MARKER" not in kept_in(address)
    assert (rig.items(kept)[0]["body"], rig.shelf.forgotten) == ("BO-MARKER", ["ana"])
    assert rig.dispatch("Desk", "Post", {"text": letter}).reject_reason == "content-missing"
    assert rig.get("Recall", who="ana")["count"] == 0
    with rig.kernel.store.reading() as connection:
        assert content.read_address(connection, "keyed") is None
    assert len(rig.audited().forgotten) > 10


def test_an_answer_that_no_step_reads_is_erased_too():
    rig = desk(
        "  effect thank()",
        '  decision sum(rows: Items) -> Content { provider "p"  timeout 5s  ok(r) -> Done()  failed -> Lost() }\n'
        "  action Done()  action Lost()  on Done { asked' = true }  on Lost { asked' = true }  effect thank()",
        "emit pick(rows)",
        "emit pick(rows)  decide sum(rows)",
        rows=ROWS,
    )
    rig.provide("p", lambda question: {"answer": f"In short, {question.items['rows'][0]['body']}"})
    rig.do("Pick", rows=rig.get("LookAll"))
    answer = rig.last("decision")["answer"]
    assert rig.body(answer) == "In short, ANA-MARKER"
    rig.forget(signed())
    assert rig.body(answer) is None


@sqlite_only("only its file can be scrubbed")
def test_no_stale_copy_stays_in_a_page_that_was_split(address):
    """With this seed, `secure_delete` alone leaves copies in the unused parts of pages."""
    rig, dice = desk(store=address), random.Random(3)
    with rig.kernel.store.transaction() as connection:
        for _ in range(1500):
            who = dice.choice(["ana", "bo"])
            body = f"{who.upper()}-MARKER" * dice.randrange(1, 30) + "." * dice.randrange(20)
            content.put_body(connection, body, content.Taint(1, "member", (who, f"{who}-{dice.random()}")))
    rig.forget(signed())
    assert [marker in kept_in(address) for marker in (b"ANA-MARKER", b"BO-MARKER")] == [False, True]


@sqlite_only("only its file can be scrubbed")
def test_a_reader_in_the_way_of_scrubbing_is_reported(address):
    rig = desk(rows=ROWS, store=Store(address, busy_timeout_ms=20))
    rig.get("Look", who="ana")
    with other_connection(address) as reader:
        reader.execute("begin").execute("select * from poly_bodies").fetchall()
        assert not rig.forget(signed()).scrubbed
    assert rig.forget(signed(at="later"), subject="ana").scrubbed
    assert b"ANA-MARKER" not in kept_in(address)


@pytest.mark.parametrize(
    ("record", "subject", "words"),
    [
        (signed(signer=AGENT), None, "agent's key"),
        (signed(kind="revocation"), None, "of kind `revocation`"),
        (signed("bo"), "ana", "another subject"),
        (signed(anchor="other"), "ana", "another anchor"),
        (signed("cy"), None, "name it with `subject=`"),
        (signed("bo").to_dict() | {"subject": signed().subject}, None, "signature"),
        ("ana", None, "not a signed record"),
    ],
)
def test_a_record_that_does_not_count_erases_nothing(record, subject, words):
    rig = desk()
    rows = rig.get("Look", who="ana")
    with pytest.raises(Refusal, match=words):
        rig.forget(record, subject=subject)
    assert (len(rig.items(rows)), rig.shelf.forgotten, [row.reason for row in rig.rows("audit")]) == (
        1,
        [],
        ["refused"],
    )


def test_a_record_counts_once_and_a_subject_may_come_back():
    rig = desk()
    rig.forget(signed(), subject="ana")
    rig.shelf.rows.append(("o3", "ana", "new"))
    rows = rig.get("Look", who="ana")
    with pytest.raises(Refusal, match="counts once"):
        rig.forget(signed())
    assert rig.items(rows)
    assert rig.forget(signed(at="later")).bodies == 1


def test_a_source_that_has_not_heard_is_told_before_it_is_asked():
    rig = Watched(DESK)
    assert rig.forget(signed(), subject="ana").untold == ["desk.orders"]
    shelf = Shelf(rig.clock, ROWS)
    shelf.forget = lambda _: 1 / 0
    rig.connect_source("orders", shelf)
    rig.create("Desk", id="Desk")
    rig.do("Look", who="ana")
    assert (rig.last("effect")["why"], shelf.asked) == ("forget-pending", [])
    del shelf.forget
    rig.clock.advance(500)
    rig.run_until_idle()
    assert (shelf.forgotten, rig.data("Got")["rows"]["count"]) == (["ana"], 0)


@pytest.mark.parametrize("kind", ["source.orders.retrieve", "render"])
def test_what_an_attempt_read_before_a_forget_is_not_stored(kind):
    rig = desk(rows=ROWS)
    rows, perform = rig.get("Look", who="ana"), rig.kernel.performers[kind]

    def overtaken(attempt):
        rig.kernel.performers[kind] = perform
        ending = perform(attempt)
        rig.forget(signed())
        return ending

    rig.kernel.performers[kind] = overtaken
    rig.do("Render", rows=rows) if kind == "render" else rig.do("Look", who="ana")
    for _ in range(2):
        rig.clock.advance(31_000)
        rig.run_until_idle()
    assert rig.last("outcome")["end"] == ("exhausted" if kind == "render" else "ok")
    assert b"ANA-MARKER" not in b"".join(row.content or b"" for row in rig.rows("bodies"))
    rig.audited()


def test_an_intent_that_waits_with_an_erased_body_is_denied():
    rig = desk()
    rig.dispatch("Desk", "Show", {"who": "ana", "rows": rig.get("Look", who="ana")})
    rig.forget(signed())
    rig.run_until_idle()
    assert rig.last("verdict")["reason"] == "audience"
    rig.audited()


DIARY = """module diary
audience { public < member }
source notes: memory { audience member owned }
machine Diary {
  state { done: bool = false }
  terminal done
  action Keep(who: Principal, text: Content)
  effect keep(who: Principal, text: Content) { remember notes as observed about who }
  on Keep { done' = true  emit keep(who, text) }
}
"""


def test_the_command_forgets_beside_a_running_host(tmp_path, stores, address, monkeypatch):
    root = tmp_path / "project"
    root.mkdir()
    (root / "diary.poly").write_text(DIARY)
    monkeypatch.setenv("POLY_HOME", str(tmp_path / "home"))
    assert [main(["init", str(root)]), main(["admit", "--project", str(root)])] == [0, 0]
    stores.set_in(root, address)
    with polynb.load(project=root) as host:
        host.dispatch(host.create("Diary").id, "Keep", {"who": "ana", "text": host.put_content("ANA-MARKER")})
        assert host.run_until_idle() == []
        said = json_report(poly("forget", "ana", "--json", cwd=root))
        assert (said["bodies"], said["memories"], said["scrubbed"]) == (1, 1, stores.kind == "sqlite")
        assert said["record"]["subject"] == forget_subject(host.certificate.anchor, "ana") != signed().subject
        assert b"ANA-MARKER" not in kept_in(address)
    assert polynb.verify_journal(project=root).faults == polynb.replay(project=root).faults == ()
    assert len(polynb.replay(project=root).forgotten) == 1
