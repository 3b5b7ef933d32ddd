"""`python entrant.py NAME TASK TRAIN TEST OUT`: one contestant, from the files to predictions.

It is timed as a whole process. The peers run it in an environment that has no distopt, so it
imports only what the named contestant needs. OUT has one column, or one for each class.
"""

import sys
import tempfile
import time
from functools import partial

import pandas as pd

AUTOGLUON_SECONDS = 120
CATBOOST_FOLDS = 8
MOST_CATBOOST_SECONDS = 120


def autogluon(task: str, train: pd.DataFrame, test: pd.DataFrame, **options) -> pd.DataFrame:
    from autogluon.tabular import TabularPredictor

    regression = task == "regression"
    with tempfile.TemporaryDirectory() as folder:
        predictor = TabularPredictor(
            train.columns[-1],
            problem_type="regression" if regression else None,
            eval_metric="rmse" if regression else "log_loss",
            path=folder,
        ).fit(train, **options)
        return predictor.predict(test).to_frame() if regression else predictor.predict_proba(test)


def flaml(task: str, train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    from flaml import AutoML

    regression = task == "regression"
    automl = AutoML(task=task, metric="rmse" if regression else "log_loss", seed=0, verbose=0)
    automl.fit(train.iloc[:, :-1], train.iloc[:, -1], time_budget=30)
    if regression:
        return pd.DataFrame(automl.predict(test))
    return pd.DataFrame(automl.predict_proba(test), columns=automl.classes_)


class Deadline:
    """A CatBoost callback that ends a fit."""

    def __init__(self, seconds: float) -> None:
        self.end = time.monotonic() + seconds

    def after_iteration(self, info: object) -> bool:
        return time.monotonic() < self.end


def catboost(task: str, train: pd.DataFrame, test: pd.DataFrame) -> pd.DataFrame:
    from catboost import CatBoostClassifier, CatBoostRegressor
    from sklearn.model_selection import KFold, StratifiedKFold

    regression = task == "regression"
    text = list(test.select_dtypes(object))
    blanks = dict.fromkeys(text, "")
    X, y, test = train.iloc[:, :-1].fillna(blanks), train.iloc[:, -1], test.fillna(blanks)
    folds = (KFold if regression else StratifiedKFold)(CATBOOST_FOLDS, shuffle=True, random_state=0)
    total = 0.0
    for fitted, watched in folds.split(X, y):
        model = (CatBoostRegressor if regression else CatBoostClassifier)(
            cat_features=text, verbose=False, allow_writing_files=False
        ).fit(
            X.iloc[fitted],
            y.iloc[fitted],
            eval_set=(X.iloc[watched], y.iloc[watched]),
            early_stopping_rounds=100,
            callbacks=[Deadline(MOST_CATBOOST_SECONDS / CATBOOST_FOLDS)],
        )
        total += model.predict(test) if regression else model.predict_proba(test)
    return pd.DataFrame(total / CATBOOST_FOLDS, columns=None if regression else model.classes_)


def distopt(task: str, train: pd.DataFrame, test: pd.DataFrame, **options) -> pd.DataFrame:
    from distopt import tune

    model = tune(train, task=task, report=False, **options).model
    if task == "regression":
        return pd.DataFrame(model.predict(test))
    return pd.DataFrame(model.predict_proba(test), columns=model.classes_)


PEERS = {
    "autogluon": partial(autogluon, time_limit=AUTOGLUON_SECONDS),
    # In two minutes on two cores, a second layer of models only takes time from the first.
    "autogluon_best": partial(
        autogluon,
        presets="best_quality",
        time_limit=AUTOGLUON_SECONDS,
        dynamic_stacking=False,
        num_stack_levels=0,
    ),
    "flaml": flaml,
    "catboost": catboost,
}
OURS = {
    "quick": partial(distopt, effort="quick"),
    "default": distopt,
    "budget": partial(distopt, time_budget=120),
}

if __name__ == "__main__":
    name, task, train, test, out = sys.argv[1:]
    fit_and_predict = (PEERS | OURS)[name]
    predictions = fit_and_predict(task, pd.read_csv(train), pd.read_csv(test).iloc[:, :-1])
    predictions.to_csv(out, index=False)
