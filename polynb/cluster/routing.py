"""The native code that takes successors to their owners, and puts them back in the specified order.

On its way an entry's position is a key above an offset. The offset is its parent's number less the round's first, and
the key is `offset * ordinals + ordinal`, so keys sort as the local search lists its steps.
"""

from __future__ import annotations

from functools import cache

from polynb.engine import jit
from polynb.engine.assembly import Cell, Code, Word
from polynb.engine.codegen import each_word
from polynb.engine.control import ORDINAL_MASK, ORDINAL_SHIFT, PARENT_SHIFT

# Not the table's multipliers: the states of one owner would then crowd one part of its table.
_MULTIPLIERS = (0xD6E8FEB86659FD93 - 2**64, 0xBF58476D1CE4E5B9 - 2**64)
_OFFSET_MASK = 2**PARENT_SHIFT - 1


@cache
def routing_code(words: int) -> jit.Compiled:
    functions = (_owners(words), _route(words), _count(words), _place(words), _outrank())
    return jit.compile_text("\n".join(function.text() for function in functions), True)


def _entry(code: Code, words: int, entries: Word, number: Word) -> Cell:
    return code.at(entries + number * (8 * (words + 1)))


def _hash(code: Code, words: int, entry: Cell) -> Word:
    mixed = code.cell(0)
    for word in each_word(code, words):
        product = (mixed.get() ^ entry[word].get()) * _MULTIPLIERS[0]
        mixed.set(product ^ (product >> 32))
    return mixed.get() * _MULTIPLIERS[1]


def _owner(hash_: Word, workers: Word) -> Word:
    return ((hash_ >> 32) * workers) >> 32


def _owners(words: int) -> Code:
    """`owners(entries, count, workers, out)` writes each entry's owner."""
    code = Code("owners", 4)
    entries, count, workers, out = code.parameters
    with code.counting(0, count, unroll=False) as number:
        code.at(out)[number].set(_owner(_hash(code, words, _entry(code, words, entries, number)), workers))
    return code


def _route(words: int) -> Code:
    """Appends each entry to its owner's lane, and gives 1 if one is full. `lanes` has their next and end addresses."""
    code = Code("route", 7)
    entries, count, numbers, head, ordinals, lanes, workers = code.parameters
    with code.counting(0, count, unroll=False) as number:
        entry = _entry(code, words, entries, number)
        lane = code.at(lanes)[_owner(_hash(code, words, entry), workers) * 2]
        address = lane.get()
        with code.when(address.equals(lane[1].get()), rare=True):
            code.give(1)
        lane.set(address + 8 * (words + 1))
        for word in each_word(code, words):
            code.at(address)[word].set(entry[word].get())
        position = entry[words].get()
        offset = code.load_narrow(numbers + (position >> PARENT_SHIFT) * 4, 32) - head
        key = offset * ordinals + ((position >> ORDINAL_SHIFT) & ORDINAL_MASK)
        code.at(address)[words].set((key << PARENT_SHIFT) | offset)
    return code


def _count(words: int) -> Code:
    """`count(entries, count, counters, length)` counts entries by offset, and gives 1 at one that has no counter."""
    code = Code("count", 4)
    entries, count, counters, length = code.parameters
    with code.counting(0, count, unroll=False) as number:
        offset = _entry(code, words, entries, number)[words].get() & _OFFSET_MASK
        with code.when(~(offset < length), rare=True):
            code.give(1)
        code.store_narrow(counters + offset * 4, code.load_narrow(counters + offset * 4, 32) + 1, 32)
    return code


def _place(words: int) -> Code:
    """`place(entries, count, places, out)` ends a counting sort. A parent's entries come from one worker, in order."""
    code = Code("place", 4)
    entries, count, places, out = code.parameters
    with code.counting(0, count, unroll=False) as number:
        entry = _entry(code, words, entries, number)
        counter = places + (entry[words].get() & _OFFSET_MASK) * 4
        place = code.load_narrow(counter, 32)
        code.store_narrow(counter, place + 1, 32)
        target = _entry(code, words, out, place)
        for word in each_word(code, words + 1):
            target[word].set(entry[word].get())
    return code


def _outrank() -> Code:
    """`outrank(ours, count, theirs, their_count, ranks)` adds to each rank how many of their keys are less."""
    code = Code("outrank", 5)
    ours, count, theirs, their_count, ranks = code.parameters
    mine, other = code.cell(0), code.cell(0)
    with code.forever(unroll=False) as done:
        at, passed = mine.get(), other.get()
        code.jump_unless((at < count) & (passed < their_count), done)
        behind = (code.load_narrow(theirs + passed * 4, 32) < code.load_narrow(ours + at * 4, 32)).widened()
        rank = ranks + at * 4
        code.store_narrow(rank, code.load_narrow(rank, 32) + (passed & (behind - 1)), 32)
        other.set(passed + behind)
        mine.set(at + (behind ^ 1))
    with code.counting(mine.get(), count, unroll=False) as at:
        code.store_narrow(ranks + at * 4, code.load_narrow(ranks + at * 4, 32) + their_count, 32)
    return code
