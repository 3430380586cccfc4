"""Declarations with words swapped or lines dropped must give diagnostics, never an exception."""

import random
import re
from pathlib import Path

from polynb.diagnostics import Severity
from tests.support.edits import compiled

from .test_channels import CHAT
from .test_decisions import ROUTED
from .test_effects import SHOP
from .test_policies import BED, GARDEN, requiring
from .test_sources import INBOX

CONDITION = (
    f'{BED}.soil is Dry && {BED}.rows[Wet] || decision("judge").conf >= sure && effect.labels has "exec" '
    "|| step.claims.rank / 2 in { most, -1 } && !unknown(age(step.claims)) && Soil.Dry == lineage.origin.soil"
)
EVERYTHING = (Path(__file__).parents[2] / "syntax" / "everything.poly").read_text(encoding="utf-8")
PROGRAMS = [SHOP, INBOX, ROUTED, CHAT, GARDEN + requiring(CONDITION).removeprefix("module rules"), EVERYTHING]


def mutated(text, chance):
    for _ in range(chance.randint(1, 3)):
        pattern = chance.choice([r"\b[A-Z]\w*", r"\b[a-z]\w*", r"\b\d+", r'"[^"\n]*"', r"\n[^{}\n]+(?=\n)"])
        if pieces := list(re.finditer(pattern, text)):
            old = chance.choice(pieces)
            text = text[: old.start()] + chance.choice(pieces)[0] + text[old.end() :]
    return text


def test_a_mutated_program_has_a_model_exactly_when_it_has_no_error(tmp_path):
    chance = random.Random(1)
    accepted = 0
    for _ in range(600):
        result = compiled(mutated(chance.choice(PROGRAMS), chance), folder=tmp_path)
        refused = any(found.severity is Severity.ERROR for found in result.units[0].diagnostics)
        assert (result.model is None) == refused
        accepted += not refused
    assert 0 < accepted < 600
