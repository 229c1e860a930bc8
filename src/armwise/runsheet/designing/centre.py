"""Centre points: what their settings are, and which blocks they go in."""

import numpy as np

from armwise.core.arrays import Indices, Matrix
from armwise.core.errors import ArmwiseError, listing
from armwise.optimal.layout import deal
from armwise.optimal.ties import TIE
from armwise.regression.mixtures import Mixture
from armwise.space import Factor, Rules, Space
from armwise.space.rounding import round_within


def centre_runs(
    space: Space, points: Matrix, mixtures: list[Mixture], held: list[int], sizes: Indices, count: int
) -> tuple[Matrix, Indices]:
    """`count` points and their blocks. `points` are the candidates, or a sample of the space.

    They are dealt over the blocks, unless a number is held within blocks: then they fill as few as they can.
    """
    if not count:
        return points[:0], np.arange(0)
    if not space.numeric:
        raise ArmwiseError("--center needs a factor that is a number: labels have no middle. Leave it out.")
    packed = any(at in space.numeric for at in held)
    places = np.repeat(np.arange(len(sizes)), sizes)[:count] if packed else deal(sizes)[:count]
    labels = [at for at in range(len(space.factors)) if at not in space.numeric]
    middle, centres = _middle(space, points, mixtures), np.empty((count, len(space.factors)))
    for run, block in enumerate(places):
        options = points
        for mate in centres[:run][places[:run] == block][:1]:
            held_labels = [at for at in held if at in labels]
            options = points[(points[:, held_labels] == mate[held_labels]).all(axis=1)]
        # The labels used least in this block, and then anywhere, of those that may be run at the middle.
        trials = np.where(np.isin(np.arange(len(middle)), labels), options, middle)
        legal = space.rules.met(trials)
        if legal.any():
            options, trials = options[legal], trials[legal]
        weights = count * (places[:run] == block) + 1
        # Squared, so that two factors' labels do not keep each other's company.
        used = np.square((options[:, None, labels] == centres[:run, labels]).sum(axis=2)) @ weights
        nearest = (_distances(space, options, middle) + len(middle) * used).argmin()
        centres[run] = trials[nearest] if legal.any() else options[nearest]
        if space.complete:
            centres[run] = _listed(space, options[nearest], centres[run])
    _check_last_block(
        space, points, centres[-1], held, count - int(sizes[: places[-1] + 1].sum()) if packed else 0
    )
    return centres, places


def _middle(space: Space, points: Matrix, mixtures: list[Mixture]) -> Matrix:
    """Mid-range, moved onto each mixture's sum; or the points' mean, if the requirements rule that out."""
    factors = [Factor.between(f.name, f.low, f.high) if _two_levels(f) else f for f in space.factors]
    middle = np.array([factor.from_unit(np.array(0.5)) for factor in factors])
    for parts, total in mixtures:
        spans = np.array([factors[at].high - factors[at].low for at in parts])
        middle[parts] += spans * (total - middle[parts].sum()) / spans.sum()
    if not all(rule.holds(middle[None])[0] for rule in space.rules.required):
        middle = points.mean(axis=0)
    return round_within(factors, Rules(space.rules.required), middle[None])[0].ravel()


def _two_levels(factor: Factor) -> bool:
    return not factor.categorical and factor.count == 2


def _distances(space: Space, points: Matrix, middle: Matrix) -> Matrix:
    gaps = [
        space.factors[at].to_unit(points[:, at]) - space.factors[at].to_unit(middle[at])
        for at in space.numeric
    ]
    return np.asarray(np.square(gaps).sum(axis=0) + TIE * np.linspace(0, 1, len(points)))


def _listed(space: Space, nearest: Matrix, centre: Matrix) -> Matrix:
    """The nearest candidate; but a number with only two levels goes halfway between them."""
    mixed = np.where([_two_levels(factor) for factor in space.factors], centre, nearest)
    return mixed if space.rules.met(mixed[None])[0] else nearest


def _check_last_block(space: Space, points: Matrix, centre: Matrix, held: list[int], room: int) -> None:
    if room and space.complete and not (points[:, held] == centre[held]).all(axis=1).any():
        names = listing(space.names[at] for at in held)
        raise ArmwiseError(
            f"No candidate has {names} at the middle, so centre points must fill whole blocks. "
            f"Ask for {-room} more with --center, or add a middle level."
        )
