"""A small project with candidates on it, for the tests of promotion."""

import json
from pathlib import Path
from typing import NamedTuple

from polynb import Program, learn
from polynb.learning.candidates import Candidate, Mined, Support, write_candidates
from polynb.learning.families import rule_of
from polynb.trust.founding import init

SHOP = """\
module shop

enum Phase { New, Drafted, Sent }

// Un café, s'il vous plaît.
machine Order {
  state {
    phase: Phase = New
    drafts: 0..2 = 0
    odd: bool = false
  }

  action Draft()
  action Remind()
  action Send()

  effect draft() { kind "order.draft" class reversible labels { exec } }
  effect remind() { kind "order.remind" class reversible labels { exec } }
  effect post() { kind "order.post" class reversible labels { exec } }
  effect spare() { kind "order.spare" class reversible labels { exec } }

  terminal phase == Sent

  on Draft {
    require phase == New && drafts == 0 else reject "drafted"
    phase' = Drafted
    drafts' = 1
    emit draft()
  }

  on Remind {
    require phase == Drafted else reject "no-draft"
    odd' = !odd
    emit remind()
  }

  on Send {
    require phase == Drafted else reject "no-draft"
    phase' = Sent
    emit post()
  } // the last
}
"""
RULES = {
    "once": ("at-most-one-X", {"x": "order.draft"}),
    "ordered": ("no-X-without-prior-Y", {"x": "order.post", "y": "order.draft"}),
    "false": ("at-most-one-X", {"x": "order.remind"}),
    "vacuous": ("no-X-without-prior-Y", {"x": "order.spare", "y": "order.draft"}),
    "gated": ("no-X-unless-state", {"x": "order.post", "field": "phase", "values": ["Sent"]}),
    "paired": ("exactly-one-Y-per-X", {"x": "order.post", "y": "order.draft"}),
}


def candidate(name, evidence="recorded"):
    family, bindings = RULES[name]
    bindings = {"machine": "shop.Order", **bindings}
    rule = rule_of(family, bindings)._asdict()
    seen = {"support": Support(19, 20), "supporting": (), "opposing": (), "traces": "sha256:" + "0" * 64}
    return Candidate(family=family, bindings=bindings, evidence=evidence, **rule, **seen)


IDS = {name: candidate(name).id for name in RULES}


class Shop(NamedTuple):
    root: Path
    anchor: Path | None
    candidates: Path

    @property
    def source(self):
        return self.root / "shop.poly"

    def say(self, name, word="real"):
        learn.adjudicate(IDS[name], self.candidates, word, project=self.root, anchor=self.anchor)

    def promote(self, name, **more):
        return learn.promote(IDS[name], self.candidates, project=self.root, anchor=self.anchor, **more)

    def refine(self, name, text, **more):
        (file := self.root.parent / "mine.poly").write_bytes(text.encode())
        return self.promote(name, refine=file, reason="reminders may repeat", **more)

    def admit(self):
        return Program.from_path(self.root).admit(anchor=self.anchor)

    def codes(self):
        return [step.code for step in self.admit().steps]

    def entry(self, name):
        return self.root / "promotions" / f"{IDS[name]}.json"

    def files(self):
        return {path: path.is_file() and path.read_bytes() for path in self.root.rglob("*")}

    def edit(self, old, new):
        text = self.source.read_text(encoding="utf-8")
        assert old in text
        self.source.write_text(text.replace(old, new), encoding="utf-8")


def make_shop(folder, *, test=True, evidence="recorded"):
    """Each candidate is signed as real."""
    shop = Shop(folder / "my shop", folder / "anchor" if test else None, folder / "candidates.json")
    init(shop.root, shop.anchor, "shop", "Ada")
    shop.source.write_text(SHOP, encoding="utf-8")
    candidates = tuple(candidate(name, evidence) for name in RULES)
    write_candidates(shop.candidates, Mined("polynb.candidates", 1, candidates, ()))
    for name in RULES:
        shop.say(name)
    return shop


def edit_json(path, change):
    fields = json.loads(path.read_bytes())
    change(fields)
    path.write_text(json.dumps(fields), encoding="utf-8")
