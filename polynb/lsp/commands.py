"""`workspace/executeCommand`: each command of the registry that a program may call."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from pygls.exceptions import JsonRpcInternalError, JsonRpcInvalidParams
from pygls.lsp.server import LanguageServer

from polynb.commands.registry import Entry, offered
from polynb.lsp.buffers import Buffers
from polynb.lsp.publishing import Publisher
from polynb.lsp.running import run
from polynb.lsp.worker import Failed, Request


def commands() -> dict[str, Entry]:
    return {f"poly.{entry.name}": entry for entry in offered().values()}


def handler(entry: Entry, buffers: Buffers, publisher: Publisher) -> Callable[..., Awaitable[object]]:
    async def execute(server: LanguageServer, *given: object) -> object:
        arguments: Any = given[0] if given else {}
        if len(given) > 1 or not isinstance(arguments, dict):
            raise JsonRpcInvalidParams(
                f"poly.{entry.name} takes one object, which may have {', '.join(entry.inputs())}"
            )
        # The other commands write what they read, so they work on the saved files.
        request = Request(entry.words, arguments, buffers.texts() if entry.words == "check" else {})
        answer = await run(server, request, _root(server), f"poly {entry.words}")
        if isinstance(answer, Failed):
            raise (JsonRpcInvalidParams if answer.misuse else JsonRpcInternalError)(answer.cause)
        buffers.forget_analyses()
        if answer.checked:
            publisher.keep(answer.checked)
        publisher.refresh()
        return json.loads(answer.output)

    return execute


def _root(server: LanguageServer) -> Path | None:
    return Path(server.workspace.root_path) if server.workspace.root_path else None
