"""Programs that state their own answer in header comments, and the command that checks them."""

import re
import sys
from pathlib import Path

from msgspec import Struct

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"
POLY = (sys.executable, "-m", "polynb")


class Header(Struct, frozen=True):
    verdict: str
    codes: list[str]
    states: dict[str, int]  # by machine or configuration; "" is the first one
    witness: int | None  # the length of the first finding's witness
    options: list[str]
    notes: dict[str, str]  # the other lines, such as `transitions` and `trace`

    @property
    def exit_code(self):
        return {"CLEAN": 0, "FINDINGS": 1}.get(self.verdict, 2)


def read_header(path):
    names = "expected|states|witness|options|transitions|trace|cycle|environment|vacuous"
    names += "|findings|arrangements|ruled out|assumes|flow states"
    lines = dict(re.findall(rf"^// ({names}): (.*)$", path.read_text(encoding="utf-8"), re.MULTILINE))
    verdict, *codes = lines.pop("expected").split()
    counts = (entry.rpartition("=") for entry in lines.pop("states", "").split())
    return Header(
        verdict="FINDINGS" if verdict == "FINDING" else verdict,
        codes=codes,
        states={name: int(count) for name, _, count in counts},
        witness=int(lines.pop("witness")) if "witness" in lines else None,
        options=lines.pop("options", "").split(),
        notes=lines,
    )
