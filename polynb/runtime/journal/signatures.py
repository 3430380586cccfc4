"""Tests the signed heads, and the checkpoint over them."""

from __future__ import annotations

from collections import defaultdict
from contextlib import suppress
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from sqlalchemy import Connection, select

from polynb.runtime import schema, sealing
from polynb.runtime.journal.builds import Builds, kept_certificates
from polynb.runtime.journal.reading import MALFORMED
from polynb.runtime.journal.report import Tally
from polynb.trust.errors import Refusal
from polynb.trust.keys import Purpose, verifies


class Signatures:
    """A key counts if a trusted certificate that ran in this store names it as the journal's."""

    def __init__(self, connection: Connection, store_id: str, builds: Builds, tally: Tally) -> None:
        self._connection, self._store_id, self._tally = connection, store_id, tally
        self._keys = defaultdict[str, list[Ed25519PublicKey]](list)
        self._strangers: set[str] = set()
        for certificate in kept_certificates(connection):
            with suppress(Refusal):  # it is reported at the first event that names it
                for key_id, key in builds(certificate).ledger_keys.items():
                    self._keys[key_id].append(key)

    def test(self) -> None:
        leaves = []
        for head in self._connection.execute(select(schema.heads)):
            leaves.append(sealing.head_digest(self._store_id, head.run, head.seq, head.hash))
            if not self._genuine(head, "head", leaves[-1]):
                self._tally.broken(head.run, "the signature of its head is not for this chain in this store", head.seq)
        checkpoints = self._connection.execute(select(schema.checkpoints).limit(2)).all()
        if len(checkpoints) == 1:
            self._test_checkpoint(checkpoints[0], leaves)
        elif checkpoints or leaves:
            self._tally.broken(None, "it has two checkpoints" if checkpoints else "its checkpoint is missing")
        else:
            self._tally.doubts.append("nothing is signed, so a change or a dropped chain would not show")

    def _test_checkpoint(self, row: Any, leaves: list[str]) -> None:
        adopted = sealing.adopted(self._connection)
        covered = sealing.checkpoint_digest(self._store_id, row.number, row.chains, row.root, adopted)
        if not self._genuine(row, "checkpoint", covered):
            self._tally.broken(None, "the signature of the checkpoint is not for this checkpoint in this store")
        elif row.chains != len(leaves):
            how = "a chain was dropped" if len(leaves) < row.chains else "a chain was added"
            self._tally.broken(None, f"the checkpoint covers {row.chains} heads, and there are {len(leaves)}: {how}")
        elif row.root != sealing.merkle_root(leaves):
            self._tally.broken(None, "the heads are not those of the checkpoint: one was replaced")
        elif adopted:
            self._tally.doubts.append(
                f"the first signature found {adopted} events already there, so the store either ran without the "
                "journal's key or was stripped of its signatures; a change before that would not show"
            )

    def _genuine(self, row: Any, purpose: Purpose, digest: str) -> bool:
        """An unknown key is reported here, and only once."""
        if row.key_id not in self._keys:
            if row.key_id not in self._strangers:
                self._tally.broken(None, f"no trusted certificate names {row.key_id!r:.80}, which signed the journal")
            self._strangers.add(row.key_id)
            return True
        try:
            return any(verifies(key, purpose, digest, row.sig) for key in self._keys[row.key_id])
        except MALFORMED:
            return False
