"""The private Ray from one call to the next, and users' code on its actors."""

import ctypes
import importlib
import logging
import multiprocessing
import os
import signal
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import psutil
import pytest
import ray
import sklearn
from sklearn.dummy import DummyRegressor

import distopt
from benchmarks.crash_drill import survivors
from distopt import DistoptError, InputError, Integer
from distopt.engine.pools import ray_cluster, ray_session
from distopt.engine.pools.actors import actor, modules
from distopt.engine.pools.worker import Payload

ONE_ACTOR = {"resources": {"CPU": 1}, "n_jobs": 1}


def on_an_actor(function, n_trials=1, **options):
    """The least of `function()`."""
    space, options = {"k": Integer(1, 99)}, ONE_ACTOR | options
    return distopt.minimize(
        lambda params: function(), space, n_trials=n_trials, **options
    ).best_value


def actor_process():
    return psutil.Process(int(on_an_actor(os.getpid)))


def test_a_second_call_finds_the_same_actor_while_the_program_sees_no_ray():
    first = actor_process()
    assert not ray.is_initialized()
    assert actor_process() == first != psutil.Process()


def test_a_program_that_looks_for_a_cluster_does_not_find_it():
    port = on_an_actor(lambda: int(ray.get_runtime_context().gcs_address.split(":")[1]))
    ray._private.services.find_gcs_addresses.cache_clear()
    assert f"127.0.0.1:{port:.0f}" not in ray._private.services.find_gcs_addresses()


def test_output_arrives_while_a_trial_runs(tmp_path, monkeypatch):
    class Terminal:
        def write(self, text):
            (tmp_path / text.strip()).touch()

        def flush(self): ...

    def talks():
        for say in (lambda: print("python"), lambda: ctypes.CDLL(None).puts(b"native")):
            heard = len(list(tmp_path.iterdir()))
            say()
            while len(list(tmp_path.iterdir())) == heard:
                time.sleep(0.01)
        return 0

    monkeypatch.setattr(sys, "stdout", Terminal())
    assert on_an_actor(talks, trial_timeout=60) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"python", "native"}


def test_prints_and_log_records_go_where_the_callers_own_do(capfd, caplog):
    def talks():
        print("größe", end="")
        print("to stderr", file=sys.stderr)
        logging.getLogger("training.loop").info("epoch %d", 3, extra={"loss": np.float64(0.5)})
        logging.getLogger("training.loop").debug("too low")
        logging.getLogger("other").info("too low")
        return 0

    caplog.set_level(logging.INFO, "training")
    on_an_actor(talks)

    assert capfd.readouterr() == ("größe", "to stderr\n")
    assert caplog.record_tuples == [("training.loop", logging.INFO, "epoch 3")]
    assert caplog.records[0].loss == 0.5


@pytest.mark.parametrize(("action", "shown"), [("ignore", 0), ("default", 1), ("always", 3)])
def test_the_callers_warning_filters_hold(action, shown):
    def warns():
        warnings.warn("ill-conditioned", np.exceptions.RankWarning, stacklevel=1)
        with pytest.raises(FutureWarning):
            warnings.warn("going away", FutureWarning, stacklevel=1)
        return 0

    with warnings.catch_warnings(record=True, action="error") as seen:
        warnings.simplefilter(action, np.exceptions.RankWarning)
        on_an_actor(warns, n_trials=3)

    expected = ("ill-conditioned", np.exceptions.RankWarning, __file__)
    assert [(str(each.message), each.category, each.filename) for each in seen] == [
        expected
    ] * shown


def test_a_call_lends_its_folder_and_configuration_and_leaves_nothing(tmp_path, monkeypatch):
    def meddles():
        os.environ["LEFT"] = "1"
        return int(Path("number").read_text()) * (
            sklearn.get_config()["transform_output"] == "pandas"
        )

    (tmp_path / "number").write_text("7")
    monkeypatch.chdir(tmp_path)
    with sklearn.config_context(transform_output="pandas"):
        assert on_an_actor(meddles) == 7
    left = on_an_actor(
        lambda: "LEFT" in os.environ or sklearn.get_config()["transform_output"] != "default"
    )
    assert not left


def test_a_module_may_read_the_scripts_arguments(own_module, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["train.py", "7"])
    assert on_an_actor(own_module("import sys\nN = int(sys.argv[1])\ndef n(): return N").n) == 7


def test_an_error_that_cannot_be_unpickled_is_still_told():
    class Diverged(Exception):
        def __init__(self, epoch, loss):
            super().__init__(f"{loss} in epoch {epoch}")

    def scorer(estimator, X, y):
        raise Diverged(3, "nan")

    options = {"scoring": scorer, "error_score": "raise", "cv": 2, **ONE_ACTOR}
    with pytest.raises(DistoptError, match=r"(?s)Diverged: nan in epoch 3.* in scorer"):
        distopt.SearchCV(DummyRegressor(), {"quantile": [0.5]}, **options).fit([[0]] * 2, [0, 1])


def test_a_captured_array_can_be_written_to():
    order = np.arange(100_000)
    assert on_an_actor(lambda: np.negative(order, out=order)[1]) == -1
    assert order[1] == 1


def test_arrays_too_large_to_copy_stay_shared(monkeypatch):
    monkeypatch.setattr(actor, "memory_share", lambda: 2000)
    rebuild, (rest, buffers) = actor.Writable(Payload((), [np.ones(200), np.ones(9)])).__reduce__()
    arrays = rebuild(rest, [bytes(buffer) for buffer in buffers]).context
    assert [array.flags.writeable for array in arrays] == [False, True]


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    """Writes a module that only an addition to sys.path finds, and imports it anew."""

    def write(source):
        (tmp_path / "my_training.py").write_text(source)
        sys.modules.pop("my_training", None)
        return importlib.import_module("my_training")

    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield write
    sys.modules.pop("my_training", None)


def test_a_module_and_the_data_that_it_reads_are_never_stale(own_module, tmp_path):
    before, data = actor_process(), tmp_path / "data"
    reads = f"import pathlib\nN = int(pathlib.Path({str(data)!r}).read_text())\n"
    for number, formula, expected in [(1, "N", 1), (2, "N", 2), (2, "10 * N", 20)]:
        data.write_text(str(number))
        assert on_an_actor(own_module(f"{reads}def loss(): return {formula}").loss) == expected
    assert actor_process() == before


def test_a_library_that_has_changed_is_noticed(own_module):
    imported = modules.ImportedModules()
    assert not imported.any_changed()
    time.sleep(0.02)  # Files are stamped by a coarse clock.
    own_module("")
    assert imported.any_changed()


def test_a_module_that_cannot_be_imported_twice_gets_a_new_actor(own_module, monkeypatch):
    monkeypatch.setattr(time, "registered", False, raising=False)
    source = "import time\nassert not getattr(time, 'registered', 0)\ntime.registered = True\n"
    loss = own_module(source + "import os\ndef loss(): return os.getpid()").loss
    assert on_an_actor(loss) != on_an_actor(loss)


def test_a_fork_stays_in_its_process_and_leaves_its_parents_ray_alone():
    def child():
        sys.exit(on_an_actor(os.getpid) != os.getpid())

    before, fork = actor_process(), multiprocessing.get_context("fork").Process(target=child)
    fork.start()
    fork.join(60)
    fork.kill()
    assert fork.exitcode == 0
    assert actor_process() == before


def test_an_interrupt_ends_the_busy_actor_after_its_last_words(capfd):
    busy, caller = actor_process(), os.getpid()

    def hangs():
        print("last words")
        os.kill(caller, signal.SIGINT)
        time.sleep(600)

    with pytest.raises(KeyboardInterrupt):
        on_an_actor(hangs)
    assert survivors([busy]) == []
    assert capfd.readouterr().out == "last words\n"


def test_an_actor_on_another_node_posts_its_output(capfd, monkeypatch):
    actor_process()
    monkeypatch.setattr(ray_cluster, "own_node", lambda: "another")
    monkeypatch.setattr(ray_session.RaySession._current, "resting", None)
    with pytest.warns(UserWarning, match="from afar"):
        on_an_actor(lambda: print("hello") or warnings.warn("from afar", stacklevel=1) or 0, 2)
    assert capfd.readouterr().out == "hello\n" * 2


def test_a_changed_environment_starts_it_anew_and_a_gpu_is_never_kept(monkeypatch):
    with pytest.raises(InputError, match="needs CPU=1, GPU=9999, but Ray on this machine has GPU="):
        on_an_actor(os.getpid, resources={"GPU": 9999})
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setenv("RAY_OVERRIDE_RESOURCES", '{"GPU": 1}')

    def with_a_device():
        return os.getpid() * (os.environ["CUDA_VISIBLE_DEVICES"] == "0")

    assert survivors([psutil.Process(int(on_an_actor(with_a_device, resources={"GPU": 1})))]) == []


def test_it_ends_when_it_has_long_been_unused(monkeypatch):
    if not ray_session.RaySession._current:
        actor_process()
    raylets = [each for each in psutil.Process().children() if each.name() == "raylet"]
    monkeypatch.setattr(ray_session, "WARM_SECONDS", 0)
    assert raylets
    assert survivors(raylets) == []
