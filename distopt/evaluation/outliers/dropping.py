"""Names a study's suspect rows, and on request keeps them out of its fits."""

from dataclasses import replace

from distopt.evaluation.outliers.suspects import find_suspects
from distopt.evaluation.study import Study
from distopt.tables.wording import counted, quoted

MOST_NAMED = 5


def with_suspects(study: Study, drop: bool) -> Study:
    if study.data.schema.classes:
        return _noting(study, "--drop-outliers leaves classes as they are.") if drop else study
    study = replace(study, suspects=find_suspects(study.rows), drops_outliers=drop)
    if drop:
        # Each split judges its training rows afresh, since its test rows may influence nothing.
        splits = [
            outer.dropping(outer.train[find_suspects(study.rows.part(outer.train)).rows])
            for outer in study.outer_splits
        ]
        study = replace(study, outer_splits=splits)
    if len(study.suspects.rows):
        return _noting(study, _named(study))
    return _noting(study, "No row is an outlier among all the others.") if drop else study


def _named(study: Study) -> str:
    data, (rows, expected) = study.data, study.suspects
    named = [
        f"{data.place(row)} has {data.y[row]:.6g}, not about {usual:.3g}"
        for row, usual in zip(rows[:MOST_NAMED].tolist(), expected, strict=False)
    ]
    more = f"; and {len(rows) - MOST_NAMED:,} more" * (len(rows) > MOST_NAMED)
    advice = (
        "Such rows are left out of training, and still scored."
        if study.drops_outliers
        else "Check the target and the inputs there. --drop-outliers leaves such rows out of "
        "training."
    )
    return (
        f"{counted(len(rows), 'suspect row')}, with {quoted(data.schema.target)} far from what "
        f"the other rows predict: {'; '.join(named)}{more}. {advice}"
    )


def _noting(study: Study, note: str) -> Study:
    return replace(study, data=replace(study.data, notes=(*study.data.notes, note)))
