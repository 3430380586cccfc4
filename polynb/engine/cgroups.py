"""Finds the control groups that hold the process, whose limits all bind it."""

from collections.abc import Iterator
from pathlib import Path

CGROUPS, MEMBERSHIPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def groups_around(controller: str, root: Path, memberships: Path) -> Iterator[tuple[Path, bool]]:
    """Each one's folder, which may not exist here, and whether it is of the first version, whose files differ."""
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        base, inner = root / controller if controllers else root, Path(group.lstrip("/"))
        for each in (inner, *inner.parents):
            yield base / each, bool(controllers)
