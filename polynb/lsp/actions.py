"""Typed fixes as code actions, and formatting as edits."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from hashlib import sha256

from lsprotocol import converters, types
from pygls.exceptions import JsonRpcException

from polynb.diagnostics import Diagnostic, Fix, Span
from polynb.fixes import static_fixes, text_edits
from polynb.lsp.buffers import Analysis, Buffer, Buffers
from polynb.lsp.problems import Problem
from polynb.lsp.publishing import diagnostic
from polynb.syntax.formatting import formatted
from polynb.trust.errors import Refusal

# Only the provider knows how long it keeps a key. The gap does not parse, so it cannot be left by mistake.
WINDOW_GAP = "<window>"
_MOST_FIXED = 10  # each costs a compilation, and an editor asks whenever its cursor moves
_MOST_COMPARED_LINES = 2000
_CONVERTER = converters.get_converter()


def code_actions(
    buffer: Buffer, analysis: Analysis, problems: Sequence[Problem], asked: types.Range, *, versioned: bool
) -> Iterator[types.CodeAction]:
    """For the problems on the lines of `asked`."""
    first, last = asked.start.line + 1, asked.end.line + 1
    near = [each for each in problems if each.span and each.span.line <= last and first <= each.span.end_line]
    for problem in near[:_MOST_FIXED]:
        fixes = [fix for fix in problem.fixes or _static(analysis, problem) if fix.edit.module == analysis.own.name]
        for fix in fixes:
            for title, edits in _choices(buffer, fix):
                document = types.OptionalVersionedTextDocumentIdentifier(buffer.uri, buffer.version)
                edit = types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(document, edits)])
                yield types.CodeAction(
                    title,
                    kind=types.CodeActionKind.QuickFix,
                    diagnostics=[diagnostic(problem, buffer.text)],
                    is_preferred=len(fixes) == 1 and fix.needs is None,
                    edit=edit if versioned else types.WorkspaceEdit(changes={buffer.uri: edits}),
                )


def deferred(action: types.CodeAction, buffer: Buffer) -> types.CodeAction:
    """The editor asks for the edit when the action is chosen, so a stale one is refused whatever the editor checks."""
    assert action.edit and action.edit.changes
    edits = [_CONVERTER.unstructure(each) for each in action.edit.changes[buffer.uri]]
    action.edit, action.data = None, {"uri": buffer.uri, "text": _fingerprint(buffer), "edits": edits}
    return action


def resolved(action: types.CodeAction, buffers: Buffers) -> types.CodeAction:
    if action.data:
        buffer = buffers.get(action.data["uri"])
        if buffer is None or _fingerprint(buffer) != action.data["text"]:
            # Editors pass over ContentModified in silence.
            message = "the text has changed since this fix was offered; ask for it again"
            raise JsonRpcException(message, types.LSPErrorCodes.RequestFailed)
        edits = _CONVERTER.structure(action.data["edits"], list[types.TextEdit])
        action.edit = types.WorkspaceEdit(changes={buffer.uri: edits})
    return action


def _fingerprint(buffer: Buffer) -> str:
    return sha256(buffer.text.held.encode(errors="surrogatepass")).hexdigest()


def _static(analysis: Analysis, problem: Problem) -> tuple[Fix, ...]:
    for found in analysis.own.diagnostics:
        if (found.code, found.span) == (problem.code, problem.span):
            return static_fixes(analysis.compilation, analysis.own, found)
    return ()


def _choices(buffer: Buffer, fix: Fix) -> Iterator[tuple[str, list[types.TextEdit]]]:
    def edits(value: str | None) -> list[types.TextEdit]:
        return [types.TextEdit(buffer.text.range(e.span), e.text) for e in text_edits(buffer.text.source, fix, value)]

    try:
        if fix.needs == "window":
            # The edit is made with a window that fits, which is then cut out.
            made = edits(f"{max(1, fix.shortest_window_ms)}ms")
            for each in made:
                each.new_text = re.sub(r"(?<=\bwindow )\d+[a-z]+", WINDOW_GAP, each.new_text)
            yield f"{fix.title} (then type the window)", made
        else:
            for choice in fix.choices or (None,):
                yield f"{fix.title}: {choice}" if choice else fix.title, edits(choice)
    except Refusal:
        return


def formatting(buffer: Buffer) -> list[types.TextEdit] | Diagnostic:
    """Only the lines that change are touched, so cursors and marks stay. So do the line ends and a byte order mark."""
    text = buffer.text
    tidy = formatted(text.source)
    if isinstance(tidy, Diagnostic):
        return tidy
    ending = found[0] if (found := re.search(r"\r\n|\r|\n", text.source)) else "\n"
    old, new = _with_ends(text.source), _with_ends(tidy.replace("\n", ending))
    if old == new:
        return []
    changes = [("replace", 0, len(old), 0, len(new))]
    if len(old) <= _MOST_COMPARED_LINES:
        changes = [*SequenceMatcher(None, old, new).get_opcodes()]
    return [
        types.TextEdit(text.range(Span(start + 1, 1, end + 1, 1)), "".join(new[new_start:new_end]))
        for change, start, end, new_start, new_end in changes
        if change != "equal"
    ]


def _with_ends(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+", text)
