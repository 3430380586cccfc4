"""A notebook's cells as one project. The kernel and `poly check` both feed cells to a `Notebook`."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from polynb import syntax
from polynb.diagnostics import Code, Diagnostic, did_you_mean
from polynb.project.cell_line import CellLine
from polynb.project.document import Document, Origin, Project, Unusable, error
from polynb.project.files import read_source
from polynb.project.fragments import members_of, merge, outside_a_machine
from polynb.project.gathering import Gathering
from polynb.project.manifest import has_manifest, read_manifest
from polynb.project.outline import module_name, outline
from polynb.project.python import cell_module, document_of
from polynb.syntax import tree

_NO_FRAGMENTS = error(
    Code.OUTSIDE_EMBEDDED_SUBSET, "`--into` does not work with Python", hint="add the member to the class instead"
)


class Cell(Struct, frozen=True):
    """`module` is None when the cell could not be tied to one."""

    module: str | None
    document: Document


class Notebook:
    def __init__(self, folder: Path, root: Path | None = None) -> None:
        self._folder = folder
        self._root = root
        self._modules: dict[str, Document] = {}

    def read(
        self, line: CellLine, body: str, origin: Origin | None = None, blank_lines: int = 0, typed: str = ""
    ) -> Cell:
        """What a cell makes of its module, without keeping it. A running cell has no `origin`.

        The `module` line that a cell leaves out stands where `%%poly` does, so lines count as in the editor.
        """
        above = "\n" * blank_lines
        body = body.removeprefix("\ufeff")
        text = f"{above}\n{body}"
        if line.into is not None:
            origin = origin or Origin(None, f"--into {line.into}")
            return self._into(line.into, Document(origin, text, self._folder, typed=typed))
        own = outline(body)
        lone_policy = f"{own.policies[0].replace('-', '_')}_policy" if own.policies and not own.runs else None
        module = own.module or line.module or lone_policy or "scratch"
        document = Document(origin or Origin(None, module), text, self._folder, typed=typed)
        if own.module and line.module not in (None, own.module):
            message = f"`%%poly {line.module}` and `module {own.module}` name different modules"
            return Cell(None, _refused(document, error(Code.DUPLICATE_DECLARATION, message, hint="keep one of them")))
        if own.has_header:
            return Cell(module, document)
        if not own.runs and (members := members_of(text)):
            return Cell(None, _refused(document, outside_a_machine(members, self._machines())))
        return Cell(module, replace(document, text=f"{above}module {module}\n{body}"))

    def read_python(self, line: CellLine, source: str, origin: Origin | None = None) -> Cell:
        """As `read`, for the whole of a cell that is written in Python."""
        module = line.module or cell_module(source)
        document = document_of(source, module, origin or Origin(None, module), self._folder)
        if line.into is not None:
            return Cell(None, _refused(document, _NO_FRAGMENTS))
        return Cell(module, document)

    def keep(self, cell: Cell) -> None:
        if cell.module is not None and not cell.document.faults:
            self._modules.pop(cell.module, None)
            self._modules[cell.module] = cell.document

    def snapshot(self) -> dict[str, str]:
        """The text of each module that a cell defines."""
        return {module: document.text for module, document in self._modules.items()}

    def project_of(self, cell: Cell) -> Project:
        """`cell` with all that a check of it needs."""
        if cell.module is None or cell.document.faults:
            return Project((cell.document,))
        return self._gather([cell.document], {**self._modules, cell.module: cell.document})

    def project(self, name: str, strays: Sequence[Document]) -> Project:
        """Every module, beside the cells that define none."""
        whole = self._gather(list(self._modules.values()), self._modules)
        return replace(whole, apart=(*whole.apart, *strays), name=name)

    def _gather(self, roots: list[Document], modules: dict[str, Document]) -> Project:
        try:
            documents = Gathering(self._members(modules)).around(roots)
        except Unusable as unusable:
            return Project((unusable.document,))
        outlines = [outline(document.text) for document in documents]
        waiting = [
            document
            for document, own in zip(documents, outlines, strict=True)
            if document in roots and own.governed and not own.runs and not any(map(own.governs, outlines))
            # A policy that uses another module, or is used by one, cannot be compiled apart from it.
            if not own.uses and not any(own.module in (u, u.rpartition(".")[0]) for o in outlines for u in o.uses)
        ]
        return Project(tuple(document for document in documents if document not in waiting), tuple(waiting))

    def _members(self, modules: dict[str, Document]) -> list[Document]:
        root = self._root or (self._folder if has_manifest(self._folder) else None)
        files = map(read_source, read_manifest(root).sources) if root else []
        return [*modules.values(), *(file for file in files if module_name(file.text) not in modules)]

    def _machines(self) -> list[str]:
        return [f"{module}.{name}" for module, document in self._modules.items() for name in _machines_in(document)]

    def _into(self, target: str, fragment: Document) -> Cell:
        known = self._machines()
        matches = [name for name in known if target in (name, name.rpartition(".")[2])]
        module, _, name = (matches[0] if len(matches) == 1 else target).rpartition(".")
        try:
            host = self._modules.get(module) or Gathering(self._members(self._modules)).find(module, fragment)
        except Unusable as unusable:
            return Cell(None, unusable.document)
        if host is not None and host.embedded:
            return Cell(None, _refused(fragment, _NO_FRAGMENTS))
        if host is not None and (host.faults or isinstance(syntax.parse(host.text), tuple)):
            return Cell(module, host)
        machine = _machines_in(host).get(name) if host else None
        if host is None or machine is None:
            hint = (
                did_you_mean(target, matches or [*known, *(each.rpartition(".")[2] for each in known)])
                or "run the cell that defines it first; `--into` takes a machine, not a configuration"
            )
            message = f"`--into {target}` names {'several machines' if matches else 'no machine'}"
            return Cell(None, _refused(fragment, error(Code.UNKNOWN_NAME, message, hint=hint)))
        parsed = syntax.parse_members(fragment.text)
        if faults := [fault for fault in parsed if isinstance(fault, Diagnostic)]:
            return Cell(module, _refused(fragment, *faults))
        return Cell(module, merge(host, machine, fragment, members_of(fragment.text)))


def _refused(document: Document, *faults: Diagnostic) -> Document:
    return replace(document, faults=faults)


def _machines_in(document: Document) -> dict[str, tree.Machine]:
    module = syntax.parse(document.text)
    declarations = () if isinstance(module, tuple) else module.declarations
    return {each.name.text: each for each in declarations if isinstance(each, tree.Machine)}
