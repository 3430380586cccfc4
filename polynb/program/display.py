"""What a notebook is given to show."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from polynb.views.explorer.atlas import Atlas
    from polynb.views.explorer.saved import View

Forms = dict[str, Any]


class Output(NamedTuple):
    """A result's forms by MIME type. What differs from run to run, such as a widget's id, is in the metadata."""

    data: Forms
    metadata: Forms

    def for_ipython(self) -> Forms | tuple[Forms, Forms]:
        """What `_repr_mimebundle_` returns."""
        return (self.data, self.metadata) if self.metadata else self.data


def interactive(forms: Forms, view: View, atlases: Mapping[str, Atlas]) -> Output:
    """`forms` with the one that our renderer draws, and in a kernel the way to ask it for more."""
    from polynb.views.explorer.saved import MIME, payload

    shown = {machine.name: atlases[machine.name] for machine in view.machines if machine.name in atlases}
    metadata = {}
    if shown and in_a_kernel():
        from polynb.program.live import offer

        metadata[MIME] = offer(shown)
    return Output({**forms, MIME: payload(view)}, metadata)


def in_a_kernel() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and getattr(ipython.get_ipython(), "kernel", None) is not None
