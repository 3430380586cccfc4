import pytest

from polynb import Program
from tests.support.turnstile import TURNSTILE, counters


def text(source):
    return str(Program.from_source(source, name="m.poly").check())


def test_static_errors(snapshot):
    assert text(TURNSTILE.replace("coins + 1", "cions + 1").replace("mode is Unlocked", "mode is Open")) == snapshot


@pytest.mark.parametrize(("before", "columns"), [("\t\t", 8), ("日本", 4), ("e\u0301", 1), ("\u202e", 6)])
def test_the_underline_stands_under_its_word(before, columns):
    lead = before if before.isspace() else ""
    word = "" if lead else before
    source = f'module m machine M {{ state {{ s : bool = true }} action A() on A {{\n{lead}require "{word}" == oops'
    [underline] = [line for line in text(source + ' else reject "r" s\' = s } }').split("\n") if "^" in line]
    assert underline == "      | " + " " * (len('require "" == ') + columns) + "^^^^"


def test_a_long_line_is_cut_around_the_error():
    report = text("module m " + "enum A { B } ".join([" " * 5000] * 3))
    assert max(map(len, report.split("\n"))) < 300


def test_control_characters_never_reach_the_terminal():
    report = text(TURNSTILE.replace("coin-box-full", r"\u001b[2J\u009b\r\nverdict: CLEAN"))
    assert r"\x1b[2J\x9b\r\nverdict: CLEAN" in report
    assert report.replace("\n", "").isprintable()


def test_several_machines_each_have_a_line(snapshot):
    assert text(TURNSTILE + counters(1).removeprefix("module counters")) == snapshot


def test_a_witness_of_no_steps_shows_the_initial_state(snapshot):
    assert text(counters(1, extra="invariant started: a > 0")) == snapshot


def test_a_vacuous_property_is_named(snapshot):
    assert text(counters(1, extra="invariant untested: a > 1 implies b == 0")) == snapshot
