"""How many threads BLAS and OpenMP may use."""

import contextlib
import functools
import sys
import threading
from collections.abc import Iterator

from threadpoolctl import LibController, ThreadpoolController

SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    # What an estimator's own `n_jobs=-1` stands for, and LightGBM's default.
    "LOKY_MAX_CPU_COUNT",
)

_changing = threading.RLock()


def environment(threads: int) -> dict[str, str]:
    """For libraries that have yet to load."""
    return dict.fromkeys(SETTINGS, str(threads))


def allowed() -> int:
    """The most that any library may use now, which is how users and workers set a limit."""
    return max((library.num_threads for library in _libraries(len(sys.modules))), default=1)


def limit(threads: int) -> contextlib.ExitStack:
    """For the libraries that are loaded. Closing the result gives them their threads back."""
    undo = contextlib.ExitStack()
    for library in _libraries(len(sys.modules)):
        if (before := library.num_threads) != threads:
            library.set_num_threads(threads)
            undo.callback(library.set_num_threads, before)
    return undo


@contextlib.contextmanager
def one_thread() -> Iterator[None]:
    """Sums then round alike on every worker, and small matrices wait for no other thread."""
    with _changing:
        if any(library.num_threads != 1 for library in _libraries(len(sys.modules))):
            # BLAS has one setting for the process, which another search must not give back early.
            with limit(1):
                yield
            return
    yield


@functools.lru_cache(maxsize=1)
def _libraries(modules_imported: int) -> list[LibController]:
    """Finding them takes milliseconds, and only an import brings a new one."""
    return ThreadpoolController().lib_controllers
