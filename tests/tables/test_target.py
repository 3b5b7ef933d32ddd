"""Whether a target is regressed on or classified, and its labels."""

import json

import numpy as np
import pandas as pd
import pytest

from distopt.errors import InputError
from distopt.tables import Roles, Schema, load_dataset


def table(cells, repeats=12):
    y = list(cells) * repeats
    return pd.DataFrame({"x": np.random.default_rng(0).normal(size=len(y)), "y": y})


@pytest.mark.parametrize(
    ("cells", "task", "classes", "codes"),
    [
        (["yes", "no"], None, ("no", "yes"), [1, 0]),
        (["True", "False"], None, (False, True), [1, 0]),
        (["TRUE", "FALSE"], None, ("FALSE", "TRUE"), [1, 0]),
        (["1", "0", "-", "1"], None, (0, 1), [1, 0, 1]),
        (["1.0", "0.0"], None, ("0.0", "1.0"), [1, 0]),
        (["None", "Mild", "Severe"], None, ("Mild", "None", "Severe"), [1, 0, 2]),
        (["a", "NA", "b"], None, ("a", "b"), [0, 1]),
        (["10", "9", "-1"], "classification", (-1, 9, 10), [2, 1, 0]),
        (["007", "010"], "classification", ("007", "010"), [0, 1]),
        (["1", "2", "3+"], "classification", ("1", "2", "3+"), [0, 1, 2]),
        (["1", "0"], "regression", (), [1, 0]),
        (["true", "false"], "regression", (), [1, 0]),
        (["3", "5", "4"], None, (), [3, 5, 4]),
    ],
)
def test_labels_come_back_as_written(save, cells, task, classes, codes):
    dataset = load_dataset(save(table(cells)), Roles(task=task))
    stored = Schema.from_json(json.loads(json.dumps(dataset.schema.to_json())))
    assert repr(stored.classes) == repr(classes)
    assert dataset.y.tolist() == codes * 12
    assert dataset.roles.task == ("classification" if classes else "regression")


@pytest.mark.parametrize(("cells", "classes"), [([True, False], (False, True)), ([1.0, 0], (0, 1))])
def test_a_frames_labels_keep_their_type(cells, classes):
    assert repr(load_dataset(table(cells)).schema.classes) == repr(classes)


@pytest.mark.parametrize(
    ("cells", "mentioned"), [([3, 4, 5], True), ([0, 1], True), (range(30), False), ("ab", False)]
)
def test_the_other_task_is_mentioned_where_it_could_be_meant(cells, mentioned):
    assert ("--task" in " ".join(load_dataset(table(cells)).notes)) == mentioned


@pytest.mark.parametrize(
    ("frame", "roles", "message"),
    [
        (table(["1", "2", "3", "broke"]), Roles(), "'broke' is not a number"),
        (table(["1.5", "2.5", "lost", "broke", "skipped"]), Roles(), "'lost' is not a number"),
        (table([f"text {n}" for n in range(40)], 1), Roles(), "40 distinct values in 40 rows"),
        (table([f"w{n}" for n in range(2000)], 5), Roles(), "2,000 distinct.*limit"),
        (table(np.arange(40) / 7, 1), Roles(task="classification"), "40 distinct values"),
        (table(["a"]), Roles(), r"constant \('a' in every row"),
        (table([0, 1]).assign(e=2.0), Roles("y", exposure="e"), "--task regression"),
        (table([0, 1]), Roles(task="ranking"), "--task must be"),
    ],
)
def test_an_unusable_target_is_explained(frame, roles, message):
    with pytest.raises(InputError, match=message):
        load_dataset(frame, roles)


def test_a_test_table_takes_the_training_tables_classes():
    dataset = load_dataset(table("abc"), test=table("cb", 1))
    assert dataset.y[-2:].tolist() == [2, 1]
    with pytest.raises(InputError, match="'d' is a class that the training table does not have"):
        load_dataset(table("abc"), test=table("cd", 1))
