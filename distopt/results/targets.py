"""The runs of a folder that was tuned for several targets, or for one."""

from collections.abc import Mapping

from distopt.errors import InputError
from distopt.results import layout
from distopt.results.run import Run, load
from distopt.storage import Folder, Location
from distopt.tables import read_own_csv
from distopt.wording import listed, quoted


def runs_by_target(location: Location, trust: bool = False) -> dict[str, Run]:
    """Those that finished, in the order in which the targets were named."""
    folder = Folder(location)
    if not _causes(folder):
        return load(location, trust=trust).runs_by_target()
    return by_target(finished_runs(folder, trust))


def finished_runs(folder: Folder, trust: bool) -> dict[str, Run]:
    """Of a batch, by the names of their tables."""
    finished = (name for name, cause in _causes(folder).items() if cause is None)
    return {name: load(folder.locate(name), trust=trust) for name in finished}


def failures(location: Location) -> dict[str, str]:
    """Why each table of a batch that has no run failed."""
    return {name: cause for name, cause in _causes(Folder(location)).items() if cause is not None}


def by_target(runs: Mapping[str, Run]) -> dict[str, Run]:
    """From a batch's runs, by the names of their tables."""
    found: dict[str, Run] = {}
    for run in runs.values():
        if found.setdefault(target := run.summary["target"], run) is not run:
            raise InputError(
                f"this batch has several runs for {quoted(target)}; "
                f"name one of its runs: {listed(list(runs))}"
            )
    if not found:
        raise InputError("no table of this batch has a finished run")
    return found


def _causes(folder: Folder) -> dict[str, str | None]:
    """For each table of a batch, None if it finished. Empty for any other folder."""
    names = folder.names(recursive=False) if folder.exists() else []
    if layout.BATCH_MARK not in names:
        return {}
    if layout.LEADERBOARD not in names:
        raise InputError(f"{folder} is unfinished, so repeat its command")
    rows = read_own_csv(folder.read(layout.LEADERBOARD)).to_dict("records")
    return {row["table"]: None if row["status"] == "ok" else row["cause"] for row in rows}
