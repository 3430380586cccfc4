"""Half-typed names, which a possessive group reads wrongly on Debian 12's Python."""

import pytest

from polynb.project.outline import module_name
from polynb.syntax.tokens import as_dashed, scan


@pytest.mark.parametrize("text", ["module a.b.", "module a . b. {", "// module c\nmodule a.// c\n b\nmachine"])
def test_a_module_name_ends_with_its_last_word(text):
    assert module_name(text) == "a.b"


def test_a_dashed_name_ends_with_its_last_word():
    text = "a-b- c"
    assert as_dashed(text, scan(text, 0)).text == "a-b"
