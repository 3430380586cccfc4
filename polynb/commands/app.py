"""Parses a command line and runs its command."""

from collections.abc import Sequence

from cyclopts import App, CycloptsError, UnusedCliTokensError

from polynb.commands.build import build
from polynb.commands.check import check
from polynb.commands.explain import explain
from polynb.commands.graph import graph
from polynb.commands.outcome import Command, Door, Outcome, UsageError
from polynb.commands.scaffold import scaffold
from polynb.diagnostics import Verdict
from polynb.program.limits import BadArgument
from polynb.trust.errors import Refusal
from polynb.views.json_report import json_text

_CHECKING: dict[str, Command] = {each.__name__: each for each in (check, build, explain, graph, scaffold)}
_FAMILIES = {
    "anchor": "Anchor the key rings, or carry the anchor to another machine.",
    "journal": "Verify a store's journal.",
    "sign": "Sign a policy or the key rings, as a person.",
}


def _commands(first: str | None) -> dict[str, Command]:
    """By the words that call each. A check does not wait for the others to load."""
    if first in _CHECKING:
        return _CHECKING
    from polynb.commands import admitting, authoring, operating, signing

    return _CHECKING | authoring.COMMANDS | admitting.COMMANDS | operating.COMMANDS | signing.COMMANDS


def _app(commands: dict[str, Command]) -> App:
    purpose = "Check, admit and run programs in the poly language."
    app = App(name="poly", help=purpose, version=_version, help_format="plaintext")
    for words, command in commands.items():
        family, _, name = words.rpartition(" ")
        if family and family not in app:
            app.command(App(name=family, help=_FAMILIES[family]))
        (app[family] if family else app).command(command, name=name)
    return app


def run(arguments: Sequence[str], door: Door) -> Outcome:
    """Help and the version are printed at once, and leave an empty outcome."""
    commands = _commands(next(iter(arguments), None))
    app = _app(commands)
    try:
        chosen, bound, _ = app.parse_args(list(arguments), print_error=False, exit_on_error=False)
    except UnusedCliTokensError as misuse:
        raise UsageError(_one_too_many(arguments[0], misuse.unused_tokens or ())) from misuse
    except CycloptsError as misuse:
        misuse.verbose = False
        raise UsageError(str(misuse)) from misuse
    if chosen not in commands.values():
        chosen(*bound.args, **bound.kwargs)
        return Outcome("")
    try:
        outcome: Outcome = chosen(*bound.args, **bound.kwargs, door=door)
    except BadArgument as misuse:
        raise UsageError(misuse.as_flag()) from misuse
    except Refusal as refusal:
        return _refused(refusal, json=bool(bound.arguments.get("json")))
    return outcome


def _refused(refusal: Refusal, *, json: bool) -> Outcome:
    exit_code, code = Verdict.REFUSED.exit_code, refusal.code
    named = {"code": code, "name": code.name} if code else {}
    text = json_text({"verdict": Verdict.REFUSED, "exit": exit_code, "error": refusal.message, **named})
    return Outcome(text if json else "", exit_code, remark=str(refusal), refused=True)


def _one_too_many(command: str, extra: Sequence[str]) -> str:
    left = f"left over: {', '.join(map(repr, extra))}"
    if command not in _CHECKING:
        return f"`{command}` was given too much; {left}"
    takes = "one code" if command == "explain" else "one path, which may be a folder of several files"
    return f"`{command}` takes {takes}; {left}"


def _version() -> str:
    from importlib.metadata import version

    return f"polynb {version('polynb')}"
