"""New rows are read as the training table was, and each of them is kept."""

import json

import numpy as np
import pandas as pd
import pytest

from distopt.errors import InputError
from distopt.tables import ReadOptions, Roles, Schema, load_dataset

RNG = np.random.default_rng(0)
CARS = pd.DataFrame(
    {
        "km": RNG.integers(1000, 9999, 12),
        "fuel": ["бензин", "газ"] * 6,
        "age": RNG.permutation(12) % 7,
        "price": RNG.uniform(30, 90, 12).round(2),
    }
)
GERMAN = [
    f"{km / 1000:.3f}\t{fuel}\t{age}\t{price}".replace(f"{price}", f"{price}".replace(".", ","))
    for km, fuel, age, price in CARS.to_numpy()
]
PLAIN = CARS.to_csv(index=False, header=False).splitlines()
# The lines above the data, the data, and the options that training needs.
FILES = {
    "decimal comma": (["km\tfuel\tage\tprice"], GERMAN, {}),
    "encoding": (["km,fuel,age,price"], PLAIN, {"encoding": "cp1251"}),
    "units": (["km,fuel,age,price", "km,,a,EUR"], PLAIN, {}),
    "one unit": (["km,fuel,age,price", ",,,EUR"], PLAIN, {}),
    "dashes": (["km,fuel,age,price", "-,-,-,-"], PLAIN, {}),
    "comments": (["# at (1.0 0.0)"] * 7 + ["# km\tfuel\tage\tprice"], GERMAN, {}),
    "metadata": (["Lot, of 3, in May; 2024"] * 7 + ["km\tfuel\tage\tprice"], GERMAN, {}),
    "no header": ([], GERMAN, {"header": False}),
}


def stored(schema):
    return Schema.from_json(json.loads(json.dumps(schema.to_json())))


@pytest.mark.parametrize("kind", FILES)
def test_one_row_reads_as_it_does_within_the_whole(save, kind):
    head, rows, options = FILES[kind]

    def saved(rows):
        return save("\n".join([*head, *rows]).encode(options.get("encoding", "utf-8")))

    dataset = load_dataset(saved(rows), options=ReadOptions(**options))
    schema = stored(dataset.schema)
    np.testing.assert_array_equal(dataset.X, load_dataset(CARS).X)
    for row, expected in zip(rows[:2], dataset.X, strict=False):
        without_target = row[: row.rindex("\t" if "\t" in row else ",") + 1]
        for line in (row, without_target):
            np.testing.assert_array_equal(schema.encode(saved([line]))[0], [expected])

    clean = CARS.set_axis([*schema.inputs, schema.target], axis=1)[:2].assign(
        **{schema.inputs[0]: 9.792}
    )
    clean.to_excel(book := save(b"", ".xlsx"), index=False)
    for source in (clean, save(clean), book):
        np.testing.assert_array_equal(schema.encode(source)[0][:, 1:], dataset.X[:2, 1:])
        assert schema.encode(source)[0][:, 0].tolist() == [9.792] * 2


def test_cells_that_prove_another_decimal_mark_win(save):
    schema = load_dataset(save("\n".join(["km\tfuel\tage\tprice", *GERMAN]))).schema
    assert schema.encode(save("km\tfuel\tage\n9.792\tgas\t1.5"))[0].tolist() == [[9.792, 2, 1.5]]


def test_rows_without_a_header_bind_by_position_or_are_refused(save):
    roles, options = Roles(target="column1", drop=("column2",)), ReadOptions(header=False)
    schema = load_dataset(save("\n".join(PLAIN)), roles, options).schema
    assert schema.encode(save("3,4.5"))[0].tolist() == [[3, 4.5]]
    with pytest.raises(InputError, match="no header and 3 columns"):
        schema.encode(save("газ,3,4.5"))


def test_the_training_sheet_is_read_again(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        CARS[::-1].to_excel(book, sheet_name="Old", index=False)
        CARS.to_excel(book, sheet_name="New", index=False)
    dataset = load_dataset(path, options=ReadOptions(sheet="2"))
    np.testing.assert_array_equal(stored(dataset.schema).encode(path)[0], dataset.X)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_every_row_is_kept(tmp_path, suffix):
    new = pd.concat([CARS[:0].reindex([0]), CARS[:6], CARS[:0].reindex([0])], ignore_index=True)
    new.loc[len(new)] = [new["km"].mean(), "Average", new["age"].mean(), new["price"].mean()]
    path = tmp_path / f"new{suffix}"
    {".csv": new.to_csv, ".xlsx": new.to_excel, ".parquet": new.to_parquet}[suffix](
        path, index=False
    )
    np.testing.assert_allclose(
        load_dataset(CARS).schema.encode(path)[0][:, 0], new["km"].astype(float)
    )


def test_an_empty_line_is_a_row_only_in_a_single_column(save):
    schema = load_dataset(CARS, Roles(features=("km",))).schema
    np.testing.assert_array_equal(
        schema.encode(save('km\n1\n\n3\n""\n\n'))[0].T, [[1, np.nan, 3, np.nan]]
    )
    np.testing.assert_array_equal(
        schema.encode(save("km,a\n1,2\n\n,\n3,4\n,\n"))[0].T, [[1, np.nan, 3, np.nan]]
    )


@pytest.mark.parametrize("row", [",,", "NA,NA,NA", "-,-,-", ",Average,", "1,Total,2"])
@pytest.mark.parametrize("count", [1, 7])
def test_rows_that_say_little_are_kept(save, row, count):
    path = save("\n".join(["km,fuel,age", *[row] * count]))
    assert len(load_dataset(CARS).schema.encode(path)[0]) == count


def test_a_mistake_in_the_first_row_is_not_taken_for_units(save):
    with pytest.raises(InputError, match="'lots' is not a number"):
        load_dataset(CARS).schema.encode(save("km,fuel,age\nlots,газ,\n1,газ,2\n3,газ,4"))


@pytest.mark.parametrize("delimiter", [",", " "])
def test_cells_as_written(save, delimiter):
    lines = ["# x", "id km fuel age", "007 1.50 TRUE NA", "010 1e3 TRUE 2"]
    table = load_dataset(CARS).schema.read(
        save("\n".join(lines).replace(" ", delimiter).replace("#,", "# "))
    )
    written = [table[name].as_written().to_pylist() for name in table.names]
    assert written == [["007", "010"], ["1.50", "1e3"], ["TRUE", "TRUE"], ["NA", "2"]]


def test_a_sheets_cells_keep_their_types(save):
    new = CARS[:2].assign(id=["007", "010"], km=[1.234, 2.5], age=[1, 2], mixed=[1.234, "a"])
    new.to_excel(path := save(b"", ".xlsx"), index=False, startrow=2, startcol=1)
    table = load_dataset(CARS).schema.read(path)
    written = [table[name].as_written().to_pylist() for name in ("id", "km", "age", "mixed")]
    assert repr(written) == repr([["007", "010"], [1.234, 2.5], [1, 2], ["1.234", "a"]])
