"""Turns a caller's limits into the checker's options, refusing a bad one by its name and value."""

import math
import os
import re
from collections.abc import Mapping
from contextlib import suppress

from polynb.checker.options import Options
from polynb.checker.parallel.cores import VARIABLE, jobs_by_variable

_QUANTITY = re.compile(r"\s*(\d{1,30}(?:\.\d{1,30})?|\.\d{1,30})\s*([a-z]*)\s*", re.ASCII | re.IGNORECASE)
_SECONDS = {"": 1.0, "ms": 0.001, "s": 1.0, "m": 60.0, "min": 60.0, "h": 3600.0, "d": 86400.0}
_BYTES = {"": 1, "b": 1} | {
    prefix + suffix: 1024**power for power, prefix in enumerate("kmgt", 1) for suffix in ("", "b", "ib")
}
_COUNTS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_LARGEST = 2**62


class BadArgument(ValueError):
    """`name` is the Python parameter; each door spells it in its own way."""

    def __init__(self, name: str, value: object, expected: str) -> None:
        self.name = name
        self.complaint = f"must be {expected}, not {value!r}"
        super().__init__(f"{name} {self.complaint}")

    def as_flag(self) -> str:
        is_variable = self.name.isupper()
        return str(self) if is_variable else f"--{self.name.replace('_', '-')} {self.complaint}"


def options_from(
    *,
    max_states: int | str | None = None,
    timeout: float | str | None = None,
    max_memory: int | str | None = None,
    reference: str = "auto",
    representatives: int | str | None = None,
    sample: int | str | None = None,
    symmetry: bool = False,
    jobs: int | str | None = None,
    cluster: str | None = None,
) -> Options:
    if not isinstance(symmetry, bool):
        raise BadArgument("symmetry", symmetry, "True or False")
    if reference not in ("auto", "full"):
        raise BadArgument("reference", reference, "'auto' or 'full'")
    try:
        jobs_by_variable()
    except ValueError:
        raise BadArgument(VARIABLE, os.environ[VARIABLE], "a whole number above zero") from None
    memory = _quantity("max_memory", max_memory, _BYTES, "a size above zero, such as 500M or 2G")
    return Options(
        max_states=read_count("max_states", max_states),
        timeout_seconds=read_seconds("timeout", timeout),
        max_memory_bytes=None if memory is None else math.ceil(memory),
        reference="full" if reference == "full" else "auto",
        representatives=read_count("representatives", representatives),
        sample=read_count("sample", sample),
        symmetry=symmetry,
        jobs=read_count("jobs", jobs),
        cluster=None if cluster is None else _scheduler(cluster),
    )


def _scheduler(address: object) -> str:
    from polynb.cluster import ClusterError, check_address
    from polynb.trust.addresses import without_password

    if isinstance(address, str):
        with suppress(ClusterError):
            check_address(address)
            return address
    shown = without_password(address) if isinstance(address, str) else address  # it may be a store's, by a slip
    raise BadArgument("cluster", shown, "the address of a Dask scheduler, as tcp://HOST:PORT")


def read_seconds(name: str, value: object) -> float | None:
    return _quantity(name, value, _SECONDS, "a time above zero, such as 30s or 5m")


def read_count(name: str, value: object) -> int | None:
    expected = "a whole number above zero"
    digits = re.sub(r"(?<=\d)[,_](?=\d{3}(?!\d))", "", value) if isinstance(value, str) else value
    number = _quantity(name, digits, _COUNTS, expected)
    if number is not None and (number < 1 or abs(number - round(number)) > 1e-6):
        raise BadArgument(name, value, expected)
    return None if number is None else round(number)


def _quantity(name: str, value: object, units: Mapping[str, float], expected: str) -> float | None:
    from numbers import Real

    if value is None:
        return None
    number = 0.0
    if isinstance(value, str):
        written = _QUANTITY.fullmatch(value)
        number = float(written[1]) * units.get(written[2].lower(), 0) if written else 0
    elif isinstance(value, Real) and not isinstance(value, bool):
        number = float(max(-1, min(value, _LARGEST))) if isinstance(value, int) else float(value)
    if not number > 0:
        raise BadArgument(name, value, expected)
    return min(number, _LARGEST)
