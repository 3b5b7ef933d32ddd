"""What the families of trees share."""

import math
from typing import ClassVar

from sklearn.utils import Tags

from distopt.models.base.rules import COUNT, Rule, is_whole, one_of
from distopt.models.family import Shape
from distopt.models.trees.bins import MOST_BINS
from distopt.models.trees.growing import SPLITTERS
from distopt.models.wrapped import Wrapping


class OnBins(Wrapping):
    splitter: str
    min_samples_leaf: int
    max_bins: int

    _has_plain_form = True
    _rules: ClassVar[dict[str, Rule]] = Wrapping._rules | {
        "splitter": one_of(*SPLITTERS),
        "max_leaf_nodes": Rule(lambda n: is_whole(n) and n >= 2, "a whole number, 2 or more"),
        "min_samples_leaf": COUNT,
        "max_bins": Rule(
            lambda n: is_whole(n) and 3 <= n <= MOST_BINS, f"a whole number from 3 to {MOST_BINS}"
        ),
    }

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _tree_work(self, shape: Shape, leaves: int, columns: float, rows: float) -> float:
        """With these shares of the columns and rows. `growing.py` counts the same steps."""
        leaves = min(leaves, 1 + shape.rows // (2 * self.min_samples_leaf))
        depth = 1.2 * math.log2(leaves)
        places = shape.numbers * min(self.max_bins, shape.rows // 2) + 2 * shape.indicators
        summing = 0.75 * rows * columns * shape.columns * (1 + depth / 4)
        return (
            shape.rows * (6 + 1.8 * depth + summing) + leaves * (2 * columns * places + 400) + 500
        )
