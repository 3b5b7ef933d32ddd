"""`distopt submit` against a real head and two nodes on loopback, shared by all these tests."""

import json
import re
import shutil
import signal
import venv
from pathlib import Path

import pytest

from benchmarks.cluster_drill import (
    ACTOR,
    Laptop,
    recorded_trials,
    replace_one,
    trials_in,
)
from clusters.local import Cluster, free_port, wait_until
from tests.helpers import command

SETTINGS = ("--models", "svr", "--ensemble", "none", "--trials", 50, "--no-report")
"""No kernels to compile, and seconds of work in which to interrupt a job."""
TABLE = "tables/table0.csv"


@pytest.fixture(scope="module")
def cluster(store):
    # A killed node is then noticed in seconds, and a slow one is given as long as ever.
    settings = {"RAY_health_check_period_ms": "500", "PYTHONDONTWRITEBYTECODE": ""}
    with Cluster(store.environment | settings) as cluster:
        cluster.start_head()
        yield cluster


@pytest.fixture
def nodes(cluster):
    """Two running nodes, whatever earlier tests did to them."""
    alive = [node for node in cluster.nodes if node is not cluster.head and node.processes()]
    alive += [cluster.add_node() for _ in range(2 - len(alive))]
    for node in alive:
        node.thaw()
        wait_until(node.is_up, "the nodes are up")
    return alive


@pytest.fixture(scope="module")
def laptop(cluster):
    laptop = Laptop(cluster)
    laptop.write_tables(count=2, rows=250)
    (laptop.folder / "tables/unreadable.csv").write_text("")
    return laptop


@pytest.fixture(scope="module")
def alone(laptop):
    """Each table's trials in one process."""
    tables, out = laptop.folder / "tables", laptop.folder / "alone"
    command("batch", tables, *SETTINGS, "--jobs", 1, "--out", out)
    trials = trials_in(out)
    assert len(trials) == 2
    return trials


def test_a_batch_outlives_a_node_and_uses_a_new_one(cluster, nodes, laptop, alone):
    job = laptop.submit("--detach", "batch", "tables", *SETTINGS, "--out", "batch").stdout.strip()
    wait_until(lambda: recorded_trials(cluster, job), "trials are recorded")
    replace_one(cluster, nodes).thaw()
    fetched = laptop.submit("fetch", job, "--out", "batch")
    assert "Lost a worker" in fetched.stdout
    assert "1 of 3 tables failed" in fetched.stdout
    assert fetched.returncode == 1
    assert trials_in(laptop.folder / "batch") == alone


def test_a_stopped_job_resumes_from_the_fetched_folder(cluster, nodes, laptop, alone):
    data, out = "-a 'b' $(exit 7); é.csv", "runs/it's `mine`"
    shutil.copy(laptop.folder / TABLE, laptop.folder / data)
    tune = ("tune", *SETTINGS, "--jobs", 1, "--out", out, "--", data)
    client = laptop.start("distopt", "submit", "--address", cluster.url, *tune)
    job = client.stderr.readline().split()[1]
    wait_until(lambda: recorded_trials(cluster, job), "trials are recorded")
    for node in nodes:
        node.freeze(ACTOR)  # so that the job cannot finish
    client.send_signal(signal.SIGINT)
    advice = client.communicate()[1]
    assert client.returncode == 130
    assert f"fetch {job} --out" in advice and f"stop {job}" in advice

    assert f"{job}  stopped" in laptop.submit("stop", job).stdout
    for node in nodes:
        node.thaw()
    assert laptop.submit("fetch", job, "--out", out).returncode == 143
    resumed = laptop.submit(*tune)
    assert resumed.returncode == 0
    assert "Resuming" in resumed.stdout and f"Saved in {out}" in resumed.stdout
    assert [*trials_in(laptop.folder / out).values()] == [alone["table0"]]

    assert cluster.token not in advice + resumed.stdout + resumed.stderr
    kept = [*cluster.head.host.folder.glob(".cache/distopt/**/*"), *laptop.folder.glob("runs/**/*")]
    assert not any(cluster.token.encode() in path.read_bytes() for path in kept if path.is_file())


def test_a_pool_shows_demand_explains_waiting_and_gives_back(cluster, nodes, laptop):
    shutil.copy(Path(__file__).with_name("pool_probe.py"), laptop.folder)
    probe = laptop.run("pool_probe", cluster.address)
    assert probe.returncode == 0, probe.stderr
    seen = json.loads(probe.stdout)
    assert seen["demand"] == [{"CPU": 1}]
    assert seen["said"][0].startswith("Waiting for a CPU")
    assert seen["given back"] == 1


@pytest.mark.parametrize(("token", "message"), [("", "needs a token"), ("wrong-one", "refused")])
def test_a_bad_token_is_explained(laptop, token, message):
    result = laptop.submit("status", RAY_AUTH_TOKEN=token)
    assert result.returncode == 1
    assert message in result.stderr and "wrong-one" not in result.stderr


def test_a_wrong_address_is_explained(cluster, laptop, store):
    for address, message in {
        f"127.0.0.1:{free_port()}": "no Ray Jobs API answers",
        store.url: "is not a Ray Jobs API",
    }.items():
        # Ray's own client would take the address in this variable instead.
        result = laptop.submit("status", "--address", address, RAY_ADDRESS=cluster.url)
        assert result.returncode == 1
        assert message in result.stderr and "Traceback" not in result.stderr


def test_missing_packages_are_named(laptop, tmp_path):
    venv.create(tmp_path / "bare python")
    result = laptop.submit("tune", TABLE, "--python", tmp_path / "bare python/bin/python")
    assert result.returncode == 3
    assert result.stdout.startswith("distopt: the cluster's Python")
    assert re.search("pip install .*'numba>=", result.stdout)


def test_a_run_in_object_storage_needs_nothing_from_the_head(cluster, nodes, laptop, alone, bucket):
    bucket.upload_file(laptop.folder / TABLE, "table.csv")
    tune = ("tune", "s3://lab/table.csv", *SETTINGS, "--jobs", 1, "--out", "s3://lab/run")
    assert laptop.submit(*tune, "--detach").returncode == 0
    segments = bucket.objects.filter(Prefix="run/journal/0")
    wait_until(lambda: any(b'"trial":' in s.get()["Body"].read() for s in segments), "it commits")
    (driver,) = cluster.head.processes("python -m distopt submit on-head")
    driver.kill()
    shutil.rmtree(cluster.head.host.folder / ".cache/distopt")

    resumed = laptop.submit(*tune)
    assert resumed.returncode == 0
    assert "Resuming" in resumed.stdout
    (laptop.folder / "stored").mkdir()
    bucket.download_file("run/trials.csv", laptop.folder / "stored/trials.csv")
    assert trials_in(laptop.folder / "stored") == {"stored": alone["table0"]}
