"""Binds the protocol's methods to what answers them."""

import logging
import os
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import msgspec
from lsprotocol import types
from msgspec import Struct
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from polynb.diagnostics import Diagnostic
from polynb.lsp import actions, commands, navigation
from polynb.lsp.buffers import Buffer, Buffers
from polynb.lsp.checking import Checks
from polynb.lsp.completion import completions
from polynb.lsp.hovering import hover
from polynb.lsp.positions import Text, holds
from polynb.lsp.publishing import Publisher, underlined


class Settings(Struct, frozen=True, rename="camel", forbid_unknown_fields=True):
    check_on_save: bool = True
    check: dict[str, Any] = {}  # arguments of the `check` command


class Server:
    def __init__(self) -> None:
        # Whole texts are asked for, as pygls would misplace a partial edit after a form feed or a U+2028.
        self._lsp = LanguageServer("poly", version("polynb"), types.TextDocumentSyncKind.Full)
        self._buffers = Buffers()
        self._publisher = Publisher(self._lsp, self._buffers)
        self._checks = Checks(self._lsp, self._buffers, self._publisher)
        self._settings = Settings()
        self._was_shut_down = False
        self._on(types.INITIALIZE, self._initialize)
        self._on(types.INITIALIZED, self._watch_files)
        self._on(types.SHUTDOWN, self._shut_down)
        self._on(types.WORKSPACE_DID_CHANGE_CONFIGURATION, self._reconfigure)
        self._on(types.WORKSPACE_DID_CHANGE_WATCHED_FILES, self._files_changed)
        self._on(types.TEXT_DOCUMENT_DID_OPEN, self._opened)
        self._on(types.TEXT_DOCUMENT_DID_CHANGE, self._changed)
        self._about(types.TEXT_DOCUMENT_DID_SAVE, self._saved)
        self._about(types.TEXT_DOCUMENT_DID_CLOSE, self._closed)
        self._about(types.TEXT_DOCUMENT_HOVER, self._hover)
        self._about(types.TEXT_DOCUMENT_DEFINITION, self._definition)
        self._about(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL, self._symbols)
        self._about(types.TEXT_DOCUMENT_FORMATTING, self._format)
        self._about(types.TEXT_DOCUMENT_COMPLETION, self._complete, types.CompletionOptions(trigger_characters=["."]))
        quick_fixes = types.CodeActionOptions([types.CodeActionKind.QuickFix], resolve_provider=True)
        self._about(types.TEXT_DOCUMENT_CODE_ACTION, self._actions, quick_fixes)
        self._on(types.CODE_ACTION_RESOLVE, lambda action: actions.resolved(action, self._buffers))
        for name, entry in commands.commands().items():
            self._lsp.command(name)(commands.handler(entry, self._buffers, self._publisher))

    def serve(self) -> int:
        # pygls warns of each notification that it has no use for, and editors show standard error as a fault.
        logging.getLogger("pygls").setLevel(logging.ERROR)
        # It also objects to a partial edit, on behalf of its own copy of the text, which is never read.
        logging.getLogger("pygls.workspace.text_document").setLevel(logging.CRITICAL)
        logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_no_refusal)
        self._lsp.start_io()
        return 0 if self._was_shut_down else 1

    def _on(self, method: str, answer: Callable[[Any], object], options: object = None) -> None:
        # pygls marks what it is given, and a bound method takes no mark.
        self._lsp.feature(method, options)(lambda params: answer(params))

    def _about(self, method: str, answer: Callable[[Buffer, Any], object], options: object = None) -> None:
        def about_a_buffer(params: Any) -> object:
            buffer = self._buffers.get(params.text_document.uri)
            return answer(buffer, params) if buffer else None

        self._on(method, about_a_buffer, options)

    def _capability(self, path: str) -> Any:
        found: object = self._lsp.client_capabilities
        for name in path.split("."):
            found = getattr(found, name, None)
        return found

    def _can(self, capability: str) -> bool:
        return bool(self._capability(capability))

    def _tell(self, message: str) -> None:
        self._lsp.window_show_message(types.ShowMessageParams(types.MessageType.Warning, message))

    def _initialize(self, params: types.InitializeParams) -> None:
        self._buffers.encoding = types.PositionEncodingKind(self._lsp.workspace.position_encoding).value
        self._configure(params.initialization_options)

    def _reconfigure(self, params: types.DidChangeConfigurationParams) -> None:
        if isinstance(params.settings, dict):
            self._configure(params.settings.get("poly"))

    def _configure(self, given: object) -> None:
        try:
            self._settings = msgspec.convert(given, Settings) if given else self._settings
        except msgspec.ValidationError as mistake:
            self._tell(f"the settings of poly were not taken: {mistake}")

    def _watch_files(self, _: object) -> None:
        if self._can("workspace.did_change_watched_files.dynamic_registration"):
            watched = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher("**/*.{poly,json,py}")])
            wish = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, watched)
            self._lsp.client_register_capability(types.RegistrationParams([wish]))

    def _shut_down(self, _: object) -> None:
        self._was_shut_down = True
        self._checks.stop_all()

    def _opened(self, params: types.DidOpenTextDocumentParams) -> None:
        self._edited(params.text_document.uri, params.text_document.version, params.text_document.text)

    def _changed(self, params: types.DidChangeTextDocumentParams) -> None:
        if buffer := self._buffers.get(params.text_document.uri):
            held = buffer.text.held
            for change in params.content_changes:
                # Some clients send parts, whatever was asked for.
                if isinstance(change, types.TextDocumentContentChangePartial):
                    held = Text(held, self._buffers.encoding).replaced(change.range, change.text)
                else:
                    held = change.text
            self._edited(buffer.uri, params.text_document.version, held)

    def _edited(self, uri: str, version: int, text: str) -> None:
        buffer = self._buffers.put(uri, version, text)
        self._checks.drop_outdated()
        self._publisher.refresh(buffer)

    def _files_changed(self, _: object) -> None:
        self._buffers.forget_analyses()
        self._checks.drop_outdated()
        self._publisher.refresh()

    def _saved(self, buffer: Buffer, _: object) -> None:
        self._files_changed(None)
        if buffer.path and self._settings.check_on_save:
            self._checks.start(buffer, buffer.path, self._settings.check)

    def _closed(self, buffer: Buffer, _: object) -> None:
        self._checks.stop(buffer.key)
        self._publisher.close(buffer)
        self._checks.drop_outdated()

    def _name_at(self, buffer: Buffer, position: types.Position) -> navigation.Found | None:
        analysis = self._buffers.analysis(buffer)
        return navigation.name_at(analysis.compilation.units, analysis.own, *buffer.text.place(position))

    def _hover(self, buffer: Buffer, params: types.HoverParams) -> types.Hover | None:
        place, found = buffer.text.place(params.position), self._name_at(buffer, params.position)
        problems = self._publisher.problems(buffer)
        codes = [each.code for each in problems if each.code and holds(underlined(each, buffer.text), *place)]
        words = hover(buffer.text, *place, found, codes)
        content = types.MarkupContent(types.MarkupKind.Markdown, words)
        return types.Hover(content, buffer.text.range(found.span) if found else None) if words else None

    def _definition(self, buffer: Buffer, params: types.DefinitionParams) -> types.Location | None:
        found = self._name_at(buffer, params.position)
        if found is None or found.symbol is None:
            return None
        source, at = found.symbol.unit.source, found.symbol.at
        if opened := self._buffers.get(source.file) or self._buffers.of_key(os.path.realpath(source.file)):
            return types.Location(opened.uri, opened.text.range(at))
        uri = Path(os.path.abspath(source.file)).as_uri()
        document = next(each for each in self._buffers.analysis(buffer).documents if each.label == source.file)
        if document.embedded:
            start = types.Position(document.place(at.line).line - 1, 0)
            return types.Location(uri, types.Range(start, start))
        return types.Location(uri, Text(source.text, self._buffers.encoding).range(at))

    def _symbols(self, buffer: Buffer, _: object) -> list[types.DocumentSymbol] | list[types.SymbolInformation]:
        symbols = navigation.document_symbols(self._buffers.analysis(buffer).own, buffer.text)
        nested = self._can("text_document.document_symbol.hierarchical_document_symbol_support")
        return symbols if nested else navigation.flattened(symbols, buffer.uri, None)

    def _complete(self, buffer: Buffer, params: types.CompletionParams) -> types.CompletionList:
        found = completions(buffer.text, *buffer.text.place(params.position), self._buffers.neighbours(buffer))
        # The list is cut to the word so far, so it must be asked for again when that changes.
        return types.CompletionList(is_incomplete=True, items=found)

    def _format(self, buffer: Buffer, _: object) -> list[types.TextEdit] | None:
        edits = actions.formatting(buffer)
        if isinstance(edits, Diagnostic):
            self._tell(f"not formatted: line {edits.span.line}: {edits.message}")
            return None
        return edits

    def _actions(self, buffer: Buffer, params: types.CodeActionParams) -> list[types.CodeAction]:
        if params.context.only and types.CodeActionKind.QuickFix not in params.context.only:
            return []
        analysis, problems = self._buffers.analysis(buffer), self._publisher.problems(buffer)
        resolves = "edit" in (self._capability("text_document.code_action.resolve_support.properties") or ())
        versioned = self._can("workspace.workspace_edit.document_changes") and not resolves
        found = actions.code_actions(buffer, analysis, problems, params.range, versioned=versioned)
        return [actions.deferred(each, buffer) if resolves else each for each in found]


def _is_no_refusal(record: logging.LogRecord) -> bool:
    """A request that was refused has had its answer, and needs no traceback."""
    return not (record.exc_info and isinstance(record.exc_info[1], JsonRpcException))
