"""The progress bars of a table's searches."""

from collections import Counter
from collections.abc import Callable

import numpy as np

from distopt.engine.search.coordinator import Coordinator
from distopt.evaluation.metrics import METRICS
from distopt.evaluation.study import Study
from distopt.progress import Progress
from distopt.tuning.searches import SearchSet


def family_bars(
    study: Study, search_set: SearchSet, progress: Progress
) -> Callable[[Coordinator], None]:
    """One bar for each family, over all its searches."""
    entries = {entry.search.plan.name: entry for entry in search_set.entries}
    budgets = {name: entry.search.plan.n_trials for name, entry in entries.items()}
    scored = dict.fromkeys(entries, 0)
    done, total = Counter[str](), Counter[str]()
    for name, entry in entries.items():
        total[entry.family] += budgets[name]
    best: dict[str, float] = {}
    metric = METRICS[study.metric]

    def watch(coordinator: Coordinator) -> None:
        name, count = coordinator.plan.name, coordinator.n_scored
        family = entries[name].family
        done[family] += count - scored[name]
        scored[name] = count
        if coordinator.finished:
            # A small space runs out before its budget does.
            total[family] -= budgets[name] - count
            budgets[name] = count
        if coordinator.best and entries[name].outer == 0:
            best[family] = min(coordinator.best.loss, best.get(family, np.inf))
        detail = (
            f"best {metric.label} {metric.from_loss(best[family]):.4g}" if family in best else ""
        )
        progress.update(family, done[family], total[family], detail)

    return watch
