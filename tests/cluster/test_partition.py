"""A partitioned search beside the local search of the same system."""

import pytest

from polynb.cluster import Cluster, ClusterError, connect
from polynb.cluster.plan import Sizes
from polynb.cluster.search import PartitionedSearch
from polynb.engine import arrays, ir
from polynb.engine.search import Search
from polynb.engine.system import Block
from tests.support.cluster import shared_cluster
from tests.support.systems import bursts, everything, fans, grid, summary, tangle, tree

ROUNDS_ALONE, SHORT_LEAPS = Sizes(30, 0), Sizes(48, 20)


class Few(Cluster):
    """The first workers of a cluster."""

    def __init__(self, cluster, count):
        super().__init__(cluster.address, cluster.client)
        self._first = dict(list(cluster.workers().items())[:count])

    def workers(self):
        return self._first


@pytest.fixture(scope="module")
def clusters():
    with connect(shared_cluster().address) as cluster:
        yield {count: Few(cluster, count) for count in (1, 2, 3)}


def both(system, cluster, sizes=None, **limits):
    local, spread = Search(system, **limits), PartitionedSearch(system, cluster, sizes=sizes, **limits)
    local.run()
    spread.run()
    return local, spread


@pytest.mark.parametrize("seed", range(12))
def test_a_generated_system_is_searched_as_it_is_locally(clusters, seed):
    system, cluster, sizes = tangle(seed), clusters[1 + seed // 2 % 3], (ROUNDS_ALONE, SHORT_LEAPS)[seed % 2]
    local, spread = both(system, cluster, sizes)
    assert everything(spread) == everything(local)
    assert spread.complete and spread.fingerprint == local.fingerprint
    states = local.states(range(local.count))
    assert spread.find_all(states) == list(range(local.count))

    limit = [1, local.count // 3, local.count // 2, local.count - 1, local.count][seed % 5] or 1
    local, spread = both(system, cluster, sizes, max_states=limit)
    assert everything(spread) == everything(local)
    assert spread.find_all(states) == [*range(limit), *[None] * (len(states) - limit)]


def test_a_round_that_overflows_is_taken_again_and_counted_once(clusters):
    local, spread = both(bursts(), clusters[2], Sizes(48, 0))
    assert everything(spread) == everything(local)


@pytest.mark.parametrize(("sizes", "limit"), [(Sizes(6, 0), None), (Sizes(6, 0), 6), (None, 4), (None, 12)])
def test_a_state_with_more_steps_than_the_buffer_is_taken_in_windows(clusters, sizes, limit):
    local, spread = both(fans(150_000, 16), clusters[2], sizes, max_states=limit)
    assert len(spread.windows()) == 3
    assert everything(spread) == everything(local)
    assert local.over_limit == bool(limit)


@pytest.mark.parametrize(("side", "dimensions"), [(20_000, 1), (150, 2)])
def test_a_deep_and_narrow_graph_is_passed_in_leaps(clusters, side, dimensions):
    """A round for each level would take minutes."""
    local, spread = both(grid(side, dimensions), clusters[3], Sizes(2**15, 2**13))
    assert summary(spread) == summary(local)
    assert spread.depth == (side - 1) * dimensions


def test_the_states_can_be_read_and_observed_in_any_order(clusters):
    local, spread = both(system := grid(4, 6), clusters[3], Sizes(2**13, 2**10))
    assert everything(spread) == everything(local)
    scattered = [local.count - 1, 0, 3210, 3210, 17]
    assert spread.states(scattered) == local.states(scattered)
    assert (
        spread.states([]),
        spread.find_all([]),
    ) == ([], [])
    [at] = system.slots
    assert (arrays.column(spread, at, 3) == arrays.column(local, at, 3)).all()
    rising = ir.less(at.at(0), at.at(4))
    assert (arrays.observe(spread, Block(), rising) == arrays.observe(local, Block(), rising)).all()
    with pytest.raises(IndexError):
        spread.states([local.count])
    with pytest.raises(TypeError, match="no table"):
        next(arrays.edges(spread, lambda: None))
    spread.close()
    assert summary(spread) == summary(local)
    with pytest.raises(ClusterError, match="closed"):
        spread.find(0)


def assert_a_true_beginning(stopped):
    """Its states are the first of the whole search, and each was judged once."""
    local = Search(stopped.system, max_states=stopped.count + 1)
    local.run()
    last = range(max(stopped.count - 500, 0), stopped.count)
    assert not stopped.complete and stopped.expanded < stopped.count
    assert stopped.states(last) == local.states(last)
    assert stopped.path(last[-1]) == local.path(last[-1])
    assert stopped.find(local.store.state(stopped.count)) is None
    assert stopped.hit_count(stopped.system.watchers[0]) == stopped.count
    assert stopped.transitions == stopped.expanded * stopped.shape.ordinals
    assert stopped.depth <= len(stopped.path(last[-1]))


def test_the_memory_of_the_workers_adds_up(clusters):
    system, allowance = tree(300_000), 3 * 2**20
    with pytest.raises(MemoryError):
        Search(system, max_bytes=allowance).run()
    alone = PartitionedSearch(system, clusters[1], max_bytes=allowance)
    with pytest.raises(MemoryError):
        alone.run()
    assert_a_true_beginning(alone)
    assert allowance / 2 < alone.store.used_bytes <= allowance

    together = PartitionedSearch(system, clusters[3], max_bytes=allowance)
    together.run()
    assert together.complete and together.count == 300_000
    assert allowance / 2 < min(together.used_by_each) <= max(together.used_by_each) <= allowance


@pytest.mark.parametrize("states", [0, 2], ids=["at the start", "on the way"])
def test_a_tick_stops_it_and_what_was_found_stays_whole(clusters, states):
    search = PartitionedSearch(grid(1000, 3), clusters[3], sizes=Sizes(2**14, 2**10))

    def tick():
        if search.count >= states:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        search.run(tick)
    assert search.count >= states
    assert_a_true_beginning(search)
