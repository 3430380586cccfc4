"""The command line, `%poly`, the MCP server, the language server and the manual agree on the commands."""

import re

import pytest

from polynb.commands import Door, Outcome, UsageError, app, authoring, flags, registry
from polynb.commands.catalogue import all_commands
from polynb.commands.traits import traits_of
from polynb.mcp.tools import offered_tools, tool
from tests.support.known_answers import ROOT

LIMITS = "max_states timeout max_memory"
# What agents and editors rely on. A change here is a change of that promise, and of what an agent may do.
OFFERED = {
    "check": ("READS", f"path {LIMITS} jobs reference symmetry sample representatives"),
    "explain": ("READS", "code"),
    "graph": ("REPLACES", f"path machine by out symmetry {LIMITS}"),
    "scaffold": ("ADDS", "path"),
    "fmt": ("REPLACES", "paths write check"),
    "fix": ("REPLACES", f"id path window header class dry_run {LIMITS}"),
    "witness": ("ADDS", f"id path trace itf test out symmetry sample representatives {LIMITS}"),
    "review": ("REPLACES", f"path out import symmetry {LIMITS}"),
    "admit": ("REPLACES", f"{LIMITS} jobs symmetry"),
    "lint": ("READS", ""),
    "dispatch": ("ACTS", "id action data action_id create db build certificate"),
    "journal verify": ("READS", "db build certificate"),
    "replay": ("READS", "db build certificate"),
    "export traces": ("ADDS", "out db build certificate"),
    "propose": ("ADDS", "step transcripts runs out synthetic"),
    "cost": ("READS", "db run scope period"),
}
PROMISED = {words: {*names.split(), "project"} for words, (_, names) in OFFERED.items()}
MANUAL = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")


def command_line():
    """Each command's arguments, as the parser has them."""
    found = {}

    def walk(parser, words):
        if parser.default_command:
            arguments = parser.assemble_argument_collection()
            found[" ".join(words)] = {each.name for each in arguments if each.parse}
        for name in parser:
            if not name.startswith("-"):
                walk(parser[name], [*words, name])

    walk(app._app(all_commands()), [])
    return found


def spelt(each):
    return each.parameter.name.upper() if each.positional else "--" + each.name.replace("_", "-")


def test_the_command_line_has_each_command_and_parameter_and_no_other():
    parsed, entries = command_line(), registry.entries()
    assert parsed.keys() == entries.keys()
    for words, entry in entries.items():
        inputs = entry.inputs(everything=True).values()
        named = {name for name in parsed[words] if name.startswith("--")}
        assert named == {"--json", *(spelt(each) for each in inputs if not each.positional)}, words
        assert len(parsed[words] - named) == sum(each.positional for each in inputs), words
        assert "--project" in named, words


def test_each_command_describes_itself():
    for words, entry in registry.entries().items():
        assert entry.summary, words
        assert all(each["description"] for each in entry.input_schema(everything=True)["properties"].values()), words
        assert (traits_of(entry.function).output is None) == (words in ("mcp", "lsp")), words
        assert entry.output_schema()["type"] == "object"


def test_the_tools_are_those_that_were_promised():
    tools = {name: tool(name, entry) for name, entry in offered_tools().items()}
    names = {words: "poly_" + words.replace(" ", "_") for words in OFFERED}
    assert {name: set(each.input_schema["properties"]) for name, each in tools.items()} == {
        names[words]: inputs for words, inputs in PROMISED.items()
    }
    for words, (access, _) in OFFERED.items():
        hints = tools[names[words]].annotations
        said = (hints.read_only_hint, hints.destructive_hint, hints.idempotent_hint)
        assert said == (access == "READS", access in ("REPLACES", "ACTS"), access != "ACTS"), words


def test_the_language_server_has_the_same_commands():
    from polynb.lsp.commands import commands
    from polynb.lsp.server import Server

    served = {name: set(commands()[name].inputs()) for name in Server()._lsp.protocol.fm.commands}
    assert served == {"poly." + words.replace(" ", "_"): inputs for words, inputs in PROMISED.items()}


def test_the_magic_reaches_each_command(monkeypatch, capsys):
    from IPython.core.interactiveshell import InteractiveShell

    shell = InteractiveShell.instance()
    try:
        shell.run_line_magic("load_ext", "polynb")
        for words in registry.entries():
            shell.run_line_magic("poly", f"{words} --help")
            assert f"Usage: poly {words}" in capsys.readouterr().out
    finally:
        InteractiveShell.clear_instance()


def test_a_new_command_is_on_the_command_line_and_is_not_offered(monkeypatch):
    def dig(*, json: flags.Json = False, door: flags.FromDoor) -> Outcome:
        return Outcome("dug")

    monkeypatch.setitem(authoring.COMMANDS, "dig", dig)
    assert app.run(["dig"], Door()).text == "dug"
    assert "poly_dig" not in offered_tools()
    for words in ("dig", "accept", "sign policy", "run"):
        with pytest.raises(UsageError, match="there is no command"):
            registry.call(words, {}, Door())


def test_the_manual_lists_each_command_with_just_its_arguments():
    table = MANUAL.partition("## Every argument")[2].partition("\n## ")[0]
    rows = dict(re.findall(r"^\| `poly ([a-z -]+)` \|(.*)\|$", table, re.MULTILINE))
    assert {words: set(re.findall(r"`([^`]+)`", row)) for words, row in rows.items()} == {
        words: {spelt(each) for each in entry.inputs(everything=True).values()} - {"--project"}
        for words, entry in registry.entries().items()
    }


def test_the_page_for_agents_lists_each_tool():
    page = (ROOT / "docs" / "agents.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`(poly_\w+)`", page)) == offered_tools().keys()
