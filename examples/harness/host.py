"""Admits the harness in a scratch project, and plays trials on it."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from examples.scratch import Project, scratch_project

from .bench import Bench
from .interfaces import Agent, Mechanisms, Outcome, Sandbox, Task
from .trial import Trial

HERE = Path(__file__).parent
HANDLERS = {
    "call.classify": "handlers/runners.py:classify",
    "receipt.verify": "handlers/verifier.py:verify",
    "bench.tool": "handlers/work.py:tool",
    "bench.check": "handlers/work.py:check",
    "bench.save": "handlers/work.py:save",
    "output.archive": "handlers/work.py:archive",
}
MAX_STAGES = 3  # Trial's range
MAX_WINDOW = 32_000  # leaves room under the `max input tokens` that Turn's calls reserve


class Harness:
    def __init__(self, project: Project) -> None:
        self.project, self.played = project, 0
        self.prices = json.loads((project.folder / "prices/agent.json").read_bytes())["perMillionTokens"]

    def play(self, task: Task, agent: Agent, sandbox: Sandbox, mechanisms: Mechanisms, window: int = 16_000) -> Outcome:
        """Plays one trial in a fresh folder. `window` is in tokens."""
        if not 1 <= len(task.stages) <= MAX_STAGES:
            raise ValueError(f"{task.name} has {len(task.stages)} stages; a task has 1 to {MAX_STAGES}")
        if not 1 <= window <= MAX_WINDOW:
            raise ValueError(f"a window has 1 to {MAX_WINDOW:,} tokens, not {window:,}")
        self.played += 1
        with tempfile.TemporaryDirectory() as folder:
            bench = Bench(task, sandbox, Path(folder))
            with self.project.load(transports={"exec": bench.obey, "store": bench, "http": None}) as rt:
                return Trial(rt, f"t{self.played}", bench, agent, mechanisms).play(window, self.prices)


@contextmanager
def open_harness(prices: Path = HERE / "prices") -> Iterator[Harness]:
    """`prices` holds agent.json and reducer.json. At the end, the journal of all trials is verified and replayed."""
    with scratch_project(HERE, HANDLERS) as project:
        shutil.copy(HERE / "assumptions.json", project.folder)
        for name in ("agent.json", "reducer.json"):
            shutil.copy(prices / name, project.folder / "prices")
        project.admit()
        harness = Harness(project)
        yield harness
        if harness.played:
            project.audit()
