"""What each code means and what to do about it. The words are in the TOML files beside this one.

A table there has a `meaning` and an `advice`. It may have a `failing` program, with a `fix`: a piece of that program
and the text to put in its place.
"""

import tomllib
from functools import cache
from pathlib import Path

from msgspec import Struct

from polynb.diagnostics.codes import Code


class Explanation(Struct, frozen=True):
    """`meaning` says what happened and why it matters. `failing` is a module that gives the code; `fixed` is clean."""

    code: Code
    meaning: str
    advice: str
    failing: str | None = None
    fixed: str | None = None


def explain(code: Code) -> Explanation:
    return _explanations()[code]


@cache
def _explanations() -> dict[Code, Explanation]:
    found = {}
    for file in Path(__file__).parent.glob("*.toml"):
        for key, table in tomllib.loads(file.read_text(encoding="utf-8")).items():
            failing = table.get("failing")
            fixed = failing.replace(*table["fix"]) if failing else None
            found[Code(key)] = Explanation(Code(key), table["meaning"], table["advice"], failing, fixed)
    return found
