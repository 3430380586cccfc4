"""The MCP server, on standard input and output."""

from contextlib import nullcontext
from importlib.metadata import version
from importlib.resources import files
from itertools import count
from pathlib import Path
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from polynb.commands.traits import Access
from polynb.diagnostics import did_you_mean
from polynb.mcp.tools import offered_tools, result, tool
from polynb.mcp.worker import Request
from polynb.mcp.workers import Workers
from polynb.project.manifest import enclosing_root

GUIDE = "poly://guide"
_MOST_AT_ONCE = 2  # each search may take half of the memory
_INSTRUCTIONS = """\
poly is a language of state machines, with a checker that searches every reachable state. Before you write or change \
a .poly file, read the resource {guide}: it teaches the language in a few pages.

Write files with your own tools. Call poly_check, read each diagnostic's message, hint and witness, and check again \
after each change. Where a diagnostic lists `fixes`, poly_fix applies one. poly_explain shows any code with a program \
that fails and one that passes. Only the verdict CLEAN is a pass: never weaken a property to reach it.

Paths are relative to {root} and cannot leave it. Signing a policy, accepting a finding and approving an intent are \
for a person, so tell yours the command that poly_admit names."""

_Context = ServerRequestContext[Any]


def serve(project: Path | None) -> int:
    """The project is the folder that is named, or else the nearest with a manifest, or else the working folder."""
    anyio.run(_serve, (project or enclosing_root(Path()) or Path()).resolve())
    return 0


async def _serve(root: Path) -> None:
    workers = Workers(root)
    server = _server(root, workers)
    try:
        async with stdio_server() as (incoming, outgoing):
            await workers.prepare()
            await server.run(incoming, outgoing, server.create_initialization_options())
    finally:
        await workers.close()


def _server(root: Path, workers: Workers) -> Server[Any]:
    entries = offered_tools()
    turns, writing = anyio.Semaphore(_MOST_AT_ONCE), anyio.Lock()

    async def list_tools(_: _Context, __: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[tool(name, entry) for name, entry in entries.items()])

    async def call_tool(context: _Context, call: types.CallToolRequestParams) -> types.CallToolResult:
        if (entry := entries.get(call.name)) is None:
            hint = did_you_mean(call.name, entries) or "commands that sign or run handlers are for a person"
            raise MCPError(types.INVALID_PARAMS, f"there is no tool {call.name!r:.80}; {hint}")
        ticks = count(1)  # progress has to rise, and the count of states starts again with each search

        async def report(message: str) -> None:
            await context.session.report_progress(next(ticks), message=message)

        # Two edits of one file at once would lose one of them.
        async with nullcontext() if entry.access is Access.READS else writing, turns:
            return result(await workers.call(Request(entry.words, call.arguments or {}), report))

    return Server(
        "poly",
        version=version("polynb"),
        instructions=_INSTRUCTIONS.format(guide=GUIDE, root=root),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=_list_resources,
        on_read_resource=_read_resource,
    )


async def _list_resources(_: _Context, __: object) -> types.ListResourcesResult:
    about = "How to write poly: machines, properties, effects, decisions, configurations and policies."
    guide = types.Resource(uri=GUIDE, name="guide", title="Writing poly", description=about, mime_type="text/markdown")
    return types.ListResourcesResult(resources=[guide])


async def _read_resource(_: _Context, asked: types.ReadResourceRequestParams) -> types.ReadResourceResult:
    if str(asked.uri) != GUIDE:
        raise MCPError(types.INVALID_PARAMS, f"there is no resource {str(asked.uri)!r:.80}; the only one is {GUIDE}")
    text = files(__package__).joinpath("guide.md").read_text(encoding="utf-8")
    return types.ReadResourceResult(
        contents=[types.TextResourceContents(uri=GUIDE, mime_type="text/markdown", text=text)]
    )
