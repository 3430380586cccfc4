"""Each application's faulty variants give what their first line states."""

import pytest

import polynb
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
