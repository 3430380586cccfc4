"""The commands as MCP tools, and their answers as results."""

import json

from mcp import types

from polynb.commands import registry
from polynb.commands.traits import Access
from polynb.mcp.worker import Answer


def offered_tools() -> dict[str, registry.Entry]:
    return {f"poly_{entry.name}": entry for entry in registry.offered().values()}


def tool(name: str, entry: registry.Entry) -> types.Tool:
    return types.Tool(
        name=name,
        title=f"poly {entry.words}",
        description=entry.summary,
        input_schema=entry.input_schema(),
        output_schema=entry.output_schema(),
        annotations=types.ToolAnnotations(
            read_only_hint=entry.access is Access.READS,
            destructive_hint=entry.access in (Access.REPLACES, Access.ACTS),
            idempotent_hint=entry.access is not Access.ACTS,
            open_world_hint=False,
        ),
    )


def result(answer: Answer) -> types.CallToolResult:
    """A verdict is a result, however bad. Only a call that could not do its job is an error."""
    structured = json.loads(answer.text)
    compact = json.dumps(structured, ensure_ascii=False, separators=(",", ":"))
    # A file's name need not be Unicode, and the protocol's text has to be.
    compact = compact.encode(errors="replace").decode()
    failed = "error" in structured
    texts = [compact, *([answer.remark] if answer.remark and not failed else [])]
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=text) for text in texts]
    return types.CallToolResult(content=content, structured_content=json.loads(compact), is_error=failed)
