"""The whole of poly.json. A check reads only the fields that name the modules, so no mistake here stops one."""

from __future__ import annotations

import glob
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal

import msgspec
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from msgspec import Struct, inspect

from polynb.diagnostics import did_you_mean
from polynb.trust.addresses import is_postgres, without_password
from polynb.trust.errors import Refusal, within
from polynb.trust.files import read_json
from polynb.trust.home import Folder, Home, find_home, real
from polynb.trust.keyfiles import private_key, public_key, require_location
from polynb.trust.keys import Signer
from polynb.trust.records import Rings
from polynb.trust.rings import Entry, Listed, require_name, rings_of

MANIFEST = "poly.json"


class _Key(Struct, frozen=True):
    id: str
    location: str


class _Keys(Struct, frozen=True):
    admission: _Key | None = None


class _Ledger(Struct, frozen=True, rename="camel"):
    key_id: str
    signer: str
    public_key: str | None = None


class _Run(Struct, frozen=True):
    store: str | None = None
    certificate: str = ".poly/certificate.json"
    trust: dict[str, str] = {}
    ledger: _Ledger | None = None
    approvals: str | None = None
    handlers: dict[str, str] = {}


class _Fields(Struct, frozen=True, rename="camel"):
    poly: Literal["1"]
    name: str
    modules: tuple[str, ...]
    handlers: tuple[str, ...] = ()
    handler_packages: tuple[str, ...] = ()
    people: tuple[Entry, ...] = ()
    agents: tuple[Entry, ...] = ()
    keys: _Keys = _Keys()
    run: _Run = msgspec.field(default_factory=_Run)


class KeyPlace(Struct, frozen=True):
    """Where a private key is, and the public key that it must match, if the manifest gives one."""

    id: str
    location: str
    public: Ed25519PublicKey | None


class RunDefaults(Struct, frozen=True):
    store: str | None
    certificate: Path
    trust: Mapping[str, Ed25519PublicKey]
    ledger: KeyPlace | None
    approvals: Path | None
    handlers: Mapping[str, str]  # from an effect's kind to `FILE:FUNCTION`

    def __repr__(self) -> str:
        return f"<RunDefaults with the store {without_password(self.store or 'memory')}>"


class Manifest(Struct, frozen=True):
    """Its paths are absolute. It holds no private key: those are read when they are asked for."""

    root: Path
    home: Home
    name: str
    modules: tuple[str, ...]
    handlers: tuple[str, ...]
    handler_packages: tuple[str, ...]
    rings: Rings
    admission: KeyPlace | None
    run: RunDefaults

    def handler_files(self) -> dict[str, Path]:
        """By name within the project. A plain name is kept even if its file is missing, so that the loss shows."""
        names: set[str] = set()
        for pattern in self.handlers:
            matches = glob.glob(pattern, root_dir=self.root, recursive=True)
            files = (name for name in matches if name.endswith(".py") and not (self.root / name).is_dir())
            names.update(map(os.path.normpath, files if glob.has_magic(pattern) else [pattern]))
        for name in names:
            if not real(self.root / name).is_relative_to(self.root):
                raise Refusal(f"the handler file {name} lies outside the project")
        return {name: self.root / name for name in sorted(names)}

    def admission_signer(self) -> Signer:
        if self.admission is None:
            raise Refusal(f"{self.root / MANIFEST} has no `keys.admission`; `poly keygen` makes a key to name there")
        return self._signer(self.admission, "`keys.admission`")

    def ledger_signer(self) -> Signer | None:
        return self._signer(self.run.ledger, "`run.ledger`") if self.run.ledger else None

    def ledger_key(self) -> tuple[str, Ed25519PublicKey] | None:
        """The private key is read only if the manifest does not give the public one."""
        if (ledger := self.run.ledger) is None:
            return None
        return ledger.id, ledger.public or self._signer(ledger, "`run.ledger`").key.public_key()

    def _signer(self, place: KeyPlace, field: str) -> Signer:
        with within(f"the key {place.id} of {field}"):
            key = private_key(place.location, self.root, self.home)
            if place.public not in (None, key.public_key()):
                raise Refusal(f"{place.location} does not match the public key that {MANIFEST} gives for that id")
            if any(agent.key == key.public_key() for agent in self.rings.agents):
                raise Refusal("it is an agent's key, which signs nothing that counts")
        return Signer(place.id, key)


def project_root(project: Folder | None = None) -> Path | None:
    """The folder that was named, or else the nearest at or above the working folder that has a manifest."""
    if project is not None:
        return real(Path(project).parent if Path(project).name == MANIFEST else project)
    here = real(".")
    return next((folder for folder in (here, *here.parents) if os.path.lexists(folder / MANIFEST)), None)


def find_manifest(project: Folder | None = None, anchor: Folder | None = None) -> Manifest:
    if (root := project_root(project)) is None:
        raise Refusal(f"there is no {MANIFEST} in {real('.')} or above it; `poly init .` makes a project")
    return read_manifest(root, anchor)


def read_manifest(root: Folder, anchor: Folder | None = None) -> Manifest:
    root, home = real(root), find_home(anchor)
    path = root / MANIFEST
    if not os.path.lexists(path):
        raise Refusal(f"there is no {MANIFEST} in {root}; `poly init` makes a project")
    given = read_json(path, dict[str, Any], "a project manifest")
    with within(path):
        _refuse_unknown_fields(given, inspect.type_info(_Fields), "")
        try:
            fields = msgspec.convert(given, _Fields)
        except msgspec.ValidationError as broken:
            raise Refusal(str(broken).replace("`$.", "`")) from None
        return _resolved(fields, root, home)


def _refuse_unknown_fields(value: object, shape: inspect.Type, place: str) -> None:
    """A misspelt `people` would otherwise be an empty ring."""
    match shape, value:
        case inspect.UnionType(types=choices), _:
            for choice in choices:
                _refuse_unknown_fields(value, choice, place)
        case inspect.VarTupleType(item_type=item), list(items):
            for position, each in enumerate(items):
                _refuse_unknown_fields(each, item, f"{place}[{position}]")
        case inspect.StructType(fields=fields), dict(given):
            known = {field.encode_name: field.type for field in fields}
            for name, each in given.items():
                inner = f"{place}.{name:.60}".removeprefix(".")
                if name in known:
                    _refuse_unknown_fields(each, known[name], inner)
                elif inner != "$schema":
                    hint = did_you_mean(name, known) or f"the fields there are {', '.join(known)}"
                    raise Refusal(f"there is no field `{inner}`; {hint}")


def _resolved(fields: _Fields, root: Path, home: Home) -> Manifest:
    for pattern in fields.handlers:
        if not pattern or "\0" in pattern or os.path.isabs(pattern):
            raise Refusal(f"`handlers` holds {pattern!r:.80}, which is not a relative path")
    for package in fields.handler_packages:
        if not all(part.isidentifier() for part in package.split(".")):
            raise Refusal(f"`handlerPackages` holds {package!r:.80}, which is not a name that Python can import")
    rings = rings_of(Listed(fields.people, fields.agents), partial(public_key, base=root, home=home))
    run = _run_defaults(fields.run, root, home)
    with within("`keys.admission`"):
        key = fields.keys.admission
        admission = _key_place(key.id, key.location, run.trust.get(key.id)) if key else None
    return Manifest(
        root, home, fields.name, fields.modules, fields.handlers, fields.handler_packages, rings, admission, run
    )


def _run_defaults(run: _Run, root: Path, home: Home) -> RunDefaults:
    trust, ledger = {}, None
    for key_id, given in run.trust.items():
        with within(f"`run.trust` for {key_id!r:.80}"):
            trust[key_id] = public_key(given, root, home)
    if run.ledger:
        with within("`run.ledger`"):
            public = public_key(run.ledger.public_key, root, home) if run.ledger.public_key is not None else None
            ledger = _key_place(run.ledger.key_id, run.ledger.signer, public or trust.get(run.ledger.key_id))
    with within("`run.store`"):
        store = None if run.store is None else _store(run.store, root, home)
    with within("`run.certificate`"):
        certificate = home.expand(run.certificate, root)
    with within("`run.approvals`"):
        approvals = None if run.approvals is None else home.expand(run.approvals, root)
    return RunDefaults(store, certificate, trust, ledger, approvals, run.handlers)


def _key_place(key_id: str, location: str, public: Ed25519PublicKey | None) -> KeyPlace:
    require_name(key_id, "the key's id")
    require_location(location)
    return KeyPlace(key_id, location, public)


def _store(address: str, root: Path, home: Home) -> str:
    if address in ("memory", "sqlite::memory:") or is_postgres(address):
        return address
    if not address.startswith("sqlite:"):
        raise Refusal("a store is `sqlite:PATH`, `postgresql://…` or `memory`")
    return f"sqlite:{home.expand(address.removeprefix('sqlite:'), root)}"
