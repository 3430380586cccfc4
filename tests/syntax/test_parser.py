import json
import subprocess
import sys
from pathlib import Path

import pytest
import rfc8785

from polynb.diagnostics import Span
from polynb.syntax import decode, digest, parse, parse_members, tree
from polynb.syntax.fingerprint import canonical_json
from polynb.syntax.generate import generate
from polynb.syntax.tables import TABLES_PATH

EVERYTHING = Path(__file__).with_name("everything.poly").read_text(encoding="utf-8")


def member(text):
    [only] = parse_members(text)
    assert isinstance(only, tree.Node), only
    return only


def expression(text):
    return member(f"terminal {text}").condition


def test_shipped_tables_are_those_of_the_grammar():
    assert TABLES_PATH.read_bytes() == generate(), "run `python -m polynb.syntax.generate`"


def test_parsing_does_not_import_lark():
    script = "import sys, polynb.syntax as s; s.parse('module m'); sys.exit('lark' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_sample_holds_every_kind_of_node():
    assert {type(node) for node in tree.walk(parse(EVERYTHING))} == set(tree.Node.__subclasses__())


def test_every_field_holds_what_its_annotation_says():
    from types import NoneType, UnionType
    from typing import Literal, Union, get_args, get_origin, get_type_hints

    def conforms(value, kind):
        origin, args = get_origin(kind), get_args(kind)
        if origin in (Union, UnionType):
            return any(conforms(value, option) for option in args)
        if origin is tuple:
            return isinstance(value, tuple) and all(conforms(item, args[0]) for item in value)
        return value in args if origin is Literal else type(value) is (kind or NoneType)

    for node in tree.walk(parse(EVERYTHING)):
        for name, kind in get_type_hints(type(node)).items():
            assert conforms(getattr(node, name), kind), (node, name)


def test_children_lie_in_order_within_their_parent():
    for node in tree.walk(parse(EVERYTHING)):
        points = [(node.span.line, node.span.col)]
        for child in tree.children(node):
            points += [(child.span.line, child.span.col), (child.span.end_line, child.span.end_col)]
        points.append((node.span.end_line, node.span.end_col))
        assert points == sorted(points), node


def test_spans_count_characters():
    assert expression('"é😀" ==\n\t(b)').span == Span(1, 10, 2, 5)
    assert expression('"é😀" == b').right.span == Span(1, 18, 1, 19)


@pytest.mark.parametrize(
    ("text", "same"),
    [
        ("a || b && c", "a || (b && c)"),
        ("a implies b implies c", "a implies (b implies c)"),
        ("a || b implies c", "(a || b) implies c"),
        ("a - b - c", "(a - b) - c"),
        ("a && b && c", "(a && b) && c"),
        ("a-b", "a - b"),
        ("a + b * -c", "a + (b * (-c))"),
        ("!x is A", "(!x) is A"),
        ("a < b == c < d", "(a < b) == (c < d)"),
        ("!k spawned", "!(k spawned)"),
        ("forall i in g: a implies b", "forall i in g: (a implies b)"),
        ("f(a, b,) in { 1, 2, }", "f(a, b) in { 1, 2 }"),
        ("C { // why\n f: 1 }", "C{f:1}"),
        ('"\\u00e9\\ud83d\\ude00"', '"é😀"'),
    ],
)
def test_two_spellings_give_one_tree(text, same):
    assert digest(expression(text)) == digest(expression(same))


def test_different_meanings_give_different_digests():
    texts = ["a - b - c", "a - (b - c)", "(a - b) * c", "a - b * c", "a && b", "a || b", "1", "0.001", '"1"', "true"]
    assert len({digest(expression(text)) for text in texts}) == len(texts)


def test_else_if_is_the_nested_if():
    nested = member("on A { if a { } else { if b { } else { } } }")
    assert digest(member("on A { if a { } else if b { } else { } }")) == digest(nested)


def test_a_long_chain_is_one_node():
    assert len(expression(" + ".join(["a"] * 3000)).operands) == 3000
    assert len(expression(" && ".join(["a == 1"] * 3000)).operands) == 3000


def test_literals_are_held_as_integers():
    assert [expression(text).thousandths for text in ("0.5", "0.05", "1.005")] == [500, 50, 1005]
    delays = [member(f"on A {{ after 2{unit} -> B() as t }}") for unit in ("ms", "s", "m", "h", "d")]
    assert [on.body.statements[0].delay.ms for on in delays] == [2, 2000, 120_000, 7_200_000, 172_800_000]


def test_a_leading_binder_covers_both_sides_unless_bracketed():
    both = member("liveness l: forall i in g: a leads to b")
    left = member("liveness l: (forall i in g: a) leads to b")
    assert (len(both.binders), type(both.trigger)) == (1, tree.Name)
    assert (len(left.binders), type(left.trigger)) == (0, tree.Quantified)


def test_a_type_may_touch_the_equals_sign():
    spaced = parse("module m machine M { state { r: Ref<M> = none } }")
    assert digest(parse("module m machine M { state { r: Ref<M>= none } }")) == digest(spaced)


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: "\ufeff" + text,
        lambda text: text.replace(" ", "\t").replace('"a\tput"', '"a put"'),
        lambda text: text.replace("\n", " // naïve “😀” \u2028 \x0c { \n"),
    ],
)
def test_how_a_file_is_saved_changes_nothing(save):
    assert parse(save(EVERYTHING)) == parse(decode(save(EVERYTHING).encode())) == parse(EVERYTHING)


def test_the_digest_is_over_canonical_json():
    encoded = canonical_json(parse(EVERYTHING.replace("Prose.", "\\u0001\\u007f\\b\\u2028é😀\\\\/")))
    assert rfc8785.dumps(json.loads(encoded)) == encoded
    assert b'"span"' not in encoded


def test_a_fragment_holds_any_number_of_members():
    assert parse_members("// nothing") == ()
    assert [type(found) for found in parse_members("action A() on A { }")] == [tree.Action, tree.Handler]
