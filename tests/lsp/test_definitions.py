"""Which declaration each name stands for."""

import re

import pytest

from polynb.compiler import Source, compile_sources
from polynb.lsp.navigation import name_at
from polynb.syntax import tree
from polynb.syntax.tree.traversal import children, walk
from tests.support.known_answers import ROOT

# `x@1` is a declaration, and `x#1` is a name that must lead to it.
MARKED = [
    """module shop.parts@1
enum Size@2 { Small@3, Open@4 }
service machine Stock@5 {
  state { open@6: bool = true }
  action Take@7(size@8: Size#2)
  on Take#7 { open#6' = size#8 is Open#4 }
}
""",
    """module shop
use shop.parts#1
enum Door { Open@10, Shut@11 }
enum Till { Open@12, Empty }
type Box@13 = { n@14: 0..1 }
type Hook = Bare | Coat@15 { n@16: 0..1, door: Door }
machine Helper@17 {
  state { done@18: bool = false }
  terminal done#18
  action Take@19()
  on Take { done' = true }
}
service machine Shop@20 {
  state {
    door@21: Door = Open#10
    till: Till = Open#12
    n@22: 0..1 = 0
    box: Box#13 = { n#14: 0 }
    hook: Hook = Coat#15 { n#16: 0, door: Shut#11 }
    stock: Ref<shop.parts.Stock#5> = none
  }
  action Take@23(count@24: 0..1)
  action Look()
  effect ring@25(count@26: 0..1) { kind "bell" labels { write:store }
    class reversible ok -> Take#23(count#24: count#26) }
  guard all when action == Take#23 && count#24 == 1 reject "no"
  on Take(count@27) {
    if door#21 is Open#10 {
      let n@28 = box.n#14
      emit ring#25(count#26: n#28)
    } else {
      n#22' = n#22 * count#27
    }
    send stock <- Take#7(size#8: Small#3)
  }
  on Look {
    match hook {
      Coat { n#16: n@29, door: Open#10 } => n#22' = n#29
      _ => till' = Till.Open#12
    }
    spawn Helper#17 as helper@30
    signal helper#30 -> Take#19()
  }
  step property kept: pre.n#22 <= post.n#22
  compose invariant helped: helper#30 spawned implies children.helper.done#18
}
configuration pair {
  stocks@31[2]: shop.parts.Stock#5 { open#6: true }
  inputs { stocks#31[*].Take#7 }
  bounds { transit 1 }
  invariant any: forall i@32 in stocks#31: stocks[i#32].open#6
}
""",
    """module rules
policy bells {
  scope "shop.Shop#20"
  var quiet@40: bool = true
  obligation shut "Rings when shut." rule {
    when effect.kind == "bell#25"
    require quiet#40 && machine("shop.Shop#20").n#22 == 0 else deny
  }
}
""",
]
MARK = re.compile(r"([@#])(\d+)")


def test_names_lead_to_their_own_declarations():
    units = compile_sources([Source(str(n), MARK.sub("", text)) for n, text in enumerate(MARKED)]).units
    marks = [
        (mark[1], mark[2], unit, number, len(MARK.sub("", line[: mark.start()])) + 1)
        for unit, text in zip(units, MARKED, strict=True)
        for number, line in enumerate(text.split("\n"), 1)
        for mark in MARK.finditer(line)
    ]
    declared = {(unit.name, line, col): label for sign, label, unit, line, col in marks if sign == "@"}
    led = []
    for _, label, unit, line, col in (each for each in marks if each[0] == "#"):
        symbol = name_at(units, unit, line, col - 1).symbol
        led.append(
            (unit.name, line, label, symbol and declared.get((symbol.unit.name, symbol.at.line, symbol.at.end_col)))
        )
    assert len(led) > 40
    assert [each for each in led if each[2] != each[3]] == []


# The language gives these names, and no file declares them.
GIVEN = {
    *("bool", "int", "string", "Tri", "Conf", "Principal", "Content", "Key", "Items", "Audience", "_", "none", "self"),
    *("True", "False", "Unknown", "action", "pre", "post", "parent", "children", "count", "items", "answer", "conf"),
    *("envelope", "reply", "body"),
}
PROGRAMS = [*ROOT.glob("examples/*.poly"), *ROOT.glob("polynb/diagnostics/explanations/programs/*.poly")]


@pytest.mark.parametrize("path", sorted(PROGRAMS), ids=lambda path: path.name)
def test_each_name_in_the_machines_of_the_examples_is_found(path):
    [unit] = compile_sources([Source(path.name, path.read_text(encoding="utf-8"), path.parent)]).units
    lost = set()
    for machine in (each for each in unit.tree.declarations if isinstance(each, tree.Machine | tree.Configuration)):
        for parent in walk(machine):
            for name in (each for each in children(parent) if isinstance(each, tree.Name)):
                symbol = name_at([unit], unit, name.span.line, name.span.col).symbol
                is_function = isinstance(parent, tree.Call)
                if not (name.text in GIVEN or is_function or (symbol and name.text in symbol.name.split("."))):
                    lost.add((name.span.line, name.text))
    assert lost == set()
