"""A promotion that is stopped at any step leaves both of its files, or neither."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from itertools import count

import pytest

from polynb import Refusal, checker
from polynb.learning import promotion_files
from polynb.learning.promotions import read_entry
from tests.learning.promoting import IDS, SHOP, make_shop

CALLS = ("open", "fsync", "mkdir", "chmod", "replace")
# It forks once for each call that `write` makes, and the child dies by SIGKILL just after that call.
KILLER = f"""
import itertools, os, shutil, signal, sys
from pathlib import Path
from polynb.learning import promotion_files
from polynb.learning.promotions import read_entry

before, entry, new = map(Path, sys.argv[1:])
for last in itertools.count(1):
    root = Path(shutil.copytree(before, before.parent / "killed" / str(last)))
    if (child := os.fork()) == 0:
        calls = itertools.count(1)
        def fatal(call):
            def run(*given, **named):
                result = call(*given, **named)
                if next(calls) == last:
                    os.kill(os.getpid(), signal.SIGKILL)
                return result
            return run
        for name in {CALLS}:
            setattr(os, name, fatal(getattr(os, name)))
        with promotion_files.locked(root):
            promotion_files.write(root, read_entry(entry), (root / "shop.poly").read_bytes(), new.read_bytes())
        os._exit(0)
    if os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) != -signal.SIGKILL:
        break
"""
DIES_BETWEEN_THE_RENAMES = """
import os, signal, sys
from polynb import learn
from polynb.learning import promotion_files
promotion_files._finish = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
learn.promote(sys.argv[1], sys.argv[2], project=sys.argv[3], anchor=sys.argv[4])
"""


def files_in(root):
    return {path.relative_to(root): path.is_file() and path.read_bytes() for path in root.rglob("*")}


@pytest.fixture
def promoted(tmp_path):
    """A promoted shop, and a copy of its folder from before."""
    shop = make_shop(tmp_path)
    before = shutil.copytree(shop.root, tmp_path / "before")
    assert shop.promote("once")
    return shop, before


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_failure_at_each_step_leaves_every_file_as_it_was(promoted, monkeypatch, stop):
    shop, root = promoted
    entry, before = read_entry(shop.entry("once")), files_in(root)
    for last in count(1):
        calls = count(1)

        def failing(call, calls=calls, last=last):
            def run(*given, **named):
                if next(calls) == last:
                    raise stop
                return call(*given, **named)

            return run

        with monkeypatch.context() as patch:
            for name in CALLS:
                patch.setattr(os, name, failing(getattr(os, name)))
            try:
                promotion_files.write(root, entry, SHOP.encode(), shop.source.read_bytes())
            except (KeyboardInterrupt, Refusal):
                pass
            else:
                if next(calls) <= last:
                    break
                # `mkdir` forgives any failure if the folder is there.
                assert files_in(root) == files_in(shop.root), last
                shutil.rmtree(root / "promotions")
                (root / "shop.poly").write_bytes(SHOP.encode())
        assert files_in(root) == before, last
    assert last > 10
    assert files_in(root) == files_in(shop.root)


def test_a_kill_at_each_step_is_put_right(promoted, tmp_path):
    shop, before = promoted
    subprocess.run([sys.executable, "-c", KILLER, before, shop.entry("once"), shop.source], check=True)
    ends = []
    for root in (tmp_path / "killed").iterdir():
        promotion_files.recover(root)
        ends.append([files_in(before), files_in(shop.root)].index(files_in(root)))
    assert ends.count(0) > 5
    assert ends.count(1) > 2


def test_admission_finishes_a_killed_promotion(tmp_path):
    shop = make_shop(tmp_path)
    given = [IDS["once"], shop.candidates, shop.root, shop.anchor]
    assert subprocess.run([sys.executable, "-c", DIES_BETWEEN_THE_RENAMES, *given]).returncode == -signal.SIGKILL
    assert not shop.entry("once").exists()
    assert [each["candidate"] for each in shop.admit().certificate.to_dict()["promotions"]] == [IDS["once"]]
    assert not (shop.root / promotion_files.PENDING).exists()


def test_an_edit_during_the_check_is_kept(tmp_path, monkeypatch):
    shop, check = make_shop(tmp_path), checker.check

    def editing(*given):
        shop.edit("the last", "the very last")
        return check(*given)

    monkeypatch.setattr(checker, "check", editing)
    with pytest.raises(Refusal, match="changed during the check"):
        shop.promote("once")
    assert shop.source.read_text(encoding="utf-8") == SHOP.replace("the last", "the very last")
    assert not shop.entry("once").exists()
