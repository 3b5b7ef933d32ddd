"""`SearchCV`: a drop-in for scikit-learn's `RandomizedSearchCV`."""

import copy
import time
import warnings
from collections.abc import Mapping
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import Tags, get_tags, indexable

from distopt.api.search.cv_results import cv_results, metrics_of
from distopt.api.search.failures import failure_report
from distopt.api.search.one_search import OneSearch
from distopt.api.search.problem import SearchProblem
from distopt.api.search.starts import Starts
from distopt.api.search.tracking import autologged
from distopt.engine.pools.placement import Jobs
from distopt.engine.search.goals import Goals
from distopt.engine.search.trial import Trial
from distopt.errors import InputError
from distopt.evaluation.estimator_cv import SINGLE_METRIC, EstimatorCV, SharedWorkCV
from distopt.optimizers.base import Optimizer
from distopt.spaces.space import Space, SpaceLike
from distopt.storage import Location
from distopt.tuning.search_options import Callbacks, RandomState


class SearchCV(BaseSearchCV):
    """Searches an estimator's parameters by cross-validation.

    >>> search = SearchCV(SVR(), {"C": Real(1e-2, 1e3, log=True)}, n_trials=100, n_jobs=-1)
    >>> search.fit(X, y).best_params_

    estimator, scoring, cv, refit, error_score, return_train_score: As in `RandomizedSearchCV`.
    param_distributions: A dict from names to `Real`, `Integer`, `Choice`, a list, a SciPy
        distribution or a constant; or a list of such dicts, to search them at once.
    drop_early: Stop scoring a candidate that is clearly losing after two or more folds.
    optimizer: "mvo", "jellyfish", "mvo-classic", "jellyfish-classic", "random" or an instance.
    n_trials, n_iter: Two names for how many distinct candidates to score; by default 100, or
        as many as fit in `time_budget`.
    random_state: The same seed gives the same trials on any number of workers. None draws one
        from the system, or is 0 with a journal.
    starts: Sets of parameters to try first, full or partial; or an earlier `result_` or journal,
        for its best points.
    time_budget: Seconds after which the search stops.
    patience: Stop after this many trials without improvement.
    trial_timeout: Seconds after which a trial fails. Trials then run on Ray actors.
    callbacks: Functions called with each finished trial (`number`, `params`, `loss`, `status`).
        Returning True stops the search.
    progress, verbose: Show a bar.
    journal: A folder from which the same call resumes; a larger `n_trials` extends the search.
        It is refused if the estimator, the data, the splits or the scoring has changed.
    retry_failed: Score the journal's failed trials again.
    n_jobs: None for this process, N Ray actors, -1 for every CPU, or "auto": Ray when it pays.
    resources: What each trial needs, as in {"CPU": 4, "GPU": 0.5}.
    address: A Ray cluster to join, as "HOST:PORT" or "auto".

    Once fitted it has the attributes of `RandomizedSearchCV`, such as `best_estimator_`,
    `best_params_` and `cv_results_`, and also `result_` (as from `minimize`), its `trials_`, and
    `seed_`. Whatever ends a fit early, such as Ctrl-C, has the finished trials as its `result`.
    """

    def __init__(
        self,
        estimator: Any,
        param_distributions: SpaceLike,
        *,
        optimizer: str | Optimizer = "mvo",
        n_trials: int | None = None,
        n_iter: int | None = None,
        scoring: Any = None,
        cv: Any = None,
        refit: Any = True,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        random_state: RandomState = None,
        starts: Starts = None,
        drop_early: bool = False,
        time_budget: float | None = None,
        patience: int | None = None,
        trial_timeout: float | None = None,
        callbacks: Callbacks = None,
        progress: bool = False,
        verbose: int = 0,
        journal: Location | None = None,
        retry_failed: bool = False,
        n_jobs: Jobs = None,
        resources: Mapping[str, float] | None = None,
        address: str | None = None,
    ) -> None:
        self.estimator = estimator
        self.param_distributions = param_distributions
        self.optimizer = optimizer
        self.n_trials = n_trials
        self.n_iter = n_iter
        self.scoring = scoring
        self.cv = cv
        self.refit = refit
        self.error_score = error_score
        self.return_train_score = return_train_score
        self.random_state = random_state
        self.starts = starts
        self.drop_early = drop_early
        self.time_budget = time_budget
        self.patience = patience
        self.trial_timeout = trial_timeout
        self.callbacks = callbacks
        self.progress = progress
        self.verbose = verbose
        self.journal = journal
        self.retry_failed = retry_failed
        self.n_jobs = n_jobs
        self.resources = resources
        self.address = address

    def __sklearn_tags__(self) -> Tags:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.allow_nan = inner.input_tags.allow_nan
        tags.target_tags.multi_output = inner.target_tags.multi_output
        tags.array_api_support = False
        return tags

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """`params` go to the estimator, `groups` to the splitter, weights to the scorer too."""
        if self.error_score != "raise" and not isinstance(self.error_score, Real):
            raise InputError(f"error_score must be a number or 'raise', got {self.error_score!r}")
        search, space = self._search(), Space(self.param_distributions)
        X, y = indexable(X, y)
        objective = self._objective(X, y, params, space, search.random_state)
        problem = SearchProblem(
            name=type(self.estimator).__name__,
            space=space,
            objective=objective,
            goals=Goals.of(objectives={SINGLE_METRIC: "max"}),
            depends_on=_depends_on(objective, self.scoring),
            settings={"drop_early": True} if self.drop_early else {},
            raises=self.error_score == "raise",
        )
        with autologged(self), search.run(problem) as result:
            self.seed_, self.n_splits_ = search.random_state, objective.n_folds
            self.result_, self.trials_ = result, result.trials
            self._report(result.records, objective)
            if self.refit:
                self._refit(objective)
        return self

    def _search(self) -> OneSearch:
        budgets = {self.n_trials, self.n_iter} - {None}
        if len(budgets) > 1:
            raise InputError("n_iter is another name for n_trials; give only one")
        merged = {"n_trials": next(iter(budgets), None), "progress": self.progress or self.verbose}
        return OneSearch.of(vars(self) | merged)

    def _objective(
        self, X: Any, y: Any, params: dict[str, Any], space: Space, seed: int
    ) -> EstimatorCV:
        routed = self._get_routed_params_for_fit(params)
        splitter = _seeded(check_cv(self.cv, y, classifier=is_classifier(self.estimator)), seed)
        splits = list(splitter.split(X, y, **routed.splitter.split))
        if not splits:
            raise InputError(f"cv gave no splits: {self.cv!r}")
        objective = EstimatorCV(
            estimator=self.estimator,
            X=X,
            y=y,
            splits=splits,
            scorer=self._get_scorers()[0],
            steering=self.refit if isinstance(self.refit, str) else None,
            fit_params=dict(routed.estimator.fit),
            score_params=dict(routed.scorer.score),
            train_scores=self.return_train_score,
            seed=seed,
        )
        # Setting each parameter once finds a misspelt name before any time is spent.
        for example in space.examples():
            objective.configured(example)
        if y is not None and SharedWorkCV.suits(objective, space.names, _by_name(self.scoring)):
            return SharedWorkCV(**vars(objective))
        return objective

    def _report(self, trials: list[Trial], objective: EstimatorCV) -> None:
        if message := failure_report(trials):
            if self.error_score == "raise":
                raise InputError(message)
            warnings.warn(message, FitFailedWarning, stacklevel=3)
        on_failure = np.nan if isinstance(self.error_score, str) else self.error_score
        self.cv_results_ = results = cv_results(trials, self.n_splits_, on_failure)

        metrics = metrics_of(trials)
        self.multimetric_ = metrics != [SINGLE_METRIC] or isinstance(self.scoring, Mapping)
        self.scorer_ = getattr(objective.scorer, "_scorers", objective.scorer)
        if self.multimetric_:
            self._check_refit_for_multimetric(metrics)
        metric = self.refit if self.refit in metrics else metrics[0]
        self.best_index_ = int(self._select_best_index(self.refit, metric, results))
        self.best_params_ = results["params"][self.best_index_]
        self.best_score_ = float(results[f"mean_test_{metric}"][self.best_index_])

    def _refit(self, objective: EstimatorCV) -> None:
        started = time.perf_counter()
        data = (objective.X,) if objective.y is None else (objective.X, objective.y)
        self.best_estimator_ = objective.configured(self.best_params_)
        self.best_estimator_.fit(*data, **objective.fit_params)
        self.refit_time_ = time.perf_counter() - started
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_


def _seeded(splitter: Any, seed: int) -> Any:
    """An unseeded splitter would draw on the global random state."""
    if getattr(splitter, "random_state", seed) is None:
        splitter = copy.copy(splitter)
        splitter.random_state = seed
    return splitter


def _by_name(scoring: Any) -> bool:
    several = scoring.values() if isinstance(scoring, Mapping) else scoring
    listed = several if isinstance(scoring, Mapping | list | tuple | set) else [scoring]
    return all(each is None or isinstance(each, str) for each in listed)


def _depends_on(objective: EstimatorCV, scoring: Any) -> dict[str, Any]:
    return {
        # Trials fit clones, so it does not matter whether it has been fitted.
        "estimator": clone(objective.estimator),
        "data": (objective.X, objective.y),
        "fit": objective.fit_params,
        "splits": tuple(objective.splits),
        "scoring": (scoring, objective.score_params, objective.steering, objective.train_scores),
    }
