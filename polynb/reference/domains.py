"""Finite ordered sets of JSON values. They are lazy, since one may have millions of members."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, product
from math import prod

from polynb.reference.types import Value


class Listed:
    def __init__(self, values: Sequence[Value]) -> None:
        self.values = values
        self.size: int = len(values)

    def __iter__(self) -> Iterator[Value]:
        return iter(self.values)

    def at(self, position: int) -> Value:
        return self.values[position]

    def position(self, value: Value) -> int | None:
        # Python takes True for 1, and scans a range from end to end for anything but an int.
        if (isinstance(self.values, range) and type(value) is not int) or value not in self.values:
            return None
        position = self.values.index(value)
        return position if type(self.values[position]) is type(value) else None


class Product:
    """Dicts, or lists if `parts` is a list. The first part varies slowest."""

    def __init__(self, parts: "dict[str, Domain] | list[Domain]") -> None:
        self.keys = list(parts) if isinstance(parts, dict) else None
        self.parts = list(parts.values()) if isinstance(parts, dict) else parts
        self.size: int = prod(part.size for part in self.parts)

    def _build(self, values: Sequence[Value]) -> Value:
        return list(values) if self.keys is None else dict(zip(self.keys, values, strict=True))

    def __iter__(self) -> Iterator[Value]:
        return map(self._build, product(*self.parts))

    def at(self, position: int) -> Value:
        values = []
        for part in reversed(self.parts):
            position, digit = divmod(position, part.size)
            values.append(part.at(digit))
        return self._build(values[::-1])

    def position(self, value: Value) -> int | None:
        if self.keys is not None and isinstance(value, dict) and value.keys() == set(self.keys):
            value = [value[key] for key in self.keys]
        elif self.keys is not None or not isinstance(value, list) or len(value) != len(self.parts):
            return None
        position = 0
        for part, item in zip(self.parts, value, strict=True):
            if (digit := part.position(item)) is None:
                return None
            position = position * part.size + digit
        return position


class Sum:
    """The members of each part in turn."""

    def __init__(self, parts: "Sequence[Domain]") -> None:
        self.parts = parts
        self.starts: list[int] = list(accumulate((part.size for part in parts), initial=0))
        self.size: int = self.starts[-1]

    def __iter__(self) -> Iterator[Value]:
        return chain.from_iterable(self.parts)

    def at(self, position: int) -> Value:
        which = bisect_right(self.starts, position) - 1
        return self.parts[which].at(position - self.starts[which])

    def position(self, value: Value) -> int | None:
        for start, part in zip(self.starts, self.parts, strict=False):
            if (position := part.position(value)) is not None:
                return start + position
        return None


Domain = Listed | Product | Sum
