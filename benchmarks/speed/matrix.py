"""The whole `distopt tune` process against the fastest peer, table by table."""

from statistics import geometric_mean

from matplotlib.figure import Figure

import distopt
from benchmarks.pages import markdown_table
from benchmarks.speed import peers
from benchmarks.speed.process import only, scratch, timed
from benchmarks.speed.tables import TABLES, as_file

CASES = [name for name in TABLES if TABLES[name].task == "regression"]
CLASSIFICATION_CASES = [name for name in TABLES if name not in CASES]


def measure(name: str) -> dict:
    path, table = as_file(name), TABLES[name]
    options = [*only(table.families), "--trials", table.trials]
    with scratch() as out:
        ours = timed("tune", path, *options, "--out", out)
        run = distopt.load(out)
    rows = run.summary["rows"]
    sample = 12 if rows < 10_000 else 6 if rows < 100_000 else 3
    return ours._asdict() | {
        "rows": rows,
        "columns": len(run.summary["features"]),
        "trials": len(run.trials),
        "scoring": run.trials.groupby("model")["seconds"].sum().to_dict(),
        "sample": sample,
        "peer": peers.estimated_seconds(path, run.trials, sample),
    }


def fastest_peer(result: dict) -> dict[str, float]:
    return min(result["peer"].values(), key=lambda families: sum(families.values()))


def speedup(result: dict) -> float:
    return sum(fastest_peer(result).values()) / result["seconds"]


def render(results: dict[str, dict]) -> str:
    whole, by_family = [], []
    families = TABLES[next(iter(results))].families
    for name, each in results.items():
        peer = fastest_peer(each)
        whole.append(
            [
                f"{name} ({TABLES[name].about})",
                f"{each['rows']:,} × {each['columns']}",
                f"{each['trials']:,}",
                f"{each['seconds']:.1f}" + " (Ray)" * each["used_ray"],
                f"{each['largest_mb']:,.0f}",
                f"{sum(peer.values()):,.0f}",
                f"**{speedup(each):,.0f}**",
            ]
        )
        same = each["peer"]["adaptive"]
        ratios = (peers.CORES * same[family] / each["scoring"][family] for family in families)
        by_family.append([name, *(f"{ratio:,.0f}" for ratio in ratios)])
    whole.append(
        [
            "**Geometric mean**",
            *[""] * 5,
            f"**{geometric_mean(map(speedup, results.values())):.0f}**",
        ]
    )
    header = [
        "Table",
        "Size",
        "Trials",
        "distopt, s",
        "Largest process, MB",
        "Peer, s",
        "Times faster",
    ]
    return (
        markdown_table(header, whole)
        + "\nBy family, how many times less worker time the same candidates take in those runs, "
        "with cache building, loading the kernels and waits for the GIL included:\n\n"
        + markdown_table(["Table", *families], by_family)
    )


def chart(results: dict[str, dict]) -> Figure:
    figure = Figure(figsize=(8, 1 + 0.36 * len(results)), layout="constrained")
    axes = figure.subplots()
    for row, each in enumerate(results.values()):
        ours, peer = each["seconds"], sum(fastest_peer(each).values())
        axes.plot([ours, peer], [row, row], color="0.8", zorder=1)
        axes.scatter(ours, row, color="#0072B2", label="distopt" * (row == 0))
        axes.scatter(peer, row, color="#D55E00", label="fastest peer, estimated" * (row == 0))
        axes.annotate(f"{speedup(each):,.0f}×", (peer, row), (7, -3.5), textcoords="offset points")
    labels = [f"{name}, {each['rows']:,} × {each['columns']}" for name, each in results.items()]
    axes.set_yticks(range(len(results)), labels)
    axes.set_xscale("log")
    axes.set_xticks(
        [1, 10, 60, 600, 3600, 36_000, 360_000],
        ["1 s", "10 s", "1 min", "10 min", "1 h", "10 h", "100 h"],
    )
    axes.minorticks_off()
    axes.invert_yaxis()
    axes.margins(x=0.1)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title("Tuning five bagged families on two cores, whole process", loc="left")
    axes.legend(frameon=False, loc="upper right")
    return figure
