import json
from pathlib import Path
from typing import NamedTuple

import pytest

from polynb.cli import main

LAMP = """module lamp
machine Lamp {
  state { lit : bool = false }
  action Flip()
  on Flip { lit' = !lit }
}
"""
SHOP = """module shop
machine Till {
  state { busy : bool = false  large : bool = false }
  action Pay(amount: 1..2)
  action Ended()
  effect pay(amount: 1..2) {
    class irreversible
    labels { egress:external }
    retry { attempts 1, base 1s, timeout 10s }
    ok -> Ended()
    failed -> Ended()
  }
  on Pay(amount) { require !busy else reject "busy"  busy' = true  large' = amount > 1  emit pay(amount) }
  on Ended { busy' = false }
}
"""
POLICY = """module shop_policy
policy spending {
  scope "shop"
  obligation large "A person sees each large payment." rule {
    when effect.kind == "pay" require !machine("shop.Till").large else escalate
  }
}
"""


class Ran(NamedTuple):
    exit_code: int
    out: str
    err: str


class Desk:
    """A user at a terminal, whose POLY_HOME and projects are in a temporary folder."""

    def __init__(self, folder, monkeypatch, capsys):
        self.folder, self._monkeypatch, self._capsys = folder, monkeypatch, capsys
        monkeypatch.setenv("HOME", str(folder / "user"))
        monkeypatch.setenv("LOGNAME", "ada")
        monkeypatch.setenv("POLY_TRACEBACK", "1")
        self.use_home("home")
        self.go(folder)

    def use_home(self, name):
        self.home = self.folder / name
        self._monkeypatch.setenv("POLY_HOME", str(self.home))

    def go(self, folder):
        self.root = folder
        self._monkeypatch.chdir(folder)

    def init(self, name="project", **sources):
        self.ok("init", self.folder / name)
        self.go(self.folder / name)
        for module, text in (sources or {"lamp": LAMP}).items():
            Path(f"{module}.poly").write_text(text)
        return self

    def run(self, *words):
        ran = Ran(main(list(map(str, words))), *self._capsys.readouterr())
        assert "MC4CAQAw" not in ran.out + ran.err, "a private key was printed"
        return ran

    def ok(self, *words):
        ran = self.run(*words)
        assert ran.exit_code == 0, ran
        return ran.out

    def json(self, *words):
        return json.loads(self.ok(*words, "--json"))

    def refused(self, *words):
        ran = self.run(*words)
        assert ran.exit_code == 2, ran
        return " ".join((ran.out + ran.err).split())

    def read(self, name="poly.json"):
        return json.loads((self.root / name).read_text())

    def edit(self, name="poly.json", /, **fields):
        (self.root / name).write_text(json.dumps(self.read(name) | fields))

    def replace(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def enrol(self, ring, name, **more):
        """Puts a new key in a ring of the manifest, and signs nothing."""
        entry = self.json("keygen", name, "--id", name)["entry"] | more
        self.edit(**{ring: [*self.read()[ring], entry]})
        return entry

    def key(self, key_id):
        return self.home / "keys" / f"{key_id}.pem"

    def files(self, *names):
        """Gives a function that puts them back as they are now."""
        kept = {self.root / name: (self.root / name).read_bytes() for name in names}
        return lambda: [path.write_bytes(content) for path, content in kept.items()]


@pytest.fixture
def desk(tmp_path, monkeypatch, capsys):
    return Desk(tmp_path.resolve(), monkeypatch, capsys)


@pytest.fixture
def lamp(desk):
    return desk.init()


@pytest.fixture
def shop(desk):
    return desk.init(shop=SHOP, shop_policy=POLICY)
