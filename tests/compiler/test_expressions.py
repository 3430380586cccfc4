"""Names, types and operators inside a handler."""

from itertools import product

import pytest

from polynb.compiler.expressions.arithmetic import interval
from polynb.model.expressions import Argument, Arithmetic, Compare, Constant, Local, Read
from polynb.model.types import Conf, Range
from tests.support.compiling import machine_of, marked

PROGRAM = """module m
enum Door { Open, Shut }
enum Tap { Open, Closed }
enum Risk { none, high }
type Point = { x: 0..3, door: Door }
type Shape = Dot | Line { length: 0..3 }
machine M {
  state {
    door: Door = Open  risk: Risk = none  n: 0..3 = 0  flag: bool = false  big: int check 1..3 = 1
    point: Point = { x: 0, door: Shut }  shape: Shape = Dot  tri: Tri = Unknown  word: string check { "a" } = "a"
    low: map<0..2, 0..1> = [0, 0, 0]  high: map<0..2, 0..9> = [0, 0, 0]  doors: map<Door, Point> = {
      Open: { x: 0, door: Open }, Shut: { x: 0, door: Open } }
    who: Principal = none  body: Content = none  peer: Ref<M> = none
  }
  action Go(k: 0..2, d: 1..2, sure: int check 1..2, loose: int check 1..2 disclosed, conf: Conf, p: Principal,
            rows: Items)
  on Go { %s }
}"""


def requiring(condition):
    return PROGRAM % f'require {condition} else reject "no"  n\' = n'


def body(statements):
    return machine_of(PROGRAM % statements).actions[0].handler.body


@pytest.mark.parametrize(
    "condition",
    [
        "none == who && who != none && none == none && none != peer && none == body && none == rows",
        "Open == door && Door.Open == door && m.Door.Open == door && Open == Shut && Open is Closed",
        "door in { Open, Door.Shut } && Open in { door, Shut } && who in { p, none } && n in { 1, k + 7 }",
        "risk == none && none == risk && risk is none",
        "shape is Line | Shape.Dot && shape == Line { length: n } && Line { length: 9 } != shape",
        "point == { door: Open, x: 1 } && { x: n, door: door } == point && doors[point.door].door is Open",
        "low == high && [0, 1, 2] == low && low != { 2: 0, 1: 0, 0: 7 } && [[0], [5]] != [[1], [2]]",
        "[4, 5, 6][k] > 4 && low[(k + 1) % 3] == low[2 - k] && low[n / 2] == low[sure] && low[low[0]] == 0",
        "n / d + n % -d + n / sure + n / (k + 1) > big * loose - -n",
        "conf >= 0.8 && 0.25 < conf && conf == 1 && conf > 0",
        'word == "other" && "a" in { word }',
        "tri is True || tri == Unknown || tri != Tri.False",
        "rows.count > 0 && none.count == 0 && pre.n == n",
        "flag implies !flag implies flag == (n > 1)",
    ],
)
def test_conditions_are_accepted(condition):
    machine_of(requiring(condition))


@pytest.mark.parametrize(
    ("code", "condition"),
    [
        ("PL1001", "«nope» > 1"),
        ("PL1001", "door == «Ajar»"),
        ("PL1001", "Open == «dor»"),
        ("PL1001", "door is Door.«Closed»"),
        ("PL1001", "point.«y» == 1"),
        ("PL1001", "pre.«k» == 1"),
        ("PL1001", "point == { x: 1, «dor»: Open }"),
        ("PL1001", "«max»(n, 1) == 1"),
        ("PL1005", "«Open» == Open"),
        ("PL1005", "«{ x: 1 }» == { x: 1 }"),
        ("PL1201", "«n»"),
        ("PL1201", "door == «Closed»"),
        ("PL1201", "door is «Tap.Open»"),
        ("PL1201", "n == «flag»"),
        ("PL1201", "n == «none»"),
        ("PL1201", "who == «body»"),
        ("PL1201", "low == «doors»"),
        ("PL1201", "«door» < Shut"),
        ("PL1201", '«word» < "b"'),
        ("PL1201", "«flag» + 1 == 2"),
        ("PL1201", "«n» is Open"),
        ("PL1201", "«!door is Open»"),
        ("PL1201", "n > «0.5»"),
        ("PL1201", "shape == «Line»"),
        ("PL1201", "shape == «Dot { length: 1 }»"),
        ("PL1201", "«shape».length == 1"),
        ("PL1201", "«peer».n == 1"),
        ("PL1201", "low[«n»] == 1"),
        ("PL1201", "low[«k + 1»] == 1"),
        ("PL1201", "low[«-1»] == 1"),
        ("PL1201", "low[«loose»] == 1"),
        ("PL1201", "doors[«0»] == point"),
        ("PL1201", "low == { «k»: 0, 1: 0, 2: 0 }"),
        ("PL1201", "low[«*»] == 1"),
        ("PL1201", "«post».n == 1"),
        ("PL1201", "«action» == 1"),
        ("PL1201", "«emits(e)»"),
        ("PL1201", "«forall i in Door:» flag"),
        ("PL1201", '«word has "a"»'),
        ("PL1201", "«kid spawned»"),
        ("PL1202", "«n'» == 1"),
        ("PL1203", "«tri»"),
        ("PL1203", "flag && !«tri»"),
        ("PL1203", "«tri» == true"),
        ("PL1204", "n / «k» == 1"),
        ("PL1204", "n % «0» == 1"),
        ("PL1204", "n / («d - 1») == 1"),
        ("PL1204", "n / «big» == 1"),
        ("PL1204", "n / «loose» == 1"),
        ("PL1205", "«conf > n»"),
        ("PL1205", "«conf == conf»"),
        ("PL1205", "«conf» + 1 > 1"),
        ("PL1205", "«conf» in { 0.5 }"),
        ("PL1206", 'who == «"ann"»'),
        ("PL1206", '«"ann"» == who'),
        ("PL1206", "«who» < p"),
        ("PL1206", "«who» + 1 == 2"),
        ("PL1206", "low[«who»] == 1"),
        ("PL1209", 'body in { «"hello"» }'),
        ("PL1209", "«body».count == 1"),
        ("PL1209", "«rows» > 0"),
        ("PL1502", "point == «{ x: 1 }»"),
        ("PL1502", "point == { x: 1, door: Open, «x»: 2 }"),
        ("PL0901", "peer == «self»"),
    ],
)
def test_conditions_are_refused(code, condition):
    assert marked(requiring(condition)).code == code


@pytest.mark.parametrize(
    "statements",
    [
        "let a = Shut  let b = 3  let c = none  door' = a  n' = b  who' = c  peer' = c",
        "let a = Line { length: 2 }  let b = [1, 7, 3]  shape' = a  high' = b",
        "let n = flag  if n { let n = k  let k = n + 1  high' = high with [n] = k } else { flag' = n }",
        "let Open = 2  n' = Open  door' = Door.Open",
        "let Door = point  n' = Door.x",
        "n' = 99  low' = high",
    ],
)
def test_locals_and_writes_are_accepted(statements):
    body(statements)


@pytest.mark.parametrize(
    ("code", "statements"),
    [
        ("PL1005", "let a = «Open»  door' = a"),
        ("PL1005", "let a = «{ x: 1, door: Open }»  point' = a"),
        ("PL1205", "let a = «conf»  flag' = a > 0.5"),
        ("PL1205", "n' = «conf»"),
        ("PL1001", "if flag { let a = 1 }  n' = «a»"),
        ("PL1001", "let a = «a»  n' = a"),
        ("PL1201", "let «post» = 1  n' = 1"),
        ("PL1208", "let «$lineage» = 1  n' = 1"),
        ("PL1203", "flag' = «tri»"),
        ("PL1201", "point' = «Point» { x: 1, door: Open }"),
    ],
)
def test_locals_and_writes_are_refused(code, statements):
    assert marked(PROGRAM % statements).code == code


@pytest.mark.parametrize(
    ("condition", "hint"),
    [
        ("«flga»", "did you mean `flag`?"),
        ("door is «shut»", "did you mean `Shut`?"),
        ("door is «Ajar»", "`Door` has `Open` and `Shut`"),
        ("«Open» != Open", "write `Door.Open` or `Tap.Open`"),
        ("risk == «Rsk».high", "did you mean `Risk`?"),
    ],
)
def test_hints(condition, hint):
    assert marked(requiring(condition)).hint.casefold() == hint.casefold()


def test_only_negated_literals_are_folded():
    one, two = Constant(1, Range(1, 1)), Constant(-2, Range(-2, -2))
    [write] = body("flag' = k > 1 + -2")
    assert write.value == Compare(">", Argument("Go", "k"), Arithmetic(one, (("+", two),)))


def test_a_confidence_is_compared_in_thousandths():
    [write] = body("flag' = 0.85 <= conf")
    assert write.value == Compare("<=", Constant(850, Conf()), Argument("Go", "conf"))


def test_each_local_has_its_own_name():
    first, second, write = body("let n = n  let n = n  n' = n")
    assert first.name != second.name
    assert (first.value, second.value, write.value) == (Read("n"), Local(first.name), Local(second.name))


@pytest.mark.parametrize("operator", "+-*/%")
def test_intervals_hold_every_result(operator):
    ranges = [Range(low, high) for low in range(-5, 6) for high in range(low, 6)]
    for left, right in product(ranges, ranges):
        pairs = product(range(left.low, left.high + 1), range(right.low, right.high + 1))
        results = [
            {"+": a + b, "-": a - b, "*": a * b, "/": b and int(a / b), "%": b and a - b * int(a / b)}[operator]
            for a, b in pairs
            if b or operator in "+-*"
        ]
        bounds = interval(operator, left, right)
        assert all(bounds.low <= result <= bounds.high for result in results)
        if results and (operator != "%" or (left.low == left.high and right.low == right.high)):
            assert bounds == Range(min(results), max(results))


@pytest.mark.parametrize(
    ("statements", "hint"),
    [
        ("flag' = «True»", "write `true`"),
        ("flag' = flag == «False»", "write `false`"),
        ('door\' = «"Shut"»', "write `Shut`"),
        ('flag\' = door == «"Shut"»', "write `Shut`"),
    ],
)
def test_a_value_in_the_spelling_of_another_language(statements, hint):
    assert hint in marked(PROGRAM % statements).hint
