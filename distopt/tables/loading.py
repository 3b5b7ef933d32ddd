"""From a source and the user's roles to a checked Dataset."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from distopt.arrays import Bools, Floats, Ints
from distopt.errors import InputError
from distopt.tables import limits
from distopt.tables.columns.column import Column, read_ids
from distopt.tables.columns.copies import refuse_copies
from distopt.tables.columns.features import FeatureReader
from distopt.tables.columns.identifiers import is_identifier
from distopt.tables.columns.roles import named_columns, resolve, respelled, with_dates_named
from distopt.tables.columns.schema import Schema, read_exposure
from distopt.tables.columns.structure import Structure, find_structure
from distopt.tables.columns.suggested import without_suggested
from distopt.tables.columns.target import Label, describe_task, read_known_target, read_target
from distopt.tables.columns.values.doubts import naming_every_doubt
from distopt.tables.columns.values.kinds import describe_bounds, infer_kind, read_quantities
from distopt.tables.columns.values.levels import distinct_words
from distopt.tables.columns.values.marks import check_marks, common_marks
from distopt.tables.dataset import Dataset
from distopt.tables.options import ReadOptions, Roles, Source
from distopt.tables.read.sources import read_table, within_memory
from distopt.tables.read.table import Cells, Table
from distopt.wording import counted, quoted


@within_memory()
def load_dataset(
    source: Source,
    roles: Roles = Roles(),  # noqa: B008 (frozen)
    options: ReadOptions = ReadOptions(),  # noqa: B008
    test: Source | None = None,
) -> Dataset:
    """Reads a table. The rows of `test` are bound by name and appended; they choose nothing."""
    group_codes: dict[str, int] = {}
    table = read_table(source, options, [*named_columns(roles).values(), *roles.features])
    table = without_suggested(with_dates_named(table), roles)
    check_marks(table)
    given = resolve(roles, table)
    default = " (the last column)" if roles.target is None else ""
    table = table.noting(f"Target: {quoted(str(given.target))}{default}.")
    dataset = _training_set(table, given, group_codes)
    if test is not None:
        table = read_table(test, options, dataset.schema.inputs, trained=dataset.schema.reading)
        dataset = _joined(dataset, _test_set(with_dates_named(table), given, dataset, group_codes))
    del table
    pa.default_memory_pool().release_unused()
    return dataset


def _training_set(table: Table, roles: Roles, group_codes: dict[str, int]) -> Dataset:
    target = table[str(roles.target)]
    with naming_every_doubt(_readers(table, roles)):
        y, classes = read_target(target, roles)
    notes = describe_task(y, classes, roles.task) + ([] if classes else describe_bounds(target, y))
    table, y, rows = _usable_rows(table, roles, y)
    _check_target(table, roles, y, classes)

    reader = FeatureReader(table, roles)
    given = _given_structure(table, roles, group_codes)
    structure = find_structure(
        given, roles, reader.repeated_identifiers(), reader.dates_and_clocks(), rows
    )
    with naming_every_doubt(reader.readers()):
        features, X, remarks = reader.read(structure, rows)
    schema = Schema(
        target.name, features, roles.exposure, common_marks(table), classes, table.reading
    )
    refuse_copies(table.source, schema, X, y, roles)

    table = table.noting(*notes, _describe(schema, X), *remarks, *structure.notes)
    id_column, ids = _read_ids(table, roles, structure)
    roles = replace(
        roles,
        task="classification" if classes else "regression",
        group=structure.group,
        time=structure.time,
        time_order=structure.times is not None,
    )
    dataset = _with_roles(table, roles, schema, X, y, rows, structure)
    dataset = replace(dataset, id_column=id_column, ids=ids, parts=structure.parts)
    if id_column and not is_identifier(table[id_column.name]):
        dataset = replace(dataset, ids_are_private=False)
    if roles.drop_duplicates:
        dataset = _without_duplicates(dataset)
        _check_target(table, roles, dataset.y, classes)
    return dataset


def _readers(table: Table, roles: Roles) -> Iterator[Callable[[], object]]:
    yield partial(read_target, table[str(roles.target)], roles)
    if len(table) >= limits.MIN_ROWS:
        yield from FeatureReader(table, roles).readers()


def _test_set(table: Table, roles: Roles, train: Dataset, group_codes: dict[str, int]) -> Dataset:
    schema, as_is = train.schema, roles.target in roles.keep
    roles = respelled(roles, table)
    y = read_known_target(table[str(roles.target)], schema.classes, as_is)
    table, y, rows = _usable_rows(table, roles, y)
    if not len(table):
        raise InputError(f"{table.source} has no rows with a target to test on")
    X, _ = schema.encode_table(table)
    # What was chosen by default only shapes the folds, so a test table need not have it.
    structure = _given_structure(table, roles, group_codes)
    if train.groups is not None and structure.groups is None:
        structure.groups = train.groups.max() + rows
    if train.times is not None and structure.times is None:
        structure.times = train.times.max() + rows
    test = _with_roles(table, roles, schema, X, y, rows, structure)
    return replace(test, ids=np.full(len(y), np.nan), parts=np.zeros_like(rows))


def _given_structure(table: Table, roles: Roles, group_codes: dict[str, int]) -> Structure:
    groups = _read_groups(table[roles.group], group_codes) if roles.group else None
    times = _read_times(table[roles.time]).copy() if roles.time else None
    return Structure(roles.group, groups, time=roles.time, times=times)


def _read_ids(
    table: Table, roles: Roles, structure: Structure
) -> tuple[Column, Floats] | tuple[None, None]:
    """The groups' names, unless they are dates, or the user's choice of columns leaves them out."""
    name = structure.group
    if name is None or name in roles.drop or (roles.features and name != roles.group):
        return None, None
    if name == roles.time or infer_kind(table[name]) == "date":
        return None, None
    return read_ids(table[name])


def _usable_rows(table: Table, roles: Roles, y: Floats) -> tuple[Table, Floats, Ints]:
    """The rows that have a target and some weight, their targets and their numbers."""
    shape = f"{counted(len(table), 'row')} and {counted(len(table.names), 'column')}"
    table = replace(table, notes=(f"Read {shape} from {table.source}.", *table.notes))
    rows = np.arange(len(table)) + 1

    def leave_out(unusable: Bools, reason: str) -> None:
        nonlocal table, y, rows
        if unusable.any():
            first = f"{table.line_word} {table.lines[unusable][0]}"
            note = (
                f"Left out {counted(int(unusable.sum()), 'row')} with {reason}, first at {first}."
            )
            table, y, rows = table.keep(~unusable).noting(note), y[~unusable], rows[~unusable]

    leave_out(np.isnan(y), "no target")
    if roles.weight:
        leave_out(_read_weights(table[roles.weight]) == 0, "zero weight")
    return table, y, rows


def _with_roles(
    table: Table,
    roles: Roles,
    schema: Schema,
    X: Floats,
    y: Floats,
    rows: Ints,
    structure: Structure,
) -> Dataset:
    return Dataset(
        schema,
        X,
        y.copy(),  # Arrow's own buffer is read-only, and may be the caller's frame
        weights=_read_weights(table[roles.weight]).copy() if roles.weight else None,
        exposure=read_exposure(table[roles.exposure]).copy() if roles.exposure else None,
        groups=structure.groups,
        times=structure.times,
        rows=rows,
        notes=table.notes,
        roles=roles,
        lines=table.lines,
        line_words=(table.line_word,),
    )


def _check_target(table: Table, roles: Roles, y: Floats, classes: tuple[Label, ...]) -> None:
    if len(y) < limits.MIN_ROWS:
        raise InputError(
            f"{table.source} has too few rows: {len(y)} usable for the target {roles.target!r}, "
            f"and at least {limits.MIN_ROWS} are needed"
        )
    if y.min() == y.max():
        value = repr(classes[int(y[0])]) if classes else f"{y[0]:g}"
        raise InputError(
            f"{table.source}: the target {roles.target!r} is constant ({value} in every row), "
            "so there is nothing to predict"
        )
    if classes and roles.exposure:
        raise InputError(
            f"--exposure scales an amount, but the target {roles.target!r} holds classes. "
            "Leave it out, or give --task regression if the target counts events"
        )


def _read_weights(cells: Cells) -> Floats:
    weights = read_quantities(cells, "number")
    if not (weights >= 0).all():
        raise cells.error(~(weights >= 0), "cannot be a weight, which must be zero or more")
    return weights


def _read_times(cells: Cells) -> Floats:
    times = read_quantities(cells, "date" if infer_kind(cells) == "date" else "number")
    if np.isnan(times).any():
        raise cells.error(np.isnan(times), "gives no time, and --time needs one in every row")
    return times


def _read_groups(cells: Cells, codes: dict[str, int]) -> Ints:
    """Numbers the groups as they first appear, adding to `codes`."""
    words, places, _ = distinct_words(cells)
    blank = np.array([word in ("", "nan") for word in words])[places]
    if blank.any():
        raise cells.error(blank, "names no group, and --group needs one in every row")
    return np.array([codes.setdefault(word, len(codes)) for word in words])[places]


def _describe(schema: Schema, X: Floats) -> str:
    kinds: Counter[str] = Counter(column.kind for column in schema.features)
    words = {"number": "numeric", "category": "categorical", "date": "date"}
    counts = ", ".join(f"{kinds[kind]} {word}" for kind, word in words.items() if kinds[kind])
    gaps = sum(int(np.isnan(values).sum()) for values in X.T)
    return f"Features: {counts}" + (f"; {counted(gaps, 'missing cell')}." if gaps else ".")


def _without_duplicates(dataset: Dataset) -> Dataset:
    import pandas as pd

    arrays = _row_arrays(dataset)
    # These only label rows.
    ignored = {"ids", "parts", "rows", "lines", *["times"] * (not dataset.roles.time)}
    compared = np.column_stack([array for name, array in arrays.items() if name not in ignored])
    repeated = pd.DataFrame(compared, copy=False).duplicated().to_numpy()
    note = f"Left out {counted(int(repeated.sum()), 'duplicate row')}."
    kept: dict[str, Any] = {name: array[~repeated] for name, array in arrays.items()}
    return replace(dataset, **kept, notes=(*dataset.notes, note))


def _joined(train: Dataset, test: Dataset) -> Dataset:
    arrays: dict[str, Any] = {
        name: np.concatenate([array, getattr(test, name)])
        for name, array in _row_arrays(train).items()
    }
    notes = (*train.notes, *(f"Test table: {note}" for note in test.notes))
    words = train.line_words + test.line_words
    return replace(train, **arrays, notes=notes, test_rows=len(test.y), line_words=words)


def _row_arrays(dataset: Dataset) -> dict[str, np.ndarray]:
    return {name: value for name, value in vars(dataset).items() if isinstance(value, np.ndarray)}
