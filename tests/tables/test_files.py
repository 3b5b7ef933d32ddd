"""Formats and layouts: every way of saving a table gives the clean table's Dataset."""

import bz2
import csv
import gzip
import io
import lzma
import subprocess
import sys
import unicodedata
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from distopt.errors import InputError
from distopt.tables import ReadOptions, Roles, limits, load_dataset
from distopt.tables.read.sources import read_table


def text(frame, **options):
    return frame.to_csv(index=False, **options)


def with_line(frame, number, line):
    lines = text(frame).splitlines()
    return "\n".join([*lines[: number - 1], line, *lines[number - 1 :]])


def binary(write, **options):
    buffer = io.BytesIO()
    write(buffer, **options)
    return buffer.getvalue()


def cells(frame):
    return [list(frame), *frame.astype(object).where(frame.notna(), None).to_numpy().tolist()]


def workbook(**sheets):
    book = openpyxl.Workbook(write_only=True)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "hidden" else "visible"
        for row in rows:
            sheet.append(list(row))
    return binary(book.save)


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


RESAVINGS = {
    "clean": text,
    "semicolons and decimal commas": lambda f: text(f, sep=";", decimal=","),
    "quoted decimal commas": lambda f: text(f, decimal=","),
    "tabs": lambda f: text(f, sep="\t"),
    "bars": lambda f: text(f, sep="|"),
    "spaces": lambda f: text(f, sep=" ", na_rep="?"),
    "declared separator": lambda f: "sep=;\n" + text(f, sep=";"),
    "all quoted": lambda f: text(f, quoting=csv.QUOTE_ALL),
    "padded quotes": lambda f: text(f, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "windows": lambda f: text(f, lineterminator="\r\n").encode("cp1252"),
    "old mac": lambda f: text(f, lineterminator="\r"),
    "byte order mark": lambda f: text(f).encode("utf-8-sig"),
    "utf-16": lambda f: text(f, sep="\t").encode("utf-16"),
    "utf-16 big-endian": lambda f: ("\ufeff" + text(f)).encode("utf-16-be"),
    "decomposed accents": lambda f: unicodedata.normalize("NFD", text(f)),
    "title": lambda f: "Survey, spring\n\n" + text(f),
    "comments": lambda f: "# Source: lab\n# Rows: 40\n" + text(f) + "# end, at last\n",
    "group names": lambda f: "Where,,,What,,,\n" + text(f),
    "units": lambda f: with_line(f, 2, ",,,-,°C,kg/m3,$"),
    "dashes for units": lambda f: with_line(f, 2, ",,,-,-,-,-"),
    "blank rows": lambda f: with_line(f, 9, ",,,,,,\n\n  ") + "\n\n\n",
    "second header": lambda f: with_line(f, 9, "Autumn\n" + text(f).splitlines()[0]),
    "total under dates": lambda f: text(f) + f"Total,,,{f['count'].sum()},,,{f.price.sum()}\n",
    "legend": lambda f: text(f) + "\nsite: where, roughly\nMade by logger 2,3\n",
    "legend in a sheet": lambda f: workbook(A=[*cells(f), [], ["site", "where"], ["v", 2]]),
    "header on each page": lambda f: "".join(text(f[i : i + 4]) for i in range(0, 40, 4)),
    "long footer": lambda f: text(f) + "\n" + "Axis scale is set to 1\n" * 25,
    "second table": lambda f: text(f) + "\nSummary\nsite,visits\nBern,3\nChur,4\n",
    "small table above": lambda f: "a,b,c,d,e,f,g\n2020-01-01,x,True,1,2,3,4\n\n" + text(f),
    "metadata": lambda f: "Origin,Id,a,b,c,d,e,f\nlogger,17,-,x,1,2,3,r2\n" + text(f),
    "long metadata": lambda f: "# note, 1\n" * 250 + "Gain is 12\n" * 50 + text(f),
    "percent comments": lambda f: "% Model,demo.mph\n% Nodes,40\n% " + text(f),
    "two rows of units": lambda f: with_line(f, 2, "TS,,,n,C,m,$\n,,,Tot,Avg,Avg,Smp"),
    "numbered columns": lambda f: workbook(A=[range(1, 8), *cells(f)]),
    "notes sheet first": lambda f: workbook(A=[[name, "is"] for name in [*f] * 2], B=cells(f)),
    "hidden sheet first": lambda f: workbook(hidden=cells(f[:20]), B=cells(f)),
    "gzip": lambda f: gzip.compress(text(f).encode()),
    "bzip2": lambda f: bz2.compress(text(f).encode()),
    "xz": lambda f: lzma.compress(text(f).encode()),
    "zip": lambda f: zipped({"README.txt": "x", "__MACOSX/._a.csv": "x", "d/a.csv": text(f)}),
    "zipped workbook": lambda f: zipped({"a.xlsx": workbook(A=cells(f))}),
    "json lines": lambda f: f.to_json(orient="records", lines=True, date_format="iso"),
    "blank columns": lambda f: "".join(f",{line},\n" for line in text(f).splitlines()),
    "padded names": lambda f: text(f.rename(columns=lambda name: f" {name.upper()} ")),
    "pandas index": lambda f: f.to_csv(),
    "R row names": lambda f: f.set_axis(f.index + 1).to_csv(index_label=False, na_rep="NA"),
    "spreadsheet errors": lambda f: text(f, na_rep="#DIV/0!"),
    "thousands": lambda f: text(f.assign(count=f["count"].map("{:,}".format))),
    "day first": lambda f: text(f, date_format="%d.%m.%Y"),
    "month first": lambda f: text(f, date_format="%m/%d/%y"),
    "month names": lambda f: text(f, date_format="%d %b %Y"),
    "xlsx": lambda f: binary(f.to_excel, index=False),
    "xlsx with margins": lambda f: binary(f.to_excel, index=False, startrow=3, startcol=2),
    "parquet": lambda f: binary(f.to_parquet),
    "parquet with an index": lambda f: binary(f.set_index("day").to_parquet),
}


# Where a row that holds no inputs gets a prediction all the same.
EXTRA_ROW = {
    "dashes for units": 0,
    "blank rows": 7,
    "total under dates": 40,
    "legend in a sheet": [40, 41, 42],
}


@pytest.mark.parametrize("saving", RESAVINGS)
def test_a_resaved_table_loads_and_encodes_like_the_frame(frame, save, saving):
    path, clean = save(RESAVINGS[saving](frame)), load_dataset(frame)
    loaded = load_dataset(path)
    np.testing.assert_array_equal(loaded.X, clean.X)
    assert loaded.digest() == clean.digest()
    assert loaded.rows.tolist() == list(range(1, 41))
    np.testing.assert_array_equal(loaded.schema.encode(frame)[0], clean.X)
    if saving not in ("second table", "small table above"):
        encoded = clean.schema.encode(path)[0]
        np.testing.assert_array_equal(np.delete(encoded, EXTRA_ROW.get(saving, []), 0), clean.X)


SOLVER_HEADERS = {
    "% Nodes:   12\n% x     y     T (K) @ t=0": ["x", "y", "T (K) @ t=0"],
    "% Nodes of 12\n% Unit is m\n% x y dT/dt": ["x", "y", "dT/dt"],
    "x y T (K)": ["x", "y", "T (K)"],
    '"report"\n"Time Step" "y etc.."\n("Time Step" "y" "T")': ["Time Step", "y", "T"],
    "# rig\n#  inlet T   y    heat out\n#  (C)   (l/min)   (W)": ["inlet T", "y", "heat out"],
    "#x y T\n#yr degC m/s": ["#x", "y", "T"],
}


@pytest.mark.parametrize("header", SOLVER_HEADERS)
def test_names_between_spaces(save, header):
    values = np.random.default_rng(0).normal(size=(12, 3))
    rows = ["   ".join(map(repr, row)) for row in values.tolist()]
    dataset = load_dataset(save("\n".join([header, *rows])))
    assert [*dataset.schema.inputs, dataset.schema.target] == SOLVER_HEADERS[header]
    np.testing.assert_array_equal(dataset.y, values[:, 2])


@pytest.mark.parametrize(
    "header",
    [
        [["Inlet", None, "Outlet", None, "Result"], ["T", "flow", "T", "flow", "heat"]],
        [["Inlet", None, "Outlet", None, "heat"], ["T", "flow", "T", "flow", None]],
    ],
)
def test_a_merged_header_tells_equal_names_apart(save, header):
    rows = np.random.default_rng(0).normal(size=(12, 5)).tolist()
    schema = load_dataset(save(workbook(A=header + rows))).schema
    assert schema.inputs == ["Inlet T", "Inlet flow", "Outlet T", "Outlet flow"]
    assert schema.target == "heat"


def test_without_a_header_the_block_of_rows_is_found(save):
    rows = [f"{i * i % 7},{i % 3},{i / 4}" for i in range(12)]
    path = save("\n".join(['"Data file"', "0,2", "VARIABLES = x,y,z", *rows]))
    dataset = load_dataset(path, options=ReadOptions(header=False))
    assert (dataset.schema.inputs, dataset.schema.target) == (["column1", "column2"], "column3")
    assert dataset.y.tolist() == [i / 4 for i in range(12)]


def test_arff(save):
    head = "% A comment\n@RELATION r\n@attribute 'dry mass' real\n@attribute lot {a,'b c'}\n"
    rows = [f"{i * i % 7}.5,{'a' if i % 2 else repr('b c')},{i / 4}" for i in range(11)]
    dataset = load_dataset(save("\n".join([head + "@attribute y real", "@data", *rows, "?,?,9"])))
    assert dataset.schema.inputs == ["dry mass", "lot"]
    assert dataset.schema.features[1].levels == ("a", "b c")
    np.testing.assert_array_equal(dataset.X[[2, -1]], [[4.5, 1], [np.nan, np.nan]])


@pytest.mark.parametrize("name", [None, "day"])
def test_an_index_of_times_is_the_first_column(frame, save, name):
    indexed = frame.set_index("day").rename_axis(name)
    for source in (indexed, indexed.to_period("D"), save(binary(indexed.to_parquet))):
        table = read_table(source, ReadOptions())
        assert table.names[0] == (name or "")
        assert table.columns[0].to_pylist() == frame["day"].tolist()


@pytest.mark.parametrize("separator", [",", " "])
def test_floats_are_exact(save, separator):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(300, 3)) * 10.0 ** rng.integers(-300, 300, (300, 3))
    lines = [separator.join(map(repr, row)) for row in values.tolist()]
    dataset = load_dataset(save("\n".join([separator.join("abc"), *lines])))
    np.testing.assert_array_equal(np.column_stack([dataset.X, dataset.y]), values)


@pytest.mark.parametrize("header", ["r z c", "solver: v2\nr z c", "a long title in words\nr z c"])
def test_numpy_savetxt(tmp_path, header):
    values = np.random.default_rng(0).normal(size=(12, 3))
    np.savetxt(tmp_path / "field.dat", values, header=header)
    dataset = load_dataset(tmp_path / "field.dat")
    assert dataset.schema.inputs == ["r", "z"]
    np.testing.assert_array_equal(dataset.y, values[:, 2])


@pytest.mark.parametrize("title", ["", "# rig export\n#\n", "# made by rig\n"])
def test_commented_names_above_commented_units(save, title):
    rows = "".join(f"  {i * 7 % 31}.5   {i % 7}.25   {i * i}.0\n" for i in range(30))
    header = "#  inlet temp   flow   heat output\n#  (C)   (l/min)   (W)\n"
    schema = load_dataset(save(title + header + rows)).schema
    assert [*schema.inputs, schema.target] == ["inlet temp", "flow", "heat output"]


def test_aligned_columns_with_a_tab_and_quoted_names(save):
    rows = [f'{i + 10}.0   {i % 3}   {i * i}.\t"make {i % 2}"' for i in range(30)]
    dataset = load_dataset(save("\n".join(["mpg cyl weight car", *rows])), Roles(target="mpg"))
    assert dataset.schema.features[2].levels == ("make 0", "make 1")


@pytest.mark.parametrize("names", [[0, 1, 2, 3], [850, 852, 854, "fat"], [2019, 2020, 2021, 2022]])
def test_numbers_as_column_names(save, names):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 4)), columns=names)
    assert load_dataset(save(frame)).digest() == load_dataset(frame).digest()


@pytest.mark.parametrize("name", ["26 ℃ ± 2 µm № 温度 ✅", "Al₂O₃", "ΔP"])
def test_valid_utf8_is_taken_as_utf8(frame, save, name):
    frame = frame[["count", "price"]].rename(columns={"price": name})
    assert load_dataset(save(frame)).schema.target == name


def test_padding_with_nul_does_not_stop_the_sniffer(frame, save):
    data = text(frame, sep=";", decimal=",").replace("Paulo", "Paulo\0")
    np.testing.assert_array_equal(load_dataset(save(data)).y, frame["price"])


def test_a_named_encoding(frame, save):
    data = text(frame[["count", "price"]].rename(columns={"price": "цена"})).encode("cp1251")
    assert load_dataset(save(data), options=ReadOptions(encoding="cp1251")).schema.target == "цена"
    for wrong in (None, "utf-8", "klingon"):
        with pytest.raises(InputError, match="--encoding"):
            load_dataset(save(data), options=ReadOptions(encoding=wrong))


def test_sheets(frame, tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Exported today": []}).to_excel(book, sheet_name="Cover", index=False)
        frame.to_excel(book, sheet_name="All", index=False)
        frame[:15].to_excel(book, sheet_name="Some", index=False)
    assert len(load_dataset(path).y) == 40
    assert load_dataset(path).schema.reading.other_sheets == ["Cover", "Some"]
    assert len(load_dataset(path, options=ReadOptions(sheet="some")).y) == 15
    assert len(load_dataset(path, options=ReadOptions(sheet="3")).y) == 15
    with pytest.raises(InputError, match="'Cover', 'All', 'Some'"):
        load_dataset(path, options=ReadOptions(sheet="None"))


def test_a_workbook_error_names_the_sheets_own_row(frame, save):
    frame = frame.astype({"count": object})
    frame.loc[4, "count"] = "lots"
    with pytest.raises(InputError, match="row 9, column 'count': 'lots'"):
        load_dataset(save(binary(frame.to_excel, index=False, startrow=3)))


BROKEN = {
    "is empty": lambda f: "",
    "too few rows: 0": lambda f: text(f[:0]),
    "no header: line 1": lambda f: text(f, header=False),
    "line 9: 3 cells under 7": lambda f: with_line(f, 9, "2023-01-01,Bern,1"),
    "line 41: .*quotation mark": lambda f: with_line(f, 41, '2023-01-01,Bern,1,2,3,4,"5'),
    "2 columns named 'gap'": lambda f: text(f.rename(columns={"count": "gap"})),
    "column 4 has values but no name": lambda f: text(f.rename(columns={"count": ""})),
    "damaged or locked archive or workbook": lambda f: binary(f.to_excel)[:500],
    "damaged or locked archive": lambda f: gzip.compress(text(f).encode())[:200],
    "as a workbook": lambda f: zipped({"[Content_Types].xml": ""}),
    "one table, not 'a.csv', 'b.csv'": lambda f: zipped({"a.csv": text(f), "b.csv": text(f)}),
    "no header: line 3": lambda f: "# Probe 0\n# Time\n" + "0.5 1.5\n" * 12,
    "line 2: JSON Lines": lambda f: '{"a": 1}\n[2]\n',
    "as ARFF": lambda f: "@relation r\n@attribute a real\n@data\nx\n",
    "line 43: a second table": lambda f: text(f) + "\n" + text(f[f.columns[::-1]]),
    "line 1 holds data .'p', 'x'": lambda f: "p,x\ne,y\n" * 3 + "p,y\ne,x\n" * 3,
    "as Parquet": lambda f: binary(f.to_parquet)[:500],
    "not a workbook, Parquet, or text": lambda f: np.random.default_rng(0).bytes(2000),
    "10,001 columns; the limit": lambda f: "a," * 10_000 + "a\n",
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_file_is_explained(frame, save, message):
    with pytest.raises(InputError, match=message):
        load_dataset(save(BROKEN[message](frame)))


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        load_dataset(tmp_path / "absent.csv")


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_ROWS", "MAX_CELLS", "MAX_LEVELS"])
@pytest.mark.parametrize("saving", ["clean", "xlsx", "parquet", "json lines"])
def test_limits(frame, save, monkeypatch, limit, saving):
    monkeypatch.setattr(limits, limit, 2)
    with pytest.raises(InputError, match="the limit is 2"):
        load_dataset(save(RESAVINGS[saving](frame)))


@pytest.mark.parametrize("saving", ["gzip", "bzip2", "xz", "zip"])
def test_the_size_limit_applies_to_what_is_unpacked(frame, save, monkeypatch, saving):
    packed = RESAVINGS[saving](pd.concat([frame] * 20))
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 2 * len(packed))
    with pytest.raises(InputError, match=r"unpacked.* bytes; the limit"):
        load_dataset(save(packed))


def test_importing_loads_no_heavy_library():
    heavy = {"sklearn", "scipy", "pandas", "clevercsv", "bs4", "python_calamine", "ray"}
    code = f"import sys, distopt.tables; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
