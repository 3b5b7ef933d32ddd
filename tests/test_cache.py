import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from distopt.cache import Cache, CacheScope


def test_the_least_recently_used_values_go_first_and_the_bound_holds():
    cache, built = Cache(limit=30_000), []

    def fetch(name):
        return cache.get((name,), lambda: built.append(name) or (np.zeros(500), [np.zeros(500)]))

    for name in "abcadab":
        fetch(name)
        assert cache.nbytes <= 30_000
    assert built == list("abcdb")


def test_a_value_over_the_limit_is_returned_without_evicting_others():
    cache = Cache(limit=1_000)
    cache.get(("small",), lambda: 1)
    assert len(cache.get(("large",), lambda: np.zeros(1_000))) == 1_000
    assert cache.get(("small",), lambda: 2) == 1


def test_forgetting_one_cache_leaves_the_others():
    root = CacheScope()
    for name in "ab":
        root.within(name).get(("key",), lambda: "old")
    root.within("a").clear()
    assert [root.within(name).get(("key",), lambda: "new") for name in "ab"] == ["new", "old"]


def test_threads_build_a_value_once_and_a_failed_build_blocks_nobody():
    cache, built = Cache(), []

    def build():
        built.append(time.sleep(0.05))
        return 1 / (len(built) - 1)

    with ThreadPoolExecutor(4) as threads:
        calls = [threads.submit(cache.get, ("key",), build) for _ in range(4)]
    [failed] = [call for call in calls if call.exception()]
    with pytest.raises(ZeroDivisionError):
        failed.result()
    assert [call.result() for call in calls if call is not failed] == [1, 1, 1]
    assert len(built) == 2


def test_a_cache_holds_no_more_than_its_owners_allow_until_they_leave():
    root = CacheScope(Cache(limit=100_000))
    owners = [root.within(name) for name in "ab"]

    def filled():
        for number in range(30):
            root.get((object(), number), lambda: np.zeros(1_000))
        return root.store.nbytes // 8_000

    for owner in owners:
        owner.allow(20_000)
    assert filled() == 4
    owners[0].clear()
    assert filled() == 2
    owners[1].clear()
    assert filled() == 12


def test_a_stream_of_large_values_leaves_the_small_ones():
    cache = Cache(limit=1_000_000)
    cache.get(("small",), lambda: "kept")
    for number in range(30):
        cache.get((number,), lambda: np.zeros(10_000))
        assert cache.nbytes <= cache.limit
    assert cache.get(("small",), lambda: "made again") == "kept"
    assert cache.get((19,), lambda: None) is not None
