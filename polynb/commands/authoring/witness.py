"""`poly witness`"""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from cyclopts import Parameter
from msgspec import Struct
from msgspec.structs import replace

from polynb.commands import flags
from polynb.commands.check import reported
from polynb.commands.outcome import Outcome, UsageError
from polynb.commands.traits import Access, command
from polynb.commands.writing import write_new, write_whole
from polynb.diagnostics import Severity
from polynb.program.limits import options_from
from polynb.program.program import Refused
from polynb.project import Project, load
from polynb.project.manifest import MANIFEST
from polynb.trust.errors import Refusal
from polynb.views.json_report import json_text, witness_json
from polynb.views.text import entry_lines
from polynb.views.words import visible

if TYPE_CHECKING:
    from polynb.program.report import Diagnostic

Form = Literal["text", "trace", "itf", "test"]


class Exported(Struct, frozen=True, omit_defaults=True):
    finding: str
    code: str
    subject: str
    form: Form
    text: str  # the finding in that form
    witness: dict[str, Any] | None = None  # as in the report
    out: str | None = None


def _switch(words: str) -> Parameter:
    return Parameter(negative="", show_default=False, help=words)


@command(output=Exported, agents=Access.ADDS)
def witness(
    id: Annotated[str, Parameter(help="The id of a finding or of a witness, the start of one, or a finding's code.")],
    path: Annotated[
        Path | None,
        Parameter(help="A .poly file, a folder or a notebook to check. By default, the last report is read."),
    ] = None,
    /,
    *,
    trace: Annotated[bool, _switch("Give the steps as JSON.")] = False,
    itf: Annotated[bool, _switch("Give the witness in the Informal Trace Format.")] = False,
    test: Annotated[bool, _switch("Give a pytest file that fails until the finding is fixed.")] = False,
    out: Annotated[Path | None, Parameter(metavar="FILE", help="The file to write it to.")] = None,
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    max_states: flags.MaxStates = None,
    timeout: flags.Timeout = None,
    max_memory: flags.MaxMemory = None,
    symmetry: Annotated[bool, _switch("As for `poly check`.")] = False,
    sample: Annotated[str | None, Parameter(metavar="N", help="As for `poly check`.")] = None,
    representatives: Annotated[str | None, Parameter(metavar="N", help="As for `poly check`.")] = None,
    door: flags.FromDoor,
) -> Outcome:
    """Show every step of a finding's witness, or export it as a trace or a regression test."""
    from polynb.program.recalling import found_at, recalled

    asked: dict[Form, bool] = {"trace": trace, "itf": itf, "test": test}
    form, *more = [each for each, given in asked.items() if given] or ["text"]
    if more:
        raise UsageError("give one of --trace, --itf and --test")
    if not id:
        raise UsageError("the id is empty; `poly check --json` gives the id of each finding and witness")
    limits = options_from(
        max_states=max_states,
        timeout=timeout,
        max_memory=max_memory,
        symmetry=symmetry,
        sample=sample,
        representatives=representatives,
    )
    options = replace(limits, progress=door.progress)
    try:
        if path is not None:
            found = found_at(id, load(path, project), options)
        elif door.cells and project is None and (cells := door.cells()).documents + cells.apart:
            found = found_at(id, cells, options)
        else:
            found = recalled(id, project, options)
    except Refused as refused:
        return reported(refused.report, json=json)
    text = _in_form(found, form, out)
    if out is not None:
        _write(out, text + "\n", replaces=not door.agent and not _is_source(out, found._project))
    if json:
        steps = witness_json(found.witness._witness) if found.witness else None
        written = str(out) if out else None
        exported = Exported(found.id or "", str(found.code), found.subject, form, text, steps, written)
        return Outcome(json_text(msgspec.to_builtins(exported)))
    return Outcome(text if out is None else visible(f"wrote {out}"))


def _in_form(found: "Diagnostic", form: Form, out: Path | None) -> str:
    if form == "text":
        return "\n".join(entry_lines(found._data(None)))
    if form == "test":
        if found.severity is not Severity.FINDING:
            raise Refusal(f"only a finding can be made a test, and {found.code} {found.subject} is a {found.severity}")
        return found.to_test(out).removesuffix("\n")
    if found.witness is None:
        raise Refusal(f"{found.code} {found.subject} was found in the text, and has no witness; --test still works")
    return json_text(found.witness.to_itf() if form == "itf" else witness_json(found.witness._witness)["trace"])


def _is_source(out: Path, project: Project) -> bool:
    files = (each.origin.file for each in (*project.documents, *project.apart))
    is_module = os.path.realpath(out) in {os.path.realpath(file) for file in files if file}
    return is_module or out.suffix in (".poly", ".ipynb") or out.name == MANIFEST


def _write(out: Path, text: str, *, replaces: bool) -> None:
    if replaces and os.path.exists(out) and not os.access(out, os.W_OK):
        raise Refusal(f"{out} is read-only, and is left as it is")
    try:
        (write_whole if replaces and os.path.exists(out) else write_new)(out, text)
    except FileExistsError as there:
        raise Refusal(f"{there.filename} exists, and is left as it is; choose another name") from there
    except OSError as failure:
        raise UsageError(f"{out} cannot be written: {failure.strerror}") from failure
