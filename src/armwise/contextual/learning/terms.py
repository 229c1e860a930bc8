"""The learner's own coordinates, in which one prior scale means the same for every covariate and arm.

Whatever the user's coding, the model is rewritten as person effects, arm effects that sum to zero over the
arms, and their products. So units, reference levels and the order of columns play no part.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armwise.contextual.features import Floats, Integers, Product
from armwise.contextual.learning.curves import WAVES, Curves
from armwise.optimal import span

# Past this many interaction terms, curves would cost more time than they could repay.
MOST_CURVED_TERMS = 1000


@dataclass(frozen=True, eq=False)
class Block:
    """The terms that one covariate adds, as a `straight` effect and as a `curved` departure from it."""

    covariate: int
    straight: Integers
    curved: Integers


@dataclass(frozen=True, eq=False)
class Terms:
    """Term j is `people(values)[:, person[j]] * arm[:, j]`, and person column 0 is the constant.

    `modelled` are the arm effects that the model has, and `stray` the rest of the differences between arms.
    The interactions, listed in `moderators`, come last, from position `base`.
    """

    curves: Curves
    transform: Floats
    person: Integers
    arm: Floats
    common: list[Block]
    modelled: Integers
    stray: Integers
    base: int
    moderators: list[Block]

    def people(self, values: Floats) -> Floats:
        return self.curves.expand(values) @ self.transform

    def coefficients(self, effects: Floats) -> Floats:
        """From one effect per term to a (columns of `curves.expand`, arms) matrix."""
        return self._loadings @ (effects[:, None] * self.arm.T)

    @cached_property
    def _loadings(self) -> Floats:
        return self.transform[:, self.person]


def terms_of(features: Product, covariates: Integers, flexible: bool) -> Terms:
    """The terms of the model in `features`; if `flexible`, also curves and stray arm effects."""
    groups = _covariate_groups(features.values, covariates)
    contrasts = {code: arm_contrasts(features.loadings[:, columns]) for code, (columns, _) in groups.items()}
    numeric = [code for code, (_, coding) in groups.items() if coding.shape[1] == 1]
    width = sum(coding.shape[1] * contrasts[code].shape[1] for code, (_, coding) in groups.items())
    curves = Curves.none()
    if flexible and width + WAVES * sum(contrasts[code].shape[1] for code in numeric) <= MOST_CURVED_TERMS:
        curves = Curves.of(features.values, np.array([groups[code][0][0] for code in numeric], dtype=int))
    transform, parts = _person_columns(features.values, covariates, groups, curves)

    person: list[Integers] = []
    arm: list[Floats] = []

    def add(columns: Integers, profiles: Floats) -> Integers:
        first = sum(map(len, person))
        person.append(np.repeat(columns, profiles.shape[1]))
        arm.append(np.tile(profiles, len(columns)))
        return first + np.arange(len(person[-1]))

    def block(part: Block, profiles: Floats) -> Block:
        return Block(part.covariate, add(part.straight, profiles), add(part.curved, profiles))

    constant = np.zeros(1, dtype=np.int64)
    common = [block(part, np.ones((features.arms, 1))) for part in parts]
    inside = arm_contrasts(features.loadings)
    modelled = add(constant, inside)
    stray = add(constant, _complement(inside) if flexible else inside[:, :0])
    base = sum(map(len, person))
    moderators = [block(part, contrasts[part.covariate]) for part in parts if contrasts[part.covariate].size]
    return Terms(
        curves, transform, np.concatenate(person), np.hstack(arm), common, modelled, stray, base, moderators
    )


def _covariate_groups(values: Floats, covariates: Integers) -> dict[int, tuple[Integers, Floats]]:
    """Each covariate's varying columns and their coding, leaving out any that repeats an earlier one."""
    centred = values - values.mean(axis=0)
    varying = np.ptp(values, axis=0) > 1e-12 * np.abs(values).max(axis=0)
    groups, bases = {}, []
    for code in np.unique(covariates[varying]).tolist():
        columns = np.flatnonzero(varying & (covariates == code))
        block = centred[:, columns]
        white = span(block).basis
        bases.append(block @ white)
        groups[code] = columns, _coding(block, white)
    if len(groups) < 2:
        return groups
    widths = np.array([basis.shape[1] for basis in bases])
    starts, stacked = np.cumsum(widths) - widths, np.hstack(bases)
    overlap = np.add.reduceat(np.add.reduceat((stacked.T @ stacked) ** 2, starts), starts, axis=1)
    repeats = np.tril(overlap > np.maximum.outer(widths, widths) - 1e-9, -1).any(axis=1)
    return {code: groups[code] for code, repeat in zip(groups, repeats, strict=True) if not repeat}


def _coding(block: Floats, white: Floats) -> Floats:
    """Scale a covariate so that unit coefficients give it an effect of unit variance.

    A category is whitened over its levels: over people, a rare level would be expected to matter most.
    """
    rank = white.shape[1]
    _, first = np.unique(block @ np.cos(np.arange(block.shape[1])), return_index=True)
    if len(first) != rank + 1:
        return white * math.sqrt(len(block) / rank)
    levels = block[first] - block[first].mean(axis=0)
    coding: Floats = span(levels).basis * np.sqrt(len(first) / rank)
    return coding


def _person_columns(
    values: Floats, covariates: Integers, groups: dict[int, tuple[Integers, Floats]], curves: Curves
) -> tuple[Floats, list[Block]]:
    """The map from `curves.expand` to centred person columns, and which of those belong to each covariate."""
    expanded = curves.expand(values)
    centre = expanded.mean(axis=0)
    identity = np.eye(len(centre))
    identity[0, 1:] = -centre[1:]
    first_wave = {int(covariates[c]): 1 + values.shape[1] + WAVES * i for i, c in enumerate(curves.columns)}
    pieces, parts, count = [identity[:, :1]], [], 1
    for code, (columns, coding) in groups.items():
        straight = identity[:, 1 + columns] @ coding
        curved = identity[:, :0]
        if code in first_wave:
            # Amplitudes that fall as 1/k are those of a random walk along the ranks.
            amplitudes = 1 / np.arange(1, WAVES + 1)
            curved = identity[:, first_wave[code] : first_wave[code] + WAVES] * amplitudes
            line, waves = (expanded @ straight)[:, 0], expanded @ curved
            curved = (curved - straight * (line @ waves) / (line @ line)) * 2
        middle, end = count + straight.shape[1], count + straight.shape[1] + curved.shape[1]
        parts.append(Block(code, np.arange(count, middle), np.arange(middle, end)))
        pieces += [straight, curved]
        count = end
    return np.hstack(pieces), parts


def arm_contrasts(loadings: Floats) -> Floats:
    """The differences between arms that `loadings` can express; unit coefficients give them unit variance."""
    profiles = loadings.reshape(len(loadings), -1)
    profiles = profiles[:, np.ptp(profiles, axis=0) > 1e-12 * np.abs(profiles).max(axis=0)]
    profiles = profiles - profiles.mean(axis=0)
    profiles = profiles / np.linalg.norm(profiles, axis=0)
    sizes, directions = np.linalg.eigh(profiles @ profiles.T)
    return _unit_variance(directions[:, sizes > 1e-12 * sizes[-1]])


def _complement(contrasts: Floats) -> Floats:
    taken = np.column_stack([np.ones(len(contrasts)), contrasts])
    return _unit_variance(np.linalg.svd(taken)[0][:, taken.shape[1] :])


def _unit_variance(orthonormal: Floats) -> Floats:
    scaled: Floats = orthonormal * np.sqrt(len(orthonormal) / max(orthonormal.shape[1], 1))
    return scaled
