"""How trials compare, with one objective or several, and with or without constraints.

A trial is a row: a loss for each objective, then its excess over the constraints. The excess is
above zero if it is infeasible, and NaN if nothing is known. A failed trial's row is infinite.

The rule is Deb's (2000, doi:10.1016/S0045-7825(99)00389-8): less excess wins, and between equals,
Pareto dominance.
"""

import numpy as np

from distopt.arrays import Bools, Floats, Ints

ARCHIVE = 100
"""The most leaders that are kept."""


def covers(ours: Floats, theirs: Floats) -> Bools:
    """Whether each of our rows is at least as good as theirs. The arrays broadcast."""
    our_excess, their_excess = np.fmax(ours[..., -1], 0), np.fmax(theirs[..., -1], 0)
    no_worse = (ours[..., :-1] <= theirs[..., :-1]).all(axis=-1)
    return np.where(our_excess == their_excess, no_worse, our_excess < their_excess)


def places(losses: Floats) -> Floats:
    """One number for each row, which is lower than that of any row it beats; infinite if failed."""
    failed = np.isinf(losses[:, -1])
    if losses.shape[1] == 2 and not (losses[~failed, -1] > 0).any():
        return losses[:, 0].copy()
    covering = covers(losses[:, None], losses)
    return np.where(failed, np.inf, (covering & ~covering.T).sum(axis=0))


def leaders(losses: Floats, known: int = 0) -> Ints:
    """The rows that nothing beats, without repeats. The first `known` were the leaders before."""
    kept = np.arange(known)
    beaten = covers(losses[:known, None], losses[known:]).any(axis=0)
    for row in known + (~beaten & ~np.isinf(losses[known:, -1])).nonzero()[0]:
        if not covers(losses[kept], losses[row]).any():
            kept = np.append(kept[~covers(losses[row], losses[kept])], row)
    while len(kept) > ARCHIVE:
        kept = np.delete(kept, crowding(losses[kept]).argmax())
    return kept


def crowding(front: Floats) -> Floats:
    """For each leader, a number that is the lower the further off its neighbours are.

    The ends of the front have the lowest.
    """
    room = np.zeros(len(front))
    for column in front[:, :-1].T:
        order = column.argsort()
        halves = column[order] / 2  # Their differences cannot overflow.
        room[order[1:-1]] += (halves[2:] - halves[:-2]) / (halves[-1] - halves[0] or 1)
        room[order[[0, -1]]] += front.shape[1]
    return -room
