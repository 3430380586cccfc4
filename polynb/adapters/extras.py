"""Imports a library that only an extra installs."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as missing:
        advice = f'run `pip install ".[{extra}]"` in the clone of polynb'
        raise ModuleNotFoundError(f"this needs {module}, which the extra `{extra}` has: {advice}") from missing
