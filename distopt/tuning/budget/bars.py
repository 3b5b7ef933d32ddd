"""The progress bars of a table's searches."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from distopt.engine.search.coordinator import Coordinator
from distopt.evaluation.metrics import METRICS
from distopt.evaluation.study import Study
from distopt.progress import Progress
from distopt.tuning.searches import SearchSet


def family_bars(
    study: Study, search_set: SearchSet, allowances: Sequence[int], progress: Progress
) -> Callable[[Coordinator], None]:
    """One bar for each family, over all its searches. Their `allowances` may grow."""
    entries = {entry.search.plan.name: entry for entry in search_set.entries}
    places = {name: place for place, name in enumerate(entries)}
    scored, budgets = Counter[str](), Counter[str]()
    done, total = Counter[str](), Counter[str]()
    best: dict[str, float] = {}
    metric, allocates = METRICS[study.metric], search_set.settings.allocates

    def watch(coordinator: Coordinator) -> None:
        name, count = coordinator.plan.name, coordinator.n_scored
        family = entries[name].family
        budget = allowances[places[name]] if allocates else coordinator.plan.n_trials
        # A small space runs out before its budget does.
        budget = count if coordinator.finished else budget
        done[family] += count - scored[name]
        total[family] += budget - budgets[name]
        scored[name], budgets[name] = count, budget
        if coordinator.best and entries[name].outer == 0:
            best[family] = min(coordinator.best.loss, best.get(family, np.inf))
        detail = (
            f"best {metric.label} {metric.from_loss(best[family]):.4g}" if family in best else ""
        )
        if total[family]:
            progress.update(family, done[family], total[family], detail)

    return watch
