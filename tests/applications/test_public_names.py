"""What a newcomer copies, from examples/ and notebooks/, uses only what polynb promises to keep."""

import ast
from importlib import import_module

import nbformat
import pytest
from IPython.core.inputtransformer2 import TransformerManager

from tests.support.known_answers import ROOT
from tests.support.tutorials import TUTORIALS

MODULES = ["polynb", "polynb.adapters", "polynb.adapters.standins", "polynb.embed", "polynb.handler", "polynb.learn"]
PUBLIC = {*MODULES, *(f"{module}.{name}" for module in MODULES for name in import_module(module).__all__)}
FILES = [*sorted((ROOT / "examples").rglob("*.py")), *TUTORIALS]


def python_of(path):
    if path.suffix == ".py":
        return path.read_text(encoding="utf-8")
    cells = (cell.source for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code")
    return "\n".join(map(TransformerManager().transform_cell, cells))


def imports(nodes):
    """Each as the name that it binds, what that name stands for, and what is imported."""
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            if isinstance(node, ast.ImportFrom):
                yield alias.asname or alias.name, f"{node.module}.{alias.name}", f"{node.module}.{alias.name}"
            else:
                top = alias.name.partition(".")[0]
                yield alias.asname or top, alias.name if alias.asname else top, alias.name


def private_names(text):
    nodes = list(ast.walk(ast.parse(text)))
    meanings = {bound: meaning for bound, meaning, _ in imports(nodes)}
    used = {name for _, _, name in imports(nodes) if name.partition(".")[0] == "polynb"}
    for node in (node for node in nodes if isinstance(node, ast.Attribute)):
        first, dot, rest = ast.unparse(node.value).partition(".")
        if (owner := meanings.get(first, "") + dot + rest) in MODULES:
            used.add(f"{owner}.{node.attr}")
        elif node.attr.startswith("_") and not node.attr.endswith("__") and ast.unparse(node.value) != "self":
            used.add(ast.unparse(node))
    return used - PUBLIC


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.relative_to(ROOT).as_posix())
def test_only_public_names_are_used(path):
    assert private_names(python_of(path)) == set()


def test_an_application_imports_itself_relatively_so_that_a_copy_does_not_run_the_original():
    for path in (ROOT / "examples").glob("*/*.py"):
        names = [name for _, _, name in imports(ast.walk(ast.parse(python_of(path))))]
        assert [name for name in names if name.startswith("examples.") and ".scratch." not in name] == [], path


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("import polynb.runtime", "polynb.runtime"),
        ("from polynb.program import Program", "polynb.program.Program"),
        ("from polynb import checker", "polynb.checker"),
        ("import polynb as p; p.trust.files", "polynb.trust"),
        ("from polynb import adapters; adapters.gmail", "polynb.adapters.gmail"),
        ("self.rt._kernel", "self.rt._kernel"),
    ],
)
def test_each_way_to_a_private_name_is_seen(text, name):
    assert private_names(text) == {name}
