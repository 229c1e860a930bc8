"""What a trial's figures rest on, and what a reader should know before trusting them."""

import numpy as np

from armwise.contextual.inference.means import LEAST_UNITS
from armwise.core.errors import listing
from armwise.results.analysis import Estimator
from armwise.study.analysis.trial import Trial
from armwise.study.evidence import left_out

CONCERNS = {
    "assumed": "Nothing says how the pilot was assigned, and these figures hold only if it was at random. "
    "If it was, add --randomized (or start with --trial).",
    "imbalance": "The covariates predict who got which arm, or the arms stray from their stated chances, "
    "more than randomisation should allow.",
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
    sample, settings, fit = trial.primary.sample, trial.ledger.settings, estimator(trial)
    arms, units = np.array(trial.ledger.arms, dtype=object), sample.units_by_arm()
    unsupported, apart = sample.unsupported() * (units > 0), int(trial.left_apart().sum())
    values, (_, codes, names) = sample.rows.features.values, trial.covariates
    varying = {names[code] for code in codes[np.ptp(values, axis=0) > 0]}
    dropped = [name for name in names if name in varying and name not in fit.covariates]
    dropped += [name for name in settings.strata if sample.stratified and not fit.strata]
    fitted, unit = units[trial.control] >= LEAST_UNITS, "cluster" if settings.cluster else "person"
    pilot = not trial.options.without_pilot and rows_left_out(trial).get("in the pilot")
    lines = {
        f"Nobody has an outcome on {listing(arms[units == 0])}, so there are no figures for that.": 0
        in units,
        f"Only one {unit} has an outcome on {listing(arms[units == 1])}, which is too few for figures.": 1
        in units,
        f"Some people had next to no chance of {listing(arms[unsupported > 0])} (up to "
        f"{unsupported.max():.1%} of them). The intervals allow any outcome for them "
        "there.": unsupported.any(),
        f"{apart:,} people could not have been given every arm, and are in none of the figures.": apart,
        f"The figures are not adjusted for {listing(dropped)}: there are too few people, or too few arms "
        "in each stratum.": dropped and fitted,
        "The pilot is in none of the figures, since nothing says that it was randomised. If it was, add "
        "--randomized.": pilot,
        f"Not every arm has been followed to the horizon of {settings.horizon or 0:g}, so the mean time is "
        f"up to {trial.horizon or 0:g}.": settings.horizon not in (None, trial.horizon),
    }
    return [line for line, holds in lines.items() if holds]


def assumptions(trial: Trial) -> list[str]:
    settings, people = trial.ledger.settings, trial.people
    lines = {
        "Arms were assigned at random. The figures rest on that, and not on the model.": True,
        "Where no probabilities were logged, everyone in a wave had the same chances.": np.isnan(
            people.planned
        )
        .all(axis=1)
        .any(),
        f'Clusters ("{settings.cluster}") are independent of each other.': settings.cluster,
        "One person's arm does not affect another's outcome.": not settings.cluster,
        "Among people alike in arm and covariates, those with no outcome are like the others.": not (
            people.observed.all()
        ),
        "Within an arm, when follow-up stops has nothing to do with the risk of the "
        "event.": people.censored.any(),
        "Recruited people are reweighted to stand for all the candidates.": np.ptp(trial.weights),
        "Each arm is compared among the people who were eligible for "
        "both.": not people.roster.available.all(),
    }
    return [line for line, holds in lines.items() if holds]


def rows_left_out(trial: Trial) -> dict[str, int]:
    people = trial.people
    pilot = len(trial.evidence.everyone) - len(people)
    return left_out(trial.ledger, people, people.observed) | ({"in the pilot": pilot} if pilot else {})
