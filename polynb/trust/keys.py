"""Ed25519 keys. Each signature covers a purpose and a digest, so one made for one purpose serves no other."""

from __future__ import annotations

import base64
from typing import Literal, NamedTuple

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

Purpose = Literal["record", "certificate", "head", "checkpoint"]


class Signer(NamedTuple):
    key_id: str
    key: Ed25519PrivateKey

    @classmethod
    def fresh(cls, key_id: str) -> Signer:
        return cls(key_id, Ed25519PrivateKey.generate())

    def sign(self, purpose: Purpose, digest: str) -> str:
        return base64.b64encode(self.key.sign(_message(purpose, digest))).decode()


def verifies(key: Ed25519PublicKey, purpose: Purpose, digest: str, signature: str) -> bool:
    try:
        raw = base64.b64decode(signature, validate=True)
        key.verify(raw, _message(purpose, digest))
    except (InvalidSignature, ValueError):
        return False
    # Base64 has spare bits, and a change to them must not pass for the same signature.
    return base64.b64encode(raw).decode() == signature


def _message(purpose: Purpose, digest: str) -> bytes:
    return f"poly-{purpose}\n{digest}".encode()
