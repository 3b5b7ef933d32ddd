"""Runs in a bucket, against moto's S3 server."""

import threading
import time
from types import SimpleNamespace

import pytest
from pyarrow import fs

import distopt
from distopt import DistoptError, InputError, Real, object_store
from distopt.engine.journal import journal, segment_writer
from distopt.storage import Folder
from tests.helpers import assert_same_trials


@pytest.fixture(autouse=True)
def hurried(monkeypatch):
    monkeypatch.setattr(object_store, "_working", set())
    monkeypatch.setattr(object_store, "FIRST_PAUSE", 0.01)
    monkeypatch.setattr(journal, "COMMIT_SECONDS", 0)
    monkeypatch.setattr(segment_writer, "REWRITE_SECONDS", 0)


class Bowl:
    """Calls `during` with the number of each call."""

    journal_key = "bowl"

    def __init__(self, during=lambda calls: None):
        self.calls, self.during = 0, during

    def __call__(self, params):
        self.calls += 1
        self.during(self.calls)
        return params["x"] ** 2


def search(function, folder=None):
    space = {"x": Real(-5, 5)}
    return distopt.minimize(function, space, n_trials=30, random_state=0, journal=folder).trials


def keys(bucket, prefix=""):
    return [each.key for each in bucket.objects.filter(Prefix=prefix) if each.key[-1] != "/"]


def until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("name", ["my data", "été", "50%", "a%20b", "a+b", "a#b?c"])
def test_a_name_is_taken_as_it_is_written(bucket, name):
    (Folder(f"s3://lab/{name}") / name).write({name: b"content"})

    assert keys(bucket) == [f"{name}/{name}/{name}"]
    assert Folder(f"s3://lab/{name}").names() == [f"{name}/{name}"]
    assert Folder(f"s3://lab/{name}/{name}").read(name) == b"content"


@pytest.mark.parametrize("location", ["s3://my lab/run", "s3://lab/a//b"])
def test_a_name_that_no_store_takes_is_refused(bucket, location):
    with pytest.raises(InputError, match=location):
        Folder(location).is_file()


def test_googles_store_is_not_tried_for_long(monkeypatch):
    asked = []
    stub = SimpleNamespace(from_uri=lambda uri: asked.append(uri) or (None, "lab"))
    monkeypatch.setattr(object_store, "fs", SimpleNamespace(FileSystem=stub))
    assert object_store.connect("gs://lab/my data/")[1] == "lab/my data"

    # Without credentials to find, and with no request made.
    files = fs.FileSystem.from_uri(asked[0].replace("//", "//anonymous@"))[0]
    assert files.__reduce__()[1][0]["retry_time_limit"].total_seconds() == 15


def test_trials_go_on_through_an_outage(store, bucket, caplog):
    def during(calls):
        if calls == 5:
            store.failing_with = "503 Service Unavailable"
        if calls == 25:
            until(lambda: "out of service" in caplog.text)
            store.failing_with = None

    expected = search(Bowl())
    assert_same_trials(search(Bowl(during), "s3://lab/run"), expected)
    assert_same_trials(distopt.load("s3://lab/run").trials, expected)
    assert len(keys(bucket, "run/journal")) == 1


def test_commits_make_few_segments_and_an_interruption_loses_nothing(store, bucket, monkeypatch):
    def during(calls):
        if calls == 21:
            raise KeyboardInterrupt
        until(lambda: not any("_write_waiting" in each.name for each in threading.enumerate()))

    monkeypatch.setattr(segment_writer, "FULL_BYTES", 4000)
    store.requests.clear()
    with pytest.raises(KeyboardInterrupt):
        search(Bowl(during), "s3://lab/run")

    writes = [method for method, path in store.requests if "/journal/" in path]
    assert set(writes) == {"PUT"}
    assert 1 < len(keys(bucket, "run/journal")) <= 4 < 20 <= len(writes)
    assert_same_trials(search(resumed := Bowl(), "s3://lab/run"), search(Bowl()))
    assert resumed.calls == 10


def test_an_older_run_stops_once_a_newer_has_the_folder(bucket):
    def during(calls):
        if calls == 5:
            with Folder("s3://lab/run").claimed():
                pass

    with pytest.raises(DistoptError, match="a newer run has taken over"):
        search(Bowl(during), "s3://lab/run")


def test_a_refusal_is_not_waited_out(store, bucket):
    Folder("s3://lab/run").names()
    store.failing_with = "403 Forbidden"
    with pytest.raises(DistoptError, match=r"cannot write to s3://lab/run: .*ACCESS_DENIED"):
        Folder("s3://lab/run").write({"a": b""})


def test_only_a_bucket_that_has_worked_is_waited_for_and_not_for_ever(monkeypatch):
    def unanswered():
        raise OSError("AWS Error NETWORK_CONNECTION during HeadObject operation: curlCode: 7")

    def minutes_waited():
        pauses.clear()
        with pytest.raises(OSError, match="curlCode"):
            object_store.through_outages("s3://lab/run", unanswered, lambda: None)
        return round(sum(pauses) / 60)

    pauses = []
    clock = SimpleNamespace(monotonic=lambda: sum(pauses), sleep=pauses.append)
    monkeypatch.setattr(object_store, "time", clock)

    assert minutes_waited() == 0
    object_store.through_outages("s3://lab/other", lambda: None, lambda: None)
    assert [minutes_waited(), minutes_waited()] == [10, 0]
