"""Compiled kernels are reused exactly when nothing that went into them has changed."""

import errno
import importlib
import os
import re
import sys
from pathlib import Path

import pytest
from numba.extending import is_jitted

from distopt.models.kernels import compiling
from tests.helpers import ROOT

SOURCES = {
    "__init__": "",
    "constants": "SCALE = 2",
    "routines": "import numba\nfrom toy.constants import SCALE\n"
    "@numba.njit\ndef scaled(x): return SCALE * x",
    "kernel": "from distopt.models.kernels.compiling import cached_njit\nfrom toy import routines\n"
    "@cached_njit()\ndef run(x): return routines.scaled(x) + 1",
    "unrelated": "A = 1",
}


class Package:
    def __init__(self, folder):
        self.folder = folder
        self.cache = folder / "__pycache__" / compiling.FOLDER
        folder.mkdir()
        for name, source in SOURCES.items():
            (folder / f"{name}.py").write_text(source)

    def edit(self, name, old, new):
        """Keeps the file's size and time, as some installers do."""
        path = self.folder / f"{name}.py"
        before = path.stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))

    def forget(self):
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]
        compiling._read.cache_clear()
        compiling._source_digests.cache_clear()

    def kernel(self):
        """As a new process would find it."""
        self.forget()
        return importlib.import_module("toy.kernel").run

    def run(self):
        kernel = self.kernel()
        return kernel(10), "cached" if kernel.stats.cache_hits else "compiled"


@pytest.fixture
def toy(tmp_path, monkeypatch):
    package = Package(tmp_path / "toy")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(compiling.config, "CACHE_DIR", "")
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    yield package
    package.forget()


def test_only_a_change_to_what_a_kernel_imports_compiles_it_again(toy):
    assert toy.run() == (21, "compiled")
    toy.edit("unrelated", "1", "2")
    assert toy.run() == (21, "cached")
    toy.edit("routines", "*", "+")
    assert toy.run() == (13, "compiled")
    toy.edit("constants", "2", "5")
    assert toy.run() == (16, "compiled")
    assert toy.kernel()(0.5) == 6.5


def test_an_upgrade_under_a_running_process_leaves_no_stale_entry(toy):
    running = toy.kernel()
    toy.edit("constants", "2", "5")
    assert running(10) == 21
    assert toy.run() == (51, "compiled")


def test_a_damaged_entry_is_replaced(toy):
    toy.run()
    (entry,) = toy.cache.iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert [toy.run(), toy.run()] == [(21, "compiled"), (21, "cached")]


def test_unwritable_folders_cost_only_time(toy, tmp_path):
    # A file in a folder's place stops root too.
    (toy.folder / "__pycache__").touch()
    (tmp_path / "home").touch()
    assert [toy.run(), toy.run()] == [(21, "compiled")] * 2
    (tmp_path / "home").unlink()
    assert [toy.run(), toy.run()] == [(21, "compiled"), (21, "cached")]


def test_a_full_disk_costs_only_time_and_leaves_nothing(toy, monkeypatch):
    def fill_up(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill_up)
    assert toy.run() == (21, "compiled")
    assert list(toy.cache.iterdir()) == []


def test_the_entries_longest_unused_make_room(toy, monkeypatch):
    toy.run()
    (used,) = toy.cache.iterdir()
    os.utime(used, (1, 1))
    unused = toy.cache / "old.nbc"
    unused.write_bytes(used.read_bytes())
    os.utime(unused, (2, 2))
    monkeypatch.setattr(compiling, "LIMIT", 2.5 * used.stat().st_size)
    toy.run()
    toy.edit("constants", "2", "5")
    toy.run()
    assert (used.exists(), unused.exists(), len(list(toy.cache.iterdir()))) == (True, False, 2)


def test_no_kernel_uses_numbas_own_cache():
    users = [
        path.name
        for path in (ROOT / "distopt").rglob("*.py")
        if re.search(r"\bcache\W{1,4}True|enable_caching", path.read_text())
    ]
    assert users == ["compiling.py"]


def test_no_kernel_lets_the_compiler_change_its_rounding():
    """With fastmath, the process that compiles a kernel and one that loads it give other bits."""
    modules = [module for name, module in sys.modules.items() if name.startswith("distopt.models")]
    found = [each for module in modules for each in vars(module).values() if is_jitted(each)]
    assert len(found) > 50
    assert not [each for each in found if each.targetoptions.get("fastmath")]
