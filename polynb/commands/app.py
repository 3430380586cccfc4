"""Parses a command line and runs its command."""

from collections.abc import Mapping, Sequence
from typing import Any

from cyclopts import App, CycloptsError, UnusedCliTokensError

from polynb.commands.catalogue import CHECKING, all_commands
from polynb.commands.outcome import Command, Door, Outcome, UsageError
from polynb.diagnostics import Verdict
from polynb.program.limits import BadArgument
from polynb.trust.addresses import without_password
from polynb.trust.errors import Refusal
from polynb.views.json_report import json_text

_FAMILIES = {
    "anchor": "Anchor the key rings, or carry the anchor to another machine.",
    "export": "Write a store's runs for mining.",
    "journal": "Verify a store's journal.",
    "sign": "Sign a policy or the key rings, as a person.",
    "store": "Copy a SQLite store to PostgreSQL, or put it back in service.",
}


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
    # A check does not wait for the other commands to load.
    commands = CHECKING if arguments and arguments[0] in CHECKING else all_commands()
    app = _app(commands)
    try:
        chosen, bound, _ = app.parse_args(list(arguments), print_error=False, exit_on_error=False)
    except UnusedCliTokensError as misuse:
        command = " ".join(misuse.command_chain or arguments[:1])
        raise UsageError(_one_too_many(command, misuse.unused_tokens or ())) from None
    except CycloptsError as misuse:
        misuse.verbose = False
        raise UsageError(without_password(str(misuse))) from None
    if chosen not in commands.values():
        chosen(*bound.args, **bound.kwargs)
        return Outcome("")
    return invoke(chosen, bound.args, bound.kwargs, door)


def invoke(command: Command, positional: Sequence[Any], named: Mapping[str, Any], door: Door) -> Outcome:
    """Every door comes through here."""
    try:
        return command(*positional, **named, door=door)
    except BadArgument as misuse:
        raise UsageError(misuse.as_flag()) from misuse
    except Refusal as refusal:
        return _refused(refusal, json=bool(named.get("json")))


def _refused(refusal: Refusal, *, json: bool) -> Outcome:
    exit_code, code = Verdict.REFUSED.exit_code, refusal.code
    named = {"code": code, "name": code.name} if code else {}
    text = json_text({"verdict": Verdict.REFUSED, "exit": exit_code, "error": refusal.message, **named})
    return Outcome(text if json else "", exit_code, remark=str(refusal), refused=True)


def _one_too_many(command: str, extra: Sequence[str]) -> str:
    left = f"left over: {', '.join(repr(without_password(each)) for each in extra)}"
    if command not in CHECKING:
        return f"`{command}` was given too much; {left}"
    takes = "one code" if command == "explain" else "one path, which may be a folder of several files"
    return f"`{command}` takes {takes}; {left}"


def _version() -> str:
    from importlib.metadata import version

    return f"polynb {version('polynb')}"
