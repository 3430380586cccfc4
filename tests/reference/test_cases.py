"""The answers in the headers of the known-answer programs, as far as machines alone give them."""

import json

import pytest

from tests.reference.programs import machines, replay
from tests.support.known_answers import CASES, read_header

# A static rule or the flow search gives these.
FROM_ELSEWHERE = {"PL1301", "PL6831", "PL6832", "PL6838"}
SEARCHED = [
    path
    for path in sorted(CASES.rglob("*.poly"))
    if read_header(path).verdict != "REFUSED" and not read_header(path).options
]
ALONE = [
    path
    for path in SEARCHED
    if path.parent.name not in ("compose", "channels", "flow", "policies")
    and machines(path.read_text(encoding="utf-8"))
]


def trace(inputs):
    def text(value):
        return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))

    steps = [(action, [*data.values(), *(claims or {}).values()]) for action, data, claims in inputs]
    return " ".join(f"{action}({','.join(map(text, values))})" for action, values in steps)


@pytest.mark.parametrize("path", [path for path in SEARCHED if read_header(path).states], ids=lambda path: path.stem)
def test_each_machine_has_its_known_number_of_states(path):
    known = read_header(path).states
    found = {name: machine.check().states for name, machine in machines(path.read_text(encoding="utf-8")).items()}
    if "" in known:
        assert next(iter(found.values())) == known[""]
    else:
        assert found == {name: known[name] for name in found}


@pytest.mark.parametrize("path", ALONE, ids=lambda path: path.stem)
def test_findings_are_the_known_ones_and_replay(path):
    header = read_header(path)
    checked = [(machine, machine.check()) for machine in machines(path.read_text(encoding="utf-8")).values()]
    found = [finding for _, summary in checked for finding in summary.findings if finding.code]
    vacuous = [name for _, summary in checked for name in summary.vacuous]

    assert {finding.code for finding in found} == set(header.codes) - FROM_ELSEWHERE
    assert bool(vacuous) == (header.verdict == "INCONCLUSIVE" and not header.codes)
    assert not any(replay(machine, finding) for machine, summary in checked for finding in summary.findings)

    notes = {"transitions": str(checked[0][1].transitions), "vacuous": " ".join(vacuous)}
    if found and (first := found[0]).inputs is not None:
        assert header.witness in (None, len(first.inputs))
        notes |= {"trace": trace(first.inputs), "cycle": str(first.cycle), "environment": first.environment}
    assert {name: notes.get(name) for name in header.notes} == header.notes
