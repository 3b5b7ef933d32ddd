"""A memory-bounded store for the work that candidates share."""

import dataclasses
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

T = TypeVar("T")
Key = tuple[Hashable, ...]

DEFAULT_LIMIT = 2 * 2**30
ENTRY_OVERHEAD = 256
LONG = 32
LARGE_SHARE = 1 / 256
"""Of the room. A few such values would push out thousands of small ones that took longer."""

# One for all caches, because fitted models hold a cache and must pickle. No build runs under it.
_changed = threading.Condition()


class Cache:
    """Keeps the most recently used values, up to `limit` bytes.

    A value must depend on its key alone, bit for bit, so that eviction costs only time. Threads
    may share a cache: one that wants a value which another is building waits for it. Large values
    go first while they take over half of the room.
    """

    def __init__(self, limit: int = DEFAULT_LIMIT) -> None:
        self.limit = limit
        self.nbytes = 0
        self._entries: OrderedDict[Key, tuple[Any, int]] = OrderedDict()
        self._large: OrderedDict[Key, None] = OrderedDict()
        self._large_bytes = 0
        self._building: set[Key] = set()
        self._allowances: dict[Key, int] = {}

    def allow(self, prefix: Key, nbytes: int) -> None:
        """Until they are forgotten, the cache holds no more than its owners' allowances in all."""
        with _changed:
            self._allowances[prefix] = nbytes

    def get(self, key: Key, build: Callable[[], T]) -> T:
        """The value stored under `key`, built first if there is none."""
        with _changed:
            while key in self._building:
                _changed.wait()
            if key in self._entries:
                self._entries.move_to_end(key)
                if key in self._large:
                    self._large.move_to_end(key)
                return self._entries[key][0]
            self._building.add(key)
        try:
            value = build()
            self._store(key, value)
            return value
        finally:
            with _changed:
                self._building.remove(key)
                _changed.notify_all()

    def forget(self, prefix: Key) -> None:
        with _changed:
            self._allowances.pop(prefix, None)
            for key in [key for key in self._entries if key[: len(prefix)] == prefix]:
                self._evict(key)

    def _store(self, key: Key, value: Any) -> None:
        size = ENTRY_OVERHEAD + _bytes_in(value)
        with _changed:
            room = min(self.limit, sum(self._allowances.values()) or self.limit)
            if size <= room:
                self._entries[key] = (value, size)
                self.nbytes += size
                if size > LARGE_SHARE * room:
                    self._large[key] = None
                    self._large_bytes += size
                while self.nbytes > room:
                    crowding = self._large_bytes > room / 2
                    self._evict(next(iter(self._large if crowding else self._entries)))

    def _evict(self, key: Key) -> None:
        size = self._entries.pop(key)[1]
        self.nbytes -= size
        if key in self._large:
            del self._large[key]
            self._large_bytes -= size


@dataclasses.dataclass(frozen=True)
class CacheScope:
    """The part of a cache that belongs to one owner, such as a table or one of its folds."""

    store: Cache = dataclasses.field(default_factory=Cache)
    prefix: Key = ()

    def get(self, key: Key, build: Callable[[], T]) -> T:
        return self.store.get(self.prefix + key, build)

    def within(self, *names: Hashable) -> "CacheScope":
        return CacheScope(self.store, self.prefix + names)

    def allow(self, nbytes: int) -> None:
        self.store.allow(self.prefix, nbytes)

    def clear(self) -> None:
        self.store.forget(self.prefix)


def _bytes_in(value: Any) -> int:
    if isinstance(value, CacheScope):
        return 0
    if isinstance(value, tuple | list):
        # A long one holds things of one kind, such as a table's columns, and is slow to walk.
        return len(value) * _bytes_in(value[0]) if value[LONG:] else sum(map(_bytes_in, value))
    if dataclasses.is_dataclass(value):
        return sum(_bytes_in(getattr(value, field.name)) for field in dataclasses.fields(value))
    return getattr(value, "nbytes", 0)
