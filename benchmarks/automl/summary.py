"""The stored results as Markdown tables."""

from statistics import geometric_mean, median
from typing import Any

from benchmarks.automl.contest import Results
from benchmarks.automl.entrant import OURS, PEERS
from benchmarks.automl.tables import TABLES
from benchmarks.pages import markdown_table

LABELS = {
    "autogluon": "AutoGluon",
    "autogluon_best": "AutoGluon best",
    "flaml": "FLAML",
    "catboost": "CatBoost",
    "quick": "`quick`",
    "default": "default",
    "budget": "120 s",
}
Row = dict[str, dict[str, Any]]


def best_peer(row: Row) -> str:
    return min(PEERS, key=lambda peer: row[peer]["error"])


def over(row: Row, name: str, other: str, what: str = "error") -> float:
    return row[name][what] / row[other][what]


def totals(results: Results) -> str:
    header = ["Run", "Tables", "Error over AutoGluon's", "Over the best peer's", "Median", "Worst"]
    header += ["Wins, losses", "Time over AutoGluon's"]
    groups = {"held out": [t for t in TABLES if TABLES[t].held_out], "all": list(TABLES)}
    lines = []
    for name in OURS:
        for group, names in groups.items():
            if not all(name in results[table] for table in names):
                continue
            rows = [results[table] for table in names]
            ratios = [over(row, name, best_peer(row)) for row in rows]
            figures = [geometric_mean(over(row, name, "autogluon") for row in rows)]
            figures += [geometric_mean(ratios), median(ratios), max(ratios)]
            wins = sum(ratio < 1 for ratio in ratios)
            time = geometric_mean(over(row, name, "autogluon", "seconds") for row in rows)
            alike = all(row[name]["processor"] == row["autogluon"]["processor"] for row in rows)
            cells = [*(f"{each:.3f}" for each in figures), f"{wins}, {len(rows) - wins}"]
            cells.append(f"{time:.3f}" if alike else "on another processor")
            lines.append([LABELS[name], f"{len(rows)} {group}", *cells])
    return markdown_table(header, lines)


def tables(results: Results) -> str:
    """Each error over the best peer's, and the seconds."""
    names = [*PEERS, *OURS]
    lines = []
    for table, about in TABLES.items():
        row, best = results[table], best_peer(results[table])
        cells = [
            f"{over(row, name, best):.3f}, {row[name]['seconds']:.0f} s" if name in row else ""
            for name in names
        ]
        lines.append([table + " †" * about.held_out, f"{row[best]['error']:.5g}", *cells])
    return markdown_table(["Table", "Best peer's error", *map(LABELS.get, names)], lines)
