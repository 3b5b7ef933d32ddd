"""Run tune or batch on a Ray cluster, through its Jobs API."""

import argparse
import os
import shlex
import signal
import sys
from typing import TYPE_CHECKING

from distopt.cli import batch, tune
from distopt.cli.options import chosen
from distopt.errors import DistoptError, InputError
from distopt.remote.job import ON_HEAD, UNFIT_HEAD

if TYPE_CHECKING:
    from distopt.remote.submission import Submission

LAST_LINES = 10

_SUBMITTABLE = {"tune": tune, "batch": batch}
_OUR_OPTIONS = ("command", "action", "address", "detach", "python")
_NOT_SETTINGS = ("data", "tables", "out", "overwrite", "n_jobs")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(address=None, detach=False, python="python")
    _add_address(parser)
    _add_starting_options(parser)
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)

    def add_action(name: str, about: str | None) -> argparse.ArgumentParser:
        # Our --address replaces that of tune and batch, so it may stand on either side of them.
        return actions.add_parser(name, help=about, description=about, conflict_handler="resolve")

    for name, module in _SUBMITTABLE.items():
        module.add_arguments(action := add_action(name, module.__doc__))
        _add_starting_options(action)
    status = add_action("status", "List the jobs, or show one with its latest output.")
    status.add_argument("job", metavar="JOB", nargs="?")
    fetch = add_action("fetch", "Follow a job to its end and bring its run folder back.")
    fetch.add_argument("job", metavar="JOB")
    fetch.add_argument("--out", metavar="DIR", help="needed unless the run is in object storage")
    stop = add_action("stop", "Stop a job; its finished trials are kept.")
    stop.add_argument("job", metavar="JOB")
    for action in actions.choices.values():
        _add_address(action)
    actions.add_parser(ON_HEAD).add_argument("job")


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == ON_HEAD:
        return _run_on_head(arguments.job)
    if not arguments.address:
        raise InputError("name the cluster with --address, such as http://127.0.0.1:8265")
    from distopt.remote.jobs_api import JobsApi
    from distopt.remote.submission import Submission

    api, action = JobsApi(arguments.address), arguments.action
    if action in _SUBMITTABLE:
        if action == "tune":
            arguments.out = arguments.out or tune.default_out(arguments.data)
        _check_settings(arguments)
        options = {k: v for k, v in vars(arguments).items() if k not in _OUR_OPTIONS}
        job = Submission.start(api, action, options, arguments.python)
        _say(f"Submitted {job.id} to {api.url}")
        if not arguments.detach:
            return _follow_and_fetch(job, api.url, job.out)
        print(job.id)
        _say(_next_commands(job, api.url, job.out))
    elif arguments.job is None:
        print("\n".join(map(_describe, Submission.all(api))) or "No jobs have been submitted.")
    else:
        job = Submission.find(api, arguments.job)
        if action == "fetch":
            return _follow_and_fetch(job, api.url, _destination(job, arguments.out))
        if action == "stop":
            job.stop()
        print(_describe(job), *job.output()[-LAST_LINES:], sep="\n")
        _say(_next_commands(job, api.url, job.out))
    return 0


def _run_on_head(job: str) -> int:
    from distopt.remote.head import enter_job_folder

    try:
        spec = enter_job_folder(job)
    except DistoptError as error:
        _say(f"distopt: {error}")
        return UNFIT_HEAD
    arguments = argparse.Namespace(**spec.options, address=os.environ["RAY_ADDRESS"])
    return _SUBMITTABLE[spec.command].run(arguments)


def _check_settings(arguments: argparse.Namespace) -> None:
    """A mistake need not travel to the cluster to be found."""
    from distopt.storage import is_remote
    from distopt.tuning.batch_tables import list_tables
    from distopt.tuning.run_folder import out_folder

    if not is_remote(arguments.out):
        out_folder(arguments.out)
    local = [source for source in getattr(arguments, "tables", []) if not is_remote(source)]
    list_tables(local or {"": ""}, chosen(arguments, *_OUR_OPTIONS, *_NOT_SETTINGS))


def _follow_and_fetch(job: "Submission", url: str, out: str) -> int:
    try:
        status = job.follow(lambda text: print(text, end="", flush=True))
        if job.leaves_run_on_head and job.fetch(out):
            _say(f"Fetched the run into {out}")
    except KeyboardInterrupt as interruption:
        _say(f"\ndistopt: left {job.id} on the cluster.\n{_next_commands(job, url, out)}")
        return 128 + (interruption.args[0] if interruption.args else signal.SIGINT)
    except DistoptError as error:
        raise DistoptError(f"{error}\n{_next_commands(job, url, out)}") from error
    if status > 128:
        _say("Finished trials are kept: submit the same command (without --overwrite) to resume.")
    return status


def _destination(job: "Submission", out: str | None) -> str:
    from distopt.tuning.run_folder import out_folder

    # The cluster knows where the run was meant to go, but has no say in where we write.
    if job.leaves_run_on_head and not out:
        raise InputError(f"name the run folder; the job was submitted with --out {job.out}")
    if out and not job.leaves_run_on_head:
        raise InputError(f"the job keeps its run in {job.out}, so it takes no --out")
    out_folder(out)
    return out or job.out


def _next_commands(job: "Submission", url: str, out: str) -> str:
    submit = ["distopt", "submit", "--address", url]
    fetch = shlex.join([*submit, "fetch", job.id, *["--out", out] * job.leaves_run_on_head])
    if job.has_ended:
        return f"To get the result: {fetch}"
    stop = shlex.join([*submit, "stop", job.id])
    return f"To follow it and get the result: {fetch}\nTo stop it: {stop}"


def _describe(job: "Submission") -> str:
    return f"{job.id}  {job.state:9}  {job.started}  {job.command} --out {job.out}"


def _say(message: str) -> None:
    print(message, file=sys.stderr)


def _add_address(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--address",
        metavar="URL",
        default=argparse.SUPPRESS,
        help="of the head's dashboard, such as http://127.0.0.1:8265",
    )


def _add_starting_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("submitting", argument_default=argparse.SUPPRESS)
    group.add_argument("--detach", action="store_true", help="print the job's id and return")
    group.add_argument("--python", metavar="PATH", help="the head's Python; default: python")
