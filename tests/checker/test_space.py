from collections import Counter
from pathlib import Path

import pytest

from polynb.checker import explore
from polynb.compiler import Source, compile_sources

CASES = Path(__file__).parents[1] / "cases"


def space_of(name):
    compilation = compile_sources([Source(name, (CASES / name).read_text())])
    return explore(compilation, next(iter(compilation.model.machines)))


@pytest.mark.parametrize(
    ("name", "by", "within"),
    [
        ("commit-3.poly", ["outcome"], {}),
        ("commit-3.poly", ["shard"], {"outcome": "Abort"}),
        ("union-match.poly", ["returned", "doors"], {}),
        ("deadlock.poly", ["press"], {}),
        ("two-distinct-bodies.poly", ["stage"], {}),
        ("domain-escape.poly", ["open"], {}),
    ],
)
def test_a_fold_is_what_grouping_the_states_one_by_one_gives(name, by, within):
    space = space_of(name)
    states = {n: space.state(n) for n in range(space.count)}
    key = {n: repr([state[field] for field in by]) for n, state in states.items() if state == state | within}
    numbers = {look: number for number, look in enumerate(dict.fromkeys(key.values()))}
    fold = space.fold(by, within)

    assert fold.total_groups == len(numbers) > 1
    assert [group.count for group in fold.groups] == list(Counter(key.values()).values())
    for number, group in enumerate(fold.groups):
        members = [n for n in key if numbers[key[n]] == number]
        assert space.members(within | group.values, 10**6) == members and group.first == members[0]
        marks = [space.marks(n) for n in members]
        assert group[3:] == tuple(sum(map(bool, column)) for column in zip(*marks, strict=True))
    edges = {
        (numbers[key[n]], numbers[key[e.target]], e.action) for n in key for e in space.edges(n) if e.target in key
    }
    assert set(fold.edges) == edges


def test_a_fold_keeps_the_first_groups_and_counts_the_rest():
    space = space_of("commit-3.poly")
    fold = space.fold(space.fields, limit=5)
    assert ([group.first for group in fold.groups], fold.total_groups) == ([0, 1, 2, 3, 4], 288)


def test_states_are_found_by_their_values():
    space = space_of("union-match.poly")
    assert [space.index(space.state(n)) for n in range(space.count)] == list(range(space.count))
    assert space.index({"doors": {"Small": "Empty", "Large": "Jammed"}, "returned": False}) is None
    assert space.index({"doors": 3}) is None


def test_a_refusal_names_its_require():
    space = space_of("deadlock.poly")
    refusals = space.refusals({"press": "Posters", "cutter": "Flyers"})
    assert [(each.action, each.reason, each.span.line) for each in refusals] == [
        ("PostersAdvance", "cutter-busy", 19),
        ("FlyersAdvance", "press-busy", 28),
    ]
