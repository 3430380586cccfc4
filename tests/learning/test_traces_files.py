"""The file of traces, and the reader of JSON Lines."""

import os
from pathlib import Path

import pytest

from polynb import Refusal
from polynb.learning import traces
from polynb.learning.episodes import Effect, Episode, Machine, Step
from polynb.learning.lines import read_lines
from polynb.learning.traces import read_traces, write_traces

MACHINES = {"m.M": Machine({"on": (False, True)})}
FIXTURE = Path(__file__).parent / "formats" / "1" / "exported.jsonl"


def episode(name, length=2):
    steps = (Step(each + 1, "Flip", "accepted", {"é": each}, {"on": False}, {"on": True}) for each in range(length))
    return Episode(name, "m.M", False, tuple(steps))


def read(path):
    header, episodes = read_traces(path)
    return header, list(episodes)


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "new földer" / "my traces.jsonl"
    write_traces(path, MACHINES, [episode("b"), episode("a"), episode("c", 0)])
    return path


def test_what_is_written_is_read(path):
    header, episodes = read(path)
    assert (header.machines, header.episodes, header.steps) == (MACHINES, 3, 4)
    assert episodes == [episode("b"), episode("a"), episode("c", 0)]
    assert os.listdir(path.parent) == [path.name]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\n" + text.replace(b"\n", b"\n \t\r\n\n"),
        lambda text: text.rstrip(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(path, saved):
    clean = read(path)
    path.write_bytes(saved(path.read_bytes()))
    assert read(path) == clean


@pytest.mark.parametrize(
    ("damage", "told"),
    [
        (lambda text: b"", "is empty"),
        (lambda text: text[:-9], "line 4 is not an episode"),
        (lambda text: b"\n\n" + text.replace(b'"a"', b"7"), "line 5 is not an episode: Expected `str`"),
        (lambda text: text.replace(b'"a"', b'"\xe9"'), "line 3 is not .*UTF-8"),
        (lambda text: text.decode().encode("utf-16"), "is UTF-16"),
        (lambda text: text.split(b"\n", 1)[1], "line 1 is not the header"),
        (lambda text: text.replace(b'"v":1', b'"v":2'), "of format 2"),
        (lambda text: text.replace(b'"machine":"m.M"', b'"machine":"m.N"'), "line 2 is of the machine 'm.N'"),
        (lambda text: b"".join(text.splitlines(True)[:2]), "cut short or edited: its header counts 3 episodes"),
        (lambda text: text.replace(b'"b",', b'"b","more":true,'), "line 3 does not continue"),
        (lambda text: text.replace(b":0}", b":" + b"[" * 100_000, 1), "line 2 is not an episode"),
    ],
)
def test_damage_is_named(path, damage, told):
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(Refusal, match=told):
        read(path)


def test_what_is_no_file_or_has_too_long_a_line_is_refused(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "long").write_text("1\n" + "1" * 20)
    for name, told in {"pipe": "not a file", "absent": "cannot be read", "long": "line 2 is longer"}.items():
        with pytest.raises(Refusal, match=told):
            list(read_lines(tmp_path / name, int, "a number", limit=10))


def test_a_long_episode_takes_several_lines_and_is_read_as_one(tmp_path):
    long = episode("long", 2500)
    write_traces(tmp_path / "t", MACHINES, [long, episode("short")])
    assert len((tmp_path / "t").read_bytes().splitlines()) == 6
    _, [found, short] = read(tmp_path / "t")
    assert (len(found.steps), tuple(found.steps), short) == (2500, long.steps, episode("short"))
    assert [found.steps[each] for each in (0, 625, -1)] == [long.steps[each] for each in (0, 625, -1)]


def test_no_line_is_written_that_could_not_be_read(tmp_path, monkeypatch):
    monkeypatch.setattr(traces, "LONGEST_LINE", 300)
    write_traces(tmp_path / "t", MACHINES, [episode("a", 9)])
    assert max(map(len, (tmp_path / "t").read_bytes().splitlines())) <= 300
    assert tuple(read(tmp_path / "t")[1][0].steps) == episode("a", 9).steps


def test_a_file_that_appears_meanwhile_is_not_replaced(tmp_path):
    def episodes():
        yield episode("a")
        (tmp_path / "t").write_text("mine")

    with pytest.raises(Refusal, match="exists"):
        write_traces(tmp_path / "t", MACHINES, episodes())
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("t", "mine")]


@pytest.mark.parametrize("failure", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failure_while_writing_leaves_no_file(tmp_path, monkeypatch, failure):
    def fail(_):
        raise failure

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(Refusal if isinstance(failure, OSError) else KeyboardInterrupt):
        write_traces(tmp_path / "t", MACHINES, [episode("a")])
    assert not list(tmp_path.iterdir())


def test_format_1_still_opens():
    header, episodes = read(FIXTURE)
    assert header.machines["depot.Switch"] == Machine({"live": (False, True)})
    effects = {effect for each in episodes for step in each.steps for effect in step.effects}
    assert Effect("pay", ("egress:external",), "compensable", "deny") in effects
