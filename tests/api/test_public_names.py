"""Signatures, options, the command line, help() and the types all say the same."""

import ast
import dataclasses
import inspect
import re
import typing

import pytest
from mypy import api as mypy

import distopt
from distopt.api.search.one_search import OneSearch
from distopt.cli import build_parser
from distopt.tuning.search_options import SearchOptions
from distopt.tuning.settings import OPTION_NAMES, Settings
from tests.helpers import ROOT

RUNNING = {"out", "overwrite", "n_jobs", "address", "progress"}


def defaults(function):
    return {name: each.default for name, each in inspect.signature(function).parameters.items()}


def test_tune_batch_and_the_command_line_take_every_option():
    options = {*OPTION_NAMES, *RUNNING}
    for name, first in {"tune": "data", "batch": "tables"}.items():
        assert defaults(getattr(distopt, name)).keys() == {first, *options}
        parsed = vars(build_parser().parse_args([name, "file", "--out", "folder"])).keys()
        assert parsed - {"command", first} == options - {"spaces", "callbacks", "progress"}


def test_the_defaults_that_tune_shows_are_the_real_ones():
    shown = defaults(distopt.tune)
    assert Settings.of({name: shown[name] for name in OPTION_NAMES}) == Settings()
    assert {defaults(distopt.batch)[name] for name in OPTION_NAMES} == {None}


def test_the_overload_of_tune_repeats_its_signature():
    typed, real = (
        dict(inspect.signature(each).parameters, target=None)
        for each in (typing.get_overloads(distopt.tune)[0], distopt.tune)
    )
    assert typed == real


def test_every_entry_point_takes_the_options_of_a_search():
    def fields(kind):
        return {each.name for each in dataclasses.fields(kind)}

    assert fields(SearchOptions) <= set(OPTION_NAMES)
    assert fields(OneSearch) <= defaults(distopt.SearchCV).keys()
    assert fields(OneSearch) <= defaults(distopt.minimize).keys()


def test_the_command_lines_names_are_understood(table):
    run = distopt.tune(table, models="linear", trials=2, seed=3, metric="mae", n_jobs=1)
    used = run.summary["settings"]
    assert (used["n_trials"], used["random_state"], used["scoring"]) == (2, 3, "mae")


@pytest.mark.parametrize("name", distopt.__all__)
def test_help_explains_each_argument(name):
    public = getattr(distopt, name)
    text = inspect.getdoc(public)
    assert public.__doc__ and not text.startswith(f"{name}(")
    if name == "batch":
        text += distopt.tune.__doc__
    if name not in ("Run", "Result") and not name.endswith(("Error", "Failed")):
        assert [each for each in defaults(public) if not re.search(rf"\b{each}\b", text)] == []


def test_type_checkers_are_shown_the_names_that_are_imported_lazily():
    tree = ast.parse(inspect.getsource(distopt))
    (block,) = [node for node in tree.body if isinstance(node, ast.If)]
    namespace = {}
    exec(ast.unparse(block.body), namespace)
    shown = {alias.asname: namespace[alias.name] for node in block.body for alias in node.names}
    assert shown == {name: getattr(distopt, name) for name in [*distopt.__all__, "figures"]}
    assert (ROOT / "distopt/py.typed").exists()


PROGRAM = """
from typing import assert_type
import distopt

assert_type(distopt.tune("t.csv", target="y", patience=5), distopt.Run)
assert_type(distopt.tune("t.csv", ["a", "b"], cv=3), distopt.Batch)
assert_type(distopt.batch("tables").runs["a"], distopt.Run)
assert_type(distopt.minimize(lambda p: 1.0, {"x": distopt.Real(0, 1)}).best_value, float)
distopt.tune("t.csv", n_trails=5)  # type: ignore[call-overload]
distopt.batch("tables", cv="five")  # type: ignore[arg-type]
distopt.tuen  # type: ignore[attr-defined]
"""


def test_a_type_checker_sees_the_types(tmp_path, monkeypatch):
    # Libraries are left unread, which takes most of the time.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nno_site_packages = True\nignore_missing_imports = True\n"
        "warn_unused_ignores = True\ncache_dir = /dev/null\n[mypy-distopt.*]\nignore_errors = True"
    )
    monkeypatch.chdir(ROOT)
    report, _, status = mypy.run(["--config-file", str(tmp_path / "mypy.ini"), "-c", PROGRAM])
    assert status == 0, report
