"""What running a `%%poly` cell does in one kernel."""

import builtins
import keyword
import os
import sys
import unicodedata
from pathlib import Path

from IPython.core.interactiveshell import InteractiveShell
from msgspec.structs import replace

from polynb.commands.writing import write_whole
from polynb.diagnostics import Verdict
from polynb.notebook.expectation import read_expectation
from polynb.notebook.progress import showing_progress
from polynb.notebook.underlines import underlines
from polynb.program import Program
from polynb.program.history import History
from polynb.program.limits import BadArgument, options_from
from polynb.project import Document, Origin, Project
from polynb.project.cell_line import CellLine
from polynb.project.cells import Cell, Notebook
from polynb.project.files import read_source
from polynb.project.notebooks import leading_blank_lines
from polynb.project.outline import module_name
from polynb.views.words import visible

VIEWS = ("full", "witness", "graph", "flow", "policy", "verdict", "text")


class CellFailed(Exception):
    """Stops "Run All". The cause is in the poly source, so a Python traceback would only hide it."""

    def _render_traceback_(self) -> list[str]:
        return [visible(str(self))]


class Session:
    def __init__(self, shell: InteractiveShell, notebook: Notebook) -> None:
        self._shell = shell
        self._notebook = notebook
        self._history = History()
        self._refused_fragments: dict[str | None, Document] = {}

    def cells(self) -> Project:
        """Every module of the notebook, and apart from them each as a refused `--into` cell would have made it."""
        return self._notebook.project("", list(self._refused_fragments.values()))

    def run(self, line: CellLine, body: str | None, source: str) -> None:
        """`source` is the whole cell, as the editor has it. A cell that is written in Python has no `body`."""
        options = options_from(
            max_states=line.max_states,
            timeout=line.timeout,
            max_memory=line.max_memory,
            jobs=line.jobs,
            cluster=line.cluster,
            reference=line.reference or "auto",
            representatives=line.representatives,
            sample=line.sample,
            symmetry=line.symmetry,
        )
        expectation = read_expectation(line.expect) if line.expect else None
        view = line.view or "full"
        if view not in VIEWS:
            raise BadArgument("view", view, f"one of {', '.join(VIEWS)}")
        if line.bind_as is not None and not _is_variable_name(line.bind_as):
            raise BadArgument("as", line.bind_as, "a Python variable name")
        if line.save is not None and not line.save.endswith(".poly"):
            raise BadArgument("save", line.save, "a file whose name ends in .poly")

        if body is None:
            cell = self._notebook.read_python(line, source)
        else:
            cell = self._notebook.read(line, body, blank_lines=leading_blank_lines(source), typed=source)
        program = self._program(self._notebook.project_of(cell))
        with showing_progress(self._shell, owns_output=True) as progress:
            report = program._check(replace(options, keep_spaces=True, progress=progress))
        refused = report.verdict is Verdict.REFUSED
        # A member that was refused could not be taken out again, so it is never put in.
        unbound = None
        if refused and line.into:
            if not cell.document.faults:
                self._refused_fragments[cell.module] = cell.document
        else:
            self._refused_fragments.pop(cell.module, None)
            self._notebook.keep(cell)
            unbound = self._bind(line.bind_as or (cell.module or "").replace(".", "_"), None if refused else program)
        comparison = self._history.follow(cell.module, report)
        unsaved = _save(cell, Path(line.save), refused) if line.save else None
        unmet = expectation.unmet_by(report) if expectation else None
        failure = unmet or ("the cell is REFUSED" if refused and not expectation else None)
        if failure or not line.quiet:
            forms, metadata = report._display(view, comparison)
            origin = Origin(None, f"--into {line.into}") if line.into else cell.document.origin
            self._shell.display_pub.publish(forms, metadata | underlines(report, origin, source))
        if unbound:
            print(visible(unbound), file=sys.stderr)
        if failure or unsaved:
            raise CellFailed("; ".join(filter(None, [failure, unsaved])))

    def _program(self, project: Project) -> Program:
        documents = [document for document in (*project.documents, *project.apart) if not document.faults]
        texts = {module_name(document.text): document.text for document in documents}

        before = self._notebook.snapshot()

        def is_stale() -> bool:
            # A refused fragment is not kept, so its module may still have the text that it had before.
            now = self._notebook.snapshot()
            return any(
                texts.get(module, text) != text and text is not before.get(module) for module, text in now.items()
            )

        return Program(project, is_stale, lambda: self._notebook.project("", ()))

    def _bind(self, name: str, program: Program | None) -> str | None:
        """Bind `program`, or with None unbind the old one. Returns why it could not be bound."""
        variables = self._shell.user_ns
        name = unicodedata.normalize("NFKC", name)  # as Python does with the names in a cell
        if program is None:
            if isinstance(variables.get(name), Program):
                del variables[name]
            return None
        if not _is_variable_name(name):
            obstacle = "cannot be a Python variable"
        elif name in variables and not isinstance(variables[name], Program):
            obstacle = f"is already a variable of type {type(variables[name]).__name__}"
        elif name not in variables and hasattr(builtins, name):
            obstacle = "is one of Python's built-in names"
        else:
            variables[name] = program
            return None
        return f"`{name}` {obstacle}, so the program was not bound to it. Choose a name with `--as NAME`."


def _is_variable_name(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


def _save(cell: Cell, path: Path, refused: bool) -> str | None:
    """Returns why the module was not saved. A file is replaced only by its own module, and never by a refused one."""
    path = Path(os.path.expanduser(path))
    if refused:
        return f"{path} was not saved"
    if os.path.exists(path):
        old = read_source(path)
        if old.faults or (old.text.strip() and module_name(old.text) != cell.module):
            return f"{path} was not saved, since it holds something other than module {cell.module}"
    try:
        write_whole(path, cell.document.text.strip("\n") + "\n")
    except OSError as failure:
        return f"{path} was not saved: {failure.strerror}"
    return None
