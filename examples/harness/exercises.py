"""Reads the coding tasks in tasks/. Each stage has a goal, its tests, and what the scripted agent does in it."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import Struct

from .host import MAX_STAGES
from .interfaces import Finish, Stage, Task, Tool

TASKS = Path(__file__).with_name("tasks")


class Step(Struct, frozen=True, forbid_unknown_fields=True):
    goal: str
    tests: str
    script: Sequence[Tool] = ()


class TaskFile(Struct, frozen=True, forbid_unknown_fields=True):
    stages: Sequence[Step]
    files: dict[str, str] = {}


class Exercise(Struct, frozen=True):
    task: Task
    script: Sequence[Tool]


def read_exercises(folder: Path = TASKS) -> list[Exercise]:
    paths = sorted(folder.glob("*.toml"))
    if not paths:
        raise ValueError(f"{folder} has no task: each is a .toml file")
    return [read_exercise(path) for path in paths]


def read_exercise(path: Path) -> Exercise:
    try:
        written = msgspec.toml.decode(path.read_text(encoding="utf-8-sig"), type=TaskFile)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise ValueError(f"{path}: {error}") from None
    if not 1 <= len(written.stages) <= MAX_STAGES:
        raise ValueError(f"{path}: a task has 1 to {MAX_STAGES} stages")
    if outside := [name for name in written.files if Path(name).is_absolute() or ".." in Path(name).parts]:
        raise ValueError(f"{path}: {outside[0]} is not inside the task's folder")
    files, stages = dict(written.files), []
    for number, step in enumerate(written.stages, 1):
        files[f"test_stage{number}.py"] = step.tests
        # The check carries its own copy of the tests, so editing them finishes no stage.
        check = shlex.join(["python3", "-c", f"{step.tests}\nimport unittest\nunittest.main()"])
        stages.append(Stage(f"{step.goal} Its tests are in test_stage{number}.py.", check))
    script = [tool for step in written.stages for tool in (*step.script, Finish())]
    return Exercise(Task(path.stem, files, stages), script)
