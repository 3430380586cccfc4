"""The saved form and the graphs of several instances."""

import base64
import json
import re
from xml.etree import ElementTree

import pytest

from polynb import Program
from tests.support.known_answers import ROOT
from tests.support.views import HOSTILE_CONFIGURATION, RELAY, saved_view

CASES = ROOT / "tests" / "cases"


def program(name):
    return Program.from_path(CASES / f"{name}.poly")


def forms_of(shown):
    bundle = shown._repr_mimebundle_()
    return bundle[0] if isinstance(bundle, tuple) else bundle


def trace_of(program):
    return next(e["trace"] for e in saved_view(forms_of(program.report))["entries"] if "lifelines" in e["trace"])


def flights(trace):
    return [(each.get("call"), each["to"], each["sent"], each.get("taken")) for each in trace["messages"]]


def test_each_message_goes_from_the_step_that_sent_it_to_the_step_that_took_it():
    trace = trace_of(program("compose/message-race"))
    assert flights(trace) == [
        ("Hold", "aisle", 1, 4),
        ("Release(booking)", "aisle", 2, 3),
        ("Released", "booking", 3, 5),
    ]
    assert trace["lifelines"] == [
        {"address": "aisle", "machine": "Seat"},
        {"address": "booking", "machine": "Booking", "ended": 5},
    ]


def test_a_gate_takes_a_message_and_sends_another():
    assert flights(trace_of(program("compose/escalation-times-out"))) == [
        ("Open", "vault", 1, 2),
        ("Open", "vault", 2, 3),
        ("SendDenied(vault, Open, escalation-timeout)", "client", 3, 4),
    ]


def test_a_timer_runs_from_its_arming_to_its_firing():
    trace = trace_of(Program.from_source(RELAY))
    timers = [each for each in trace["messages"] if each.get("kind") == "timer"]
    assert timers
    for timer in timers:
        armed, fired = (trace["moves"][trace["steps"][timer[end] - 1]["move"]] for end in ("sent", "taken"))
        assert (armed["effects"], armed["target"]) == (["arms again"], timer["to"])
        assert (fired["via"], fired["target"]) == ("timer", timer["to"])


def test_a_conversation_begins_where_it_is_spawned_and_the_output_is_small():
    talking = program("channels/reply-refused")
    assert trace_of(talking)["lifelines"][1] == {"address": "app/chat", "machine": "Conversation", "born": 1}
    assert len(json.dumps(forms_of(talking.report))) < 100_000
    assert talking.graph("chat.Conversation").state_count == 342
    assert "folded by app/chat.window" in str(talking.graph("chat", by="app/chat.window"))


def test_the_static_form_has_a_diagram_in_which_strings_stay_text():
    page = forms_of(Program.from_source(HOSTILE_CONFIGURATION).report.findings[0].witness)["text/html"]
    [encoded] = re.findall(r'base64,([^"]*)', page)
    drawing = ElementTree.fromstring(base64.b64decode(encoded))
    assert {each.tag.partition("}")[2] for each in drawing.iter()} == {"svg", "marker", "path", "rect", "text"}
    assert '✗ Hear("<script>' in "".join(drawing.itertext())
    assert "<script>" not in page
    assert "deliver Hear(&quot;&lt;script&gt;" in page


@pytest.mark.parametrize("by", ["stock", "order[0].stage", ["stock.free", "order[1]"]])
def test_a_fold_by_instances_has_the_groups_of_the_whole_graph(by):
    shop, names = program("compose/copies-3"), [by] if isinstance(by, str) else by

    def key(state):
        parts = (name.partition(".") for name in names)
        return json.dumps([state[address][field] if field else state[address] for address, _, field in parts])

    keys = [key(state) for _, state in shop.graph("shop").to_networkx().nodes(data="state")]
    groups = [node for _, node in shop.graph("shop", by=by).to_networkx().nodes(data=True)]
    assert {json.dumps(list(node["state"].values())): node["states"] for node in groups} == {
        each: keys.count(each) for each in set(keys)
    }


def test_a_large_configuration_is_folded_by_the_instance_that_is_no_copy():
    shop = program("compose/copies-3")
    assert str(shop.graph()).startswith("shop: showing 1,168 of 1,168 states; folded by stock.free into 3 groups")
    assert "Reserve@stock" in shop.graph().to_dot()
    assert "@order" not in shop.graph().to_dot()
    with pytest.raises(ValueError, match=r"by must be one of stock, order\[0\].*not 'order\[3\]'"):
        shop.graph("shop", by="order[3]")


def test_under_symmetry_every_picture_says_that_it_counts_arrangements():
    shop = program("compose/copies-3")
    shop.check(symmetry=True)
    graph = shop.graph("shop")
    assert graph.state_count < 1168
    assert "may lack values" in str(shop.graph("shop", by="order[0].stage"))
    for caption in (graph, graph.explore(), graph.to_dot(whole=True)):
        assert f"{graph.state_count} arrangements" in str(caption)


def test_instances_that_are_spawned_on_the_way_can_be_drawn_and_exported():
    graph = program("compose/detached-child").graph()
    assert len(graph.to_dataframe()) == graph.state_count == 49
    assert str(graph.explore()).endswith("showing 49 of 49 states")
    assert ElementTree.fromstring(graph.to_svg()).tag.endswith("svg")


def test_a_handler_in_another_module_is_saved_with_that_module(tmp_path):
    machines, _, configuration = RELAY.partition("configuration")
    (tmp_path / "relay.poly").write_text(machines)
    qualified = re.sub(r": (Desk|Client)", r": relay.\1", configuration)
    (tmp_path / "main.poly").write_text(f"module main use relay configuration{qualified}")
    view = saved_view(forms_of(Program.from_path(tmp_path / "main.poly").report))
    trace = next(entry["trace"] for entry in view["entries"] if "lifelines" in entry["trace"])
    move = trace["moves"][0]
    [source] = [each for each in view["sources"] if each["name"] == move["file"]]
    assert "on Start" in source["lines"][move["handler"][0] - 1][2]
    assert all("on Start" in each["text"] for each in trace["refusals"])
