"""Joins what the workers' watchers saw."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from polynb.cluster.plan import Array, Plan
from polynb.engine.control import PARENT_SHIFT

_NO_HIT = 2**63 - 1


def _cells(watch: Array, plan: Plan) -> Iterator[tuple[Array, Array]]:
    """For each watcher, views of its counters and of the positions that each keeps."""
    at = 0
    for length, keep in plan.watchers:
        cells = watch[at : (at := at + length * (1 + keep))].reshape(length, 1 + keep)
        yield cells[:, :1], cells[:, 1:]


def renumbered(watch: Array, numbers: Array, plan: Plan) -> Array:
    """With global numbers for a worker's own. Both rise together, so its least hits stay the least."""
    watch = watch.copy()
    for counts, positions in _cells(watch, plan):
        kept = np.arange(positions.shape[1]) < counts
        own = positions[kept]
        positions[:] = _NO_HIT
        positions[kept] = numbers[own >> PARENT_SHIFT].astype(np.int64) << PARENT_SHIFT | own & (2**PARENT_SHIFT - 1)
    return watch


def join(watch: Array, other: Array, plan: Plan) -> None:
    """Adds `other` to `watch`. The hits of one state all come from its owner, and keep the order that they fell in."""
    for (counts, positions), (more, others) in zip(_cells(watch, plan), _cells(other, plan), strict=True):
        counts += more
        both = np.hstack([positions, others])
        order = np.argsort(both >> PARENT_SHIFT, axis=1, kind="stable")
        positions[:] = np.take_along_axis(both, order[:, : positions.shape[1]], axis=1)
