"""Tab in a `%%poly` cell."""

import re
from collections.abc import Iterator

from IPython.core.completer import CompletionContext, SimpleCompletion, SimpleMatcherResult, context_matcher
from IPython.core.interactiveshell import InteractiveShell

from polynb.diagnostics import Code, Verdict
from polynb.editing.completing import complete_line, names_of, words_at
from polynb.editing.reading import DECLARATIONS, MEMBERS, MODULE
from polynb.editing.suggestions import Suggestion
from polynb.notebook.session import VIEWS
from polynb.project.cell_line import BadCellLine, CellLine, read_cell_line
from polynb.project.cells import Notebook
from polynb.project.outline import module_name, outline

_IDENTIFIER = "polynb.cells"
_MAGIC = re.compile(r"\s*%%poly(?=\s)(?P<line>.*)")
_OPTIONS = [
    f"--{name.removeprefix('bind_').replace('_', '-')}" for name in CellLine.__struct_fields__ if name != "module"
]
# The icons of JupyterLab's list go by these words.
_SHOWN_AS = {"parameter": "param", "slot": "field", "local": "name"}


class _Nothing(list[SimpleCompletion]):
    """IPython lets a matcher silence the others only if it has something to offer. This has a length, and no items."""

    def __len__(self) -> int:
        return 1


def add_completion(shell: InteractiveShell, notebook: Notebook) -> None:
    @context_matcher(identifier=_IDENTIFIER, priority=100)  # type: ignore[untyped-decorator]
    def matcher(context: CompletionContext) -> SimpleMatcherResult:
        lines = context.full_text.split("\n")
        cursor = sum(len(line) + 1 for line in lines[: context.cursor_line]) + context.cursor_position
        completed = complete(context.full_text, cursor, notebook)
        if completed is None:
            return {"completions": [], "suppress": False}
        prefix, found = completed
        completions = [SimpleCompletion(word, type=_SHOWN_AS.get(kind, kind)) for word, kind in found]
        return {"completions": completions or _Nothing(), "suppress": True, "matched_fragment": prefix}

    matchers = shell.Completer.custom_matchers
    matchers[:] = [*(each for each in matchers if getattr(each, "matcher_identifier", None) != _IDENTIFIER), matcher]


def complete(cell: str, cursor: int, notebook: Notebook) -> tuple[str, list[Suggestion]] | None:
    """The word begun before `cursor` and how it could go on, or None if that is not for poly to say."""
    magic = _MAGIC.match(cell)
    if magic is None or cursor <= magic.start("line"):
        return None
    if cursor <= magic.end():
        *earlier, prefix = re.split(r"[\s,=]", cell[magic.start("line") : cursor])
        flag = next((word for word in reversed(earlier) if word), "")
        return prefix, [each for each in _options(flag, prefix, notebook) if each[0].startswith(prefix)]
    body, cursor = cell[magic.end() :].replace("\r", " "), cursor - magic.end()
    line = body[body.rfind("\n", 0, cursor) + 1 : cursor]
    return complete_line(
        line,
        notebook.snapshot,
        lambda prefix: _in_body(_read_line(magic["line"]), body, cursor - len(prefix), prefix, notebook),
    )


def _options(flag: str, prefix: str, notebook: Notebook) -> Iterator[Suggestion]:
    match flag:
        case "--view":
            yield from ((view, "value") for view in VIEWS)
        case "--reference":
            yield from (("auto", "value"), ("full", "value"))
        case "--into":
            for module, text in notebook.snapshot().items():
                yield from ((f"{module}.{each.name}", "machine") for each in names_of(text) if each.kind == "machine")
        case _ if flag == "--expect" or (flag in {*Verdict, *Code} and prefix[:1].isupper()):
            yield from ((str(word), "value") for word in (*Verdict, *Code))
        case _ if flag == "--quiet" or not flag.startswith("--"):
            yield from ((option, "option") for option in _OPTIONS)


def _read_line(line: str) -> CellLine:
    try:
        return read_cell_line(line)
    except BadCellLine:
        return CellLine()


def _in_body(line: CellLine, body: str, start: int, prefix: str, notebook: Notebook) -> list[Suggestion]:
    # A fragment is read beside its machine's whole module.
    cell = notebook.read(line, "" if line.into else body)
    machine = line.into.rpartition(".")[2] if line.into else None
    roots = [MEMBERS] if line.into else [DECLARATIONS] if line.module else [MODULE, DECLARATIONS]
    texts = {module_name(document.text): document.text for document in notebook.project_of(cell).documents}
    used = {module: texts.get(module, "") for module in outline(cell.document.text).uses}
    return words_at(body, start, prefix, used, roots, machine, cell.document.text if line.into else "")
