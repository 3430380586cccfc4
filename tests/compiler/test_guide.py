"""The examples in the language guide compile without a word."""

import re
from pathlib import Path

from tests.support.compiling import diagnostics_of

GUIDE = Path(__file__).parents[2] / "docs" / "language.md"


def test_every_example_compiles():
    examples = re.findall(r"```poly\n(.*?)```", GUIDE.read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    assert [found for example in examples for found in diagnostics_of(example)] == []
