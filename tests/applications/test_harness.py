"""The harness's machines, and the four mechanisms as they drive them on the runtime."""

import difflib
import json
import shutil

import pytest

import polynb
from examples.harness.handlers.runners import reading
from examples.harness.handlers.verifier import digest, is_sound
from examples.harness.host import HANDLERS, HERE, Harness, open_harness
from examples.harness.interfaces import (
    Edit,
    Finish,
    Mechanisms,
    Recall,
    Receipt,
    Reply,
    Run,
    Stage,
    Task,
    Usage,
)
from examples.harness.sandbox import find_sandbox
from examples.harness.transcript import compaction_pays
from examples.scratch import scratch_project
from tests.support.system import require_program

USAGE = Usage(input=1000, output=100, cache_read=2000, cache_write=400)
LOG = "ok\n" * 2000 + "FAILED: test_sum\n"


class Script:
    """Gives its tools in order and then asks for checks. It keeps each prompt."""

    def __init__(self, *tools, summary="So far, so good.", quote="FAILED: test_sum", usage=USAGE):
        self.tools, self.summary, self.quote, self.usage, self.prompts = list(tools), summary, quote, usage, []

    def act(self, transcript, fusion):
        self.prompts.append("\n".join(message.text for message in transcript))
        tool = self.tools.pop(0) if self.tools else Finish()
        if isinstance(tool, Exception):
            raise tool
        return Reply(tool, self.usage)

    def summarise(self, transcript):
        return Reply(self.summary, USAGE)

    def reduce(self, log, status, digest):
        return Reply(Receipt(status, [self.quote], digest), USAGE)


def task(*checks, **files):
    return Task("task", files, [Stage(f"Goal {number}.", check) for number, check in enumerate(checks or ["true"], 1)])


def purposes(outcome):
    return [call.purpose for call in outcome.calls]


@pytest.fixture(scope="module")
def sandbox():
    require_program("bwrap")
    return find_sandbox(["bwrap"])


@pytest.fixture(scope="module")
def harness():
    with open_harness() as admitted:
        yield admitted


@pytest.fixture
def play(harness, sandbox):
    return lambda task, agent, window=16_000, **on: harness.play(task, agent, sandbox, Mechanisms(**on), window)


@pytest.mark.parametrize(
    ("fusion", "then", "fused"),
    [(True, "python3 -m unittest", 1), (True, "python3 test_it.py", 0), (False, "python3 -m unittest", 0)],
)
def test_only_a_runner_is_fused(play, fusion, then, fused):
    outcome = play(task(), Script(Edit("test_it.py", "open('ran', 'w')", then)), fusion=fusion)
    assert (outcome.fired.fusion_chances, outcome.fired.fused, "ran" in outcome.work) == (1, fused, bool(fused))


@pytest.mark.parametrize("then", ["pytest; rm x", "pytest && rm x", "pytest\nrm x", "make $(rm x)", "makeover", "ls"])
def test_no_other_command_is_classed_fusable(then):
    assert reading({"type": "Edit", "then": then}) == "Unfusable"


def test_a_large_output_is_sent_whole_twice_and_then_as_a_handle_that_resolves(play):
    text = "".join(f"<{number:08}>" for number in range(1100))
    agent = Script(Run("cat big"), Run("true"), Run("true"), Recall(digest(text), 5000))
    outcome = play(task(big=text), agent, packing=True)
    assert [text in prompt for prompt in agent.prompts] == [False, True, True, False, False]
    assert f"[handle {digest(text)}, 11000 bytes]" in agent.prompts[3]
    assert agent.prompts[4].endswith(text[5000:9000])
    assert (outcome.fired.archived, outcome.fired.handles) == (1, 1)


@pytest.mark.parametrize(("packing", "size"), [(True, 10240), (False, 10241)])
def test_another_output_is_not_archived(play, packing, size):
    assert play(task(big="x" * size), Script(Run("cat big")), packing=packing).fired.archived == 0


@pytest.mark.parametrize(
    ("reducer", "quote", "verdicts"), [(True, "FAILED", (1, 0)), (True, "PASSED", (0, 1)), (False, "FAILED", (0, 0))]
)
def test_a_receipt_is_shown_only_once_verified(play, reducer, quote, verdicts):
    agent = Script(quote=quote)
    fired = play(task("cat log", "true", log=LOG), agent, reducer=reducer).fired
    assert (fired.receipts_verified, fired.receipts_rejected) == verdicts
    assert (digest(LOG) in agent.prompts[1], LOG not in agent.prompts[1]) == (bool(verdicts[0]),) * 2


@pytest.mark.parametrize(
    "fault", [{"status": 0}, {"digest": digest("")}, {"quotes": []}, {"quotes": [""]}, {"quotes": [LOG]}]
)
def test_the_verifier_rejects(fault):
    receipt = {"status": 1, "digest": digest(LOG), "quotes": ["FAILED"]}
    assert is_sound(json.dumps(receipt), 1, LOG)
    assert not is_sound(json.dumps(receipt | fault), 1, LOG)


def test_compaction_waits_for_a_finished_step(play):
    agent = Script(Run("cat big"), Run("true"))
    outcome = play(task("true", "true", big="x" * 20_000), agent, compaction=True)
    assert purposes(outcome) == ["act", "act", "act", "summarise", "act"]
    assert agent.prompts[-1] == "A summary of the work so far:\nSo far, so good.\nStage 2 of 2: Goal 2."


def test_compaction_must_pay_for_rewriting_the_cache(play):
    outcome = play(task("true", "true", big="x" * 4400), Script(Run("cat big")), window=4000, compaction=True)
    assert (outcome.fired.compactions, outcome.stages_finished) == (0, 2)
    prices = {"input": 10, "cacheRead": 1, "cacheWrite": 11}
    assert [compaction_pays(tokens, 5, prices) for tokens in (1500, 1501)] == [False, True]


@pytest.mark.parametrize(
    ("compaction", "summary", "cap", "calls"),
    [
        (True, "Short.", None, ["act", "summarise", "act"]),
        (True, "long " * 1000, "Window", ["act", "summarise"]),
        (True, None, "Window", ["act", "summarise"]),
        (False, "Short.", "Window", ["act"]),
    ],
    ids=["fits", "still-full", "cut-off", "off"],
)
def test_a_full_window_gets_one_attempt(play, compaction, summary, cap, calls):
    agent = Script(Run("cat big"), summary=summary)
    outcome = play(task(big="x" * 5000), agent, window=1000, compaction=compaction)
    assert (outcome.cap, purposes(outcome)) == (cap, calls)


def test_a_cut_off_answer_is_prompted_again(play):
    agent = Script(None)
    outcome = play(task(), agent)
    assert (outcome.fired.reprompts, outcome.stages_finished) == (1, 1)
    assert "cut off" in agent.prompts[1]


def test_at_a_cap_the_work_is_saved_without_links_and_the_cap_named(play):
    text = "é'$(x)\n" * 8000
    agent = Script(Finish(), Edit("a b/-c.txt", text), Run("ln -s /usr/bin/env link; ln -s /usr folder"))
    outcome = play(task("true", "false"), agent, window=32_000)
    assert (outcome.cap, outcome.stages_finished, len(outcome.calls)) == ("Turns", 1, 13)
    assert outcome.work == {"a b/-c.txt": text.encode()}


def test_each_call_is_charged_and_the_budget_ends_a_trial(play):
    assert [call.cost for call in play(task(), Script(Run("true"))).calls] == [6600, 6600]
    failed = play(task(), Script(ConnectionError()))
    assert (failed.cap, failed.calls[0].usage, failed.cost) == ("Model", None, 40_000 * 3 + 4000 * 15)
    spent = play(task("false"), Script(usage=Usage(input=820_000)))
    assert (spent.cap, len(spent.calls)) == ("Model", 2)


@pytest.mark.parametrize("bad", [task(*["true"] * 4), task(**{"../out": ""})])
def test_a_task_that_does_not_fit_is_refused(play, bad):
    with pytest.raises(ValueError, match=r"1 to 3|outside its folder"):
        play(bad, Script())


def test_the_certificate_assumes_the_verifier_and_the_runner_table(harness):
    with harness.project.load() as rt:
        assumed = {each["id"] for each in rt.certificate.to_dict()["assumptions"] if each["kind"] == "declared"}
    assert {"verifier", "runner-table"} <= assumed


def test_the_machine_and_not_the_host_decides_what_is_shown(sandbox):
    with scratch_project(HERE, HANDLERS, variant="handle-before-archive") as project:
        [finding] = project.program.report.findings
        project.program.accept(finding)
        project.admit()
        agent = Script(Run("cat big"))
        outcome = Harness(project).play(task(big="x" * 11_000), agent, sandbox, Mechanisms(packing=True))
    assert outcome.fired.archived == 0
    assert "[handle " in agent.prompts[1]


@pytest.mark.parametrize(
    ("real", "changed", "code"),
    [("transit 3", "transit 2", "PL5301"), ("Prepare(finished: false)", "Prepare(finished: true)", "PL5401")],
    ids=["three-are-in-transit", "a-fault-that-no-machine-has-alone"],
)
def test_the_joint_search(tmp_path, real, changed, code):
    shutil.copytree(HERE / "prices", tmp_path / "prices")
    (tmp_path / "harness.poly").write_text((HERE / "harness.poly").read_text().replace(real, changed))
    assert {each.code for each in polynb.Program.from_path(tmp_path).check().diagnostics} == {code}


@pytest.mark.parametrize(
    ("variant", "module", "fault"),
    [
        ("fuse-any-class", "harness", "reading is Fusable | Unfusable {"),
        ("compact-mid-step", "harness", "(fill is High && pays)"),
        ("handle-before-archive", "outputs", "form' = Handle"),
        ("show-rejected-receipt", "receipts", "showing' = TheReceipt"),
    ],
)
def test_a_variant_differs_in_one_line(variant, module, fault):
    texts = (HERE / f"{module}.poly").read_text(), (HERE / "variants" / f"{variant}.poly").read_text()
    real, faulty = (text[text.index("module ") :].replace("../", "").splitlines() for text in texts)
    _, added = (line for line in difflib.ndiff(real, faulty) if line[0] in "+-")
    assert fault in added
