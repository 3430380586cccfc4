"""A model checker for the poly language, with a Jupyter workbench."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from polynb.diagnostics import Verdict
    from polynb.program import Program, Report

__all__ = ["Program", "Report", "Verdict"]

_HOMES = {"Program": "polynb.program", "Report": "polynb.program", "Verdict": "polynb.diagnostics"}


def __getattr__(name: str) -> object:
    # Importing any inner package runs this file, so it must load none of them.
    if name not in _HOMES:
        raise AttributeError(f"module 'polynb' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """Run by `%load_ext polynb`."""
    from polynb.notebook import register

    register(shell)
