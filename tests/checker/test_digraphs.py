"""A lasso must not depend on whether its graph was small enough to be searched without SciPy."""

import numpy as np
import pytest

from polynb.checker import digraphs


def _answers(kind, sources, targets, count):
    graph = digraphs.digraph(sources, targets.copy(), count)
    assert isinstance(graph, kind)
    order, before = graph.breadth_first(0)
    searches = order.tolist(), before[order[1:]].tolist(), graph.depth_first(0).tolist()
    components, component = graph.strong_components()
    return searches, sorted(np.flatnonzero(component == each).tolist() for each in range(components))


@pytest.mark.parametrize("count", [1, 2, 7, 40])
def test_small_and_large_graphs_give_the_same_answers(count, monkeypatch):
    random = np.random.default_rng(count)
    for edges in range(4 * count):
        sources, targets = random.integers(count, size=(2, edges), dtype=np.int32)
        sources.sort()
        small = _answers(digraphs.SmallDigraph, sources, targets, count)
        with monkeypatch.context() as patch:
            patch.setattr(digraphs, "SMALL_SIZE", 0)
            assert _answers(digraphs.LargeDigraph, sources, targets, count) == small


def test_a_long_ring_is_one_component():
    nodes = np.arange(digraphs.SMALL_SIZE // 2, dtype=np.int32)
    assert digraphs.digraph(nodes, np.roll(nodes, -1), len(nodes)).strong_components()[0] == 1
