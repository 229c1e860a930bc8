from itertools import product

import numpy as np
import pytest

from armwise.contextual import Tree
from armwise.contextual.learning.tree import grow


def test_the_tree_is_the_best_of_all_trees():
    rng = np.random.default_rng(0)
    splitters, values = rng.integers(3, size=(300, 3)).astype(float), rng.standard_normal((300, 3))
    cuts = [splitters[:, column] > cut for column, cut in product(range(3), (0.5, 1.5))]

    def best(people, depth):
        splits = [best(people & cut, depth - 1) + best(people & ~cut, depth - 1) for cut in cuts if depth]
        return max([values[people].sum(axis=0).max(), *splits])

    tree = grow(splitters, values, np.ones(300), price=1e-9)
    assert values[np.arange(300), tree.assign(splitters)].sum() == pytest.approx(best(np.ones(300, bool), 2))


def test_a_split_must_earn_its_price_and_its_threshold_is_round():
    age = np.tile(np.arange(20, 40, 2) + 0.123, 20)
    values = np.column_stack([np.zeros(200), np.where(age > 27, 0.1, -0.1)])
    assert grow(age[:, None], values, np.ones(200), price=0.05) == Tree(1)
    assert grow(age[:, None], values, np.ones(200), price=0.03).rounded(age[:, None]) == Tree(
        1, 0, 27, Tree(0), Tree(1)
    )


def test_a_blank_goes_below():
    assert Tree(0, 0, -5.0, Tree(0), Tree(1)).assign(np.array([[np.nan], [0.0]])).tolist() == [0, 1]
