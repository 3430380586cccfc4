"""Keys as PEM text, and where a private one may be kept. No message here repeats what could be a key."""

from __future__ import annotations

import os
import re
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from polynb.diagnostics import Code
from polynb.trust.errors import Refusal
from polynb.trust.files import create_file, read_json, read_text
from polynb.trust.home import Home, find_home, real

ANY_ID = ""  # stands for the id of a trusted key that came alone, with none
_VERSION_CONTROL = (".git", ".hg", ".svn", ".jj", ".bzr", ".sl", "_darcs", ".pijul", ".fslckout")
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def public_pem(key: Ed25519PublicKey) -> str:
    return key.public_bytes(serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo).decode()


def public_key(given: str, base: Path, home: Home | None = None) -> Ed25519PublicKey:
    """From PEM text, or from `file:PATH`, which is relative to `base`."""
    if not given.startswith("file:"):
        return public_from_pem(given, "the text")
    path = (home or find_home()).expand(given.removeprefix("file:"), base)
    return public_from_pem(read_text(path), str(path))


def public_from_pem(text: str, what: str) -> Ed25519PublicKey:
    if "PRIVATE KEY" in text:
        raise Refusal(f"{what} holds a private key, where the public key belongs", Code.SECRET_IN_CONFIG)
    try:
        key = serialization.load_pem_public_key(text.encode())
    except (ValueError, UnsupportedAlgorithm):
        raise Refusal(f"{what} is not a public key in PEM form (-----BEGIN PUBLIC KEY-----)") from None
    if not isinstance(key, Ed25519PublicKey):
        raise Refusal(f"{what} is not an Ed25519 key; `poly keygen` makes one")
    return key


def read_trust(path: Path) -> dict[str, Ed25519PublicKey]:
    """A JSON object from key id to public key, one PEM file of any name, or `ID=FILE` for a PEM file under that id."""
    key_id, _, file = str(path).partition("=")
    if key_id and file and os.sep not in key_id and not os.path.lexists(path):
        return {key_id: public_from_pem(read_text(Path(os.path.expanduser(file))), file)}
    if path.suffix.lower() != ".json":
        return {ANY_ID: public_from_pem(read_text(path), str(path))}
    listed = read_json(path, dict[str, str], "an object from key id to public key")
    return {key_id: public_key(given, path.parent) for key_id, given in listed.items()}


def require_location(location: str) -> None:
    scheme, _, rest = location.partition(":")
    if "PRIVATE KEY" in location:
        raise Refusal("it holds a private key, where `env:NAME` or `file:PATH` belongs", Code.SECRET_IN_CONFIG)
    if not (rest and rest.isprintable() if scheme == "file" else scheme == "env" and _VARIABLE.fullmatch(rest)):
        raise Refusal("a private key's location is `env:NAME` or `file:PATH`")


def private_key(location: str, root: Path, home: Home) -> Ed25519PrivateKey:
    """From `env:NAME`, or from `file:PATH`, which is relative to the project at `root`."""
    require_location(location)
    scheme, _, name = location.partition(":")
    if scheme == "env":
        if not os.environ.get(name):
            raise Refusal(f"the environment variable {name} is not set; it must hold a private key in PEM form")
        return _private_from_pem(os.environ[name], f"the environment variable {name}")
    path = home.expand(name, root)
    require_private_place(path, root, home)
    return _private_from_pem(read_text(path), str(path))


def _private_from_pem(text: str, what: str) -> Ed25519PrivateKey:
    try:
        key = serialization.load_pem_private_key(text.encode(), password=None)
    except TypeError:
        raise Refusal(f"{what} holds a key with a password, which polynb cannot ask for") from None
    except (ValueError, UnsupportedAlgorithm):
        raise Refusal(f"{what} holds no private key in PEM form") from None
    if not isinstance(key, Ed25519PrivateKey):
        raise Refusal(f"{what} is not an Ed25519 key; `poly keygen` makes one")
    return key


def write_private(path: Path, key: Ed25519PrivateKey, root: Path | None, home: Home) -> None:
    """It never overwrites, and only the owner can read the file at any moment."""
    require_private_place(path, root, home)
    if path.is_relative_to(home.folder):
        home.make()
    plain = serialization.NoEncryption()
    create_file(path, key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, plain), 0o600)


def require_private_place(path: Path, root: Path | None, home: Home, what: str = "private key") -> None:
    target = real(path)
    if root is not None and target.is_relative_to(root):
        place = f"the project {root}"
    elif tree := next(filter(_is_versioned, target.parents), None):
        place = f"the version-controlled tree {tree}"
    else:
        return
    shown = path if target == Path(os.path.abspath(path)) else f"{path}, which leads to {target},"
    remedy = home.advice if target.is_relative_to(home.folder) else "keep it"
    raise Refusal(f"no {what} may be at {shown} inside {place}; {remedy} outside it")


def _is_versioned(folder: Path) -> bool:
    return any(os.path.lexists(folder / mark) for mark in _VERSION_CONTROL)
