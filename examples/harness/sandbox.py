"""Each command runs in a disposable container with no network. The isolation is the container's, not poly's."""

import os
import shutil
import subprocess
import tempfile
import threading
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

IMAGE = "docker.io/library/python:3.12-slim"
ENVIRONMENT = {
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "HOME": "/tmp",
    "LANG": "C.UTF-8",
    "PYTHONDONTWRITEBYTECODE": "1",
}
TIMED_OUT = 124


class NoSandbox(Exception):
    """No container can be started here, so no command runs."""


@dataclass(frozen=True)
class Result:
    status: int
    output: str


@dataclass(frozen=True)
class Sandbox:
    engine: str
    seconds: float = 60
    max_bytes: int = 256 * 1024

    def run(self, command: str, folder: Path) -> Result:
        """Runs a shell command in /work, which is `folder`. Whatever it writes elsewhere is thrown away."""
        name = f"harness-{uuid.uuid4().hex}"
        start = bubblewrap(folder) if self.engine == "bwrap" else container(self.engine, folder, name)
        with subprocess.Popen(
            [*start, "sh", "-c", command], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        ) as process:
            assert process.stdout
            late = threading.Event()

            def stop() -> None:
                late.set()
                if self.engine != "bwrap":  # a container outlives its client
                    subprocess.run([self.engine, "rm", "--force", name], capture_output=True, check=False)
                process.kill()

            timer = threading.Timer(self.seconds, stop)
            timer.start()
            try:
                output = both_ends(process.stdout, self.max_bytes)
                status = process.wait()
            except BaseException:
                stop()
                raise
            finally:
                timer.cancel()
        if late.is_set():
            return Result(TIMED_OUT, f"{output}\n[stopped after {self.seconds:g} s]")
        return Result(status, output)


def find_sandbox(engines: Sequence[str] = ("bwrap", "docker", "podman")) -> Sandbox:
    """The first engine that really runs Python, which the tasks need."""
    reasons = []
    for engine in engines:
        if shutil.which(engine) is None:
            reasons.append(f"{engine}: not installed")
            continue
        with tempfile.TemporaryDirectory() as folder:
            trial = Sandbox(engine).run("python3 -c pass", Path(folder))
        if trial.status == 0:
            return Sandbox(engine)
        reasons.append(f"{engine}: {' '.join(trial.output.split()) or f'exit status {trial.status}'}")
    raise NoSandbox(
        "\n  ".join(["The harness runs commands only in a sandbox, and none works here.", *reasons])
        + f"\nInstall bubblewrap and the system's python3, or pull {IMAGE} with Docker or Podman."
    )


def bubblewrap(folder: Path) -> list[str]:
    arguments = ["bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL", "--clearenv"]
    for name, value in ENVIRONMENT.items():
        arguments += ["--setenv", name, value]
    for system in ("/usr", "/bin", "/lib", "/lib64", "/etc/alternatives"):
        arguments += ["--ro-bind-try", system, system]
    arguments += ["--proc", "/proc", "--remount-ro", "/proc", "--dev", "/dev", "--tmpfs", "/tmp"]
    return [*arguments, "--bind", str(folder.resolve()), "/work", "--chdir", "/work"]


def container(engine: str, folder: Path, name: str) -> list[str]:
    arguments = [engine, "run", "--rm", "--name", name, "--pull=never", "--network=none", "--read-only"]
    arguments += ["--cap-drop=ALL", "--security-opt=no-new-privileges", "--pids-limit=256", "--memory=1g"]
    arguments += ["--userns=keep-id" if engine == "podman" else f"--user={os.getuid()}:{os.getgid()}"]
    arguments += [f"--env={name}={value}" for name, value in ENVIRONMENT.items()]
    return [*arguments, "--tmpfs=/tmp", f"--volume={folder.resolve()}:/work", "--workdir=/work", IMAGE]


def both_ends(stream: IO[bytes], limit: int) -> str:
    """Reads to the end, and keeps at most `limit` bytes: a log's start and its finish say the most."""
    head, tail, length = stream.read(limit // 2), b"", 0
    while chunk := stream.read(65536):
        length += len(chunk)
        tail = (tail + chunk)[-(limit // 2) :]
    gap = f"\n[{length - len(tail):,} bytes left out]\n".encode() if length > len(tail) else b""
    return (head + gap + tail).decode(errors="replace")
