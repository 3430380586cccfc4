"""Reading the build back against the source: no false alarm, and no change that goes unseen."""

import ast
import json
from pathlib import Path

import pytest

from polynb.reference.artefacts import Expected
from polynb.reference.artefacts.comparing import departures
from polynb.reference.artefacts.host_types import host_type_differences
from tests.generated.programs import program_from_seed
from tests.generated.talking import draft
from tests.reference.built import Built
from tests.support.edits import edited

SHOP = Path(__file__).with_name("shop")

# Compared by running them, in the search and the decision table.
LOGIC = {
    ("Handler", "body"), ("Machine", "terminal"), ("Guard", "condition"), ("Safety", "body"), ("Safety", "premises"),
    ("Never", "during"), ("Emits", "payload"), ("PathProperty", "terms"), ("Liveness", "goal"), ("Liveness", "trigger"),
    ("Rule", "when"), ("Rule", "require"), ("Move", "condition"), ("Block", "condition"), ("NeverAllow", "condition"),
    ("Parameter", "policy_comparisons"), ("Parameter", "keys"),  # They decide which inputs a search offers.
}  # fmt: skip


@pytest.fixture(scope="module")
def shop():
    return Built(*(path.read_text(encoding="utf-8") for path in sorted(SHOP.glob("*.poly"))), folder=SHOP)


def is_own_name(whole, key):
    """Names that the compiler makes up: of a place in the source, a binder, and a conversation's expanded tree."""
    if isinstance(whole, list):
        return isinstance(whole[key], str) and "#" in whole[key]
    return key == "node" or (key == "digest" and whole.get("expands")) or whole[key] == "a group of facts"


def leaves(whole, place=()):
    for key, part in whole.items() if isinstance(whole, dict) else enumerate(whole):
        if (isinstance(whole, dict) and (whole.get("is"), key) in LOGIC) or is_own_name(whole, key):
            continue
        if isinstance(part, dict | list) and part:
            yield from leaves(part, (*place, key))
        else:
            yield whole, key, (*place, key)


def changed(value):
    match value:
        case bool():
            return not value
        case int():
            return value + 1
        case str():
            return f"{value}x"
    return ["x"]


def test_the_build_of_every_construct_is_as_the_source_says(shop):
    assert shop.differences() == []


def test_a_change_to_any_one_leaf_is_caught(shop):
    unseen, tried = [], 0
    for file, expected in Expected(shop.trees, shop.data).contents.items():
        held = json.loads(shop.files[file])
        assert list(departures(held, expected)) == []
        for whole, key, place in leaves(held):
            kept, whole[key] = whole[key], changed(whole[key])
            if next(departures(held, expected), None) is None:
                unseen.append(place)
            whole[key], tried = kept, tried + 1
    assert unseen == []
    assert tried > 1500


def test_a_change_to_any_one_word_of_the_host_types_is_caught(shop):
    machines = Expected(shop.trees, shop.data).typed["shop"]
    source = ast.parse(shop.files["types/shop_types.py"])
    words = [
        (node, "id" if isinstance(node, ast.Name) else "value")
        for statement in source.body[1:]
        for node in ast.walk(statement)
        if isinstance(node, ast.Name | ast.Constant)
    ]
    assert len(words) > 200
    for node, part in words:
        kept = getattr(node, part)
        setattr(node, part, {"int": "str", "str": "bool", "bool": "int"}.get(kept, f"{kept}x"))
        assert host_type_differences("shop", machines, {"types/shop_types.py": ast.unparse(source).encode()}), kept
        setattr(node, part, kept)


def test_a_missing_or_broken_file_is_a_difference(shop):
    for file in shop.files:
        [missing] = shop.differences({name: content for name, content in shop.files.items() if name != file})
        [broken] = shop.differences(shop.files | {file: b"\xff{"})
        assert missing.startswith("the build lacks")
        assert file in broken


@pytest.mark.parametrize(
    ("file", "old", "new", "sentence"),
    [
        ("notes.txt", b"", b"x", "the build has notes.txt, which the source does not call for"),
        ("budgets.json", b"1500000", b"15", "`shop.purse/caps/0/amount` is 15, but the source gives 1500000"),
        ("budgets.json", b"true", b"1", "`shop.purse/caps/0/per_scope` is 1, but the source gives true"),
        (
            "sources.json",
            b'"shop.notes"',
            b'"shop.x": 1, "shop.notes"',
            "`sources` has `shop.x`, which the source does not",
        ),
        ("effects.json", b'"exec",', b"", "`pay.out/shop.Desk 0/effect/labels` lacks `exec`"),
        ("effects.json", b'"exec",', b'"exec", "exec",', "`pay.out/shop.Desk 0/effect/labels` has an entry twice"),
        (
            "types/depot_types.py",
            b"'count': int",
            b"'count': str",
            "`DepotStockData` is not the type that the source gives",
        ),
        (
            "types/depot_types.py",
            b"Level:",
            b"X: TypeAlias = int\nLevel:",
            "`X` is defined, which the source does not call for",
        ),
        ("types/depot_types.py", b"Level:", b"print(1)\nLevel:", "line 5 defines no type"),
    ],
)
def test_a_difference_is_one_sentence(shop, file, old, new, sentence):
    [found] = shop.differences(shop.files | {file: shop.files.get(file, b"").replace(old, new, 1)})
    assert found.removeprefix(f"in {file}, ") == sentence


def test_names_that_python_or_another_name_has_taken():
    first = """module A.b  use a_b
      enum Literal { x }  enum None { y }  enum MState { z }  enum Unused { q }  enum Tri { t }  enum int_ { i }
      type list = { a$: bool }  type U = | one { n: 0..1 } | One { m: map<None, bool> }  claims C { a: None }
      machine M {
        state { a: Literal = x  b: MState = z  l: list = { a$: true }  u: U = one { n: 0 }  e: a_b.E = k  t: Tri = t
          i: int_ = i }
        action go(p: 0..1, q: 0..3)  action Go()  action $x(n: int check { 3, 1, 3 })
        on go by c: C { reject "x" }
        effect mail() { labels { exec, admin, exec }  ok(r) -> go(r.n, r.n) }
        effect Mail() { labels { exec }  ok -> go() }
      }
      machine $ { state { } }  machine _ { state { on: bool = true } }"""
    second = "module a_b  enum E { k }  machine N { state { x: bool = true } }"
    assert Built(first, second).differences() == Built(second, first).differences() == []


@pytest.mark.parametrize(
    "replacements",
    [
        ('store: "t"', 'store: "t", store: ["t", "u"], exec: "ls"'),
        (
            "{ gmail.send } for",
            "{ gmail.send, gmail.readonly, gmail.send } for",
            "{ read_write }",
            "{ read_only, read_only }",
        ),
        ("keys { thread, day }", "keys { day, thread }", "  freshness 1h  stale deny", ""),
        ("retry { attempts 3, base 1s }", "retry { attempts 1, timeout 0ms }"),
        ("amount: int,", 'amount: int check 0..9 disclosed, memo: string check { "a" },'),
        ("conf < 0.8 or margin < 0.25 or conf < 0.5 or failed", "margin < 1 or conf < 0"),
        ("conf < 0.8 or margin < 0.25 or conf < 0.5 or", "", ' calibration "calibration.json" max', " max"),
        ("  on exhausted escalate", "", "max tokens 9", "max input tokens 1"),
        ('adapter "twilio"  thread "{from}"  audience public  principal from principal', 'thread "{from}"'),
        (
            "Message -> Help.Heard  Delivered -> Help.Sent",
            "",
            "Help.Lost",
            "Help.Lost  Delivered -> Help.Sent  Message -> Help.Heard",
        ),
        ("Help.Begin on inbound", "Help.Begin", "route ladder {", "budget chat { cap USD 1 per run } route ladder {"),
        ("Go(*) | Lost, Sorted }", "Go(*) | Go | Lost | Lost, Lost, Lost }"),
        ("depots[0].Stock }", "depots[0].Stock, desk.Go }", "depots[*].Stock(*) |", "depots[1].Stock | desk.Go(*) |"),
        (
            "{ size: 1, peer: depots[1] }",
            "{ peer: none, parcel: Letter, size: 0, form: { urgent: true, kind: Other } }",
        ),
        ("depots[2] : depot.Depot", 'depots[2] : depot.Depot { level: High } scope "shop"  help: Help'),
        ("rows : Items = none", "rows : Items = none  reads : Audience = staff  sum : -9..9 = -7 / 2 * 2"),
        (
            "size : int check -1..3 disclosed = 0",
            "size : 0..5 check { 3, 0, 1, 2 } = 0  k: Kind check { Other } = Other",
        ),
        ("exhausted -> Paid(2, true, Refund)", "exhausted -> Paid(kind: Kind.Refund, late: false, code: 1)"),
        ("code: r.status, kind: Other", "code: r.n, late: r.n"),
        ("audience staff owned", "audience public owned"),
        ("step.claims.rank > 0 else", 'decision("fill").margin.urgent > 0 && !unknown(lineage.origin) else'),
        (
            "step.claims.rank > 0 else",
            'machine("shop.chat.Conversation").consent && decision("doubt").answer is True else',
        ),
        ("step.claims.rank > 0 else", "lineage.origin.verified is Verified && step.claims.reads == staff else"),
        ("step.claims.rank > 0 else", 'machine("shop.Desk").rows.count > 0 && machine("shop.Desk").peer != none else'),
        (
            "policy house {",
            'policy back { scope "front"  obligation o "" invariant { false && send.scope == "shop" } } policy house {',
        ),
    ],
    ids=lambda replacements: replacements[1][:40],
)
def test_other_ways_to_write_it_give_no_false_alarm(replacements):
    depot, shop = (path.read_text(encoding="utf-8") for path in sorted(SHOP.glob("*.poly")))
    assert Built(edited(shop, *replacements), depot, folder=SHOP).differences() == []


def test_a_policy_with_no_machine_has_no_bundle():
    assert Built('module m  policy p { scope "x"  obligation o "" invariant { true } }').differences() == []


@pytest.mark.parametrize("make", [program_from_seed, draft])
def test_generated_programs_give_no_false_alarm(make):
    assert [found for seed in range(25) for found in Built(make(seed).text).differences()] == []
