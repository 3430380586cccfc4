"""Writes the fixture of the present store format: `python -m tests.journal.formats.making`.

Run it once, when the format's number rises. A fixture is never made again, since later commits must open it as it is.
"""

import hashlib
import json
import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

import polynb
from polynb.commands import Door, run
from polynb.runtime import schema
from polynb.runtime.clock import ManualClock
from polynb.trust.keyfiles import public_pem
from polynb.trust.keys import Signer
from tests.journal import depot

HANDLER = "def pay(payload, caps, ctx):\n    if ctx.attempt == 1:\n        raise TimeoutError\n"
START_MS = 1_800_000_000_000


def key(name):
    """For tests only: anyone can derive it."""
    return Signer(name, Ed25519PrivateKey.from_private_bytes(hashlib.sha256(f"fixture {name}".encode()).digest()))


def _environment(home):
    form = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    keys = {name.upper(): key(name).key.private_bytes(*form).decode() for name in ("admission", "ledger", "ada")}
    return keys | {"POLY_HOME": str(home)}


def _manifest():
    admission, ledger, ada = (public_pem(key(name).key.public_key()) for name in ("admission", "ledger", "ada"))
    return {
        "poly": "1",
        "name": "depot",
        "modules": ["*.poly"],
        "handlers": ["handlers/*.py"],
        "people": [{"name": "ada", "keyId": "ada", "publicKey": ada, "claims": {"role": "Staff"}}],
        "keys": {"admission": {"id": "admission", "location": "env:ADMISSION"}},
        "run": {
            "store": "sqlite:.poly/store.sqlite",
            "trust": {"admission": admission},
            "ledger": {"keyId": "ledger", "signer": "env:LEDGER", "publicKey": ledger},
            "handlers": {"pay": "handlers/pay.py:pay"},
        },
    }


def _poly(root, *arguments):
    outcome = run([*arguments, "--project", str(root)], Door())
    assert outcome.exit_code == 0, (outcome.text, outcome.remark)


def _admit(root, text):
    (root / "depot.poly").write_text(text + depot.POLICY)
    _poly(root, "sign", "policy", "depot", "--key", "env:ADA")
    [finding] = polynb.Program.from_path(root).report.findings
    run(["check", "--project", str(root)], Door())
    _poly(root, "accept", finding.id, "--key", "env:ADA")
    _poly(root, "admit")


def make(root, out):
    (root / "handlers").mkdir(parents=True)
    (root / "handlers" / "pay.py").write_text(HANDLER)
    (root / "poly.json").write_text(json.dumps(_manifest()))
    _poly(root, "anchor", "keyrings")
    clock = ManualClock(START_MS)
    _admit(root, depot.DEPOT.replace("rings : 0..3", "rings : 0..4"))
    with polynb.load(project=root, clock=clock) as rt:
        rt.dispatch(rt.create("Bell", id="old").id, "Ring")
    _admit(root, depot.DEPOT)
    _poly(root, "upgrade")
    with polynb.load(project=root, clock=clock) as rt:
        depot.live(rt, clock, key("ada"))
    out.mkdir()
    with closing(sqlite3.connect(root / ".poly" / "store.sqlite", isolation_level=None)) as connection:
        connection.execute("update poly_settings set value = ? where name = 'secret'", ["0" * 64])
        connection.execute("vacuum into ?", [str(out / "store.sqlite")])
    shutil.copy(root / ".poly" / "certificate.json", out)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= _environment(Path(folder, "home"))
        make(Path(folder, "depot"), Path(__file__).with_name(str(schema.FORMAT)))
