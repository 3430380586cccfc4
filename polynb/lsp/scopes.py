"""The local names that are visible at a place in a tree."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from polynb.lsp.positions import holds
from polynb.syntax import tree
from polynb.syntax.tree.traversal import children


def path_to(root: tree.Node, line: int, col: int) -> list[tree.Node]:
    """The nodes around a cursor, outermost first. Between two that touch, the later is taken."""
    path = [root]
    while inside := [each for each in children(path[-1]) if holds(each.span, line, col)]:
        path.append(max(inside, key=lambda each: (each.span.line, each.span.col)))
    return path


def binders(path: Sequence[tree.Node]) -> Iterator[tuple[tree.Name, tree.Node]]:
    """Each name that may be bound at the end of `path`, with the form that binds it, innermost first.

    A bare name in a pattern is among them, though it may be a constructor.
    """
    leaf = path[-1]
    for node, inner in reversed(list(pairwise(path))):
        match node:
            case tree.Let(name) | tree.For(name) | tree.Binder(_, name) | tree.Caller(name) if name is leaf:
                yield name, node
            case tree.Body(statements):
                for statement in reversed([each for each in statements if each.span < inner.span]):
                    if isinstance(statement, tree.Let):
                        yield statement.name, statement
                    elif isinstance(statement, tree.Spawn):
                        yield statement.tag.name, statement
            case tree.For() if inner is node.body:
                yield node.name, node
            case tree.Case() if inner is not node.constructor:
                for part in node.parts:
                    if isinstance(part.value, tree.Dotted) and len(part.value.parts) == 1:
                        yield part.value.parts[0], part
            case tree.Quantified() if inner is node.body:
                yield node.binder.name, node.binder
            case tree.Liveness():
                yield from ((each.name, each) for each in reversed(node.binders) if each.span < inner.span)
            case tree.OutcomeLine(reply=tree.Name() as reply):
                yield reply, node
            case tree.Handler() if inner is node.body:
                if node.caller:
                    yield node.caller.name, node.caller
                yield from ((name, node) for name in node.params or ())
