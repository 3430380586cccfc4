"""A Python module and its poly twin have one tree, and the Python is what Python's own tools take it for."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import polynb
from polynb import embed, syntax
from polynb.diagnostics import Severity
from polynb.program.checking import compile_documents
from polynb.project.files import read_source
from tests.support.known_answers import ROOT

TWINS = sorted((Path(__file__).parent / "twins").glob("*.py"))


def poly_twin(path):
    beside = path.with_suffix(".poly")
    return beside if beside.exists() else ROOT / "examples" / beside.name


def digest(path):
    document = read_source(path)
    assert not document.faults
    return syntax.digest(syntax.parse(document.text))


@pytest.mark.parametrize("path", TWINS, ids=lambda path: path.stem)
def test_twins_have_one_digest(path):
    assert digest(path) == digest(poly_twin(path)), read_source(path).text


def test_the_twin_with_every_form_compiles_to_the_same_digest():
    python, poly = (compile_documents([read_source(path)]).units[0] for path in (TWINS[-1], poly_twin(TWINS[-1])))
    assert [each for each in python.diagnostics if each.severity is Severity.ERROR] == []
    assert python.digest == poly.digest is not None


@pytest.mark.parametrize("name", ["hello", "refund", "garden"])
def test_twins_have_the_same_findings(name):
    path = TWINS[0].with_stem(name)
    python, poly = (polynb.Program.from_path(each).check().findings for each in (path, poly_twin(path)))
    assert [each.id for each in python] == [each.id for each in poly] != []


@pytest.mark.parametrize(
    "change",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b"\n", b"\r"),
        lambda text: text.replace(b"    ", b"\t").rstrip(),
    ],
)
def test_a_file_reads_the_same_however_it_is_saved(change, tmp_path):
    garden = TWINS[0].with_stem("garden")
    (tmp_path / garden.name).write_bytes(change(garden.read_bytes()))
    assert digest(tmp_path / garden.name) == digest(garden)


def test_each_can_be_imported_and_none_can_be_run():
    *_, works = (runpy.run_path(str(path), run_name=__name__.rpartition(".")[0] or "__main__") for path in TWINS)
    with pytest.raises(RuntimeError, match="read from its source"):
        works["Board"]()
    assert all(hasattr(embed, name) for name in embed.__all__)


def test_importing_the_words_loads_nothing_else():
    code = "import sys, polynb.embed; print(*sorted(m for m in sys.modules if m.startswith(('polynb', 'msgspec'))))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["polynb", "polynb.embed"]


def test_mypy_accepts_them_and_catches_a_wrong_outcome(tmp_path):
    # The words alone stand in for the package, which would take mypy a minute.
    (tmp_path / "polynb").mkdir()
    (tmp_path / "polynb" / "__init__.py").touch()
    (tmp_path / "polynb" / "embed.py").write_bytes(Path(embed.__file__).read_bytes())
    wrong = TWINS[0].with_stem("triage").read_text().replace("Outcomes[Topic]", "Outcomes[Stage]")
    (tmp_path / "wrong.py").write_text(wrong)
    files = [*TWINS, ROOT / "examples" / "parcels.py", "wrong.py"]
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", *files], cwd=tmp_path, capture_output=True, text=True
    )
    errors = [line for line in done.stdout.splitlines() if ": error:" in line]
    assert len(errors) == 1 and errors[0].startswith("wrong.py") and '"Sorted"' in errors[0], done.stdout + done.stderr


def test_the_translation_is_poly_text_with_the_same_digest():
    path = TWINS[0].with_stem("hello")
    program = polynb.Program.from_path(path)
    assert syntax.digest(syntax.parse(program.to_poly())) == digest(poly_twin(path))
    with pytest.raises(ValueError, match="one of hello"):
        program.to_poly("missing")
