"""Helpers of a real size, started from each kind of host, and what is left of them when it ends."""

import json
import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest

from tests.support.known_answers import POLY, ROOT
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")

DIAL = """module dial
machine Dial {
  state { n: 0..TOP = 0 }
  action Up()
  action Reset()
  on Up { require n < TOP else reject "top"  n' = n + 1 }
  on Reset { n' = 0 }
}
"""
ENDLESS = DIAL.replace("TOP", "490000")
# It leaves its helper every unit. There is no `__main__` guard, the check is on a thread, and the fence is up.
SCRIPT = """
import pathlib, sys, threading
import polynb
from polynb.checker.parallel import crew, processes
from polynb.mcp.fence import Fence

done, perform, take = [], processes.Process.perform, crew.Crew._take
processes.Process.perform = lambda *given: (perform(*given), done.append(1))[0]
crew.Crew._take = lambda its, *given: None if threading.current_thread() is host and not done else take(its, *given)
Fence(pathlib.Path()).raise_for_good()
host = threading.Thread(target=lambda: print(polynb.Program.from_path("dial.poly").check(jobs=2, timeout=120).verdict))
host.start()
host.join()
print(bool(done))
"""


def test_a_fenced_script_from_stdin_is_helped_and_runs_no_file_of_the_project(tmp_path):
    (tmp_path / "dial.poly").write_text(DIAL.replace("TOP", "8000"))
    for name in ("pickle", "queue", "polynb", "msgspec"):
        (tmp_path / f"{name}.py").write_text("open('ran', 'w')")
    command, environment = [sys.executable, "-P", "-"], os.environ | {"PYTHONPATH": str(ROOT)}
    run = subprocess.run(command, input=SCRIPT, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("CLEAN\nTrue\n", "")
    assert not (tmp_path / "ran").exists()


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@contextmanager
def checking(folder):
    """A check whose helper is at work."""
    (folder / "dial.poly").write_text(ENDLESS)
    command = [*POLY, "check", str(folder / "dial.poly"), "--json", "--jobs", "2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as parent:
        try:
            [helper] = until(psutil.Process(parent.pid).children, seconds=120)
            until(lambda: helper.cpu_times().user > 0.3, seconds=120)
            yield parent, helper
        finally:
            parent.kill()


def test_ctrl_c_gives_a_report_and_ends_the_helper(tmp_path):
    with checking(tmp_path) as (parent, helper):
        os.killpg(parent.pid, signal.SIGINT)
        output, errors = parent.communicate()
    assert (json.loads(output)["verdict"], errors) == ("INCONCLUSIVE", "")
    assert "the comparison with the reference: stopped at an interrupt" in output
    assert has_ended(helper)


def test_a_helper_ends_with_a_parent_that_is_killed(tmp_path):
    # As a process that the parent had forked would, the test keeps the helper's input from ending.
    held = "/proc/{}/fd/0" if sys.platform == "linux" else os.devnull
    with checking(tmp_path) as (parent, helper), open(held.format(helper.pid), "wb"):
        parent.kill()
        until(lambda: has_ended(helper), seconds=120)
