"""Keeps the editor's diagnostics true: the compiler's at each edit, and a check's for as long as its texts stand."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from polynb.diagnostics import Span
from polynb.lsp.buffers import Buffer, Buffers
from polynb.lsp.positions import Text
from polynb.lsp.problems import Checked, Problem, elsewhere, heading, static_problem

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "information": types.DiagnosticSeverity.Information,
}
# Long enough to read the edits that are already waiting, so that a burst of them is compiled once.
_PAUSE_SECONDS = 0.01


class Publisher:
    def __init__(self, server: LanguageServer, buffers: Buffers) -> None:
        self._server, self._buffers = server, buffers
        self._checked: dict[str, Checked] = {}
        self._unfinished: dict[str, str] = {}  # why the last check of a file gave no verdict
        self._sent: dict[str, types.PublishDiagnosticsParams] = {}
        self._task: asyncio.Task[None] | None = None

    def keep(self, checked: Checked) -> None:
        for key in checked.problems:
            self._checked[key] = checked
            self._unfinished.pop(key, None)
        self.refresh()

    def give_up(self, key: str, why: str) -> None:
        self._unfinished[key] = why
        self.refresh()

    def close(self, buffer: Buffer) -> None:
        self._unfinished.pop(buffer.key, None)
        self._checked.pop(buffer.key, None)
        self._buffers.close(buffer.uri)
        self.refresh()

    def refresh(self, first: Buffer | None = None) -> None:
        """Any file may depend on the one that changed. Those that do not are neither compiled nor sent again."""
        if self._task:
            self._task.cancel()
        self._task = asyncio.create_task(self._publish_all(first))

    def problems(self, buffer: Buffer) -> list[Problem]:
        analysis, checked = self._buffers.analysis(buffer), self._checked.get(buffer.key)
        found = [*map(static_problem, analysis.own.diagnostics)]
        searched = [each for each in checked.problems[buffer.key] if not each.static] if checked else []
        if checked and self._stands(checked):
            found = list(checked.problems[buffer.key])
        elif searched and checked and buffer.key not in self._unfinished:
            message = f"not checked since the last edit, before which it was {checked.verdict}; save to check again"
            found.append(Problem("information", message))
        if why := self._unfinished.get(buffer.key):
            found.append(Problem("warning", f"the check gave no verdict: {why}; save to check again"))
        return [*found, *elsewhere(analysis.compilation, analysis.own, analysis.unread)]

    async def _publish_all(self, first: Buffer | None) -> None:
        shown = set()
        for buffer in sorted(self._buffers, key=lambda each: each is not first):
            await asyncio.sleep(_PAUSE_SECONDS)
            try:
                problems = self.problems(buffer)
            except Exception as failure:
                problems = [Problem("error", f"polynb itself failed ({type(failure).__name__}: {failure})")]
            self._send(buffer.uri, buffer.version, problems, buffer.text)
            shown.add(buffer.uri)
        for key, checked in self._checked.items():
            if self._buffers.of_key(key) is None and checked.problems[key] and self._stands(checked):
                shown.add(uri := Path(key).as_uri())
                self._send(uri, None, checked.problems[key], Text(checked.sources[key], self._buffers.encoding))
        for uri in self._sent.keys() - shown:
            self._server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))
            del self._sent[uri]

    def resend(self, uri: str) -> None:
        """The next refresh is sent even if it says the same."""
        if uri in self._sent:
            self._sent[uri] = types.PublishDiagnosticsParams(uri, [], version=-1)

    def _stands(self, checked: Checked) -> bool:
        return all(self._buffers.source_of(key) == text for key, text in checked.sources.items())

    def _send(self, uri: str, version: int | None, problems: Sequence[Problem], text: Text) -> None:
        message = types.PublishDiagnosticsParams(uri, [diagnostic(each, text) for each in problems], version)
        if self._sent.get(uri) != message:
            self._sent[uri] = message
            self._server.text_document_publish_diagnostics(message)


def underlined(problem: Problem, text: Text) -> Span:
    """A finding may be about a whole machine or handler, which its first line stands for."""
    span = problem.span or heading(text.source)
    if problem.static or span.line >= min(span.end_line, len(text.lines)):
        return span
    return Span(span.line, span.col, span.line, len(text.lines[span.line - 1].rstrip()) + 1)


def diagnostic(problem: Problem, text: Text) -> types.Diagnostic:
    return types.Diagnostic(
        range=text.range(underlined(problem, text)),
        message=problem.message,
        severity=_SEVERITIES[problem.level],
        code=problem.code and problem.code.value,
        source="poly",
    )
