"""The full check of a file, at most one at a time for each."""

import asyncio
import os
from pathlib import Path
from typing import Any, NamedTuple

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from polynb.lsp.buffers import Buffer, Buffers
from polynb.lsp.publishing import Publisher
from polynb.lsp.running import run
from polynb.lsp.worker import Failed, Request
from polynb.project.manifest import enclosing_root


class _Running(NamedTuple):
    task: asyncio.Task[None]
    sources: dict[str, str]


class Checks:
    def __init__(self, server: LanguageServer, buffers: Buffers, publisher: Publisher) -> None:
        self._server, self._buffers, self._publisher = server, buffers, publisher
        self._running: dict[str, _Running] = {}
        # Each search may take half of the memory, so "save all" must not start them side by side.
        self._turn = asyncio.Lock()

    def start(self, buffer: Buffer, path: Path, arguments: dict[str, Any]) -> None:
        if earlier := self._running.pop(buffer.key, None):
            earlier.task.cancel()
        documents = self._buffers.analysis(buffer).documents
        sources = {os.path.realpath(each.label): each.text for each in documents if not each.faults}
        self._running[buffer.key] = _Running(asyncio.create_task(self._check(buffer, path, arguments)), sources)

    def drop_outdated(self) -> None:
        for key, running in list(self._running.items()):
            if any(self._buffers.source_of(file) != text for file, text in running.sources.items()):
                self.stop(key)
                self._publisher.give_up(key, "an edit overtook it")

    def stop(self, key: str) -> None:
        if running := self._running.pop(key, None):
            running.task.cancel()

    def stop_all(self) -> None:
        for key in list(self._running):
            self.stop(key)

    async def _check(self, buffer: Buffer, path: Path, arguments: dict[str, Any]) -> None:
        key, folder = buffer.key, enclosing_root(path.parent) or path.parent
        why: str | None = "it was cancelled"
        try:
            async with self._turn:
                request = Request("check", {**arguments, "path": str(path.relative_to(folder))}, self._buffers.texts())
                answer = await run(self._server, request, folder, f"poly check {path.name}")
            if isinstance(answer, Failed) or answer.checked is None:
                why = answer.cause if isinstance(answer, Failed) else answer.output
                return
            why = None if key in answer.checked.problems else "the program could not be read"
            summary = f"{path.name}: {answer.checked.summary}"
            self._server.window_log_message(types.LogMessageParams(types.MessageType.Info, summary))
            self._publisher.resend(buffer.uri)
            self._publisher.keep(answer.checked)
        finally:
            # One that was stopped or superseded is no longer listed, and whoever did that speaks for it.
            if key in self._running and self._running[key].task is asyncio.current_task():
                del self._running[key]
                if why:
                    self._publisher.give_up(key, why)
