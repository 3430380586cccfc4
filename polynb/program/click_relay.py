"""The widget that carries clicks from the free view's sandbox to Python. It draws only what callbacks print."""

from collections.abc import Callable
from pathlib import Path

import ipywidgets
from anywidget import AnyWidget

from polynb import views


class _Listener(AnyWidget):
    _esm = (Path(views.__file__).with_name("static") / "explore-widget.js").read_text(encoding="utf-8")


class ClickRelay:
    def __init__(self, choose: Callable[[int | None], None]) -> None:
        self._choose = choose
        self._printed = ipywidgets.Output()
        listener = _Listener()
        listener.on_msg(self._receive)
        self.model_id: str = ipywidgets.VBox([listener, self._printed]).model_id

    def _receive(self, _widget: object, message: dict[str, object], _buffers: object) -> None:
        state = message.get("state")
        self._printed.clear_output()
        with self._printed:
            self._choose(state if isinstance(state, int) else None)
