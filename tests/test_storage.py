import errno
import fcntl
import os
import threading

import pytest

from distopt.errors import DistoptError
from distopt.storage import CLAIM, Folder, write_output
from tests.helpers import contents


def write(location, inputs=()):
    write_output(
        location, b"ours: new", inputs=inputs, is_earlier_output=lambda b: b.startswith(b"ours")
    )


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    for name, text in {"input": "ours: old", "old": "ours: old", "mine": "x", "empty": ""}.items():
        (tmp_path / name).write_text(text)
    for name in ("input", "old", "mine", "new"):
        (tmp_path / f"to-{name}").symlink_to(name)
    return tmp_path


@pytest.mark.parametrize("out", ["new", "~/new", "old", "empty", "to-old", "to-new"])
def test_an_output_goes_to_a_new_file_or_over_an_earlier_one(home, out):
    write(out, inputs=["input"])
    assert (home / out.removeprefix("~/").removeprefix("to-")).read_bytes() == b"ours: new"


@pytest.mark.parametrize("out", ["input", "~/input", "to-input", "mine", "to-mine", "."])
def test_an_output_replaces_no_input_and_no_other_file(home, out):
    before = contents(home)
    with pytest.raises(DistoptError, match=r"would overwrite|Is a directory"):
        write(out, inputs=["./input"])
    assert contents(home) == before


def test_an_output_can_be_a_pipe(home):
    os.mkfifo("pipe")
    writer = threading.Thread(target=write, args=["pipe"])
    writer.start()
    assert (home / "pipe").read_bytes() == b"ours: new"
    writer.join()


@pytest.mark.parametrize("answer", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_on_a_disk_without_locks_the_newest_run_takes_the_folder(tmp_path, monkeypatch, answer):
    def flock(descriptor, operation):
        raise OSError(answer, os.strerror(answer))

    monkeypatch.setattr(fcntl, "flock", flock)
    (tmp_path / CLAIM).write_text("4242\nanother-node\n")  # the soft lock of a killed run
    older, newer = Folder(tmp_path), Folder(tmp_path)
    with older.claimed():
        older.write({"a": b"older"})
        with newer.claimed():
            newer.write({"a": b"newer"})
        with pytest.raises(DistoptError, match="a newer run has taken over"):
            (older / "inner").write({"a": b"older"})
    assert (newer.names(), newer.read("a")) == ([CLAIM, "a"], b"newer")
