"""Forward folds: each group of people is scored by what was learned from those before them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from armwise.contextual.inference.policy_value import Scorer
from armwise.contextual.inference.sample import Sample
from armwise.contextual.learning.choices import Choices
from armwise.contextual.learning.prior import TIED
from armwise.contextual.learning.ridge import ridge_rule
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.rule import Rule
from armwise.contextual.learning.shrinkage import Fit, shrink
from armwise.contextual.learning.terms import Terms
from armwise.contextual.learning.tree import Tree, grow
from armwise.core.arrays import Indices, Matrix, Vector

# The first share of the sample only teaches; the rest is scored in this many folds.
LEAD_IN, FOLDS = 0.25, 6
# A split must add this many outcome sds to the tree's predicted mean.
SPLIT_PRICE = 0.005


@dataclass(frozen=True, eq=False)
class Lesson:
    """What some rows teach: a rule, the arms' ranking, and the outcome `model` for the scores."""

    fit: Fit
    model: Rule
    rule: Rule
    choices: Choices

    def applied(self, rows: Rows) -> Choices:
        """The same choices for other people."""
        return replace(
            self.choices, scores=self.rule.scores(rows.features), available=rows.features.available
        )


@dataclass(frozen=True, eq=False)
class Teacher:
    """All the rows with an outcome, and how to learn from any of them. Each of `levels` has an intercept."""

    rows: Rows
    levels: Indices
    terms: Terms
    ridge: bool
    weights: Vector
    splitters: Matrix
    capacity: Vector

    def lesson(self, people: Indices, tied: float = TIED) -> Lesson:
        rows = replace(self.rows, waves=self.levels).take(people)
        fit = shrink(rows, self.terms, tied=tied)
        model = fit.rule(rows)
        rule = ridge_rule(rows) if self.ridge else model
        return Lesson(fit, model, rule, Choices.of(rule, rows.features, self.weights[people], self.capacity))

    def tree(self, lesson: Lesson, people: Indices) -> Tree:
        """For the people who taught this lesson."""
        choices = lesson.choices
        # To someone who cannot have it, a leaf's arm is worth what their fallback is.
        rank = np.argsort(choices.ranking)
        fallback = np.where(choices.available, rank, len(rank)).argmin(axis=1)
        instead = choices.scores[np.arange(len(people)), fallback, None]
        values = np.where(choices.available & choices.known, choices.scores, instead)
        price = SPLIT_PRICE * float(self.rows.outcomes[people].std())
        tree = grow(self.splitters[people], values, self.weights[people], price)
        return tree if tree.column is not None else Tree(int(choices.ranking[0]))


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The scored people, fold after fold, with each fold's choices and its tree's arms."""

    scorer: Scorer
    choices: list[Choices]
    tree: Matrix

    def table(self, choose: Callable[[Choices], Matrix]) -> Matrix:
        return np.vstack([choose(choices) for choices in self.choices])


def queue(rows: Rows, rng: np.random.Generator) -> Indices:
    """The clusters, or people, in the order in which they teach.

    Waves keep theirs, and the rest is chance.
    """
    count = int(rows.units.max()) + 1
    first_wave = np.full(count, rows.waves.max())
    np.minimum.at(first_wave, rows.units, rows.waves)
    return np.lexsort([rng.permutation(count), first_wave])


def deal(sample: Sample, rows: Rows, order: Indices) -> Indices:
    """Each row's fold, from 0."""
    scored = np.isin(order, rows.units[sample.positions])
    before = (np.cumsum(scored) - scored) / scored.sum()
    folds = np.empty(len(order), dtype=np.int64)
    folds[order] = np.searchsorted(np.linspace(LEAD_IN, 1, FOLDS + 1), before, side="right")
    return folds[rows.units]


def hold_out(teacher: Teacher, sample: Sample, folds: Indices, shuffled: Indices) -> HeldOut:
    """Score every fold but the first. `shuffled` is all the rows in random order."""
    own = folds[sample.positions]
    parts = [np.flatnonzero(own == fold) for fold in np.unique(own[own > 0])]
    predicted, choices, trees = [], [], []
    for part in parts:
        earlier, rows = shuffled[folds[shuffled] < own[part[0]]], sample.rows.take(part)
        lesson = teacher.lesson(earlier)
        tree = teacher.tree(lesson, earlier)
        predicted.append(lesson.model.scores(rows.features))
        choices.append(lesson.applied(rows))
        trees.append(choices[-1].plain(tree.assign(teacher.splitters[sample.positions[part]])))
    scored = sample.take(np.concatenate(parts))
    return HeldOut(Scorer(scored, scored.shifted(np.vstack(predicted))), choices, np.vstack(trees))
