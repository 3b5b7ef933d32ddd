"""Forests and boosted trees in one array form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from distopt.arrays import Bools, Floats, Ints
from distopt.errors import InputError
from distopt.models.plain.part import Part
from distopt.models.plain.predictors import undo_link
from distopt.models.plain.sklearn_parts import fitted
from distopt.models.trees.nodes import NodeArrays, add_leaves, in_blocks
from distopt.models.trees.small_trees import SmallTrees

_STRAY_COLUMN = "a tree's column indices are out of range"


class Nodes(NamedTuple):
    """One tree, whose root is node 0. Every array has an entry for each node."""

    is_leaf: Bools
    columns: Ints
    thresholds: Floats
    missing_left: Bools
    left: Ints
    right: Ints
    values: Floats


@dataclass(frozen=True)
class Trees(Part):
    """The nodes of one tree after another. A row goes left if it is at most the threshold."""

    roots: Ints
    columns: Ints
    """The column that a node splits on, or -1 at a leaf."""
    thresholds: Floats
    missing_left: Bools
    children: Ints
    """Nodes by left and right. At a leaf, both are its row of `values`."""
    values: Floats

    @classmethod
    def of(cls, trees: Sequence[Nodes], **own_fields: Any) -> Self:
        sizes = [len(tree.is_leaf) for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        is_leaf, columns, thresholds, missing_left, left, right = (
            np.concatenate(each) for each in zip(*(tree[:-1] for tree in trees), strict=True)
        )
        children = np.column_stack([left, right]) + np.repeat(roots, sizes)[:, None]
        children[is_leaf] = np.arange(is_leaf.sum())[:, None]
        return cls(
            roots.astype(np.int32),
            np.where(is_leaf, -1, columns).astype(np.int32),
            thresholds,
            missing_left.astype(bool),
            children.astype(np.int32),
            np.concatenate([tree.values[tree.is_leaf] for tree in trees]),
            **own_fields,
        )

    def __post_init__(self) -> None:
        """The walk checks no bounds. Children come after their parent, so that it ends."""
        nodes, is_leaf = len(self.columns), self.columns[:, None] < 0
        least = np.where(is_leaf, 0, np.arange(nodes)[:, None] + 1)
        beyond = np.where(is_leaf, len(self.values), nodes)
        if not (
            self.thresholds.shape == self.missing_left.shape == (nodes,)
            and self.children.shape == (nodes, 2)
            and np.all((least <= self.children) & (self.children < beyond))
            and np.all((self.roots >= 0) & (self.roots < nodes))
        ):
            raise InputError("a tree's node indices are out of range")

    def _add_leaves(self, X: Floats, sums: Floats) -> Floats:
        if self._last_column >= X.shape[1] or sums.shape[1] % self.values.shape[1]:
            raise InputError(_STRAY_COLUMN)
        add_leaves(self._nodes, in_blocks(X), sums)
        return sums

    @cached_property
    def _last_column(self) -> int:
        return int(self.columns.max())

    @property
    def _nodes(self) -> NodeArrays:
        splits = self.columns, self.thresholds, self.missing_left, self.children
        return NodeArrays(self.roots, *splits, self.values)

    def _each(self) -> Iterator[Nodes]:
        for start, stop in zip(self.roots, [*self.roots[1:], len(self.columns)], strict=True):
            own = slice(start, stop)
            is_leaf, children = self.columns[own] < 0, self.children[own]
            values = np.zeros((stop - start, self.values.shape[1]))
            values[is_leaf] = self.values[children[is_leaf, 0]]
            left, right = np.where(is_leaf, -1, children.T - start)
            splits = self.columns[own], self.thresholds[own], self.missing_left[own]
            yield Nodes(is_leaf, *splits, left, right, values)


@dataclass(frozen=True)
class Forest(Trees, kind="forest"):
    """The mean of the trees, which see their inputs in single precision, as scikit-learn's do."""

    classes: int

    def __call__(self, X: Floats) -> Floats:
        with np.errstate(over="ignore"):
            rounded = X.astype(np.float32)
        means = self._add_leaves(rounded, np.zeros((len(X), self.classes or 1))) / len(self.roots)
        return means if self.classes else means[:, 0]

    def export(self, columns: int) -> Any:
        from sklearn.tree._tree import NODE_DTYPE, Tree  # Private: only an export may need it.

        known: dict[str, Any] = {"n_features_in_": columns, "n_outputs_": 1}
        if self.classes:
            known |= {"classes_": np.arange(self.classes), "n_classes_": self.classes}
        members = []
        for own in self._each():
            nodes = np.zeros(len(own.is_leaf), NODE_DTYPE)
            nodes["feature"], nodes["threshold"] = own.columns, own.thresholds
            nodes["left_child"], nodes["right_child"] = own.left, own.right
            nodes["missing_go_to_left"] = own.missing_left
            tree = Tree(columns, np.array([self.classes or 1], np.intp), 1)
            sizes = {"max_depth": _depth(own), "node_count": len(nodes)}
            tree.__setstate__(sizes | {"nodes": nodes, "values": own.values[:, None]})
            member = DecisionTreeClassifier() if self.classes else DecisionTreeRegressor()
            members.append(fitted(member, tree_=tree, **known))
        forest = (RandomForestClassifier if self.classes else RandomForestRegressor)(len(members))
        return fitted(forest, estimators_=members, **known)


@dataclass(frozen=True)
class Boosted(Trees, kind="boosted trees"):
    """The baselines plus the trees. In each round, every score has a tree of its own."""

    baselines: Floats
    link: str

    def __call__(self, X: Floats) -> Floats:
        if self._alone:
            return self._alone.total(X)
        return undo_link(self._add_leaves(X, np.tile(self.baselines, (len(X), 1))), self.link)

    @cached_property
    def _alone(self) -> "BoostedStack | None":
        return BoostedStack.of([self])

    def export(self, columns: int) -> Any:
        """A model fitted to zeros, whose private attributes then take these trees."""
        scores = len(self.baselines)
        if self.link == "logit":
            boosting, y = HistGradientBoostingClassifier(), np.arange(max(2, scores))
        else:
            loss = "poisson" if self.link == "log" else "squared_error"
            boosting, y = HistGradientBoostingRegressor(loss), np.arange(2)
        y = np.tile(y, 2)  # Labels that are nearly all distinct draw a warning.
        boosting.set_params(max_iter=1, early_stopping=False, random_state=0)
        blank = boosting.fit(np.zeros((len(y), columns)), y)._predictors[0][0]
        trees = []
        for own in self._each():
            nodes = np.zeros(len(own.is_leaf), blank.nodes.dtype)
            nodes["feature_idx"], nodes["num_threshold"] = own.columns.clip(0), own.thresholds
            nodes["left"], nodes["right"] = own.left.clip(0), own.right.clip(0)
            nodes["missing_go_to_left"], nodes["is_leaf"] = own.missing_left, own.is_leaf
            nodes["value"] = own.values[:, 0]
            trees.append(type(blank)(**vars(blank) | {"nodes": nodes}))
        rounds = [trees[at : at + scores] for at in range(0, len(trees), scores)]
        baselines = self.baselines[None]
        return fitted(
            boosting, max_iter=len(rounds), _predictors=rounds, _baseline_prediction=baselines
        )


@dataclass(frozen=True)
class BoostedStack:
    """Several `Boosted`, for which rows are binned once."""

    trees: SmallTrees
    baselines: Floats
    """Members by scores."""
    link: str
    last_column: int

    @classmethod
    def of(cls, members: Sequence[Boosted]) -> Self | None:
        """None unless the trees are small. The members have one link and as many scores."""
        baselines = np.stack([member.baselines for member in members])
        parts, scores, nodes, leaves, width = [], [], 0, 0, baselines.shape[1]
        for at, member in enumerate(members):
            children = member.children + np.where(member.columns[:, None] < 0, leaves, nodes)
            parts.append(member._nodes._replace(roots=member.roots + nodes, children=children))
            scores.append(at * width + np.arange(len(member.roots)) % width)
            nodes, leaves = nodes + len(member.columns), leaves + len(member.values)
        joined = NodeArrays(*map(np.concatenate, zip(*parts, strict=True)))
        trees = SmallTrees.of(joined, np.concatenate(scores))
        return cls(trees, baselines, members[0].link, int(joined.columns.max())) if trees else None

    def total(self, X: Floats) -> Floats:
        """Of the members' predictions."""
        if self.last_column >= X.shape[1]:
            raise InputError(_STRAY_COLUMN)
        sums = self.baselines.reshape(1, -1).repeat(len(X), axis=0)
        self.trees.add_leaves(X, sums)
        by_member = sums.reshape(-1, *self.baselines.shape).swapaxes(0, 1)
        return undo_link(by_member, self.link).sum(axis=0)


def _depth(tree: Nodes) -> int:
    depth, level = 0, np.zeros(1, dtype=np.intp)
    while len(splits := level[~tree.is_leaf[level]]):
        depth, level = depth + 1, np.concatenate([tree.left[splits], tree.right[splits]])
    return depth
