import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn import config_context
from sklearn.base import clone
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification, make_regression
from sklearn.ensemble import BaggingClassifier, RandomForestRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from sklearn.utils.estimator_checks import check_estimator

from distopt import (
    BaggedKNN,
    BaggedKNNClassifier,
    BaggedLogistic,
    BaggedPolynomial,
    InputError,
    Integer,
    Real,
    SearchCV,
)
from distopt.engine.pools.ray_session import RaySession

X, y = make_regression(90, 4, noise=20, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.1, 5, len(y))
ALPHA = {"alpha": Real(1e-3, 1e3, log=True)}


def assert_matches_grid_search(search, X, y, **fit_params):
    """scikit-learn, given the same candidates, is the oracle for every result."""
    ours = search.fit(X, y, **fit_params).cv_results_
    grid = [{name: [value] for name, value in params.items()} for params in ours["params"]]
    shared = ("scoring", "cv", "refit", "return_train_score")
    oracle = GridSearchCV(
        search.estimator, grid, **{name: getattr(search, name) for name in shared}
    )
    oracle.fit(X, y, **fit_params)

    assert set(ours) == {*oracle.cv_results_, "status", "cause"}
    for name, expected in oracle.cv_results_.items():
        if name.startswith("param_"):
            assert ours[name].tolist() == expected.tolist()
        elif name != "params" and not name.endswith("_time"):
            np.testing.assert_allclose(ours[name], expected, rtol=1e-9, atol=1e-12, err_msg=name)
    assert (search.best_index_, search.best_params_) == (oracle.best_index_, oracle.best_params_)
    assert search.best_score_ == pytest.approx(oracle.best_score_)
    assert search.score(X, y) == pytest.approx(oracle.score(X, y))
    np.testing.assert_array_equal(search.predict(X), oracle.predict(X))


@pytest.mark.parametrize(
    "container", [np.asarray, pd.DataFrame, sparse.csr_matrix, np.ndarray.tolist]
)
def test_results_equal_scikit_learns(container):
    search = SearchCV(Ridge(), ALPHA, n_trials=12, return_train_score=True, random_state=0)
    assert_matches_grid_search(search, container(X), y)


def test_weights_and_groups_reach_fit_score_and_splitter():
    search = SearchCV(Ridge(), ALPHA, n_trials=8, cv=GroupKFold(3), random_state=0)
    assert_matches_grid_search(search, X, y, sample_weight=WEIGHTS, groups=np.arange(90) % 7)
    assert search.best_score_ != clone(search).fit(X, y, groups=np.arange(90) % 7).best_score_


def test_metadata_routing_is_honoured():
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=True)
        scorer = get_scorer("r2").set_score_request(sample_weight=False)
        search = SearchCV(ridge, ALPHA, n_trials=4, scoring=scorer, random_state=0)
        assert_matches_grid_search(search, X, y, sample_weight=WEIGHTS)


@pytest.mark.parametrize(
    "scoring",
    [
        {"r2": "r2", "error": "neg_mean_absolute_error"},
        lambda model, X, y: {"r2": model.score(X, y), "error": -abs(model.predict(X) - y).max()},
    ],
)
def test_several_metrics_at_once(scoring):
    search = SearchCV(Ridge(), ALPHA, n_trials=8, scoring=scoring, refit="error", random_state=0)
    assert_matches_grid_search(search, X, y)
    assert search.trials_["loss"].tolist() == pytest.approx(-search.cv_results_["mean_test_error"])


def test_several_models_in_one_search():
    spaces = [
        {"model": [Ridge()], "model__alpha": stats.loguniform(1e-2, 1e2)},
        {"model": [KNeighborsRegressor()], "model__n_neighbors": stats.randint(1, 9)},
    ]
    pipeline = Pipeline([("scale", StandardScaler()), ("model", Ridge())])
    search = SearchCV(pipeline, spaces, n_iter=16, random_state=0)
    assert_matches_grid_search(search, X, y)
    assert {type(params["model"]) for params in search.cv_results_["params"]} == {
        Ridge,
        KNeighborsRegressor,
    }
    assert not hasattr(spaces[0]["model"][0], "coef_")


def test_a_bagged_classifier_votes():
    X, y = make_classification(80, random_state=0)
    space = {"estimator__C": Real(0.1, 10, log=True), "n_estimators": Integer(2, 4)}
    search = SearchCV(
        BaggingClassifier(SVC(), random_state=0), space, n_trials=4, cv=3, random_state=0
    )
    assert_matches_grid_search(search, X, y)
    assert search.classes_.tolist() == [0, 1]


def test_a_precomputed_kernel_is_cut_on_both_axes():
    search = SearchCV(SVR(kernel="precomputed"), {"C": Real(1, 9)}, n_trials=4, random_state=0)
    assert_matches_grid_search(search, X @ X.T, y)


def test_no_target_is_needed():
    search = SearchCV(KMeans(), {"n_clusters": [2, 3, 5]}, random_state=0).fit(X)
    assert search.best_params_ == {"n_clusters": 5}


@pytest.mark.parametrize(
    ("estimator", "space", "weights"),
    [
        (BaggedKNN(random_state=1), {"n_neighbors": Integer(1, 9)}, {"sample_weight": WEIGHTS}),
        (
            make_pipeline(StandardScaler(), BaggedPolynomial(random_state=1)),
            {"baggedpolynomial__degree": [1, 2], "baggedpolynomial__n_estimators": Integer(3, 9)},
            {},
        ),
    ],
)
def test_our_estimators_share_their_work_and_score_the_same(estimator, space, weights, monkeypatch):
    search = SearchCV(estimator, space, n_trials=6, random_state=0)
    assert_matches_grid_search(search, pd.DataFrame(X), y, **weights)

    for kind in (BaggedKNN, BaggedPolynomial):
        monkeypatch.setattr(kind, "fit", lambda *arguments, **options: 1 / 0)
    unfitting = clone(search).set_params(refit=False).fit(pd.DataFrame(X), y, **weights)
    assert unfitting.best_score_ == search.best_score_


@pytest.mark.parametrize(
    ("estimator", "space", "scoring", "classes"),
    [
        (BaggedKNNClassifier(), {"n_neighbors": Integer(1, 9)}, ["accuracy", "neg_log_loss"], 3),
        (BaggedLogistic(), {"C": Real(0.1, 9)}, ["roc_auc", "f1_macro"], 2),
    ],
)
def test_our_classifiers_do_too(estimator, space, scoring, classes, monkeypatch):
    labels = np.array(["low", "high", "middle"])[y.argsort().argsort() * classes // len(y)]
    estimator.set_params(n_estimators=5, random_state=1)
    search = SearchCV(estimator, space, n_trials=3, cv=3, scoring=scoring, refit=scoring[0])
    assert_matches_grid_search(search, X, labels)

    monkeypatch.setattr(type(estimator), "fit", lambda *arguments, **options: 1 / 0)
    assert set(search.set_params(refit=False).fit(X, labels).cv_results_["status"]) == {"ok"}


def test_an_unseeded_splitter_is_drawn_once_from_the_seed():
    def scores():
        search = SearchCV(
            Ridge(), {"max_iter": range(90, 99)}, cv=KFold(shuffle=True), random_state=0
        )
        return search.fit(X, y).cv_results_["mean_test_score"]

    assert len({*scores(), *scores()}) == 1


def test_the_best_score_of_an_unseeded_estimator_can_be_reproduced():
    search = SearchCV(RandomForestRegressor(3), {"max_depth": Integer(1, 6)}, n_trials=4).fit(X, y)
    again = RandomForestRegressor(3, random_state=search.seed_, **search.best_params_)
    assert cross_val_score(again, X, y).mean() == pytest.approx(search.best_score_, rel=1e-12)
    assert search.best_estimator_.random_state == search.seed_


def test_a_misspelt_parameter_is_found_before_any_trial():
    seen = []
    with pytest.raises(ValueError, match="Invalid parameter 'alhpa'"):
        SearchCV(Ridge(), [ALPHA, {"alhpa": [1]}], callbacks=seen.append).fit(X, y)
    assert seen == []


@pytest.mark.parametrize("error_score", [np.nan, 99.0])
def test_failures_get_the_error_score_and_rank_last(error_score):
    with pytest.warns(FitFailedWarning, match="1 of 3 trials failed"):
        search = SearchCV(Ridge(), {"alpha": [-1, 1, 9]}, error_score=error_score).fit(X, y)
    failed = pd.DataFrame(search.cv_results_).set_index("param_alpha").loc[-1]
    np.testing.assert_equal([failed.mean_test_score, failed.rank_test_score], [error_score, 3])
    assert "alpha" in failed.cause
    assert search.best_params_["alpha"] > 0


def test_error_score_raise_passes_the_error_on():
    with pytest.raises(ValueError, match="The 'alpha' parameter of Ridge"):
        SearchCV(Ridge(), {"alpha": [-1, 1]}, error_score="raise").fit(X, y)


def test_losers_are_dropped_early_and_the_same_on_ray():
    space = {"alpha": Real(1e-2, 1e5, log=True)}
    here, there = (
        SearchCV(
            Ridge(),
            space,
            optimizer="random",
            n_trials=40,
            drop_early=True,
            random_state=0,
            n_jobs=n,
        ).fit(X, y)
        for n in (1, 2)
    )
    results = pd.DataFrame(here.cv_results_)
    dropped = results.query("status == 'dropped'")
    assert len(dropped) > 5
    assert dropped["split4_test_score"].isna().all()
    assert (
        dropped["rank_test_score"].min() > results.query("status == 'ok'")["rank_test_score"].max()
    )
    assert here.best_params_ == clone(here).set_params(drop_early=False).fit(X, y).best_params_
    assert there.trials_.drop(columns="seconds").equals(here.trials_.drop(columns="seconds"))

    code = "import pickle, sys; pickle.load(sys.stdin.buffer).predict([[0] * 4]); "
    code += "print('ray' in sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(there), capture_output=True
    )
    assert loaded.stdout.strip() == b"False"


def test_inside_joblib_workers_it_starts_no_cluster():
    def scorer(search, X, y):
        return float("ray" in sys.modules or RaySession._current is not None)

    search = SearchCV(Ridge(), ALPHA, n_trials=4, n_jobs=-1)
    assert cross_val_score(search, X, y, cv=2, n_jobs=2, scoring=scorer).tolist() == [0, 0]


def test_a_journal_is_replayed_and_guards_against_other_data(tmp_path):
    seen = []
    search = SearchCV(Ridge(), ALPHA, n_trials=8, journal=tmp_path, callbacks=seen.append)
    first, second = (pd.DataFrame(search.fit(X, y).cv_results_) for _ in range(2))
    assert len(seen) == 8
    assert first.equals(second)
    with pytest.raises(InputError, match="Changed: data"):
        search.fit(X, -y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("estimator", "space"),
    [(Ridge(), {"alpha": Real(0.1, 1)}), (LogisticRegression(), {"C": Real(0.1, 1)})],
)
def test_it_passes_check_estimator(estimator, space):
    results = check_estimator(
        SearchCV(estimator, space, n_trials=2, cv=2, random_state=0), on_fail=None
    )
    assert len(results) > 40
    assert {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    } == {}
