"""The harness's tasks, accounting and paired runner."""

import pytest
from scipy.stats import binomtest

from examples.harness.__main__ import main
from examples.harness.accounting import Billed, Prices, reconcile
from examples.harness.exercises import TASKS, read_exercise, read_exercises
from examples.harness.interfaces import ALL_OFF, Call, Edit, Finish, Fired, Outcome, Usage
from examples.harness.paired import Pair, Trial, accounts, sign_test, verdicts
from examples.harness.sandbox import find_sandbox
from tests.support.system import require_program

PRICES = {"act": Prices("m", {"input": 3_000_000, "output": 15_000_000, "cacheRead": 300_000})}


def trial(stages_finished=2, cost=0, lines=()):
    return Trial(Outcome("t", ALL_OFF, stages_finished, 2, None, Fired(), [Call("act", None, cost)], {}), lines)


@pytest.mark.parametrize("exercise", read_exercises(), ids=lambda exercise: exercise.task.name)
def test_each_check_fails_until_its_stage_is_done_whatever_the_test_files_hold(exercise, tmp_path):
    require_program("bwrap")
    sandbox, script = find_sandbox(["bwrap"]), iter(exercise.script)
    for name, text in exercise.task.files.items():
        (tmp_path / name).write_text("" if name.startswith("test_") else text)
    for stage in exercise.task.stages:
        assert sandbox.run(stage.check, tmp_path).status == 1
        for tool in iter(script.__next__, Finish()):
            if isinstance(tool, Edit):
                (tmp_path / tool.path).write_text(tool.text)
        assert sandbox.run(stage.check, tmp_path).status == 0


def test_a_task_saved_on_windows_is_the_same_task(tmp_path):
    saved = tmp_path / "slug.toml"
    saved.write_text((TASKS / "slug.toml").read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert read_exercise(saved) == read_exercise(TASKS / "slug.toml")


@pytest.mark.parametrize("gains", [[], [0] * 40, [1] * 5 + [0] * 35, [1] * 6 + [-1], [1, -1] * 20])
def test_too_little_evidence_is_inconclusive(gains):
    assert sign_test(gains).startswith("INCONCLUSIVE")


@pytest.mark.parametrize(("better", "worse", "verdict"), [(6, 0, "BETTER"), (0, 6, "WORSE"), (15, 4, "BETTER")])
def test_enough_evidence_gives_a_verdict(better, worse, verdict):
    text = sign_test([2] * better + [-1] * worse + [0] * 3)
    assert text.startswith(verdict)
    assert text.endswith(f"p = {binomtest(better, better + worse).pvalue:.2g}")


def test_giving_up_is_no_saving():
    stages, cost = verdicts([Pair(trial(2, cost=9), trial(1, cost=1))] * 6).splitlines()
    assert stages.startswith("stages finished: WORSE")
    assert cost.startswith("cost: INCONCLUSIVE: of 0 pairs")
    assert "cost: BETTER" in verdicts([Pair(trial(cost=9), trial(cost=1))] * 6)


def test_the_accounts_name_each_call_that_does_not_match():
    usage = Usage(input=100, output=10, cache_read=1, cache_write=2)  # 300 + 150 + 0.3 + 30, rounded up
    bill = [Billed("act", usage), Billed("act", usage), Billed("act", None, "Timeout"), Billed("act", usage)]
    calls = [Call("act", usage, 481), Call("act", usage, 480), Call("act", None, 9000)]
    assert accounts([Pair(trial(), trial(lines=reconcile(bill, calls, PRICES)))]).splitlines() == [
        "accounting: 1 of 4 charges match the provider's usage",
        "  t, on, call 2 (act): charged 0.000480, and the provider reported 0.000481",
        "  t, on, call 3 (Timeout): charged 0.009000, and the provider reported nothing",
        "  t, on, call 4 (act): charged nothing, and the provider reported 0.000481",
    ]
    assert not reconcile([], calls[:1], PRICES)[0].matches


def test_the_one_command_fires_each_mechanism_and_accounts_for_each_call(capsys):
    require_program("bwrap")
    main([])
    intro, table, summary, journal = capsys.readouterr().out.split("\n\n")
    heads, *rows = map(str.split, table.splitlines())
    trials = {(row[0], row[1]): dict(zip(heads, row, strict=True)) for row in rows}
    fired = {key: [row[name] for name in ("fused", "compacted", "archived", "receipts")] for key, row in trials.items()}
    assert fired == {
        **{(task, "off"): ["0/0", "0", "0", "0/0"] for task in ("roman", "slug", "traffic")},
        ("roman", "on"): ["3/3", "0", "0", "2/2"],
        ("slug", "on"): ["1/2", "0", "0", "0/0"],
        ("traffic", "on"): ["3/3", "1", "1", "0/0"],
    }
    assert {(row["stages"], row["cap"]) for row in trials.values()} == {("2/2", "-"), ("3/3", "-")}
    calls = sum(int(row["calls"]) for row in trials.values())
    assert f"accounting: {calls} of {calls} charges match" in summary
    assert (intro.startswith("A scripted run"), summary.count("INCONCLUSIVE"), journal.count("CLEAN")) == (True, 2, 2)


def test_with_no_sandbox_the_command_refuses(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SystemExit, match="only in a sandbox, and none works here"):
        main([])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "has no task"),
        ("stages = []", "1 to 3 stages"),
        ("stages = [{goal = 'a'}]", "missing required field `tests`"),
        ("stages = [", r"bad\.toml"),
        ("stages = [{goal = 'a', tests = ''}]\nfiles = {'../a' = ''}", "not inside"),
    ],
)
def test_a_bad_task_is_refused_before_anything_runs(tmp_path, text, message):
    if text:
        (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(SystemExit, match=message):
        main(["--tasks", str(tmp_path)])
