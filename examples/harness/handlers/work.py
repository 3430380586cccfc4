"""Passes the machines' orders to the host's bench and archive."""

import json
from typing import Any

from polynb.handler import Capabilities, Context


def tool(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> None:
    caps.exec.run(["bench", "fused" if payload["fused"] else "tool"], input=caps.content.read(payload["call"]))


def check(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> dict[str, bool]:
    return {"passed": caps.exec.run(["bench", "check"], input=json.dumps(payload["stagesLeft"])).status == 0}


def save(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> None:
    caps.exec.run(["bench", "save"])


def archive(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> None:
    caps.store.write("archive", payload["text"], caps.content.read(payload["text"]))
