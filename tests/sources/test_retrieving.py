import itertools
import logging

import pytest

from polynb.runtime.errors import PermanentError
from polynb.trust.errors import Refusal
from tests.sources.desk import DESK, Shelf, Watched, desk
from tests.support.stores import on_both

pytestmark = on_both

ITEM = {"id": "o1", "owner": "ana", "as_of": 5, "keys": {}}


def test_a_retrieval_gives_items_with_their_bodies():
    rig = desk()
    [item] = rig.items(rig.get("LookUp", who="ana", id="o1"))
    assert (item["id"], item["body"], item["source"]) == ("o1", "ana's order", "desk.orders")
    assert rig.shelf.asked == [("ana", ("order", "o1"), 2)]
    rig.audited()


def test_a_key_of_none_matches_nothing():
    rig = desk()
    assert (rig.get("LookUp", who="ana", id=None)["count"], rig.shelf.asked) == (0, [])


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ([ITEM] * 3, "too-many-items"),
        (itertools.repeat(ITEM), "too-many-items"),
        ([ITEM, ITEM | {"owner": "bo"}], "another-owner"),
        ([ITEM | {"owner": None}], "ill-typed: items"),
        ([ITEM | {"as_of": "today"}], "ill-typed: items"),
        ([ITEM | {"as_of": 2**60}], "ill-typed: items"),
        (["o1"], "ill-typed: items"),
        ([ITEM | {"body": "\ud800"}], "unstorable-items"),
    ],
)
def test_an_adapter_that_gives_what_it_must_not_fails_for_good(given, reason):
    rig = desk()
    rig.shelf.retrieve = lambda *_: given
    rig.do("Look", who="ana")
    assert (rig.last("outcome")["end"], rig.last("outcome")["reason"], rig.rows("bodies")) == ("failed", reason, [])


def test_an_error_is_retried_and_its_text_goes_nowhere(caplog):
    rig, errors = desk(), [PermanentError("MARKER"), OSError("MARKER")]

    def failing(_):
        raise errors.pop()

    rig.shelf.resolve = failing
    with caplog.at_level(logging.DEBUG):
        rig.do("Look", who="ana")
        rig.clock.advance(500)
        rig.run_until_idle()
    assert (rig.last("outcome")["end"], errors) == ("exhausted", [])
    assert "MARKER" not in caplog.text + str(rig.events())


def test_a_missing_envelope_is_a_failure():
    rig = desk()
    rig.do("Answer", who="ana", id="o2")
    assert (rig.last("outcome")["end"], rig.last("outcome")["reason"]) == ("failed", "no-envelope")


def test_a_retrieval_waits_until_its_source_is_connected():
    rig = Watched(DESK)
    rig.dispatch(rig.create("Desk").id, "Look", {"who": "ana"})
    assert [each.why for each in rig.run_until_idle()] == ["handler"]
    rig.connect_source("desk.orders", Shelf(rig.clock))
    assert rig.run_until_idle() == []


def test_an_adapter_of_the_wrong_kind_is_refused():
    rig = desk()
    other = Shelf(rig.clock)
    other.kind = "gmail"
    for name, adapter, words in [
        ("orders", other, "certified with the adapter 'postgres'"),
        ("orders", object(), "has no `retrieve`"),
        ("orders", Shelf, "not its class"),
        ("notes", rig.shelf, "takes no adapter"),
    ]:
        with pytest.raises(Refusal, match=f"PL6408.*{words}"):
            rig.connect_source(name, adapter)
    with pytest.raises(ValueError, match="no one source 'order'"):
        rig.connect_source("order", rig.shelf)


def test_a_memory_needs_no_adapter_and_outlives_the_process(address):
    with desk(store=address) as rig:
        for who, text, topic in [("ana", "1", "tea"), ("ana", "2", "te"), ("bo", "3", "tea"), ("ana", "4", None)]:
            assert rig.do("Keep", who=who, text=rig.put_content(text), topic=topic) == "allow"
    with desk(store=address) as rig:
        rows = rig.get("Recall", who="ana")
        assert [(each["body"], each["provenance"]) for each in rig.items(rows)] == [("4", "derived"), ("2", "derived")]
        assert [each["body"] for each in rig.items(rig.get("RecallOn", who="ana", about="tea"))] == ["1"]
        assert [rig.do("Show", who=who, rows=rows) for who in ("ana", "bo")] == ["allow", "audience"]
        assert rig.do("Post", text=rig.put_content("4")) == "allow"
        rig.audited()


def test_a_retried_remember_stores_one_memory():
    rig = desk()
    remember = rig.kernel.performers["source.notes.remember"]
    rig.kernel.performers["source.notes.remember"] = lambda attempt: remember(attempt) and remember(attempt)
    rig.do("Keep", who="ana", text=rig.put_content("once"), topic=None)
    assert rig.get("Recall", who="ana")["count"] == 1
