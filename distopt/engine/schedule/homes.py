"""Which worker each island lives on."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

Homes: TypeAlias = Mapping[tuple[int, int], int]
"""By search and island, the worker."""


def spread_islands(islands: Sequence[int], workers: Collection[int], before: Homes) -> Homes:
    """Spreads each search's islands evenly, then all of them; a tie leaves one where it is.

    `islands` says how many each search has.
    """
    homes: dict[tuple[int, int], int] = {}
    overall = Counter[int]()
    for search, count in enumerate(islands if workers else ()):
        here = Counter[int]()
        previous = {island: before.get((search, island)) for island in range(count)}
        # Those that can stay choose first.
        for island, home in sorted(previous.items(), key=lambda item: item[1] not in workers):
            *_, worker = min((here[each], overall[each], each != home, each) for each in workers)
            homes[search, island] = worker
            here[worker] += 1
            overall[worker] += 1
    return homes
