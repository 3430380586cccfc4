"""Asks each question of one machine alone."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from polynb.checker import safety, side_searches
from polynb.checker.budget import WALK_LENGTH, load_array_libraries
from polynb.checker.ledger import Ledger
from polynb.checker.machine_run import MachineRun
from polynb.checker.narration import Teller
from polynb.checker.report import Instance
from polynb.checker.retry import check_retry
from polynb.checker.wording import domains_of, plural, sort_name
from polynb.engine.search import Search
from polynb.model.machines import Liveness, Never, PathProperty, Property
from polynb.model.modules import Model
from polynb.model.types import State


def check_machine(model: Model, ledger: Ledger, teller: Teller, initial: State | None = None) -> MachineRun | None:
    """Gives None if the search could not start."""
    run = None
    with ledger.stage("safety", "the search"):
        run = MachineRun(model, ledger, teller, initial)
        _describe_instance(run)
        safety.report_main_search(run)
    if run is None:
        return None
    ask_about_paths(run)
    for effect in run.machine.effects:
        with ledger.stage("retry", f"retry safety of `{effect.name}`"):
            check_retry(run, effect)
    return run


def ask_about_paths(run: MachineRun) -> None:
    machine, ledger = run.machine, run.ledger
    for property_ in machine.properties:
        if isinstance(property_, Never):
            side_searches.check_never(run, property_)
        elif isinstance(property_, PathProperty):
            side_searches.check_path(run, property_)
    for decision in machine.decisions:
        side_searches.check_adjudication(run, decision)
    with deciding_liveness(ledger, run.search, machine.properties) as properties:
        if properties:
            load_array_libraries()
            from polynb.checker.liveness import check_liveness

            check_liveness(run, properties)


@contextmanager
def deciding_liveness(ledger: Ledger, search: Search, properties: Iterable[Property]) -> Iterator[list[Liveness]]:
    """Gives the liveness properties, or none if they cannot be decided, which the ledger then says."""
    wanted = [each for each in properties if isinstance(each, Liveness)]
    what = "liveness " + ", ".join(f"`{each.name}`" for each in wanted)
    if not wanted:
        yield []
        return
    with ledger.stage("liveness", what):
        if not search.complete:
            ledger.skip(what, "it needs every state", wanted[0].node)
        yield wanted if search.complete else []


def report_coverage(
    ledger: Ledger, search: Search, stopped: str | None, hint: str | None = None, what: str = "the search"
) -> None:
    """Says what a search left out."""
    if walks := ledger.budget.options.sample:
        ledger.underpowered = True
        ledger.remarks.append(
            f"{ledger.name}: {plural(walks, 'random walk')} of up to {WALK_LENGTH} steps took the place of the search"
        )
    if stopped:
        found, depth = plural(search.count, "state"), plural(search.depth, "step")
        covered = f"; it found {found}, and missed none that is within {depth} of the start"
        ledger.stopped(what, stopped, "" if walks else covered, hint)


def _describe_instance(run: MachineRun) -> None:
    environment, ledger, search = run.environment, run.ledger, run.search
    counts = {sort_name(sort): count for sort, count in environment.representatives.items()}
    ledger.instance = Instance(search.count, search.transitions, 0, domains_of(environment), counts, search.complete)
    report_coverage(ledger, search, run.stopped)
    for sort, needed in environment.needed.items():
        if (given := environment.representatives[sort]) < needed:
            ledger.underpowered = True
            ledger.remarks.append(f"{ledger.name} needs {needed} representatives of {sort_name(sort)}, and had {given}")
