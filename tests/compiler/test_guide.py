"""The examples in the guides to the language compile without a word."""

import re
from pathlib import Path

import pytest

from tests.support.compiling import diagnostics_of

DOCS = Path(__file__).parents[2] / "docs"


@pytest.mark.parametrize("page", ["language.md", "library.md"])
def test_every_example_compiles(page):
    examples = re.findall(r"```poly\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    assert [found for example in examples for found in diagnostics_of(example)] == []
