"""Reads a model's answer. The fixed table of test and build runners says which follow-up commands are fusable."""

import json
import re
from typing import Any

from polynb.handler import Capabilities, Context

RUNNERS = (
    "pytest",
    "python -m pytest",
    "python -m unittest",
    "python3 -m pytest",
    "python3 -m unittest",
    "make",
    "cargo build",
    "cargo test",
    "go build",
    "go test",
    "npm run build",
    "npm test",
)
# Plain words only, so that no second command can ride on a runner.
FUSABLE = re.compile(rf"({'|'.join(RUNNERS)})( +[\w./:=-]+)* *")


def is_a_log(command: str) -> bool:
    """Only a runner's output is worth a receipt. A file that the agent asked to see is not."""
    return re.search(rf"(^|[;&|(])\s*({'|'.join(RUNNERS)})\b", command) is not None


def reading(call: dict[str, Any] | None) -> str:
    if call is None:
        return "CutOff"
    if call["type"] == "Finish":
        return "Finish"
    if not call.get("then"):
        return "Plain"
    return "Fusable" if FUSABLE.fullmatch(call["then"]) else "Unfusable"


def classify(payload: dict[str, Any], caps: Capabilities, ctx: Context) -> dict[str, str]:
    return {"reading": reading(json.loads(caps.content.read(payload["call"])))}
