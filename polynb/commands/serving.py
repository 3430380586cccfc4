"""`poly mcp` and `poly lsp`. The servers lie above this package, so the terminal's door supplies them."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from polynb.commands import flags
from polynb.commands.outcome import Command, Door, Outcome, UsageError
from polynb.commands.traits import command

_Json = Annotated[flags.Json, Parameter(show=False)]  # a server speaks nothing else


@command(output=None)
def mcp(*, json: _Json = False, project: flags.ProjectRoot = None, door: flags.FromDoor) -> Outcome:
    """Serve the commands to an agent, over standard input and output."""
    return _serve("mcp", "mcp", project, door)


@command(output=None)
def lsp(
    *,
    stdio: Annotated[bool, Parameter(negative="", help="Changes nothing: some editors always pass it.")] = False,
    json: _Json = False,
    project: flags.ProjectRoot = None,
    door: flags.FromDoor,
) -> Outcome:
    """Serve an editor, over standard input and output."""
    return _serve("lsp", "pygls", project, door)


def _serve(name: str, library: str, project: Path | None, door: Door) -> Outcome:
    from polynb.project.manifest import MANIFEST

    if door.serve is None:
        raise UsageError(f"`poly {name}` takes over standard input and output, so its client has to start it")
    if find_spec(library) is None:
        advice = f'run `pip install ".[{name}]"` in the clone of polynb'
        raise UsageError(f"`poly {name}` needs {library}, which the extra `{name}` has: {advice}")
    if project is not None and project.name == MANIFEST:
        project = project.parent
    if project is not None and not project.is_dir():
        raise UsageError(f"--project must be a folder, and {project} is none")
    return Outcome("", door.serve(name, project))


COMMANDS: dict[str, Command] = {"mcp": mcp, "lsp": lsp}
