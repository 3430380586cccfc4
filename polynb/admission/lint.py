"""The handler lint, on one parsed file. It is a discipline, and no sandbox."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator

from polynb.admission.lint_headers import header_faults
from polynb.admission.lint_modules import Fault, module_faults
from polynb.diagnostics import Code

_SPELL_OUT = "write the code out, so that it can be read"
_BANNED = {
    "open": "use `caps.store`, or `caps.content.read` for a body",
    "input": "what it needs belongs in the payload",
    "breakpoint": "take it out",
    **dict.fromkeys(("__import__", "__loader__", "__spec__"), "use an `import` statement"),
    **dict.fromkeys(("eval", "exec", "compile", "globals", "locals", "vars", "__builtins__"), _SPELL_OUT),
}
_BY_NAME = ("getattr", "setattr")
_Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def lint(tree: ast.Module) -> list[Fault]:
    return sorted({*module_faults(tree), *_builtin_faults(tree), *_attribute_faults(tree), *header_faults(tree)})


def _builtin_faults(tree: ast.Module) -> Iterator[Fault]:
    calls = {node.func: node for node in ast.walk(tree) if isinstance(node, ast.Call)}
    for name in _possible_builtins(tree):
        if name.id in _BANNED:
            yield _ambient(name.lineno, f"uses `{name.id}`, which a handler may not; {_BANNED[name.id]}")
        elif name.id in _BY_NAME:
            match calls[name].args if name in calls else []:
                case [owner, ast.Constant(str(attribute)), *_] if not isinstance(owner, ast.Starred):
                    yield from _private(name.lineno, owner, attribute)
                case _:
                    yield _ambient(name.lineno, f"uses `{name.id}` with a computed name; spell it out, or use a dict")


def _attribute_faults(tree: ast.Module) -> Iterator[Fault]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            yield from _private(node.end_lineno or node.lineno, node.value, node.attr)
        elif isinstance(node, ast.MatchClass):
            yield from (fault for name in node.kwd_attrs for fault in _private(node.lineno, None, name))


def _private(line: int, owner: ast.expr | None, attribute: str) -> Iterator[Fault]:
    match owner:
        case ast.Name("self") | ast.Call(ast.Name("super"), []):
            pass
        case _ if attribute.startswith("_"):
            yield _ambient(line, f"uses the attribute `{attribute}`; only those of `self` may start with an underscore")


def _possible_builtins(tree: ast.Module) -> Iterator[ast.Name]:
    """A parameter called `input`, or the file's own `def open`, is no builtin."""
    # A function's body runs when the whole file has; any other statement sees only what came before it.
    in_the_end, so_far = _surely_bound(tree.body), frozenset[str]()
    for statement in tree.body:
        todo: list[tuple[ast.AST, frozenset[str]]] = [(statement, so_far)]
        while todo:
            node, own = todo.pop()
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Store) and node.id not in own:
                yield node
            inside, hidden = _scope(node, in_the_end)
            todo += [(each, own | hidden if each in inside else own) for each in ast.iter_child_nodes(node)]
        so_far |= _surely_bound([statement])


def _scope(node: ast.AST, of_file: frozenset[str]) -> tuple[set[ast.AST], frozenset[str]]:
    """The children that see the names which the node binds, and those names."""
    if isinstance(node, _Function):
        body: list[ast.AST] = [*node.body] if isinstance(node.body, list) else [node.body]
        parameters = {each.arg for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)}
        return set(body), of_file | parameters | _local(body)
    if isinstance(node, _Comprehension):
        targets = _local(each.target for each in node.generators)
        # The first iterable is worked out before anything is bound.
        early = {each.id for each in ast.walk(node.generators[0].iter) if isinstance(each, ast.Name)}
        return set(ast.iter_child_nodes(node)), targets - early
    return set(), frozenset()


def _local(nodes: Iterable[ast.AST]) -> frozenset[str]:
    todo, bound, shared = list(nodes), set[str](), set[str]()
    while todo:
        match node := todo.pop():
            case ast.Name(name, ast.Store()) | ast.FunctionDef(name) | ast.ClassDef(name) | ast.MatchAs(name=str(name)):
                bound.add(name)
            case ast.alias(name, other):
                bound.add(other or name)
            case ast.Global(names):
                shared.update(names)
        if not isinstance(node, _Function | _Comprehension | ast.ClassDef):
            todo += ast.iter_child_nodes(node)
    return frozenset(bound - shared)


def _surely_bound(statements: Iterable[ast.stmt]) -> frozenset[str]:
    return _local(each for each in statements if isinstance(each, ast.FunctionDef | ast.ImportFrom | ast.Assign))


def _ambient(line: int, message: str) -> Fault:
    return Fault(line, Code.AMBIENT_EFFECT_IN_HANDLER, message)
