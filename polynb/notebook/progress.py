"""Progress that shows while a check runs, and leaves nothing in the saved notebook."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from IPython.core.interactiveshell import InteractiveShell

from polynb.checker.options import Progress
from polynb.views.words import progress_text

_QUIET_SECONDS = 0.5
_DISPLAY = "polynb-progress"


@contextmanager
def showing_progress(shell: InteractiveShell, *, owns_output: bool) -> Iterator[Callable[[Progress], None]]:
    """Only a cell that `owns_output` can be cleared. In any other, earlier output stays, and the line is emptied."""
    publisher = shell.display_pub
    began = time.monotonic()
    # Updates reach every output with the same id, those of earlier cells too.
    transient = {"display_id": f"{_DISPLAY}-{time.time_ns()}"}
    shown = False

    def show(progress: Progress) -> None:
        nonlocal shown
        if time.monotonic() - began >= _QUIET_SECONDS and hasattr(shell, "kernel"):
            publisher.publish({"text/plain": progress_text(progress)}, transient=transient, update=shown)
            shown = True

    try:
        yield show
    finally:
        if shown and owns_output:
            publisher.clear_output()  # type: ignore[no-untyped-call]
        elif shown:
            publisher.publish({}, transient=transient, update=True)
