import pytest
from hypothesis import given
from hypothesis import strategies as st

from polynb.engine import ir
from polynb.engine.search import Search
from polynb.engine.system import Block, Result, System, Variable


def truncated(a, b):
    return int(a / b) if b else 0


OPERATIONS = {
    "+": (lambda a, b: a + b,) * 2,
    "-": (lambda a, b: a - b,) * 2,
    "*": (lambda a, b: a * b,) * 2,
    "/": (ir.quotient, truncated),
    "%": (ir.remainder, lambda a, b: a - b * truncated(a, b) if b else 0),
    "<": (ir.less, lambda a, b: int(a < b)),
    "==": (ir.equal, lambda a, b: int(a == b)),
    "clamp": (lambda a, b: ir.clamp(a + b, -2, 3), lambda a, b: min(max(a + b, -2), 3)),
    "in": (lambda a, b: ir.one_of(a - b, [-1, 0, 4]), lambda a, b: int(a - b in (-1, 0, 4))),
    "pick": (lambda a, b: ir.pick(ir.clamp(a, 0, 2), [7, b, -3]), lambda a, b: [7, b, -3][min(max(a, 0), 2)]),
}
ranges = st.tuples(st.integers(-7, 7), st.integers(0, 7)).map(lambda pair: (pair[0], sum(pair)))


@given(ranges, ranges)
def test_native_values_are_right_and_lie_in_their_intervals(left, right):
    system = System()
    a, b = system.add_slots("a", *left), system.add_slots("b", *right)
    values = [build(a.at(), b.at()) for build, _ in OPERATIONS.values()]
    choice = system.add_choice(1)
    choice.body.note(0, *values)
    choice.body.set(choice.result, Result.REJECTED)
    search = Search(system)
    for x in range(left[0], left[1] + 1):
        for y in range(right[0], right[1] + 1):
            [(_, native)] = search.read_notes(search.trace_step(search.layout.pack({(a, 0): x, (b, 0): y}), 0).notes)
            assert native == [plain(x, y) for _, plain in OPERATIONS.values()]
            assert all(value.low <= result <= value.high for value, result in zip(values, native, strict=True))


def test_what_intervals_cannot_prove_is_refused():
    slots, wide = System().add_slots("a", 0, 3, 4), ir.name(0, 4)
    read = Variable(0, 3)
    read.at()
    for attempt in (
        lambda: slots.at(wide),
        lambda: Block().store(slots, wide),
        lambda: Block().set(read, wide),
        lambda: ir.pick(wide, [1, 2]),
        lambda: ir.name(0, 2**40) * ir.name(0, 2**40),
    ):
        with pytest.raises(ir.Unprovable):
            attempt()
