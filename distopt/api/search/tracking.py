"""Records a `SearchCV` in MLflow, whose autolog knows only scikit-learn's own two searches."""

import contextlib
import sys
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

FLAVOR = "sklearn"


@contextlib.contextmanager
def autologged(search: Any) -> Iterator[None]:
    """Under `mlflow.sklearn.autolog()`, the block that fits `search` gives one run, with a child
    for each of the best trials. The fits inside it give none.
    """
    # Autolog is on only if the user has imported MLflow.
    mlflow: Any = sys.modules.get("mlflow")
    if mlflow is None or not _is_on(mlflow):
        yield
        return
    autologging = mlflow.utils.autologging_utils
    config = autologging.AUTOLOGGING_INTEGRATIONS[FLAVOR]
    tags = {"mlflow.autologging": FLAVOR, **(config.get("extra_tags") or {})}
    with contextlib.ExitStack() as stack:
        with _or_warning():
            if not mlflow.active_run():
                stack.enter_context(mlflow.start_run(tags=tags))
        stack.enter_context(autologging.disable_autologging())
        yield
        if mlflow.active_run():
            with _or_warning():
                _log_search(mlflow, search)
                _log_trials(mlflow, search, tags, config["max_tuning_runs"])
                _log_models(mlflow, search, config)


def _is_on(mlflow: Any) -> bool:
    """The conditions under which MLflow logs a fit of its own accord."""
    autologging = mlflow.utils.autologging_utils
    if autologging.autologging_is_disabled(FLAVOR):
        return False
    # Inside `cross_val_score`, and inside the fit of a pipeline. MLflow has no public way to ask.
    paused = getattr(autologging, "_AUTOLOGGING_GLOBALLY_DISABLED", False)
    inside_a_fit = getattr(autologging, "_has_active_training_session", bool)()
    exclusive = autologging.get_autologging_config(FLAVOR, "exclusive", False)
    return not (paused or inside_a_fit or (exclusive and mlflow.active_run()))


def _log_search(mlflow: Any, search: Any) -> None:
    mlflow.set_tags(_class_tags(search))
    mlflow.log_metric("best_cv_score", search.best_score_)
    mlflow.log_text(pd.DataFrame(search.cv_results_).to_csv(index=False), "cv_results.csv")
    best = {f"best_{name}": value for name, value in search.best_params_.items()}
    mlflow.log_params(search.get_params(deep=False) | best)


def _log_trials(mlflow: Any, search: Any, tags: Mapping[str, str], most: int | None) -> None:
    results = pd.DataFrame(search.cv_results_)
    ranks = list(results.filter(regex="^rank_test_"))
    steering = f"rank_test_{search.refit}"
    ranked = results.sort_values(steering if steering in ranks else ranks[0], kind="stable")
    metrics = results.filter(regex="^(mean|std|rank)_")
    for place, params in ranked["params"].iloc[:most].items():
        with mlflow.start_run(nested=True, tags={**tags, **_class_tags(search.estimator)}):
            mlflow.log_params(search.estimator.get_params() | params)
            mlflow.log_metrics(metrics.loc[place].to_dict())


def _log_models(mlflow: Any, search: Any, config: Mapping[str, Any]) -> None:
    if config["log_models"] and hasattr(search, "best_estimator_"):
        form = {"serialization_format": config["serialization_format"]}
        mlflow.sklearn.log_model(search.best_estimator_, name="best_estimator", **form)
        registered = config["registered_model_name"]
        mlflow.sklearn.log_model(search, name="model", registered_model_name=registered, **form)


def _class_tags(estimator: Any) -> dict[str, str]:
    kind = type(estimator)
    return {
        "estimator_name": kind.__name__,
        "estimator_class": f"{kind.__module__}.{kind.__name__}",
    }


@contextlib.contextmanager
def _or_warning() -> Iterator[None]:
    """As with autolog itself, a store that fails must not cost the search."""
    try:
        yield
    except Exception as error:
        warnings.warn(f"MLflow did not record this search in full: {error}", stacklevel=1)
