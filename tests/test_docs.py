"""Runs the docs' samples, page by page and in order, and follows their links."""

import re

import pytest

import distopt
from tests.helpers import ROOT
from tests.samples import run_samples, samples_in

PAGES = [ROOT / "README.md", ROOT / "clusters/README.md", *sorted((ROOT / "docs").glob("*.md"))]
# test_tutorials.py runs these in full.
FOLLOWED = [f"tutorial-{name}.md" for name in ("batch", "membrane", "optuna", "solubility")]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if samples_in(page.read_text()) and page.name not in FOLLOWED],
    ids=lambda page: str(page.relative_to(ROOT)),
)
def test_the_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_samples(page.read_text(), briefly=True)


@pytest.mark.parametrize(
    ("language", "sample", "cause"),
    [
        ("sh", "distopt tune yours.csv", "failed"),
        ("sh", "distopt tune yours.csv --address auto", "not marked"),
        ("sh", "# Needs a cluster\ndistopt tune yours.csv", "needs no cluster"),
        ("sh", "head yours.csv", "cannot run head"),
        ("sh", "python -m benchmarks.absent", "benchmarks.absent"),
        ("bash", "distopt --help", "in bash"),
    ],
)
def test_a_sample_that_cannot_run_fails(language, sample, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(AssertionError, match=cause):
        run_samples(f"```{language}\n{sample}\n```\n", briefly=True)


def test_the_reference_has_every_public_name():
    listed = re.findall(r"^::: distopt\.(\w+)", (ROOT / "docs/api.md").read_text(), re.MULTILINE)
    assert sorted(listed) == sorted([*distopt.__all__, "figures"])
    assert [name for name in listed if not getattr(distopt, name).__doc__] == []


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
