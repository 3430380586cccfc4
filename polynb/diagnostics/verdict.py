"""The five answers that a check can give."""

from collections.abc import Iterable
from enum import StrEnum


class Verdict(StrEnum):
    """Listed worst first."""

    REFUSED = "REFUSED"
    FINDINGS = "FINDINGS"
    INCONCLUSIVE = "INCONCLUSIVE"
    UNDERPOWERED = "UNDERPOWERED"
    CLEAN = "CLEAN"

    @property
    def exit_code(self) -> int:
        return {Verdict.CLEAN: 0, Verdict.FINDINGS: 1}.get(self, 2)

    @classmethod
    def worst(cls, verdicts: Iterable["Verdict"]) -> "Verdict":
        """The verdict of a whole whose parts have `verdicts`; `CLEAN` if there are none."""
        return min(verdicts, key=list(cls).index, default=cls.CLEAN)
