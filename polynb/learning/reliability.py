"""Fits a calibration to judged answers, and measures how well one holds."""

from __future__ import annotations

import random
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from polynb.model.types import CERTAIN

BINS, FOLDS = 10, 5

Points = tuple[tuple[int, int], ...]
Sample = tuple[int, bool]  # a confidence in thousandths, and whether the answer was right


class Bin(NamedTuple):
    answers: int
    confidence: float
    right: float


class Reliability(NamedTuple):
    """`error` is the gap between confidence and the share that was right, as a mean over the answers' bins."""

    error: float
    bins: tuple[Bin, ...]


class Measures(NamedTuple):
    before: Reliability
    held_out: Reliability  # each answer under a map that was fitted to the other folds
    fitted: Reliability  # each answer under the map that was fitted to it


def fit(samples: Sequence[Sample]) -> Points:
    """SciPy chooses which neighbours to pool. The values are whole-number arithmetic, and so alike on any machine."""
    from scipy.optimize import isotonic_regression

    seen, right = Counter(raw for raw, _ in samples), Counter(raw for raw, was_right in samples if was_right)
    raws = sorted(seen)
    pooled = isotonic_regression([right[raw] / seen[raw] for raw in raws], weights=[seen[raw] for raw in raws])
    points: list[tuple[int, int]] = []
    for start, end in pairwise(pooled.blocks):
        block = raws[start:end]
        value = CERTAIN * sum(right[raw] for raw in block) // sum(seen[raw] for raw in block)
        # Rounding decides whether blocks of one mean are pooled, so they must give one point either way.
        if not points or points[-1][1] != value:
            points.append((block[0], value))
    return tuple(points)


def measure(samples: Sequence[Sample], old: Points, new: Points) -> Measures:
    dealt = random.Random(0).sample(samples, len(samples))
    held_out: list[Sample] = []
    for fold in range(FOLDS):
        others = [each for place, each in enumerate(dealt) if place % FOLDS != fold]
        held_out += _mapped(fit(others), dealt[fold::FOLDS])
    return Measures(*map(_reliability, (_mapped(old, samples), held_out, _mapped(new, samples))))


def _mapped(points: Points, samples: Iterable[Sample]) -> list[Sample]:
    steps = ((0, 0), *points)
    return [(steps[bisect_right(steps, raw, key=itemgetter(0)) - 1][1], right) for raw, right in samples]


def _reliability(samples: Sequence[Sample]) -> Reliability:
    groups: dict[int, list[Sample]] = defaultdict(list)
    for sample in samples:
        groups[min(sample[0] * BINS // CERTAIN, BINS - 1)].append(sample)
    bins = tuple(
        Bin(len(each), sum(conf for conf, _ in each) / CERTAIN / len(each), sum(ok for _, ok in each) / len(each))
        for _, each in sorted(groups.items())
    )
    return Reliability(sum(each.answers * abs(each.confidence - each.right) for each in bins) / len(samples), bins)
