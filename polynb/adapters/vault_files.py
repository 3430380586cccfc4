"""A folder of encrypted entries, one to a file, so that damage to one costs no other."""

from __future__ import annotations

import hmac
import os
from contextlib import suppress
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from polynb.trust.errors import Refusal
from polynb.trust.files import MEGABYTE, read_text, refusing, replace_file
from polynb.trust.home import Home, find_home
from polynb.trust.keyfiles import require_location, require_private_place

_FORMAT = b"poly-vault-1\n"
_NONCE_BYTES = 12
_SHORTEST_KEY = 32
_PROOF = "vault"  # the file by which a wrong key is told from a damaged entry


class SealedFiles:
    """AES-256-GCM, with the entry's label as associated data, so a file that is moved to another's name is refused."""

    def __init__(self, folder: Path, key: str, project: Path | None) -> None:
        home, self._folder = find_home(), folder
        require_private_place(folder / _PROOF, project, home, "vault")
        derived = HKDF(SHA256(), 64, None, _FORMAT).derive(_read_key(key, project, home))
        self._cipher, self._naming = AESGCM(derived[:32]), derived[32:]
        with refusing(folder, "made"):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            in_use = any(folder.glob("*.sealed"))
        fault = f"does not open with the key at {key}: the key is wrong, or the file is damaged"
        if self._unseal(folder / _PROOF, _PROOF, fault) is None:
            if in_use:
                raise Refusal(f"the vault {folder} has entries, and has lost its file `{_PROOF}`; put that back")
            self._seal(folder / _PROOF, _PROOF, b"")

    def get(self, label: str) -> bytes | None:
        fault = "is damaged, or is another grant's; put it back from a copy, or request the grant again"
        return self._unseal(self._file(label), label, fault)

    def __setitem__(self, label: str, content: bytes) -> None:
        self._seal(self._file(label), label, content)

    def pop(self, label: str, default: None, /) -> None:
        with refusing(self._file(label), "removed"):
            self._file(label).unlink(missing_ok=True)

    def _file(self, label: str) -> Path:
        """Keyed, so that a listing does not tell who the holders are."""
        return self._folder / f"{hmac.digest(self._naming, label.encode(), 'sha256').hex()}.sealed"

    def _seal(self, file: Path, label: str, content: bytes) -> None:
        nonce = os.urandom(_NONCE_BYTES)
        replace_file(file, _FORMAT + nonce + self._cipher.encrypt(nonce, content, label.encode()), 0o600)

    def _unseal(self, file: Path, label: str, fault: str) -> bytes | None:
        with refusing(file, "read"):
            try:
                with file.open("rb") as opened:
                    sealed = opened.read(MEGABYTE).removeprefix(_FORMAT)
            except FileNotFoundError:
                return None
        with suppress(InvalidTag, ValueError):
            return self._cipher.decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], label.encode())
        raise Refusal(f"the vault's file {file} {fault}; nothing was changed")


def _read_key(location: str, project: Path | None, home: Home) -> bytes:
    require_location(location)
    scheme, _, name = location.partition(":")
    if scheme == "file":
        path = home.expand(name, project or Path.cwd())
        require_private_place(path, project, home)
        text = read_text(path)
    elif not (text := os.environ.get(name, "")):
        raise Refusal(f"the environment variable {name} is not set; it must hold the vault's key")
    if len(text.strip()) < _SHORTEST_KEY:
        advice = "`openssl rand -base64 32` makes one"
        raise Refusal(f"the vault's key at {location} must be {_SHORTEST_KEY} or more random characters; {advice}")
    return os.fsencode(text.strip())
