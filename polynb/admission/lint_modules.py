"""The standard and polynb modules that a handler may use, and the others that can be reached through them."""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from polynb.diagnostics import Code

ALLOWED = (
    "json", "re", "math", "decimal", "datetime", "dataclasses", "enum", "typing", "collections", "itertools",
    "functools", "hashlib", "base64", "email", "urllib.parse", "__future__", "polynb.handler",
)  # fmt: skip
# `import urllib.parse` binds `urllib`, of which only this much may be used.
_AROUND = {"urllib": ("parse",), "polynb": ("handler", "PermanentError")}
_INSTEAD = {
    "use `caps.egress` or `caps.api`; `urllib.parse` is allowed": ("urllib", "http", "socket", "ssl", "smtplib"),
    "use `caps.exec.run`": ("subprocess", "multiprocessing"),
    "use `caps.secrets.get`, `caps.store` or `caps.exec.run`": ("os",),
    "use `caps.store`": ("pathlib", "io", "shutil", "tempfile", "sqlite3", "shelve"),
    "`ctx.intent_id` is a unique name that stays the same on a retry": ("uuid", "random", "secrets"),
    "`datetime` tells the time, and the effect's `retry` does the waiting": ("time",),
    "of polynb it may import only `polynb.handler`, which has `PermanentError`": ("polynb",),
}


class Fault(NamedTuple):
    line: int
    code: Code
    message: str


def module_faults(tree: ast.Module) -> Iterator[Fault]:
    bound: dict[str, str] = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for each in (each for each in node.names if _is_judged(each.name)):
                top = each.name.partition(".")[0]
                if fault := _import_fault(node.lineno, each.name):
                    yield fault
                else:
                    bound[each.asname or top] = each.name if each.asname else top
        elif isinstance(node, ast.ImportFrom) and not node.level and node.module and _is_judged(node.module):
            for each in node.names:
                name = f"{node.module}.{each.name}"
                module = name if name in ALLOWED else node.module
                if fault := _import_fault(node.lineno, module) or _reach_fault(node.lineno, name):
                    yield fault
                elif each.name.startswith("_"):
                    yield Fault(node.lineno, Code.AMBIENT_EFFECT_IN_HANDLER, f"imports `{name}`, which is private")
                else:
                    bound[each.asname or each.name] = name
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and (dotted := _dotted(node, bound)):
            yield from filter(None, [_reach_fault(node.lineno, dotted)])


def _is_judged(module: str) -> bool:
    top = module.partition(".")[0]
    return top in sys.stdlib_module_names or top == "polynb"


def _is_allowed(module: str) -> bool:
    return "._" not in module and any(f"{module}.".startswith(f"{each}.") for each in ALLOWED)


def _import_fault(line: int, module: str) -> Fault | None:
    if not _is_allowed(module):
        return _ambient(line, f"imports `{module}`", module)
    with suppress(ImportError):
        import_module(module)
        return None
    return Fault(line, Code.HANDLER_NOT_CERTIFIABLE, f"imports `{module}`, and there is no such module")


def _reach_fault(line: int, dotted: str) -> Fault | None:
    """Such as `typing.sys`. Only allowed modules are imported to find out, and never the project's."""
    top, *rest = dotted.split(".")
    if top in _AROUND and rest[0] not in _AROUND[top]:
        return _ambient(line, f"uses `{top}.{rest[0]}`", top)
    value: object = import_module(top)
    for at, name in enumerate(rest, 1):
        value = getattr(value, name, None)
        if isinstance(value, ModuleType) and not _is_allowed(value.__name__):
            path = ".".join([top, *rest[:at]])
            return _ambient(line, f"reaches `{value.__name__}` through `{path}`", value.__name__)
    return None


def _dotted(node: ast.expr, bound: dict[str, str]) -> str | None:
    names: list[str] = []
    while isinstance(node, ast.Attribute):
        names.append(node.attr)
        node = node.value
    return ".".join([bound[node.id], *names[::-1]]) if isinstance(node, ast.Name) and node.id in bound else None


def _ambient(line: int, act: str, module: str) -> Fault:
    usual = f"the standard modules that it may import are {', '.join(ALLOWED[:-1])}"
    advice = next((advice for advice, tops in _INSTEAD.items() if module.partition(".")[0] in tops), usual)
    return Fault(line, Code.AMBIENT_EFFECT_IN_HANDLER, f"{act}, which a handler may not; {advice}")
