"""Writes a function out as a file of its own, with the imports, constants, functions and classes that it needs."""

from __future__ import annotations

import ast
import builtins
import datetime
import decimal
import inspect
import re
import symtable
import sys
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

Scope = Mapping[str, Any]
_OWN_NAMES = ("__name__", "__file__", "__doc__", "__class__")
_LONGEST_CONSTANT = 100_000
_BY_HAND = "make it inside the function, or write the handler's file yourself"


class Written(NamedTuple):
    name: str
    text: str
    packages: frozenset[str]  # the third-party ones that it imports


def written_out(function: Callable[..., object], root: Path) -> Written:
    """Raises ValueError, naming all that is missing. Modules under `root` are the project's, and may be imported."""
    inner = inspect.unwrap(function)
    if not isinstance(inner, FunctionType) or not inner.__code__.co_name.isidentifier():
        raise ValueError(f"a handler is a function made with `def`, not {function!r:.80}")
    name, writer = inner.__code__.co_name, _Writer(root)
    writer.define(name, function, {})
    if writer.faults:
        raise ValueError(f"the handler `{name}` cannot be written out: {'; '.join(dict.fromkeys(writer.faults))}")
    imports = sorted(set(writer.imports), key=lambda line: (line.startswith("from"), line))
    head = "\n\n".join(filter(None, ["\n".join(imports), "\n".join(writer.constants)]))
    return Written(name, "\n\n\n".join(filter(None, [head, *writer.definitions])) + "\n", frozenset(writer.packages))


class _Writer:
    def __init__(self, root: Path) -> None:
        self.imports: list[str] = []
        self.constants: list[str] = []
        self.definitions: list[str] = []  # each after those that it needs
        self.packages: set[str] = set()
        self.faults: list[str] = []
        self._root = root
        self._named: dict[str, object] = {}

    def define(self, name: str, value: Any, near: Scope) -> None:
        """`value` is a function or a class. `near` is the scope of whatever needs it."""
        self._named[name] = value
        inner = inspect.unwrap(value)
        scope = _scope_of(inner, near)
        if (text := _source(inner, scope)) is None:
            self.faults.append(f"the source of `{name}` is not to be found; define it in a cell or in a file")
            return
        try:
            needs = list(dict.fromkeys(_free_names(symtable.symtable(text, name, "exec"))))
        except SyntaxError:
            self.faults.append(f"`{name}` uses `nonlocal`, so it cannot stand alone")
            return
        for need in needs:
            if need in scope:
                self._supply(need, scope[need], scope, text, name)
            elif not hasattr(builtins, need) and need not in _OWN_NAMES:
                self.faults.append(f"`{name}` uses `{need}`, which is not defined; run the cell that defines it")
        own = inner.__name__ if inspect.isclass(inner) else inner.__code__.co_name
        if self._named.setdefault(own, value) is not value:
            self.faults.append(f"`{name}` was defined as `{own}`, which now names something else")
        self.definitions += [text, *[f"{name} = {own}"] * (own != name)]

    def _supply(self, name: str, value: Any, scope: Scope, text: str, user: str) -> None:
        if isinstance(value, ModuleType):
            self._import_module(name, value, text, user)
        elif name in self._named:
            if self._named[name] is not value and self._named[name] is not getattr(value, "__wrapped__", self):
                self.faults.append(f"`{name}` stands for two different things in the functions that it needs")
        else:
            self._named[name] = value
            if (spelt := self._spelt(value)) is not None:
                self.constants.append(f"{name} = {spelt}")
            elif origin := self._origin(name, value):
                self.imports.append(f"from {origin[0]} import {origin[1]}" + f" as {name}" * (origin[1] != name))
            elif _is_definition(value):
                self.define(name, value, scope)
            else:
                kind = "lambda" if inspect.isfunction(value) else type(value).__name__
                self.faults.append(f"`{user}` uses `{name}`, a {kind} that has no text to write; {_BY_HAND}")

    def _import_module(self, name: str, module: ModuleType, text: str, user: str) -> None:
        real = module.__name__
        if real == name == "polynb":
            self.imports.append("import polynb.handler")
        elif not self._may_import(real):
            self.faults.append(f"`{user}` uses the module `{real}`, which is not installed; copy it into {self._root}")
        else:
            # `import urllib` alone would not bring `urllib.parse`.
            inner = [f"{real}.{each}" for each in _submodules(name, module, text)]
            self.imports += [f"import {each}" for each in inner]
            self.imports += [f"import {real}" + f" as {name}" * (real != name)] * (real != name or not inner)

    def _may_import(self, module: str) -> bool:
        top = module.partition(".")[0]
        if top in sys.stdlib_module_names or top == "polynb":
            return True
        file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
        if {"site-packages", "dist-packages"} & set(file.parts):
            self.packages.add(top)
            return True
        return (
            top != "__main__"
            and bool(file.name)
            and file.resolve().is_relative_to(self._root / top)
            | (file.resolve() in (self._root / f"{top}.py", self._root / "handlers" / f"{top}.py"))
        )

    def _origin(self, name: str, value: object) -> tuple[str, str] | None:
        """The module from which it can be imported, and its name there."""
        from polynb import handler

        home = getattr(value, "__module__", None) or type(value).__module__
        parts = home.split(".") if isinstance(home, str) else []
        # `sha256` says that it comes from `_hashlib`, which the lint would refuse.
        public = [each.lstrip("_") for each in parts[:1] if each in sys.stdlib_module_names]
        for module in (handler.__name__, *public, *(".".join(parts[:length]) for length in range(1, len(parts) + 1))):
            for own in (getattr(value, "__name__", name), name):
                if vars(sys.modules.get(module, builtins)).get(own) is value and self._may_import(module):
                    return module, own
        return None

    def _spelt(self, value: object) -> str | None:
        """Python text for a constant, as it is now."""
        if isinstance(value, re.Pattern):
            self.imports.append("import re")
            return f"re.compile({value.pattern!r}, {value.flags})"
        if type(value) is decimal.Decimal:
            self.imports.append("from decimal import Decimal")
            return repr(value)
        if type(value) in (datetime.timedelta, datetime.date):
            self.imports.append(f"from datetime import {type(value).__name__}")
            return repr(value).removeprefix("datetime.")
        if type(value) is frozenset and (inner := self._spelt(set(value))):
            return f"frozenset({inner})"
        if type(value) in (type(None), bool, int, float, str, bytes, tuple, list, dict, set):
            with suppress(ValueError, SyntaxError, RecursionError):
                # A set's order would differ from run to run.
                text = f"{{{', '.join(sorted(map(repr, value)))}}}" if isinstance(value, set) and value else repr(value)
                if len(text) <= _LONGEST_CONSTANT and ast.literal_eval(text) == value:
                    return text
        return None


def _is_definition(value: Any) -> bool:
    inner = inspect.unwrap(value) if callable(value) else None
    return inspect.isclass(inner) or (inspect.isfunction(inner) and inner.__code__.co_name.isidentifier())


def _scope_of(defined: Any, near: Scope) -> Scope:
    if inspect.isclass(defined):
        module = sys.modules.get(defined.__module__)
        return near if module is None or near.get("__name__") == defined.__module__ else vars(module)
    enclosed = {}
    for name, cell in zip(defined.__code__.co_freevars, defined.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            enclosed[name] = cell.cell_contents
    return ChainMap(enclosed, defined.__globals__)


def _source(defined: Any, scope: Scope) -> str | None:
    try:
        text = inspect.getsource(defined)
    except (OSError, TypeError):
        return _class_in_cells(defined.__name__, scope) if inspect.isclass(defined) else None
    try:
        # Taking the indentation off as text would change a string that spans lines.
        return ast.unparse(ast.parse(f"if True:\n{text}").body[0].body[0]) if text[0].isspace() else text.rstrip()  # type: ignore[attr-defined]
    except SyntaxError:
        return None


def _class_in_cells(name: str, scope: Scope) -> str | None:
    """Python keeps no record of the cell in which a class was defined, so it is looked for in IPython's history."""
    for cell in reversed(scope.get("_ih", ())):
        with suppress(SyntaxError):
            for node in reversed(ast.parse(cell).body):
                if isinstance(node, ast.ClassDef) and node.name == name:
                    first = min([node.lineno, *(each.lineno for each in node.decorator_list)])
                    return "\n".join(cell.split("\n")[first - 1 : node.end_lineno])
    return None


def _free_names(table: symtable.SymbolTable) -> Iterator[str]:
    """What the text takes from its module."""
    for symbol in table.get_symbols():
        if symbol.is_referenced() and symbol.is_global():
            yield symbol.get_name()
    for inner in table.get_children():
        yield from _free_names(inner)


def _submodules(name: str, module: ModuleType, text: str) -> Iterator[str]:
    for chain in re.findall(rf"(?<![\w.]){re.escape(name)}((?:\.\w+)+)", text):
        parts = chain.split(".")[1:]
        paths = (".".join(parts[:length]) for length in range(len(parts), 0, -1))
        yield from [path for path in paths if f"{module.__name__}.{path}" in sys.modules][:1]
