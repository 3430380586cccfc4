"""A trial's folder, its tools and its archive. The bench does what the machines order, and decides nothing."""

import base64
import shlex
from collections.abc import Sequence
from pathlib import Path

import msgspec

from .handlers.runners import is_a_log
from .interfaces import Edit, Message, Ran, Recall, Run, Sandbox, Task

PAGE = 4000
CHUNK = 60_000  # of base64, to stay under the system's limit on one argument


class Printed(msgspec.Struct, frozen=True):
    status: int
    output: str
    is_log: bool


class Bench:
    def __init__(self, task: Task, sandbox: Sandbox, folder: Path) -> None:
        self.task, self.sandbox, self.folder = task, sandbox, folder
        self.news: list[Message | Printed] = []  # not yet in the transcript
        self.archive: dict[str, str] = {}
        self.saved: dict[str, bytes] = {}
        self.fusion_chances = self.fused = 0
        for name, text in task.files.items():
            if Path(name).is_absolute() or ".." in Path(name).parts:
                raise ValueError(f"{task.name} has the file {name}, which is outside its folder")
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")

    def obey(self, command: Sequence[str], given: bytes, timeout: float) -> tuple[int, bytes, bytes]:
        """The runtime's `exec` transport."""
        status = 0
        match command[1]:
            case "tool" | "fused" as order:
                self.use(msgspec.json.decode(given, type=Run | Edit | Recall), fused=order == "fused")
            case "check":
                status = self.run(self.task.stages[-int(given)].check, is_check=True)
            case "save":
                self.save()
        return status, b"", b""

    def write(self, target: str, key: str, value: str) -> None:
        """With `read`, the runtime's `store` transport."""
        self.archive[key] = value

    def read(self, target: str, key: str) -> str:
        return self.archive[key]

    def use(self, tool: Run | Edit | Recall, *, fused: bool) -> None:
        match tool:
            case Run(command):
                self.run(command)
            case Recall(handle, offset) if handle in self.archive:
                self.say(self.archive[handle][max(offset, 0) :][:PAGE] or "That is past the end.")
            case Recall():
                self.say("The archive has no such handle.")
            case Edit(path, text, then):
                self.fusion_chances += bool(then)
                if failure := self.edit(path, text):
                    self.say(f"{path} was not written: {failure.output}")
                elif then and fused:
                    self.fused += 1
                    self.say(f"Wrote {path}.")
                    self.run(then)
                else:
                    self.say(f"Wrote {path}." + (" The follow-up command was not run." if then else ""))

    def edit(self, path: str, text: str) -> Ran | None:
        """Writes from inside the sandbox, where no path or link leads to the host's files. Gives any failure."""
        target, data = shlex.quote(path), base64.b64encode(text.encode()).decode()
        for at in range(0, len(data) or 1, CHUNK):
            write = f"printf %s '{data[at : at + CHUNK]}' | base64 -d {'>>' if at else '>'} {target}"
            ran = self.sandbox.run(f'mkdir -p -- "$(dirname -- {target})" && {write}', self.folder)
            if ran.status:
                return ran
        return None

    def run(self, command: str, *, is_check: bool = False) -> int:
        ran = self.sandbox.run(command, self.folder)
        self.news.append(Printed(ran.status, ran.output, is_check or is_a_log(command)))
        return ran.status

    def say(self, text: str) -> None:
        self.news.append(Message("user", text))

    def save(self) -> None:
        files = (path for path in sorted(self.folder.rglob("*")) if not path.is_symlink() and path.is_file())
        self.saved = {path.relative_to(self.folder).as_posix(): path.read_bytes() for path in files}
