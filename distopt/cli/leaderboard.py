"""Results as tables in the terminal."""

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table

from distopt.evaluation.metrics import METRICS
from distopt.results import layout
from distopt.results.run import Run
from distopt.results.scores import BATCH_NOTE, number, parameters

PIPE_WIDTH = 200


def print_run(run: Run, with_report: bool) -> None:
    summary, console = run.summary, _console()
    best, metric = summary["best"], summary["settings"]["scoring"]
    shown = tuple(dict.fromkeys([*run.task.headline, metric]))
    scores = {
        f"{heading} {METRICS[name].label}": [
            number(row[kind].get(name), name == "r2") for row in summary["leaderboard"]
        ]
        for kind, heading in (("cv", "CV"), ("test", "test"))
        for name in shown
    }
    board = run.leaderboard
    console.print(_table({"model": list(board["model"])}, scores, list(board["baseline"])))

    winner = f"{best['model']} ({parameters(best['params'])})"
    lines = [f"Best by cross-validated {METRICS[metric].label}: {winner}"]
    if best.get("leader", best["model"]) != best["model"]:
        lines = [f"Chosen, since {best['leader']} does not lead it clearly: {winner}"]
    if baseline := best.get("beaten_by"):
        lines = [f"No model clearly beats the baseline '{baseline}'. The saved one is {winner}"]
    if summary["evaluation"]["nested"]:
        tested = (f"{METRICS[name].label} {number(best['test'].get(name))}" for name in shown)
        lines.append(f"Test scores with the choice of model included: {', '.join(tested)}")
    lines += [
        summary["evaluation"]["note"],
        f"Saved in {run.location}" + f"; open {layout.REPORT}" * with_report,
    ]
    for line in lines:
        console.print(line, soft_wrap=not console.is_terminal)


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
        console.print(_table(labels, scores, [False] * len(finished)))
        console.print(BATCH_NOTE, soft_wrap=not console.is_terminal)
    console.print(f"Saved in {out}; see {layout.LEADERBOARD}", soft_wrap=True)


def _table(labels: dict[str, list[str]], scores: dict[str, list[str]], dim: list[bool]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for heading in labels:
        table.add_column(heading, overflow="fold")
    for heading in scores:
        table.add_column(heading, justify="right", overflow="fold")
    for is_dim, *cells in zip(dim, *labels.values(), *scores.values(), strict=True):
        table.add_row(*cells, style="dim" if is_dim else None)
    return table


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = PIPE_WIDTH
    return console
