"""The pages that a researcher opens after a run, a batch or a search."""

import os
from dataclasses import replace

import pandas as pd
from threadpoolctl import threadpool_limits

from distopt import garbage
from distopt.errors import InputError
from distopt.results import layout, written
from distopt.results.report.format_1 import whole_summary
from distopt.results.report.options import ReportOptions
from distopt.results.report.pages import render
from distopt.results.run import Run, load
from distopt.results.search.loading import holds_search, load_search
from distopt.results.search.result import Result
from distopt.results.text.names import check_labels, names_in
from distopt.storage import CLAIM, Folder, Location, write_output
from distopt.tables import read_own_csv

__all__ = ["ReportOptions", "index_page", "report_files", "write_page", "write_report"]

USUAL = ReportOptions()


def report_files(
    run: Run | Result, options: ReportOptions = USUAL, with_figures: bool = True
) -> dict[str, bytes]:
    """The figures, the workbook and the page, by their names in a run's or a journal's folder."""
    options = options.among(names_in(run))
    options = options if with_figures else replace(options, formats=())
    # More threads would change the order of sums, and with it the bytes.
    with threadpool_limits(1), garbage.uncollected():
        # Imported here, since a batch's driver writes the index and has no need of matplotlib.
        from distopt.results.report.images import images, search_images
        from distopt.results.report.run_page import run_page
        from distopt.results.report.search_page import search_page
        from distopt.results.report.workbook import workbook

        if isinstance(run, Run):
            page = run_page(run, drawn := images(run, options), options, with_figures)
        else:
            page = search_page(run, drawn := search_images(run, options), with_figures)
        files = {name: content for each in drawn.values() for name, content in each.files.items()}
        return (
            files
            | ({layout.WORKBOOK: workbook(page)} if with_figures else {})
            | {layout.REPORT: page}
        )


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


def write_report(location: Location, trust: bool = False, options: ReportOptions = USUAL) -> str:
    """Draws the report of a run or a journal, or all those of a batch. Returns where it is."""
    folder = Folder(location)
    names = folder.names(recursive=False)
    if names == [CLAIM] and folder.names() == names:
        raise InputError(f"{folder} holds nothing yet; if its search is starting, try again soon")
    if not {layout.SUMMARY, layout.BATCH_MARK} & set(names) and holds_search(folder):
        return write_page(load_search(location), location, options)
    if layout.BATCH_MARK not in names:
        return write_page(load(location, trust=trust), None, options)
    leaderboard = read_own_csv(folder.read(layout.LEADERBOARD))
    tables = leaderboard.loc[leaderboard["status"] == "ok", "table"]
    if options.labels or options.fix:
        known = [name for table in tables for name in names_in(load(folder.locate(table)))]
        options = options.among(known)
        check_labels(options.labels, [*dict.fromkeys(known)])
    beaten_by = {}
    for table in tables:
        run = load(folder.locate(table), trust=trust)
        own = {name: text for name, text in (options.labels or {}).items() if name in names_in(run)}
        try:
            write_page(run, None, replace(options, labels=own))
        except InputError as error:
            raise InputError(f"{table}: {error}") from error
        beaten_by[table] = whole_summary(run)["best"]["beaten_by"]
    # The leaderboard of a batch of format 1 lacks this column.
    leaderboard["beaten_by"] = leaderboard["table"].map(beaten_by)
    written.replace(folder, {layout.INDEX: index_page(leaderboard)})
    return folder.locate(layout.INDEX)


def write_page(run: Run | Result, location: Location | None, options: ReportOptions = USUAL) -> str:
    """To a file, if `location` ends in .html; else to that folder or the run's, with all files."""
    if location is None and (location := getattr(run, "location", None)) is None:
        raise InputError("this run has no folder, so name a folder or an .html file for its report")
    path = os.fspath(location)
    if path.lower().endswith((".html", ".htm")) and not Folder(path).exists():
        page = report_files(run, options, False)[layout.REPORT]
        write_output(path, page, inputs=(), is_earlier_output=lambda old: written.OWN_PAGE in old)
        return path
    folder = Folder(location)
    if layout.SUMMARY in written.ours(folder) and (
        not isinstance(run, Run) or folder.read(layout.SUMMARY) != run.files[layout.SUMMARY]
    ):
        raise InputError(f"{folder} holds a table's run, whose report this would replace")
    written.replace(folder, report_files(run, options), outdates=layout.is_drawn)
    return folder.locate(layout.REPORT)
