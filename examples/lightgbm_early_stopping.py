"""LightGBM's early stopping ends a trial that has stopped improving; distopt ends one that trails.

It needs `pip install lightgbm`.
"""

import argparse

import lightgbm as lgb
from sklearn.datasets import load_breast_cancer
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split

import distopt
from distopt import Integer, Real

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--trials", type=int, default=40)
n_trials = parser.parse_args().trials

X, y = load_breast_cancer(return_X_y=True)
X_known, X_test, y_known, y_test = train_test_split(X, y, stratify=y, random_state=0)
X_train, X_valid, y_train, y_valid = train_test_split(
    X_known, y_known, stratify=y_known, random_state=0
)


def report_to_distopt(env):
    """LightGBM calls it after each round."""
    distopt.report(env.evaluation_result_list[0][2])


def fit(params):
    return lgb.train(
        params,
        lgb.Dataset(X_train, y_train),
        num_boost_round=1000,
        valid_sets=[lgb.Dataset(X_valid, y_valid)],
        callbacks=[lgb.early_stopping(20, verbose=False), report_to_distopt],
    )


def assess(params):
    booster = fit(params)
    loss = booster.best_score["valid_0"]["binary_logloss"]
    return {"loss": loss, "rounds": booster.best_iteration}


space = {
    "learning_rate": Real(0.02, 0.5, log=True),
    "num_leaves": Integer(2, 64, log=True),
    "min_data_in_leaf": Integer(2, 60, log=True),
    "feature_fraction": Real(0.1, 1),
    # Constants are passed on as they are. So small a table gains nothing from threads.
    "objective": "binary",
    "num_threads": 1,
    "verbosity": -1,
}
result = distopt.minimize(
    assess, space, objectives={"loss": "min"}, n_trials=n_trials, random_state=0
)

best = result.trials.loc[result.best_trial]
print(f"Log loss {result.best_value:.4f} after {best['rounds']:.0f} rounds, with {best['params']}")
print(f"{(result.trials['status'] == 'dropped').sum()} of {n_trials} trials were pruned")
# The search chose on the validation rows, so their score flatters. Here `report` does nothing.
print(f"On unseen rows: {log_loss(y_test, fit(result.best_params).predict(X_test)):.4f}")
