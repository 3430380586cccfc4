"""A search of one state for each arrangement of interchangeable members, and the way back to real runs."""

from __future__ import annotations

from collections import Counter
from copy import copy
from math import factorial, prod

from polynb.checker.budget import load_array_libraries
from polynb.encoding.together.arranging import Arranging
from polynb.encoding.together.renaming import OLD, Units
from polynb.encoding.together.world import World
from polynb.engine import ir
from polynb.engine.search import Inconsistent, Position, Search, Tick
from polynb.engine.system import Block, Register, Result, System
from polynb.model.plans import Actor


class Arrangements:
    """`system` is the world's, with each successor renamed to the state that stands for its arrangement."""

    def __init__(self, world: World, classes: list[list[str]]) -> None:
        self.units = Units(world, classes)
        self._arranging = Arranging(self.units)
        self.system = copy(world.system)
        self.system.canonicalise = Block()
        self._arranging.canonicalise(self.system.canonicalise)
        self._renamer = Search(self._renaming_system(world))

    def _renaming_system(self, world: World) -> System:
        """Step 0 renames a state as the search does, and notes how. Each later one swaps two units."""
        system, count, renaming = System(), self.units.count, self._arranging.renaming
        system.slots, system.initial = world.system.slots, world.system.initial
        sorting, swapping = system.add_choice(1), system.add_choice(count * count)
        self._arranging.canonicalise(sorting.body)
        sorting.body.note(0, *map(renaming.places.at, range(count)))
        block, a, b = swapping.body, ir.quotient(swapping.index, count), ir.remainder(swapping.index, count)
        with block.loop(count) as unit:
            block.set(renaming.places, ir.select(ir.equal(unit, a), b, ir.select(ir.equal(unit, b), a, unit)), unit)
        block.copy(Register.CURRENT, OLD)
        block.call(renaming.function)
        for choice in (sorting, swapping):
            choice.body.set(choice.result, Result.ACCEPTED)
        return system

    def arranged(self, state: int) -> tuple[int, list[int]]:
        """The state that stands for this one, and the unit that each unit becomes."""
        step = self._renamer.trace_step(state, 0)
        assert step
        [(_, places)] = self._renamer.read_notes(step.notes)
        return step.successor, places

    def _renamed(self, state: int, places: list[int]) -> int:
        places = list(places)
        for unit in range(len(places)):
            while (other := places[unit]) != unit:
                step = self._renamer.trace_step(state, 1 + unit * len(places) + other)
                assert step
                state, places[unit], places[other] = step.successor, places[other], other
        return state

    def real_states(
        self, search: Search, plain: Search, last: int, found: Actor | None, wanted: Actor | None
    ) -> list[int]:
        """A run of the unreduced system to a renaming of state `last`, in which `found` is called `wanted`."""
        path: list[Position] = search.path(last)
        frames = [list(range(self.units.count))]  # for each state: what each of its units is really called
        for index, ordinal in path:
            if (step := plain.trace_step(search.store.state(index), ordinal or 0)) is None:
                raise Inconsistent("the reduced search took a step that the full one lacks")
            places = self.arranged(step.successor)[1]
            frames.append([frames[-1][places.index(unit)] for unit in range(len(places))])
        if found and wanted and self.units.number(found) < self.units.count:
            a, b = frames[-1][self.units.number(found)], self.units.number(wanted)
            frames = [[{a: b, b: a}.get(unit, unit) for unit in frame] for frame in frames]
        indices = [*(position.state for position in path), last]
        return [self._renamed(search.store.state(index), frame) for index, frame in zip(indices, frames, strict=True)]

    def states_stood_for(self, search: Search, tick: Tick) -> int:
        """An arrangement stands for as many states as there are renamings, over those that change nothing."""
        load_array_libraries()
        import numpy as np

        from polynb.engine.arrays import observe_bytes

        block, count, tally = Block(), self.units.count, Counter[bytes]()
        block.copy(Register.CURRENT, OLD)
        block.call(self._arranging.sort)
        for _, rows in observe_bytes(search, block, [*map(self._arranging.factors.at, range(count))]):
            tick()
            kinds, counts = np.unique(np.sort(rows).view(f"V{count}"), return_counts=True)
            tally.update(dict(zip(map(bytes, kinds), counts.tolist(), strict=True)))
        renamings = prod(factorial(len(members)) for members in self.units.classes)
        return sum(renamings // prod(factors) * states for factors, states in tally.items())
