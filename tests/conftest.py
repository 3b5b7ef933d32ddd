import gc
import os

import pytest

from tests.helpers import make_table

FIRST_FILES = (
    *("cluster/test_submit.py", "models/test_contract.py", "api/test_honesty.py"),
    *("test_docs.py", "test_tutorials.py", "engine/test_crashes.py", "engine/test_local_ray.py"),
    "engine/test_repeatability.py",
)
"""The longest, so that no worker ends alone. The first needs no kernels, and the second compiles
them meanwhile."""


def pytest_configure():
    # For the workers: idle BLAS and OpenMP threads would spin on the core that the other needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    gc.set_threshold(100_000)  # as the command line does


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    places = {config.rootpath / "tests" / name: at for at, name in enumerate(FIRST_FILES)}
    items.sort(key=lambda item: places.get(item.path, len(places)))


@pytest.fixture(scope="module")
def running_ray():
    """A real Ray with three logical CPUs, as if the caller had started it.

    Without this fixture, tests share distopt's own Ray and its warm actors, which costs far less.
    """
    from distopt.engine.pools.ray_cluster import local_cluster

    with local_cluster(cpus=3):
        yield


@pytest.fixture
def table():
    return make_table()


@pytest.fixture
def table_file(tmp_path, table):
    table.to_csv(tmp_path / "table.csv", index=False)
    return tmp_path / "table.csv"
