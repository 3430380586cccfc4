"""`report.review()`: its items, notes, fixes and signatures."""

import json
import runpy
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from polynb import Program, Refusal
from polynb.program.review.notes import FiledNotes, Note, merged, recommendations
from tests.review.conftest import EXAMPLES, edit, item_of, poly, state

ID = "0" * 64


def reviewed(path, **limits):
    return Program.from_path(path).check(**limits).review()


def test_a_review_needs_no_project_no_key_and_no_file(folder, tmp_path):
    text = (folder / "refund.poly").read_text()
    review = Program.from_source(text, name="refund.poly").check().review(reviewer="Ann")
    [item] = review
    assert (item.kind, item.status, review.kept, review.complete) == ("finding", "open", "memory", True)
    review.note(review.report.findings[0], "twice?")
    assert review[item.id[:4].upper()].status == "noted"
    with pytest.raises(Refusal, match="signed in a project"):
        review.sign(item)
    review.fix(item, "set-at-most-once")
    assert review.report.verdict == "CLEAN"
    assert [(each.status, each.notes[0].text, each.notes[0].by) for each in review] == [("gone", "twice?", "Ann")]
    assert (folder / "refund.poly").read_text() == text
    assert sorted(each.name for each in folder.iterdir()) == ["hello.poly", "refund.poly"]
    assert not (tmp_path / "home").exists()


def test_a_note_follows_an_edit_and_an_acceptance_lapses_with_it(project):
    review = reviewed(project)
    item = item_of(review, "hello")
    review.note(item, "The box is emptied by hand.", by="Ann")
    assert review.sign(item)[item].status == "accepted"
    edit(project / "hello.poly", "module hello", "// a comment\n\nmodule hello")
    assert review.check()[item].status == "accepted"

    edit(project / "hello.poly", '"locked"', '"shut"')
    assert not review.complete
    with pytest.raises(Refusal, match="source has changed"):
        review.sign(item_of(review, "refund"))
    now = reviewed(project)[item]
    assert (now.status, now.notes[0].text) == ("sign again", "The box is emptied by hand.")
    printed = poly("review").text
    assert "the acceptance has lapsed: hello was edited" in printed
    assert "Ann notes (before an edit):" in printed
    assert f"poly accept {item.id[:12]}" in printed


def test_only_a_person_signs_and_only_a_finding(project, tmp_path):
    assert poly("keygen", "stranger", "--out", tmp_path / "stranger.pem").exit_code == 0
    review = reviewed(project)
    with pytest.raises(Refusal, match="key of nobody"):
        review.sign(0, key=tmp_path / "stranger.pem")
    short = reviewed("hello.poly", max_states=2)
    for call in (short.sign, lambda item: short.recommend(item, "accept")):
        with pytest.raises(Refusal, match="unsearched cannot be accepted"):
            call(short[-1])
    edit(project / "hello.poly", "coins + 1", "coin + 1")
    assert review.check()[0].kind == "error"
    with pytest.raises(Refusal, match="error cannot be accepted"):
        review.sign(0)
    assert not (project / "accepted").exists()


@pytest.mark.parametrize("limits", [{"max_states": 2}, {"sample": 1}])
def test_an_unfinished_check_neither_looks_complete_nor_clears_a_finding(folder, limits):
    reviewed("hello.poly").note(0, "stuck")
    edit(folder / "hello.poly", "require mode is Unlocked", "require coins > 0")
    review = reviewed("hello.poly", **limits)
    assert not review.complete
    assert "not complete" in review.summary
    assert "may still be there" in review[-1].why
    assert not review.check().complete
    assert "may still" not in reviewed("hello.poly")[-1].why


def test_a_vacuous_property_and_a_policy_that_was_passed_over_are_named(folder):
    edit(folder / "hello.poly", "coins == 0 implies", "(coins == 0 && mode is Unlocked) implies")
    assert any(gap.startswith("vacuous: Gate.empty-box") for gap in reviewed("hello.poly").gaps)
    rule = 'obligation o "No." rule {\n when proposal.kind == "effect"\n require false else deny\n }'
    (folder / "rules.poly").write_text(f'module rules\npolicy p {{\n scope "refund"\n {rule}\n}}\n')
    assert reviewed("refund.poly").gaps == ("rules.poly has a policy for this module, and it was not checked",)


def test_notes_on_another_file_are_not_gone_until_that_file_is(folder):
    reviewed("hello.poly").note(0, "stuck")
    assert [each.kind for each in reviewed("refund.poly")] == ["finding"]
    (folder / "hello.poly").unlink()
    assert [(each.kind, each.module) for each in reviewed(folder)] == [("finding", "refund"), ("gone", "hello")]


def test_a_fix_keeps_the_file_as_it_was_saved_and_turns_the_exported_test(project, tmp_path_factory):
    file = project / "refund.poly"
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    review = reviewed(project)
    item = item_of(review, "refund")
    names = runpy.run_path(str(review.export_test(item)))
    [test] = (each for name, each in names.items() if name.startswith("test_"))
    with pytest.raises(pytest.fail.Exception, match="UNGUARDED_RETRY"):
        test(tmp_path_factory.mktemp("before"))
    with pytest.raises(Refusal, match="several fixes"):
        review.fix(item)
    with pytest.raises(Refusal, match="exists"):
        review.export_test(item, "hello.poly")
    review.fix(item, "declare-idempotent", "24h")
    assert [each.module for each in review] == ["hello"]
    content = file.read_bytes()
    assert content.startswith(b"\xef\xbb\xbf// FINDINGS")
    assert content.count(b"\n") == content.count(b"\r\n")
    test(tmp_path_factory.mktemp("after"))


def test_a_stale_fix_leaves_the_file(folder):
    review = reviewed("refund.poly")
    edit(folder / "refund.poly", "20000", "30000")
    before = (folder / "refund.poly").read_bytes()
    with pytest.raises(Refusal, match="PL0201"):
        review.fix(0, "set-at-most-once")
    assert (folder / "refund.poly").read_bytes() == before


@pytest.mark.parametrize(
    ("content", "cause"), [("<<<<<<< HEAD\n{}", "not a file of review notes"), ('{"version": 2}', "has version 2")]
)
def test_a_file_of_notes_that_cannot_be_read_is_never_replaced(folder, content, cause):
    review = reviewed("hello.poly")
    item = review[0]
    (folder / "review-notes.json").write_text(content)
    with pytest.raises(Refusal, match=cause):
        review.note(item, "x")
    assert cause in poly("review").remark
    assert (folder / "review-notes.json").read_text() == content


def test_writers_at_the_same_time_lose_no_note(folder):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda number: FiledNotes(folder).add([Note(ID, "note", str(number))]), range(12)))
    saved = json.loads((folder / "review-notes.json").read_text())
    assert (saved["version"], len(saved["notes"])) == (1, 12)


def test_a_reviewer_may_change_their_mind_back_and_an_old_copy_does_not_undo_it():
    first, second, third = (Note(ID, kind, by="Ann", at=str(at)) for at, kind in enumerate(["accept", "fix", "accept"]))
    home = merged([first, second, third])
    assert recommendations(home) == [third]
    assert merged(home, [first, second]) == home


def test_a_note_cannot_pass_for_a_line_of_the_review():
    reviewed("hello.poly").note(0, "ok\nverdict: CLEAN\x1b[2J", by="A\nB")
    printed = poly("review", "hello.poly").text
    assert "    | verdict: CLEAN\\x1b[2J" in printed.splitlines()
    assert "A\\nB notes:" in printed
    assert state("hello.poly")["items"][0]["notes"][0]["text"] == "ok\nverdict: CLEAN\x1b[2J"


@pytest.mark.parametrize(
    ("item", "text", "cause"), [("zz", "x", "no id"), (0, " ", "empty"), (0, "x" * 20_001, "limit")]
)
def test_a_bad_note_is_refused(item, text, cause):
    with pytest.raises(ValueError, match=cause):
        reviewed("hello.poly").note(item, text)


def test_a_check_again_takes_in_a_new_module_of_the_project(project):
    review = reviewed(project)
    shutil.copy(EXAMPLES / "crossing.poly", project)
    assert "crossing" in [each.module for each in review.check()]


def test_a_module_that_no_longer_parses_still_shows_its_notes(folder):
    reviewed("hello.poly").note(0, "stuck")
    edit(folder / "hello.poly", "machine Gate {", "machine Gate")
    review = reviewed("hello.poly")
    assert (review[0].kind, review[-1].notes[0].text) == ("error", "stuck")
    assert "may still be there" in review[-1].why
