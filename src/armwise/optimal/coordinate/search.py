"""The stages of a search: anneal among coarse settings, settle ties, and refine the settings of ranges.

Each takes and returns designs as (runs, designs, factors). Work is counted, never timed, so a seed repeats.
"""

import math
from dataclasses import replace

import numpy as np

from armwise.core.arrays import Matrix
from armwise.optimal.algebra import span
from armwise.optimal.coordinate.chains import Chains
from armwise.optimal.coordinate.objective import EQUAL, Objective
from armwise.optimal.coordinate.regions import SHORT_STEP, Region
from armwise.optimal.layout import one_block

DESIGNS = (3, 24)  # The fewest and most designs that are annealed together.
DESIGN_CELLS = 2200  # Between those, the designs times the columns times the factors.
TEMPERATURES = (0.08, 0.03)  # The first and last, for a design with no runs to spare.
WIDE = 6  # Past this many factors, the sweeps grow as their square.
DESCENT = 2  # The most sweeps at temperature 0.
STEPS = (0.2, 0.003)  # The first and last step of refining, as shares of a range.
REFINING = (5, 120)  # Its fewest sweeps, and its fewest moves of single runs.
PENALTIES = (0.03, 1.0)  # The designs' costs of aliasing, from least to most.
TIE_ROUNDS = 3
TIE_WORK = 3e9  # Multiplications past which the ties are left as they are.


def anneal(chains: Chains, effort: float = 1.0) -> Matrix:
    """Cool the designs, and then descend. A sweep moves each run along one factor, so more need more."""
    runs, _, factors = chains.points.shape
    sweeps = round(effort * max(factors, factors**2 / WIDE))
    # With more runs for each coefficient, one run's move matters less.
    for temperature in np.geomspace(*TEMPERATURES, sweeps) * min(1, chains.objective.rank / runs):
        chains.sweep(temperature)
    return descend(chains)


def descend(chains: Chains) -> Matrix:
    for _ in range(DESCENT):
        if not chains.sweep():
            break
    return chains.points


def explore(
    region: Region, objective: Objective, pins: Matrix, rng: np.random.Generator, effort: float
) -> Matrix:
    """Local optima among the coarse settings, from random starts."""
    count = int(np.clip(DESIGN_CELLS / (objective.width * pins.shape[1]), *DESIGNS))
    # Effort goes half into more designs and half into slower cooling.
    starts = region.starts(pins, objective.layout.blocks, math.ceil(count * math.sqrt(effort)) or 1, rng)
    return anneal(Chains(region, objective, starts, rng), math.sqrt(effort))


def refine(
    region: Region, objective: Objective, designs: Matrix, rng: np.random.Generator, effort: float
) -> Matrix:
    """The best designs after ever smaller steps along the ranges.

    The best on coarse settings need not gain the most, so the field is narrowed as the steps shrink.
    """
    objective = replace(objective, aliasing=None)
    runs, _, factors = designs.shape
    chains = Chains(region, objective, designs, rng)
    sweeps = math.ceil(math.sqrt(effort) * max(REFINING[0], factors - 1, REFINING[1] / runs))
    useful = math.inf
    for step in np.geomspace(*STEPS, sweeps):
        if step > useful:
            continue
        if chains.points.shape[1] > 1:
            losses = np.round(objective.scores(chains.points).loss / EQUAL)
            count = math.ceil(designs.shape[1] * (step / STEPS[0]) ** 0.7 / 2)
            # Designs of equal loss are mostly mirror images, so copies come last.
            copies = np.tril(losses[:, None] == losses, -1).any(axis=1)
            chains.points = chains.points[:, np.lexsort((losses, copies))[:count]]
        if not chains.sweep(step=step):
            useful = SHORT_STEP * step  # Nothing longer can help either.
    return chains.points


def settle(
    region: Region, objective: Objective, designs: Matrix, rng: np.random.Generator, effort: float
) -> Matrix:
    """The best of the designs, or one as efficient with fewer repeats or less aliasing.

    Equally efficient designs are seldom a move apart. So the search goes downhill for a while, under a
    penalty, and counts only if it comes back as efficient as before.
    """
    best = _best(objective, designs)
    runs, _, factors = best.shape
    omitted = objective.omitted
    work = 40 * DESIGNS[0] * runs * (1e5 + factors * objective.width * (objective.width + 2 * omitted))
    if not effort or work > TIE_WORK * effort or _settled(objective, best):
        return best
    count = int(np.clip(DESIGN_CELLS / ((objective.width + omitted / 2) * factors), *DESIGNS))
    penalties = np.geomspace(*PENALTIES, count) * min(1, objective.rank / runs)
    for _ in range(math.ceil(TIE_ROUNDS * effort)):
        if (folded := _folded(region, objective, best, rng)) is not None:
            if objective.rank > 1 + factors or objective.width > objective.rank:
                folded = descend(
                    Chains(region, objective, folded, rng, np.full(folded.shape[1], PENALTIES[0]))
                )
            if _settled(objective, best := _best(objective, best, folded)):
                break
        chains = Chains(region, objective, np.repeat(best, count, axis=1), rng, penalties)
        penalised = anneal(chains).copy()
        before = best
        best = _best(objective, best, penalised, descend(replace(chains, penalty=penalties / 100)))
        if _settled(objective, best) or np.array_equal(best, before):
            break
    return best


def _best(objective: Objective, *designs: Matrix) -> Matrix:
    together = np.concatenate(designs, axis=1)
    return together[:, [objective.scores(together).best()]]


def _settled(objective: Objective, design: Matrix) -> bool:
    scores = objective.scores(design)
    return bool(scores.aliasing[0] < EQUAL and not scores.repeats[0])


def _folded(region: Region, objective: Objective, best: Matrix, rng: np.random.Generator) -> Matrix | None:
    """Foldovers: half of the runs and their mirror images. No main effect then meets a second-order term."""
    runs, _, factors = best.shape
    if objective.aliasing is None or not objective.aliasing.foldable or region.held or runs < 2:
        return None

    def odd(points: Matrix) -> Matrix:
        return objective.columns(points) - objective.columns(region.mirrored(points))

    pins = np.full((runs + 8 * objective.rank + 32, factors), np.nan)
    seen = odd(region.starts(pins, np.arange(len(pins)), 1, rng)[:, 0])
    basis = span(seen * (np.abs(seen) > 1e-9)).basis * np.sqrt(len(seen))
    # The halves must estimate the odd terms, and leave room for the even ones.
    if not 0 < basis.shape[1] <= runs // 2 or objective.rank - basis.shape[1] > runs // 2:
        return None
    layout = one_block(runs // 2, np.empty((0, basis.shape[1])))
    halves = explore(
        region, Objective(lambda points: odd(points) @ basis, layout), pins[: runs // 2], rng, 2.0
    )
    folded = np.repeat(best, halves.shape[1], axis=1)
    order = np.argsort(objective.layout.blocks, kind="stable")
    folded[order[: 2 * len(halves) : 2]], folded[order[1::2]] = halves, region.mirrored(halves)
    return folded
