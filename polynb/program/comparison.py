"""Compares the findings of two checks. A finding that is absent is fixed only if the new check would have seen it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from polynb.checker.report import Entry, Step
from polynb.diagnostics import Code
from polynb.model.machines import Action, Effect, Field, Machine, Property, Safety
from polynb.model.modules import Configuration
from polynb.model.types import State
from polynb.program.edition import Edition
from polynb.program.replay import Replay, replay
from polynb.program.report import Diagnostic, Report
from polynb.project import Document
from polynb.views.comparison import (
    STATUSES,
    ChangeData,
    ReplayData,
    Status,
    comparison_data,
    comparison_html,
    comparison_lines,
)
from polynb.views.instances import is_of_instances
from polynb.views.words import clip, counted, state_text, visible

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace


Owner = Machine | Configuration
_EDITED = "the property itself was edited"


class Known(NamedTuple):
    """A finding, with the check that made it."""

    entry: Entry
    edition: Edition


class Change:
    """What became of one finding. `finding` is the new check's if it has one, and otherwise the earlier check's."""

    def __init__(self, data: ChangeData, known: Known) -> None:
        self._data, self._known = data, known
        self.status: Status = data.status
        self.note: str | None = data.note
        self.replay: ReplayData | None = data.replay
        self.property_edited: bool = data.note == _EDITED
        self.finding = Diagnostic(known.entry, known.edition.document(known.entry.module or ""), known.edition.project)

    def __repr__(self) -> str:
        return f"<{self.status}: {self._data.title} {self._data.subject}>"


class Comparison:
    """What became of each finding between two checks. `str(comparison)` tells it in words."""

    def __init__(self, changes: Sequence[Change]) -> None:
        self.changes = tuple(sorted(changes, key=lambda change: STATUSES.index(change.status)))
        self._data = comparison_data([change._data for change in self.changes])

    def __str__(self) -> str:
        return "\n".join(comparison_lines(self._data))

    def __repr__(self) -> str:
        return f"<Comparison: {self._data.summary}>"

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        from polynb.views.html import page

        return {"text/plain": str(self), "text/html": page(comparison_html(self._data))}


def compare(previous: Report, current: Report) -> Comparison:
    if not isinstance(previous, Report):
        raise TypeError(f"previous must be a Report, not {previous!r:.80}")
    before = Edition(previous._report, previous._project)
    return compare_with([Known(entry, before) for entry in before.findings], before, current)


def compare_with(known: Sequence[Known], before: Edition, current: Report) -> Comparison:
    """`known` is the findings of `before`, and any older ones that it left in doubt."""
    return Comparison(list(_Judge(before, current).changes(known)))


class _Judge:
    def __init__(self, before: Edition, current: Report) -> None:
        self._before, self._now = before, Edition(current._report, current._project)
        self._pictures = current._pictures
        self._spaces: dict[str, StateSpace] = {}

    def changes(self, known: Sequence[Known]) -> Iterator[Change]:
        now = self._now
        unmatched = list(now.findings)
        for old in known:
            replayed = self._replay(old.entry)
            same = [entry for entry in now.findings if _is_same(old.entry, entry, replayed)]
            if not same:
                yield self._absent(old, replayed)
            elif first := next((entry for entry in same if any(entry is each for each in unmatched)), None):
                unmatched = [entry for entry in unmatched if entry is not first]
                # A witness that is the same as before needs no remark.
                told = replayed.data if replayed and replayed.data.ending != "runs" else None
                yield _change("remains", Known(first, now), None, told)
        for entry in unmatched:
            doubt = self._before.doubt(entry) if self._before.refused or self._before.holds(entry) else None
            if entry.code is Code.DEADLOCK and not self._before.lists_every_deadlock(entry):
                doubt = doubt or "listed only the first deadlocks"
            yield _change("new", Known(entry, now), doubt and f"it may be older: the earlier check {doubt}")

    def _absent(self, old: Known, replayed: Replay | None) -> Change:
        entry, now = old.entry, self._now
        told = replayed.data if replayed else None
        if now.refused:
            return _change("unconfirmed", old, "the new text is refused, so nothing was checked")
        machine, earlier = now.owner(entry), old.edition.owner(entry)
        if removal := _removal(entry, earlier, machine, now):
            return _change("removed", old, f"{removal}, so it is no longer checked")
        if doubt := now.doubt(entry):
            return _change("unconfirmed", old, f"it was not found, but the new check {doubt}", told)
        if condition := now.vacuity(entry):
            return _change("unconfirmed", old, f"the property is now vacuous: `{condition}` never happens", told)
        note = None
        if entry.code is Code.DEADLOCK:
            if not now.lists_every_deadlock(entry):
                return self._unlisted(old, replayed)
            if others := sum(each.id == entry.id for each in now.findings):
                note = f"`{entry.machine}` still has {counted(others, 'other deadlock')}"
        elif _is_edited(entry, old.edition, now):
            note = _EDITED
        if told and told.ending == "runs":
            told = ReplayData("passes", "the old witness still runs, and no longer fails")
        return _change("fixed", old, note, told)

    def _unlisted(self, old: Known, replayed: Replay | None) -> Change:
        """An old deadlock that is not among those that the new check lists, when it has more."""
        if replayed and replayed.end is not None:
            space = self._space(old.entry)
            if (index := space.index(replayed.end)) is not None and space.marks(index).deadlocked:
                return _change("remains", old, "it is past the deadlocks that the new check lists")
        note = "the new check lists only its first deadlocks, and this is not among them"
        return _change("unconfirmed", old, note, replayed.data if replayed else None)

    def _replay(self, entry: Entry) -> Replay | None:
        witness, owner = entry.witness, self._now.owner(entry)
        if witness is None or witness.reach or owner is None or not self._now.searched(entry):
            return None
        # A parent's space holds the parent alone, and cannot take the steps of a search with its children.
        if isinstance(owner, Machine) and is_of_instances(witness):
            return None
        # Nor can a configuration's take an outcome that only the flow search offers.
        if entry.stage == "flow" and any(step.via == "outcome" for step in witness.trace):
            return None
        actions = [each.name for each in owner.actions] if isinstance(owner, Machine) else None
        return replay(witness, self._space(entry), actions, lambda step: self._document(entry, step))

    def _document(self, entry: Entry, step: Step) -> Document | None:
        module = step.machine.rpartition(".")[0] if step.machine else entry.module
        return self._now.document(module) if module and module in self._now.digests else None

    def _space(self, entry: Entry) -> StateSpace:
        name = self._now.space_name(entry)
        if name not in self._spaces:
            kept = self._pictures.space(name) if self._pictures else None
            self._spaces[name] = kept or self._now.first_state(entry)
        return self._spaces[name]


def _change(status: Status, known: Known, note: str | None = None, told: ReplayData | None = None) -> Change:
    entry = known.entry
    subject = entry.subject
    if entry.code is Code.DEADLOCK:
        subject += f" at {clip(state_text(_end(entry)), 80)}"
    title = f"{entry.code} {entry.code.name}" if entry.code else ""
    return Change(ChangeData(status, title, visible(subject), note and visible(note), told), known)


def _end(entry: Entry) -> State:
    witness = entry.witness
    return {} if witness is None else witness.trace[-1].post if witness.trace else witness.initial


def _is_same(old: Entry, new: Entry, replayed: Replay | None) -> bool:
    """A machine's deadlocks share one id, so they go by their state: the old one, or where its witness now ends."""
    if old.id != new.id or old.code is not Code.DEADLOCK:
        return old.id == new.id
    return _end(old).items() <= _end(new).items() or (replayed is not None and replayed.end == _end(new))


def _is_edited(entry: Entry, before: Edition, now: Edition) -> bool:
    """Whether the property that a finding broke now says something else."""
    if entry.code is Code.NEVER_VIOLATED:
        return before.claim(entry) != now.claim(entry)
    part = _part_at(entry, before.owner(entry))
    return isinstance(part, Property) and part != _part_at(entry, now.owner(entry))


def _removal(entry: Entry, earlier: Owner | None, machine: Owner | None, now: Edition) -> str | None:
    """What was taken out of the text, if the finding went with it."""
    if entry.module not in now.digests:
        return f"the module `{entry.module}` is not in the program"
    if entry.stage == "policy" and entry.node and not now.declares(entry):
        return "the policy, or its entry, is gone"
    if earlier is None:
        return None
    if machine is None:
        return f"the {type(earlier).__name__.lower()} `{earlier.name}` is gone"
    if entry.code is Code.DEADLOCK and isinstance(machine, Machine) and machine.service:
        return f"`{entry.machine}` is now a service, which may rest in any state"
    before, after = _part_at(entry, earlier), _part_at(entry, machine)
    if before is not None and after is None:
        noun = next((kind.__name__.lower() for kind in (Field, Action, Effect) if isinstance(before, kind)), "property")
        return f"the {noun} `{before.name}` is gone"
    if type(before) is not type(after) or (
        isinstance(before, Safety) and isinstance(after, Safety) and before.kind != after.kind
    ):
        return f"`{entry.property}` is now another kind of property"
    return None


def _part_at(entry: Entry, machine: Owner | None) -> Property | Field | Action | Effect | None:
    """The declaration that a finding points into."""
    if machine is None:
        return None
    parts: list[Property | Field | Action | Effect] = [*machine.properties]
    if isinstance(machine, Machine):
        parts += (*machine.fields, *machine.actions, *machine.effects, *machine.decisions)
    for part in parts:
        nodes = [part.node, *([part.handler.node] if isinstance(part, Action) and part.handler else [])]
        if any(f"{entry.node}/".startswith(f"{node}/") for node in nodes):
            return part
    return None
