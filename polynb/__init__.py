"""A model checker for the poly language, with a Jupyter workbench and a durable runtime."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from polynb.admission.auditing import replay, verify_journal
    from polynb.cluster.errors import ClusterError
    from polynb.diagnostics import Verdict
    from polynb.program import Program, Report
    from polynb.program.review.parcel import open_review
    from polynb.program.simulation.stored import open_journal
    from polynb.runtime.claims import Verified
    from polynb.runtime.clock import ManualClock
    from polynb.runtime.errors import PermanentError, RefusedDispatch, StoreError
    from polynb.runtime.loading.loaded import Runtime
    from polynb.runtime.loading.loader import load
    from polynb.trust.errors import Refusal

__all__ = [
    "ClusterError",
    "ManualClock",
    "PermanentError",
    "Program",
    "Refusal",
    "RefusedDispatch",
    "Report",
    "Runtime",
    "StoreError",
    "Verdict",
    "Verified",
    "load",
    "open_journal",
    "open_review",
    "replay",
    "verify_journal",
]

_HOMES = {
    "ClusterError": "cluster.errors",
    "ManualClock": "runtime.clock",
    "PermanentError": "runtime.errors",
    "Program": "program",
    "Refusal": "trust.errors",
    "RefusedDispatch": "runtime.errors",
    "Report": "program",
    "Runtime": "runtime.loading.loaded",
    "StoreError": "runtime.errors",
    "Verdict": "diagnostics",
    "Verified": "runtime.claims",
    "load": "runtime.loading.loader",
    "open_journal": "program.simulation.stored",
    "open_review": "program.review.parcel",
    "replay": "admission.auditing",
    "verify_journal": "admission.auditing",
}


def __getattr__(name: str) -> object:
    # Importing any inner package runs this file, so it must load none of them.
    if name not in _HOMES:
        raise AttributeError(f"module 'polynb' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"polynb.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """Run by `%load_ext polynb`."""
    from polynb.notebook import register

    register(shell)
