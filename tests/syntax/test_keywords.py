"""No word is reserved: each keyword goes in each place where the grammar has a name."""

from pathlib import Path

import pytest

from polynb.syntax import KEYWORDS, parse, tree

# `@` is a name anywhere but at the start of an operand. Each follows whatever a keyword could also continue.
NAMES = """
module @.@  use @  use @.@
enum @ { @, @ }  type @ = @ | @ { @: @ }  type @ = { @: @, @: map<@, Ref<@>> }  claims @ { @: @  @: @.@ }
audience { @ < @ }
source @: memory { credential @  audience @  keys { @ }  envelope @  audience @ owned }
credential @: oauth2 { scopes { @.@, @ } }
channel @: @ { audience @  @ -> @.@  principal from @  starts @.@  @ -> @  starts @ on inbound  @ -> @ }
route @ { tier @ provider "" prices ""  budget @ }  budget @ { cap @ 1 per run }
machine @ {
  state { @: @ = 1  @: @ = x  @: int check 0..1 = x.@ derived  @: @ = f(@: 1)  @: @ = C { @: 1 }  @: @ = { @: 1 } }
  action @(@: @, @: @)
  effect @(@: @) {
    labels { @:@, @ }  uses @ { @ }  uses @ { @ } for @  to @  audience @  envelope @  one @
    retrieve @ where @ == @ and @ == @ limit 1  retrieve @ limit 1  retrieve @ envelope where @ == @
    remember @ as derived about @  ok(@) -> @(@: r.@)
  }
  decision @() -> @ { route @  cites @  prices "" budget @ }
  on @(@, @) by @: @ {
    @' = x  @' = x with [k] = v  @' = x  let @ = 1  for @ in 0..1 { }
    emit @()  emit @.@()  decide @()  adjudicate @ as Wrong  after 1s -> @() as @  cancel @  send x <- @()
    spawn @ as @  spawn detached @ as @ -> @()  spawn @.@ as @ on complete -> @ on parent terminal -> @
    signal @ -> @()
    match x {
      @ => x' = y  @ => if c { }  @ => spawn M as k  @ => send x <- A()  @ { @: 1 } => reject ""  @.@ => { }
    }
  }
  on @ { }
  invariant @: x is @ | @.@  invariant @-@: forall @ in @: x  never @: emit @  never @: emit @(@: 1)
  liveness @: eventually x under fair { @ | @(*), @.@, @[*].@ }
}
configuration @ { @: @  @: @ { @: 1 }  @[2]: @  invariant i: x  @: @  invariant j: x  @[1]: @  inputs { @.@ } }
policy @ {
  scope ""  var @: @ = 1  recalled @ ""  never @ "": allow when x
  obligation @ "" machine { states @, @ initial @ from @, @ when x -> @ deny in @, @ when x reason "" end @, @ }
}
"""
OPERANDS = """
module m machine M {
  state { a: T = @  b: T = @ internal  c: T = [@, -@]  d: T check { @ } = @ { f: @ } }
  terminal @  guard all when @ reject ""
  on A {
    require @ else reject ""  let x = @(@, n: @)  x' = @ with [@] = @  if @ { } else if !@ { }
    match @ { C { f: @ } => x' = @.f }  for i in 0..@ { }  send @ <- A(@)  cancel t[@]
  }
  invariant a: @ in { @ } && @ is A || @[@] < @ + @ implies @ spawned
  never b: emit e while @  liveness c: @ leads to @  liveness d: eventually @ under fair { A }
  liveness e: forall i in g: @ == 1 leads to @
}
policy p { scope ""  obligation o "" rule { when @ require @ has "" else deny } }
"""
IN_EXPRESSIONS = {"true", "false", "forall", "exists"}


def outline(text, word):
    module = parse(text.replace("@", word))
    assert isinstance(module, tree.Module), module
    return [type(node) for node in tree.walk(module)]


@pytest.mark.parametrize("word", sorted(KEYWORDS))
def test_a_keyword_is_a_name_wherever_a_name_fits(word):
    # `{ true: 1 }` has a literal for its key.
    names = NAMES.replace("= { @: 1 }", "= 1") if word in ("true", "false") else NAMES
    assert outline(names, word) == outline(names, "plain")
    if word not in IN_EXPRESSIONS:
        assert outline(OPERANDS, word) == outline(OPERANDS, "plain")


@pytest.mark.parametrize("word", ["forall", "exists"])
def test_a_quantifier_is_no_operand(word):
    [error] = parse(f"module m machine M {{ state {{ }} terminal {word} }}")
    assert "is a keyword" in error.hint


def test_the_keywords_are_the_quoted_words_of_the_grammar():
    import re

    import polynb.syntax

    grammar = Path(polynb.syntax.__file__).with_name("grammar.lark").read_text(encoding="utf-8")
    assert set(re.findall(r'"(\w+)"', grammar)) == KEYWORDS
