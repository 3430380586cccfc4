"""The compiler answers every program, however mangled. POLYNB_MUTANTS sets how many are tried."""

import os
import random
import re
from pathlib import Path

import msgspec
import pytest

from polynb.compiler import Source, compile_sources
from polynb.compiler.types import INVALID, NONE
from polynb.diagnostics import Severity
from polynb.model.modules import Model
from tests.support.compiling import compiled

TESTS = Path(__file__).parents[1]
PROGRAMS = sorted([*TESTS.glob("cases/**/*.poly"), *TESTS.glob("bench/programs/*.poly")])
TOKEN = re.compile(r'"[^"\n]*"|[\w$]+\'?|\.\.|<-|->|=>|[=!<>]=|&&|\|\||\S')
ODD_WORDS = ["none", "self", "pre", "post", "action", "parent", "children", "_", "true", "count"]
ODD_TYPES = ["int", "string", "Conf", "Tri", "Items", "Content", "Principal", "Audience"]
ODD_VALUES = ["0", "-1", "0.5", "4096", "9007199254740991", '"x"', "[0]", "{ a: 1 }", "none.count", "g[*]", "(1 / 0)"]


def sort_of(token):
    return (
        "primed"
        if token.endswith("'")
        else "word"
        if token[0].isalpha()
        else "number"
        if token[0].isdigit()
        else token[0] == '"'
    )


def mutant(rng, tokens):
    """Mostly swaps like for like, so that many mutants parse and reach the compiler."""
    tokens = list(tokens)
    for _ in range(rng.choice([1, 1, 2, 3])):
        at, kind = rng.randrange(2, len(tokens)), rng.random()
        if kind < 0.55:
            tokens[at] = rng.choice([token for token in tokens if sort_of(token) == sort_of(tokens[at])])
        elif kind < 0.8:
            tokens[at] = rng.choice(ODD_WORDS + ODD_TYPES + ODD_VALUES)
        elif kind < 0.9:
            tokens[at] += rng.choice([".count", "[0]", "[*]", " spawned", " + 1", " is A", f".{rng.choice(tokens)}"])
        elif kind < 0.95:
            del tokens[at : at + rng.randint(1, 4)]
        else:
            tokens[at:at] = tokens[at : at + rng.randint(1, 8)]
    return " ".join(tokens)


def tokens_of(path):
    text = re.sub(r"(?m)(^|\s)//.*", "", path.read_text(encoding="utf-8"))
    # A dashed name has no spaces in it, and `a_b` is as good a name.
    text = re.sub(
        r"(invariant|property|never|liveness|configuration) [\w-]+", lambda name: name[0].replace("-", "_"), text
    )
    return re.findall(r"\d+\.\d+|" + TOKEN.pattern, text)


def assert_sound(compilation):
    errors = [found for unit in compilation.units for found in unit.diagnostics if found.severity is Severity.ERROR]
    assert (compilation.model is None) == bool(errors)
    if compilation.model is not None:
        encoded = msgspec.json.encode(compilation.model)
        assert msgspec.json.decode(encoded, type=Model) == compilation.model
        assert INVALID.name.encode() not in encoded
        assert NONE.machine.encode() not in encoded


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_known_programs_are_refused_only_if_they_say_so(path):
    text = path.read_text(encoding="utf-8")
    compilation = compile_sources([Source(path.name, text, path.parent)])
    # PL6001 comes from the check of a policy, which needs the model.
    assert (compilation.model is None) == ("// expected: REFUSED" in text and "REFUSED PL6001" not in text)
    assert_sound(compilation)


def test_mutants_get_diagnostics_or_a_whole_model():
    programs = [tokens_of(path) for path in PROGRAMS]
    count = int(os.environ.get("POLYNB_MUTANTS", "1200"))
    parsed = accepted = 0
    for seed in range(count):
        rng = random.Random(seed)
        text = mutant(rng, rng.choice(programs))
        try:
            compilation = compiled(text)
            assert_sound(compilation)
        except Exception as error:
            error.add_note(f"seed {seed}: {text}")
            raise
        parsed += compilation.units[0].tree is not None
        accepted += compilation.model is not None
    assert parsed > count / 8
    assert accepted > count / 50
