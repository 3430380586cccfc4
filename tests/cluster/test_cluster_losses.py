"""A check on a cluster that cannot be used, or that loses workers."""

import json
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import polynb
from polynb import Program
from polynb.checker.options import Options
from polynb.cli import main
from polynb.cluster import connection
from tests.support.admitted import Site
from tests.support.cluster import LocalDask, shared_cluster
from tests.support.known_answers import CASES
from tests.support.spreading import HOLD_THE_LEAD_BACK, PARTITION_ALL, SHARE_ALL, SHARES, dials, prelude, workers_of

CHECK = ["check", str(CASES / "deadlock.poly"), "--cluster"]
# Only the last state breaks it, so a search that lost any part might call it clean.
BROKEN = dials(3, 8, "invariant low: d[0] + d[1] + d[2] < 21")
GIGABYTE = 2**30


@pytest.fixture(autouse=True)
def no_worker_is_expected(monkeypatch):
    monkeypatch.setattr(connection, "JOIN_SECONDS", 0)


@pytest.mark.parametrize(
    "address", ["", "8786", "127.0.0.1:8786", "tcp://127.0.0.1", "tcp://127.0.0.1:99999", "inproc://127.0.0.1/1/1"]
)
def test_a_malformed_address_is_bad_usage(capsys, address):
    assert main([*CHECK, address]) == 64
    complaint = f"poly: --cluster must be the address of a Dask scheduler, as tcp://HOST:PORT, not {address!r}\n"
    assert capsys.readouterr() == ("", complaint)


def test_a_refused_address_shows_no_password():
    for address in (8786, "postgresql://ada:hunter2@127.0.0.1/shop"):
        with pytest.raises(ValueError, match="cluster must be the address") as refused:
            Program.from_source(BROKEN).check(cluster=address)
        assert "hunter2" not in str(refused.value)


def test_a_closed_port_gives_one_line(capfd, caplog):
    with socket.socket() as unlistening:
        unlistening.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unlistening.getsockname()[1]}"
        assert main([*CHECK, address, "--json"]) == 4
    output = capfd.readouterr()
    assert (output.err, caplog.records) == (f"poly: no Dask scheduler answers at {address}\n", [])
    assert json.loads(output.out)["verdict"] == "ERROR"


def test_a_missing_extra_is_named_at_each_door(monkeypatch, capsys):
    from IPython.core.interactiveshell import InteractiveShell

    from polynb.notebook.session import CellFailed

    monkeypatch.setitem(sys.modules, "distributed", None)
    address, extra = "tcp://127.0.0.1:1", r"polynb\[cluster\]"
    assert main([*CHECK, address]) == 4
    assert "polynb[cluster]" in capsys.readouterr().err
    with pytest.raises(polynb.ClusterError, match=extra):
        Program.from_source(BROKEN).check(cluster=address)
    shell = InteractiveShell.instance()
    try:
        shell.run_line_magic("load_ext", "polynb")
        with pytest.raises(CellFailed, match=extra):
            shell.run_cell_magic("poly", f"--cluster {address}", BROKEN)
        with pytest.raises(CellFailed, match=extra):
            shell.run_line_magic("poly", " ".join([*CHECK, address]))
    finally:
        InteractiveShell.clear_instance()


def test_another_version_on_a_worker_is_named(capsys):
    dask = shared_cluster()
    with workers_of(dask.address) as workers:
        workers.run("put('cluster.versions.polynb_version', lambda: '0.0.1')", [odd := next(iter(dask.workers))])
        assert main([*CHECK, dask.address]) == 4
    output = capsys.readouterr()
    assert output.err.startswith(f"poly: the worker at {odd} runs polynb 0.0.1, and this is polynb ")
    assert (output.out, output.err.count("\n")) == ("", 1)


@pytest.mark.parametrize(
    ("death", "setting"),
    [("'cluster.shard.Shard.adopt', 1", PARTITION_ALL), (f"{SHARES!r}, 1", SHARE_ALL + HOLD_THE_LEAD_BACK)],
    ids=["in mid-search", "in mid-comparison"],
)
def test_the_report_is_the_local_one_though_a_worker_is_killed(capfd, death, setting):
    dask, program = shared_cluster(), Program.from_source(BROKEN)
    with workers_of(dask.address) as workers:
        victim = dask.add_worker(prelude=prelude(f"die_at({death})"), memory_limit=GIGABYTE)  # too small to lead
        try:
            workers.run(setting)
            report = program._check(Options(cluster=dask.address))
            assert dask.workers[victim].wait(10) < 0
        finally:
            dask.kill_worker(-1)
    assert report.to_json() == program._check(Options()).to_json()
    assert capfd.readouterr() == ("", "")


def test_the_lead_is_killed_and_then_the_last_worker(tmp_path, capfd):
    site = Site(tmp_path, {"dials.poly": dials(3, 8)})
    dying = prelude("die_at('checker.refinement.Refinement._step', 100)")
    with LocalDask(workers=0) as dask:
        lead = dask.add_worker(prelude=dying, memory_limit=GIGABYTE)
        last = dask.add_worker(memory_limit=400 * 2**20)
        report = Program.from_source(BROKEN)._check(Options(cluster=dask.address))
        assert dask.workers[lead].wait(10) < 0
        assert report.to_json() == Program.from_source(BROKEN)._check(Options()).to_json()

        with workers_of(dask.address) as workers:
            workers.run(dying)
            admission = site.admit(cluster=dask.address)
        assert not admission and not (site.root / ".poly" / "certificate.json").exists()
        assert admission.report.verdict == "INCONCLUSIVE"
        [step] = admission.steps
        assert step.code == "PL3901" and f"stopped when the worker at {last} was lost" in step.message

        assert main([*CHECK, dask.address]) == 4
        assert capfd.readouterr() == ("", f"poly: the scheduler at {dask.address} has no workers\n")


def test_a_worker_that_is_starting_or_restarting_is_waited_for(monkeypatch):
    monkeypatch.setattr(connection, "JOIN_SECONDS", 60)
    program, dying = Program.from_source(BROKEN), prelude("die_at('checker.refinement.Refinement._step', 1)")
    with LocalDask(workers=0) as dask, ThreadPoolExecutor(1) as thread:
        checking = thread.submit(program._check, Options(cluster=dask.address))
        assert dask.workers[dask.add_worker(prelude=dying)].wait(30) < 0
        dask.add_worker()
        assert checking.result().to_json() == program._check(Options()).to_json()
