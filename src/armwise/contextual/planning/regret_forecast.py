"""Regret against the number enrolled: draw θ from the posterior, simulate the planned study, learn, score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from armwise.contextual.features import Features
from armwise.contextual.learning import Posterior
from armwise.contextual.planning.enrolment import Enrolment
from armwise.contextual.planning.plan import Protocol, sketch_policy
from armwise.contextual.planning.policy import Policy
from armwise.contextual.planning.setting import Held, Setting
from armwise.contextual.planning.whitening import Whitening
from armwise.core.arrays import Counts, Matrix, Vector, as_count
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread

TRUTHS = 1_000
JUDGED = 400
# Small problems get more truths, up to about this many predictions for each enrolment.
EFFORT = 150_000
ERRORS = 48
BAND = (0.1, 0.9)
# The curve around a given size.
MULTIPLES = (0, 1 / 8, 1 / 4, 1 / 2, 1, 2, 4)
# Where no outcome says how much the arms differ, the prior's differences are also tried at these multiples.
# Small ones are the hardest to find with many people, and large ones cost the most with few.
STRETCHES = (0.5, 2, 4)


@dataclass(frozen=True, eq=False)
class Forecast:
    """How far the learned rule will fall short of the best rule, in the outcome's units.

    At each of `sizes`, `mean` is the forecast, from `low` to `high` is where 80% of studies land, `equal` is
    the forecast under equal randomisation, and `bound` is a ceiling that needs no guess at the effects.
    `regret` is the forecast at `size`; both are None if no allowed size reaches the regret asked for.
    """

    size: int | None
    regret: float | None
    best_size: int
    best_regret: float
    sizes: Counts
    mean: Vector
    low: Vector
    high: Vector
    equal: Vector
    bound: Vector


class _Regret(NamedTuple):
    mean: float
    low: float
    high: float
    bound: float


@one_thread()
def forecast_regret(
    setting: Setting,
    protocol: Protocol,
    posterior: Posterior,
    *,
    size: int | None = None,
    regret: float | None = None,
    design_effect: float = 1.0,
    policy: Policy | None = None,
) -> Forecast:
    """The curve around `size`, or out to the least size whose forecast is `regret`.

    A `policy` that has been planned for `size` need not be planned again.
    """
    if (size is None) == (regret is None) or not (regret is None or 0 < regret < np.inf):
        raise ArmwiseError(f"Give either a size or a positive regret, not size {size} and regret {regret}.")
    given = None if size is None else as_count(size, "size")
    studies = _Studies(setting, posterior, (1 - protocol.attrition) / design_effect)
    largest = max(protocol.largest(setting), size or 0)
    planned_for = cache(
        lambda people: (
            policy
            if policy and people == given
            else sketch_policy(setting, protocol, max(people, 1), posterior)
        )
    )
    limited = np.isfinite(protocol.places(setting)).any()
    plain = replace(protocol, shares=None)
    points: dict[int, _Regret] = {}
    equal: dict[int, _Regret] = {}

    def forecast(people: int) -> float:
        if people not in points:
            # Only a capacity makes the policy change much with the size.
            planned = planned_for(people if limited else given or 3 ** round(np.log(people + 1) / np.log(3)))
            points[people] = studies.run(planned, people)
            same = planned.is_equal or not people
            equal[people] = points[people] if same else studies.run(plain.even(setting, people), people)
        return points[people].mean

    guess = max(len(setting.held) // 4, setting.pool.dimension, 25)
    if regret is not None:
        size = _least(forecast, regret, guess, largest)
    sizes = sorted({min(round(multiple * (size or guess)), largest) for multiple in MULTIPLES})
    sizes = sorted(points) if size is None else sizes
    for people in sizes:
        forecast(people)
    mean, low, high, bound = np.array([points[people] for people in sizes]).T
    reached = None if size is None else points[size].mean
    curves = mean, low, high, np.array([equal[people].mean for people in sizes]), bound
    return Forecast(size, reached, sizes[-1], float(mean[-1]), np.array(sizes), *curves)


def _least(forecast: Callable[[int], float], regret: float, guess: int, largest: int) -> int | None:
    """Bracket the size, then close in: regret is nearly a power of the size, so interpolate in logarithms."""
    if forecast(0) <= regret:
        return 0
    low, high = 0, min(guess, largest)
    while forecast(high) > regret:
        if high == largest:
            return None
        low, high = high, min(int(high * np.clip(1.2 * forecast(high) / regret, 2, 16)), largest)
    while high - low > max(1, 0.02 * high) and forecast(high) < 0.99 * regret:
        share = np.log(forecast(low) / (0.995 * regret)) / np.log(forecast(low) / forecast(high))
        start = max(low, high / 8)
        middle = int(np.clip(start * (high / start) ** np.clip(share, 0.1, 0.9), low + 1, high - 1))
        low, high = (low, middle) if forecast(middle) <= regret else (middle, high)
    return high


class _Studies:
    """Simulated studies, with the same truths, people and noise at every size and under every policy.

    Outcomes enter only through Φᵀy, so that is drawn directly, and one enrolment serves many truths. All is
    in the learner's terms, so that the model's coding does not change the draws.
    """

    def __init__(self, setting: Setting, posterior: Posterior, counted: float) -> None:
        basis, self.posterior = posterior.in_terms()
        recoded = Whitening(basis)
        self.setting, self.people, self.counted = setting, recoded(setting.people), counted
        rng, dimension, arms = np.random.default_rng(2), self.people.dimension, self.people.arms
        enrolments = int(np.clip(600 // dimension, 1, 8))
        judged = min(JUDGED, 25 * posterior.fit.terms.transform.shape[1])
        count = max(min(TRUTHS // enrolments, 250), EFFORT // (judged * arms))
        truths = [self.posterior.draw(rng, count) for _ in range(enrolments)]
        self.noise = rng.standard_normal((enrolments, dimension, count))
        self.errors = rng.standard_normal(
            (enrolments, setting.pool.dimension + len(setting.held.by_wave()), ERRORS)
        )
        self.judged = [rng.permutation(len(setting.people))[:judged] for _ in range(enrolments)]
        self.gram, self.scores, self.awaited = _in_hand(
            replace(setting.held, features=recoded(setting.held.features))
        )
        self.worlds = _stretched(truths, self.posterior.mean, self.gram, self.people.take(self.judged[0]))

    def run(self, policy: Policy, size: int) -> _Regret:
        people, rng = self.people.take(slice(10 * JUDGED)), np.random.default_rng(3)
        probabilities, regrets, bounds = policy.probabilities(people), [], []
        for worlds, noise, errors, judged in zip(
            self.worlds, self.noise, self.errors, self.judged, strict=True
        ):
            enrolment = Enrolment(people, probabilities, np.arange(len(people)), rng)
            enrolled, counts = enrolment.counts(0, round(size * self.counted))
            gram = self.awaited + _centred(enrolled, counts)
            truths, luck = np.hstack(worlds), self.posterior.noise_sd * _root(gram) @ noise
            scores = self.scores[:, None] + gram @ truths + np.tile(luck, len(worlds))
            learned = self.posterior.refit(self.gram + gram, scores)
            regrets.append(_regrets(self.people.take(judged), truths, learned).reshape(len(worlds), -1))
            whitened = replace(self.setting.pool, values=enrolled.values, available=enrolled.available)
            information = self.setting.shifted.plus(whitened.moment(counts))
            bounds.append(_spread(self.setting.pool.take(judged), information.errors(errors)))
        regret, bound = max(np.hstack(regrets), key=np.mean), self.posterior.noise_sd * float(np.mean(bounds))
        # One more study, as bad as the bound, keeps a regret too rare to be drawn from passing for 0.
        mean = float((regret.sum() + bound) / (len(regret) + 1))
        low, high = np.quantile(regret, BAND)
        return _Regret(mean, min(low, mean), max(high, mean), bound)


def _stretched(truths: list[Matrix], centre: Vector, gram: Matrix, people: Features) -> list[list[Matrix]]:
    """Each set of truths and, if much of how the arms differ is unseen, copies with that part stretched.

    The directions that no outcome has touched can be scaled without contradicting any outcome.
    """
    values, vectors = np.linalg.eigh(gram)
    unseen = vectors[:, values <= 1e-9 * max(values[-1], 1e-300)]
    guesses = [unseen @ (unseen.T @ (draws - centre[:, None])) for draws in truths]
    matters = _spread(people, guesses[0]) > 0.5 * _spread(people, truths[0] - centre[:, None])
    return [
        [draws, *(draws + (stretch - 1) * guess for stretch in STRETCHES if matters)]
        for draws, guess in zip(truths, guesses, strict=True)
    ]


def _in_hand(held: Held) -> tuple[Matrix, Matrix, Matrix]:
    """ΦᵀΦ and Φᵀy of the outcomes seen, and ΦᵀΦ of those awaited, with each wave's intercept taken out."""
    dimension = held.features.dimension
    gram, scores, awaited = (
        np.zeros((dimension, dimension)),
        np.zeros(dimension),
        np.zeros((dimension, dimension)),
    )
    outcomes = np.full(len(held), np.nan) if held.outcomes is None else held.outcomes
    for rows in held.by_wave():
        people, given, seen = (
            held.features.take(rows),
            np.eye(held.features.arms)[held.arms[rows]],
            outcomes[rows],
        )
        known = ~np.isnan(seen)
        part = _centred(people, given * known[:, None])
        gram += part
        if known.any():
            scores += people.total(given * np.where(known, seen - seen[known].mean(), 0.0)[:, None])
        if not known.all():
            awaited += _centred(people, given * ~known[:, None])
    return gram, scores, awaited


def _centred(people: Features, counts: Vector) -> Matrix:
    total = people.total(counts)
    return people.moment(counts) - np.outer(total, total) / max(float(counts.sum()), 1.0)


def _root(gram: Matrix) -> Matrix:
    """A square root that changes smoothly with a Gram matrix that may be singular."""
    return np.linalg.cholesky(gram + np.diag(1e-7 * (gram.diagonal() + 1e-3 * gram.diagonal().max()) + 1e-9))


def _regrets(people: Features, truths: Matrix, learned: Matrix) -> Matrix:
    """For each truth, the mean shortfall of the arms that its learned θ picks."""
    barred = np.where(people.available, 0.0, -np.inf)[:, :, None]
    means, estimates = people.means(truths) + barred, people.means(learned) + barred
    picked = np.take_along_axis(means, estimates.argmax(axis=1)[:, None], axis=1)[:, 0]
    regrets: Matrix = (means.max(axis=1) - picked).mean(axis=0)
    return regrets


def _spread(people: Features, errors: Matrix) -> float:
    """E[max φᵀξ − min φᵀξ]: a greedy rule loses no more than that to estimation errors ξ, whatever θ is."""
    barred, shifts = np.where(people.available, 0.0, np.inf)[:, :, None], people.means(errors)
    return float(((shifts - barred).max(axis=1) - (shifts + barred).min(axis=1)).mean())
