"""Against MLflow's own record of `RandomizedSearchCV`. It runs where MLflow is installed."""

import pytest
from sklearn import model_selection
from sklearn.datasets import load_iris
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from distopt import SearchCV

X, y = load_iris(return_X_y=True)


@pytest.fixture
def mlflow(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    monkeypatch.chdir(tmp_path)
    mlflow = pytest.importorskip("mlflow")
    mlflow.set_tracking_uri(f"sqlite:///{tmp_path}/runs.db")
    mlflow.set_experiment("test")
    mlflow.sklearn.autolog(log_models=False, max_tuning_runs=2)
    yield mlflow
    mlflow.sklearn.autolog(disable=True)


def search(kind):
    return kind(SVC(), {"C": [0.01, 1, 10]}, n_iter=3, cv=2)


def inside_a_run(mlflow, estimator):
    with mlflow.start_run():
        estimator.fit(X, y)


USES = {
    "alone": lambda mlflow, estimator: estimator.fit(X, y),
    "inside a run": inside_a_run,
    "inside a pipeline": lambda mlflow, estimator: make_pipeline(estimator).fit(X, y),
    "cross-validated": lambda mlflow, estimator: model_selection.cross_val_score(
        estimator, X, y, cv=2
    ),
}


@pytest.mark.parametrize("use", USES)
def test_the_runs_are_those_of_scikit_learns_search(mlflow, use):
    def record(kind):
        mlflow.set_experiment(kind.__name__)
        USES[use](mlflow, search(kind))
        return sorted(
            (
                "mlflow.parentRunId" in run.data.tags,
                run.info.status,
                [run.data.params.get(name, "") for name in ("best_C", "C", "cv")],
                [run.data.metrics.get(name, 0) for name in ("best_cv_score", "mean_test_score")],
            )
            for run in mlflow.search_runs(output_format="list")
        )

    expected = record(model_selection.RandomizedSearchCV)
    assert len(expected) == {"inside a pipeline": 1, "cross-validated": 0}.get(use, 3)
    assert record(SearchCV) == expected


def test_a_store_that_refuses_does_not_cost_the_search(mlflow):
    with mlflow.start_run(), pytest.warns(UserWarning, match="MLflow did not record"):
        mlflow.log_param("cv", "another value")
        assert search(SearchCV).fit(X, y).best_score_ > 0.9
