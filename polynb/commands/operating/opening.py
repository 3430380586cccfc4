"""The flags that name a store and its build, and the opening of both."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

from cyclopts import Parameter

from polynb.commands.operating.showing import lines_of
from polynb.commands.traits import Mark
from polynb.runtime.errors import RefusedDispatch, StoreError
from polynb.trust.addresses import address_of
from polynb.trust.errors import Refusal

if TYPE_CHECKING:
    from polynb.runtime.loading.builds import Trusted
    from polynb.runtime.loading.loaded import Runtime
    from polynb.trust.manifest import Manifest

Db = Annotated[
    str | None,
    Parameter(metavar="STORE", help="A path, sqlite:PATH or a postgresql:// address. By default, the project's store."),
    Mark.STORE,
]
BuildFolder = Annotated[Path | None, Parameter(metavar="DIR", help="The build. By default, the project's.")]
CertificateFile = Annotated[Path | None, Parameter(metavar="FILE", help="The certificate. By default, the project's.")]
TrustFile = Annotated[
    Path | None,
    Parameter(
        metavar="FILE",
        help="The admission keys to trust: [ID=]PEM file, or JSON from id to public key. By default, the project's.",
    ),
    Mark.NOT_FOR_AGENTS,
]


class Opened(NamedTuple):
    runtime: Runtime
    manifest: Manifest
    trusted: Trusted


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise Refusal(str(error)) from error
    except RefusedDispatch as refusal:
        raise Refusal(f"{refusal.reason}: {refusal}") from refusal


@contextmanager
def opened(
    project: Path | None,
    db: str | None,
    build: Path | None,
    certificate: Path | None,
    trust: Path | None,
    *,
    make: bool,
) -> Iterator[Opened]:
    """Unless it may `make` the store, a mistyped path is refused."""
    from polynb.admission.auditing import store_of
    from polynb.runtime.loading.loader import load
    from polynb.runtime.store import Store
    from polynb.trust.keyfiles import read_trust
    from polynb.trust.manifest import find_manifest

    manifest = find_manifest(project)
    address = store_of(manifest) if db is None else address_of(db)
    trusted = manifest.run.trust if trust is None else read_trust(trust)
    _require_journal_key(manifest)
    with refusing(), _showing_log():
        if not make:
            Store(address, read_only=True).close()
        with load(
            build, project=manifest.root, certificate=certificate, store=address, trust=trusted, handlers={}
        ) as runtime:
            yield Opened(runtime, manifest, trusted)
            try:
                runtime.close()
            except Refusal as refusal:
                raise Refusal(f"the command's work is committed, but {refusal.message}", refusal.code) from refusal


def _require_journal_key(manifest: Manifest) -> None:
    """Load would say the same, and advise arguments that a command does not have."""
    try:
        manifest.ledger_signer()
    except Refusal as refusal:
        remedy = (
            "the command signs the journal with it, so put it there, or point `run.ledger.signer` of poly.json at it"
        )
        raise Refusal(f"{refusal.message}; {remedy}", refusal.code) from None


def tell(*lines: str) -> None:
    for line in lines:
        print(f"poly: {lines_of([line])}\n", end="", file=sys.stderr, flush=True)  # one write, as threads share it


class _Teller(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tell(record.getMessage(), *self.format(record).splitlines()[1:] if record.exc_info else ())


@contextmanager
def _showing_log() -> Iterator[None]:
    log, teller = logging.getLogger("polynb"), _Teller(logging.INFO)
    level = log.level
    log.setLevel(min(log.getEffectiveLevel(), logging.INFO))
    log.addHandler(teller)
    try:
        yield
    finally:
        log.removeHandler(teller)
        log.setLevel(level)
