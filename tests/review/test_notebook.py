"""`poly review --out` and `--import`."""

import json
import runpy
import shlex
import shutil

import nbformat
import pytest
from nbclient import NotebookClient

import polynb
from polynb.commands import UsageError
from polynb.views.explorer.saved import MIME
from tests.review.conftest import EXAMPLES, edit, item_of, poly, state
from tests.support.kernel import running_kernel

AWKWARD = "// \"\"\" ''' \\ </script><img src=x> **bold** $x$ é \u2028 {0}\n// >>> %%time\n"


def sent(name="out.ipynb", *words):
    """The notebook, and the short id of each module's finding."""
    ids = {each["module"]: each["id"][:12] for each in state(*words, "--out", name)["items"]}
    return nbformat.read(name, as_version=4), ids


def typed(notebook, name, *lines):
    notebook.cells[-1].source = "\n".join(lines)
    nbformat.write(notebook, name)


def notes(found):
    return [(item["module"], n["kind"], n["text"], n["by"]) for item in found["items"] for n in item["notes"]]


def opened(notebook):
    names = {}
    exec(notebook.cells[1].source, names)
    return polynb.open_review(names["SOURCES"])


def test_a_reviewer_with_no_project_and_no_key_sends_notes_home_for_signing(project, tmp_path, monkeypatch):
    edit(project / "hello.poly", "module hello\n", "module hello\n" + AWKWARD)
    notebook, ids = sent()
    nbformat.validate(notebook)
    [saved] = notebook.cells[2].outputs
    assert set(saved.data) == {MIME, "text/html", "text/plain"}
    assert "<img src=x>" not in saved.data["text/html"]
    assert str(tmp_path) not in json.dumps(notebook)
    assert not any("hello" in cell.source for cell in notebook.cells if cell.cell_type == "markdown")

    # As the extension keeps a note that was typed in the view.
    blank = next(each for each in notebook.metadata.polynb.review.written["items"] if each["module"] == "hello")
    notebook.metadata.polynb.review.notes.append({**blank, "text": "in the view", "by": "Bo", "at": "2020"})
    notebook.cells[-1].source = (
        'review.reviewer = "Ann"\n'
        'for item in review:\n    review.note(item, f"saw {item.module}")\n'
        f'review.recommend("{ids["hello"]}", "accept", "rare")'
    )
    notebook.cells.append(nbformat.v4.new_code_cell(f'review.fix("{ids["refund"]}", "set-at-most-once").summary'))
    (binder := tmp_path / "binder").mkdir()
    with monkeypatch.context() as away:
        away.setenv("HOME", str(binder))
        away.delenv("POLY_HOME")
        away.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
        NotebookClient(notebook, resources={"metadata": {"path": str(binder)}}).execute()
    assert notebook.cells[2].outputs[0].data == saved.data
    assert "1 finding" in notebook.cells[-1].outputs[-1].data["text/plain"]
    assert not [each for each in binder.iterdir() if each.name != ".cache"]
    nbformat.write(notebook, "back.ipynb")

    found = state("--import", "back.ipynb")
    assert notes(found)[:4] == [
        ("hello", "note", "in the view", "Bo"),
        ("hello", "note", "saw hello", "Ann"),
        ("hello", "accept", "rare", "Ann"),
        ("refund", "note", "saw refund", "Ann"),
    ]
    assert [each[1] for each in notes(found)[4:]] == ["applied"]
    assert found["imported"] == [
        {"file": "back.ipynb", "new": 5, "known": 0, "changed": [], "edited": [], "skipped": []}
    ]
    assert not (project / "accepted").exists()
    kept = (project / "review-notes.json").read_bytes()
    assert state("--import", "back.ipynb")["imported"][0]["new"] == 0
    assert (project / "review-notes.json").read_bytes() == kept

    monkeypatch.chdir(tmp_path)
    [line] = (each for each in poly("review", project).text.splitlines() if "poly accept" in each)
    assert poly(*shlex.split(line)[1:]).exit_code == 0
    again = item_of(opened(sent("again.ipynb", project)[0]), "hello")
    assert (again.status, len(again.notes)) == ("accepted", 3)


def test_notes_follow_a_cell_that_is_edited_and_run_again(folder):
    with running_kernel(folder) as kernel:
        text = (folder / "hello.poly").read_text()
        kernel.run("%load_ext polynb")
        kernel.run(f"%%poly --quiet\n{text}")
        cell = kernel.run('review = hello.report.review()\nreview.note(0, "stuck")')
        assert [each["metadata"][MIME]["note"]["text"] for each in cell.outputs] == ["stuck"]
        kernel.run("%%poly --quiet\n" + text.replace("require mode is Unlocked", "require coins > 0"))
        assert kernel.value("review.complete, review.check()[0].status") == "False gone"
        assert kernel.value("hello.report.review()[0].notes[0].text") == "stuck"
    assert not (folder / "review-notes.json").exists()


def test_an_import_merges_reviewers_and_runs_nothing(project):
    notebook, ids = sent()
    typed(notebook, "ann.ipynb", 'open("ran", "w")', f'review.recommend("{ids["hello"]}", "accept", by="Ann")')
    typed(notebook, "bo.ipynb", 'review.reviewer = "Bo"', 'review.recommend(0, what="fix", text="no")')
    printed = poly("review", "--import", "ann.ipynb", "--import", "bo.ipynb").text
    assert "Ann recommends accepting; Bo recommends a fix" in printed
    assert not (project / "ran").exists()
    kept = (project / "review-notes.json").read_bytes()
    assert [each["new"] for each in state("--import", "bo.ipynb", "--import", "ann.ipynb")["imported"]] == [0, 0]
    assert (project / "review-notes.json").read_bytes() == kept


def test_an_import_says_which_side_was_edited_and_keeps_a_note_on_what_is_gone(folder):
    notebook, ids = sent()
    notebook.cells[1].source = notebook.cells[1].source.replace("20000", "5")
    typed(notebook, "back.ipynb", f'review.recommend("{ids["hello"]}", "accept")')
    edit(folder / "hello.poly", "require mode is Unlocked", "require coins > 0")
    printed = poly("review", "--import", "back.ipynb").text
    assert "the source has changed since this notebook was written: hello" in printed
    assert "the reviewer edited the notebook's copy of refund.poly" in printed
    assert f"{ids['hello']}  PL3201 DEADLOCK Gate  [gone]" in printed
    assert "poly accept" not in printed


@pytest.mark.parametrize(
    "cell",
    [
        nbformat.v4.new_markdown_cell("The first one worries me."),
        nbformat.v4.new_code_cell('review.note("ffff", "no such finding")'),
        nbformat.v4.new_code_cell("review.note(0, words)"),
        nbformat.v4.new_code_cell('if False:\n    review.recommend(0, "accept")'),
        nbformat.v4.new_code_cell('review.note(0, "unclosed)'),
    ],
)
def test_what_cannot_be_imported_is_named_and_never_overwritten(folder, cell):
    notebook, _ = sent("out.ipynb", "hello.poly")
    notebook.cells.append(cell)
    nbformat.write(notebook, "out.ipynb")
    outcome = poly("review", "hello.poly", "--import", "out.ipynb")
    assert (outcome.exit_code, "not imported: cell 6" in outcome.text) == (2, True)
    assert "was not replaced" in poly("review", "hello.poly", "--out", "out.ipynb").remark
    assert nbformat.read("out.ipynb", as_version=4) == notebook


def test_a_notebook_is_replaced_only_once_its_notes_are_home(folder):
    notebook, ids = sent()
    assert sent()[0] == notebook
    typed(notebook, "out.ipynb", f'review.note("{ids["refund"]}", {AWKWARD!r})')
    assert "1 note not yet imported" in poly("review", "--out", "out.ipynb").remark
    again, _ = sent("out.ipynb", "--import", "out.ipynb")
    assert [each.text for each in opened(again).notes] == [AWKWARD.strip()]
    nbformat.write(nbformat.v4.new_notebook(), "mine.ipynb")
    assert "not a notebook that `poly review` wrote" in poly("review", "--out", "mine.ipynb").remark
    with pytest.raises(UsageError, match=r"\.ipynb"):
        poly("review", "--out", "hello.poly")


def test_a_notebook_that_is_refused_imports_nothing(folder):
    notebook, _ = sent("out.ipynb", "hello.poly")
    typed(notebook, "out.ipynb", 'review.note(0, "x")')
    (folder / "cut.ipynb").write_text("{")
    assert "not valid JSON" in poly("review", "--import", "out.ipynb", "--import", "cut.ipynb").remark
    assert "is a review of hello" in poly("review", "refund.poly", "--import", "out.ipynb").remark
    assert not (folder / "review-notes.json").exists()


def test_the_notebook_carries_data_files_policies_and_limits(folder, tmp_path, monkeypatch):
    shutil.copy(EXAMPLES / "triage.poly", folder)
    shutil.copytree(EXAMPLES / "triage", folder / "triage")
    rule = 'obligation o "Never." rule {\n when proposal.kind == "effect"\n require false else deny\n }'
    (folder / "refund.policy.poly").write_text(f'module rules\npolicy p {{\n scope "refund"\n {rule}\n}}\n')
    notebook, _ = sent("out.ipynb", "--max-states", "3")
    here = polynb.Program.from_path(".").check(max_states=3)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(folder)
    review = opened(notebook)
    assert str(review.report) == str(here)
    assert "PL3901" in str(review)
    assert not review.complete


def test_a_test_exported_from_the_notebook_works_at_home(folder, tmp_path, tmp_path_factory, monkeypatch):
    notebook, ids = sent("out.ipynb", "refund.poly")
    monkeypatch.chdir(tmp_path)
    file = shutil.move(opened(notebook).export_test(ids["refund"]), folder)
    [test] = (each for name, each in runpy.run_path(file).items() if name.startswith("test_"))
    edit(folder / "refund.poly", "// idempotent", "idempotent")
    test(tmp_path_factory.mktemp("after"))


@pytest.mark.parametrize("name", ["../escaped.poly", "/escaped.poly"])
def test_the_sources_of_a_notebook_stay_in_their_folder(name):
    with pytest.raises(polynb.Refusal, match="not a path inside"):
        polynb.open_review({"version": 1, "modules": {name: ["module a"]}})
