"""The price and calibration files that a source names."""

import hashlib
import re
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import ModuleScope
from polynb.diagnostics import Code
from polynb.model import declarations
from polynb.model.types import CERTAIN
from polynb.syntax import MAX_BYTES, tree

Shape = TypeVar("Shape")
Thousandths = Annotated[int, Meta(ge=0, le=CERTAIN)]


class Prices(Struct, frozen=True, rename="camel"):
    """Prices are in millionths of the currency. `source` and `read_on` are loose here, to get a code of their own."""

    v: Literal[1]
    provider: str
    model: str
    currency: str
    per_million_tokens: dict[str, Annotated[int, Meta(ge=0)]]
    source: Any = None
    read_on: Any = None
    placeholder: bool = False

    def __post_init__(self) -> None:
        if not {"input", "output"} <= self.per_million_tokens.keys():
            raise ValueError("`perMillionTokens` needs `input` and `output`")


class Calibration(Struct, frozen=True, rename="camel"):
    decision: str
    version: int | str
    fitted_for: str
    points: list[tuple[Thousandths, Thousandths]]
    digest: str
    placeholder: bool = False

    def __post_init__(self) -> None:
        if any(low[0] > high[0] or low[1] > high[1] for low, high in pairwise(self.points)):
            raise ValueError("its `points` must rise")


def read_prices(module: ModuleScope, path: tree.String, report: Reporter) -> declarations.Prices | None:
    loaded = _load(module, path, Prices, "price", report)
    if loaded is None:
        return None
    prices, fields = loaded
    if not (isinstance(prices.source, str) and re.match(r"https://[^/\s]", prices.source)):
        hint = "give the https address of the provider's price list"
        report.error(Code.PRICE_UNSOURCED, path, "this price file has no https `source`", hint, path.value)
    elif not _is_date(prices.read_on):
        hint = "give the day on which the prices were read, as YYYY-MM-DD"
        report.error(Code.PRICE_UNSOURCED, path, "this price file has no date in `readOn`", hint, path.value)
    digest = _digest(fields, path, "price", report)
    if digest is None:
        return None
    per_class = tuple(sorted(prices.per_million_tokens.items()))
    currency = prices.currency.upper()
    return declarations.Prices(
        path.value, digest, prices.provider, prices.model, currency, per_class, prices.placeholder
    )


def read_calibration(module: ModuleScope, path: tree.String, report: Reporter) -> declarations.Calibration | None:
    loaded = _load(module, path, Calibration, "calibration", report)
    if loaded is None:
        return None
    file, fields = loaded
    del fields["digest"]
    digest = _digest(fields, path, "calibration", report)
    if digest is None:
        return None
    if digest != file.digest:
        message = "the `digest` of this calibration file does not match its other fields"
        report.mismatch(path, message, f"their digest is {digest}")
    points = tuple(file.points)
    return declarations.Calibration(path.value, digest, file.version, file.fitted_for, points, file.placeholder)


def _digest(fields: dict[str, Any], path: tree.String, noun: str, report: Reporter) -> str | None:
    import rfc8785

    try:
        return "sha256:" + hashlib.sha256(rfc8785.dumps(fields)).hexdigest()
    except (rfc8785.CanonicalizationError, RecursionError) as error:
        report.mismatch(path, f"this {noun} file is malformed: {error}")
        return None


def _load(
    module: ModuleScope, path: tree.String, shape: type[Shape], noun: str, report: Reporter
) -> tuple[Shape, dict[str, Any]] | None:
    """The file as `shape` and as plain JSON, or None once the reason has been reported."""
    file = (module.source.folder or Path()) / path.value
    try:
        if not file.is_file():
            hint = "the path is relative to the folder of this source"
            report.error(Code.UNKNOWN_NAME, path, f"this {noun} file does not exist", hint, path.value)
        elif file.stat().st_size > MAX_BYTES:
            report.error(Code.LIMIT_EXCEEDED, path, f"this {noun} file is larger than the limit of 4 MB")
        else:
            fields = msgspec.json.decode(file.read_text(encoding="utf-8-sig"))
            return msgspec.convert(fields, shape), fields
    except OSError as error:
        report.error(Code.UNKNOWN_NAME, path, f"this {noun} file cannot be read: {error.strerror}", subject=path.value)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        report.mismatch(path, f"this {noun} file is malformed: {error}")
    return None


def _is_date(value: Any) -> bool:
    try:
        datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return False
    return True
