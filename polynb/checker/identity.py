"""The ids of findings and witnesses."""

from __future__ import annotations

import hashlib
from typing import Any

import rfc8785

from polynb.checker.report import Step
from polynb.diagnostics import Code


def _digest(value: Any) -> str:
    return hashlib.sha256(rfc8785.dumps(value)).hexdigest()


def finding_id(module: str | None, subject: str | None, code: Code | None, property_: str | None) -> str:
    """It holds no position and no digest of the text, so it outlives edits."""
    return _digest({"module": module, "subject": subject, "code": code and code.value, "property": property_})


def witness_id(module_digest: str, subject: str, property_: str | None, trace: tuple[Step, ...]) -> str:
    steps = [{"pre": step.pre, "action": step.action, "data": step.data, "post": step.post} for step in trace]
    return _digest({"moduleDigest": module_digest, "subject": subject, "property": property_, "trace": steps})
