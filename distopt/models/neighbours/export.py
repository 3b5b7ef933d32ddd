"""Bagged neighbours in scikit-learn's parts, with the tie rule of `search`.

scikit-learn breaks ties by chance, so the members are handed distances that have none: the keys
that `search` sorts by, read as floats. Those differ from the distances only after 28 bits.
"""

from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from scipy.sparse import csr_matrix
from scipy.special import gammainccinv
from sklearn.metrics import pairwise_distances_chunked
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor, NearestNeighbors

from distopt.arrays import Floats, Ints
from distopt.models.neighbours.search import MAX_ROWS, TOUCHING, Vote
from distopt.models.plain.sklearn_parts import bagging_of, chain, classifier_of, regressor_of

CHUNK_MEGABYTES = 64
SHORT_LIST_CHANCE = 1e-15
"""That a member finds too few of its rows in a list, which scikit-learn would refuse."""


def export_members(
    vote: Vote, X: Floats, y: Floats, scales: Floats, counts: Ints, classes: int
) -> Any:
    """A fitted estimator for members that share `scales`. `counts` is rows by members."""
    drawn = counts.any(axis=1)
    X, y, counts = X[drawn], y[drawn], counts[drawn]
    rows = np.arange(len(y), dtype=np.int32)
    samples = [np.repeat(rows, own) for own in counts.T]
    members = [_member(vote, y[sample], classes) for sample in samples]
    lists = NearestNeighbors(n_neighbors=_list_length(vote.k, counts), metric="precomputed")
    from_distances = chain(
        partial(np.maximum, TOUCHING if vote.manhattan else TOUCHING**2),
        methodcaller("view", np.int64),
        methodcaller("__iadd__", MAX_ROWS // 2),
        methodcaller("__iand__", -MAX_ROWS),
        methodcaller("__ior__", rows),
        methodcaller("view", np.float64),
        partial(lists.fit(_no_distances(len(y))).kneighbors_graph, mode="distance"),
        bagging_of(members, samples, classes),
    )
    metric = "cityblock" if vote.manhattan else "sqeuclidean"
    steps = [
        partial(np.multiply, scales),
        partial(
            pairwise_distances_chunked, Y=X * scales, metric=metric, working_memory=CHUNK_MEGABYTES
        ),
        partial(map, from_distances.predict_proba if classes else from_distances.predict),
        list,
        np.concatenate,
    ]
    return classifier_of(steps, classes) if classes else regressor_of(steps)


def _member(vote: Vote, y: Floats, classes: int) -> Any:
    inverse = methodcaller("__pow__", -1.0 if vote.manhattan else -0.5)
    member = (KNeighborsClassifier if classes else KNeighborsRegressor)(
        vote.k, weights=inverse if vote.by_distance else "uniform", metric="precomputed"
    )
    return member.fit(_no_distances(len(y)), y.astype(np.intp) if classes else y)


def _no_distances(rows: int) -> csr_matrix:
    """Fitting on precomputed distances reads only how many rows there are, but needs one entry."""
    return csr_matrix(([0.0], ([0], [0])), shape=(rows, rows))


def _list_length(k: int, counts: Ints) -> int:
    """Enough even among the rows that were drawn least, as a member's count is about Poisson."""
    expected = np.sort(counts.mean(axis=1)).cumsum()
    enough = np.searchsorted(expected, gammainccinv(k, SHORT_LIST_CHANCE)) + 1
    return min(int(enough), len(counts))
