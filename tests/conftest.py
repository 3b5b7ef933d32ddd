import pytest

from tests.helpers import make_table


@pytest.fixture(scope="module")
def running_ray():
    """A real Ray with three logical CPUs, as if the caller had started it."""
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
