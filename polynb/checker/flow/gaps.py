"""What the language's flow rules let pass without following it. These are warnings, and change no verdict."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from polynb.checker.flow.findings import levels_seen, report_breaches
from polynb.checker.flow.runs import FlowRun, WorldFlowRun
from polynb.checker.ledger import Ledger
from polynb.checker.report import Entry
from polynb.compiler.arguments import listed
from polynb.diagnostics import Code
from polynb.engine.ir import Unprovable
from polynb.model.flow import can_be_mistaken, class_name, classes_of, shared_outcomes
from polynb.model.machines import Effect, Machine
from polynb.model.modules import Model
from polynb.model.plans import TooLarge

# Makes a flow search in which these effects, by machine and node, leave even the lowest taint pending.
Searcher = Callable[[Ledger, Collection[tuple[str, str]]], FlowRun]


class _Doubt(NamedTuple):
    """A search in which an outcome of each of the `suspects` may have been paired with the wrong asking."""

    own: Ledger
    search: Searcher
    suspects: list[tuple[Machine, Effect]]
    alone: bool


class Gaps:
    """`ledgers` has each machine's own."""

    def __init__(self, model: Model, ledgers: Mapping[str, Ledger]) -> None:
        self._model, self._ledgers = model, ledgers
        self._doubts: list[_Doubt] = []
        self._told: set[tuple[str | None, str | None, Code | None]] = set()
        # The highest level of each message, by sender, node and receiver: anywhere, and on its way to an instance.
        self._sent: dict[tuple[str, ...], int] = {}
        self._followed: dict[tuple[str, ...], int] = {}

    def note(self, run: FlowRun, machines: Sequence[Machine], own: Ledger, search: Searcher, *, alone: bool) -> None:
        self._note_messages(run)
        if run.search.complete and (suspects := list(_suspects(run, machines))):
            self._doubts.append(_Doubt(own, search, suspects, alone))

    def _note_messages(self, run: FlowRun) -> None:
        for highest, what in ((self._sent, "sends"), (self._followed, "posts")):
            if what == "sends" or isinstance(run, WorldFlowRun):
                for message, levels in levels_seen(run, what).items():
                    highest[message] = max(highest.get(message, 0), *levels)

    def report(self) -> None:
        """It comes after all other searches, so that it takes none of their time."""
        for doubt in self._doubts:
            self._search_again(doubt)
        for message, level in self._sent.items():
            if level > self._followed.get(message, 0):
                self._tell_unfollowed(*message, level=level)

    def _tell_unfollowed(self, sender: str, node: str, receiver: str, *, level: int) -> None:
        audience = class_name(self._model, classes_of(self._model, self._model.machines[sender]), level - 1)
        message = (
            f"`{audience}` data can be sent in `{receiver}` here, but in no configuration did this message "
            "carry it to an instance, so it was not followed there"
        )
        hint = "in a configuration with both machines, bind the `Ref`, and list under `inputs` each action on the way"
        _warn(self._ledgers[sender], receiver, node, message, hint, f"assumes no leak past {receiver}")

    def _search_again(self, doubt: _Doubt) -> None:
        own, scratch, finished = doubt.own, doubt.own.fresh(), False
        with scratch.stage("flow", "the search"):
            try:
                run = doubt.search(scratch, {(machine.qualified, effect.node) for machine, effect in doubt.suspects})
                report_breaches(run, None if doubt.alone else self._ledgers)
                self._note_messages(run)
                finished = run.search.complete
            except (Unprovable, TooLarge):
                pass
        for found in scratch.entries:
            key = found.module, found.node, found.code
            if found.code != Code.BOUND_HIT and not own.failed(found.code, found.property) and key not in self._told:
                self._told.add(key)
                _tell_hidden(doubt, found)
        if not finished:
            names = [effect.name for _, effect in doubt.suspects]
            message = (
                f"an outcome of {listed(names, 'or')} may be taken for that of another asking, "
                "and the search for a leak that this would hide was not finished"
            )
            hint = "; ".join(_remedy(*each) for each in doubt.suspects)
            _warn(own, names[0], own.node, message, hint, _in_order(doubt.suspects))


def _suspects(run: FlowRun, machines: Sequence[Machine]) -> Iterator[tuple[Machine, Effect]]:
    asked = levels_seen(run, "arrives")
    for machine in machines:
        for effect in (*machine.effects, *machine.decisions):
            levels = asked.get((machine.qualified, effect.node), set())
            both_ways = 0 in levels and len(levels) > 1
            if levels and can_be_mistaken(machine, effect) and (both_ways or shared_outcomes(machine, effect)):
                yield machine, effect


def _tell_hidden(doubt: _Doubt, found: Entry) -> None:
    assert found.witness and found.node
    actions = {step.action for step in found.witness.trace}
    answered = [each for each in doubt.suspects if any(outcome.action in actions for outcome in each[1].outcomes)]
    suspects = answered or doubt.suspects
    message = (
        f"{found.message}; the verdict misses this path, since the language takes an outcome of "
        f"{listed([effect.name for _, effect in suspects], 'or')} for that of another asking that still waits"
    )
    hint = "; ".join(_remedy(*each) for each in suspects)
    _warn(doubt.own, found.subject, found.node, message, hint, _in_order(suspects), found)


def _remedy(machine: Machine, effect: Effect) -> str:
    if shared := shared_outcomes(machine, effect):
        action, other = next(iter(shared.items()))
        return f"give `{effect.name}` an action of its own in place of `{action}`, which also answers `{other.name}`"
    return f"ask `{effect.name}` once at a time, or declare a second effect, with its own actions, for private data"


def _in_order(suspects: Sequence[tuple[Machine, Effect]]) -> str:
    return (
        f"assumes no outcome of {', '.join(effect.name for _, effect in suspects)} comes while a tainted asking waits"
    )


def _warn(
    ledger: Ledger, subject: str, node: str, message: str, hint: str, assumption: str, found: Entry | None = None
) -> None:
    with ledger.stage("flow", "the flow search"):
        ledger.add(None, subject, node, message, found and found.witness, subject=subject, hint=hint)
    if assumption not in ledger.assumptions:
        ledger.assumptions.append(assumption)
