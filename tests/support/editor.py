"""An editor: pygls's client, speaking to a real `poly lsp` over standard input and output."""

import asyncio
import re
import time
from collections import defaultdict

from lsprotocol import types
from pygls.lsp.client import LanguageClient

from tests.support.known_answers import POLY

CODECS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
PATIENCE = 60


class Editor:
    def __init__(self, root, encoding="utf-16", resolves_actions=False):
        self.encoding = encoding
        self.texts, self.versions = {}, defaultdict(int)
        self.published, self.progress, self.messages = {}, [], []
        self.client = client = LanguageClient("tests", "1")
        self._loop = asyncio.new_event_loop()
        client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda said: self.published.update({said.uri: said}))
        client.feature(types.PROGRESS)(lambda said: self.progress.append(said))
        client.feature(types.WINDOW_SHOW_MESSAGE)(lambda said: self.messages.append(said.message))
        client.feature(types.WINDOW_LOG_MESSAGE)(lambda said: None)
        client.feature(types.WINDOW_WORK_DONE_PROGRESS_CREATE)(lambda said: None)
        self._loop.run_until_complete(client.start_io(*map(str, POLY), "lsp", "--stdio"))
        self.server_pid = client._server.pid
        capabilities = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=[encoding]),
            window=types.WindowClientCapabilities(work_done_progress=True),
            workspace=types.WorkspaceClientCapabilities(
                workspace_edit=types.WorkspaceEditClientCapabilities(document_changes=True)
            ),
            text_document=types.TextDocumentClientCapabilities(
                document_symbol=types.DocumentSymbolClientCapabilities(hierarchical_document_symbol_support=True),
                code_action=types.CodeActionClientCapabilities(
                    resolve_support=types.ClientCodeActionResolveOptions(["edit"] if resolves_actions else [])
                ),
            ),
        )
        self.capabilities = self.ask(
            "initialize", types.InitializeParams(capabilities, root_uri=root.as_uri())
        ).capabilities
        client.initialized(types.InitializedParams())

    def quit(self):
        """The server's exit code and standard error."""
        self.ask("shutdown", None)
        self.client.exit(None)
        errors = self._loop.run_until_complete(self.client._server.stderr.read())
        self._loop.run_until_complete(self.client.stop())
        self._loop.close()
        return self.client._server.returncode, errors.decode()

    def ask(self, method, params):
        async def asked():
            return await asyncio.wait_for(self.client.protocol.send_request_async(method, params), PATIENCE)

        return self._loop.run_until_complete(asked())

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            if result := condition():
                return result
            self._loop.run_until_complete(asyncio.sleep(0.002))
        raise AssertionError(f"it never happened: {self.published}, {self.progress[-3:]}, {self.messages}")

    def open(self, where, text):
        """`where` is a URI, or a path at which the text is saved first."""
        if not isinstance(where, str):
            where.write_bytes(text.encode())
        uri = where if isinstance(where, str) else where.as_uri()
        item = types.TextDocumentItem(uri, "poly", self._next(uri, text), text)
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return uri

    def edit(self, uri, text, change=None):
        document = types.VersionedTextDocumentIdentifier(self._next(uri, text), uri)
        changes = [change or types.TextDocumentContentChangeWholeDocument(text)]
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, changes))

    def save(self, uri):
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def close(self, uri):
        del self.texts[uri]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(types.TextDocumentIdentifier(uri)))

    def diagnostics(self, uri, wanted=lambda found: True):
        """Those of the current version, once they are as `wanted`."""

        def arrived():
            said = self.published.get(uri)
            current = said and (uri not in self.texts or said.version == self.versions[uri])
            return said if current and wanted(list(said.diagnostics)) else None

        return list(self.until(arrived).diagnostics)

    def at(self, method, uri, marked):
        """Asks about the place of the `|` in `marked`, which is a piece of the text."""
        before, _, after = marked.partition("|")
        lines = re.split(r"\r\n|\r|\n", self.texts[uri][: self.texts[uri].index(before + after)] + before)
        codec, size = CODECS[self.encoding]
        position = types.Position(len(lines) - 1, len(lines[-1].encode(codec)) // size)
        shape = types.METHOD_TO_TYPES[f"textDocument/{method}"][2]
        return self.ask(f"textDocument/{method}", shape(types.TextDocumentIdentifier(uri), position))

    def actions(self, uri, diagnostic):
        context = types.CodeActionContext([diagnostic])
        params = types.CodeActionParams(types.TextDocumentIdentifier(uri), diagnostic.range, context)
        return self.ask("textDocument/codeAction", params)

    def take(self, action):
        [change] = action.edit.document_changes
        assert change.text_document.version == self.versions[change.text_document.uri]
        self.apply(change.text_document.uri, change.edits)

    def apply(self, uri, edits):
        text = self.texts[uri]
        for edit in reversed(sorted(edits, key=lambda each: each.range.start)):  # noqa: C413 (ties keep their order)
            text = (
                text[: self._offset(text, edit.range.start)]
                + edit.new_text
                + text[self._offset(text, edit.range.end) :]
            )
        self.edit(uri, text)

    def covered(self, uri, span):
        text = self.texts[uri]
        return text[self._offset(text, span.start) : self._offset(text, span.end)]

    def _offset(self, text, position):
        start = [0, *(end.end() for end in re.finditer(r"\r\n|\r|\n", text))][position.line]
        codec, size = CODECS[self.encoding]
        return start + len(text[start:].encode(codec)[: position.character * size].decode(codec))

    def _next(self, uri, text):
        self.texts[uri] = text
        self.versions[uri] += 1
        return self.versions[uri]
