"""From transcripts to a draft: what is found, what is written, and what never is."""

import json
import random

import pytest

import polynb
from polynb import learn
from polynb.compiler import Source, compile_sources
from polynb.syntax import KEYWORDS
from polynb.syntax.formatting import formatted
from tests.support.command import json_report, poly
from tests.support.proposing import lines_of, proposed, transcripts

ROUTINE = ["lint", "test", "ship"]


def numbers(proposal):
    return json.loads(proposal.evidence_path.read_text(encoding="utf-8"))


def written(proposal):
    return proposal.path.read_bytes(), proposal.evidence_path.read_bytes()


def clean_machine(proposal):
    report = polynb.Program.from_path(proposal.path).report
    assert report.verdict == "CLEAN", str(report)
    return compiled_machine(proposal)


def compiled_machine(proposal):
    assert formatted(proposal.source) == proposal.source == proposal.path.read_text(encoding="utf-8")
    compilation = compile_sources([Source("draft", proposal.source)])
    assert not compilation.units[0].diagnostics
    (machine,) = compilation.model.machines.values()
    return machine


def test_the_draft_has_one_effect_for_each_step_and_the_supported_rules(tmp_path):
    proposal = proposed(tmp_path, [ROUTINE] * 6 + [["test", "ship"], ["lint"]])
    assert proposal.path == tmp_path / "out" / "ship_routine.poly"
    assert [(each.kind, each.labels) for each in clean_machine(proposal).effects] == [(s, ("exec",)) for s in ROUTINE]
    assert "\n    class" not in proposal.source
    assert 'path property lint-before-ship: before("lint", "ship") // 6 of 7' in proposal.source
    assert 'path property ship-at-most-once: count("ship") <= 1 // 7 of 7' in proposal.source
    assert (numbers(proposal)["sessions"], numbers(proposal)["support"]) == (8, {"holds": 6, "of": 7})


def test_support_is_a_direct_count_and_decides_what_is_a_property(tmp_path):
    chance = random.Random(7)
    steps = ["a", "b", "c", "ship"]
    sessions = [steps] * 20 + [chance.choices([*steps, "!a", "!b", "x"], k=chance.randrange(1, 12)) for _ in range(45)]
    runs = [[step.lstrip("!") for step in session] for session in sessions]
    proposal, kept = proposed(tmp_path, sessions), []
    rules = numbers(proposal)["rules"]
    assert len(rules) == 4 + 6
    for rule in rules:
        x, y = rule["kind"], rule["prior"]
        if y is None:
            cases, text = [run.count(x) == 1 for run in runs if x in run], f'count("{x}")'
        else:
            cases = [y in run[:place] for run in runs for place, step in enumerate(run) if step == x]
            text = f'before("{y}", "{x}")'
        assert rule["support"] == {"holds": sum(cases), "of": len(cases)}
        kept.append(text in proposal.source)
        assert kept[-1] == (sum(cases) / len(cases) >= 0.6)
    assert set(kept) == {True, False}


@pytest.mark.parametrize(("others", "kept"), [(4, True), (5, False)])
def test_a_support_of_exactly_six_tenths_is_enough(tmp_path, others, kept):
    proposal = proposed(tmp_path, [["lint", "ship"]] * 6 + [["ship"]] * others)
    assert ('before("lint", "ship")' in proposal.source) == kept


def test_a_repeated_step_runs_each_time_and_a_rule_that_the_draft_breaks_is_left_out(tmp_path):
    steps = ["test", "fix", "test", "test", "ship"]
    proposal = proposed(tmp_path, [steps] * 5 + [["test"]] * 10)
    assert numbers(proposal)["steps"] == steps
    assert [each.kind for each in clean_machine(proposal).effects] == ["test", "fix", "ship"]
    assert 'count("test")' not in proposal.source
    assert 'these steps break it: count("test") <= 1 (10 of 15)' in str(proposal)


def test_failed_attempts_and_what_follows_the_last_step_are_no_part_of_the_routine(tmp_path):
    sessions = [ROUTINE] * 3 + [["lint", "!test", "test", "!ship", "ship"], [*ROUTINE, "tidy", "ship"], ["!ship"]]
    found = numbers(proposed(tmp_path, sessions))
    assert (found["steps"], found["support"]) == (ROUTINE, {"holds": 5, "of": 5})


def test_a_tie_goes_to_the_shorter_and_then_by_name_whatever_the_order(tmp_path):
    sessions = [["b", "ship"], ["a", "a", "ship"], ["a", "ship"]] * 5
    one, other = proposed(tmp_path / "1", sessions), proposed(tmp_path / "2", sessions[::-1])
    assert written(one) == written(other)
    assert (numbers(one)["steps"], numbers(one)["tied"]) == (["a", "ship"], 2)
    assert "ties with 2 other ways" in str(one)


def test_interleaved_sessions_over_several_files_read_the_same(tmp_path):
    lines = lines_of([ROUTINE] * 5)
    mixed = lines[0::3] + lines[1::3] + lines[2::3]
    folder = tmp_path / "mixed logs"
    (folder / "deeper").mkdir(parents=True)
    for name, part in {"day-9.jsonl": mixed[:4], "day-10.JSONL": mixed[4:11], "deeper/a.jsonl": mixed[11:]}.items():
        (folder / name).write_text("\n".join(part))
    (folder / "._day-9.jsonl").write_bytes(b"\x00\x05\x16\x07")
    (folder / "README.md").write_text("Not a transcript.")
    proposal = learn.propose("ship", transcripts=folder, out=tmp_path / "mixed")
    assert written(proposal) == written(proposed(tmp_path, [ROUTINE] * 5))


@pytest.mark.parametrize(
    ("start", "end"), [("\ufeff", "\n"), ("", "\r\n"), ("\n", "\n \t\n"), ("\ufeff\r\n", "\r\n\r\n")]
)
def test_a_transcript_reads_the_same_however_it_was_saved(tmp_path, start, end):
    (tmp_path / "one.jsonl").write_bytes((start + end.join(lines_of([ROUTINE] * 5)) + end).encode())
    proposal = learn.propose("ship", transcripts=tmp_path / "one.jsonl", out=tmp_path / "saved")
    assert written(proposal) == written(proposed(tmp_path, [ROUTINE] * 5))


@pytest.mark.parametrize(
    "line",
    [
        b'{"session": "MARKER", "step": ',
        b'{"session": "MARKER", "step": "a"}',
        b'{"session": "a", "step": "a", "ok": "MARKER"}',
        b'{"session": "MARKER", "step": "", "ok": true}',
        b'{"session": "", "step": "a", "ok": true}',
        b'{"session": null, "step": "a", "ok": true}',
        b'{"session": "a", "step": "\\ud800", "ok": true}',
        b'{"session": "a", "step": "caf\xe9", "ok": true}',
        b'{"session": "a", "step": "' + b"a" * 201 + b'", "ok": true}',
        b'["MARKER"]',
    ],
    ids=lambda line: line[:50].decode("latin-1"),
)
def test_a_broken_line_is_named_by_file_and_number(tmp_path, line):
    folder = transcripts(tmp_path, [ROUTINE] * 5)
    (folder / "late.jsonl").write_bytes(lines_of([["a"]])[0].encode() + b"\r\n\r\n" + line + b"\r\n")
    with pytest.raises(polynb.Refusal, match=r"late\.jsonl.*line 3") as refusal:
        learn.propose("ship", transcripts=folder, out=tmp_path / "out")
    assert "MARKER" not in str(refusal.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("sessions", "why"),
    [
        ([ROUTINE] * 4, '"ship" succeeded in 4 of 4 sessions; a routine needs 5'),
        ([ROUTINE * 9], "succeeded in 1 of 1"),
        ([ROUTINE] * 4 + [["ship"]] * 3, "the most common way to it was taken in 4"),
        ([["!ship"]] * 9, "succeeded in 0 of 9"),
        ([["shop"]] * 9, 'no session has the step "ship"; did you mean "shop"?'),
        ([], "no session has a step"),
    ],
)
def test_on_thin_evidence_nothing_is_proposed(tmp_path, sessions, why):
    proposal = proposed(tmp_path, sessions)
    assert not proposal
    assert why in proposal.why
    assert proposal.why in str(proposal)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "steps",
    [
        ['say "hi"', "back\\slash", 'x"\n}\nmachine Evil {', "a // b", "\x00\x1b[2J\u2028\u202e", "../../etc/x"],
        ["run tests", "run-tests", "RunTests", "run_tests_2", "run tests 2", "run tests ok", "run.tests"],
        ["Start", "Fail", "Done", "Failed", "Ready", "stage", "Stage", "none", "self", "True", "pre", "count", "_"],
        ["café", "cafe", "検査", "出荷", "🚀", " ", "1", "2 b", "$claims", "x" * 200, "/"],
        ["decision.go", "step.decision.go", "outcome.\n", "channel.c.send", "source.s.retrieve", "emit", "runtime"],
    ],
)
def test_any_name_stays_text(tmp_path, steps):
    proposal = proposed(tmp_path, [steps] * 5, step=steps[-1])
    kinds = [each.kind for each in compiled_machine(proposal).effects]
    assert kinds == numbers(proposal)["steps"]
    assert len(set(kinds)) == len(steps)
    assert all(kind.replace("step.", "") == step.replace("step.", "") for kind, step in zip(kinds, steps, strict=True))
    assert {path for path in (tmp_path / "out").rglob("*") if path.is_file()} == {proposal.path, proposal.evidence_path}
    assert proposal.path.stem.isidentifier()
    assert (proposal.source + str(proposal)).replace("\n", "").isprintable()


def test_every_keyword_can_be_a_step(tmp_path):
    words = sorted(KEYWORDS)
    for at in range(0, len(words), 6):
        steps = words[at : at + 6]
        source = proposed(tmp_path / str(at), [steps * 2 + ["ship"]] * 5).source
        assert not compile_sources([Source("draft", source)]).units[0].diagnostics, source


@pytest.mark.parametrize("taken", ["ship_routine.poly", "proposals/ship_routine.json", "proposals"])
def test_nothing_is_overwritten_and_half_a_proposal_is_never_left(tmp_path, taken):
    mine = tmp_path / "out" / taken
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(polynb.Refusal, match="exists"):
        proposed(tmp_path, [ROUTINE] * 5)
    assert [path for path in (tmp_path / "out").rglob("*") if path.is_file()] == [mine]
    assert mine.read_text() == "mine"


@pytest.mark.parametrize(
    ("steps", "message"),
    [(["a"] * 100, "101 steps"), (list(map(str, range(30))), "31 kinds"), (["curl ghp_" + "a" * 36], "GitHub token")],
)
def test_a_routine_that_is_too_long_or_holds_a_secret_is_refused(tmp_path, steps, message):
    with pytest.raises(polynb.Refusal, match=message):
        proposed(tmp_path, [[*steps, "ship"]] * 5)
    assert not (tmp_path / "out").exists()


def test_misuse_and_missing_transcripts(tmp_path):
    for sources in ({}, {"transcripts": tmp_path, "runs": tmp_path}):
        with pytest.raises(TypeError, match="one of"):
            learn.propose("ship", out=tmp_path, **sources)
    with pytest.raises(polynb.Refusal, match=r"no \.jsonl file"):
        learn.propose("ship", transcripts=tmp_path, out=tmp_path)
    with pytest.raises(polynb.Refusal, match="absent"):
        learn.propose("ship", transcripts=tmp_path / "absent", out=tmp_path)


def test_the_command_lets_no_prompt_argument_path_or_session_out(tmp_path):
    (folder := tmp_path / "MARKER-folder").mkdir()
    extras = {"ok": True, "prompt": "MARKER", "args": {"path": "/MARKER"}}
    steps = [*ROUTINE, "MARKER-afterwards"]
    lines = [json.dumps({"session": f"MARKER-{n}", "step": step} | extras) for n in range(5) for step in steps]
    (folder / "MARKER.jsonl").write_text("\n".join(lines))
    run = poly("propose", "--step", "ship", "--transcripts", folder, "--out", "out", "--json", cwd=tmp_path)
    report = json_report(run)
    assert (run.returncode, report["file"], report["evidence"]["steps"]) == (0, "out/ship_routine.poly", ROUTINE)
    files = [(tmp_path / report[name]).read_text() for name in ("file", "evidenceFile")]
    assert "marker" not in "".join([run.stdout, run.stderr, *files]).lower()
    run = poly("propose", "--step", "ship", "--transcripts", folder, "--out", "drafts", cwd=tmp_path)
    assert "wrote drafts/ship_routine.poly\n" in run.stdout
