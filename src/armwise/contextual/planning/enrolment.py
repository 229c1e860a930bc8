"""Simulated enrolments: real people leave more uncertainty than their expected information suggests."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.contextual.features import Features
from armwise.contextual.planning.policy import Policy
from armwise.contextual.planning.setting import Setting
from armwise.contextual.planning.uncertainty import Information
from armwise.core.arrays import Indices, Matrix, Vector

# Past this many people chance hardly matters, and each adds their expected information.
SIMULATED = 10_000
FOLDS = 10
# Evaluations of a person's uncertainty in one pass, over all the simulations.
EVALUATIONS = 8_000
# The fewest people worth setting aside for a lower bound.
LEAST = 50


class Enrolment:
    """One study's arrivals: some `rows` of `people` in random order, over and over, given arms in blocks."""

    def __init__(
        self, people: Features, probabilities: Matrix, rows: Indices, rng: np.random.Generator
    ) -> None:
        self.people, self.probabilities = people, probabilities
        self._rows = np.resize(rng.permutation(rows), SIMULATED)
        blocks = rng.random(-(-SIMULATED // people.arms))[:, None] + np.arange(people.arms) / people.arms
        self._chances = blocks.ravel() % 1
        # Taking the arms in order of share keeps their labels from changing who gets which.
        self._order = np.argsort(probabilities.mean(axis=0).round(6), kind="stable")

    def counts(self, first: int, last: int) -> tuple[Features, Vector]:
        """Those who arrive from `first` up to `last`, and how many like each of them get each arm."""
        rows, arms = self._arrivals(min(first, SIMULATED), min(last, SIMULATED))
        counts = np.eye(self.people.arms)[arms]
        if last > SIMULATED:
            expected = self.probabilities[self._rows] * ((last - max(first, SIMULATED)) / SIMULATED)
            rows, counts = np.concatenate([rows, self._rows]), np.vstack([counts, expected])
        return self.people.take(rows), counts

    def _arrivals(self, first: int, last: int) -> tuple[Indices, Indices]:
        rows = self._rows[first:last]
        edges = self.probabilities[rows][:, self._order].cumsum(axis=1)
        passed = edges[:, :-1] <= self._chances[first:last, None] * edges[:, -1:]
        return rows, self._order[passed.sum(axis=1)]


@dataclass(frozen=True, eq=False)
class Split:
    """Rows of the pool to enrol, others to judge on, and the information `held` without the judged."""

    enrolled: Indices
    judged: Indices
    held: Information


@dataclass(frozen=True, eq=False)
class Simulations:
    """Several splits of the pool. Each leaves out some of the data in hand and keeps the share `kept` of it.

    If `independent`, no judged person is in hand or enrolled in any split, so differences in uncertainty are
    independent from one person to the next.
    """

    pool: Features
    splits: list[Split]
    kept: float
    independent: bool

    @classmethod
    def of(cls, setting: Setting, independent: bool = True) -> "Simulations":
        people, rows = len(setting.pool), len(setting.held)
        repeats = FOLDS * int(np.clip(400 // setting.pool.dimension, 1, 4))
        aside = min(people - max(rows, people // 2), EVALUATIONS)
        if independent and setting.own_arms is None and aside >= LEAST:
            parts = np.array_split(np.arange(aside), max(repeats * aside // EVALUATIONS, 1))
            splits = [Split(np.arange(aside, people), part, setting.pooled) for part in parts]
            return cls(setting.pool, splits * (repeats // len(parts)), 1.0, independent=True)
        splits, kept = _folds(setting)
        return cls(setting.pool, splits * (repeats // len(splits)), kept, independent=False)

    def curve(self, policy: Policy, from_held: bool = False) -> "UncertaintyCurve":
        ridge = Information.ridge(self.pool)
        return UncertaintyCurve(self, policy, [split.held if from_held else ridge for split in self.splits])

    def in_hand(self) -> list[Matrix]:
        return self.uncertainties([split.held for split in self.splits])

    def uncertainties(self, informations: list[Information]) -> list[Vector]:
        """For each split, the uncertainty of the people it judges."""
        return [
            information.uncertainties(self.pool.take(split.judged))
            for split, information in zip(self.splits, informations, strict=True)
        ]

    def by_person(self, uncertainties: list[Vector]) -> Matrix:
        """Each judged person's mean over the splits that judge them."""
        judged = np.concatenate([split.judged for split in self.splits])
        counts = np.bincount(judged)
        means: Matrix = np.bincount(judged, np.concatenate(uncertainties))[counts > 0] / counts[counts > 0]
        return means

    def mean(self, uncertainties: list[Vector]) -> float:
        return float(self.by_person(uncertainties).mean())


class UncertaintyCurve:
    """Uncertainty as people enrol under one policy. The same people arrive under every policy."""

    def __init__(self, simulations: Simulations, policy: Policy, start: list[Information]) -> None:
        self.simulations, self._known = simulations, {0: [information.matrix for information in start]}
        probabilities, rng = policy.probabilities(simulations.pool), np.random.default_rng(1)
        self._enrolments = [
            Enrolment(simulations.pool, probabilities, split.enrolled, rng) for split in simulations.splits
        ]

    def uncertainties(self, size: float) -> list[Vector]:
        """After `size` people, of whom each split keeps its share."""
        last = round(size * self.simulations.kept)
        first = max(known for known in self._known if known <= last)
        arrivals = (enrolment.counts(first, last) for enrolment in self._enrolments)
        matrices = [
            matrix + people.moment(counts)
            for matrix, (people, counts) in zip(self._known[first], arrivals, strict=True)
        ]
        self._known = {0: self._known[0], first: self._known[first], last: matrices}
        return self.simulations.uncertainties([Information(matrix) for matrix in matrices])

    def mean(self, size: float) -> float:
        return self.simulations.mean(self.uncertainties(size))


def _folds(setting: Setting) -> tuple[list[Split], float]:
    """Cross-fitting: judge each fold on the others, without its own rows if it is in hand."""
    everyone, arms = np.arange(len(setting.pool)), setting.own_arms
    if len(everyone) == 1:
        return [Split(everyone, everyone, setting.pooled)], 1.0
    count = min(FOLDS, len(everyone))
    # Dealing out each arm in turn leaves every fold as balanced as the whole.
    order = everyone[:EVALUATIONS] if arms is None else np.argsort(arms[:EVALUATIONS], kind="stable")
    folds = [order[fold::count] for fold in range(count)]
    splits = [Split(np.delete(everyone, fold), fold, setting.pooled) for fold in folds]
    if arms is None:
        return splits, 1.0
    splits = [
        replace(split, held=setting.pooled.plus(-setting.pool.take(fold).gram(arms[fold])))
        for split, fold in zip(splits, folds, strict=True)
    ]
    return splits, 1 - len(order) / count / len(setting.held)
