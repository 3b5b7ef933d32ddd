"""Names a table's suspect rows, and keeps them out of a split's fits."""

from distopt.evaluation.outliers.suspects import Suspects, find_suspects
from distopt.evaluation.splits import OuterSplit
from distopt.evaluation.training import Rows
from distopt.tables import Dataset
from distopt.wording import counted, quoted

MOST_NAMED = 5


def without_outliers(outer: OuterSplit, table: Rows) -> OuterSplit:
    """Judges the training rows afresh, since the test rows may influence nothing."""
    return outer.dropping(outer.train[find_suspects(table.part(outer.train)).rows])


def notes_on(suspects: Suspects, data: Dataset, drop: bool) -> list[str]:
    if len(suspects.rows):
        return [_named(suspects, data, drop)]
    if data.schema.classes:
        return ["--drop-outliers leaves classes as they are."] * drop
    return ["No row is an outlier among all the others."] * drop


def _named(suspects: Suspects, data: Dataset, drop: bool) -> str:
    rows, expected = suspects
    named = [
        f"{data.place(row)} has {data.y[row]:.6g}, not about {usual:.3g}"
        for row, usual in zip(rows[:MOST_NAMED].tolist(), expected, strict=False)
    ]
    more = f"; and {len(rows) - MOST_NAMED:,} more" * (len(rows) > MOST_NAMED)
    advice = (
        "Such rows are left out of training, and still scored."
        if drop
        else "Check the target and the inputs there. --drop-outliers leaves such rows out of "
        "training."
    )
    return (
        f"{counted(len(rows), 'suspect row')}, with {quoted(data.schema.target)} far from what "
        f"the other rows predict: {'; '.join(named)}{more}. {advice}"
    )
