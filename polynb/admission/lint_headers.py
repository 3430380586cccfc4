"""Finds where a handler reads a header that holds a token or a cookie. Setting one is allowed."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from polynb.admission.lint_modules import Fault
from polynb.diagnostics import Code
from polynb.runtime.capabilities.http import SECRET_HEADERS

_GETTERS = ("get", "pop", "get_all", "get_list", "getlist", "getheader")


def header_faults(tree: ast.Module) -> Iterator[Fault]:
    assigned = list(_assignments(tree))
    named = {name: header for name, value in assigned if (header := _secret(value, {}))}
    holders = {name for name, value in assigned if _holds_headers(value, set())}
    for node in ast.walk(tree):
        for owner, key in _reads(node):
            header = _secret(key, named)
            # In a payload or in JSON, "authorization" is an ordinary word, as of a card payment.
            if header and (header != "authorization" or _holds_headers(owner, holders)):
                message = f"reads the header `{header.lower()}`, which a handler is never shown; take the read out"
                yield Fault(key.lineno, Code.TOKEN_READ_IN_HANDLER, message)


def _reads(node: ast.AST) -> Iterator[tuple[ast.expr, ast.expr]]:
    match node:
        case ast.Subscript(owner, key, ast.Load()) | ast.Compare(key, [ast.In() | ast.NotIn()], [owner]):
            yield owner, key
        case ast.Call(ast.Attribute(owner, method), [key, *_]) if method in _GETTERS:
            yield owner, key
        case ast.Compare(left, [ast.Eq()], [right]):
            yield from ((left, right), (right, left))


def _assignments(tree: ast.Module) -> Iterator[tuple[str, ast.expr]]:
    for node in ast.walk(tree):
        match node:
            case ast.Assign([target, *_], value) | ast.AnnAssign(target, _, ast.expr() as value):
                pass
            case ast.For(target, value) | ast.comprehension(target, value) | ast.NamedExpr(target, value):
                pass
            case _:
                continue
        yield from ((each.id, value) for each in ast.walk(target) if isinstance(each, ast.Name))


def _secret(key: ast.expr, named: dict[str, str]) -> str | None:
    match key:
        case ast.Constant(str(text)) if text.lower() in SECRET_HEADERS:
            return text
        case ast.Name(name):
            return named.get(name)
    return None


def _holds_headers(node: ast.AST, holders: set[str]) -> bool:
    """`answer.headers.items()` does, and `get(url, headers=…).json()` does not."""
    todo = [node]
    while todo:
        match each := todo.pop():
            case ast.Name(word) | ast.Attribute(_, word) | ast.Constant(str(word)) if "header" in word.lower():
                return True
            case ast.Name(name) if name in holders:
                return True
            case ast.Call(ast.Attribute() as method):
                todo.append(method)
            case _:
                todo += ast.iter_child_nodes(each)
    return False
