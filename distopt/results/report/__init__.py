"""The pages that a researcher opens after a run or a batch."""

from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from distopt import garbage
from distopt.results import layout, written
from distopt.results.report.format_1 import whole_summary
from distopt.results.report.pages import render
from distopt.results.run import Run, load
from distopt.storage import Folder, Location
from distopt.tables import read_own_csv

__all__ = ["index_page", "report_files", "write_report"]


def report_files(run: Run) -> dict[str, bytes]:
    """The figures, then the page, under their names in a run folder."""
    # More threads would change the order of sums, and with it the bytes.
    with threadpool_limits(1), garbage.uncollected():
        # Imported here, since a batch's driver writes the index and has no need of matplotlib.
        from distopt.results.report.images import images
        from distopt.results.report.run_page import run_page

        drawn = images(run)
        page = run_page(run, drawn)
    files = {name: content for each in drawn.values() for name, content in each.files.items()}
    return files | {layout.REPORT: page}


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
    """Draws a run's report again, or all those of a batch. Returns where the page is."""
    folder = Folder(location)
    if layout.BATCH_MARK not in folder.names(recursive=False):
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


def _draw(folder: Folder, trust: bool) -> dict[str, Any]:
    """Returns the run's summary."""
    run = load(folder.location, trust=trust)
    written.replace(folder, report_files(run), outdates=layout.is_drawn)
    return whole_summary(run)
