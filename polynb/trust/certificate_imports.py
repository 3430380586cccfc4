"""Which project file an import in a handler stands for, alike at admission and at load.

A module is known by its path in the project, as a tuple of names: ("handlers", "valve") for handlers/valve.py.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection

Name = tuple[str, ...]


def name_of(path: str) -> Name:
    return tuple(path.removesuffix(".py").removesuffix("/__init__").split("/"))


def paths_of(name: Name) -> tuple[str, str]:
    """A package comes before a module of its name, as in Python."""
    return "/".join([*name, "__init__.py"]), "/".join(name) + ".py"


def is_given(top: str, packages: Collection[str]) -> bool:
    """These come before project files, so that handlers/email.py can import the standard `email`."""
    return top in sys.stdlib_module_names or top == "polynb" or top in packages


def home_of(top: str, importer: str, exists: Callable[[Name], bool]) -> Name | None:
    """The folder in which `import top` finds a module of the project: the project's own, or else the importer's."""
    return next((home for home in ((), tuple(importer.split("/")[:-1])) if exists((*home, top))), None)
