"""The pages that a researcher opens after a run, a batch or a search."""

import os
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from distopt import garbage
from distopt.errors import InputError
from distopt.results import layout, written
from distopt.results.report.format_1 import whole_summary
from distopt.results.report.pages import render
from distopt.results.run import Run, load
from distopt.results.search.loading import holds_search, load_search
from distopt.results.search.result import Result
from distopt.storage import CLAIM, Folder, Location
from distopt.tables import read_own_csv

__all__ = ["index_page", "report_files", "write_report", "write_search_report"]


def report_files(run: Run | Result, with_figures: bool = True) -> dict[str, bytes]:
    """The figures, then the page, under their names in a run's or a journal's folder."""
    # More threads would change the order of sums, and with it the bytes.
    with threadpool_limits(1), garbage.uncollected():
        # Imported here, since a batch's driver writes the index and has no need of matplotlib.
        from distopt.results.report.images import images, search_images
        from distopt.results.report.run_page import run_page
        from distopt.results.report.search_page import search_page

        if isinstance(run, Run):
            page = run_page(run, drawn := images(run))
        else:
            page = search_page(run, drawn := search_images(run), with_figures)
    files = {name: content for each in drawn.values() for name, content in each.files.items()}
    return (files if with_figures else {}) | {layout.REPORT: page}


def index_page(leaderboard: pd.DataFrame) -> bytes:
    """A batch's front page, from its leaderboard."""
    # A batch of format 1 had only regressions, and no column for the task.
    tables = [{"task": "regression"} | row for row in leaderboard.to_dict("records")]
    return render(
        "index.html",
        finished=[table for table in tables if table["status"] == "ok"],
        failed=[table for table in tables if table["status"] != "ok"],
        report=layout.REPORT,
    )


def write_report(location: Location, trust: bool = False) -> str:
    """Draws the report of a run or a journal, or all those of a batch. Returns where it is."""
    folder = Folder(location)
    names = folder.names(recursive=False)
    if names == [CLAIM] and folder.names() == names:
        raise InputError(f"{folder} holds nothing yet; if its search is starting, try again soon")
    if not {layout.SUMMARY, layout.BATCH_MARK} & set(names) and holds_search(folder):
        return write_search_report(load_search(location), location)
    if layout.BATCH_MARK not in names:
        _draw(folder, trust)
        return folder.locate(layout.REPORT)
    leaderboard = read_own_csv(folder.read(layout.LEADERBOARD))
    beaten_by = {}
    for name in leaderboard.loc[leaderboard["status"] == "ok", "table"]:
        beaten_by[name] = _draw(folder / name, trust)["best"]["beaten_by"]
    # The leaderboard of a batch of format 1 lacks this column.
    leaderboard["beaten_by"] = leaderboard["table"].map(beaten_by)
    written.replace(folder, {layout.INDEX: index_page(leaderboard)})
    return folder.locate(layout.INDEX)


def write_search_report(result: Result, location: Location) -> str:
    """To a file, if `location` ends in .html; else to that folder, with the figures' files."""
    path = os.fspath(location)
    if path.lower().endswith((".html", ".htm")):
        parent, name = os.path.split(path)
        Folder(parent or ".").write({name: report_files(result, False)[layout.REPORT]})
        return path
    folder = Folder(location)
    if layout.SUMMARY in written.ours(folder):
        raise InputError(f"{folder} holds a table's run, whose report this would replace")
    written.replace(folder, report_files(result), outdates=layout.is_drawn)
    return folder.locate(layout.REPORT)


def _draw(folder: Folder, trust: bool) -> dict[str, Any]:
    """Returns the run's summary."""
    run = load(folder.location, trust=trust)
    written.replace(folder, report_files(run), outdates=layout.is_drawn)
    return whole_summary(run)
