"""`poly lint`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.outcome import Outcome
from polynb.commands.traits import Access, Mark, command
from polynb.diagnostics import Verdict
from polynb.trust.errors import Refusal
from polynb.views.json_report import json_text
from polynb.views.words import counted, visible

if TYPE_CHECKING:
    from polynb.admission.obstacles import Obstacle


@command(output="polynb.commands.outputs.admitting:Linted", agents=Access.READS)
def lint(
    *,
    host: Annotated[
        tuple[Path, ...],
        Parameter(
            negative=(),
            show_default=False,
            metavar="FILE",
            help="Also check this Python file against the program's types.",
        ),
        Mark.NOT_FOR_AGENTS,
    ] = (),
    json: flags.Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Read each handler file, and each project file that it imports, for what a handler may not do. None is run."""
    from polynb.admission.handler_files import handler_code
    from polynb.admission.obstacles import Obstacles
    from polynb.trust.manifest import find_manifest

    manifest, faults = find_manifest(project), Obstacles()
    code = handler_code(manifest, faults)
    misfits = _misfits(manifest.root, host) if host else []
    verdict = Verdict.REFUSED if faults else Verdict.FINDINGS if misfits else Verdict.CLEAN
    faults += misfits
    if json:
        fields: dict[str, Any] = {"verdict": verdict, "exit": verdict.exit_code, "files": list(code.files)}
        fields |= {"packages": list(code.packages), "host": list(map(str, host))}
        fields["faults"] = [{"code": f.code, "name": f.code and f.code.name, "message": f.message} for f in faults]
        text = json_text(fields)
    else:
        lines = [f"{verdict}  {counted(len(faults), 'fault')} in {counted(len(code.files), 'handler file')}"]
        lines[0] += f" and {counted(len(host), 'host file')}" * bool(host)
        lines += [f"  {visible(str(each))}" for each in faults]
        lines += [f"  pinned and not linted: {', '.join(code.packages)}"] * bool(code.packages)
        text = "\n".join(lines)
    return Outcome(text, verdict.exit_code, refused=verdict is Verdict.REFUSED)


def _misfits(root: Path, files: tuple[Path, ...]) -> list["Obstacle"]:
    from polynb.admission.host_code import host_faults
    from polynb.compiler import Source, compile_sources
    from polynb.project import load

    documents = load(None, root).documents
    model = compile_sources([Source(each.label, each.text, each.folder, each.located) for each in documents]).model
    if model is None or any(each.faults for each in documents):
        raise Refusal("the program does not compile, so it has no types; `poly check` says why")
    return host_faults(model, files)
