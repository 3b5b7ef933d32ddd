"""Stages what a job needs: the job's spec, the local tables and the run so far."""

import importlib.metadata
import json
import os
import posixpath
import re
import zipfile
from pathlib import Path, PurePath
from typing import Any

from packaging.requirements import Requirement

from distopt.errors import InputError
from distopt.remote.job import FILES, SPEC_FILE, JobSpec
from distopt.remote.receive import run_files
from distopt.results.written import digest
from distopt.storage import Folder, is_remote
from distopt.tuning.batch_tables import tables_in
from distopt.tuning.manifest import FILE_OPTIONS, is_manifest, read_manifest
from distopt.tuning.run_folder import as_folders_name, check_usable

UPLOAD_BYTES = 100 * 2**20
"""The most that Ray's dashboard takes in one request."""
CHUNK_BYTES = 2**20


def stage_work(command: str, options: dict[str, Any], stage: Path) -> Path:
    """Zipped here, because Ray would leave out of a folder whatever its ignore rules match."""
    is_batch = command == "batch" or len(options["target"] or []) > 1
    with zipfile.ZipFile(stage / "work.zip", "w", zipfile.ZIP_DEFLATED) as zipped:
        upload, options = _Upload(zipped, stage / "work.zip"), dict(options)
        if command == "tune":
            options["data"] = upload.add_file(options["data"], required=True)
        else:
            options["tables"] = [upload.add_source(source) for source in options["tables"]]
        if options["test_data"]:
            options["test_data"] = upload.add_file(options["test_data"], required=True)
        found = {}
        if not is_remote(options["out"]):
            found = upload.add_run(options["out"], is_batch)
            options["out"] = as_folders_name(_relative(options["out"]))
        spec = JobSpec(command, options, _copy_of("."), _requirements(), found)
        zipped.writestr(SPEC_FILE, spec.to_json())
    return stage / "work.zip"


class _Upload:
    """Each `add` takes a path as the user gave it. Object storage is left to the cluster."""

    def __init__(self, zipped: zipfile.ZipFile, path: Path) -> None:
        self._zipped, self._path = zipped, path
        self._added: set[str] = set()

    def add_source(self, source: str) -> str:
        if is_remote(source):
            return source
        if is_manifest(source):
            self._add_manifest(source)
        elif (folder := Folder(source)).exists():
            for path in tables_in(folder):
                self.add_file(path)
        else:
            self.add_file(source)
        return _relative(source)

    def add_file(self, path: str, required: bool = False, start: Path = Path()) -> str:
        """Returns the job's path to it from `start`. A batch reports a missing table itself."""
        if is_remote(path):
            return path
        if (required or Path(path).expanduser().is_file()) and self._is_new(path):
            self._copy(path)
        return _relative(path, start)

    def add_run(self, out: str, is_batch: bool) -> dict[str, str]:
        """Also for --overwrite: if the job fails, what comes back must still hold the old run."""
        folder = Folder(out)
        check_usable(folder, for_batch=is_batch)
        names = run_files(folder)
        for name in names:
            self.add_file(folder.locate(name))
        return {name: digest(folder.read(name)) for name in names}

    def _add_manifest(self, path: str) -> None:
        manifest, start = read_manifest(path), Path(path).expanduser().parent
        for options in (manifest.defaults, *manifest.tables):
            for name in options.keys() & FILE_OPTIONS:
                options[name] = self.add_file(options[name], start=start)
        if self._is_new(path):
            text = f"defaults = {_toml(manifest.defaults)}\ntables = {_toml(manifest.tables)}\n"
            self._zipped.writestr(_copy_of(path), text)

    def _is_new(self, path: str) -> bool:
        is_new = _copy_of(path) not in self._added
        self._added.add(_copy_of(path))
        return is_new

    def _copy(self, path: str) -> None:
        try:
            with (
                Path(path).expanduser().open("rb") as source,
                self._zipped.open(_copy_of(path), "w", force_zip64=True) as copy,
            ):
                while chunk := source.read(CHUNK_BYTES):
                    copy.write(chunk)
                    if self._path.stat().st_size > UPLOAD_BYTES:
                        raise InputError(
                            f"with {path} the upload is over Ray's limit of "
                            f"{UPLOAD_BYTES // 2**20} MiB, zipped. Put large tables and --out "
                            "under s3:// or gs://, where the cluster reads them itself"
                        )
        except OSError as error:
            raise InputError(f"cannot ship {path}: {error.strerror}") from error


def _relative(path: str, start: Path = Path()) -> str:
    """Between the copies, so that it holds on the head whatever system this machine has."""
    return posixpath.relpath(_copy_of(path), _copy_of(str(start)))


def _copy_of(path: str) -> str:
    absolute = _absolute(path)
    return "/".join([FILES, *re.findall(r"[\w-]+", absolute.drive), *absolute.parts[1:]])


def _absolute(path: str) -> PurePath:
    # Links are not resolved, since a table is named after the path that the user gave.
    return PurePath(os.path.normpath(Path(path).expanduser().absolute()))


def _requirements() -> dict[str, str]:
    try:
        needed = map(Requirement, importlib.metadata.requires("distopt") or [])
    except importlib.metadata.PackageNotFoundError:
        return {}
    return {each.name: str(each.specifier) for each in needed if each.marker is None}


def _toml(value: Any) -> str:
    """The inline form of anything that tomllib returns."""
    match value:
        case dict():
            return "{" + ", ".join(f"{_toml(k)} = {_toml(v)}" for k, v in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(_toml, value)) + "]"
        case str() | bool():
            return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
        case _:
            return str(value)
