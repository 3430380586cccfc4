"""Follows each module through its edits, so that a check can say what the last edit did."""

from typing import NamedTuple

from polynb.program.comparison import Known, compare_with
from polynb.program.edition import Edition
from polynb.program.report import Report
from polynb.views.comparison import ComparisonData


class _Baseline(NamedTuple):
    edition: Edition
    known: list[Known]


class History:
    def __init__(self) -> None:
        self._baselines: dict[str | None, _Baseline] = {}

    def follow(self, module: str | None, report: Report) -> ComparisonData | None:
        """What changed since the last text of `module` that was checked, or None if there is nothing to tell.

        A refused text checks nothing and is passed over. A finding left unconfirmed is kept until a check settles it.
        """
        now = Edition(report._report, report._project)
        if now.refused:
            return None
        baseline = self._baselines.get(module)
        known = [Known(entry, now) for entry in now.findings]
        self._baselines[module] = _Baseline(now, known)
        # Cells with no `module` line share a name, and may have nothing else in common.
        if baseline is None or (now.machine_names and not now.machine_names & baseline.edition.machine_names):
            return None
        unchanged = now.digests == baseline.edition.digests
        if unchanged and now.report == baseline.edition.report:
            self._baselines[module] = baseline
            return None
        comparison = compare_with(baseline.known, baseline.edition, report)
        unsettled = (change._known for change in comparison.changes if change.status in ("unconfirmed", "remains"))
        known += (each for each in unsettled if each.edition.report is not now.report)
        # With the same text, only a doubt that a fuller check has now settled is news.
        settled = any(change.status == "fixed" for change in comparison.changes)
        return comparison._data if comparison.changes and (settled or not unchanged) else None
