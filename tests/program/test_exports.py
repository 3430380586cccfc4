"""Witnesses and graphs, read back by the libraries that they are exported for."""

import json
import sys
from xml.etree import ElementTree

import itf_py
import networkx
import pytest

from polynb import Program
from polynb.views.layout import lay_out
from tests.support.turnstile import QUEUE, TURNSTILE, counters

SHAPES = """\
module shapes
enum Side { Left, Right }
type Hook = Empty | Coat { owner: Principal, hours: 0..2 }
type Point = { x: 0..1, y: bool }
machine Shapes {
  state {
    side  : Side = Left
    hooks : map<0..1, Hook> = [Empty, Empty]
    score : map<Side, 0..1> = { Left: 0, Right: 1 }
    at    : Point = { x: 0, y: false }
    who   : Principal = none
    big   : 0..9007199254740991 = 0
    rows  : Items = none
  }
  action Go(p: Principal, found: Items)
  on Go(p, found) {
    require side is Left && p != none && found.count == 1 else reject "gone"
    side' = Right
    hooks' = hooks with [1] = Coat { owner: p, hours: 2 }
    at' = { x: 1, y: true }
    who' = p
    big' = 9007199254740991
    rows' = found
  }
  invariant stays: side is Left
}
"""
CLASHES = """\
module clashes
type Pair = { tag: bool, value: 0..1 }
type Letter = { from: 0..1, _to: 0..1 }
type Maybe = None | Some { class: 0..1 }
machine Clashes {
  state {
    data   : 0..1 = 0
    step   : 0..1 = 1
    result : Pair = { tag: true, value: 1 }
    vars   : Letter = { from: 0, _to: 1 }
    node   : Maybe = None
    label  : bool = true
    initial : bool = false
  }
  action Go(source: 1..1)
  on Go(source) { require data == 0 else reject "gone"  data' = source  node' = Some { class: 1 } }
}
"""
LASSO = """\
module lasso
machine Lasso {
  state { n : 0..3 = 0 }
  action Next()
  on Next { if n == 2 { n' = 1 } else { n' = (n + 1) % 4 } }
  liveness ends: eventually n == 3 under fair { Next }
}
"""
HOSTILE = ["<script>alert(1)</script>", "\"'", '<a href="x">', "\\N\\", '"]; a -> b [URL="x', "<<b>x</b>>", "&amp;"]


def witness_of(text):
    report = Program.from_source(text).check()
    assert report.findings, str(report)
    return report.findings[0].witness


def read_back(witness):
    return itf_py.trace_from_json(json.loads(json.dumps(witness.to_itf())))


def speaking(text):
    literal = json.dumps(text)
    return f"""module hostile
    machine Hostile {{
      state {{ said : string check {{ "", {literal} }} = "" }}
      action Say(words: string check {{ {literal} }})
      on Say(words) {{ require said == "" else reject {literal}  said' = words }}
      reject property quiet: !rejected({literal})
    }}"""


def test_itf_keeps_every_kind_of_value():
    trace = read_back(witness_of(SHAPES))
    first, last = (state.values for state in trace.states)
    assert trace.vars == list(last) == ["side", "hooks", "score", "at", "who", "big", "rows"]
    assert (last["side"], last["score"], last["who"]) == ("Right", {"Left": 0, "Right": 1}, "p1")
    assert [(key, type(hook).__name__, hook._asdict()) for key, hook in last["hooks"].items()] == [
        (0, "Empty", {}),
        (1, "Coat", {"owner": "p1", "hours": 2}),
    ]
    assert (last["at"].x, last["at"].y, last["rows"].count, last["big"]) == (1, True, 1, 2**53 - 1)
    assert type(first["who"]).__name__ == type(first["rows"]).__name__ == "none"
    assert (trace.states[1].meta["action"], trace.states[1].meta["data"]["p"], trace.loop) == ("Go", "p1", None)
    assert witness_of(SHAPES).to_itf()["states"][1]["big"] == {"#bigint": "9007199254740991"}


def test_a_lasso_ends_in_the_state_where_its_loop_starts():
    witness = witness_of(LASSO)
    trace = read_back(witness)
    assert [state.values["n"] for state in trace.states] == [0, 1, 2, 1]
    assert trace.loop == 1
    assert list(witness.to_dataframe()["in_cycle"]) == [False, False, True, True]


def test_names_that_itf_would_misread_become_map_keys():
    first, last = (state.values for state in read_back(witness_of(CLASHES)).states)
    assert (last["result"], last["vars"]) == ({"tag": True, "value": 1}, {"from": 0, "_to": 1})
    assert (first["node"], last["node"]) == ({"$": "None"}, {"$": "Some", "class": 1})


def test_a_witness_has_a_row_for_each_state():
    frame = witness_of(TURNSTILE).to_dataframe()
    assert frame.index.name == "step"
    assert frame[["action", "mode", "coins"]].values.tolist() == [
        [None, "Locked", 0],
        *(["Coin", "Unlocked", coins] for coins in (1, 2, 3)),
        ["Push", "Locked", 3],
    ]
    assert frame["coins"].dtype == "int64"


def test_a_witness_of_no_steps_has_its_initial_state():
    witness = witness_of(counters(1, extra="invariant no: a == 1"))
    assert witness.to_dataframe()[["a", "b"]].values.tolist() == [[0, 0]]
    assert [state.values for state in read_back(witness).states] == [{"a": 0, "b": 0}]


def test_a_frame_keeps_none_and_large_integers_and_shares_nothing():
    witness = witness_of(SHAPES)
    frame = witness.to_dataframe()
    assert (list(frame["who"]), list(frame["big"])) == ([None, "p1"], [0, 2**53 - 1])
    frame["score"][0].clear()
    assert frame["score"][1] == witness[0].pre["score"] == {"Left": 0, "Right": 1}


def test_a_field_named_like_a_column_keeps_both():
    row = witness_of(CLASHES).to_dataframe().reset_index().iloc[1]
    assert (row["data"], row["state.data"], row["step"], row["state.step"]) == ({"source": 1}, 1, 1, 1)
    assert (row["result"], row["state.result"]) == ("accepted", {"tag": True, "value": 1})
    graph = Program.from_source(CLASHES).graph()
    first = graph.to_dataframe().reset_index().iloc[0]
    assert (first["node"], first["state.node"], first["initial"], first["state.initial"]) == (0, "None", True, False)
    assert graph.to_networkx().nodes[0]["state"]["label"] is True


def test_a_witness_of_several_instances_names_each_target():
    witness = witness_of(QUEUE)
    last = read_back(witness).states[-1]
    assert (last.values["till"].served, last.values["guest[1]"].asked, last.meta["target"]) == (2, True, "till")
    row = witness.to_dataframe().iloc[-1]
    assert (row["target"], row["via"], row["till"]) == ("till", "deliver", {"served": 2})


def test_networkx_finds_the_witness_again():
    graph = Program.from_source(TURNSTILE).graph().to_networkx()
    assert (len(graph), graph.size(), graph.graph) == (7, 8, {"name": "Gate", "complete": True, "cut_steps": 0})
    [stuck] = (node for node, deadlocked in graph.nodes(data="deadlocked") if deadlocked)
    path = networkx.shortest_path(graph, 0, stuck)
    assert [graph.edges[*pair, 0]["action"] for pair in networkx.utils.pairwise(path)] == ["Coin"] * 3 + ["Push"]
    assert graph.nodes[stuck]["state"] == {"mode": "Locked", "coins": 3}


def test_data_exports_hold_what_the_picture_leaves_out():
    graph = Program.from_source(counters(59)).graph(by=None)
    assert (len(graph.to_networkx()), graph.to_networkx().size(), len(graph.to_dataframe())) == (3600, 7200, 3600)
    assert graph.to_dot(whole=True).count(" -> ") == 7200
    assert graph.shown_count < graph.state_count == 3600
    assert all(f"{graph.shown_count:,} of 3,600 states" in picture for picture in (graph.to_dot(), graph.to_svg()))


def test_a_folded_graph_exports_every_group():
    graph = Program.from_source(counters(59)).graph(by="a")
    assert list(graph.to_dataframe()["states"]) == [60] * 60
    assert graph.to_networkx().size() == 120


@pytest.mark.parametrize("export", ["to_networkx", "to_dataframe"])
def test_past_the_limit_there_is_a_message_and_no_export(export):
    program = Program.from_source(counters(9))
    with pytest.raises(ValueError, match=r"has 100 states with 2 inputs each.* at most 199 .*max_transitions=200"):
        getattr(program.graph(), export)(max_transitions=199)
    with pytest.raises(ValueError, match="has 10 groups"):
        getattr(program.graph(by="a"), export)(max_transitions=19)
    with pytest.raises(ValueError, match="max_transitions must be a whole number above zero, not 0"):
        getattr(program.graph(), export)(max_transitions=0)
    assert len(getattr(program.graph(), export)(max_transitions=200)) == 100


def test_an_unfinished_search_shows_in_each_export():
    program = Program.from_source(counters(9))
    program.check(max_states=10)
    graph = program.graph()
    assert graph.complete is graph.to_networkx().graph["complete"] is graph.to_dataframe().attrs["complete"] is False
    assert graph.to_networkx().graph["cut_steps"] > 0
    assert "found before the search stopped; left out" in graph.to_dot(whole=True)


@pytest.mark.parametrize("text", HOSTILE)
def test_users_text_stays_text(text):
    witness, graph = witness_of(speaking(text)), Program.from_source(speaking(text)).graph()
    last = read_back(witness).states[-1]
    assert last.values["said"] == last.meta["reason"] == text
    frame = witness.to_dataframe()
    assert frame["said"].iloc[-1] == frame["reason"].iloc[-1] == graph.to_networkx().nodes[1]["state"]["said"] == text
    for svg in (graph.to_svg(), lay_out(graph.to_dot(whole=True), "dot", 10)):
        elements = list(ElementTree.fromstring(svg).iter())
        assert not {"a", "script"} & {element.tag.rpartition("}")[2] for element in elements}
        assert any(json.dumps(text) in (element.text or "").replace("\xa0", " ") for element in elements)


@pytest.mark.parametrize(("library", "export"), [("pandas", "to_dataframe"), ("networkx", "to_networkx")])
def test_a_missing_library_names_its_extra(monkeypatch, library, export):
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(ImportError, match=rf'needs {library}.*polynb\[export\].*pip install "\.\[export\]"'):
        getattr(Program.from_source(TURNSTILE).graph(), export)()
