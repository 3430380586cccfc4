import copy
import gc
import itertools
import json
import weakref

import pytest

from polynb import Program
from polynb.program import pictures
from polynb.views.explorer.geometry import Box, Link, place
from polynb.views.explorer.questions import Question, Unanswerable, answer
from polynb.views.explorer.saved import MIME, Request, spelt
from tests.generated.programs import program_from_seed
from tests.support.known_answers import ROOT
from tests.support.turnstile import EXAMPLES, TURNSTILE, counters
from tests.support.views import SHOP, saved_view

CASES = ROOT / "tests" / "cases"


def view_of(source, **limits):
    return saved_view(Program.from_source(source).check(**limits)._repr_mimebundle_())


def states_of(trace):
    states = [trace["initial"]]
    for step in trace["steps"]:
        states.append(copy.deepcopy(states[-1]))
        for keys, value in step.get("set", ()):
            part, (*path, last) = states, [-1, *keys]
            for key in path:
                part = part[key]
            part[last] = copy.deepcopy(value)
    return states


def ask(program, machine, **question):
    atlas = program.report._pictures.atlases[machine]
    return json.loads(answer(atlas, atlas.space or atlas.search_again(), Question(machine, **question)))


def test_the_turnstiles_saved_form(snapshot):
    assert json.dumps(view_of(TURNSTILE), indent=1) == snapshot


@pytest.mark.parametrize("seed", range(12))
def test_the_changes_rebuild_every_state_of_any_witness(seed):
    report = Program.from_source(program_from_seed(seed).text).check(max_states=300)
    saved_view(report._repr_mimebundle_())
    for diagnostic in report.diagnostics[:3]:
        if diagnostic.witness and len(diagnostic.witness):
            [entry] = saved_view(diagnostic.witness._repr_mimebundle_())["entries"]
            assert states_of(entry["trace"])[1:] == [spelt(step.post) for step in diagnostic.witness]


def test_a_step_saves_only_the_part_of_a_map_that_changed():
    [entry] = view_of((EXAMPLES / "crossing.poly").read_text())["entries"]
    assert entry["trace"]["steps"][0]["set"] == [[["boat"], "Far"], [["cargo", "Goat"], "Far"]]


def test_values_are_spelt_as_poly_writes_them():
    value = {"$": "Box", "note": "a b", "rows": {"name": "i1", "count": 2}, "n": [2**60, 3, None, True]}
    assert spelt(value) == {"$": "Box", "note": '"a b"', "rows": "i1(2 items)", "n": [str(2**60), 3, None, True]}


def test_every_state_says_which_line_refuses_each_action():
    [scene] = view_of(TURNSTILE)["machines"][0]["scenes"]
    refused = {node["label"][0]: [scene["refusals"][n]["reason"] for n in node["whyNot"]] for node in scene["nodes"]}
    assert refused["Locked/3"] == ["coin-box-full", "locked"]
    assert refused["Unlocked/1"] == []
    assert 'require coins < 3 else reject "coin-box-full"' in [each["text"] for each in scene["refusals"]]


@pytest.mark.parametrize("name", ["commit-3", "union-match", "jugs", "lasso", "per-value-fairness"])
def test_an_output_is_small_and_the_same_each_time(name):
    first, second = (Program.from_path(CASES / f"{name}.poly").report._repr_mimebundle_() for _ in range(2))
    assert first == second
    assert first.keys() == {MIME, "text/html", "text/plain"}
    assert len(json.dumps(first)) < 100_000


def test_a_very_long_witness_keeps_its_ends_and_counts_its_middle():
    [entry] = view_of(counters(5000, "a", "invariant low: a < 4000"))["entries"]
    steps = entry["trace"]["steps"]
    assert (len(steps), sum(step.get("skipped", 0) for step in steps)) == (2000, 2000)
    assert states_of(entry["trace"])[-1] == {"a": 4000}


def test_the_first_level_of_a_fold_is_saved():
    assert [scene["caption"] for scene in view_of(SHOP)["machines"][0]["scenes"]] == [
        "Basket: showing 210 of 210 states; folded by stage into 3 groups",
        "Basket: showing 100 of 210 states; where stage is Open; folded by apples into 10 groups",
        "Basket: showing 100 of 210 states; where stage is Paying; folded by apples into 10 groups",
        "Basket: showing 10 of 210 states; where stage is Closed",
    ]


def test_an_opened_group_has_the_shortest_path_of_each_state():
    scene = view_of(SHOP)["machines"][0]["scenes"][-1]
    node = next(node for node in scene["nodes"] if node["values"]["pears"] == 2)
    inputs, number = [], node["hop"]
    while number:
        inputs.insert(0, scene["hops"][number]["input"])
        number = scene["hops"][number]["after"]
    assert inputs == ["Pear", "Pear", "Pay", "Close"]


def test_a_large_space_is_let_go_and_searched_again_when_asked_about(monkeypatch):
    monkeypatch.setattr(pictures, "_MOST_STATES_KEPT", 10)
    program = Program.from_source(SHOP)
    assert saved_view(program.report._repr_mimebundle_())["machines"][0]["scenes"]
    gc.collect()
    assert program.report._pictures.atlases["shop.Basket"].space is None
    assert "folded by pears into 10 groups" in ask(program, "shop.Basket", scene=Request(by=("pears",)))["caption"]


def test_an_atlas_does_not_pin_the_states_of_a_program_that_is_gone():
    program = Program.from_source(SHOP)
    program.report._repr_mimebundle_()
    atlas = program.report._pictures.atlases["shop.Basket"]
    search = weakref.ref(atlas.space._run.search)
    del program
    gc.collect()
    assert search() is None


@pytest.mark.parametrize(
    "question",
    [{"scene": Request(by=("plums",))}, {"scene": Request(around=210)}, {"state": -1}, {"witness": "w", "step": 1}],
)
def test_a_question_about_what_is_not_there_is_refused(question):
    with pytest.raises(Unanswerable):
        ask(Program.from_source(SHOP), "shop.Basket", **question)


def test_a_tangle_is_placed_with_no_box_on_another_and_its_witness_labelled():
    links = tuple(Link(a, b, 6, 1, b == a + 1) for a in range(11) for b in range(11))
    geometry = place((Box(80, 28),) * 11, links)
    pairs = itertools.combinations(geometry.centres, 2)
    assert all(abs(a[0] - b[0]) >= 80 or abs(a[1] - b[1]) >= 28 for a, b in pairs)
    assert [at is not None for at in geometry.labels] == [link.walked for link in links]
    assert all(len(curve) >= 10 for curve in geometry.curves)


def test_an_effect_that_is_never_emitted_shows_no_steps():
    source = (CASES / "effects" / "retry-unguarded.poly").read_text().replace("cents >= 500", "stage is Basket")
    forms = Program.from_source(source).report.findings[-1]._repr_mimebundle_()
    [entry] = saved_view(forms)["entries"]
    assert "trace" not in entry
    for shown in (entry["message"], forms["text/plain"], forms["text/html"]):
        assert "no step of this instance emits it" in shown


def test_a_clean_report_with_no_machine_says_so():
    assert "there was no machine to search" in str(Program.from_source("module m enum E { A }").report)


def test_a_standalone_page_is_ascii_whatever_the_program_holds():
    page = Program.from_source(TURNSTILE.replace("locked", "zamknięte"), name="bramę.poly").report.to_html()
    assert page.isascii()


def test_a_witness_in_which_instances_appear_is_saved_whole():
    witness = Program.from_path(CASES / "compose" / "child-spawned-twice.poly").report.findings[0].witness
    [entry] = saved_view(witness._repr_mimebundle_())["entries"]
    assert states_of(entry["trace"])[-1] == spelt(witness[-1].post)
