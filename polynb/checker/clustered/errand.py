"""What passes between the client and the lead."""

from __future__ import annotations

import pickle
import sys
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from polynb.checker.options import Options
from polynb.compiler import Compilation, Source

POLL_SECONDS = 0.1
# Pickle takes several frames for each level of an expression, where the checker takes one.
_PICKLING_DEPTH = 10_000


class Errand(Struct, frozen=True):
    """`news` and `order` name two Dask variables: the lead's progress, and the client's reason to stop, if any."""

    program: bytes
    options: Options
    news: str
    order: str
    after: str | None  # the loss that ended an earlier attempt


def portable(compilation: Compilation) -> bytes:
    """With no folder, so that a worker looks at no file of its own machine."""
    units = tuple(
        replace(each, source=Source(each.source.file, each.source.text), types={}) for each in compilation.units
    )
    depth = sys.getrecursionlimit()
    sys.setrecursionlimit(max(depth, _PICKLING_DEPTH))
    try:
        return pickle.dumps(Compilation(units, compilation.model))
    finally:
        sys.setrecursionlimit(depth)


def abandonment() -> Callable[[], bool]:
    """For a Dask task: tells whether nobody waits for it any more. Dask cannot end a thread, so the task must."""
    from distributed import get_worker

    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return lambda: task.state == "cancelled"
