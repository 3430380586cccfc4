"""`learn.export_traces`"""

from __future__ import annotations

from pathlib import Path
from typing import Any

from msgspec import Struct

from polynb.admission.auditing import Keys, Place, audited
from polynb.learning.exporting import export
from polynb.runtime.errors import StoreError
from polynb.runtime.journal.report import counted
from polynb.trust.errors import Refusal

_OMISSIONS = {
    "erasedSteps": ("step", "over an erased body"),
    "runtimeChains": ("chain", "of the runtime's own"),
    "unsignedEvents": ("event", "that the runtime has yet to sign, which it does when it closes"),
}


class Traces(Struct, frozen=True):
    """What an export wrote. It stands for its path, so it can be given to `mine`."""

    path: Path
    episodes: int
    steps: int
    omitted: dict[str, int]

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        lines = [f"exported {counted(self.episodes, 'episode')} with {counted(self.steps, 'step')}"]
        for name, (noun, which) in _OMISSIONS.items():
            if count := self.omitted[name]:
                lines.append(f"left out: {counted(count, noun)} {which}")
        return "\n".join(lines)

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(str(self))


def export_traces(
    out: Place,
    store: Place | None = None,
    *,
    project: Place | None = None,
    build: Place | None = None,
    certificate: Place | None = None,
    trust: Keys | None = None,
) -> Traces:
    """Verifies a store, and writes its episodes to a new file with every body, name and id masked."""
    path = Path(out)
    try:
        with audited(store, trust, certificate, build, project) as (opened, builds):
            header = export(opened, builds, path)
    except StoreError as error:
        raise Refusal(str(error)) from error
    return Traces(path.absolute(), header.episodes, header.steps, header.omitted)
