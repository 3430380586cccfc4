"""From sources to a model: resolves names, checks types and the static rules, and lowers."""

from polynb.compiler.project import compile_sources
from polynb.compiler.source import Compilation, Source, Unit

__all__ = ["Compilation", "Source", "Unit", "compile_sources"]
