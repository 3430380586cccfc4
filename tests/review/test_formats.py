"""What users have stored must open for ever, so the files in formats/ are never written again.

formats/1 is a review notebook that was run in a kernel and saved, and the notes of its project after the import.
"""

import ast
import json
import shutil
from pathlib import Path

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_output

import polynb
from polynb.commands import UsageError
from polynb.program.review.reading import Returned
from polynb.views.explorer.saved import MIME
from tests.review.conftest import edit, poly, state

STORED = Path(__file__).parent / "formats" / "1"
NOTES = {
    ("edd4", "note", 'Can a book be "lost" twice?', "Ann"),
    ("edd4", "note", "tried:\n>>> x\n%%time\n\\ </script>", "Zoë <b>"),
    ("edd4", "note", "saw loans.poly:18", "Zoë <b>"),
    ("edd4", "fix", "never run", "Zoë <b>"),
    ("d5df", "note", "in the view", "Bo"),
    ("d5df", "note", "saw loans.poly:6", "Zoë <b>"),
}


@pytest.fixture
def notebook():
    return nbformat.read(STORED / "notebook.json", as_version=4)


def sources(notebook):
    return ast.literal_eval(notebook.cells[1].source.partition("=")[2].strip())


@pytest.fixture
def loans(notebook, folder):
    (file := folder / "loans.poly").write_text("\n".join(sources(notebook)["modules"]["loans.poly"]))
    return file


def listed(found):
    return {(item["id"][:4], n["kind"], n["text"], n["by"]) for item in found["items"] for n in item["notes"]}


def returned(notebook):
    nbformat.write(notebook, "back.ipynb")
    return Returned(Path("back.ipynb"), ())


def taken(found):
    return {(note.finding[:4], *note.key[1:]) for note in (*found.notes, *found.typed)}


def left(notebook, index, text, kind="note"):
    note = {**notebook.metadata.polynb.review.written["items"][index], "kind": kind, "text": text, "by": "Zoë <b>"}
    return new_output("display_data", {"text/plain": text}, metadata={MIME: {"note": note}})


def test_a_stored_notebook_opens_and_is_imported(notebook, loans):
    review = polynb.open_review(sources(notebook))
    assert [(item.id[:4], item.status) for item in review] == [("edd4", "noted"), ("d5df", "accepted")]
    found = state(loans, "--import", STORED / "notebook.json")
    assert listed(found) == NOTES
    assert [found["imported"][0][key] for key in ("new", "changed", "edited", "skipped")] == [6, [], [], []]


def test_stored_notes_follow_moved_lines_and_point_to_a_rename(loans, folder):
    saved = (STORED / "review-notes.json").read_bytes()
    (folder / "review-notes.json").write_bytes(b"\xef\xbb\xbf" + saved.replace(b"\n", b"\r\n"))
    edit(loans, "machine Book", "\n\n// moved\nmachine Book")
    found = state(loans)
    assert listed(found) == NOTES
    assert not any(note["beforeAnEdit"] for item in found["items"] for note in item["notes"])
    edit(loans, "invariant kept", "invariant never-lost")
    renamed, deadlock, gone = state(loans)["items"]
    assert [note["beforeAnEdit"] for note in deadlock["notes"]] == [True, True]
    assert (renamed["notes"], len(gone["notes"])) == ([], 4)
    assert gone["why"].endswith(f"it may now be {renamed['id'][:12]} (PL3001 INVARIANT_REACHABLE Book.never-lost)")


def test_a_field_added_by_hand_is_not_dropped(loans, folder):
    edit(Path(shutil.copy(STORED / "review-notes.json", folder)), '"by": "Bo"', '"by": "Bo", "answer": "done"')
    assert "unknown field `answer`" in poly("review", loans, "--import", STORED / "notebook.json").remark
    assert '"answer"' in (folder / "review-notes.json").read_text(encoding="utf-8")


@pytest.mark.parametrize("place", ["metadata", "sources"])
def test_a_later_version_is_refused(notebook, place):
    if place == "metadata":
        notebook.metadata.polynb.review.version = 2
    else:
        notebook.cells[1].source = notebook.cells[1].source.replace("'version': 1", "'version': 2")
    with pytest.raises(polynb.Refusal, match=r"back\.ipynb: this review has version 2"):
        returned(notebook)


def test_a_notebook_saved_by_another_editor_reads_the_same(notebook):
    notebook.cells[1].source = ast.unparse(ast.parse(notebook.cells[1].source))
    notebook.cells[0].source = notebook.cells[0].source.replace(". ", ".\n")
    for cell in notebook.cells:
        cell.source = cell.source.replace("\n", "\r\n") + "\r\n"
    Path("back.ipynb").write_text(json.dumps(notebook), encoding="utf-8-sig")
    found = Returned(Path("back.ipynb"), ())
    assert (taken(found), found.skipped, found.edited) == (NOTES, [], [])


def test_with_outputs_cleared_only_computed_notes_are_missing_and_they_are_named(notebook):
    for cell in notebook.cells:
        cell.get("outputs", []).clear()
    found = returned(notebook)
    assert taken(found) == {each for each in NOTES if not each[2].startswith("saw")}
    assert [each.partition(":")[0] for each in found.skipped] == ["cell 6, line 2"]


def test_with_metadata_dropped_the_cells_are_still_read(notebook):
    notebook.metadata.clear()
    notebook.cells += [new_code_cell('review.note(1, "by index")'), nbformat.v4.new_markdown_cell("A worry.")]
    found = returned(notebook)
    assert taken(found) ^ NOTES == {("d5df", "note", "in the view", "Bo"), ("d5df", "note", "by index", "Zoë <b>")}
    assert all(note.digest for note in found.typed)
    assert [each[:27] for each in found.skipped] == ["the notebook's metadata was", "cell 9 has text that is tie"]


@pytest.mark.parametrize("magic", ["%%capture", "%%time", "%pip install polynb", "!ls"])
def test_a_magic_does_not_hide_a_call(notebook, magic):
    notebook.cells.append(new_code_cell(f'{magic}\nreview.note("d5df", """a\n%b""")'))
    found = returned(notebook)
    assert (taken(found) - NOTES, found.skipped) == ({("d5df", "note", "a\n%b", "Zoë <b>")}, [])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('# review.note("edd4", "still a comment")', "a comment is not a note"),
        ('"A worry."', "tied to no finding"),
        ('review.note("ffff", "mistyped")', "no id in this review"),
        ('review.note(9, "too far")', "the index 9"),
        ('review.note("edd4", words)', "plain strings"),
        ('review.note("edd4", " ")', "the note is empty"),
        (f'review.note("edd4", "{"x" * 20_001}")', "the limit is 20,000"),
        ('review.note("edd4", "C:\\Users")', "line 2 is not Python"),
    ],
    ids=lambda value: value[:32],
)
def test_an_output_does_not_vouch_for_the_rest_of_its_cell(notebook, line, cause):
    notebook.cells.append(new_code_cell(f'review.note("d5df", "ran")\n{line}', outputs=[left(notebook, 1, "ran")]))
    found = returned(notebook)
    assert taken(found) - NOTES == {("d5df", "note", "ran", "Zoë <b>")}
    [skipped] = found.skipped
    assert skipped.startswith("cell 8")
    assert cause in skipped


def test_a_loop_that_failed_halfway_is_named(notebook):
    notebook.cells[5].outputs[-1] = new_output("error", ename="KeyError", evalue="", traceback=[])
    assert [each.partition(":")[0] for each in returned(notebook).skipped] == ["cell 6, line 2"]


def test_an_index_after_a_fix_never_lands_on_another_finding(notebook):
    cell = new_code_cell('review.fix(0)\nreview.recommend(0, "accept")', outputs=[left(notebook, 1, "", "accept")])
    notebook.cells.append(cell)
    assert taken(returned(notebook)) - NOTES == {("d5df", "accept", "", "Zoë <b>")}
    cell.outputs.clear()
    found = returned(notebook)
    assert taken(found) == NOTES
    assert "give its id" in found.skipped[0]


def test_a_refusal_to_overwrite_says_that_the_import_was_made(notebook, loans):
    nbformat.write(notebook, "back.ipynb")
    remark = poly("review", loans, "--import", "back.ipynb", "--out", "back.ipynb").remark
    assert "6 new notes imported: back.ipynb holds work" in remark


def test_a_notebook_given_as_the_path_points_to_import():
    shutil.copy(STORED / "notebook.json", "back.ipynb")
    with pytest.raises(UsageError, match="give it to --import"):
        poly("review", "back.ipynb")


def test_a_notebook_cut_short_is_refused_at_its_line():
    Path("back.ipynb").write_bytes(b"".join((STORED / "notebook.json").read_bytes().splitlines(keepends=True)[:20]))
    with pytest.raises(polynb.Refusal, match=r"back\.ipynb:21: this is not valid JSON"):
        Returned(Path("back.ipynb"), ())
