"""`--expect`, which makes a cell a test."""

from collections.abc import Sequence

from msgspec import Struct

from polynb.diagnostics import Code, Severity, Verdict
from polynb.program import Report
from polynb.program.limits import BadArgument


class Expectation(Struct, frozen=True):
    verdict: Verdict | None
    codes: frozenset[Code]

    def unmet_by(self, report: Report) -> str | None:
        """Codes are met when they are exactly the report's. A warning counts only if it is named."""
        found = {
            diagnostic.code
            for diagnostic in report.diagnostics
            if diagnostic.code and (diagnostic.severity is not Severity.WARNING or diagnostic.code in self.codes)
        }
        if self.verdict in (None, report.verdict) and (not self.codes or found == self.codes):
            return None
        expected = " ".join(filter(None, [self.verdict, *sorted(self.codes)]))
        return f"expected {expected}, but the result is {' '.join([report.verdict, *sorted(found)])}"


def read_expectation(written: Sequence[str]) -> Expectation:
    verdict, codes = None, set()
    by_spelling = {spelling: code for code in Code for spelling in (code.value, code.name)}
    for word in (word for each in written for word in each.split(",")):
        if word.upper() in Verdict.__members__ and verdict is None:
            verdict = Verdict(word.upper())
        elif word.upper() in by_spelling:
            codes.add(by_spelling[word.upper()])
        else:
            raise BadArgument("expect", word, "one verdict, such as CLEAN, or codes, such as PL3201")
    return Expectation(verdict, frozenset(codes))
