"""The engine on hand-built systems, each beside a plain Python search of the same system."""

import gc
import weakref

import pytest

from polynb.engine import arrays, ir, jit
from polynb.engine.search import Position, Search
from polynb.engine.system import ANY_ACCEPTED, Block, Function, Register, Result, System, Variable

NEXT = Register.NEXT
CLIENTS, CAPACITY, MOST_SERVED = 3, 4, 5
SENT = 7  # the tag of a note


def mailbox():
    """Clients post numbered letters. A server takes any one, and answers an odd letter with the next number.

    The mailbox is a multiset: a sorted array with zeros last. Padding spreads the state over several words.
    """
    system = System()
    system.add_slots("padding", 0, 2**40, 3)
    posted = system.add_slots("posted", 0, 2, CLIENTS)
    letters = system.add_slots("letters", 0, 2**20, CAPACITY)
    served = system.add_slots("served", 0, MOST_SERVED)
    full, stuck = system.add_watcher(), system.add_watcher(keep=3)

    fits, code, body = Variable(0, 1), ir.name(1, 2 * CLIENTS), Block()
    body.set(fits, 0)
    with body.loop(CAPACITY) as place, body.when(ir.equal(letters.at(place, NEXT), 0)):
        body.store(letters, code, place)
        body.set(fits, 1)
        body.note(SENT, code)
        body.stop_loop()
    post = Function((code,), body)

    posting = system.add_choice(CLIENTS)
    block, client = posting.body, posting.index
    block.set(posting.result, Result.REJECTED)
    with block.when(ir.less(posted.at(client), 2)):
        block.store(posted, ir.clamp(posted.at(client) + 1, 0, 2), client)
        block.call(post, client * 2 + 1)
        block.set(posting.result, ir.select(fits.at(), Result.ACCEPTED, Result.CUT))
        block.hit(full, ~fits.at())

    taking = system.add_choice(ir.total(ir.less(0, letters.at(place)) for place in range(CAPACITY)))
    block, place = taking.body, taking.index
    letter = block.let(letters.at(place))
    with block.when(ir.equal(place, 0) | ~ir.equal(letter, letters.at(ir.clamp(place - 1, 0, CAPACITY)))):
        block.store(letters, 0, place)
        block.set(taking.result, Result.CONSUMED)
        with block.when(ir.less(served.at(), MOST_SERVED)):
            block.store(served, ir.clamp(served.at() + 1, 0, MOST_SERVED))
            block.set(taking.result, Result.ACCEPTED)
            with block.when(ir.equal(ir.remainder(letter, 2), 1)):
                block.call(post, ir.clamp(letter + 1, 1, 2 * CLIENTS))

    sort = system.canonicalise
    with sort.loop(CAPACITY), sort.loop(CAPACITY - 1) as left:
        a, b = sort.let(letters.at(left, NEXT)), sort.let(letters.at(left + 1, NEXT))
        with sort.when(ir.less(a, b)):
            sort.store(letters, b, left)
            sort.store(letters, a, left + 1)
    system.finish.hit(stuck, ~ANY_ACCEPTED)
    cells = [*((posted, n) for n in range(CLIENTS)), *((letters, n) for n in range(CAPACITY)), (served, 0)]
    return system, cells, full, stuck


def mailbox_steps(state):
    posted, letters, served = state
    for client in range(CLIENTS):
        after = tuple(count + (n == client) for n, count in enumerate(posted))
        if posted[client] == 2:
            yield client, Result.REJECTED, None
        elif len(letters) == CAPACITY:
            yield client, Result.CUT, None
        else:
            yield client, Result.ACCEPTED, (after, tuple(sorted((*letters, client * 2 + 1), reverse=True)), served)
    for place, letter in enumerate(letters):
        if letter not in letters[:place]:
            rest = letters[:place] + letters[place + 1 :]
            if served == MOST_SERVED:
                yield CLIENTS + place, Result.CONSUMED, (posted, rest, served)
            else:
                rest = tuple(sorted((*rest, letter + 1), reverse=True)) if letter % 2 else rest
                yield CLIENTS + place, Result.ACCEPTED, (posted, rest, served + 1)


def plain_search():
    order, steps = [((0,) * CLIENTS, (), 0)], []
    numbers = {order[0]: 0}
    for number, state in enumerate(order):
        for ordinal, result, target in mailbox_steps(state):
            if target and target not in numbers:
                numbers[target] = len(order)
                order.append(target)
            steps.append((number, ordinal, result, numbers.get(target, -1)))
    return order, steps


@pytest.mark.parametrize("optimised", [False, True])
@pytest.mark.parametrize("batch", [1, 256])
def test_a_multiset_of_messages_is_searched_in_the_specified_order(batch, optimised):
    system, cells, full, stuck = mailbox()
    search = Search(system, batch=batch)
    if optimised:
        search.optimise()
    search.run()
    order, steps = plain_search()

    assert search.complete and search.layout.words > 2 and len(order) > 500
    read = search.layout.reader(cells)
    found = [read(search.store.state(index)) for index in range(search.count)]
    assert found == [[*posted, *letters, *[0] * (CAPACITY - len(letters)), served] for posted, letters, served in order]
    assert search.transitions == len(steps)

    cuts = [Position(state, ordinal) for state, ordinal, result, _ in steps if result == Result.CUT]
    assert (search.hits(full), search.hit_count(full)) == (cuts[:1], len(cuts))
    accepting = {state for state, _, result, _ in steps if result in (Result.ACCEPTED, Result.CUT)}
    assert search.hits(stuck) == [Position(n, None) for n in range(len(order)) if n not in accepting][:3]

    listed = [
        edge
        for part in arrays.edges(search, lambda: None)
        for edge in zip(part.sources.tolist(), part.ordinals.tolist(), part.targets.tolist(), strict=True)
    ]
    assert listed == [(state, ordinal, target) for state, ordinal, result, target in steps if result != Result.REJECTED]
    last = search.count - 1
    assert search.path(last)[-1] == next(Position(a, ordinal) for a, ordinal, _, b in steps if b == last)


def test_a_traced_step_tells_its_intents():
    search = Search(mailbox()[0])
    step = search.trace_step(search.store.state(0), 2)
    assert step.result == Result.ACCEPTED
    assert list(search.read_notes(step.notes)) == [(SENT, [5])]
    assert search.trace_step(search.store.state(0), CLIENTS) is None


@pytest.mark.parametrize("limit", [1, 2, 17, 300])
def test_a_state_limit_stops_at_the_same_place_for_any_batch(limit):
    def outcome(batch):
        system, _, full, stuck = mailbox()
        search = Search(system, batch=batch, max_states=limit)
        search.run()
        return search.complete, search.count, search.transitions, search.hit_count(full), search.hit_count(stuck)

    assert outcome(1) == outcome(256)
    assert outcome(1)[:2] == (False, limit)


def jumps(top, fan):
    """From 0, each of `fan` steps; then one by one up to `top`."""
    system = System()
    at = system.add_slots("at", 0, top)
    choice = system.add_choice(ir.select(ir.equal(at.at(), 0), fan, 1))
    choice.body.set(choice.result, Result.REJECTED)
    with choice.body.when(ir.less(at.at(), top)):
        choice.body.store(at, ir.clamp(at.at() + 1 + choice.index, 0, top))
        choice.body.set(choice.result, Result.ACCEPTED)
    stuck = system.add_watcher(keep=5)
    system.finish.hit(stuck, ~ANY_ACCEPTED)
    return system, stuck


def test_a_state_with_more_steps_than_the_buffer_is_resumed():
    system, stuck = jumps(200_000, 200_000)
    search = Search(system)
    search.run()
    assert search.shape.window < 200_000
    assert (search.count, search.transitions, search.depth) == (200_001, 400_000, 1)
    assert search.hits(stuck) == [Position(200_000, None)]
    assert search.path(150_000) == [Position(0, 149_999)]


def test_storage_and_table_grow_over_a_deep_search():
    search = Search(jumps(1_500_000, 1)[0])
    search.run()
    assert (search.count, search.depth) == (1_500_001, 1_500_000)
    assert len(search.store.chunks) > 1
    assert search.find(1_234_567) == 1_234_567


def test_a_memory_allowance_ends_the_search_and_keeps_what_was_found():
    search = Search(jumps(10**9, 1)[0], max_bytes=2**20)
    with pytest.raises(MemoryError):
        search.run()
    assert not search.complete
    assert 2**18 < search.store.used_bytes <= 2**20
    assert len(search.path(100)) == 100


@pytest.mark.parametrize(("max_bytes", "table_mib"), [(None, 64), (2**30, 64), (100 * 2**20, 32)])
def test_a_table_skips_a_size_only_with_memory_to_spare(max_bytes, table_mib):
    search = Search(jumps(10**9, 1)[0], max_bytes=max_bytes)
    search.store.grow(4_000_000, lambda: None)
    assert search.store.used_bytes >> 20 == table_mib
    assert search.find(0) == 0


def test_a_search_that_is_stopped_while_its_table_grows_can_still_find_states():
    search = Search(jumps(10**9, 1)[0])

    def tick():
        if search.count > 300_000 and search.store._unhashed:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search.run(tick)
    assert search.find(search.count - 1) == search.count - 1


def test_native_code_is_freed_safely_by_the_cycle_collector():
    searches = [Search(jumps(top, 1)[0]) for top in range(2, 8)]
    compiled = [weakref.ref(search.code) for search in searches]
    jit.compile_text.cache_clear()
    del searches
    gc.collect()
    assert [each() for each in compiled] == [None] * 6


@pytest.mark.parametrize("optimised", [False, True])
@pytest.mark.parametrize("words", [1, 2, 20])
def test_the_state_of_all_zeros_is_found_when_it_is_not_the_first(words, optimised):
    """The memory of recent states starts as zeros too."""
    system = System()
    system.add_slots("padding", 0, 2**60, words)
    left = system.add_slots("left", 0, 3)
    system.initial[left, 0] = 3
    choice = system.add_choice(2)
    choice.body.store(left, ir.clamp(left.at() - 1, 0, 3))
    choice.body.set(choice.result, Result.ACCEPTED)
    search = Search(system)
    if optimised:
        search.optimise()
    search.run()
    assert (search.complete, search.count, search.find(0), search.layout.words) == (True, 4, 3, words)


def test_states_that_differ_in_one_word_are_not_taken_for_repeats():
    """There are several times as many as the memory of recent states holds, so they must share its places."""
    system = System()
    digits, side = system.add_slots("digits", 0, 2**40, 3), 30
    choice = system.add_choice(3)
    choice.body.store(digits, ir.remainder(digits.at(choice.index) + 1, side), choice.index)
    choice.body.set(choice.result, Result.ACCEPTED)
    search = Search(system)
    search.run()
    assert (search.count, search.layout.words) == (side**3, 3) and search.count > 4 << search.shape.recent_bits


@pytest.mark.parametrize("optimised", [False, True])
@pytest.mark.parametrize(("high", "length", "padding"), [(1, 5, 7), (5, 3, 55), (255, 8, 0), (2**21 - 1, 3, 1)])
def test_a_value_is_inserted_before_the_first_lesser_one(high, length, padding, optimised):
    system = System()
    beside, array = system.add_slots("beside", 0, 2**padding - 1), system.add_slots("array", 2, 2 + high, length)
    system.initial[beside, 0] = beside.high
    values = sorted({2 + each for each in (0, 1, high // 2, high // 2 + 1, high)})
    choice = system.add_choice(len(values))
    choice.body.insert(array, ir.pick(choice.index, values))
    choice.body.set(choice.result, Result.ACCEPTED)
    search = Search(system)
    if optimised:
        search.optimise()
    search.run()
    order = [[2] * length]
    for state in order:
        order += [new for value in values if (new := sorted([*state, value], reverse=True)[:length]) not in order]
    read = search.layout.reader([(beside, 0), *((array, place) for place in range(length))])
    assert list(map(read, search.states(range(search.count)))) == [[beside.high, *state] for state in order]
    assert search.layout.words == 1 and search.count > length
