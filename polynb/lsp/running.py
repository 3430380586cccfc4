"""Starts a worker, and shows its progress in the editor."""

import asyncio
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import msgspec
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from polynb.lsp.worker import Answer, Done, Failed, Request, Working

_LONGEST_ANSWER = 2**31


async def run(server: LanguageServer, request: Request, folder: Path | None, title: str) -> Done | Failed:
    """The editor's cancel button cancels the task that awaits this, and that ends the worker."""
    progress, token, task = server.work_done_progress, await _token(server), asyncio.current_task()

    def show(words: str) -> None:
        if token:
            progress.report(token, types.WorkDoneProgressReport(message=words))

    if token and task:
        progress.begin(token, types.WorkDoneProgressBegin(title, cancellable=True))
        progress.tokens[token].add_done_callback(lambda _: task.cancel())
    ending = "cancelled, with no verdict"
    try:
        answer = await _ask(request, folder, show)
        ending = answer.cause if isinstance(answer, Failed) else answer.checked.verdict if answer.checked else "done"
        return answer
    finally:
        if token:
            progress.end(token, types.WorkDoneProgressEnd(message=str(ending)))


async def _token(server: LanguageServer) -> str | None:
    window = server.client_capabilities.window
    if window and window.work_done_progress:
        with suppress(JsonRpcException):
            await server.work_done_progress.create_async(token := str(uuid4()))
            return token
    return None


async def _ask(request: Request, folder: Path | None, show: Callable[[str], None]) -> Done | Failed:
    try:
        line = msgspec.json.encode(request) + b"\n"
        # With -P, no file of the project can pass for a Python module.
        worker = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "polynb.lsp.worker"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            cwd=folder,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ},
            limit=_LONGEST_ANSWER,
        )
    except (OSError, UnicodeEncodeError) as failure:
        return Failed(f"it could not start ({failure})")
    assert worker.stdin and worker.stdout
    try:
        worker.stdin.write(line)
        while (line := await worker.stdout.readline()).endswith(b"\n"):
            answer: Answer = msgspec.json.decode(line, type=Answer)
            if not isinstance(answer, Working):
                return answer
            show(answer.words)
        return Failed(f"its process ended with the status {await worker.wait()}")
    finally:
        with suppress(ProcessLookupError):
            worker.kill()
        worker.stdin.close()
        await worker.wait()
