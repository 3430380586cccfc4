"""What each code means and what to do about it. The words are in the TOML files beside this one.

A table there has a `meaning` and an `advice`, and may have an example, in one of two forms:

- a `failing` program with a `fix`: a piece of that program and the text to put in its place;
- the name of a clean `program` in programs/ with a `fault`, a like edit of it or of a data file that it names.
"""

import tomllib
from functools import cache
from pathlib import Path
from typing import Any

from msgspec import Struct

from polynb.diagnostics.codes import Code

_PROGRAMS = Path(__file__).parent / "programs"


class DataFile(Struct, frozen=True):
    """A price or calibration file beside an example, as it is when the example fails and once that is fixed."""

    name: str
    failing: str
    fixed: str


class Explanation(Struct, frozen=True):
    """`meaning` says what happened and why it matters. `failing` is a module that gives the code; `fixed` is clean."""

    code: Code
    meaning: str
    advice: str
    failing: str | None = None
    fixed: str | None = None
    files: tuple[DataFile, ...] = ()


def explain(code: Code) -> Explanation:
    table = _tables()[code]
    failing, fixed, files = table.get("failing"), None, list[DataFile]()
    if failing:
        fixed = failing.replace(*table["fix"])
    elif "program" in table:
        fixed = (_PROGRAMS / f"{table['program']}.poly").read_text(encoding="utf-8")
        failing = fixed.replace(*table["fault"])
        for file in sorted(_PROGRAMS.glob("*.json")):
            if f'"{file.name}"' in fixed:
                text = file.read_text(encoding="utf-8")
                files.append(DataFile(file.name, text.replace(*table["fault"]), text))
    return Explanation(code, table["meaning"], table["advice"], failing, fixed, tuple(files))


@cache
def _tables() -> dict[str, dict[str, Any]]:
    files = Path(__file__).parent.glob("*.toml")
    return {key: table for file in files for key, table in tomllib.loads(file.read_text(encoding="utf-8")).items()}
