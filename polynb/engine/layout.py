"""Packs slots into 64-bit words."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from polynb.engine.system import Slots


class Place(NamedTuple):
    """Where an array starts. No slot straddles two words, and an array that spans words starts at bit 0."""

    word: int
    shift: int
    width: int
    per_word: int

    def bit(self, index: int) -> int:
        word, place = divmod(index, self.per_word)
        return (self.word + word) * 64 + self.shift + place * self.width


class Layout:
    """In Python a state is one integer, with word 0 lowest."""

    def __init__(self, slots: Iterable[Slots]) -> None:
        self.places: dict[Slots, Place] = {}
        used = [0]
        widths = {each: (each.high - each.low).bit_length() for each in slots}
        for each in sorted(widths, key=lambda each: -widths[each] * each.length):
            width, length = widths[each], each.length
            word = next((word for word, bits in enumerate(used) if bits + width * length <= 64), None)
            if word is not None:
                self.places[each] = Place(word, used[word], width, length)
                used[word] += width * length
                continue
            if not used[-1]:
                used.pop()
            per_word = min(64 // width, length)
            self.places[each] = Place(len(used), 0, width, per_word)
            used += [width * min(per_word, length - start) for start in range(0, length, per_word)]
        self.words = len(used)
        # A stored state drops the unused bytes of its last word.
        self.stride = 8 * (self.words - 1) + max(1, -(-used[-1] // 8))

    def reader(self, cells: Iterable[tuple[Slots, int]]) -> Callable[[int], list[int]]:
        """A function from a state to the values of these cells."""
        spots = [(each.low, self.places[each].bit(index), (1 << self.places[each].width) - 1) for each, index in cells]
        return lambda state: [low + (state >> bit & mask) for low, bit, mask in spots]

    def pack(self, values: Mapping[tuple[Slots, int], int]) -> int:
        state = 0
        for (slots, index), value in values.items():
            if not slots.low <= value <= slots.high:
                raise ValueError(f"{slots.name} cannot hold {value}")
            state |= (value - slots.low) << self.places[slots].bit(index)
        return state

    def mask(self, cells: Iterable[tuple[Slots, int]]) -> int:
        mask = 0
        for slots, index in cells:
            place = self.places[slots]
            mask |= ((1 << place.width) - 1) << place.bit(index)
        return mask
