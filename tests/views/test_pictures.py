import base64
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from polynb import Program, Verdict
from polynb.views.html import verdict_html
from polynb.views.layout import LayoutFailed, lay_out
from polynb.views.report_data import ReportData
from tests.support.turnstile import EXAMPLES, TURNSTILE, counters

HOSTILE = [r"<script>alert(1)</script>", r"\"]; x -> y [label=\"", r"\\N\\l\\", r"&lt;&#0;$x$", r"\u0000\u001b\uffff"]


def words(svg):
    return [element.text for element in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def page(program, **limits):
    return program.check(**limits)._repr_mimebundle_()["text/html"]


def test_the_turnstile(snapshot):
    program = Program.from_source(TURNSTILE)
    assert re.sub(r"base64,[^\"]*", "", page(program)).replace("><", ">\n<") == snapshot(name="html")
    assert program.graph().to_dot() == snapshot(name="dot")
    assert {"Locked/3", "deadlock", " 4. Push ", "Gate: showing 7 of 7 states"} <= set(words(program.graph().to_svg()))


def test_a_reports_picture_is_the_graph_with_its_witness():
    program = Program.from_source(TURNSTILE)
    shown = base64.b64decode(re.search(r'base64,([^"]*)', page(program))[1]).decode()
    assert shown == program.graph().to_svg()
    assert " 4. Push " in words(shown)


def test_a_lasso_marks_its_cycle_and_a_terminal_state():
    data = Program.from_path(EXAMPLES / "review.poly").graph()._data
    assert [(arrow.labels, arrow.in_cycle) for arrow in data.arrows if arrow.witness_steps] == [
        (("Submit",), False),
        (("Open",), True),
        (("SendBack",), True),
    ]
    assert [node.values for node in data.nodes if node.terminal] == [{"stage": "Published"}]


def test_parallel_steps_are_one_arrow():
    source = (
        "module m machine M { state { n : 0..1 = 0 } action A(x: bool) action B() on A { n' = 1 } on B { n' = 1 } }"
    )
    arrows = Program.from_source(source).graph()._data.arrows
    assert [(arrow.source, arrow.target, arrow.labels) for arrow in arrows] == [
        ("s0", "s1", ("A(…)", "B")),
        ("s1", "s1", ("A(…)", "B")),
    ]


def test_a_step_that_escapes_is_drawn_to_a_state_outside():
    graph = Program.from_source(TURNSTILE.replace("coins < 3", "true")).graph()
    assert {"Unlocked/4", "outside the instance"} <= set(words(graph.to_svg()))
    assert "showing 7 of 7 states" in str(graph)


@pytest.mark.parametrize(
    ("source", "by", "caption"),
    [
        (TURNSTILE, "mode", "Gate: showing 7 of 7 states; folded by mode into 2 groups"),
        (counters(9), None, "Counters: showing 100 of 100 states; folded by a into 10 groups"),
        (counters(99), None, "showing 5,000 of 10,000 states; folded by a into 100 groups, of which the first 50"),
        (counters(99, "a"), None, "showing 20 of 100 states; those nearest the start"),
        (counters(9, extra="invariant low: a < 5"), None, "showing 20 of 100 states; the witness and its neighbours"),
        (counters(999, "a", "invariant low: a < 900"), None, "showing 25 of 1,000 states; the witness from step 877"),
    ],
    ids=range(6),
)
def test_a_large_graph_gets_a_smaller_view(source, by, caption):
    program = Program.from_source(source)
    assert caption in str(program.graph(by=by))
    assert len(page(program)) < 100_000


def test_an_unfinished_search_says_so():
    assert "states found before the search stopped" in page(Program.from_source(counters(99)), max_states=500)


def test_a_dense_graph_is_thinned_and_drawn():
    source = "module m machine M { state { n : 0..49 = 0 } action Set(to: 0..49) on Set { n' = to } }"
    graph = Program.from_source(source).graph()
    assert str(graph) == "M: showing 50 of 50 states; 120 of 2,500 arrows"
    assert {f"n: {n}" for n in range(50)} <= set(words(graph.to_svg()))


def test_a_machine_with_very_many_inputs_says_what_it_leaves_out():
    source = "module m machine M { state { n : 0..1 = 0 } action A(x: 0..599999) on A { n' = x % 2 } }"
    assert "arrows out of 2 states left out" in page(Program.from_source(source))


def test_a_layout_ends_at_its_deadline_and_the_next_one_works():
    tangle = "digraph{" + " ".join(f"{a}->{b}[label=x]" for a in range(80) for b in range(80)) + "}"
    with pytest.raises(LayoutFailed):
        lay_out(tangle, "dot", 0.1)
    assert words(lay_out("digraph{a->b}", "dot", 60)) == ["a", "b"]


@pytest.mark.parametrize("hostile", HOSTILE)
def test_users_strings_stay_text(hostile):
    source = f"""module m machine M {{
      state {{ s : string check {{ "a", "{hostile}" }} = "a" }}
      action Set(to: string check {{ "{hostile}" }})
      on Set {{ require s == "a" else reject "{hostile}"  s' = to }}
    }}"""
    program = Program.from_source(source, name="<script>.poly")
    tags = set()
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    html = page(program)
    parser.feed(html)
    assert tags <= {"div", "span", "b", "i", "details", "summary", "table", "thead", "tbody", "tr", "th", "td", "img"}
    svg = base64.b64decode(re.search(r'base64,([^"]*)', html)[1]).decode()
    assert any(f'"{hostile}"' in word for word in words(svg))
    assert "<script" not in svg


def test_verdicts_differ_by_more_than_colour():
    banners = [verdict_html(ReportData(verdict, (), (), ())) for verdict in Verdict]
    assert len({re.search(r"border:(\w+ \w+)", banner)[1] for banner in banners}) == 5
    assert len({re.search(r">(.) [A-Z]+</b>", banner)[1] for banner in banners}) == 5


def test_a_change_is_marked_inside_a_map():
    html = page(Program.from_path(EXAMPLES / "crossing.poly"))
    assert re.search(r"\{Wolf: Near, Goat: <b [^>]*>Far</b>, Cabbage: Near\}", html)
