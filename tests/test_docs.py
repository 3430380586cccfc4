"""What the docs name exists."""

import re

import pytest

import polynb
from tests.support.known_answers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
GUIDES = [ROOT / "notebooks" / "README.md", *sorted(ROOT.glob("examples/*/README.md"))]


@pytest.mark.parametrize("page", PAGES + GUIDES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_each_link_and_each_import_of_polynb_leads_somewhere(page):
    text = page.read_text(encoding="utf-8")
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings], path
    for statement in re.findall(r"^from polynb[\w.]* import [\w, ]+", text, re.MULTILINE):
        exec(statement, {})


@pytest.mark.parametrize("name", ["sources", "credentials", "policies"])
def test_the_program_that_opens_a_page_is_clean(name):
    text = re.search(r"```poly\n(.*?)```", (ROOT / "docs" / f"{name}.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    assert polynb.Program.from_source(text).check().verdict == "CLEAN"


def test_the_readme_lists_each_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
