"""Runs the samples of a page of the docs. docs/extending.md states the rules."""

import re
import runpy
import shlex
import sys
import textwrap
from pathlib import Path
from unittest import mock

from distopt.cli import build_parser
from tests.helpers import ROOT, command

FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
MARK = re.compile(r"# Needs a (cluster|bucket|cluster and a bucket)\n")
BENCHMARK = re.compile(r" -m (benchmarks[\w.]*)")


def samples_in(text):
    found = FENCE.findall(text)
    return [(kind, textwrap.dedent(body)) for kind, body in found if kind != "text"]


def run_samples(text, *, briefly):
    """Runs them in order in the current folder, and returns the names that they defined."""
    Path("examples").symlink_to(ROOT / "examples")
    namespace = {"__name__": "__main__"}
    for language, sample in samples_in(text):
        if language == "python":
            code = compile(sample, "<sample>", "exec")
            if not MARK.match(sample):
                exec(code, namespace)
        elif language == "toml":
            Path("batch.toml").write_text(sample)
            run_distopt(["batch", "batch.toml", "--out", "runs/manifest"], briefly)
        else:
            assert language == "sh", f"cannot run a sample in {language}"
            run_shell(sample, briefly)
    return namespace


def run_shell(sample, briefly):
    lines = sample.replace("\\\n", " ").splitlines()
    lines = [words for line in lines if (words := shlex.split(line, comments=True))]
    if MARK.match(sample):
        commands = [arguments for program, *arguments in lines if program.endswith("distopt")]
        assert any(map(is_remote, commands)), f"marked, but needs no cluster or bucket: {sample}"
        for arguments in commands:
            build_parser().parse_args(arguments)
    elif modules := BENCHMARK.findall(sample):
        for module in modules:
            path = ROOT / module.replace(".", "/")
            assert path.with_suffix(".py").exists() or (path / "__main__.py").exists(), module
    else:
        for program, *arguments in lines:
            if program == "distopt":
                run_distopt(arguments, briefly)
            elif program == "python":
                with mock.patch.object(sys, "argv", arguments):
                    runpy.run_path(arguments[0], run_name="__main__")
            else:
                assert [program, *arguments] == ["pip", "install", "."], f"cannot run {program}"


def is_remote(arguments):
    return any(each.startswith("--address") or "://" in each for each in arguments)


def run_distopt(arguments, briefly):
    assert not is_remote(arguments), f"needs a cluster or a bucket, but is not marked: {arguments}"
    if arguments[0] in ("tune", "batch"):
        given = build_parser().parse_args(arguments)
        arguments = [*arguments, "--jobs", "1"]
        if briefly:
            bounded = vars(given).get("effort") or vars(given).get("time_budget")
            arguments += ["--no-report"] if bounded else ["--no-report", "--trials", "2"]
    assert command(*arguments) == 0, f"failed: {arguments}"
