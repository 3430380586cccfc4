"""What a notebook shows of a promotion, by itself or on the board."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

from msgspec.structs import replace

from polynb import checker
from polynb.admission.sources import within_project
from polynb.checker.options import Options
from polynb.compiler import Compilation
from polynb.diagnostics import Severity
from polynb.program.display import Forms
from polynb.program.pictures import Pictures
from polynb.program.report import Report
from polynb.project.document import Origin
from polynb.views.board_forms import outcome_html
from polynb.views.explorer import assembly
from polynb.views.explorer.board import Outcome
from polynb.views.explorer.saved import MIME, Source, View, payload
from polynb.views.report_data import searches
from polynb.views.words import visible

if TYPE_CHECKING:
    from polynb.learn.promoting import Promotion

_DISPLAYED_STEPS = 40
_MOST_STATES = 20_000
_RECORD = re.compile(r"(// promoted: candidate \w+, record )[0-9a-f]+")


class Shown:
    def __init__(self, promotion: Promotion) -> None:
        report, against = _from_its_root(promotion.report), {id(each._entry) for each in promotion.findings}
        findings = [each for each in report.diagnostics if id(each._entry) in against]
        refuted = any(each.severity is Severity.FINDING for each in findings)
        self.status = "promoted" if promotion else "refuted" if refuted else "not promoted"
        outcome = Outcome(self.status, visible(promotion.why), tuple(promotion._sequel()))
        self.forms = {
            "text/plain": promotion._text(findings),
            "text/html": outcome_html(outcome, [each._data(_DISPLAYED_STEPS) for each in findings]),
        }
        view = _witnesses(report, against, promotion._trial.compilation)
        # A fix is for the text with the rule in it, which was never written.
        entries = tuple(replace(each, fixes=()) for each in view.entries)
        self.view = replace(view, promotion=outcome, entries=entries, sources=tuple(map(_steady, view.sources)))

    def bundle(self) -> Forms:
        return {**self.forms, MIME: payload(self.view)}


def _from_its_root(report: Report) -> Report:
    """With files named as the project names them, so that a saved output is the same wherever the project lies."""
    project, found = report._project, report._report
    documents = tuple(replace(each, origin=Origin(within_project(each.label, project))) for each in project.documents)
    names = {old.label: new.label for old, new in zip(project.documents, documents, strict=True)}
    files = tuple(replace(each, file=names.get(each.file, each.file)) for each in found.files)
    return Report(replace(found, files=files), replace(project, documents=documents), None, lambda: False)


def _steady(source: Source) -> Source:
    """A marker names its record by a digest, which differs with each signature."""
    return replace(source, lines=tuple((at, line, _RECORD.sub(r"\1…", text)) for at, line, text in source.lines))


def _witnesses(report: Report, against: Collection[int], compilation: Compilation) -> View:
    """The promotion kept no states. A small machine is searched again, to say why each other action is refused."""
    every = assembly.items_of(report._report, report._documents, report._casting)
    items = [item for item in every if id(item.entry) in against]
    witnessed = {item.machine for item in items if item.witness}
    spaces = {
        name: checker.explore(compilation, name, Options())
        for name, (_, search) in searches(report._report).items()
        if name in witnessed and search.instance and search.instance.complete and search.instance.states <= _MOST_STATES
    }
    return assembly.view_of(items, Pictures(report._report, spaces, report._project, Options()).atlases, ())
