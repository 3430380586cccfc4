"""A configuration's liveness: its binder, its fair groups and its lasso."""

from collections.abc import Container, Iterator, Sequence

from msgspec import Struct

from polynb.reference.check import STUTTER, Finding
from polynb.reference.expressions import Frame, Run, Scope
from polynb.reference.instances import Move
from polynb.reference.lasso import FairGraph, still_owed
from polynb.reference.layout import Entry, entry
from polynb.reference.overview import Overview, for_some
from polynb.reference.parts import Offer
from polynb.reference.search import Tick
from polynb.reference.types import Value, encode, only
from polynb.syntax import tree

# The place of a written set (deliveries come after the last), then what tells apart the groups that it makes.
# These sort in the order in which a lasso's cycle takes the groups.
FairGroup = tuple[Value, ...]


class Edge(Struct, frozen=True, gc=False):
    target: int | None
    offer: Offer
    accepted: bool


class Progress:
    def __init__(self, node: tree.Liveness, overview: Overview) -> None:
        self._name, self._overview = node.name.text, overview
        self._binder = node.binders[0] if node.binders else None
        goal = node.goal
        if self._binder and self._binder.quantifier == "exists" and node.trigger is None:
            goal, self._binder = for_some(self._binder, goal), None
        scope, self._key = overview.bind(self._binder.name.text, Scope()) if self._binder else (Scope(), None)
        self._trigger = overview.compile(node.trigger, scope).run if node.trigger else None
        self._goal = overview.compile(goal, scope).run
        self._sets = [
            ([entry(target) for target in only(tree.Input, [one.target for one in members])], members[0].starred)
            for members in (written.members for written in node.fairness)
        ]
        self._spawned: dict[str, list[str]] = {}

    def _note_spawned(self, frames: Sequence[Frame]) -> None:
        """A spawned group's members are the addresses that exist in some of these states."""
        self._spawned = {
            name: sorted({address for frame in frames for address in frame.data[name]}) for name in frames[0].data
        }

    def _addresses(self, group: str, index: int | None = None) -> list[str]:
        declared = self._overview.groups[group].members
        members = enumerate(self._spawned[group]) if declared is None else declared
        return [address for number, address in members if index in (None, number)]

    def _marks(self, frames: Sequence[Frame]) -> Iterator[tuple[list[bool] | None, list[bool]]]:
        """For each member, where the trigger holds and where the goal does."""
        group = self._binder.domain.parts[-1].text if self._binder else None

        def holds(test: Run, address: str, frame: Frame) -> Value:
            if group is None:
                return test(frame)
            frame.locals[self._key] = next((m for m in self._overview.members(group, frame) if m[1] == address), None)
            return frame.locals[self._key] is not None and test(frame)

        for address in self._addresses(group) if group else [""]:
            triggers = [holds(self._trigger, address, frame) for frame in frames] if self._trigger else None
            yield triggers, [holds(self._goal, address, frame) for frame in frames]

    def _covers(self, written: Entry, move: Move) -> bool:
        return move.action == written.action and move.target in self._addresses(written.group, written.member)

    def groups(self, offer: Offer, accepted: bool) -> list[FairGroup]:
        """The groups that a step takes, and so shows to be enabled."""
        if offer.message:
            return [(len(self._sets), offer.message.order)]
        move = offer.move
        found: list[FairGroup] = []
        for place, (entries, starred) in enumerate(self._sets if accepted else ()):
            if not any(self._covers(written, move) for written in entries):
                continue
            if len(entries) > 1:
                found.append((place,))
            else:
                member = self._addresses(entries[0].group, entries[0].member).index(move.target)
                found.append((place, member, encode([move.data, move.claims])) if starred else (place, member))
        return found

    def _written_groups(self) -> Iterator[FairGroup]:
        """Those that exist even if no step takes them."""
        for place, (entries, starred) in enumerate(self._sets):
            if len(entries) > 1:
                yield (place,)
            elif not starred:
                yield from ((place, n) for n in range(len(self._addresses(entries[0].group, entries[0].member))))

    def search(
        self, frames: Sequence[Frame], edges: Sequence[Sequence[Edge]], tick: Tick
    ) -> tuple[Finding | None, bool]:
        """The lasso, if there is one, and whether the property was put to the test."""
        self._note_spawned(frames)
        kinds = {(edge.offer, edge.accepted) for leaving in edges for edge in leaving}
        ordered = sorted({*self._written_groups(), *(group for kind in kinds for group in self.groups(*kind))})
        numbers = {group: number for number, group in enumerate(ordered)}
        taken = {kind: [numbers[group] for group in self.groups(*kind)] for kind in kinds}
        graph = FairGraph(edges, lambda edge: taken[edge.offer, edge.accepted], len(ordered), tick)
        marks = list(self._marks(frames))
        tested = self._trigger is None or any(any(triggers or ()) for triggers, _ in marks)
        lassos = (graph.lasso(triggers, goals) for triggers, goals in marks)
        if self._binder and self._binder.quantifier == "exists":
            found = first if (first := next(lassos, None)) and all(lassos) else None
        else:
            found = next(filter(None, lassos), None)
        if found is None:
            return None, tested
        prefix, cycle = (tuple(edge.offer.move for edge in part) for part in found)
        stutter = Move("input", "", STUTTER.action, {})
        return Finding("PL3301", self._name, prefix + (cycle or (stutter,)), cycle=len(prefix)), tested

    def is_broken_by(self, frames: Sequence[Frame], start: int, unspawned: Container[str]) -> bool:
        """Whether some member is owed its goal all through a run that repeats from the state at `start`.

        `unspawned` holds the groups of which another run may spawn a member that this one does not.
        """
        self._note_spawned(frames)
        if self._binder and self._trigger is None and self._binder.domain.parts[-1].text in unspawned:
            return True
        for triggers, goals in self._marks(frames):
            owed, history = triggers is None, []
            for number, goal in enumerate(goals):
                owed = still_owed(owed, bool(triggers and triggers[number]), goal)
                history.append(owed)
            if all(history[start:]):
                return True
        return False
