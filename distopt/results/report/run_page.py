"""Gathers what a run's page shows."""

import json

from distopt.evaluation.metrics import METRICS
from distopt.evaluation.selection.winner import PROCEDURE
from distopt.models.family import encoding_choices
from distopt.results import layout
from distopt.results.analysis import insights, searches, slices
from distopt.results.analysis.classes import ClassResults
from distopt.results.analysis.comparison import LEVEL, compare_optimizers
from distopt.results.analysis.privacy import private_features
from distopt.results.figures.accuracy import MOST_POINTS
from distopt.results.figures.classes import MOST_CLASSES
from distopt.results.figures.inputs.curves import MOST_ON_CURVE
from distopt.results.figures.searches.trials import MOST_TRIALS
from distopt.results.figures.styled import COLOURS
from distopt.results.report.citations import Bibliography
from distopt.results.report.equations import formulas
from distopt.results.report.family_search import family_searches
from distopt.results.report.format_1 import whole_summary
from distopt.results.report.images import Image
from distopt.results.report.options import ReportOptions
from distopt.results.report.pages import render
from distopt.results.run import Run
from distopt.results.stored import score_tables
from distopt.results.text import scores
from distopt.results.text.names import Names
from distopt.tables.encode.preprocessing import REACH


def run_page(
    run: Run, images: dict[str, Image], options: ReportOptions | None = None, linked: bool = True
) -> bytes:
    """With `linked`, the figures and the workbook are saved beside the page."""
    options = options or ReportOptions()
    fixed = slices.fixed_values(run, options.fix)
    summary, settings = whole_summary(run), run.summary["settings"]
    families = family_searches(run, summary)
    return render(
        "run.html",
        run=run,
        names=Names(run, options.labels),
        options=options,
        linked=linked,
        examined=insights.model_name(run, options.model),
        fixed=fixed,
        free=slices.free_features(run, fixed),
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
        shown=score_tables.as_shown(summary),
        tested=score_tables.headline_column(summary, run.predictions),
        suspects=score_tables.optional_table(run.files, layout.SUSPECTS),
        group_scores=score_tables.optional_table(run.files, layout.GROUPS),
        on_suspects=scores.on_suspects(summary),
        KINDS=score_tables.KINDS,
        PROCEDURE=PROCEDURE,
        importance=insights.permutation_importance(run, options.model),
        relevances=insights.relevances(run),
        formulas=formulas(run),
        optimizer_results=searches.optimizer_results(run) if searches.is_comparison(run) else [],
        comparison=compare_optimizers(
            run, [name for name in families if families[name].optimizers]
        ),
        LEVEL=LEVEL,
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
        BACKGROUND_ROWS=insights.BACKGROUND_ROWS[run.task.name],
        MOST_LEVELS=insights.MOST_LEVELS,
        MOST_POINTS=MOST_POINTS,
        MOST_ON_CURVE=MOST_ON_CURVE,
        AVERAGED_ROWS=slices.AVERAGED_ROWS,
        MOST_TRIALS=MOST_TRIALS,
    )
