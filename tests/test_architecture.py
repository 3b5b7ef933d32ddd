"""Imports point one way."""

import ast
from collections import Counter

import pytest

from tests.helpers import ROOT

PACKAGE = ROOT / "distopt"
MAY_IMPORT = {
    "cli": {"design", "api", "remote", "tuning", "results", "evaluation", "tables"},
    "remote": {"tuning", "results", "tables"},
    "api": {"tuning", "results", "engine", "evaluation", "tables", "models", "optimizers"},
    "tuning": {"results", "engine", "evaluation", "tables", "models", "optimizers"},
    "results": {"design", "engine", "evaluation", "tables", "models"},
    "design": {"engine", "evaluation", "tables", "models", "optimizers"},
    "engine": {"optimizers"},
    "evaluation": {"tables", "models"},
    "tables": set(),
    "models": set(),
    "optimizers": set(),
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


@pytest.mark.parametrize("part", MAY_IMPORT)
def test_a_part_imports_only_those_below_it(part):
    names = [name for path in (PACKAGE / part).rglob("*.py") for name in imports_of(path)]
    used = {name[1] for name in names if name[0] == "distopt" and len(name) > 1}
    assert (used & MAY_IMPORT.keys()) - {part} <= MAY_IMPORT[part]


def test_only_the_ray_files_and_submit_import_ray():
    users = {
        path for path in PACKAGE.rglob("*.py") if any(name[0] == "ray" for name in imports_of(path))
    }
    outside_submit = {path.name for path in users if path.parent.name != "remote"}
    assert outside_submit == {"ray_cluster.py", "ray_pool.py", "actor.py"}


def test_no_two_classes_share_a_name():
    trees = [ast.parse(path.read_text()) for path in PACKAGE.rglob("*.py")]
    names = Counter(
        node.name for tree in trees for node in ast.walk(tree) if isinstance(node, ast.ClassDef)
    )
    assert [name for name, count in names.items() if count > 1] == []
