import pytest

from polynb.engine import memory


def write_groups(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return list(memory.container_limits(root, root / "memberships"))


def test_the_limit_of_an_enclosing_control_group_counts(tmp_path):
    files = {
        "memberships": "0::/pod/kernel\n",
        "pod/kernel/memory.max": "max\n",
        "pod/kernel/memory.stat": "anon 5\nfile 900\n",
        "pod/memory.max": "1000\n",
        "pod/memory.stat": "anon 70\nfile 900\n",
    }
    assert write_groups(tmp_path, files) == [(1000, 70)]


def test_the_older_layout_is_read_from_inside_a_container(tmp_path):
    files = {
        "memberships": "5:cpu:/docker/x\n4:memory:/docker/x\n",
        "memory/memory.limit_in_bytes": "2000\n",
        "memory/memory.stat": "total_cache 9\ntotal_rss 30\n",
    }
    assert write_groups(tmp_path, files) == [(2000, 30)]
    assert write_groups(tmp_path, {"memory/memory.limit_in_bytes": "9223372036854771712\n"}) == []


def test_a_container_bounds_both_the_allowance_and_each_allocation(monkeypatch):
    monkeypatch.setattr(memory, "container_limits", lambda: [(2**28, 2**27)])
    assert memory.usable_bytes() == 2**28
    memory.require_headroom(2**20)
    with pytest.raises(MemoryError):
        memory.require_headroom(2**27)
