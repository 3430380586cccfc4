"""Routed and priced decisions in the simulator."""

import pytest

from polynb import Program
from polynb.adapters.providers.recorded import Recorded
from tests.models.desk import ANSWERED, FAILED, files_of, reply, text_of
from tests.support.stores import sqlite_only

pytestmark = sqlite_only("the simulator keeps its store in memory")


def program_of(folder, text):
    for name, content in (files_of() | {"desk.poly": text}).items():
        (folder / name).write_text(content)
    return Program.from_path(folder / "desk.poly")


@pytest.fixture
def sim(tmp_path):
    sim = program_of(tmp_path, text_of("cap USD 0.023 per run", when="conf < 0.8 or failed")).simulate("Ticket")
    sim.act("ticket", "Open", {"text": "a ticket"})
    return sim


def test_each_tier_is_answered_by_hand_until_the_budget_runs_out(sim):
    sim.answer("sort", "Spam", conf=799)
    assert sim.state("ticket")["end"] == 0
    sim.answer("sort", "Question")
    assert (sim.state("ticket"), sim.cost().spent) == ({"topic": "Question", "end": ANSWERED}, {"USD": 22_000})
    sim.act("ticket", "Open", {"text": "another"})
    assert (sim.state("ticket")["end"], sim.pending()) == (FAILED, [])


def test_a_provider_is_called_once_and_not_by_a_fork(sim):
    sim.provide("small", small := Recorded([reply(sure=0.6)]))
    sim.provide("large", large := Recorded([reply("Question")]))
    assert sim.run_until_idle() == []
    assert sim.fork().state("ticket") == sim.state("ticket") == {"topic": "Question", "end": ANSWERED}
    assert (len(small.questions), len(large.questions)) == (1, 1)


@pytest.mark.parametrize("end", [ANSWERED, FAILED])
def test_a_witness_plays_through_a_route(tmp_path, end):
    text = text_of(when="conf < 0.8 or failed").replace("end: 0..2 = 0", "end: 0..2 = 0  asked: bool = false")
    text = text.replace("{ decide sort(text) }", f"{{ asked' = true  decide sort(text) }}\ninvariant no: end != {end}")
    for handler in ("on Unsorted {", "on Sorted(t, conf, margin) {"):
        text = text.replace(handler, f'{handler} require asked else reject "unasked"\n')
    program = program_of(tmp_path, text)
    [finding] = (each for each in program.check().findings if each.code == "PL3001")
    sim = finding.witness.simulate()
    assert sim.state("ticket")["end"] == end
    if end == FAILED:
        assert [each.body["route"]["then"] for each in sim.timeline() if each.kind == "decision"] == [
            "next",
            "exhausted",
        ]
