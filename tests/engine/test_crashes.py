import errno
import os

import pytest

import distopt
from benchmarks.crash_drill import drill
from distopt import DistoptError
from distopt.storage import UNFINISHED
from tests.helpers import assert_same_trials, contents, quick_tune


def test_sigkills_of_the_driver_and_an_actor_lose_nothing(tmp_path):
    options = ["--models", "linear", "--trials", "60", "--repeats", "30", "--no-report"]
    killed = drill(tmp_path, kills=3, options=options)
    assert killed["driver"] >= 1
    assert killed["actor"] >= 1


@pytest.mark.parametrize("writes_left", [0, 1, 4, 8])
def test_a_full_disk_spoils_neither_the_old_result_nor_the_next_try(
    tmp_path, table, monkeypatch, writes_left
):
    for name in ("calm", "full"):
        before = quick_tune(table, n_trials=6, out=tmp_path / name)
    expected = quick_tune(table, n_trials=12, out=tmp_path / "calm")
    allowed = iter(range(writes_left))

    def fsync(descriptor):
        if next(allowed, None) is None:
            os.ftruncate(descriptor, 3)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(DistoptError, match=r"cannot write to .*No space left"):
            quick_tune(table, n_trials=12, out=tmp_path / "full")

    assert distopt.load(tmp_path / "full").files == before.files
    assert [path for path in contents(tmp_path) if path.suffix == UNFINISHED] == []
    assert_same_trials(
        quick_tune(table, n_trials=12, out=tmp_path / "full").trials, expected.trials
    )
