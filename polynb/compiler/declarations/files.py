"""Checks and lowers the price and calibration files that a source names."""

import re
import stat
from datetime import datetime
from pathlib import Path
from typing import Any

from polynb.compiler.declarations.data_files import CalibrationFile, Malformed, PriceFile, Shape, read
from polynb.compiler.reporter import Reporter
from polynb.compiler.scopes import ModuleScope
from polynb.diagnostics import Code
from polynb.model.declarations import Calibration, Prices
from polynb.syntax import MAX_BYTES, tree

# No model is this cheap, so the author has most likely written whole units of the currency.
_SUSPICIOUS_PRICE = 1000


def read_prices(module: ModuleScope, path: tree.String, report: Reporter) -> Prices | None:
    loaded = _load(module, path, PriceFile, "price", report)
    if loaded is None:
        return None
    file, digest = loaded
    _check_sourced(file, path, report)
    dearest = max(file.per_million_tokens.values())
    if file.placeholder:
        hint = "put in the provider's `model`, prices, `source` and `readOn`, and delete `placeholder`"
        report.warning_of_file(path, "these prices are a placeholder, not for production", hint)
    elif 0 < dearest < _SUSPICIOUS_PRICE:
        message = f"a million tokens cost at most 0.{dearest:06} {file.currency} here, since prices are in millionths"
        report.warning_of_file(path, message, f"for {dearest} {file.currency}, write {dearest}000000")
    per_class = tuple(sorted(file.per_million_tokens.items()))
    return Prices(path.value, digest, file.provider, file.model, file.currency.upper(), per_class, file.placeholder)


def read_calibration(
    module: ModuleScope, path: tree.String, decision: str | None, report: Reporter
) -> Calibration | None:
    """`decision` is the one that the tier's route serves."""
    loaded = _load(module, path, CalibrationFile, "calibration", report)
    if loaded is None:
        return None
    file, digest = loaded
    if digest != file.digest:
        fault = "has no `digest`" if file.digest is None else "has a `digest` that does not match its other fields"
        hint = f'if they are as you want them, write "digest": "{digest}"'
        report.error(Code.TYPE_MISMATCH, path, f"this calibration file {fault}", hint, path.value)
    if file.placeholder:
        hint = "put in `points` measured for the model in `fittedFor`, and delete `placeholder`"
        report.warning_of_file(path, "this calibration is a placeholder, not for production", hint)
    elif decision and file.decision.rpartition(".")[2] != decision:
        message = f"this calibration was fitted for the decision {file.decision!r}, but the route serves `{decision}`"
        report.warning(path, message, "how often a model is right depends on the question", subject=path.value)
    if not file.points:
        hint = "a raw confidence takes the last point at or below it"
        report.warning_of_file(path, "this calibration has no `points`, so every confidence is 0", hint)
    points = tuple((raw, calibrated) for raw, calibrated in file.points)
    return Calibration(path.value, digest, file.version, file.fitted_for, points, file.placeholder)


def _check_sourced(file: PriceFile, path: tree.String, report: Reporter) -> None:
    lacks = {}
    if not (isinstance(file.source, str) and re.match(r"(?i)https://[^/\s]", file.source)):
        lacks["no https `source`"] = "the https address of the provider's price list"
    if not _is_date(file.read_on):
        fault = "no date in `readOn`" if file.read_on in (None, "") else "a date in the wrong form in `readOn`"
        lacks[fault] = "the day on which the prices were read, as YYYY-MM-DD"
    if lacks:
        message, hint = f"this price file has {' and '.join(lacks)}", f"give {', and '.join(lacks.values())}"
        report.error(Code.PRICE_UNSOURCED, path, message, hint, path.value)


def _load(
    module: ModuleScope, path: tree.String, shape: type[Shape], noun: str, report: Reporter
) -> tuple[Shape, str] | None:
    """The file and its digest, or None once the reason has been reported."""
    file = (module.source.folder or Path()) / path.value
    code, hint = Code.UNKNOWN_NAME, None
    try:
        status = file.stat()
        if not stat.S_ISREG(status.st_mode):
            fault = "is a folder" if stat.S_ISDIR(status.st_mode) else "is a device or a pipe"
        elif status.st_size > MAX_BYTES:
            code, fault = Code.LIMIT_EXCEEDED, "is larger than the limit of 4 MB"
        else:
            return read(file, shape)
    except FileNotFoundError:
        fault = "does not exist"
        hint = (
            "paths are relative to the source; `poly scaffold` (in a notebook, `%poly scaffold`) writes a placeholder"
        )
    except OSError as error:
        fault = f"cannot be read: {error.strerror}"
    except ValueError:
        fault = "has a name that no file can have"
    except Malformed as error:
        code, fault, hint = Code.TYPE_MISMATCH, f"is malformed: {error}", error.hint
    report.error(code, path, f"this {noun} file {fault}", hint, path.value)
    return None


def _is_date(value: Any) -> bool:
    try:
        datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return False
    return True
