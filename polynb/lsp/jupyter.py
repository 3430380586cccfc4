"""Tells jupyter-lsp how to start the server. Jupyter loads this as it starts, so it imports next to nothing."""

import sys
from importlib.util import find_spec


def spec(manager: object) -> dict[str, dict[str, object]]:
    # jupyter-lsp takes an empty `argv` for a server that is not installed.
    argv = [sys.executable, "-P", "-m", "polynb", "lsp"] if find_spec("pygls") else []
    return {
        "poly-lsp": {
            "version": 2,
            "argv": argv,
            "display_name": "poly",
            "languages": ["poly"],
            "mime_types": ["text/x-poly"],
            "install": {"pip": "pip install '.[lsp]'"},
        }
    }
