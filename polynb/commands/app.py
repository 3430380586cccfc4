"""Parses a command line and runs its command."""

from collections.abc import Sequence

from cyclopts import App, CycloptsError, UnusedCliTokensError

from polynb.commands.build import build
from polynb.commands.check import check
from polynb.commands.explain import explain
from polynb.commands.graph import graph
from polynb.commands.outcome import Door, Outcome, UsageError
from polynb.commands.scaffold import scaffold
from polynb.program.limits import BadArgument

_COMMANDS = (check, build, explain, graph, scaffold)


def run(arguments: Sequence[str], door: Door) -> Outcome:
    """Help and the version are printed at once, and leave an empty outcome."""
    app = App(name="poly", help="Check programs in the poly language.", version=_version, help_format="plaintext")
    for command in _COMMANDS:
        app.command(command)
    try:
        chosen, bound, _ = app.parse_args(list(arguments), print_error=False, exit_on_error=False)
    except UnusedCliTokensError as misuse:
        raise UsageError(_one_too_many(arguments[0], misuse.unused_tokens or ())) from misuse
    except CycloptsError as misuse:
        misuse.verbose = False
        raise UsageError(str(misuse)) from misuse
    if chosen not in _COMMANDS:
        chosen(*bound.args, **bound.kwargs)
        return Outcome("")
    try:
        outcome: Outcome = chosen(*bound.args, **bound.kwargs, door=door)
    except BadArgument as misuse:
        raise UsageError(misuse.as_flag()) from misuse
    return outcome


def _one_too_many(command: str, extra: Sequence[str]) -> str:
    takes = "one code" if command == "explain" else "one path, which may be a folder of several files"
    return f"`{command}` takes {takes}; left over: {', '.join(map(repr, extra))}"


def _version() -> str:
    from importlib.metadata import version

    return f"polynb {version('polynb')}"
