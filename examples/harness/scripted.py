"""An agent that follows a task's script. It is no model: its tokens and its prompt cache are simulated."""

import os
import re
from collections import deque
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from .interfaces import Edit, Finish, Message, Recall, Receipt, Reply, Run, Tool, Usage

HANDLE = re.compile(r"\[handle (\S+),")
NOT_FUSED = "not run"


def tokens(text: str) -> int:
    return len(text.encode()) // 4


class ScriptedAgent:
    def __init__(self, script: Sequence[Tool]) -> None:
        self.script = deque(script)
        self.follow_up: str | None = None
        self.cached = ""

    def act(self, transcript: Sequence[Message], fusion: bool) -> Reply[Tool]:
        tool = self.next_tool(transcript, fusion)
        return Reply(tool, self.usage(transcript, msgspec.json.encode(tool).decode()))

    def summarise(self, transcript: Sequence[Message]) -> Reply[str]:
        tools = [msgspec.json.decode(each.text, type=Tool) for each in transcript if each.role == "assistant"]
        written = sorted({tool.path for tool in tools if isinstance(tool, Edit)})
        summary = f"Files written so far: {', '.join(written) or 'none'}."
        return Reply(summary, self.usage(transcript, summary))

    def reduce(self, log: str, status: int, digest: str) -> Reply[Receipt]:
        telling = [line for line in log.splitlines() if "Error" in line][:3] + log.splitlines()[-1:]
        receipt = Receipt(status, telling, digest)
        return Reply(receipt, Usage(input=tokens(log), output=tokens(msgspec.json.encode(receipt).decode())))

    def next_tool(self, transcript: Sequence[Message], fusion: bool) -> Tool:
        command, self.follow_up = self.follow_up, None
        if command and (not fusion or NOT_FUSED in transcript[-1].text):
            return Run(command)
        tool = self.script.popleft() if self.script else Finish()
        if isinstance(tool, Edit):
            self.follow_up = tool.then
            return tool if fusion else replace(tool, then=None)
        if isinstance(tool, Recall):  # with no handle, the whole output is still in sight
            handles = HANDLE.findall("\n".join(each.text for each in transcript if each.role == "user"))
            return replace(tool, handle=handles[-1]) if handles else self.next_tool(transcript, fusion)
        return tool

    def usage(self, transcript: Sequence[Message], answer: str) -> Usage:
        """What the last prompt also began with is read from the cache, and the rest is written to it."""
        prompt = "\n".join(each.text for each in transcript)
        read = tokens(os.path.commonprefix([prompt, self.cached]))  # noqa: RUF071 (these are no paths)
        self.cached = prompt
        return Usage(output=tokens(answer), cache_read=read, cache_write=tokens(prompt) - read)
