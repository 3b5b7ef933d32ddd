"""Results as tables in the terminal."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from distopt.evaluation.metrics import METRICS
from distopt.evaluation.selection.winner import PROCEDURE
from distopt.results import layout
from distopt.results.run import Run
from distopt.results.stored.score_tables import as_shown, optional_table
from distopt.results.text.scores import BATCH_NOTE, in_words, number, on_suspects, parameters
from distopt.results.text.wording import metric_noun

PIPE_WIDTH, WIDE = 200, 130


def print_run(run: Run, with_report: bool) -> None:
    summary, console = run.summary, _console()
    best, metric = summary["best"], summary["settings"]["scoring"]
    shown, entries = tuple(dict.fromkeys([*run.task.headline, metric])), as_shown(summary)
    # A narrow terminal would break the numbers, so it gets the other metrics for the test alone.
    columns = {"train": shown, "CV": shown, "test": shown}
    if console.width < WIDE:
        columns |= {"train": shown[:1], "CV": (metric,)}
    scores = {
        f"{kind} {METRICS[name].label}": [
            number(entry[kind.lower()].get(name), name == "r2") for entry in entries
        ]
        for kind, names in columns.items()
        for name in names
    }
    styles = [
        "dim" if entry["baseline"] else "bold" * (entry["model"] == PROCEDURE) for entry in entries
    ]
    console.print(_table({"model": [entry["model"] for entry in entries]}, scores, styles))

    winner = f"{best['model']} ({parameters(best['params'])})"
    lines = [f"Best by cross-validated {METRICS[metric].label}: {winner}"]
    if best.get("leader", best["model"]) != best["model"]:
        lines = [f"Chosen, since {best['leader']} does not lead it clearly: {winner}"]
    if baseline := best.get("beaten_by"):
        lines = [f"No model clearly beats the baseline '{baseline}'. The saved one is {winner}"]
    if summary["evaluation"]["nested"]:
        tested = in_words(best["test"], shown)
        lines.insert(0, f"Quote the {PROCEDURE}, which includes the choice of model: {tested}")
    lines += [
        summary["evaluation"]["note"],
        on_suspects(summary),
        _on_groups(optional_table(run.files, layout.GROUPS), metric),
        f"Saved in {run.location}" + f"; open {layout.REPORT}" * with_report,
    ]
    for line in filter(None, lines):
        console.print(line, soft_wrap=not console.is_terminal)


def _on_groups(groups: pd.DataFrame, metric: str) -> str:
    if metric not in groups or groups[metric].count() < 2:
        return ""
    low, middle, high = map(number, groups[metric].quantile([0, 0.5, 1]))
    return (
        f"Over {groups[metric].count()} groups the test {metric_noun(METRICS[metric])} runs from "
        f"{low} to {high}, with a median of {middle}; see {layout.GROUPS}."
    )


def print_batch(leaderboard: pd.DataFrame, out: str) -> None:
    console, finished = _console(), leaderboard[leaderboard["status"] == "ok"]
    if len(finished):
        labels = {name: list(map(str, finished[name])) for name in ("table", "target", "model")}
        beaten = finished["beaten_by"].fillna("")
        labels["model"] = [
            model + f" (no better than {baseline})" * bool(baseline)
            for model, baseline in zip(labels["model"], beaten, strict=True)
        ]
        labels["metric"] = [METRICS[name].label for name in finished["metric"]]
        scores = {
            "CV": list(map(number, finished["cv_score"])),
            "test": list(map(number, finished["test_score"])),
        }
        for name in ("r2", "accuracy"):  # these compare across tables
            if f"test_{name}" in finished:
                scores[f"test {METRICS[name].label}"] = [
                    number(value, is_r2=True) for value in finished[f"test_{name}"]
                ]
        console.print(_table(labels, scores, [""] * len(finished)))
        console.print(BATCH_NOTE, soft_wrap=not console.is_terminal)
    console.print(f"Saved in {out}; see {layout.LEADERBOARD}", soft_wrap=True)


def _table(labels: dict[str, list[str]], scores: dict[str, list[str]], styles: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in labels:
        table.add_column(heading, overflow="fold")
    for heading in scores:
        table.add_column(heading, justify="right", overflow="fold")
    for style, *cells in zip(styles, *labels.values(), *scores.values(), strict=True):
        table.add_row(*cells, style=style)
    return table


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    return console
