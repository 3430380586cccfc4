"""Pure functions from reports and state spaces to view data, text, JSON, HTML, DOT and SVG.

Import the module that you need: the text report must not wait for Graphviz.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polynb.views.explorer.saved import View


def standalone_html(view: View, title: str) -> str:
    """The interactive views as one offline page, all in ASCII, so that it may be saved in any encoding."""
    from polynb.views.standalone import page

    return page(view, title)
