"""From the file that a researcher has to typed columns, and preprocessing inside a fold."""

from distopt.tables.columns.schema import Column, Schema
from distopt.tables.dataset import Dataset
from distopt.tables.encode.preprocessing import Encoding, Preprocessor
from distopt.tables.loading import load_dataset
from distopt.tables.options import FileCopy, ReadOptions, Roles, Source
from distopt.tables.own_csv import csv_bytes, read_own_csv
from distopt.tables.read.sources import SUFFIXES, is_table, table_stem
from distopt.tables.writing import check_writable, table_bytes

__all__ = [
    "SUFFIXES",
    "Column",
    "Dataset",
    "Encoding",
    "FileCopy",
    "Preprocessor",
    "ReadOptions",
    "Roles",
    "Schema",
    "Source",
    "check_writable",
    "csv_bytes",
    "is_table",
    "load_dataset",
    "read_own_csv",
    "table_bytes",
    "table_stem",
]
