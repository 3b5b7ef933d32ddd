"""From a table to a study."""

from dataclasses import replace

import numpy as np

from distopt.errors import InputError
from distopt.evaluation.bundles import bundles_of
from distopt.evaluation.outliers.dropping import notes_on, without_outliers
from distopt.evaluation.outliers.suspects import find_suspects
from distopt.evaluation.search_sample import with_sample
from distopt.evaluation.splits import plan_splits
from distopt.evaluation.study import Study
from distopt.evaluation.tasks import task_of
from distopt.evaluation.training import Rows
from distopt.models.own import own_family
from distopt.tables import Dataset, Source, load_dataset
from distopt.tables.encode.wild import without_wild_cells
from distopt.threads import one_thread
from distopt.tuning.settings import Settings


def study_of(source: Source, settings: Settings) -> Study:
    """Its `data.notes` say all that was decided about the table."""
    data = load_dataset(source, settings.roles, settings.reading, settings.test_data)
    data = without_wild_cells(data, data.roles.keep)
    is_time_given = bool(settings.roles.time or settings.roles.time_order)
    if settings.leave_one_out and data.times is not None:
        raise InputError(
            "the rows are in time order, and --leave-one-out would train on later rows than it "
            "tests. Give --nested instead" + ", or add --no-time-order" * (not is_time_given)
        )
    try:
        return _study(data, settings)
    except InputError:
        if data.times is None or is_time_given:
            raise
    # The user did not ask for the order of time, so too few dates must not stop the run.
    return _study(data.without_time_order(), settings)


def _study(data: Dataset, settings: Settings) -> Study:
    task = task_of(data.schema, data.y, settings.extrapolate, settings.scoring)
    metric = task.chosen_metric(settings.scoring, data.y)
    bundles, strata = bundles_of(data, settings.cv, settings.split_repeats), task.strata(data.y)
    outer_splits = plan_splits(
        data,
        bundles.labels,
        strata,
        folds=settings.cv,
        repeats=settings.repeats if data.times is None else 1,
        test_size=settings.test_size,
        nested=settings.nested,
        seed=settings.random_state,
        leave_one_out=settings.leave_one_out,
    )
    outer_splits = [
        with_sample(outer, data.y, strata, settings.search_rows, settings.random_state)
        for outer in outer_splits
    ]
    notes = [*data.notes, *task.notes(data.y, settings.cv), *bundles.notes]
    main = outer_splits[0]
    if main.sample is not None:
        notes.append(
            f"The search uses {len(main.sample):,} of the {len(main.train):,} training rows, and "
            "its winners are fitted on all. --search-rows sets that number."
        )
    # The user fixed a test file's rows, so rows that belong together may be on both sides.
    if shared := np.isin(bundles.labels[main.test], bundles.labels[main.train]).sum():
        notes.append(f"{shared:,} test rows share their inputs or group with training rows.")
    if settings.leave_one_out:
        notes.append(_cost_of_leaving_out(data, len(outer_splits) - 1))
    if main.has_one_row_a_fold:
        if not task.metrics[metric].defined(data.y[:1]):
            raise InputError(f"{metric} is undefined in a fold of one row; give a smaller --cv")
        notes.append(
            "Each fold has one row, so the CV scores pool the folds. The search tunes to them; "
            "--leave-one-out gives such scores for rows that it never saw."
        )
    with one_thread():
        suspects = find_suspects(table := Rows.of(data))
        if settings.drop_outliers:
            outer_splits = [without_outliers(outer, table) for outer in outer_splits]
    notes += notes_on(suspects, data, settings.drop_outliers)
    return Study(
        replace(data, notes=tuple(notes)),
        outer_splits,
        bundles,
        task,
        metric,
        settings.random_state,
        settings.ensemble,
        {name: own_family(name, each, task.name) for name, each in settings.own_models.items()},
        suspects=suspects,
        drops_outliers=settings.drop_outliers,
        leaves_one_out=settings.leave_one_out,
    )


def _cost_of_leaving_out(data: Dataset, folds: int) -> str:
    kind = "rows" if folds == len(data.y) else "distinct rows" if data.groups is None else "groups"
    is_joined = data.groups is not None and folds < len(np.unique(data.groups))
    return (
        f"Each of {folds} {'sets of groups that share inputs' if is_joined else kind} is left out "
        "in turn, and tested after a search of its own."
    )
