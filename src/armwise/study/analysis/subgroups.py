"""The primary outcome's effects within named subgroups, and the test of whether they differ."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from armwise.contextual import Analysis
from armwise.contextual.inference.heterogeneity import interaction_p
from armwise.contextual.inference.rates import Scale
from armwise.core.errors import ArmwiseError, listing
from armwise.study.analysis.describing import described
from armwise.study.analysis.estimates import figures
from armwise.study.analysis.terms import Contrast
from armwise.study.analysis.trial import Trial
from armwise.study.planning.subgroups import groups
from armwise.tables import Column, match_labels


def named_columns(trial: Trial, names: Sequence[str]) -> list[Column]:
    columns = list(described(trial).values())
    places = match_labels(names, [column.name for column in columns])
    if (places < 0).any():
        known = (
            f"Those with values are {listing(column.name for column in columns)}"
            if columns
            else "It has none"
        )
        raise ArmwiseError(
            f'--by names "{names[int(places.argmin())]}", which is not one of the study\'s covariates or '
            f"strata. {known}. A subgroup's column must be given to `start` in --covariates."
        )
    return [columns[place] for place in dict.fromkeys(places.tolist())]


def subgroups(
    trial: Trial, columns: Sequence[Column], contrasts: Sequence[Contrast], title: str, scale: Scale
) -> pd.DataFrame:
    """Each subgroup gets the primary analysis to itself."""
    labels, effects, interactions = [], [], []
    for column in columns:
        values = trial.people.roster.values[column.name][trial.analysed]
        parts = [(group, inside) for group, inside in groups(column, values) if inside.any()]
        analyses = [Analysis(trial.primary.sample.take(inside)) for _, inside in parts]
        known = [contrast.weights for contrast in contrasts if trial.primary.effect(contrast.weights)]
        p = interaction_p(analyses, np.array(known), scale) if known else None
        for (group, inside), analysis in zip(parts, analyses, strict=True):
            labels += [(column.name, group, contrast.name, int(inside.sum())) for contrast in contrasts]
            effects += [analysis.effect(contrast.weights, scale) for contrast in contrasts]
            interactions += [np.nan if p is None else p] * len(contrasts)
    table = figures(trial, pd.DataFrame(labels, columns=["covariate", "group", title, "people"]), effects)
    return table.assign(p_interaction=trial.looks.p(np.array(interactions), trial.alpha))
