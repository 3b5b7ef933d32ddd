"""The command collects garbage seldom, so a batch would pile up whatever a cycle holds."""

import gc

import numpy as np
import pytest

import distopt
from distopt.garbage import uncollected
from tests.helpers import make_table


def bytes_left_in_cycles(action):
    action()  # Imports and compiling leave garbage of their own.
    with uncollected():
        gc.collect()
        action()
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        gc.set_debug(0)
    held = {id(each): each for each in gc.get_referents(*gc.garbage)}
    gc.garbage.clear()
    return sum(
        len(each) if isinstance(each, bytes) else each.nbytes
        for each in held.values()
        if isinstance(each, bytes | np.ndarray)
    )


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_dropped_run_frees_its_files_and_arrays_at_once(task):
    table = make_table(250)
    if task == "classification":
        table.iloc[:, -1] = table.iloc[:, -1].rank() // 126

    def tune_and_predict():
        distopt.tune(table, task=task, effort="quick", n_jobs=1, report=False).model.predict(table)

    assert bytes_left_in_cycles(tune_and_predict) == 0


def test_a_long_search_frees_its_history_at_once():
    def search():
        distopt.minimize(lambda params: params["x"] ** 2, {"x": distopt.Real(-1, 1)}, n_trials=400)

    assert bytes_left_in_cycles(search) == 0
