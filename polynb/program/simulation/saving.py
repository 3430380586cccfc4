"""A simulation as one file: its store, with the moves that made it among the settings."""

from __future__ import annotations

import base64
import os
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Literal

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from sqlalchemy import insert, select

from polynb.program.simulation.driving import Move, rings_of
from polynb.program.simulation.scratch import Scratch
from polynb.program.simulation.simulation import Simulation
from polynb.program.simulation.subject import Subject, named_build
from polynb.runtime import schema
from polynb.runtime.errors import StoreError
from polynb.runtime.journal import Certified
from polynb.runtime.store import Store

SETTING = "simulation"


class Saved(msgspec.Struct, frozen=True):
    """The keys are public ones. They were thrown away, so they show only that the file is whole."""

    v: Literal[1]
    subject: Subject
    moves: list[Move]
    now: int
    certificate: str
    ledger: tuple[str, bytes]
    person: bytes


def save(sim: Simulation, path: Path) -> Path:
    if path.exists() and not _is_a_simulation(path):
        raise FileExistsError(f"{path} is not a saved simulation, so it is not replaced")
    sim._seal()
    ledger, person = (signer.key.public_key().public_bytes_raw() for signer in (sim._ledger, sim._person))
    certificate = sim._kernel.build.certificate
    saved = Saved(1, sim._subject, sim._moves, sim.clock(), certificate, (sim._ledger.key_id, ledger), person)
    with closing(Scratch()) as copy:
        copy.restore(sim._store.image())
        with copy.transaction() as connection:
            value = base64.b64encode(msgspec.msgpack.encode(saved)).decode()
            connection.execute(insert(schema.settings), {"name": SETTING, "value": value})
        if not path.parent.is_dir():
            raise FileNotFoundError(f"there is no folder {path.parent}")
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            (draft := Path(folder, "draft")).write_bytes(copy.image())
            os.replace(draft, path)
    return path


def _is_a_simulation(path: Path) -> bool:
    try:
        with closing(Store(f"sqlite:{path}", read_only=True)) as store:
            return SETTING in store.settings
    except StoreError:
        return False


def read_saved(store: Store) -> tuple[Saved, Certified]:
    saved = msgspec.msgpack.decode(base64.b64decode(store.settings[SETTING]), type=Saved)
    kept = schema.builds.c
    with store.reading() as connection:
        rows = connection.execute(select(kept.path, kept.content).where(kept.certificate == saved.certificate))
        build = named_build({row.path: row.content for row in rows})
    if build.certificate != saved.certificate:
        raise ValueError("its build has changed")
    ledger, person = map(Ed25519PublicKey.from_public_bytes, (saved.ledger[1], saved.person))
    return saved, Certified(build, rings_of(person), {saved.ledger[0]: ledger})
