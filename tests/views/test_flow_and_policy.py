"""Flow searches and policy tables, in each form of a report."""

import json

import pytest

from polynb import Program
from tests.support.clinic import LAX, LEAKING, SEALED, SORTING, STRICT, TRAPPED
from tests.support.turnstile import TURNSTILE
from tests.support.views import saved_view


def program(text):
    return Program.from_source(text)


def finding(report, code):
    return next(each for each in report.findings if each.code == code)


def forms_of(shown):
    return shown._repr_mimebundle_()


def json_of(text):
    return json.loads(program(text).report.to_json())["report"]


@pytest.mark.parametrize(
    "text", [LEAKING, SORTING, SEALED + LAX, SEALED + TRAPPED], ids=["leak", "bits", "lax", "tracker"]
)
def test_the_text_forms(text, snapshot):
    checked = program(text)
    charts = [checked.flow(), *([checked.policy()] if "policy " in text else [])]
    assert "\n\n".join(map(str, [checked.report, *charts])) == snapshot


def test_json_gives_classes_bits_and_counts():
    flow = json_of(SORTING)["machines"][0]["flow"]
    about = {"machine": "sorting.Clerk", "class": "board"}
    assert flow["declassifies"] == [{**about, "decision": "tone", "answers": 3, "bits": 1.58}]
    assert flow["countsRead"] == [{**about, "effect": "look", "values": 4, "bits": 2}]
    reached = next(each for each in flow["reaches"] if "decision" in each)
    assert [step["action"] for step in reached["witness"]["trace"]] == ["Start", "Found", "Ask"]
    assert {"in": "post", "path": ["kept"], "class": "board", "owners": []} in reached["witness"]["trace"][1]["taints"]


def test_json_gives_a_policy_and_its_proposals():
    file = json_of(SEALED + LAX)
    [policy] = file["policies"]
    assert (policy["gated"], policy["unenforced"]) == (["letter.mail"], ["letters.be-kind"])
    assert policy["tally"]["escalate"] == 4
    witness = next(each["witness"] for each in file["diagnostics"] if each["code"] == "PL6503")
    assert (witness["of"], witness["trace"][-1]["action"]) == ("proposals", "letter.mail")


def test_a_program_with_no_source_or_policy_gains_nothing():
    plain = program(TURNSTILE)
    assert "policies" not in json_of(TURNSTILE)
    assert "flow" not in json_of(TURNSTILE)["machines"][0]
    assert not {"flow", "policies"} & saved_view(forms_of(plain.report)).keys()
    with pytest.raises(ValueError, match="no source, effect or decision"):
        plain.flow()
    with pytest.raises(ValueError, match="no policy"):
        plain.policy()


def test_misuse_is_named():
    with pytest.raises(ValueError, match="results_letter"):
        program(SEALED + STRICT).policy("letter")
    for chart in (Program.flow, Program.policy):
        with pytest.raises(ValueError, match="refused"):
            chart(program(SEALED + STRICT + "}"))


def test_a_route_that_nothing_tainted_takes_is_dashed():
    never_kept = SORTING.replace("phase' = 2  kept' = rows", "phase' = 2  if phase == 0 { kept' = rows }")
    assert "-> decision tone  [board]" in str(program(SORTING).flow())
    assert "-> decision tone  [nothing tainted]" in str(program(never_kept).flow())


def test_an_unfinished_search_clears_no_route():
    cut = program(SORTING)
    cut.check(max_states=2)
    assert "the flow search did not finish" in str(cut.flow())
    assert "nothing tainted" not in str(cut.flow())


def test_a_large_flow_keeps_its_leak_and_says_what_it_leaves_out():
    spare = "".join(f'source s{n}: records {{ adapter "postgres" audience public }}\n' for n in range(60))
    text = str(program(LEAKING.replace("source results", f"{spare}source results")).flow())
    assert text.startswith("Flow: showing 40 of 65 places")
    assert "path of PL6831 mail: source results (step 1), effect fetch (step 1), decision word (step 2)" in text


def test_a_large_table_says_what_it_leaves_out():
    flags = [f"f{n}" for n in range(9)]
    rules = "".join(
        f'obligation {flag} "" rule {{ when effect.kind == "go" require machine("wide.M").{flag} else warn }}\n'
        for flag in flags
    )
    wide = program(f"""module wide
service machine M {{
  state {{ n : 0..1 = 0  {" ".join(f"{flag} : bool = false" for flag in flags)} }}
  action Go() on Go {{ n' = 1 - n  emit go() }}
  effect go() {{ labels {{ write:store }} }}
}}
policy many {{ scope "wide" {rules} }}""")
    forms = forms_of(wide.policy())
    [table] = saved_view(forms)["policies"]
    assert sum(row.get("count", 1) for row in table["rows"]) < sum(count for _, count in table["tally"]) == 512
    assert " of 512 rows" in forms["text/plain"]
    assert " of 512 rows" in forms["text/html"]
    assert len(json.dumps(forms_of(wide.report))) < 100_000


def test_outputs_repeat_and_keep_users_text_as_text():
    first, second = (forms_of(program(LEAKING + TRAPPED).report) for _ in range(2))
    assert first == second
    assert len(json.dumps(first)) < 100_000
    assert "&lt;script&gt;" in first["text/html"]
    assert "<script>" not in first["text/html"]


def test_the_witness_of_a_policy_exports():
    witness = finding(program(SEALED + TRAPPED).report, "PL6501").witness
    assert list(witness.to_dataframe()["letters.once"]) == ["Fresh", "Sent"]
    assert [state["letters.once"] for state in witness.to_itf()["states"]] == ["Fresh", "Sent"]


@pytest.mark.parametrize(
    ("before", "after", "limit", "statuses"),
    [
        (LEAKING, SEALED, None, {"PL6831": "fixed"}),
        (LEAKING, LEAKING, 14, {"PL6831": "unconfirmed"}),
        (SEALED + LAX, SEALED + STRICT, None, {"PL6503": "fixed", "PL7001": "fixed"}),
        (SEALED + LAX, SEALED + LAX[: LAX.index("  never")] + "}", None, {"PL6503": "removed", "PL7001": "remains"}),
        (SEALED + LAX, SEALED, None, {"PL6503": "removed", "PL7001": "removed"}),
    ],
    ids=["sealed", "flow-cut", "tightened", "claim-deleted", "policy-deleted"],
)
def test_comparing_calls_fixed_only_what_was_looked_for(before, after, limit, statuses):
    changes = program(after).check(max_states=limit).compare(program(before).report).changes
    assert {change.finding.code: change.status for change in changes} == statuses
