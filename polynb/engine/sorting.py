"""Inserts in a sorted array that lies within one word, comparing all its places at once."""

from __future__ import annotations

from ctypes import c_int64

from polynb.engine.assembly import Word


def inserted(word: Word, value: Word, shift: int, width: int, length: int) -> Word:
    """`word` with `value` before the first place that holds less. The array is `length` places from bit `shift`."""
    units = sum(1 << shift + place * width for place in range(length))
    ones, tops, whole = (c_int64(units * each).value for each in (1, 1 << width - 1, (1 << width) - 1))
    old, new = word & whole, value * ones
    # With its top bit set, no place borrows from the next. That bit stays set if the rest of it is at least the new.
    rest = (old | tops) - (new & ~tops)
    less = ((~old & new) | ~((old ^ new) | rest)) & tops
    first = (less & ~(less - 1)) >> (width - 1)
    before = first - 1
    return (word & (before | ~whole)) | (first * value) | (((old & ~before) << width) & whole)
