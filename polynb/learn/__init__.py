"""From journals back to checked source: export, mine, adjudicate, promote, propose and refit."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    pass

_HOMES: dict[str, str] = {}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    # Mining needs neither the store nor the checker, so each step loads only when it is named.
    if name not in _HOMES:
        raise AttributeError(f"module 'polynb.learn' has no attribute {name!r}")
    return getattr(import_module(f"polynb.learn.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
