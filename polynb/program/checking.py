"""Takes a project through the compiler and the checker."""

import threading
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from polynb import checker
from polynb.checker.memory import Memory
from polynb.checker.options import Options
from polynb.checker.report import Entry, FileReport, NotRun, Report
from polynb.compiler import Compilation, Source, compile_sources
from polynb.diagnostics import Code, Severity, Verdict
from polynb.diagnostics.fix import FIXABLE
from polynb.program.display import in_a_kernel
from polynb.program.rewording import reworded
from polynb.project.document import NOWHERE, Document, Project
from polynb.project.outline import module_name

if TYPE_CHECKING:
    from polynb.checker.space import StateSpace


_kernel_memory = cache(Memory)


def memory_for(options: Options) -> Memory | None:
    """A kernel's cells share one. Elsewhere, one lasts for a check whose provisional verdict someone can see."""
    if options.cluster:
        return None
    if in_a_kernel() and threading.current_thread() is threading.main_thread():
        return _kernel_memory()
    return Memory() if options.progress else None


def compile_documents(documents: Sequence[Document]) -> Compilation:
    return compile_sources([Source(each.label, each.text, each.folder, each.located) for each in documents])


def check_project(project: Project, options: Options) -> tuple[Report, Mapping[str, "StateSpace"]]:
    files: list[FileReport] = []
    spaces: Mapping[str, StateSpace] = {}
    try:
        if any(document.faults for document in project.documents):
            files += map(_unread, project.documents)
        elif project.documents:
            checked = _checked(project.documents, options)
            files += checked.report.files
            spaces = checked.spaces
        files += (_unread(each) if each.faults else _waiting(each, options) for each in project.apart)
    except (KeyboardInterrupt, MemoryError) as stop:
        cause = "ran out of memory" if isinstance(stop, MemoryError) else "was interrupted"
        done = {file.file for file in files}
        files += (_stopped(d, cause) for d in (*project.documents, *project.apart) if d.label not in done)
    return Report(Verdict.worst(file.verdict for file in files), tuple(files)), spaces


def _checked(documents: Sequence[Document], options: Options) -> checker.Checked:
    compilation = compile_documents(documents)
    checked = checker.check(compilation, options)
    if options.cluster and options.keep_spaces:
        from polynb.program.redrawing import spaces_for

        checked = checked._replace(spaces=spaces_for(checked.report, compilation, options))
    return checked._replace(report=for_the_author(checked.report, documents, compilation, options))


def for_the_author(report: Report, documents: Sequence[Document], compilation: Compilation, options: Options) -> Report:
    """The checker's report with its fixes, and in Python's words where the module is written in Python."""
    if embedded := [document.label for document in documents if document.embedded]:
        report = reworded(report, embedded)
    if not any(entry.code in FIXABLE for file in report.files for entry in file.in_order()):
        return report
    from polynb.fixes import with_fixes

    try:
        return with_fixes(report, compilation, options, embedded)
    except (KeyboardInterrupt, MemoryError):  # what was found stands without its fixes
        return report


def _unread(document: Document) -> FileReport:
    module = module_name(document.text)
    if not document.faults:
        skipped = NotRun(module or document.label, "another part of the program was refused")
        return FileReport(document.label, module, None, Verdict.INCONCLUSIVE, not_run=(skipped,))
    entries = tuple(
        Entry(fault.code, fault.severity, fault.message, "read", fault.subject, fault.span, hint=fault.hint)
        for fault in document.faults
    )
    return FileReport(document.label, None, None, Verdict.REFUSED, entries)


def _waiting(policy: Document, options: Options) -> FileReport:
    return _checked([policy], options).report.files[0]


def _stopped(document: Document, cause: str) -> FileReport:
    module = module_name(document.text)
    message = f"the check {cause} before any state was searched"
    entry = Entry(Code.BOUND_HIT, Severity.NOTE, message, "compile", module or "", NOWHERE, module)
    return FileReport(document.label, module, None, Verdict.INCONCLUSIVE, (entry,))
