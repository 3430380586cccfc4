"""What the board holds, and what its buttons do, with no browser."""

import json

import msgspec
import pytest

from polynb import learn
from polynb.learning.episodes import Effect, Episode, Machine, Step
from polynb.learning.traces import write_traces
from tests.support.board import CHARGE_FIRST, ONE_CHARGE, id_of, mined_shop, view_in


@pytest.fixture(scope="module")
def mined(tmp_path_factory):
    return mined_shop(tmp_path_factory.mktemp("board"))


def shown(board, sentence=None):
    view = view_in(board._repr_mimebundle_())["board"]
    return view, next((card for card in view.get("cards", ()) if card["sentence"] == sentence), None)


def press(board, candidate, method, **parts):
    return json.loads(board._respond({"candidate": candidate, "method": method, **parts}))


def test_a_card_has_its_support_and_the_steps_of_each_episode(mined):
    _, candidates = mined
    view, card = shown(candidates, CHARGE_FIRST)
    assert (card["holds"], card["of"], card["status"]) == (11, 12, "open")
    assert card["source"].endswith('before("charge", "ship")')
    [against] = card["opposing"]["examples"]
    [counted] = (row for row in view["stories"][against["story"]]["rows"] if row["number"] in against["steps"])
    assert (counted["input"], counted["changes"]) == ("Ship()", [["stage", "Shipped"]])
    noted = max((view["stories"][each["story"]]["rows"] for each in card["supporting"]["examples"]), key=len)
    assert [row["input"] for row in noted if row["input"].startswith("Note")] == ["Note(token#1)"] * 2
    assert ["rejected: charged"] in [row.get("remarks") for row in noted]
    assert "board(project=" in view["cannotSign"]


def test_two_exports_of_one_journal_look_the_same_and_do_not_mix(mined, tmp_path):
    site, candidates = mined
    other = learn.export_traces(tmp_path / "again.jsonl", project=site.root)
    assert learn.mine(other)._repr_mimebundle_() == candidates._repr_mimebundle_()

    opened = learn.open_candidates(candidates._path)
    assert "board(traces=" in shown(opened)[0]["noSteps"]
    assert "another export" in shown(opened.board(traces=other))[0]["noSteps"]
    assert "cannot be read" in shown(opened.board(traces=tmp_path / "missing"))[0]["noSteps"]
    assert shown(opened.board(traces=candidates._traces)) == shown(candidates)


def test_the_buttons_sign_and_promote(mined):
    site, candidates = mined
    board = candidates.board(project=site.root, anchor=site.anchor)
    first, once = id_of(candidates, CHARGE_FIRST), id_of(candidates, ONE_CHARGE)
    unsigned = press(board, first, "promote")
    assert unsigned["failed"]
    assert "PL6511" in unsigned["message"]
    assert press(board, first, "adjudicate", word="real", by="nobody")["failed"]

    for id_ in (once, first):
        assert not press(board, id_, "adjudicate", word="real")["failed"]
        assert not press(board, id_, "promote")["failed"]
    assert shown(board, ONE_CHARGE)[1]["status"] == "promoted"
    card = shown(board, CHARGE_FIRST)[1]
    assert card["status"] == "refuted"
    [entry] = json.loads(card["outcome"])["entries"]
    assert [move["input"] for move in entry["trace"]["moves"]] == ["Ship"]
    assert "Ship()" in str(board)

    alone = learn.promote(first, candidates, project=site.root, anchor=site.anchor)._repr_mimebundle_()
    assert view_in(alone) == json.loads(card["outcome"])
    assert "Ship()" in alone["text/html"]
    assert entry["place"].startswith("shop.poly:")
    assert site.root.parent.name not in json.dumps(alone)
    assert f"// promoted: candidate {once}, record …" in card["outcome"]

    record = site.root / "adjudications" / f"{first}.json"
    record.write_text(record.read_text().replace('"real"', '"defer"'))
    card = shown(board, CHARGE_FIRST)[1]
    assert card["status"] == "open"
    assert "does not count" in card["standing"]


def test_long_episodes_stay_small_open_on_request_and_stay_text(tmp_path):
    kind = "<img src=x onerror=alert(1)>"
    emits = (Effect(kind, (), "irreversible", "allow"),)

    def episode(number):
        quiet = [Step(at, "Tick", "accepted", {"n": number, "at": "x" * 150}, {}, {}) for at in range(1, 1101)]
        quiet[1050] = msgspec.structs.replace(quiet[1050], effects=emits)
        return Episode(f"t:{number:032x}", "m.M", False, tuple(quiet))

    write_traces(tmp_path / "long.jsonl", {"m.M": Machine({})}, map(episode, range(8)))
    board = learn.mine(tmp_path / "long.jsonl").board()
    forms = board._repr_mimebundle_()
    assert len(json.dumps(forms)) < 100_000
    assert "<img" not in forms["text/html"]
    [card] = view_in(forms)["board"]["cards"]
    assert "story" not in card["supporting"]["examples"][7]

    view = view_in(press(board, card["id"], "open", side="supporting", index=7)["forms"])["board"]
    story = view["stories"][view["cards"][0]["supporting"]["examples"][7]["story"]]
    assert story["rows"][0]["skipped"] + len(story["rows"]) + story["more"] == 1100
    assert [row["number"] for row in story["rows"] if row.get("remarks") == [f"emits {kind} (allow)"]] == [1051]
