"""Where two values differ, down inside maps, records and unions."""

from collections.abc import Iterator

from polynb.checker.report import Json
from polynb.views.words import is_items

Path = tuple[str | int, ...]


def changes(before: Json, after: Json, path: Path = ()) -> Iterator[tuple[Path, Json]]:
    """The smallest parts of `after` that make it out of `before`. A new constructor is one change."""
    if before == after:
        return
    if isinstance(before, list) and isinstance(after, list) and len(before) == len(after):
        for index, part in enumerate(after):
            yield from changes(before[index], part, (*path, index))
    elif _same_shape(before, after):
        for key, part in after.items():
            yield from changes(before[key], part, (*path, key))
    else:
        yield path, after


def _same_shape(before: Json, after: Json) -> bool:
    both = isinstance(before, dict) and isinstance(after, dict) and not is_items(after)
    return both and before.keys() == after.keys() and before.get("$") == after.get("$")


def path_text(path: Path) -> str:
    return str(path[0]) + "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path[1:])
