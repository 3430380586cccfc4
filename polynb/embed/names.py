"""What each name at the top of the Python file stands for, and the literals that may be written with them."""

import ast
import json
import operator
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cached_property

from polynb import embed
from polynb.diagnostics import Span, did_you_mean
from polynb.embed.marks import Located, Outside, Python

WORDS = "polynb.embed"
# In a poly expression, each of these would not be read as the author's own name.
_TAKEN = frozenset({"true", "false", "forall", "exists", "none", "self", "pre", "post", "action", "_"})
_NAME = re.compile(r"[^\W\d]\w*")
_HELPERS = ("__future__", "dataclasses", "enum", "typing", "typing_extensions", "polynb")
_BUILTINS = ("all", "any", "bool", "dict", "int", "isinstance", "property", "range", "str")
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
}


class Names:
    def __init__(self, python: Python) -> None:
        self.python = python
        self.mark = python.mark
        self.imported: dict[str, str] = {}
        self.uses: set[str] = set()
        self.values: dict[str, ast.expr] = {}  # constants and type aliases
        self.enums: dict[str, list[str]] = {}
        self.records: dict[str, dict[str, ast.expr]] = {}
        self.claims: dict[str, dict[str, ast.expr]] = {}
        self.unions: dict[str, list[str]] = {}
        self.union_of: dict[str, str] = {}
        self.machines: set[str] = set()
        self._bound: set[str] = set()

    def bind(self, name: str, at: Located | Span) -> None:
        if name in self._bound:
            raise Outside(at, f"`{name}` is defined twice, and Python would keep only the last", "rename one of them")
        self._bound.add(name)

    def take_import(self, node: ast.Import | ast.ImportFrom) -> list[str]:
        """Returns its `use` lines."""
        if isinstance(node, ast.ImportFrom) and node.level:
            raise Outside(node, "a relative import has no poly form", "name the module: `from shop import Order`")
        lines = []
        for alias in node.names:
            path = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            top = path.partition(".")[0]
            if path == f"{WORDS}.*":
                for word in embed.__all__:
                    self._import(word, f"{WORDS}.{word}", alias)
                continue
            if alias.name == "*":
                raise Outside(alias, "`import *` hides which names are meant", "list the names")
            if top in sys.stdlib_module_names and top not in _HELPERS:
                hint = "a machine imports only polynb.embed, enum, dataclasses, typing and other poly modules"
                raise Outside(alias, f"`{top}` has no poly form", hint)
            if path.startswith(f"{WORDS}.") and alias.name not in (WORDS, *embed.__all__):
                hint = did_you_mean(alias.name, embed.__all__) or "`help(polynb.embed)` lists its names"
                raise Outside(alias, f"polynb.embed has no `{alias.name}`", hint)
            whole = isinstance(node, ast.Import) and not alias.asname
            meant = (top if whole else path).replace("typing_extensions", "typing", top == "typing_extensions")
            self._import(top if whole else alias.asname or alias.name, meant, alias)
            if top not in _HELPERS and path not in self.uses:
                self.uses.add(path)
                lines.append(self.mark(alias, f"use {dotted(path, alias)}"))
        return lines

    def _import(self, name: str, path: str, at: Located) -> None:
        if self.imported.get(name) != path:
            self.bind(name, at)
            self.imported[name] = path

    def path(self, node: ast.expr, hidden: Collection[str] = ()) -> str:
        """The full name of what was imported or is built in, and otherwise "". `hidden` are the nearer names."""
        match node:
            case ast.Name(name) if name not in hidden:
                built_in = name in _BUILTINS and name not in self._bound
                return f"builtins.{name}" if built_in else self.imported.get(name, "")
            case ast.Attribute(base, name) if path := self.path(base, hidden):
                return f"{path}.{name}"
        return ""

    def word(self, node: ast.expr, hidden: Collection[str] = ()) -> str:
        """Which name of polynb.embed this is, under whatever alias."""
        path = self.path(node, hidden)
        return path.removeprefix(f"{WORDS}.") if path.startswith(f"{WORDS}.") else ""

    def foreign(self, node: ast.expr, hidden: Collection[str] = ()) -> str:
        """The poly name of something in a used module."""
        path = self.path(node, hidden)
        return path if any(f"{path}.".startswith(f"{use}.") for use in self.uses) else ""

    def expanded(self, node: ast.expr, hidden: Collection[str] = ()) -> ast.expr:
        """The value of a constant or an alias. None can refer to a later one, so this ends."""
        while isinstance(node, ast.Name) and node.id in self.values and node.id not in hidden:
            node = self.values[node.id]
            hidden = ()
        return node

    @cached_property
    def constructors(self) -> Counter[str]:
        """How many types have each."""
        return Counter(name for own in (*self.enums.values(), *self.unions.values(), ["Unknown"]) for name in own)

    def text(self, node: ast.expr, hidden: Collection[str] = ()) -> str:
        match self.expanded(node, hidden):
            case ast.Constant(str(text)):
                if re.search("[\ud800-\udfff]", text):
                    raise Outside(node, "this string holds half of a surrogate pair", "write the character itself")
                return text
        raise Outside(node, "this must be a plain string", 'write it out, as in "out-of-stock"')

    def string(self, node: ast.expr, hidden: Collection[str] = ()) -> str:
        return self.mark(node, json.dumps(self.text(node, hidden), ensure_ascii=False))

    def spelt(self, node: ast.expr, form: str, example: str, hidden: Collection[str] = ()) -> str:
        """A string that stands in the poly text without its quotes."""
        text = self.text(node, hidden)
        if not re.fullmatch(form, text):
            raise Outside(node, f"{text!r:.60} cannot stand here", f"write {example}")
        return self.mark(node, text)

    def name(self, node: ast.expr, hidden: Collection[str] = ()) -> str:
        return self.spelt(node, _NAME.pattern, "a name of letters, digits and `_`", hidden)

    def duration(self, node: ast.expr, hidden: Collection[str] = ()) -> str:
        return self.spelt(node, "[0-9]+(ms|[smhd])", 'a duration: "500ms", "30s", "5m", "2h" or "7d"', hidden)

    def integer(self, node: ast.expr, hidden: Collection[str] = ()) -> int | None:
        match self.expanded(node, hidden):
            case ast.Constant(int(value)) if not isinstance(value, bool):
                if value.bit_length() > 64:
                    raise Outside(node, "this number is too large", "integers lie within ±(2**53 - 1)")
                return value
            case ast.UnaryOp(ast.USub(), operand) if (inner := self.integer(operand, hidden)) is not None:
                return -inner
        return None

    def folded(self, node: ast.expr, hidden: Collection[str] = ()) -> int | None:
        """The value of arithmetic on constants, for where poly takes only a number."""
        if not (isinstance(node, ast.BinOp) and (operate := _OPERATORS.get(type(node.op)))):
            return self.integer(node, hidden)
        left, right = self.folded(node.left, hidden), self.folded(node.right, hidden)
        if left is None or right is None:
            return None
        if right == 0 and isinstance(node.op, ast.FloorDiv | ast.Mod):
            raise Outside(node, "this divides by zero", "use another divisor")
        return self.integer(ast.copy_location(ast.Constant(operate(left, right)), node))

    def whole(self, node: ast.expr, hidden: Collection[str] = ()) -> int:
        if (value := self.folded(node, hidden)) is None:
            raise Outside(node, "this must be a whole number", "write a literal, a constant, or arithmetic on them")
        return value

    def decimal(self, node: ast.expr, hidden: Collection[str] = ()) -> str:
        match self.expanded(node, hidden):
            case ast.Constant(float(value)) if re.fullmatch(r"[0-9]+\.[0-9]{1,3}", repr(value)):
                return self.mark(node, repr(value))
        raise Outside(node, "this must be a number with one to three decimal places", "write it like 0.95")

    def flag(self, node: ast.expr, hidden: Collection[str] = ()) -> bool:
        match self.expanded(node, hidden):
            case ast.Constant(bool(value)):
                return value
        raise Outside(node, "this must be `True` or `False`", "write one of them")


def own_name(name: str, at: Located | Span) -> str:
    if name in _TAKEN or name.startswith("__") or not _NAME.fullmatch(name):
        raise Outside(at, f"`{name}` cannot be a name in poly, or has another meaning there", "choose another name")
    return name


def dotted(path: str, at: Located | Span) -> str:
    return ".".join(own_name(part, at) for part in path.split("."))


def arguments(
    call: ast.Call, least: int, usage: str, keywords: Collection[str] = ()
) -> tuple[list[ast.expr], dict[str, ast.expr]]:
    """Exactly `least` by position, and any of `keywords` by name."""
    named = keywords_of(call.keywords)
    for keyword in call.keywords:
        if keyword.arg not in keywords:
            hint = did_you_mean(keyword.arg or "", list(keywords)) or f"write `{usage}`"
            raise Outside(keyword, f"`{ast.unparse(call.func)}` takes no `{keyword.arg}`", hint)
    if len(call.args) != least:
        raise Outside(call, f"these are not the arguments of `{ast.unparse(call.func)}`", f"write `{usage}`")
    return call.args, named


def keywords_of(keywords: Sequence[ast.keyword]) -> dict[str, ast.expr]:
    named: dict[str, ast.expr] = {}
    for keyword in keywords:
        if keyword.arg is None or keyword.arg in named:
            raise Outside(keyword, "each argument must be written out, once", "write `name=value`")
        named[keyword.arg] = keyword.value
    return named


def meaningful(body: Sequence[ast.stmt]) -> list[ast.stmt]:
    """Without docstrings, `pass` and `...`."""

    def is_idle(node: ast.stmt) -> bool:
        match node:
            case ast.Pass():
                return True
            case ast.Expr(ast.Constant(value)):
                return value is ... or isinstance(value, str)
        return False

    return [node for node in body if not is_idle(node)]
