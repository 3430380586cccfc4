import random
from pathlib import Path

import pytest

from polynb.diagnostics import Code, Diagnostic
from polynb.syntax import digest, formatting, parse
from polynb.syntax.formatting import formatted, formatted_members
from polynb.syntax.formatting.concrete import comments
from polynb.syntax.source import Source
from tests.generated.programs import program_from_seed
from tests.support.scattering import scattered, words_of

ROOT = Path(__file__).parents[2]
EVERYTHING = (ROOT / "tests/syntax/everything.poly").read_text(encoding="utf-8")
SOURCES = sorted(path for folder in ("examples", "polynb", "tests") for path in (ROOT / folder).rglob("*.poly"))


def assert_sound(text):
    result = formatted(text)
    assert isinstance(result, str), (result, text)
    assert formatted(result) == result, text
    assert digest(parse(result)) == digest(parse(text))
    assert comments(Source(result)) == comments(Source(text))
    assert not [line for line in result.split("\n") if line != line.rstrip(" \t")]
    assert "\n\n\n" not in result
    return result


def test_every_program_of_the_repository():
    assert len(SOURCES) > 200
    for path in SOURCES:
        text = path.read_text(encoding="utf-8")
        if isinstance(errors := parse(text), tuple):
            assert formatted(text) == errors[0]
            continue
        result = assert_sound(text)
        assert not text.startswith("//") or result.partition("\n")[0] == text.partition("\n")[0], path
        assert max(len(line.partition("//")[0]) for line in result.split("\n")) <= 121, path


@pytest.mark.parametrize("seed", range(24))
def test_comments_and_odd_spaces_between_any_tokens(seed):
    dice = random.Random(seed)
    text = EVERYTHING if seed < 6 else program_from_seed(seed).text
    assert_sound(text)
    assert_sound(scattered(text, dice, dice.choice([0.03, 0.3, 0.7])))


def test_the_layout_depends_on_nothing_but_tokens_comments_and_blank_lines():
    words = words_of(EVERYTHING)
    assert formatted(" ".join(words)) == formatted("\n\t".join(words))


def test_a_comment_stays_on_the_line_of_the_token_before_it():
    words = words_of(EVERYTHING)
    # A comma or a bar is the layout's own, so a comment after one goes with the token before that.
    text = "".join(word + ("\n" if word in ",|" else f" // after {word}\n") for word in words)
    for line in filter(None, assert_sound(text).split("\n")):
        code, _, word = line.partition(" // after ")
        assert code.removesuffix(",").endswith(word)


TIDY = """\
// FINDINGS: the header.
module shop

use other

enum Stage {
  New, // not yet paid
  // The end.
  Done,
}
type Parcel =
  | Letter { grams: 0..500, recorded: bool, first_class: bool }
  | Box { grams: 0..20000, fragile: bool, insured: bool }
  | Pallet

// About the machine.
machine Till {
  state {
    stage    : Stage = New // why
    shelving : map< -1..1, bool> = [true, true, false]
  }
  action Pay(
    amount_in_the_smallest_unit: 0..100000,
    reference_of_the_payment: string check { "first", "second" } disclosed,
  )

  on Idle { }
  on Pay(amount, reference) {
    require amount_in_the_smallest_unit > 0
        && (reference_of_the_payment == "first" || reference_of_the_payment == "second")
        && stage is New
      else reject "no"
    if amount > 1 { stage' = Done } else { reject "small" }

    if amount > 2 {
      stage' = Done
      // Nothing more.
    } else {
      stage' = New
    }
  }
  invariant long:
    amount_in_the_smallest_unit > 0 && reference_of_the_payment == "first" && !shelving[-1] && shelving[0]
    implies stage is New | Done
}

policy rules {
  scope "shop"
  obligation one "Prose." rule {
    when effect.kind == "pay"
    require false else deny
  }
}
// The last word.
"""


def test_the_layout():
    assert formatted(TIDY) == TIDY
    untidy = TIDY.replace("\n  ", "\n\t \t").replace(" = ", "=").replace("\n\n", "\n\n \n").replace(",\n}", "\n}")
    assert formatted("\ufeff" + untidy.replace("\n", " \r\n").rstrip()) == TIDY


def test_members_of_a_machine():
    assert formatted_members("action  A( )on A{x'=1}// why") == "action A()\non A { x' = 1 } // why\n"
    assert formatted_members("on A{x'=1}") == "on A { x' = 1 }\n"
    assert formatted_members("\n // only this \n\n") == "// only this\n"


@pytest.mark.parametrize(
    "member",
    [
        "terminal " + "(a && " * 48 + "b" + ")" * 48,
        "terminal " + "(" * 97 + "!" * 97 + "b" + ")" * 97,
        "on A " + "{ if a " * 95 + "{ }" + "}" * 95,
        "on A { " + " else ".join(["if a { x' = 1 }"] * 95) + " }",
        "terminal " + " || ".join(["a"] * 5000),
    ],
    ids=["operators", "brackets", "blocks", "branches", "long"],
)
def test_the_deepest_and_longest_that_parses(member):
    assert_sound(f"module m machine M {{ state {{ }} {member} }}")


def test_what_does_not_parse_gives_its_diagnostic():
    fault = formatted("module m\nmachine {")
    assert (fault.code, fault.span.line) == (Code.SYNTAX, 2)
    assert formatted("module m " + " " * 2**22).code is Code.LIMIT_EXCEEDED


@pytest.mark.parametrize(("old", "new"), [("// why", ""), ("0..500", "0..501"), ("machine Till", "machine")])
def test_a_result_that_differs_is_withheld(monkeypatch, old, new):
    monkeypatch.setattr(formatting, "printed", lambda *_: TIDY.replace(old, new))
    fault = formatted(TIDY)
    assert isinstance(fault, Diagnostic)
    assert "would change" in fault.message
