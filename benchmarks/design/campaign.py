"""A simulated campaign: 20 random experiments, then batches of five.

    python -m benchmarks.design.campaign [--methods suggest optuna-gp] [--seeds 10] [--development]

Each finished campaign is kept in --results, and is not run again. Optuna's sampler needs PyTorch.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.design.functions import FOR_CONSTANTS, REPORTED
from benchmarks.pages import RESULTS

FIRST, BATCH, TOTAL = 20, 5, 50
NOISE = 0.02
TUNE = {"n_jobs": 1}


def by_suggest(process, table, seed):
    import distopt

    while True:
        run = distopt.tune(table, **TUNE)
        # The whole sheet is appended, with its columns of predictions.
        table = yield run.suggest(minimize="y", range=process.ranges, count=BATCH)


def by_optuna(process, table, seed):
    import optuna
    import torch

    torch.set_num_threads(1)
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    space = {n: optuna.distributions.FloatDistribution(*ends) for n, ends in process.ranges.items()}
    study = optuna.create_study(sampler=optuna.samplers.GPSampler(seed=seed))
    for row in table.to_dict("records"):
        value = row.pop("y")
        study.add_trial(optuna.trial.create_trial(params=row, distributions=space, value=value))
    while True:
        trials = [study.ask(space) for _ in range(BATCH)]
        table = yield pd.DataFrame([trial.params for trial in trials])
        for trial, value in zip(trials, table["y"].tail(BATCH), strict=True):
            study.tell(trial, value)


METHODS = {"suggest": by_suggest, "optuna-gp": by_optuna}


def campaign(method, process, seed):
    """The least regret after each batch. Methods share a seed's first rows and its noise."""
    rng = np.random.default_rng(seed)
    table = process.measured(process.at_random(FIRST, rng), NOISE, rng)
    planner, news = method(process, table, seed), None
    while len(table) < TOTAL:
        batch = process.measured(planner.send(news), NOISE, rng)
        table = news = pd.concat([table, batch], ignore_index=True)
    least = np.minimum.accumulate(process.regret(table))
    return {str(rows): float(f"{least[rows - 1]:.4g}") for rows in range(FIRST, TOTAL + 1, BATCH)}


def random_needs(process, regret):
    """The number of random experiments that reach `regret` half of the time."""
    sample = process.regret(process.at_random(2_000_000, np.random.default_rng(1)))
    return np.log(0.5) / np.log1p(-max(np.mean(sample <= regret), 1 / len(sample)))


def summary(results, processes):
    final = results.pivot(index=["function", "seed"], columns="method", values=str(TOTAL)).dropna()
    rows = {}
    for name, process in processes.items():
        rng = np.random.default_rng(2)
        at_random = process.regret(process.at_random(2_000 * 3 * TOTAL, rng)).reshape(2_000, -1)
        rows[name] = {f"random, {3 * TOTAL}": np.median(at_random.min(axis=1))}
        rows[name] |= final.loc[name].median().to_dict()
        if "suggest" in final:
            rows[name]["random needs"] = random_needs(process, rows[name]["suggest"])
        if {*METHODS} <= {*final}:
            rows[name]["wins"] = (final["suggest"] < final["optuna-gp"]).loc[name].sum()
        rows[name]["seeds"] = len(final.loc[name])
    print(f"Median regret after {TOTAL} experiments")
    print(pd.DataFrame(rows).T.to_string(float_format="{:.3g}".format))
    if {*METHODS} <= {*final}:
        logs = np.log(final["suggest"] / final["optuna-gp"])
        low, middle, high = np.exp(logs.mean() + np.array([-2, 0, 2]) * logs.sem())
        print(f"Regret over Optuna's, geometric mean: {middle:.2f} ({low:.2f} to {high:.2f})")
    print(results.groupby("method")["cpu_seconds"].mean().round(1).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=list(METHODS))
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--development", action="store_true", help="the functions for constants")
    parser.add_argument("--results", type=Path, default=RESULTS / "campaign.csv")
    arguments = parser.parse_args()
    processes, path = FOR_CONSTANTS if arguments.development else REPORTED, arguments.results

    rows = pd.read_csv(path).to_dict("records") if path.exists() else []
    done = {(row["method"], row["function"], row["seed"]) for row in rows}
    for seed in range(arguments.seeds):
        for name, process in processes.items():
            for method in (each for each in arguments.methods if (each, name, seed) not in done):
                started = time.process_time()
                with threadpool_limits(1):
                    regrets = campaign(METHODS[method], process, seed)
                seconds = {"cpu_seconds": round(time.process_time() - started, 1)}
                rows.append({"method": method, "function": name, "seed": seed} | regrets | seconds)
                pd.DataFrame(rows).to_csv(path, index=False)
    results = pd.DataFrame(rows)
    summary(results[results["function"].isin(processes)], processes)


if __name__ == "__main__":
    main()
