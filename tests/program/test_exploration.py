import re

import pytest

from polynb import Program

COUNTER = """module counter
machine Counter {
  state { n : 0..99 = 0  lit : bool = false }
  action Up()  action Flip()
  on Up { require n < 99 else reject "top"  n' = n + 1 }
  on Flip { lit' = !lit }
  invariant low: n < 20
}"""


@pytest.fixture(scope="module")
def graph():
    return Program.from_source(COUNTER).graph()


def test_a_part_of_a_graph_starts_with_the_witness_and_says_what_is_left_out(graph):
    view = graph.explore(max_states=25)
    assert str(view) == "Counter: showing 25 of 200 states; the witness first, then those nearest the start"
    spots = {spot.label: spot for spot in view._data.spots}
    assert spots["20/false"].violates == ("low",)
    assert spots["20/false"].leads_on
    assert not spots["0/false"].leads_on
    assert sum(link.on_witness for link in view._data.links) == 20


@pytest.mark.parametrize("most", [1, 2, 3, 200])
def test_the_page_is_the_same_each_time_and_names_nothing_to_load(graph, most):
    page = graph.explore(max_states=most).to_html()
    assert page == graph.explore(max_states=most).to_html()
    assert f"showing {most} of 200 states" in page
    assert not re.search(r"<link|<script[^>]* src=", page)


def test_a_machine_with_very_many_inputs_says_why_it_shows_little():
    source = """module wide
    service machine Wide { state { n : 0..1 = 0 } action Set(a: 0..299, b: 0..299) on Set(a, b) { n' = (a + b) % 2 } }
    """
    view = Program.from_source(source).graph().explore()
    assert str(view) == "Wide: showing 1 of 2 states; those nearest the start; no arrows, as inputs are so many"


@pytest.mark.parametrize("most", [0, 5001, True, "9", 2.0])
def test_a_bad_limit_is_refused(graph, most):
    with pytest.raises(ValueError, match="max_states"):
        graph.explore(max_states=most)


def test_each_callback_gets_its_own_copy_of_the_chosen_state(graph):
    view, seen = graph.explore(), []
    view.on_click(dict.clear)
    view.on_click(seen.append)
    view._choose(1)
    assert seen == [view.selected] == [{"n": 1, "lit": False}]
    view._choose(None)
    assert (view.selected, len(seen)) == (None, 1)
