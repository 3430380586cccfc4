"""Digests: `sha256:` and the hex SHA-256 of bytes, or of a value's canonical JSON (RFC 8785)."""

import hashlib
from typing import Any

import rfc8785


def canonical(value: Any) -> bytes:
    return rfc8785.dumps(value)


def digest_of_bytes(content: bytes) -> str:
    return "sha256:" + hashlib.sha256(content).hexdigest()


def digest(value: Any) -> str:
    return digest_of_bytes(canonical(value))
