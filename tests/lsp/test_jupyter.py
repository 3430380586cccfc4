"""jupyter-lsp finds the server by its entry point."""

import sys
from importlib.metadata import entry_points

from jupyter_lsp import LanguageServerManager, manager


def test_jupyter_lsp_takes_the_spec(monkeypatch):
    # Looking for every other language's server takes seconds.
    monkeypatch.setattr(manager, "entry_points", lambda group: entry_points(group=group, name="poly-lsp"))
    servers = LanguageServerManager(conf_d_language_servers={})
    servers.init_language_servers()
    spec = servers.language_servers["poly-lsp"]
    assert (spec["argv"][0], spec["argv"][-1], spec["mime_types"]) == (sys.executable, "lsp", ["text/x-poly"])
