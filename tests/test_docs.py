"""Runs the docs' samples, page by page and in order, and follows their links.

The tutorials are run in full, by test_tutorials.py.
"""

import re
import shlex
from pathlib import Path

import pytest

from distopt.cli import build_parser
from tests.helpers import ROOT, command

PAGES = [ROOT / "README.md", ROOT / "clusters/README.md", *sorted((ROOT / "docs").glob("*.md"))]
SAMPLE = re.compile(r"^```(python|sh|toml)\n(.*?)^```", re.DOTALL | re.MULTILINE)
BRIEFLY = ["--jobs", "1", "--no-report"]


def commands_in(sample):
    lines = sample.replace("\\\n", " ").splitlines()
    words = (shlex.split(line, comments=True) for line in lines)
    return [each[1:] for each in words if each and each[0].endswith("distopt")]


def run_command(arguments):
    """A command that needs a cluster, a bucket or the reader's own files is only parsed."""
    given = vars(build_parser().parse_args(arguments))
    inputs = [given[name] for name in ("data", "run") if name in given] + given.get("tables", [])
    remote = given.get("address") or any("://" in argument for argument in arguments)
    if inputs and not remote and all(Path(path).exists() for path in inputs):
        briefly = BRIEFLY + ["--trials", "2"] * (
            not given.get("effort") and not given.get("time_budget")
        )
        assert command(*arguments, *briefly * (arguments[0] in ("tune", "batch"))) == 0


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if SAMPLE.search(page.read_text()) and "tutorial" not in page.name],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_samples_run(page, tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for language, sample in SAMPLE.findall(page.read_text()):
        if language == "python":
            exec(sample, namespace)
        elif language == "toml":
            Path("batch.toml").write_text(sample)
            run_command(["batch", "batch.toml", "--out", "runs/manifest"])
        else:
            for arguments in commands_in(sample):
                run_command(arguments)


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []
