"""What a trial's figures rest on, and what a reader should know before trusting them."""

from collections.abc import Iterator

import numpy as np

from armwise.contextual.inference.means import LEAST_UNITS
from armwise.core.arrays import Vector
from armwise.core.errors import listing
from armwise.results.analysis import Estimator
from armwise.study.analysis.trial import Trial
from armwise.study.evidence import left_out

# A value stands out if it holds this share of the variance of a covariate with more than so many values.
DOMINANT, MANY_VALUES = 0.8, 10

CONCERNS = {
    "assumed": "Nothing says how the pilot was assigned, and these figures hold only if it was at random. "
    "If it was, add --randomized (or start with --trial).",
    "imbalance": "The covariates predict who got which arm, or the arms stray from their stated chances, "
    "more than randomisation should allow. A covariate measured after the arm was given distorts the "
    "effect: start again without it.",
    "missing": "Over a fifth of the outcomes are missing or still awaited.",
    "uneven missing": "Outcomes are missing more often in some arms than in others.",
    "overlap": "Many people had little or no chance of some arm, so the data say little about it for them.",
    "few": "There are too few people, or too few clusters, to test a rule on.",
    "constant": "Everyone has the same outcome.",
}


def estimator(trial: Trial) -> Estimator:
    """Of the primary outcome's fit for the control."""
    means = trial.primary.means(np.arange(trial.primary.arms) == trial.control)[1]
    waves = len(np.unique(trial.primary.sample.rows.waves))
    if means is None:
        return Estimator((), (), waves, False, False, False, trial.horizon)
    used, names = means.adjustment, trial.covariates[2]
    return Estimator(
        covariates=tuple(names[code] for code in used.covariates),
        strata=trial.ledger.settings.strata if used.strata else (),
        waves=waves,
        own_slopes=used.own_slopes,
        logistic=used.logistic,
        weighted=bool(np.ptp(means.weights[means.weights > 0]) > 1e-6),
        horizon=trial.horizon,
    )


def cautions(trial: Trial) -> list[str]:
    return [*_about_arms(trial), *_about_adjustment(trial), *_about_people(trial)]


def _about_arms(trial: Trial) -> Iterator[str]:
    sample, arms = trial.primary.sample, np.array(trial.ledger.arms, dtype=object)
    units, unit = sample.units_by_arm(), "cluster" if trial.ledger.settings.cluster else "person"
    if 0 in units:
        yield f"Nobody has an outcome on {listing(arms[units == 0])}, so there are no figures for that."
    if 1 in units:
        yield f"Only one {unit} has an outcome on {listing(arms[units == 1])}, which is too few for figures."
    compared = (trial.primary.versus(arm, trial.control) for arm in range(len(arms)))
    if (
        np.count_nonzero(units >= LEAST_UNITS) > 1
        and len(np.unique(sample.rows.waves)) > 1
        and not any(compared)
    ):
        yield (
            "The arms were given in different waves of enrolment, so a difference between them could be one "
            "between the waves. Randomise a wave among them."
        )
    elif (unsupported := sample.unsupported() * (units > 0)).any():
        yield (
            f"Some people had next to no chance of {listing(arms[unsupported > 0])} (up to "
            f"{unsupported.max():.1%} of them). The intervals allow any outcome for them there."
        )


def _about_adjustment(trial: Trial) -> Iterator[str]:
    sample, strata, fit = trial.primary.sample, trial.ledger.settings.strata, estimator(trial)
    if sample.units_by_arm()[trial.control] < LEAST_UNITS:
        return
    values, (_, codes, names) = sample.rows.features.values, trial.covariates
    varying = {names[code] for code in codes[np.ptp(values, axis=0) > 0]}
    if dropped := [name for name in names if name in varying and name not in fit.covariates]:
        yield (
            f"The figures are not adjusted for {listing(dropped)}: there are too few people, or the values "
            "give the arm away."
        )
    if sample.stratified and not fit.strata:
        yield (
            f"The figures are not adjusted for {listing(strata)}: too few arms meet in each stratum. If "
            "whole groups got one arm, these intervals are too narrow: start again with --cluster."
        )
    wild = [names[code] for code, column in zip(codes, values.T, strict=True) if _dominated(column)]
    if wild := [name for name in fit.covariates if name in wild]:
        yield (
            f"One person's {listing(wild)} is so far from the others' that adjusting for it gains little. "
            "If it is an error, correct the table and start again."
        )


def _dominated(column: Vector) -> bool:
    """Whether one person accounts for most of a number's variance."""
    squares = np.square(column - column.mean())
    return bool(squares.max() > DOMINANT * squares.sum() and len(np.unique(column)) > MANY_VALUES)


def _about_people(trial: Trial) -> Iterator[str]:
    if apart := int(trial.left_apart().sum()):
        yield f"{apart:,} people could not have been given every arm, and are in none of the figures."
    if not trial.options.without_pilot and rows_left_out(trial).get("in the pilot"):
        yield (
            "The pilot is in none of the figures, since nothing says that it was randomised. If it was, add "
            "--randomized."
        )
    if (asked := trial.ledger.settings.horizon) not in (None, trial.horizon):
        yield (
            f"Not every arm has been followed to the horizon of {asked:g}, so the mean time is up to "
            f"{trial.horizon:g}."
        )


def assumptions(trial: Trial) -> Iterator[str]:
    people, cluster = trial.people, trial.ledger.settings.cluster
    yield "Arms were assigned at random. The figures rest on that, and not on the model."
    if np.isnan(people.planned).all(axis=1).any():
        yield "Where no probabilities were logged, everyone in a wave had the same chances."
    if cluster:
        yield f'Clusters ("{cluster}") are independent of each other.'
    else:
        yield "One person's arm does not affect another's outcome."
    if not people.observed.all():
        yield "Among people alike in arm and covariates, those with no outcome are like the others."
    if people.censored.any():
        yield "Within an arm, when follow-up stops has nothing to do with the risk of the event."
    if np.ptp(trial.weights):
        yield "Recruited people are reweighted to stand for all the candidates."
    if not people.roster.available.all():
        yield "Each arm is compared among the people who were eligible for both."


def rows_left_out(trial: Trial) -> dict[str, int]:
    people = trial.people
    pilot = len(trial.evidence.everyone) - len(people)
    return left_out(trial.ledger, people, people.observed) | ({"in the pilot": pilot} if pilot else {})
