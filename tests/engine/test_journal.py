"""Invariant 2: the journal is the truth."""

import random
import shutil
from dataclasses import make_dataclass

import pytest

import distopt
from distopt import MVO, InputError, Integer, Real
from distopt.engine.journal import identity, journal
from distopt.engine.journal.files import segment_number, segments
from distopt.engine.journal.identity import Identity
from distopt.engine.search.plan import Plan
from distopt.spaces.space import Space
from distopt.storage import Folder
from tests.helpers import assert_same_trials, contents, quick_tune

SPACE = {"x": Real(-5, 5), "k": Integer(1, 9)}

pytestmark = pytest.mark.filterwarnings("ignore:.* trials failed")


class Bowl:
    """Counts its calls, and presses Ctrl-C at one of them."""

    journal_key = "bowl"

    def __init__(self, interrupt_at=None):
        self.calls, self.interrupt_at = 0, interrupt_at

    def __call__(self, params):
        self.calls += 1
        if self.calls == self.interrupt_at:
            raise KeyboardInterrupt
        return float("nan") if params["k"] == 9 else (params["x"] - 1) ** 2 + params["k"]


def search(function, folder=None, **options):
    settings = {"n_trials": 60, "random_state": 3, "optimizer": distopt.MVO(lag=2)} | options
    return distopt.minimize(function, SPACE, journal=folder, **settings).trials


@pytest.mark.parametrize("interrupt_at", [1, 7, 33, 60])
def test_an_interrupted_search_resumes_to_the_same_trials(tmp_path, interrupt_at):
    with pytest.raises(KeyboardInterrupt):
        search(Bowl(interrupt_at), tmp_path)
    resumed = Bowl()

    assert_same_trials(search(resumed, tmp_path), search(Bowl()))
    in_flight = 2 * distopt.MVO().population
    assert resumed.calls <= 60 - interrupt_at + 1 + in_flight


def test_a_journal_cut_at_any_byte_loses_only_what_was_cut(tmp_path):
    settings = {"n_trials": 9, "optimizer": distopt.ClassicMVO(population=4)}
    expected = search(Bowl(), tmp_path / "whole", **settings)
    (segment,) = (tmp_path / "whole/journal").iterdir()
    whole = segment.read_bytes()
    line_ends = [at for at, byte in enumerate(whole) if byte == ord("\n")]
    near_ends = {end + shift for end in line_ends for shift in (-1, 0, 1)}

    for cut in sorted(near_ends | set(random.Random(0).sample(range(len(whole)), 40)) | {0}):
        folder = tmp_path / str(cut)
        (folder / "journal").mkdir(parents=True)
        (folder / "journal" / segment.name).write_bytes(whole[:cut])
        lines = whole.splitlines()[: sum(end <= cut for end in line_ends)]
        # Failures alone are not kept.
        kept = sum(b'"trial"' in line for line in lines) * any(b'"ok"' in line for line in lines)
        resumed = Bowl()
        assert_same_trials(search(resumed, folder, **settings), expected)
        assert resumed.calls == 9 - kept


def test_a_segment_lost_from_the_middle_is_made_up(tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "COMMIT_SECONDS", 0)
    with pytest.raises(KeyboardInterrupt):
        search(Bowl(interrupt_at=50), tmp_path)
    files = sorted((tmp_path / "journal").iterdir())
    for lost in files[2:5]:
        lost.unlink()
    resumed = Bowl()

    assert_same_trials(search(resumed, tmp_path), search(Bowl()))
    assert resumed.calls < 45
    assert len(list((tmp_path / "journal").iterdir())) == 1


def test_more_trials_extend_a_finished_run_repeatably(tmp_path, table):
    first = quick_tune(table, n_trials=13, out=tmp_path / "a")
    shutil.copytree(tmp_path / "a", tmp_path / "b")

    longer, again = (quick_tune(table, n_trials=30, out=tmp_path / name) for name in "ab")

    assert longer.trials.groupby("model")["params"].nunique().tolist() == [30, 30]
    assert longer.trials.query("trial < 13").reset_index(drop=True).equals(first.trials)
    assert_same_trials(longer.trials, again.trials)
    assert len(distopt.load(tmp_path / "a").trials) == 60


@pytest.mark.parametrize("lose", ["nothing", "journal", "summary.json"])
@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"random_state": 1}, r"random_state \(was the default, now 1\)"),
        ({"cv": 3}, r"cv \(was the default, now 3\)"),
        ({"n_trials": 4}, r"trials \(was 6, now 4"),
        ({"rows": 230}, "Changed: data"),
    ],
)
def test_a_changed_run_is_refused_and_left_alone(tmp_path, table, change, named, lose):
    quick_tune(table, n_trials=6, out=tmp_path)
    shutil.rmtree(tmp_path / lose, ignore_errors=True)
    (tmp_path / lose).unlink(missing_ok=True)
    before, options = contents(tmp_path), {"n_trials": 6} | change

    with pytest.raises(InputError, match=named):
        quick_tune(table[: options.pop("rows", None)], out=tmp_path, **options)
    assert contents(tmp_path) == before


def test_two_runs_cannot_share_a_folder(tmp_path, table):
    with Folder(tmp_path).claimed(), pytest.raises(InputError, match="another run is writing"):
        quick_tune(table, out=tmp_path)
    assert quick_tune(table, out=tmp_path).summary["rows"] == len(table)


@pytest.mark.parametrize("lag", [1, 2])
def test_patience_ends_an_extended_search_only_after_its_recorded_trials(tmp_path, lag):
    settings = {"optimizer": distopt.MVO(lag=lag)}
    first = search(Bowl(), tmp_path, **settings)
    assert len(search(Bowl(), patience=3, **settings)) < len(first)

    longer = search(Bowl(), tmp_path, n_trials=500, patience=3, **settings)

    assert longer[: len(first)].equals(first)
    assert len(longer) < 120


@pytest.mark.parametrize("content", [b'{"mine": 1}\n', b'{"identity": 1}', b"[1]", b"\xff", b""])
def test_a_foreign_file_among_the_segments_is_left_alone(tmp_path, content):
    (tmp_path / "journal").mkdir()
    foreign = {tmp_path / f"journal/{name}.jsonl": content for name in ("000001", "2024")}
    for path in foreign:
        path.write_bytes(content)

    for n_trials in (9, 20):
        assert len(search(Bowl(), tmp_path, n_trials=n_trials)) == n_trials

    assert foreign.items() <= contents(tmp_path).items()
    (own,) = segments(Folder(tmp_path))
    assert segment_number(own) > 2024


def test_a_new_setting_at_its_default_changes_no_identity():
    def release(**defaults):
        fields = [(name, int, default) for name, default in defaults.items()]
        return [make_dataclass("Next", fields, bases=(b,), frozen=True) for b in (Real, MVO)]

    def header(dimension, optimizer):
        return Identity({}, [Plan("search", Space({"x": dimension}), optimizer, 9, 0)]).header

    (real, mvo), (next_real, next_mvo) = release(), release(new=1)
    before = header(real(0, 1), mvo())

    assert header(next_real(0, 1), next_mvo()) == before
    assert header(next_real(0, 1, new=2), next_mvo()) != before
    assert header(next_real(0, 1), next_mvo(new=2)) != before


def test_a_newer_releases_journal_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(identity, "VERSION", identity.VERSION + 1)
        search(Bowl(), tmp_path, n_trials=4)
    with pytest.raises(InputError, match="a newer distopt"):
        search(Bowl(), tmp_path)
