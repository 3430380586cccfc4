"""The formats of price and calibration files."""

import hashlib
import json
from collections import Counter
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from polynb.model.types import CERTAIN

Shape = TypeVar("Shape", "PriceFile", "CalibrationFile")

_LARGEST = 2**53 - 1
_MILLIONTHS = "prices are whole millionths of the currency: 0.15 for a million tokens is written 150000"
_THOUSANDTHS = "a point is [raw, calibrated] in whole thousandths, from 0 to 1000: 0.8 is written 800"


class Malformed(Exception):
    def __init__(self, reason: str, hint: str | None = None) -> None:
        super().__init__(reason)
        self.hint = hint


class PriceFile(Struct, frozen=True, rename="camel"):
    """`source` and `read_on` are loose here, to get a code of their own."""

    v: Literal[1]
    provider: str
    model: str
    currency: str
    per_million_tokens: dict[str, Any]
    source: Any = None
    read_on: Any = None
    placeholder: bool = False

    def __post_init__(self) -> None:
        if not {"input", "output"} <= self.per_million_tokens.keys():
            raise Malformed("`perMillionTokens` needs `input` and `output`")
        for token_class, price in self.per_million_tokens.items():
            if not _is_whole(price, _LARGEST):
                raise Malformed(f"the price of {_shown(token_class)} is {_shown(price)}", _MILLIONTHS)


class CalibrationFile(Struct, frozen=True, rename="camel"):
    """`digest` is loose here, so that whoever leaves it out can be told what it is."""

    decision: str
    version: int | str
    fitted_for: str
    points: list[Any]
    digest: Any = None
    placeholder: bool = False

    def __post_init__(self) -> None:
        for point in self.points:
            if not (isinstance(point, list) and len(point) == 2 and all(_is_whole(each, CERTAIN) for each in point)):
                raise Malformed(f"one of its `points` is {_shown(point)}", _THOUSANDTHS)
        for low, high in pairwise(self.points):
            if low[0] > high[0] or low[1] > high[1]:
                raise Malformed(f"its `points` must rise, but {high} follows {low}")


def read(file: Path, shape: type[Shape]) -> tuple[Shape, str]:
    """The file and its digest, which for a calibration leaves out the `digest` field."""
    try:
        text = file.read_text(encoding="utf-8-sig")
        fields = json.loads(text, object_pairs_hook=_without_repeats, parse_float=_number)
        content = msgspec.convert(fields, shape)
        if shape is CalibrationFile:
            fields.pop("digest", None)
        return content, digest_of(fields)
    except UnicodeDecodeError as error:
        raise Malformed("it is not UTF-8", "save it as UTF-8") from error
    except json.JSONDecodeError as error:
        raise Malformed(f"it is not JSON at line {error.lineno}, column {error.colno} ({error.msg})") from error
    except RecursionError as error:
        raise Malformed("it nests too deeply") from error
    except ValueError as error:
        raise Malformed(str(error)) from error


def digest_of(fields: dict[str, Any]) -> str:
    import rfc8785

    return "sha256:" + hashlib.sha256(rfc8785.dumps(fields)).hexdigest()


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    for key, count in Counter(key for key, _ in pairs).items():
        if count > 1:
            raise Malformed(f"it gives {_shown(key)} more than once", "keep one of them")
    return dict(pairs)


def _number(written: str) -> int | float:
    """To JSON, and so to a digest, 1.5e6 and 1500000.0 are 1500000."""
    value = float(written)
    return int(value) if value.is_integer() and abs(value) <= _LARGEST else value


def _is_whole(value: Any, largest: int) -> bool:
    return type(value) is int and 0 <= value <= largest


def _shown(value: Any) -> str:
    text = json.dumps(value)
    return text if len(text) <= 40 else text[:39] + "…"
