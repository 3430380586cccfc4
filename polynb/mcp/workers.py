"""Runs each call in a process of its own, so that it can be fenced and stopped, and gives its memory back."""

import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import anyio
import msgspec
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from polynb.mcp.worker import Answer, Request, Said, failure

_GRACE_SECONDS = 5
_GONE = (anyio.IncompleteRead, anyio.BrokenResourceError, ConnectionError)


class Workers:
    """One is always started ahead, so that a call does not wait for Python's imports."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._spares: list[Process] = []

    async def prepare(self) -> None:
        if not self._spares:
            self._spares.append(await self._start())

    async def close(self) -> None:
        while self._spares:
            spare = self._spares.pop()
            with suppress(ProcessLookupError):
                spare.kill()
            await _end(spare)

    async def call(self, request: Request, report: Callable[[str], Awaitable[None]]) -> Answer:
        worker = self._spares.pop() if self._spares else await self._start()
        assert worker.stdin and worker.stdout
        lines = BufferedByteReceiveStream(worker.stdout)
        try:
            await worker.stdin.send(msgspec.json.encode(request) + b"\n")
            await self.prepare()
            while True:
                message = msgspec.json.decode(await lines.receive_until(b"\n", sys.maxsize), type=Said | Answer)
                if isinstance(message, Answer):
                    return message
                await report(message.progress)
        except _GONE:
            status = await worker.wait()
            return failure("ERROR", 4, f"the command's process ended with status {status}, so there is no verdict")
        finally:
            await _end(worker)

    async def _start(self) -> Process:
        # Without -P, a Python file of the project could stand in for a module, and so be run.
        command = [sys.executable, "-P", "-m", "polynb.mcp.worker"]
        return await anyio.open_process(command, cwd=self._root, stderr=None)


async def _end(worker: Process) -> None:
    """It is given time to leave each file whole."""
    assert worker.stdin and worker.stdout
    with anyio.CancelScope(shield=True):
        with anyio.move_on_after(_GRACE_SECONDS), suppress(*_GONE):
            await worker.stdin.aclose()
            async for _ in worker.stdout:
                pass
            await worker.wait()
        with suppress(ProcessLookupError):
            worker.kill()
        await worker.aclose()
