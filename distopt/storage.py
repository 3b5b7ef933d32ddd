"""Files on disk or in an object store, written whole or not at all."""

import contextlib
import copy
import errno
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from pyarrow import ArrowInvalid, fs

from distopt import object_store
from distopt.errors import DistoptError, InputError

T = TypeVar("T")
Location: TypeAlias = str | os.PathLike[str]

CLAIM = ".claim"
UNFINISHED = ".distopt-unfinished"

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
"""What `flock` answers on a disk that has none, as Lustre and NFS may be mounted."""


class Folder:
    """A local folder, or a prefix under `s3://` or `gs://`. Names inside it use slashes."""

    def __init__(self, location: Location) -> None:
        self.location = os.fspath(location)
        self._files, self._root = _resolve(self.location)
        self._claim: tuple[Folder, bytes] | None = None

    def __str__(self) -> str:
        return self.location

    def __truediv__(self, name: str) -> "Folder":
        if is_remote(self.location):
            inner = copy.copy(self)  # It shares the connection.
            inner.location, inner._root = self.locate(name), self._path(name)
        else:
            inner = Folder(self.locate(name))
        inner._claim = self._claim
        return inner

    def locate(self, name: str) -> str:
        return f"{self.location.rstrip('/')}/{name}"

    def exists(self) -> bool:
        return self._info(self._root).type == fs.FileType.Directory

    def is_file(self) -> bool:
        return self._info(self._root).is_file

    def names(self, below: str = "", recursive: bool = True) -> list[str]:
        """The files in the folder, or in its subfolder `below`."""
        with _explained("read", self):
            selector = fs.FileSelector(self._path(below), allow_not_found=True, recursive=recursive)
        found = self._info(selector)
        return sorted(info.path[len(self._root) :].lstrip("/") for info in found if info.is_file)

    def read(self, name: str) -> bytes:
        return _read(self._files, self._path(name), self.locate(name))

    def write(self, files: Mapping[str, bytes], *, replacing: str | None = None) -> None:
        """Writes `files` in order. The file `replacing` vanishes before the first appears."""
        self._check_claim()
        if is_remote(self.location):
            self.delete([replacing] if replacing else [])
            for name, content in files.items():
                self._change(self._put, self._path(name), content)
        else:
            self._change(self._write_locally, files, replacing)

    def delete(self, names: list[str]) -> None:
        for name in names:
            self._change(self._remove, name)

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Keeps a second run from writing here, without letting a dead run block anyone.

        The system releases a dead run's lock. An object store has no locks, nor have some disks,
        so there the newest run takes the folder and the older one stops before its next write.
        """
        with contextlib.ExitStack() as held:
            if is_remote(self.location) or not self._lock(held):
                owner = uuid.uuid4().hex.encode()
                self.write({CLAIM: owner})
                self._claim = self, owner
            yield

    def _lock(self, held: contextlib.ExitStack) -> bool:
        """False if the disk has no locks."""
        import filelock

        # A soft lock is a file, which would outlive a killed run and block the next.
        lock = filelock.FileLock(self._path(CLAIM), blocking=False, fallback_to_soft=False)
        with _explained("write to", self):
            try:
                held.enter_context(lock)
            except filelock.Timeout:
                raise InputError(f"another run is writing to {self}") from None
            except OSError as error:
                if error.errno in _NO_LOCKS:
                    return False
                raise
        return True

    def _info(self, selector: str | fs.FileSelector) -> Any:
        return _attempt("read", self.location, lambda: self._files.get_file_info(selector))

    def _change(self, change: Callable[..., None], *arguments: object) -> None:
        # A newer run may have come during an outage.
        _attempt("write to", self.location, lambda: change(*arguments), self._check_claim)

    def _put(self, path: str, content: bytes) -> None:
        with self._files.open_output_stream(path, compression=None) as out:
            out.write(content)

    def _remove(self, name: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            self._files.delete_file(self._path(name))
        for parent in [] if is_remote(self.location) else Path(name).parents[:-1]:
            with contextlib.suppress(OSError):  # it holds more
                Path(self._root, parent).rmdir()

    def _check_claim(self) -> None:
        if self._claim and self._claim[0].read(CLAIM) != self._claim[1]:
            raise DistoptError(f"a newer run has taken over {self._claim[0]}, so this one stops")

    def _write_locally(self, files: Mapping[str, bytes], replacing: str | None) -> None:
        # Stage everything first: a full disk then leaves the earlier files as they were.
        staged = {Path(self._path(name) + UNFINISHED): content for name, content in files.items()}
        try:
            for path, content in staged.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("wb") as out:
                    out.write(content)
                    out.flush()
                    os.fsync(out.fileno())
            self.delete([replacing] if replacing else [])
            for path in staged:
                path.replace(path.with_suffix(""))
        except BaseException:
            for path in staged:
                with contextlib.suppress(OSError):
                    path.unlink()
            raise

    def _path(self, name: str) -> str:
        return f"{self._root}/{name}".rstrip("/")


def is_remote(location: Location) -> bool:
    return "://" in os.fspath(location)


def read_bytes(location: Location) -> bytes:
    return _read(*_resolve(os.fspath(location)), location)


def file_size(location: Location) -> int:
    """In bytes; 0 if there is no such file."""
    files, path = _resolve(os.fspath(location))
    return _attempt("read", location, lambda: files.get_file_info(path).size or 0)


def write_output(
    location: Location,
    content: bytes,
    *,
    inputs: Iterable[Location],
    is_earlier_output: Callable[[bytes], bool],
) -> None:
    """Writes a command's one file, whole or not at all.

    It replaces none of `inputs`, and no other file unless that is empty or its content passes
    `is_earlier_output`.
    """
    files, path = _resolve(os.fspath(location))
    with _explained("write to", location):
        given = Path(location).expanduser()
        if given.exists() and not given.is_file():
            # Renaming a file into place would replace a pipe, or a device such as /dev/stdout.
            given.write_bytes(content)
            return
        for source in inputs:
            if _resolve(os.fspath(source))[1] == path:
                raise InputError(f"--out would overwrite {source}; name another file")
        if files.get_file_info(path).size and not is_earlier_output(_read(files, path, location)):
            raise InputError(
                f"--out would overwrite {location}, which is not an earlier output of this "
                "command; name another file, or remove it first"
            )
    parent, name = os.path.split(location if is_remote(location) else path)
    Folder(parent).write({name: content})


def _resolve(location: str) -> tuple[fs.FileSystem, str]:
    if not is_remote(location):
        return fs.LocalFileSystem(), Path(location).expanduser().resolve().as_posix()
    if not location.startswith(("s3://", "gs://")):
        raise InputError(f"{location}: only local paths, s3:// and gs:// are supported")
    with _explained("reach", location):
        return object_store.connect(location)


def _read(files: fs.FileSystem, path: str, shown: Location) -> bytes:
    def read() -> bytes:
        info = files.get_file_info(path)
        if info.type == fs.FileType.NotFound:
            raise InputError(f"{shown} does not exist")
        if info.type == fs.FileType.Directory:
            raise InputError(f"{shown} is a folder, not a file")
        with files.open_input_stream(path, compression=None) as stream:
            return stream.read(info.size)

    return _attempt("read", shown, read)


def _attempt(
    action: str,
    place: Location,
    request: Callable[[], T],
    on_retry: Callable[[], None] = lambda: None,
) -> T:
    with _explained(action, place):
        if is_remote(place):
            return object_store.through_outages(os.fspath(place), request, on_retry)
        return request()


@contextlib.contextmanager
def _explained(action: str, place: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DistoptError(f"cannot {action} {place}: {error.strerror or error}") from error
    except ArrowInvalid as error:
        raise InputError(f"cannot {action} {place}: {error}") from error
    except UnicodeError as error:
        raise InputError(f"cannot {action} {str(place)!a}: a file's name is not UTF-8") from error
