"""Each program under tests/cases gives the answer that its header states."""

import io
import json
from contextlib import redirect_stdout

import pytest

from polynb.cli import main
from tests.support.command import poly
from tests.support.known_answers import CASES, read_header

ANSWERED = sorted(CASES.rglob("*.poly"))


def case_name(path):
    return path.relative_to(CASES).with_suffix("").as_posix()


def check(path):
    # In this process, since starting another takes longer than most of these checks.
    with redirect_stdout(io.StringIO()) as output:
        exit_code = main(["check", str(path), "--json", *read_header(path).options])
    top = json.loads(output.getvalue())
    assert top["exit"] == exit_code
    return top, top["report"]


def searches(file):
    return file["machines"] + file.get("configurations", [])


def name_of(search):
    return search.get("machine") or search["configuration"]


def diagnostics(file):
    owners = [file, *searches(file)]
    return [entry for owner in owners for entry in owner["diagnostics"] if entry["severity"] != "warning"]


def state_counts(file):
    counts = {name_of(search): search["instance"]["states"] for search in searches(file) if "instance" in search}
    return counts | {"": next(iter(counts.values()), None)}


def findings(file):
    """Each as its search, its code, its subject if it has one, and its witness's length."""
    for search in searches(file):
        for entry in search["diagnostics"]:
            if entry["severity"] != "warning":
                words = [name_of(search), entry["code"], entry.get("property"), str(entry["witness"]["length"])]
                yield " ".join(filter(None, words))


def call(step):
    values = [*step["data"].values(), *(step.get("claims") or {}).values()]
    words = [value if isinstance(value, str) else json.dumps(value, separators=(",", ":")) for value in values]
    return f"{step['action']}({','.join(words)})"


@pytest.mark.parametrize("path", ANSWERED, ids=case_name)
def test_case_gives_its_stated_answer(path):
    header = read_header(path)
    top, file = check(path)
    found = diagnostics(file)
    assert (top["verdict"], top["exit"]) == (header.verdict, header.exit_code)
    assert sorted({entry["code"] for entry in found}) == header.codes
    assert {name: state_counts(file).get(name) for name in header.states} == header.states

    witness = next((entry["witness"] for entry in found if entry["severity"] == "finding" and "witness" in entry), {})
    if header.witness is not None:
        assert witness["length"] == len(witness["trace"]) == header.witness
        assert (witness.get("environment") == "unconstrained") == ("environment" in header.notes)
    # A count with no name is the first configuration's, or else the first machine's.
    counted = next(iter(file.get("configurations") or file["machines"]), None)
    observed = {
        "transitions": lambda: str(counted["instance"]["transitions"]),
        "arrangements": lambda: str(counted["instance"]["arrangements"]),
        "flow states": lambda: str(counted["flow"]["states"]),
        "assumes": lambda: "; ".join(clause.removeprefix("assumes ") for clause in counted["assumptions"]),
        "findings": lambda: "; ".join(findings(file)),
        "ruled out": lambda: " ".join(e["property"] for search in searches(file) for e in search.get("ruledOut", [])),
        "trace": lambda: " ".join(map(call, witness["trace"])),
        "cycle": lambda: str(witness["cycle"]),
        "environment": lambda: witness["environment"],
        "vacuous": lambda: " ".join(entry["property"] for entry in file["vacuous"]),
    }
    assert {name: observed[name]() for name in header.notes} == header.notes


def test_only_the_first_twenty_deadlocks_are_listed():
    _, file = check(CASES / "corners" / "many-deadlocks.poly")
    traces = [entry["witness"]["trace"] for entry in diagnostics(file) if "witness" in entry]
    assert [call(step) for [step] in traces] == [f"Draw({ticket})" for ticket in range(1, 21)]


def test_lasso_behind_an_unasked_outcome_is_shown_as_a_warning():
    run = poly("check", CASES / "corners" / "awaited-outcome-was-never-asked.poly")
    *body, verdict = run.stdout.splitlines()
    assert "finishes" in "\n".join(body)
    assert "Start()" in "\n".join(body)
    assert verdict.startswith("verdict: CLEAN")
    assert "assumes" in verdict
