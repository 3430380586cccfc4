"""A cluster keeps no states after its check, so those that the pictures need are searched again here."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from polynb import checker
from polynb.checker.budget import STOPS
from polynb.checker.options import Options
from polynb.checker.report import Instance, Report
from polynb.compiler import Compilation
from polynb.views.report_data import searches

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace

# A search within these takes a fraction of a second. Of a larger one, only the first states are drawn.
MOST_STATES, MOST_TRANSITIONS, MOST_WALKS = 200_000, 20_000_000, 1000


def spaces_for(report: Report, compilation: Compilation, options: Options) -> dict[str, StateSpace]:
    spaces = {}
    for name, (_, search) in searches(report).items():
        if search.instance:
            try:
                spaces[name] = _space(compilation, name, search.instance, options)
            except STOPS:  # the report stands without its pictures
                break
    return spaces


def _space(compilation: Compilation, name: str, instance: Instance, options: Options) -> StateSpace:
    count = instance.arrangements or instance.states
    most = max(1, min(count, MOST_STATES, MOST_TRANSITIONS * count // max(instance.transitions, 1)))
    here = replace(
        options,
        max_states=None if instance.complete and most == count else most,
        sample=options.sample and min(options.sample, MOST_WALKS),
        timeout_seconds=None,
        progress=None,
        memory=None,
    )
    space = checker.explore(compilation, name, here)
    if space.count < count:
        space.shortfall = f"searched again for this picture, the first of {count:,} that the cluster found"
    return space
