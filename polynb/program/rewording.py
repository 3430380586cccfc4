"""Says in Python what a report's hints tell the author of a Python module to write."""

import re
from collections.abc import Collection

from msgspec.structs import replace

from polynb.checker.report import Entry, FileReport, Report

_IN_PYTHON = {
    "add `check 0..9`, or use a range type": "write `Annotated[int, Range(0, 9)]`, or add `Check(Range(0, 9))` there",
    'add `check { "a", "b" }`': 'write `Annotated[str, Check("a", "b")]`',
    "`f' = f`": "`self.f = self.f`",
    "`is True`": "`is Tri.TRUE`",
    "`retry { attempts 1 }`": "`attempts=1`",
    "`attempts 1`": "`attempts=1`",
    '`idempotent header "Idempotency-Key" window …`': '`idempotent_header="Idempotency-Key", window=…`',
    '`idempotent header "…" window …`': "`idempotent_header=…, window=…`",
    "`labels { egress:external }`": '`labels=["egress:external"]`',
    "`class none`, `class reversible`, `class compensable` or `class irreversible`": (
        '`class_=` with "none", "reversible", "compensable" or "irreversible"'
    ),
    "a line such as `band 0.3..0.7`": "`band=(0.3, 0.7)`",
    "a line such as `ok(r) -> Answered(r.answer, r.conf)`": "`ok=lambda r: self.Answered(r.answer, r.conf)`",
    "lines such as `timeout 10s` and `failed -> Undecided()`": '`timeout="10s"` and `failed=self.Undecided`, or such',
    "with `||`": "with `or`",
}


def reworded(report: Report, embedded: Collection[str]) -> Report:
    return replace(report, files=tuple(_file(each) if each.file in embedded else each for each in report.files))


def _file(file: FileReport) -> FileReport:
    searches = tuple(replace(each, diagnostics=tuple(map(_entry, each.diagnostics))) for each in file.searches)
    # In Python a parameter `n` does not hide `self.n`.
    warnings = tuple(_entry(each) for each in file.warnings if each.hint != f"`pre.{each.subject}` reads the field")
    return replace(file, diagnostics=tuple(map(_entry, file.diagnostics)), searches=searches, warnings=warnings)


def _entry(entry: Entry) -> Entry:
    if (hint := entry.hint) is None:
        return entry
    for poly, python in _IN_PYTHON.items():
        hint = hint.replace(poly, python)
    return replace(entry, hint=re.sub(r"`Ref<([\w.]+)>`", r"`\1 | None`", hint))
