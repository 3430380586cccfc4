"""The text and JSON of witnesses of several instances."""

import json
import re

from msgspec.structs import replace

from polynb import Program, Verdict
from polynb.checker.report import Instance
from polynb.views.instances import state_lines, transit_lines
from polynb.views.json_report import _instance
from tests.support.known_answers import ROOT

CASES = ROOT / "tests" / "cases" / "compose"
LONG_WAY_ROUND = """module long machine M {
  state { n : 0..999 = 0 }
  action Up() action Half()
  on Up { if n == 999 { n' = 0 } else { n' = n + 1 } }
  on Half { require n == 500 else reject "not-half"  n' = n }
  liveness never-comes: eventually n < 0 under fair { Up, Half }
}"""


def case(name):
    return Program.from_path(CASES / f"{name}.poly").report


def test_a_row_names_the_instance_what_changed_and_what_it_sent():
    witness = case("message-race").findings[0].witness
    assert str(witness).splitlines()[1:] == [
        "  initially aisle {held: false}",
        "            booking {stage: Browsing, seat: aisle}",
        "  input Pick@booking                  stage: Browsing -> Holding; sends Hold to aisle",
        "  input Cancel@booking                stage: Holding -> Cancelling; sends Release(booking) to aisle",
        "  deliver Release(booking) -> aisle   sends Released to booking",
        "  deliver Hold -> aisle               held: false -> true",
        "  deliver Released -> booking         stage: Cancelling -> Cancelled",
    ]
    assert [(step.via, step.target) for step in witness[1:3]] == [("input", "booking"), ("deliver", "aisle")]


def test_json_steps_say_who_took_them_and_how():
    [configuration] = json.loads(case("message-race").to_json())["report"]["configurations"]
    step = configuration["diagnostics"][0]["witness"]["trace"][3]
    assert list(step) == ["pre", "action", "data", "post", "target", "via", "result", "message"]
    assert step["message"] == {"to": "aisle", "action": "Hold", "data": {}}
    assert configuration["instance"]["bounds"] == {"transit": 2}


def test_a_count_that_json_readers_would_round_is_a_string():
    instance = Instance(2**53, 0, 0, {}, {})
    assert _instance(instance)["states"] == 2**53
    assert _instance(replace(instance, states=2**53 + 1))["states"] == "9007199254740993"


def test_like_members_share_a_line_and_like_messages_are_counted():
    message = {"to": "a", "action": "Go", "data": {"n": 1}}
    state = {"a": {}, "o[0]": {"x": 1}, "o[1]": {"x": 0}, "o[2]": {"x": 0}, "(transit)": [message, message]}
    assert state_lines(state) == ["a {}", "o[0] {x: 1}", "o[1..2] {x: 0}"]
    assert transit_lines(state) == ["2 x Go(1) -> a"]


def test_what_is_left_in_transit_and_a_cascade_are_shown():
    assert "left in transit: " in str(case("transit-bound"))
    assert re.search(r"\n      parent: \w+ -> \w+\n", str(case("cascade-nine-deep")))


def test_a_ruled_out_finding_is_listed_and_not_counted():
    report = case("never-ruled-out")
    assert (report.verdict, report.findings) == (Verdict.CLEAN, ())
    assert "ruled out: PL3002" in str(report)
    assert any("ruledOut" in machine for machine in json.loads(report.to_json())["report"]["machines"])


def test_a_long_witness_loses_its_middle_but_not_the_steps_that_fairness_cites():
    witness = Program.from_source(LONG_WAY_ROUND).report.findings[0].witness
    text = str(witness)
    rows = re.findall(r"^ +(\d+)\. ", text, re.MULTILINE)
    hidden = sum(map(int, re.findall(r"\.\.\. (\d+) steps? not shown", text)))
    cited = re.findall(r"step (\d+)$", text, re.MULTILINE)
    assert len(rows) <= 303 < len(witness) == len(rows) + hidden
    assert len(cited) == 2
    assert set(cited) <= set(rows)
