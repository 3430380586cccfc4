"""Paths to the nodes of a tree, such as `declarations/1/fields/0/type`, and the ids of fixes."""

import hashlib
from collections.abc import Iterator

import msgspec
from msgspec.structs import asdict

from polynb.diagnostics import Edit, Span
from polynb.syntax import tree

_ID_DIGITS = 12


def _steps(node: tree.Node) -> Iterator[tuple[str, tree.Node]]:
    for name, value in asdict(node).items():
        if isinstance(value, tree.Node):
            yield name, value
        elif isinstance(value, tuple):
            yield from ((f"{name}/{at}", each) for at, each in enumerate(value) if isinstance(each, tree.Node))


def _holds(outer: Span, inner: Span) -> bool:
    starts = (outer.line, outer.col) <= (inner.line, inner.col)
    return starts and (inner.end_line, inner.end_col) <= (outer.end_line, outer.end_col)


def _around(root: tree.Module, span: Span) -> Iterator[tuple[str, tree.Node]]:
    found: tuple[str, tree.Node] | None = ("", root)
    while found:
        yield found
        path, node = found
        inside = ((f"{path}/{step}".lstrip("/"), each) for step, each in _steps(node) if _holds(each.span, span))
        found = next(inside, None)


def nodes_around(root: tree.Module, span: Span) -> list[tree.Node]:
    """From the module down to the innermost node that holds `span`."""
    return [node for _, node in _around(root, span)]


def path_of(root: tree.Module, node: tree.Node) -> str:
    return next(path for path, each in _around(root, node.span) if each is node)


def common_path(root: tree.Module, nodes: list[tree.Node]) -> str:
    """Of the smallest node that is, or holds, each of `nodes`."""
    chains = [[(path, each) for path, each in _around(root, node.span)] for node in nodes]
    found = ""
    for level in zip(*chains, strict=False):
        if len({path for path, _ in level}) > 1:
            break
        found, shared = level[0]
        if any(shared is node for node in nodes):
            break
    return found


def nodes_along(root: tree.Module, path: str) -> list[tree.Node]:
    """From the module down to the node at `path`. Raises LookupError if there is none."""
    found: list[tree.Node] = [root]
    rest = f"{path}/" if path else ""
    while rest:
        step, node = next(((step, each) for step, each in _steps(found[-1]) if rest.startswith(f"{step}/")), ("", None))
        if node is None:
            raise LookupError(path)
        found.append(node)
        rest = rest[len(step) + 1 :]
    return found


def fix_id(name: str, module_digest: str, edit: Edit) -> str:
    covered = {"moduleDigest": module_digest, "nodeId": edit.node, "edit": msgspec.to_builtins(edit)}
    return f"{name}@{hashlib.sha256(msgspec.json.encode(covered, order='sorted')).hexdigest()[:_ID_DIGITS]}"
