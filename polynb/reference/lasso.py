"""Liveness under weak fairness, on any graph whose states are numbered from 0, the initial one."""

from collections.abc import Callable, Collection, Container, Iterator, Sequence
from typing import Generic, Protocol, TypeVar

from polynb.reference.search import Search, Tick, first_path


class HasTarget(Protocol):
    @property
    def target(self) -> int | None:
        """None for a cut step, which enables its groups and is no edge."""


Edge = TypeVar("Edge", bound=HasTarget)


def still_owed(owed: bool, trigger: bool, goal: bool) -> bool:
    return (owed or trigger) and not goal


class FairGraph(Generic[Edge]):
    """`edges` lists each state's steps in order. `groups` gives the fair groups, by number, that a step takes."""

    def __init__(
        self, edges: Sequence[Sequence[Edge]], groups: Callable[[Edge], Collection[int]], group_count: int, tick: Tick
    ) -> None:
        self._edges, self._groups, self._group_count, self._tick = edges, groups, group_count, tick

    def lasso(self, triggers: Sequence[bool] | None, goals: Sequence[bool]) -> tuple[list[Edge], list[Edge]] | None:
        """The prefix and cycle of a fair run that never meets its goal. `triggers` is None for `eventually`.

        The cycle is empty where the run stays in a state that has no step at all.
        """
        search: Search[tuple[int, bool], Edge] = Search(
            (0, still_owed(triggers is None or triggers[0], False, goals[0]))
        )
        for number, (state, owed) in enumerate(search.nodes):
            self._tick()
            if owed or triggers is not None:
                for edge in self._edges[state]:
                    if (target := edge.target) is not None:
                        trigger = triggers is not None and triggers[target]
                        search.reach((target, still_owed(owed, trigger, goals[target])), number, edge)
        region = {state: number for number, (state, owed) in enumerate(search.nodes) if owed}
        fair = {state: part for part in self._components(region) if self._is_fair(part) for state in part}
        entry = next((state for state in region if state in fair), None)
        return None if entry is None else (search.path(region[entry]), self._cycle(entry, fair[entry]))

    def _inside(self, state: int, states: Container[int]) -> Iterator[tuple[Edge, int]]:
        return ((edge, edge.target) for edge in self._edges[state] if edge.target is not None and edge.target in states)

    def _depth_first(self, root: int, states: Container[int], seen: set[int]) -> tuple[list[int], list[int]]:
        """The states not yet seen that `root` reaches, in the order entered and in the order left."""
        entered, left = [root], []
        seen.add(root)
        stack = [(root, self._inside(root, states))]
        while stack:
            for _, target in stack[-1][1]:
                if target not in seen:
                    self._tick()
                    seen.add(target)
                    entered.append(target)
                    stack.append((target, self._inside(target, states)))
                    break
            else:
                left.append(stack.pop()[0])
        return entered, left

    def _components(self, region: Collection[int]) -> Iterator[set[int]]:
        """Kosaraju's algorithm: the state left last is in a component that no remaining one leads to."""
        order: list[int] = []
        seen: set[int] = set()
        sources: dict[int, list[int]] = {state: [] for state in region}
        for state in region:
            if state not in seen:
                order += self._depth_first(state, region, seen)[1]
            for _, target in self._inside(state, region):
                sources[target].append(state)
        for root in reversed(order):
            if root in seen:
                seen.remove(root)
                component = [root]
                for state in component:
                    self._tick()
                    found = seen.intersection(sources[state])
                    seen -= found
                    component += found
                yield set(component)

    def _enabled(self, state: int) -> set[int]:
        return {group for edge in self._edges[state] for group in self._groups(edge)}

    def _is_fair(self, component: set[int]) -> bool:
        inside = [edge for state in component for edge, _ in self._inside(state, component)]
        if not inside:
            return not any(self._edges[state] for state in component)
        taken = {group for edge in inside for group in self._groups(edge)}
        return set.intersection(*map(self._enabled, component)) <= taken

    def _cycle(self, entry: int, component: set[int]) -> list[Edge]:
        listed = self._depth_first(entry, component, set())[0][::-1]
        first_taken: dict[int, tuple[int, Edge, int]] = {}
        for state in listed:
            for edge, target in self._inside(state, component):
                for group in self._groups(edge):
                    first_taken.setdefault(group, (state, edge, target))
        enabled = {state: self._enabled(state) for state in listed}

        def walk(start: int, end: int) -> list[Edge]:
            def steps(state: int) -> Iterator[tuple[Edge, int, bool]]:
                return ((edge, target, target == end) for edge, target in self._inside(state, component))

            return first_path(start, steps, self._tick) or []

        cycle: list[Edge] = []
        here = entry
        for group in range(self._group_count):
            taken = first_taken.get(group)
            there = taken[0] if taken else next(state for state in listed if group not in enabled[state])
            cycle += walk(here, there) if here != there else []
            cycle += [taken[1]] if taken else []
            here = taken[2] if taken else there
        return cycle + walk(here, entry) if here != entry or not cycle else cycle
