"""What travels to the head and back, without a cluster in between."""

import contextlib
import io
import json
import ntpath
import os
import shutil
import tomllib
import zipfile
from pathlib import Path, PureWindowsPath

import pytest

from distopt.cli import build_parser
from distopt.cli.tune import default_out
from distopt.errors import DistoptError, InputError
from distopt.remote import download, head, upload
from distopt.remote.job import jobs_folder
from distopt.remote.receive import receive
from distopt.results import written
from distopt.storage import Folder
from distopt.tuning.manifest import read_manifest
from distopt.tuning.run_folder import out_folder

JOURNAL = b'{"identity": {"search space": ""}, "budgets": {}}\n'


def run_of(number, **files):
    """The files of a run, with the record that shows them to be distopt's."""
    files = {"summary.json": str(number).encode(), "data.npz": b"", **files}
    record = "".join(f"{written.digest(content)}  {name}\n" for name, content in files.items())
    return files | {".written": record.encode(), f"journal/00000{number}.jsonl": JOURNAL}


RUN = run_of(1, report=b"")


def write(folder, files):
    Folder(folder).write(files)


def read(folder):
    return {name: Folder(folder).read(name) for name in Folder(folder).names() if name != ".claim"}


@pytest.fixture
def stage(tmp_path, monkeypatch):
    """Stages a command line as `distopt submit` would, from the folder `tmp_path/here`."""
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")

    def stage(*words):
        options = vars(build_parser().parse_args(list(map(str, words))))
        del options["address"]
        return upload.stage_work(options.pop("command"), options, tmp_path)

    return stage


@pytest.fixture
def on_head(tmp_path, monkeypatch):
    """Unpacks a staged job as Ray would, and enters it as the job would."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    @contextlib.contextmanager
    def on_head(work):
        shutil.unpack_archive(work, tmp_path / "working_dir")
        with contextlib.chdir(tmp_path / "working_dir"):
            yield head.enter_job_folder("job").options

    return on_head


def sent_back():
    return download.unpack(lambda number: download.part_of(jobs_folder() / "job", number, 100))


def test_a_folder_ships_its_tables_and_nothing_else(stage, on_head):
    write("venv", {"a.csv": b"a", ".gitignore": b"*.csv", "secret.key": b"", "old/b.csv": b""})
    write("venv", {"~$a.xlsx": b"", "c.csv.gz": b"c"})
    write("..", {"test.csv": b"test"})
    work = stage("batch", "venv", "s3://bucket/c.csv", "--test-data", "../test.csv", "--out", "out")
    with on_head(work) as options:
        assert options["tables"] == ["venv", "s3://bucket/c.csv"]
        assert read("venv") == {"a.csv": b"a", "c.csv.gz": b"c"}
        assert Path(options["test_data"]).read_bytes() == b"test"


def test_a_manifest_finds_its_files_on_the_head(stage, on_head, tmp_path):
    write(tmp_path, {"home/a.csv": b"a", "far/b.csv": b"b", "here/test.csv": b"test"})
    rest = 'target = ["é \\" \\u007f 😀"]\nnested = false\nspaces.knn.p = {low = 1e-9, high = inf}'
    manifest = f"""
        defaults.test-data = "../test.csv"
        [[tables]]
        path = "~/a.csv"
        {rest}
        [[tables]]
        path = "{tmp_path}/far/b.csv"
    """
    write("plans", {"night.toml": manifest.encode()})
    with on_head(stage("batch", "plans/night.toml", "--out", "out")) as options:
        defaults, (first, second) = read_manifest(options["tables"][0])
        paths = [Path(p).resolve() for p in (first.pop("path"), second["path"], *defaults.values())]
    assert [path.read_bytes() for path in paths] == [b"a", b"b", b"test"]
    assert all(path.is_relative_to(jobs_folder()) for path in paths)
    assert first == tomllib.loads(rest)


def test_a_windows_machines_paths_hold_on_the_head(monkeypatch):
    def absolute(path):
        return PureWindowsPath(ntpath.normpath(ntpath.join(r"C:\Users\me", path)))

    monkeypatch.setattr(upload, "_absolute", absolute)
    on_the_head = {
        r"data\a.csv": "data/a.csv",
        r"..\a.csv": "../a.csv",
        r"D:\Users\me\a.csv": "../../../D/Users/me/a.csv",
        r"\\lab\share\a.csv": "../../../lab/share/a.csv",
    }
    assert {path: upload._relative(path) for path in on_the_head} == on_the_head
    assert upload._copy_of(r"data\a.csv") == "files/C/Users/me/data/a.csv"


def test_a_default_folder_that_looks_like_a_table_stays_a_folder(stage, on_head):
    write(".", {"wine.data.csv.gz": b"a"})
    with on_head(
        stage("tune", "wine.data.csv.gz", "--out", default_out("wine.data.csv.gz"))
    ) as job:
        assert out_folder(job["out"]).locate("x") == "runs/wine.data/x"


def test_what_cannot_be_shipped_is_refused(stage, monkeypatch):
    monkeypatch.setattr(upload, "UPLOAD_BYTES", 2**20)
    write(".", {"noise.csv": os.urandom(2**21), "zeros.csv": bytes(2**22), "mine/notes.txt": b""})
    assert stage("tune", "zeros.csv", "--out", "out").exists()
    for words, message in {
        ("noise.csv", "--out", "out"): "with noise.csv the upload is over .* s3://",
        ("absent.csv", "--out", "out"): "cannot ship absent.csv",
        ("zeros.csv", "--out", "mine"): "holds other files",
        ("zeros.csv", "--out", "noise.csv"): "is a file",
    }.items():
        with pytest.raises(InputError, match=message):
            stage("tune", *words)


@pytest.mark.parametrize("overwrite", [[], ["--overwrite"]])
def test_a_run_replaces_the_one_it_started_from(stage, on_head, overwrite):
    write(".", {"a.csv": b"a"})
    mine = dict.fromkeys(["notes.txt", "journal/2024.jsonl", "models/backup.npz"], b"mine")
    write("out", RUN | mine)
    later = run_of(2)
    with on_head(stage("tune", "a.csv", "--out", "out", *overwrite)):
        assert read("out") == RUN
        shutil.rmtree("out", ignore_errors=True)
        write("out", later)
    for _ in range(2):
        assert receive(sent_back(), Folder("out"))
        assert read("out") == later | mine


def test_a_batch_leaves_other_tables_alone(tmp_path):
    earlier = {".batch": b"", "old/summary.json": b"{}", "summary.json": b"mine"}
    write(tmp_path, earlier)
    files = {".batch": b"", **{f"new/{name}": content for name, content in RUN.items()}}
    receive(download.Download(files, {}), Folder(tmp_path))
    assert read(tmp_path) == earlier | files


@pytest.mark.parametrize(
    ("there", "message"),
    [
        ({"thesis.tex": b""}, "holds other files"),
        ({"journal/000007.jsonl": JOURNAL}, "did not start from"),
        (RUN | {"summary.json": b"another"}, "did not start from"),
    ],
)
def test_a_run_never_lands_on_other_work(tmp_path, there, message):
    write(tmp_path, there)
    with pytest.raises(InputError, match=message):
        receive(download.Download(RUN, {}), Folder(tmp_path))
    assert read(tmp_path) == there


@pytest.mark.parametrize("name", ["../up", "/root", "a/../../up", "a\\..\\up", "C:up"])
def test_a_name_outside_the_folder_is_refused(tmp_path, name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as zipped:
        zipped.writestr("found.json", json.dumps({}))
        zipped.writestr(f"run/{name}", b"")
    write(tmp_path, {"download.zip": buffer.getvalue()})
    with pytest.raises(DistoptError, match="not a name inside"):
        download.unpack(lambda number: download.part_of(tmp_path, number))


@pytest.mark.parametrize("damage", [lambda log: log[:-20], lambda log: log.replace("AAAA", "AAAB")])
def test_a_damaged_download_is_refused(stage, on_head, damage):
    write(".", {"a.csv": b"a"})
    with on_head(stage("tune", "a.csv", "--out", "out")):
        write("out", RUN)
    with pytest.raises(DistoptError, match="damaged"):
        download.unpack(lambda number: damage(download.part_of(jobs_folder() / "job", number)))


def test_the_head_discards_only_jobs_fetched_long_ago(on_head):
    write(
        jobs_folder(), {"old/download.zip": b"", "new/download.zip": b"", "unfetched/job.json": b""}
    )
    for name in ("old/download.zip", "unfetched/job.json"):
        os.utime(jobs_folder() / name, (0, 0))
    download.discard_old_jobs()
    assert sorted(path.name for path in jobs_folder().iterdir()) == ["new", "unfetched"]
