"""The harness's sandbox, on real bubblewrap. Docker and Podman are only scripts that note their arguments."""

import socket
import subprocess
from dataclasses import replace

import psutil
import pytest

from examples.harness.sandbox import TIMED_OUT, NoSandbox, Result, Sandbox, find_sandbox
from tests.support.system import require_program


@pytest.fixture(scope="module")
def sandbox():
    require_program("bwrap")
    return find_sandbox(["bwrap"])


def test_only_the_folder_outlives_a_command(sandbox, tmp_path):
    folder = tmp_path / "my wörk"
    folder.mkdir()
    assert sandbox.run("echo a > kept; echo b > /tmp/lost; echo né >&2; exit 3", folder) == Result(3, "né\n")
    assert sandbox.run("cat kept; ls -A /tmp", folder) == Result(0, "a\n")


def test_a_command_sees_neither_other_files_nor_the_environment(sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("HARNESS_KEY", "secret")
    (tmp_path / "beside").touch()
    (tmp_path / "work").mkdir()
    assert sandbox.run(f"test -e {tmp_path}/beside", tmp_path / "work").status == 1
    assert "secret" not in sandbox.run("env", tmp_path / "work").output


def test_a_server_that_answers_outside_is_out_of_reach(sandbox, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        command = f'python3 -c "import socket; socket.create_connection({server.getsockname()}, 5)"'
        assert subprocess.run(command, shell=True).returncode == 0
        assert "ConnectionRefusedError" in sandbox.run(command, tmp_path).output


def test_the_time_limit_ends_a_command_and_its_children(sandbox, tmp_path):
    result = replace(sandbox, seconds=1).run("sleep 987.5 & sleep 987.5", tmp_path)
    assert result == Result(TIMED_OUT, "\n[stopped after 1 s]")
    assert ["sleep", "987.5"] not in [process.info["cmdline"] for process in psutil.process_iter(["cmdline"])]


def test_long_output_keeps_both_ends_and_says_what_is_missing(sandbox, tmp_path):
    small = replace(sandbox, max_bytes=14)
    assert small.run("seq 100000", tmp_path).output == "1\n2\n3\n4\n[588,881 bytes left out]\n100000\n"
    assert small.run("seq 7", tmp_path).output == "1\n2\n3\n4\n5\n6\n7\n"
    assert small.run(r"printf 'a\377'", tmp_path).output == "a\ufffd"


def install(folder, name, script):
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)


def test_with_no_engine_it_refuses_and_gives_each_reason(tmp_path, monkeypatch):
    install(tmp_path, "docker", "echo no engine is running >&2; exit 1")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NoSandbox, match="bwrap: not installed\n  docker: no engine is running\n  podman: not inst"):
        find_sandbox()


@pytest.mark.parametrize("engine", ["docker", "podman"])
def test_a_container_has_no_network_and_is_removed_at_the_limit(engine, tmp_path, monkeypatch):
    install(tmp_path, engine, f'echo "$@" >> {tmp_path}/calls; case "$*" in *forever) exec /bin/sleep 60;; esac')
    monkeypatch.setenv("PATH", str(tmp_path))
    assert find_sandbox() == Sandbox(engine)
    assert Sandbox(engine, seconds=0.5).run("forever", tmp_path).status == TIMED_OUT
    _, started, removed = (line.split() for line in (tmp_path / "calls").read_text().splitlines())
    assert {"--network=none", "--rm", "--read-only", f"--volume={tmp_path}:/work"} <= set(started)
    assert removed == ["rm", "--force", started[started.index("--name") + 1]]
