"""What the environment offers."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from polynb.reference import Input
from polynb.reference.expressions import MIRRORED, OPERATORS
from polynb.reference.inputs import classes
from polynb.reference.types import Range
from tests.reference.programs import findings, machine, offered


@given(st.lists(st.tuples(st.sampled_from(sorted(MIRRORED)), st.integers(-8, 8)), max_size=5))
def test_classes_are_the_values_on_which_all_comparisons_agree(comparisons):
    members = {}
    for value in range(-6, 7):
        members.setdefault(tuple(OPERATORS[sign](value, number) for sign, number in comparisons), []).append(value)
    assert classes(Range(-6, 6), comparisons) == [(values[0], values[-1]) for values in members.values()]


@pytest.mark.parametrize(
    ("body", "member", "values"),
    [
        ("b' = true", "", [-2]),
        ("b' = 3 < n", "", [-2, 4]),
        ("b' = n == -1", "", [-2, -1]),
        ("b' = n > 1 + 1", "", list(range(-2, 6))),
        ("b' = n in { 1 }", "", list(range(-2, 6))),
        ("let n = 1  b' = n + n > 1", "", [-2]),
        ("emit e(v: n)", "", [-2, 0, 5]),
        ("emit e(v: n)", "never x: emit e(v: 2)", [-2, 0, 2, 5]),
        ("b' = true", 'guard all when action == A && n >= 1 reject "big"', [-2, 1]),
        ("b' = true", "step property p: action == A implies n != 3", [-2, 3]),
    ],
)
def test_a_range_is_cut_only_where_each_use_allows(body, member, values):
    subject = machine(f"""machine M {{ state {{ b: bool = false }} action A(n: -2..5)
        effect e(v: 0..4) {{ labels {{ exec }} }} on A {{ {body} }} {member} }}""")
    assert offered(subject, "n") == values


@pytest.mark.parametrize("receiver", ["emit e(n)", "decide d(n)"])
@pytest.mark.parametrize(
    ("check", "values", "undeliverable"),
    [
        ("check 2..5", [0, 2, 6], 0),
        ("check 0..5", [0, 6], 6),
        ("check { 0, 4 }", [0, 1, 4], 1),
        ("check 2..5 disclosed", [0], None),
    ],
)
def test_a_strict_domain_cuts_the_range_that_is_passed_to_it(receiver, check, values, undeliverable):
    subject = machine(f"""machine M {{ state {{ b: bool = false }} action A(n: 0..9) action Got(yes: bool) action Lost()
        effect e(v: 0..9 {check}) {{ labels {{ exec }} }}
        decision d(v: int {check}) -> bool {{ provider "p" timeout 1s ok(r) -> Got(r.answer) failed -> Lost() }}
        on A {{ b' = !b  {receiver} }} on Got {{ b' = yes }} on Lost {{ b' = false }} }}""")
    assert offered(subject, "n") == values
    witnesses = [witness for code, _, witness in findings(subject) if code == "PL5408"]
    assert witnesses == ([] if undeliverable is None else [f"A({undeliverable})"])


def test_a_constant_of_an_ok_outcome_is_offered():
    subject = machine("""machine M { state { b: bool = false }
        action Got(yes: bool, n: 0..90, c: Conf) action Lost(k: 0..9) effect pay() { labels { exec } class compensable }
        decision d() -> bool { provider "p" timeout 1s ok(r) -> Got(r.answer, 7, 0.9) failed -> Lost(3) }
        on Got { b' = !b  emit pay() } on Lost { b' = false } }""")
    assert [offered(subject, name) for name in ("n", "c", "k")] == [[0, 7], [0, 900], [0]]
    assert findings(subject) == [("PL6201", "d", "Got(False,7,900)")]


def test_a_completion_is_offered_its_keys_whatever_its_check():
    subject = machine("""type Seen = { b: bool }  machine Child { state { b: bool = false } terminal b }
        machine M { state { b: bool = false } action Go()
          action Done(childKey: string check { "z", "x" }, childState: Seen)
          on Go { b' = !b  spawn Child as z on complete -> Done  spawn Child as a on complete -> Done }
          on Done { b' = true }  reject property refused: !rejected("outside-check-domain") }""")
    assert offered(subject, "childKey") == ["a", "z"]
    assert findings(subject) == [("PL3003", "refused", "Done(a,{'b': False})")]


def test_the_widest_range_is_cut_without_being_walked():
    subject = machine("""machine M { state { b: bool = false } action A(n: -9007199254740991..9007199254740991)
        on A { b' = n > 40 } }""")
    assert offered(subject, "n") == [-(2**53 - 1), 41]
    assert [probe.data["n"] for probe in subject.probes()] == [40, 2**53 - 1]


def test_a_policy_cuts_the_confidence_that_it_reads():
    subject = machine(
        """machine M { state { b: bool = false } action Got(yes: bool, c: Conf, gap: Conf) action Lost()
          decision d() -> bool { provider "p" timeout 1s ok(r) -> Got(r.answer, r.conf, r.margin) failed -> Lost() }
          on Got { b' = c > 0.8 || c >= 1 } on Lost { b' = false } }""",
        """module rules policy p { scope "m" var least: Conf = 0.25
          obligation sure "Sure." rule {
            require 0.5 <= decision("d").conf && decision("d").margin >= least else deny } }""",
    )
    assert (offered(subject, "c"), offered(subject, "gap")) == ([0, 500, 801, 1000], [0, 250])


def test_representatives_follow_from_slots_and_the_widest_input():
    text = """
        audience { public < staff }  source s: records { adapter "postgres" audience staff owned }
        type Seat = Free | Held { by: Principal } | Sold { by: Principal }
        machine M { state { seat: Seat = Free  texts: map<0..1, Content> = [none, none]  peer: Ref<M> = none }
          action A(p: Principal, c: Content, k: Key)  action B(to: Ref<M>, n: 1..2, rows: Items)
          on B { spawn detached M as z  spawn detached M as a[n] } }"""
    subject = machine(text)
    assert offered(subject, "p") == ["p1", "p2", "p3"]
    assert offered(subject, "c") == [None, "c1", "c2", "c3"]
    assert offered(subject, "k") == [None, "k1", "k2"]
    assert offered(subject, "to") == [None, "M#1", "M#2", "self", "self/a1", "self/a2", "self/z"]
    assert offered(subject, "rows") == [{"count": 0}, {"count": 1}]
    assert offered(machine(text, representatives=1), "p") == ["p1"]


@pytest.mark.parametrize(("value", "inputs"), [("who.admin", 2), ("who.id == none", 4), ("who == who", 4)])
def test_a_claimed_principal_varies_only_if_it_is_read(value, inputs):
    subject = machine(f"""claims Who {{ id: Principal, admin: bool }}
        machine M {{ state {{ b: bool = false }} action A() on A by who: Who {{ b' = {value} }} }}""")
    assert subject.input_count == inputs


def test_compared_items_have_names():
    subject = machine("machine M { state { b: bool = false } action A(rows: Items) on A { b' = none == rows } }")
    assert offered(subject, "rows") == [None, *({"name": name, "count": n} for name in ("i1", "i2") for n in (0, 1))]


def test_millions_of_inputs_are_numbered_without_being_listed():
    subject = machine("machine M { state { b: bool = false } action A() action B(bits: map<0..22, bool>) }")
    sixth = Input("B", {"bits": [False] * 20 + [True, False, True]})
    assert (subject.input_count, subject.input(6), subject.inputs.ordinal(sixth)) == (2**23 + 1, sixth, 6)
    with pytest.raises(IndexError):
        subject.input(2**23 + 1)


def test_probes_meet_the_refusals_that_the_search_never_does():
    subject = machine("""claims Who { id: Principal }  enum E { X, Y }
        machine M { state { b: bool = false }
          action A(n: 0..3 check 1..3, s: string check { "a" }, e: E check { X }, free: int check { 1 } disclosed)
          on A by who: Who { b' = true } }""")
    reasons = [subject.step(subject.initial, probe).reason for probe in subject.probes()]
    assert reasons == ["claims-unverified"] * 2 + ["outside-check-domain"] * 5
