"""Gathers what a run's page shows."""

import json

from distopt.evaluation.metrics import METRICS
from distopt.models.family import encoding_choices
from distopt.results.analysis import insights, searches
from distopt.results.analysis.classes import ClassResults
from distopt.results.analysis.privacy import private_features
from distopt.results.figures.accuracy import MOST_POINTS
from distopt.results.figures.classes import MOST_CLASSES
from distopt.results.figures.searches.trials import MOST_TRIALS
from distopt.results.figures.styled import COLOURS
from distopt.results.names import Names
from distopt.results.report.citations import Bibliography
from distopt.results.report.equations import formulas
from distopt.results.report.family_search import family_searches
from distopt.results.report.format_1 import whole_summary
from distopt.results.report.images import Image
from distopt.results.report.pages import render
from distopt.results.run import Run
from distopt.tables.encode.preprocessing import REACH


def run_page(run: Run, images: dict[str, Image]) -> bytes:
    summary, settings = whole_summary(run), run.summary["settings"]
    families = family_searches(run, summary)
    return render(
        "run.html",
        run=run,
        names=Names(run),
        summary=summary,
        settings=settings,
        settings_json=json.dumps(settings, indent=2, ensure_ascii=False),
        schema=run.table.schema,
        metric=METRICS[settings["scoring"]],
        metrics=[
            name for name in METRICS if any(name in row["cv"] for row in summary["leaderboard"])
        ],
        families=families,
        images=images,
        importance=insights.permutation_importance(run),
        relevances=insights.relevances(run),
        formulas=formulas(run),
        optimizer_results=searches.optimizer_results(run) if searches.is_comparison(run) else [],
        is_format_1=summary["format"] == 1,
        private=private_features(run),
        takes_missing=[name for name in families if run.family(name).encoding == "raw"],
        encodings=[encoding_choices(each["params"]) for each in run.members.values()],
        ClassResults=ClassResults,
        REACH=REACH,
        MOST_CLASSES=MOST_CLASSES,
        MOST_LINES=len(COLOURS),
        bibliography=Bibliography(),
        CLOSE=searches.CLOSE,
        BACKGROUND_ROWS=insights.BACKGROUND_ROWS,
        MOST_LEVELS=insights.MOST_LEVELS,
        MOST_POINTS=MOST_POINTS,
        MOST_TRIALS=MOST_TRIALS,
    )
