"""The safety properties that need to remember the path: `never`, path properties and adjudications."""

from __future__ import annotations

from polynb.checker.machine_run import MachineRun
from polynb.checker.narration import Narrator
from polynb.checker.wording import plural
from polynb.diagnostics import Code
from polynb.encoding.monitors import AdjudicationSearch, AskedSearch, PathSearch, sent_to
from polynb.engine.search import Position
from polynb.model import statements as s
from polynb.model.expressions import Emits
from polynb.model.machines import AtMost, Effect, Never, PathProperty
from polynb.model.walk import find


def check_never(run: MachineRun, never: Never) -> None:
    if not (hit := run.first("broken", never.name)):
        return
    assert isinstance(never.emits, Emits)
    during = f" while `{never.during.text}`" if never.during else ""
    message = f"a step emits `{never.emits.effect}`{during}"
    witness = run.witness(never.name, hit, environment="unconstrained")
    with run.ledger.stage("safety", f"the search for a constrained witness of `{never.name}`"):
        asked = AskedSearch(run.environment, run.initial, sent_to(run.model, run.machine), never)
        narrator, stopped = run.beside(never.name, asked)
        watcher = asked.watchers.by_question.get(("broken", never.name))
        if watcher and (hits := narrator.search.hits(watcher)):
            witness = run.witness(never.name, hits[0], narrator)
        elif stopped:
            if _is_offered(run, narrator, [*run.search.path(hit.state), hit]):
                witness = run.witness(never.name, hit)
            raise stopped
    run.ledger.add(Code.STEP_PROPERTY, never.name, never.node, message, witness)


def _is_offered(run: MachineRun, side: Narrator, path: list[Position]) -> bool:
    """Whether a side search has the inputs of this path of the main search, along any of its branches."""
    states = {side.search.store.state(0)}
    for _, ordinal in path:
        offering, position = run.main.place(ordinal or 0)
        span = side.alone.span(offering.action.name)
        ordinals = [span.first + position * span.branches + branch for branch in range(span.branches)] if span else []
        steps = (side.search.trace_step(state, each) for state in states for each in ordinals)
        states = {step.successor for step in steps if step}
    return bool(states)


def check_path(run: MachineRun, path: PathProperty) -> None:
    with run.ledger.stage("paths", f"path property `{path.name}`"):
        paths = PathSearch(run.environment, run.initial, path)
        narrator, stopped = run.beside(path.name, paths)
        hits = [(hit, cell) for cell in range(len(path.terms)) for hit in narrator.search.hits(paths.broken, cell)]
        if hits:
            hit, cell = min(hits, key=lambda found: found[0].order)
            term = path.terms[cell]
            if isinstance(term, AtMost):
                message = f'a path has more than {plural(term.bound, "intent")} of kind "{term.kind}"'
            else:
                message = f'on a path, "{term.then}" comes before the first "{term.first}"'
            run.ledger.add(Code.PATH_PROPERTY, path.name, path.node, message, run.witness(path.name, hit, narrator))
        elif stopped:
            raise stopped


def check_adjudication(run: MachineRun, decision: Effect) -> None:
    if not any(each.decision == decision.name for each in find(run.machine.actions, s.Adjudicate)):
        return
    with run.ledger.stage("paths", f"the adjudications of `{decision.name}`"):
        early = AdjudicationSearch(run.environment, run.initial, decision)
        narrator, stopped = run.beside(decision.name, early)
        for hit in narrator.search.hits(early.broken):
            message = f"a path adjudicates `{decision.name}` before any answer of it was accepted"
            witness = run.witness(decision.name, hit, narrator)
            run.ledger.add(Code.ADJUDICATION_WITHOUT_DECISION, decision.name, decision.node, message, witness)
            return
        if stopped:
            raise stopped
