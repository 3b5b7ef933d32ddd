from types import SimpleNamespace

import pytest

from distopt import memory

GIB = 2**30


@pytest.mark.parametrize(
    ("own", "limits", "share"),
    [
        (None, {}, 2),
        ("0::/", {"memory.max": "max"}, 2),
        ("0::/", {"memory.max": 4 * GIB}, 0.5),
        ("0::/job/step", {"job/memory.max": 2 * GIB, "job/step/memory.max": "max"}, 0.25),
        ("0::/job", {"other/memory.max": GIB}, 2),
        ("1:cpu:/\n4:memory:/docker/f00", {"memory/memory.limit_in_bytes": 8 * GIB}, 1),
        ("4:memory:/\n0::/", {"memory/memory.limit_in_bytes": 2**63 - 4096}, 2),
    ],
)
def test_a_worker_gets_its_share_of_the_container(tmp_path, monkeypatch, own, limits, share):
    """The host has 256 GiB and 64 CPUs, of which this process may use four."""
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=256 * GIB))
    monkeypatch.setattr("psutil.cpu_count", lambda: 64)
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "GROUPS", tmp_path)
    for name, content in (limits | ({"own": own} if own else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")

    assert memory.memory_share() == share * GIB
