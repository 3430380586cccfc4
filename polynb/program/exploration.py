"""What `Graph.explore` returns: the free view, and the way back from its clicks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from polynb.checker.report import Witness
from polynb.program.limits import BadArgument
from polynb.views.graph_data import GraphData
from polynb.views.network_data import MOST_STATES, USUAL_STATES, network_data

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace
    from polynb.program.click_relay import ClickRelay

MIME = "application/vnd.polynb.explore.v1+json"

OnClick = Callable[[dict[str, Any]], object]


class Exploration:
    """A machine's states, to drag, search and click. Show it as the last value of a cell."""

    def __init__(
        self,
        space: StateSpace,
        witness: Witness | None,
        by: Sequence[str],
        *,
        picture: GraphData,
        max_states: int = USUAL_STATES,
    ) -> None:
        if isinstance(max_states, bool) or not isinstance(max_states, int) or not 1 <= max_states <= MOST_STATES:
            raise BadArgument("max_states", max_states, f"a whole number from 1 to {MOST_STATES:,}")
        self._data = network_data(space, witness, by, max_states, picture.noun)
        # The widget lives as long as the kernel, so it must not hold the whole space.
        self._states = {spot.index: space.state(spot.index) for spot in self._data.spots}
        self._picture = picture
        self._selected: int | None = None
        self._callbacks: list[OnClick] = []
        self._relay: ClickRelay | None = None

    @property
    def selected(self) -> dict[str, Any] | None:
        """The chosen state's fields as plain JSON values, or None while none is chosen."""
        return None if self._selected is None else deepcopy(self._states[self._selected])

    def on_click(self, callback: OnClick) -> OnClick:
        """Call `callback(state)` whenever a state is chosen. What it prints shows under the view. Also a decorator."""
        if not callable(callback):
            raise BadArgument("callback", callback, "a function that takes a state")
        self._callbacks.append(callback)
        return callback

    def to_html(self) -> str:
        """A page that stands alone and loads nothing."""
        from polynb.views.network_page import network_page

        return network_page(self._data)

    def __str__(self) -> str:
        return self._data.caption

    def __repr__(self) -> str:
        return f"<Exploration {self}>"

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, object], dict[str, object]]:
        from polynb.program.click_relay import ClickRelay
        from polynb.views.html import graph_html
        from polynb.views.network_page import framed_html

        self._relay = self._relay or ClickRelay(self._choose)
        html = framed_html(self._data, self.to_html(), graph_html(self._picture))
        forms: dict[str, object] = {MIME: {"caption": str(self)}, "text/html": html, "text/plain": str(self)}
        return forms, {MIME: {"widget": self._relay.model_id}}

    def _choose(self, index: int | None) -> None:
        self._selected = index if index in self._states else None
        if index in self._states:
            for callback in tuple(self._callbacks):
                callback(deepcopy(self._states[index]))
