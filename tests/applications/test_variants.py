"""Each application's faulty variants give what their first line states."""

import pytest

import polynb
from examples.scratch import scratch_project
from tests.support.known_answers import ROOT, read_header

APPLICATIONS = sorted(path.parent for path in (ROOT / "examples").glob("*/__main__.py"))
VARIANTS = sorted((ROOT / "examples").glob("*/variants/*.poly"))


@pytest.mark.parametrize("path", VARIANTS, ids=lambda path: f"{path.parents[1].name}/{path.stem}")
def test_a_variant_gives_what_its_first_line_states(path):
    assert path.read_text(encoding="utf-8").startswith(("// expected: FINDING PL", "// expected: REFUSED PL"))
    header = read_header(path)
    assert not header.options, "a variant shows its fault to a plain `poly check`"
    report = polynb.Program.from_path(path).check()
    codes = {each.code for each in report.diagnostics if each.severity != "warning"}
    assert (report.verdict, sorted(codes)) == (header.verdict, header.codes), str(report)
    if header.witness is not None:
        assert next(len(each.witness) for each in report.findings if each.witness) == header.witness


@pytest.mark.parametrize("folder", APPLICATIONS, ids=lambda folder: folder.name)
def test_an_application_has_variants_and_its_readme_names_each(folder):
    names = [path.stem for path in VARIANTS if path.is_relative_to(folder)]
    readme = (folder / "README.md").read_text(encoding="utf-8")
    assert names
    assert [name for name in names if name not in readme] == []


@pytest.mark.parametrize("path", VARIANTS, ids=lambda path: f"{path.parents[1].name}/{path.stem}")
def test_a_variant_that_compiles_can_take_its_modules_place(path):
    application = path.parents[1]
    if (header := read_header(path)).verdict == "REFUSED":
        with pytest.raises(ValueError, match=header.codes[0]), scratch_project(application, {}, variant=path.stem):
            pass
        return
    with scratch_project(application, {}, variant=path.stem) as project:
        texts = [each.read_text(encoding="utf-8") for each in project.folder.glob("?*.poly")]
    assert len(texts) == len(list(application.glob("*.poly")))
    assert path.read_text(encoding="utf-8").replace('"../', '"') in texts


def test_no_example_is_a_link_which_some_checkouts_would_break():
    assert [path for path in (ROOT / "examples").rglob("*") if path.is_symlink()] == []
