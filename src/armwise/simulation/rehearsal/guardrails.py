"""The outcomes that a simulated winner must keep within limits, and what covariates take out of the noise."""

from dataclasses import dataclass

import numpy as np

from armwise.core.arrays import Indices, Mask, Vector
from armwise.core.errors import ArmwiseError
from armwise.core.outcomes import zero_or_one
from armwise.search.sheets import sd_columns
from armwise.simulation.rehearsal.search_copy import SearchCopy
from armwise.tables import Table


@dataclass(frozen=True)
class Guardrail:
    """An outcome's true means, for the items and then the probes. Without an `sd` it is 0 or 1."""

    place: int
    means: Vector
    sd: float | None
    assumption: str


def guardrails(view: SearchCopy, truth: tuple[Table, Indices] | None) -> tuple[Guardrail, ...]:
    """One for each other outcome that a requirement names: from the truth, or else the results in hand."""
    places = sorted({requirement.outcome for requirement in view.task.goal.requirements} - {0})
    return tuple(_guardrail(view, place, truth) for place in places)


def meeting(view: SearchCopy, first: Vector, others: tuple[Guardrail, ...]) -> Mask:
    """The items that truly meet every requirement, given their `first` outcome's means."""
    goal, met = view.task.goal, view.task.items.allowed.copy()
    means = {0: first} | {other.place: other.means[: len(first)] for other in others}
    for requirement in goal.requirements:
        own = means[requirement.outcome]
        met &= requirement.slack(own, 0.0 if goal.control is None else own[goal.control]) >= 0
    return met


def unexplained(view: SearchCopy) -> float | None:
    """The share of the noise's variance that the covariates leave, if the results in hand can tell."""
    rows, width = view.results.pooled(view.results.sheets, view.results.points), len(view.settings.covariates)
    freedom, squares = (rows.counts - 1).sum(), rows.squares.sum()
    if freedom < 10 * width or not squares > 0:
        return None
    products = rows.products.sum(axis=0)
    explained = products[:, -1] @ np.linalg.lstsq(products[:, :-1], products[:, -1])[0]
    return float(np.clip((1 - explained / squares) * freedom / (freedom - width), 1e-6, 1))


def _guardrail(view: SearchCopy, place: int, truth: tuple[Table, Indices] | None) -> Guardrail:
    name, sd_name = view.settings.outcome_names[place], sd_columns(view.settings)[place]
    seen = view.observations.outcome(place)
    seen = seen.pooled(seen.points)
    if truth and name in truth[0]:
        means, origin = truth[0].numbers(name, blank=False)[truth[1]], "those in your table"
    elif len(seen):
        means = np.full(len(view.catalog.items), np.average(seen.means[:, 0], weights=seen.counts))
        origin = f"{means[0]:.3g} for every item, as in your results so far"
    else:
        raise ArmwiseError(f'The simulation needs the true means of "{name}". Give them in --truth.')
    sd = None
    if truth and sd_name in truth[0]:
        sd = float(np.sqrt(np.mean(truth[0].numbers(sd_name, blank=False) ** 2)))
    elif (seen.counts > 1).any() and not zero_or_one(seen.means[:, 0], seen.counts, seen.squares[:, 0]):
        sd = float(np.sqrt(seen.squares.sum() / (seen.counts - 1).sum()))
    elif means.min() < 0 or means.max() > 1:
        raise ArmwiseError(f'The simulation needs the noise of "{name}". Give --truth a column "{sd_name}".')
    noise = "it is 0 or 1" if sd is None else f"its noise has sd {sd:.3g}"
    return Guardrail(place, view.with_probes(means), sd, f'The true means of "{name}" are {origin}; {noise}.')
