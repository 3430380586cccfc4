"""The fixed part of the native code: the table of visited states and the search loop.

The table uses linear probing over 32-bit slots. A slot holds a state's number plus one, under as many
bits of its hash as are left over. A matching tag is always confirmed against the stored state.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from polynb.engine.assembly import Cell, Code, Value, Word
from polynb.engine.codegen import MULTIPLIERS, each_word
from polynb.engine.control import (
    PARENT_SHIFT,
    RESULT_MASK,
    Field,
    Listing,
    Shape,
    Status,
    control_of,
)
from polynb.engine.system import Result

# How many entries ahead a table slot is fetched. ASIDE has this many spare words.
LOOKAHEAD = 24
SIEVE_BITS = 14


@cache
def kernel_text(shape: Shape) -> str:
    return "\n".join(function(shape).text() for function in (_winnow, _insert, _locate, _rehash, _run))


def _hash(code: Code, words: int, word_at: Callable[[Value], Word]) -> Word:
    mixed = code.cell(0)
    for number in each_word(code, words):
        product = (mixed.get() ^ word_at(number)) * MULTIPLIERS[0]
        mixed.set(product ^ (product >> 32))
    return mixed.get() * MULTIPLIERS[1]


class _Table:
    def __init__(self, code: Code, shape: Shape) -> None:
        self.code, self.shape, self.control = code, shape, control_of(code)
        self.slots, self.bits = self.control[Field.TABLE].get(), self.control[Field.TABLE_BITS].get()
        self.mask = (code.constant(1) << self.bits) - 1
        self.chunks = code.at(self.control[Field.CHUNKS].get())
        self.buffer, self.aside = self.control[Field.BUFFER].get(), code.at(self.control[Field.ASIDE].get())

    def home(self, hash_: Word) -> Word:
        return hash_ >> (self.code.constant(64) - self.bits)

    def tag(self, hash_: Word) -> Word:
        return hash_ & (~self.mask & 0xFFFFFFFF)

    def entry(self, number: Word) -> Cell:
        return self.code.at(self.buffer + number * self.shape.entry_bytes)

    def within_chunk(self, index: Word) -> tuple[Word, Word]:
        return self.chunks[index >> self.shape.chunk_bits].get(), index & ((1 << self.shape.chunk_bits) - 1)

    def state(self, index: Word) -> Word:
        chunk, offset = self.within_chunk(index)
        return chunk + offset * self.shape.stride

    @contextmanager
    def each_hashed(self, count: Word, word_at: Callable[[Word, Value], Word]) -> Iterator[tuple[Word, Word]]:
        """Loops over numbers and hashes, with the table slots of later ones already on their way from memory."""
        code = self.code
        with code.counting(0, count, unroll=False) as number:
            hash_ = _hash(code, self.shape.words, lambda word: word_at(number, word))
            self.aside[number].set(hash_)
            with code.when(number < LOOKAHEAD):
                code.prefetch(self.slots + self.home(hash_) * 4)
        with code.counting(0, count, unroll=False) as number:
            code.prefetch(self.slots + self.home(self.aside[number + LOOKAHEAD].get()) * 4)
            yield number, self.aside[number].get()

    def probe(self, hash_: Word, entry: Cell | None) -> tuple[Word, Word]:
        """The address of the slot that holds `entry`, or of the empty one where it belongs; and what is in it."""
        code, tag = self.code, self.tag(hash_)
        position = code.cell(self.home(hash_))
        with code.forever(unroll=False) as found:
            address = self.slots + position.get() * 4
            slot = code.load_narrow(address, 32)
            code.jump_unless(slot.truth(), found)
            if entry:
                with code.when(~((slot ^ tag) > self.mask)):
                    stored, change = self.state((slot & self.mask) - 1), code.cell(0)
                    for word in each_word(code, self.shape.words):
                        change.set(change.get() | (self.shape.stored_word(code, stored, word) ^ entry[word].get()))
                    code.jump_unless(change.get().truth(), found)
            position.set((position.get() + 1) & self.mask)
        return address, slot


def _winnow(shape: Shape) -> Code:
    """`winnow(control, entries)` drops the entries that repeat a recent one, and counts those that are left.

    Most successors are repeats, and most of those are of a state listed a moment ago. RECENT holds such states whole,
    and fits the processor's cache as the table does not. Whoever calls this must store every entry that is left.
    """
    code = Code("winnow", 2, attribute="noinline")
    table, kept = _Table(code, shape), code.cell(0)
    recent = code.at(table.control[Field.RECENT].get())
    with code.counting(0, code.parameters[1], unroll=False) as number:
        entry = table.entry(number)
        hash_ = _hash(code, shape.words, lambda word: entry[word].get())
        # RECENT starts as zeros, which must not pass for the state of all zeros. That state's hash is zero.
        seen, change = recent[(hash_ >> (64 - shape.recent_bits)) * shape.words], code.cell(hash_.equals(0).widened())
        for word in each_word(code, shape.words):
            value = entry[word].get()
            change.set(change.get() | (seen[word].get() ^ value))
            seen[word].set(value)
        table.aside[number].set(change.get())
    # A loop of its own: above, each load would wait to learn where the store before it goes.
    with code.counting(0, code.parameters[1], unroll=False) as number:
        entry, target, is_new = table.entry(number), table.entry(kept.get()), table.aside[number].get().truth()
        for word in each_word(code, shape.words + 1):
            target[word].set(entry[word].get())
        kept.add(is_new.widened())
    code.give(kept.get())
    return code


def _insert(shape: Shape) -> Code:
    """`insert(control, entries)` stores the new states of the buffer, in its order."""
    code = Code("insert", 2, attribute="noinline")
    table = _Table(code, shape)
    count, limit = code.cell(table.control[Field.COUNT].get()), table.control[Field.LIMIT].get()
    with table.each_hashed(code.parameters[1], lambda number, word: table.entry(number)[word].get()) as (number, hash_):
        entry = table.entry(number)
        address, slot = table.probe(hash_, entry)
        with code.when(slot.equals(0)):
            index, onward = count.get(), code.fresh()
            with code.when(index.equals(limit), rare=True):
                table.control[Field.OVER_LIMIT].set(1)
                code.jump(onward)
            chunk, offset = table.within_chunk(index)
            for word in each_word(code, shape.words):
                code.at(chunk + offset * shape.stride)[word].set(entry[word].get())
            code.store_narrow(chunk + shape.parents_offset + offset * 4, entry[shape.words].get() >> PARENT_SHIFT, 32)
            code.store_narrow(address, table.tag(hash_) | (index + 1), 32)
            count.set(index + 1)
            code.label(onward)
    table.control[Field.COUNT].set(count.get())
    return code


def _locate(shape: Shape) -> Code:
    """`locate(control, entries)` puts each entry's state number in ASIDE, or -1 if it is not stored."""
    code = Code("locate", 2)
    table = _Table(code, shape)
    with table.each_hashed(code.parameters[1], lambda number, word: table.entry(number)[word].get()) as (number, hash_):
        _, slot = table.probe(hash_, table.entry(number))
        table.aside[number].set((slot & table.mask) - 1)
    return code


def _rehash(shape: Shape) -> Code:
    """`rehash(control, first, count)` enters stored states in a new table."""
    code = Code("rehash", 3)
    table, first = _Table(code, shape), code.parameters[1]

    def word_at(number: Word, word: Value) -> Word:
        return shape.stored_word(code, table.state(first + number), word)

    with table.each_hashed(code.parameters[2], word_at) as (number, hash_):
        address, _ = table.probe(hash_, None)
        code.store_narrow(address, table.tag(hash_) | (first + number + 1), 32)
    return code


def _run(shape: Shape) -> Code:
    """`run(control, effort)` searches on for about `effort` steps, and gives a Status."""
    code = Code("run", 2)
    control, effort = control_of(code), code.cell(code.parameters[1])
    chunk_size = 1 << shape.chunk_bits
    with code.forever(unroll=False):
        pending = control[Field.PENDING].get()
        with code.when(control[Field.COUNT].get() + pending > control[Field.ROOM].get()):
            code.give(int(Status.NEEDS_ROOM))
        code.call("insert", code.parameters[0], pending)
        control[Field.PENDING].set(0)
        head, count = control[Field.HEAD].get(), control[Field.COUNT].get()
        for stops, status in (
            (control[Field.OVER_LIMIT].get().truth(), Status.OVER_LIMIT),
            (head.equals(count), Status.DONE),
            (effort.get() < 1, Status.PAUSED),
        ):
            with code.when(stops):
                code.give(int(status))
        with code.when(head.equals(control[Field.DEPTH_END].get())):
            control[Field.DEPTH].add(1)
            control[Field.DEPTH_END].set(count)
        offset = head & (chunk_size - 1)
        # Near the limit states go one by one, so that where the search stops does not depend on the batch size.
        safe = (control[Field.LIMIT].get() - count).apply("udiv", shape.window).most(1)
        size = control[Field.BATCH].get().least(control[Field.DEPTH_END].get() - head).least(safe)
        size = size.least(code.constant(chunk_size) - offset)
        states = code.at(control[Field.CHUNKS].get())[head >> shape.chunk_bits].get() + offset * shape.stride
        start = control[Field.RESUME].get()
        listing = int(Listing.SUCCESSORS)
        listed = code.call("expand", code.parameters[0], states, head, size, start, listing)
        control[Field.PENDING].set(code.call("winnow", code.parameters[0], listed))
        unfinished = start + shape.window < shape.ordinals
        control[Field.RESUME].set(code.select(unfinished, start + shape.window, 0))
        control[Field.HEAD].set(code.select(unfinished, head, head + size))
        effort.set(effort.get() - size * shape.window)
    return code


def sift_text(shape: Shape) -> str:
    """`sift(control, entries, mask, sieve, wanted)` keeps the entries that look new through `mask`, and counts them.

    An entry's look is its label and the masked words of both its states. `sieve` remembers recent looks
    exactly, so a repeat may be kept but a new look is never dropped. `wanted` has a byte for each state.
    """
    code = Code("sift", 5)
    table, kept = _Table(code, shape), code.cell(0)
    _, entries, mask, sieve, wanted = code.parameters
    length = 2 * shape.words + 1
    look, labels = code.cells(length), code.at(table.control[Field.LABELS].get())
    with code.counting(0, entries, unroll=False) as number:
        entry = table.entry(number)
        position = entry[shape.words].get()
        parent = position >> PARENT_SHIFT
        with code.when(code.load_narrow(wanted + parent, 8).truth() & ((position & RESULT_MASK) < int(Result.CUT))):
            source = table.state(parent)
            for word in each_word(code, shape.words):
                bits = code.at(mask)[word].get()
                look[word].set(code.at(source)[word].get() & bits)
                look[shape.words][word].set(entry[word].get() & bits)
            look[length - 1].set(labels[number].get() + 1)
            hash_ = _hash(code, length, lambda word: look[word].get())
            seen, change = code.at(sieve)[(hash_ >> (64 - SIEVE_BITS)) * length], code.cell(0)
            for word in each_word(code, length):
                change.set(change.get() | (seen[word].get() ^ look[word].get()))
            with code.when(change.get().truth(), rare=True):
                for word in each_word(code, length):
                    seen[word].set(look[word].get())
                target = table.entry(kept.get())
                for word in each_word(code, shape.words + 1):
                    target[word].set(entry[word].get())
                labels[kept.get()].set(labels[number].get())
                kept.add(1)
    code.give(kept.get())
    return code.text()
