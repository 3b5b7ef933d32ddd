"""From a table to a study."""

from dataclasses import replace

import numpy as np

from distopt.errors import InputError
from distopt.evaluation.bundles import bundles_of
from distopt.evaluation.splits import plan_splits
from distopt.evaluation.study import Study
from distopt.evaluation.tasks import task_of
from distopt.models.own import own_family
from distopt.tables import Dataset, Source, load_dataset
from distopt.tables.encode.wild import without_wild_cells
from distopt.tuning.settings import Settings


def study_of(source: Source, settings: Settings) -> Study:
    """Its `data.notes` say all that was decided about the table."""
    data = load_dataset(source, settings.roles, settings.reading, settings.test_data)
    data = without_wild_cells(data, data.roles.keep)
    try:
        return _study(data, settings)
    except InputError:
        if data.times is None or settings.roles.time or settings.roles.time_order:
            raise
    # The user did not ask for the order of time, so too few dates must not stop the run.
    return _study(data.without_time_order(), settings)


def _study(data: Dataset, settings: Settings) -> Study:
    task = task_of(data.schema, data.y, settings.extrapolate)
    metric = task.chosen_metric(settings.scoring, data.y)
    bundles = bundles_of(data, settings.cv, settings.split_repeats)
    outer_splits = plan_splits(
        data,
        bundles.labels,
        task.strata(data.y),
        folds=settings.cv,
        repeats=settings.repeats if data.times is None else 1,
        test_size=settings.test_size,
        nested=settings.nested,
        seed=settings.random_state,
    )
    notes = [*data.notes, *task.notes(data.y, settings.cv), *bundles.notes]
    main = outer_splits[0]
    # The user fixed a test file's rows, so rows that belong together may be on both sides.
    if shared := np.isin(bundles.labels[main.test], bundles.labels[main.train]).sum():
        notes.append(f"{shared:,} test rows share their inputs or group with training rows.")
    return Study(
        replace(data, notes=tuple(notes)),
        outer_splits,
        bundles,
        task,
        metric,
        settings.random_state,
        settings.ensemble,
        {name: own_family(name, each, task.name) for name, each in settings.own_models.items()},
    )
