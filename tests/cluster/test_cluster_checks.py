"""A check on a cluster beside the same check on one machine."""

import os
import signal
from unittest.mock import Mock

import pytest

from polynb import ClusterError, Program, Refusal
from polynb.checker.options import Options
from polynb.cli import main
from polynb.program import checking, redrawing
from tests.support.admitted import Site
from tests.support.cluster import shared_cluster
from tests.support.known_answers import CASES, ROOT
from tests.support.spreading import (
    ENDLESS,
    HOLD_THE_LEAD_BACK,
    PARTITION_ALL,
    SHARE_ALL,
    SHARES,
    SPREAD,
    dials,
    workers_of,
)
from tests.support.turnstile import TURNSTILE
from tests.support.waiting import until

DEEPEST = 95
LIVENESS = "liveness moves: d[0] == 1 leads to d[0] == 2 under fair { Turn(*) }"


@pytest.fixture
def workers():
    with workers_of(shared_cluster().address) as workers:
        workers.run(f"count({SPREAD!r}); count({SHARES!r})")
        yield workers


@pytest.mark.parametrize(
    ("path", "flags", "partitioned"),
    [
        (CASES / "compose/invariant-between-cascades.poly", [], 3),
        (CASES / "compose/symmetry-of-addresses.poly", ["--symmetry"], 2),
        (CASES / "flow/owner-reads-the-memory.poly", [], 2),
        (CASES / "lasso.poly", [], 0),
        (CASES / "jugs.poly", ["--sample", "5"], 0),
        (ROOT / "examples/parcels.py", [], 2),
    ],
    ids=lambda each: getattr(each, "stem", None),
)
def test_the_report_is_the_local_one_and_only_safety_searches_are_partitioned(
    workers, capsys, path, flags, partitioned
):
    workers.run(PARTITION_ALL)
    command = ["check", str(path), "--json", *flags]
    local = main(command), capsys.readouterr()
    assert (main([*command, "--cluster", workers.address]), capsys.readouterr()) == local
    assert workers.calls(SPREAD) == [0, 0, partitioned]


def test_a_small_check_takes_one_worker_and_the_client_searches_nothing(workers, tmp_path, capsys, monkeypatch):
    (tmp_path / "hello.poly").write_text(TURNSTILE)
    (tmp_path / "rules.poly").write_text('module rules\npolicy care {\n  scope "hello"\n}\n')
    command = ["check", str(tmp_path / "hello.poly")]
    local = main(command), capsys.readouterr()
    assert "rules.poly has a policy" in local[1].out
    monkeypatch.delattr("polynb.engine.search.Search.run")
    assert (main([*command, "--cluster", workers.address]), capsys.readouterr()) == local
    assert workers.calls(SPREAD) == workers.calls(SHARES) == [0, 0, 0]


def test_the_deepest_expression_reaches_the_workers(workers):
    program = Program.from_source(dials(2, 3, f"invariant deep: {' + '.join(['d[0]'] * DEEPEST)} < 150"))
    assert (local := program.check()).verdict == "FINDINGS"
    assert program.check(cluster=workers.address).to_json() == local.to_json()


def test_the_workers_compare_each_state_once_between_them(workers):
    note = "before('checker.refinement.Refinement._state', lambda _, packed, __: builtins.poly_seen.append(packed))"
    workers.run(f"{SHARE_ALL}\nbuiltins.poly_seen = []\n{note}\n{HOLD_THE_LEAD_BACK}")
    program = Program.from_source(dials(3, 8))
    report = program.check(cluster=workers.address)
    seen = workers.client.run(eval, "__import__('builtins').poly_seen", {}).values()
    assert sum(map(bool, seen)) > 1
    everything = [state for each in seen for state in each]
    assert len(everything) == len(set(everything)) == report.state_count == 8**3
    assert report.to_json() == program.check().to_json()


FAULT = """
from polynb.model.evaluator import Evaluator
def step(self, state, input_, *rest, step=Evaluator.step):
    result = step(self, state, input_, *rest)
    return result._replace(post=state) if sum(state["d"]) in {sums} else result
"""


def test_a_disagreement_is_the_local_one(workers, monkeypatch):
    fault, program = FAULT.format(sums="range(10, 99)"), Program.from_source(dials(3, 8))
    workers.run(f"{SHARE_ALL}{PARTITION_ALL}{HOLD_THE_LEAD_BACK}{fault}put('model.evaluator.Evaluator.step', step)")
    report = program.check(cluster=workers.address)
    assert [each.code for each in report.diagnostics] == ["PL2501"]
    assert sum(workers.calls(SHARES)) > 0
    exec(fault, names := {})
    monkeypatch.setattr(names["Evaluator"], "step", names["step"])
    assert report.to_json() == program.check().to_json()


def test_a_disagreement_on_the_helpers_alone_is_not_lost(workers):
    workers.run(SHARE_ALL + HOLD_THE_LEAD_BACK)
    fault = FAULT.format(sums="range(99)") + "put('model.evaluator.Evaluator.step', step)"
    workers.run(fault, sorted(shared_cluster().workers)[:2])
    report = Program.from_source(dials(3, 8)).check(cluster=workers.address)
    assert (report.verdict, [each.code for each in report.diagnostics]) == ("REFUSED", ["PL2501"])


def test_three_workers_finish_what_does_not_fit_in_the_allowance_of_one(workers):
    program = Program.from_source(dials(6, 8))
    alone = program._check(Options(max_memory_bytes=3 * 2**20))
    assert alone.verdict == "INCONCLUSIVE" and "its memory ran out" in str(alone)
    spread = program._check(Options(max_memory_bytes=3 * 2**20, cluster=workers.address))
    assert (spread.verdict, spread.state_count) == ("CLEAN", 8**6)
    assert spread.to_json() == program._check(Options()).to_json()
    until(lambda: not workers.held(), every=0.05)


def test_the_allowance_is_half_of_the_workers_own_limit(workers):
    workers.run(f"put('cluster.connection.Cluster.workers', lambda _: {{{max(shared_cluster().workers)!r}: 2**21}})")
    workers.run("put('cluster.search._OWN_BYTES', 0)")
    program = Program.from_source(dials(6, 8))
    report, local = program._check(Options(cluster=workers.address)), program._check(Options(max_memory_bytes=2**20))
    assert report.verdict == "INCONCLUSIVE"
    assert report.to_json() == local.to_json().replace(" (--max-memory)", "")
    cut = program._check(Options(max_memory_bytes=2**30, cluster=workers.address))
    assert "ran out (--max-memory), of which the smallest worker's own limit leaves 1 MiB;" in str(cut)


def test_liveness_that_fits_on_no_worker_is_named_and_safety_is_still_searched(workers):
    workers.run("put('engine.search.Search.run', mock.Mock(side_effect=MemoryError))")
    report = Program.from_source(dials(3, 4, LIVENESS))._check(Options(cluster=workers.address))
    assert (report.verdict, report.state_count) == ("INCONCLUSIVE", 4**3)
    assert "liveness `moves`: stopped because its states do not fit on one worker" in str(report)


def test_the_certificate_is_the_local_one(workers, tmp_path):
    workers.run(PARTITION_ALL)
    site = Site(tmp_path, {"dials.poly": dials(3, 6)})
    local, spread = (site.admit(cluster=each).certificate.to_dict() for each in (None, workers.address))
    assert spread == local and spread["results"]
    assert workers.calls(SPREAD) == [0, 0, 1]


def test_progress_shows_and_an_interrupt_gives_what_was_covered(workers):
    shown = []

    def interrupt_once_partitioned(progress):
        if progress.activity == "searching on 3 workers" and progress.states > 1000 and not shown:
            shown.append(progress)
            os.kill(os.getpid(), signal.SIGINT)

    workers.run(PARTITION_ALL)
    report = Program.from_source(ENDLESS)._check(Options(cluster=workers.address, progress=interrupt_once_partitioned))
    assert report.verdict == "INCONCLUSIVE" and "the search stopped at an interrupt; it found" in str(report)
    assert report.state_count >= shown[0].states
    until(lambda: not workers.held(), every=0.05)


def test_the_workers_stop_when_the_client_leaves(workers):
    def leave(progress):
        if progress.activity == "searching on 3 workers":
            raise KeyboardInterrupt

    workers.run(PARTITION_ALL)
    report = Program.from_source(ENDLESS)._check(Options(cluster=workers.address, progress=leave))
    assert report.verdict == "INCONCLUSIVE" and "the check stopped at an interrupt" in str(report)
    until(lambda: not workers.held(), every=0.05)


def test_what_the_lead_found_stands_if_the_partitioned_search_stops_short_of_it(workers):
    stop = "mock.Mock(side_effect=pkgutil.resolve_name('polynb.checker.budget.Stopped')('at an interrupt'))"
    workers.run(f"put({SPREAD!r}, {stop})")
    report = Program.from_source(dials(12, 1000, "invariant low: d[0] < 2"))._check(Options(cluster=workers.address))
    assert [each.code for each in report.diagnostics] == ["PL3001", "PL3901"]
    assert report.state_count >= 250_000


def test_a_timeout_is_inconclusive(workers):
    report = Program.from_source(ENDLESS)._check(Options(cluster=workers.address, timeout_seconds=0.3))
    assert report.verdict == "INCONCLUSIVE" and "at the time limit of 0.3 s (--timeout)" in str(report)


def test_a_cell_shows_what_it_shows_locally_and_leaves_the_memory_alone(workers, monkeypatch):
    from IPython.core.interactiveshell import InteractiveShell

    monkeypatch.setattr(checking, "in_a_kernel", lambda: True)
    monkeypatch.setattr(checking, "_kernel_memory", lambda memory=checking.Memory(): memory)  # noqa: B008
    shell, shown = InteractiveShell.instance(), []
    try:
        monkeypatch.setattr(shell.display_pub, "publish", lambda forms, *_, **__: shown.append(forms))
        workers.run(PARTITION_ALL)
        for line, kept in ((f"--cluster {workers.address}", False), ("", True)):
            shell.run_line_magic("reload_ext", "polynb")
            shell.run_cell_magic("poly", line, TURNSTILE)
            assert bool(checking._kernel_memory().used_bytes) == kept
    finally:
        InteractiveShell.clear_instance()
    spread, local = (each for each in shown if "DEADLOCK" in each.get("text/plain", ""))
    assert spread == local and "<img" in spread["text/html"]
    assert workers.calls(SPREAD) == [0, 0, 1]


def test_the_picture_of_a_large_search_says_what_it_leaves_out(workers, monkeypatch):
    monkeypatch.setattr(redrawing, "MOST_STATES", 100)
    program = Program.from_source(dials(3, 9, "invariant low: d[0] + d[1] + d[2] < 24"))
    report = program.check(cluster=workers.address)
    monkeypatch.setattr("polynb.checker.clustered.client.connect", None)
    assert len(report.findings[0].witness) == 24
    for view in (report.to_html(), report.findings[0].witness.to_html(), str(program.graph())):
        assert "of 100 states searched again for this picture, the first of 729 that the cluster found" in view
    assert not program.graph().complete
    monkeypatch.setattr("polynb.checker.clustered.client.connect", Mock(side_effect=ClusterError("it is gone")))
    with pytest.raises(Refusal, match="cluster is needed: it is gone"):
        report.review().check()
