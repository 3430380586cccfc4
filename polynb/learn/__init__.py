"""From journals back to checked source: export, mine, adjudicate, promote, propose and refit."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polynb.learn.exporting import export_traces as export_traces
    from polynb.learn.judging import answers as answers
    from polynb.learn.judging import verdict as verdict
    from polynb.learn.mining import Candidates as Candidates
    from polynb.learn.mining import adjudicate as adjudicate
    from polynb.learn.mining import mine as mine
    from polynb.learn.mining import open_candidates as open_candidates
    from polynb.learn.promoting import Promotion as Promotion
    from polynb.learn.promoting import promote as promote
    from polynb.learn.proposing import Proposal as Proposal
    from polynb.learn.proposing import propose as propose
    from polynb.learn.refitting import Refit as Refit
    from polynb.learn.refitting import refit as refit

_HOMES: dict[str, str] = {
    "Candidates": "mining",
    "adjudicate": "mining",
    "export_traces": "exporting",
    "mine": "mining",
    "open_candidates": "mining",
    "Promotion": "promoting",
    "promote": "promoting",
    "Proposal": "proposing",
    "propose": "proposing",
    "answers": "judging",
    "verdict": "judging",
    "Refit": "refitting",
    "refit": "refitting",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    # Mining needs neither the store nor the checker, so each step loads only when it is named.
    if name not in _HOMES:
        raise AttributeError(f"module 'polynb.learn' has no attribute {name!r}")
    return getattr(import_module(f"polynb.learn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
