"""A finding as a pytest file that fails until the fix. Whatever a user wrote goes into it escaped."""

from __future__ import annotations

import glob
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path

from polynb.checker.options import Options
from polynb.checker.report import Entry
from polynb.diagnostics import Code, Severity
from polynb.program.checking import compile_documents
from polynb.program.simulation.exporting import by_lines
from polynb.program.simulation.subject import subject_of
from polynb.project import Document, Project
from polynb.project.outline import module_name
from polynb.views.report_data import MOST_PRINTED_STEPS, witness_data
from polynb.views.text import witness_lines

Location = str | os.PathLike[str]

_FILE = '''\
"""A finding of `poly check`. This test fails until a complete check of the program no longer has it.

It also fails if the check cannot vouch for that: the program is refused, the search is cut short, or the property
was deleted, edited or made vacuous.
"""

from pathlib import Path

import pytest

import polynb

# A .poly file, a folder, a project or a notebook. It is read each time the test runs.
PROGRAM = {program}
LIMITS = {limits}

# {title}
FINDING = {id!a}
{witness}

def {name}(tmp_path):
    for name, content in BEFORE.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    before = polynb.Program.from_path(tmp_path).check({before_limits})
    found = [each for each in before.findings if is_this(each)]
    if not found:
        pytest.fail(f"BEFORE does not show the finding, so this test proves nothing:\\n{{before}}", pytrace=False)
    if not PROGRAM.exists():
        pytest.fail(f"{{found[0]}}\\n\\nSave the program as {{PROGRAM}}, or set PROGRAM to where it is.", pytrace=False)

    now = polynb.Program.from_path(PROGRAM).check(**LIMITS)
    comparison = now.compare(before)
    changes = [each for each in comparison.changes if each.finding.id == FINDING]
    fixed = any(is_this(each.finding) and each.status == "fixed" and not each.property_edited for each in changes)
    if not fixed or any(each.status == "new" for each in changes):
        pytest.fail(f"{{comparison}}\\n\\n{{now}}", pytrace=False)


def is_this(finding):
{is_this}


# The program as it was. Leave it so: beside it, a fix can be told from a property that is no longer checked.
BEFORE = {{
{files}
}}
'''
_BY_ID = "    return finding.id == FINDING"
_BY_STATE = """\
    # A machine's deadlocks share one id, so this one goes by its state.
    return finding.id == FINDING and [step.post for step in finding.witness[-1:]] == {end!a}"""


def pytest_text(
    entry: Entry,
    document: Document,
    project: Project,
    options: Options,
    path: Location | None,
    program: Location | None,
) -> str:
    """`path` is where the file will be saved, and `program` what it is to read."""
    if entry.severity is not Severity.FINDING or entry.code is None:
        raise ValueError(f"only a finding can be made a test, and this is of the kind `{entry.severity}`")
    documents = (document,) if document in project.apart else project.documents
    subject = subject_of(compile_documents(documents), "")
    manifest = json.dumps({"poly": "1", "name": "before", "modules": list(map(glob.escape, subject.modules))})
    files: dict[str, str | bytes] = {"poly.json": manifest, **subject.modules, **subject.data}
    witness = entry.witness
    steps = list(witness_lines(witness_data(witness, MOST_PRINTED_STEPS))) if witness else []
    end = [step.post for step in witness.trace[-1:]] if witness and entry.code is Code.DEADLOCK else None
    home = Path(program) if program is not None else _home(project)
    return _FILE.format(
        program=_path_expression(home, path) if home else _beside_the_test(documents),
        limits=ascii({"symmetry": True} if options.symmetry else {}),
        title=f"{entry.code.value} {entry.code.name} {_as_comment(entry.subject)}",
        id=entry.id,
        witness="".join(f"# {_as_comment(line)}".rstrip() + "\n" for line in steps),
        name=re.sub(r"[^a-z0-9]+", "_", f"test {entry.subject} {entry.code.name}".lower()),
        before_limits=", ".join(f"{name}={value!a}" for name, value in _limits(options).items()),
        is_this=_BY_ID if end is None else _BY_STATE.format(end=json.loads(json.dumps(end))),
        files="\n".join(f"    {name!a}: {by_lines(content)}," for name, content in files.items()),
    )


def _as_comment(text: str) -> str:
    return "".join(char if " " <= char <= "~" else ascii(char)[1:-1] for char in text)


def _limits(options: Options) -> Mapping[str, object]:
    """Those under which the finding was made."""
    limits = {
        "max_states": options.max_states,
        "timeout": options.timeout_seconds,
        "representatives": options.representatives,
        "sample": options.sample,
        "symmetry": options.symmetry,
    }
    return {name: value for name, value in limits.items() if value}


def _home(project: Project) -> Path | None:
    """The path that gives this program, if it is on the disk."""
    documents = (*project.documents, *project.apart)
    if any(each.origin.file is None for each in documents):
        return _running_notebook()
    if notebook := next((each.origin.file for each in documents if each.origin.cell is not None), None):
        return Path(notebook)
    first = Path(documents[0].origin.file or "")
    if project.name is not None:
        return project.root or first.parent
    return first if os.path.isfile(first) else None


def _running_notebook() -> Path | None:
    """Jupyter names it to the kernel, but only once: it may have been moved since."""
    path = Path(os.environ.get("JPY_SESSION_NAME", ""))
    return path if path.suffix == ".ipynb" and os.path.isfile(path) else None


def _path_expression(home: Path, saved_as: Location | None) -> str:
    if saved_as is None:
        return f"Path({home.resolve().as_posix()!a})"
    relative = Path(os.path.relpath(home.resolve(), Path(saved_as).resolve().parent))
    return f"Path(__file__).resolve().parent / {relative.as_posix()!a}"


def _beside_the_test(documents: tuple[Document, ...]) -> str:
    name = f" / {f'{module_name(documents[0].text)}.poly'!a}" if len(documents) == 1 else ' / "program"'
    return f"Path(__file__).resolve().parent{name}"
