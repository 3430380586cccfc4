"""The default `exec` transport."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import time
from contextlib import suppress
from typing import NamedTuple

from polynb.runtime.capabilities.errors import TransportError
from polynb.runtime.capabilities.http import LARGEST_ANSWER

# The rest of the host's environment may hold keys.
_INHERITED = ("PATH", "HOME", "LANG", "LC_ALL", "TZ", "TMPDIR")
_CHUNK = 1 << 16


class Completed(NamedTuple):
    status: int
    stdout: bytes = b""
    stderr: bytes = b""

    def __repr__(self) -> str:
        return f"<Completed with status {self.status}>"


def run(command: list[str], given: bytes, timeout: float) -> Completed:
    end, pipe = time.monotonic() + timeout, subprocess.PIPE
    environment = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    try:
        child = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True)
    except OSError as failure:
        raise TransportError(f"{command[0]!r} could not be started: {failure.strerror}") from None
    with child:
        try:
            outputs = _exchange(child, memoryview(given), end)
            with suppress(subprocess.TimeoutExpired):  # its text holds the arguments
                return Completed(child.wait(end - time.monotonic()), *outputs)
            raise TransportError("the program timed out")
        finally:
            if child.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(child.pid, signal.SIGKILL)


def _exchange(child: subprocess.Popen[bytes], given: memoryview, end: float) -> list[bytes]:
    """As `communicate`, with a bound on the output."""
    assert child.stdin and child.stdout and child.stderr
    outputs = {child.stdout.fileno(): bytearray(), child.stderr.fileno(): bytearray()}
    os.set_blocking(child.stdin.fileno(), False)
    with selectors.DefaultSelector() as selector:
        selector.register(child.stdin, selectors.EVENT_WRITE)
        for each in outputs:
            selector.register(each, selectors.EVENT_READ)
        while selector.get_map():
            if (left := end - time.monotonic()) <= 0:
                raise TransportError("the program timed out")
            for ready, _ in selector.select(left):
                if ready.fd not in outputs:
                    if not (given := _feed(ready.fd, given)):
                        selector.unregister(child.stdin)
                        child.stdin.close()
                elif chunk := os.read(ready.fd, _CHUNK):
                    outputs[ready.fd] += chunk
                else:
                    selector.unregister(ready.fd)
            if sum(map(len, outputs.values())) > LARGEST_ANSWER:
                raise TransportError(f"the program wrote more than {LARGEST_ANSWER >> 20} MiB")
    return [bytes(each) for each in outputs.values()]


def _feed(descriptor: int, given: memoryview) -> memoryview:
    """Gives what is left to write."""
    try:
        return given[os.write(descriptor, given[:_CHUNK]) :]
    except BrokenPipeError:
        return given[:0]
