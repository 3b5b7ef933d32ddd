"""Users' own estimators in `tune`."""

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.linear_model import PoissonRegressor, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from sklearn.svm import SVC, SVR

import distopt
from distopt import InputError, Real
from tests.helpers import assert_same_trials, command, make_classes, make_table, quick_tune

TABLE = make_table()
CURVED = make_pipeline(PolynomialFeatures(3), Ridge())
MODELS = ["linear", ("curved", CURVED, {"ridge__alpha": Real(1e-3, 1e3, log=True)})]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    TABLE.to_csv(folder / "table.csv", index=False)
    quick_tune(folder / "table.csv", models=MODELS, n_trials=5, out=folder / "run", report=True)
    return folder


def test_it_is_searched_bagged_and_blended(folder):
    run = distopt.load(folder / "run", trust=True)
    own = run.trials.query("model == 'curved'")
    assert own["params"].iloc[0] == '{"ridge__alpha": 1.0}' and own["loss"].nunique() == 5
    assert run.summary["leaderboard"][0]["model"] in ("curved", "blend")
    assert run.models["blend"].shares.keys() & {"curved", "curved_2"}
    bag = run.models["curved"].estimators_["curved"].model_.part.estimator.estimators_
    assert len({member[-1].intercept_ for member in bag}) == 5
    inputs = TABLE.drop(columns="y")
    np.testing.assert_allclose(run.export().predict(inputs), run.model.predict(TABLE), 1e-9)
    assert "own estimator curved" in (folder / "run/report.html").read_text()


def test_its_pickle_is_opened_only_on_trust(folder, capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("pickle.loads", pytest.fail)
        run = distopt.load(folder / "run")
        assert run.models["linear"].score(TABLE, TABLE["y"]) > 0.5
        assert command("predict", folder / "run", folder / "table.csv") == 1
    assert "--trust" in capsys.readouterr().err
    assert command("predict", folder / "run", folder / "table.csv", "--trust") == 0


def test_ray_actors_give_the_same_trials_for_a_local_class():
    class Shrunk(RegressorMixin, BaseEstimator):
        def __init__(self, factor=1.0):
            self.factor = factor

        def fit(self, X, y):
            self.line_ = Ridge(self.factor).fit(X, y)
            return self

        def predict(self, X):
            return self.line_.predict(X)

    models = [(Shrunk(), {"factor": [1.0, 50.0]})]
    here, there = (quick_tune(TABLE, models=models, n_jobs=n) for n in (1, 2))
    assert_same_trials(here.trials, there.trials)
    assert there.model.score(TABLE, TABLE["y"]) > 0.5


def test_it_sees_the_target_in_its_own_units():
    run = quick_tune(TABLE, models=PoissonRegressor(alpha=1e-4), n_trials=None, effort="quick")
    assert list(run.models) == ["own_poissonregressor"] and run.summary["best"]["test"]["r2"] > 0.7


def test_a_classifier_needs_probabilities():
    run = quick_tune(make_classes(), models=[GaussianNB(), SVC(), SVR()])
    assert run.model.predict_proba(make_classes(seed=1)).sum(axis=1) == pytest.approx(1)
    assert "no predict_proba" in run.summary["skipped"]["own_svc"]
    assert "no estimator for classification" in run.summary["skipped"]["own_svr"]


def test_a_changed_estimator_is_another_run(folder):
    changed = [MODELS[0], ("curved", clone(CURVED).set_params(ridge__tol=0.5), MODELS[1][2])]
    with pytest.raises(InputError, match="Changed: own_models"):
        quick_tune(folder / "table.csv", models=changed, n_trials=5, out=folder / "run")


@pytest.mark.parametrize(
    ("models", "cause"),
    [
        ([("knn", SVR())], "cannot be named 'knn'"),
        ([("../up", SVR())], "cannot be named"),
        ([SVR(), SVR(C=2)], "cannot be named 'own_svr'"),
        ([SVR], "a scikit-learn estimator"),
        ([(SVR(), {"c": [1]})], "own_svr has no parameter c"),
    ],
)
def test_bad_lists_name_their_cause(models, cause):
    with pytest.raises(InputError, match=cause):
        quick_tune(TABLE, models=models)
