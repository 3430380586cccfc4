"""From a provider's probabilities to an answer's calibrated confidence and margin, in thousandths."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping
from operator import itemgetter
from typing import NamedTuple

from polynb.model import types as t
from polynb.model.declarations import Calibration
from polynb.runtime.arrivals import fits
from polynb.runtime.models.questions import answers_of, is_tri

_EVEN = t.CERTAIN // 2
_SLACK = 0.01  # for probabilities that were rounded before they were added up
_SPELLINGS: dict[object, t.Value] = {"true": True, "false": False}


class Unusable(Exception):
    """The message names the part of the reply, and never its value."""


class Raw(NamedTuple):
    """The probability of the answer, and of its strongest rival."""

    top: int = 0
    second: int = 0


class Weighed(NamedTuple):
    answer: t.Value
    conf: int
    margin: int
    raw: Raw


def calibrated(calibration: Calibration | None, raw: int) -> int:
    if calibration is None:
        return raw
    below = bisect_right(calibration.points, raw, key=itemgetter(0))
    return calibration.points[below - 1][1] if below else 0


def certainty(calibration: Calibration | None, raw: Raw) -> tuple[int, int]:
    """The confidence and the margin."""
    conf = calibrated(calibration, raw.top)
    return conf, max(conf - calibrated(calibration, raw.second), 0)


def weigh(
    type_: t.Type, answer: t.Value, distribution: object, calibration: Calibration | None, band: tuple[int, int] | None
) -> Weighed:
    """Of one answer that is not a record."""
    if is_tri(type_) and isinstance(answer, bool):
        answer = str(answer)
    if not (isinstance(answer, str | bytes) if answers_of(type_) is None else fits(type_, answer)):
        raise Unusable("answer")
    shares = _shares(type_, distribution)
    if is_tri(type_) and band:
        return _banded(answer, shares, calibration, band)
    raw = _raw(answer, shares)
    return Weighed(answer, *certainty(calibration, raw), raw)


def _raw(answer: t.Value, shares: Mapping[t.Value, float]) -> Raw:
    if not shares:  # a model that gives no probabilities is not taken to be sure
        return Raw()
    top = shares.get(answer, 0.0)
    second = max((share for each, share in shares.items() if each != answer), default=1 - top)
    # The addend keeps 0.57, which is a little less as a float, from being taken as 569.
    return Raw(*(int(share * t.CERTAIN + 1e-6) for share in (top, second)))


def _banded(
    answer: t.Value, shares: dict[t.Value, float], calibration: Calibration | None, band: tuple[int, int]
) -> Weighed:
    """A calibration is of the likelier side. It may make that a toss-up, but never turns it into the other side."""
    if len(shares) == 1 and "Unknown" not in shares:
        shares = dict.fromkeys(("True", "False"), 1 - sum(shares.values())) | shares
    likelier = max(shares, key=shares.__getitem__) if shares else answer
    raw = _raw(likelier, shares)
    conf, margin = certainty(calibration, raw)
    if likelier == "Unknown" or (not shares and conf <= _EVEN):
        return Weighed("Unknown", conf, margin, raw)
    truth = max(conf, _EVEN) if likelier == "True" else t.CERTAIN - max(conf, _EVEN)
    return Weighed("False" if truth < band[0] else "True" if truth > band[1] else "Unknown", conf, margin, raw)


def _shares(type_: t.Type, distribution: object) -> dict[t.Value, float]:
    if distribution is None:
        return {}
    if not isinstance(distribution, Mapping):
        raise Unusable("distribution")
    shares = {_answer_named(type_, key): share for key, share in distribution.items()}
    sound = all(
        isinstance(each, int | float) and not isinstance(each, bool) and 0 <= each <= 1 for each in shares.values()
    )
    if not sound or len(shares) != len(distribution) or sum(shares.values()) > 1 + _SLACK:
        raise Unusable("distribution")
    return shares


def _answer_named(type_: t.Type, key: object) -> t.Value:
    """A reply that was kept as JSON has only strings for keys."""
    answer: t.Value = key
    if is_tri(type_):
        answer = str(key).capitalize()
    elif isinstance(type_, t.Bool):
        answer = _SPELLINGS.get(key, key)
    elif isinstance(type_, t.Range) and isinstance(key, str) and len(key) < 20 and key.removeprefix("-").isdecimal():
        answer = int(key)
    if answers_of(type_) is not None and not fits(type_, answer):
        raise Unusable("distribution")
    return answer
