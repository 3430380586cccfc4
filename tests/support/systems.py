"""Systems for the engine alone, and all that a search of one can tell."""

from random import Random

from polynb.engine import ir
from polynb.engine.system import ANY_ACCEPTED, Register, Result, System


def tangle(seed):
    """Counters that step by hashes of the state, with every kind of result and of hit. Some are wide or symmetric."""
    random, system = Random(seed), System()
    top, length = random.choice([(2, 3), (4, 2), (5, 2)])
    at = system.add_slots("at", 0, top, length)
    wide = system.add_slots("wide", 0, 2**40, random.choice([1, 3])) if seed % 3 == 0 else None
    system.initial[at, 0] = random.randint(0, top)
    on_visits, on_steps, stuck = system.add_watcher(keep=4), system.add_watcher(3, keep=2), system.add_watcher(keep=3)

    def dice(sides, *more):
        mixed = ir.lift(random.getrandbits(30))
        for value in (*map(at.at, range(length)), *more):
            mixed = ir.mix(mixed, value)
        return ir.remainder(mixed, sides)

    for count in (ir.lift(random.randint(2, 3)), dice(4)):
        choice = system.add_choice(count)
        body, which = choice.body, choice.body.let(dice(length, choice.index))
        body.store(at, ir.remainder(at.at(which) + 1 + dice(2, choice.index), top + 1), which)
        if wide:
            body.store(wide, at.at(0, Register.NEXT) * 2**36, wide.length - 1)
        body.set(choice.result, ir.pick(dice(9, choice.index), [*[Result.ACCEPTED] * 4, *Result]))
        body.hit(on_steps, ir.equal(dice(5, choice.index), 0), dice(3))
    if seed % 4 == 1:
        sort = system.canonicalise
        a, b = (sort.let(at.at(index, Register.NEXT)) for index in (0, 1))
        sort.store(at, ir.least(a, b), 0)
        sort.store(at, ir.most(a, b), 1)
    system.visit.hit(on_visits, ir.equal(dice(4), 0))
    system.finish.hit(on_visits, ir.equal(dice(7), 0))
    system.finish.hit(stuck, ~ANY_ACCEPTED)
    return system


def grid(side, dimensions):
    """Each counter goes up or down. One watcher counts the states, and one finds the far corner."""
    system = System()
    at = system.add_slots("at", 0, side - 1, dimensions)
    for change in (1, -1):
        choice = system.add_choice(dimensions)
        moved = at.at(choice.index) + change
        choice.body.store(at, ir.clamp(moved, 0, side - 1), choice.index)
        choice.body.set(choice.result, ir.select(ir.between(moved, 0, side - 1), Result.ACCEPTED, Result.REJECTED))
    system.visit.hit(system.add_watcher(keep=3))
    system.visit.hit(system.add_watcher(), ir.all_of(ir.equal(at.at(n), side - 1) for n in range(dimensions)))
    return system


def tree(states, branches=4):
    """Each state is found once. Its watcher counts the states."""
    system = System()
    at, choice = system.add_slots("at", 0, states - 1), system.add_choice(branches)
    child = at.at() * branches + choice.index + 1
    choice.body.store(at, ir.clamp(child, 0, states - 1))
    choice.body.set(choice.result, ir.select(ir.less(child, states), Result.ACCEPTED, Result.REJECTED))
    system.visit.hit(system.add_watcher(keep=3))
    return system


def bursts():
    """The first state leads to 40 others. Every tenth of those leads to 40 more, most of them shared."""
    system = System()
    at, choice = system.add_slots("at", 0, 120), system.add_choice(40)
    busy = ir.at_most(at.at(), 40) & ir.equal(ir.remainder(at.at(), 10), 0)
    choice.body.store(at, ir.clamp(ir.select(ir.equal(at.at(), 0), 1, at.at() + 40) + choice.index, 0, 120))
    choice.body.set(choice.result, ir.select(busy, Result.ACCEPTED, Result.REJECTED))
    choice.body.hit(system.add_watcher(keep=90), busy)
    system.finish.hit(system.add_watcher(keep=20), ~ANY_ACCEPTED)
    return system


def fans(width, top):
    """Each state has `width` steps. The first state accepts them all, as far as `top`; the others one in a few."""
    system = System()
    at = system.add_slots("at", 0, top)
    choice = system.add_choice(width)
    target = ir.remainder(at.at() * 3 + ir.quotient(choice.index * 7, width), top + 1)
    choice.body.store(at, target)
    chosen = ir.equal(at.at(), 0) | ir.equal(ir.remainder(ir.mix(at.at(), choice.index), width // 2), 0)
    choice.body.set(choice.result, ir.select(chosen, Result.ACCEPTED, Result.REJECTED))
    choice.body.hit(system.add_watcher(keep=3), chosen & ir.less(0, at.at()))
    system.finish.hit(system.add_watcher(keep=3), ~ANY_ACCEPTED)
    return system


def summary(search):
    watched = [
        [(cell, search.hit_count(watcher, cell), search.hits(watcher, cell)) for cell in search.cells_hit(watcher)]
        for watcher in search.system.watchers
    ]
    counts = search.count, search.expanded, search.transitions, search.depth
    return {"ended": (search.complete, search.over_limit), "counts": counts, "watched": watched}


def everything(search):
    numbers = range(search.count)
    return summary(search) | {
        "states": search.states(numbers),
        "parents": [search.store.parent(number) for number in numbers],
        "path": search.path(search.count - 1),
    }
