"""What a study's commands return. Figures are in the outcome's own units and direction, unless noted."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from armwise.results.base import Result

Goal = Literal["size", "worth", "regret", "effect", "power", "detectable"]


@dataclass(frozen=True)
class About:
    """The study that a result belongs to."""

    file: str | None
    outcome: str
    minimize: bool
    binary: bool
    arms: tuple[str, ...]
    covariates: tuple[str, ...]
    model: str
    cluster: str | None
    strata: tuple[str, ...]
    seed_sha256: str


@dataclass(frozen=True, repr=False)
class Assessment(Result):
    """What the `rows` people with an outcome are worth, in people assigned by the default policy.

    `worth_lower` holds with 95% confidence, and is None without a pool of other people. `capped` means that
    no row is wasted. Uncertainty is the standard error of a predicted outcome over the noise's sd.
    `curve` (people, optimal, equal) is the uncertainty left by a study begun from nothing.
    `arms` (arm, people, used, no_outcome, withdrawn, uncertainty) counts everyone who has an arm.
    `gaps` (covariate, group, share_of_pool, arm, uncertainty) lists the worst covered kinds of people.
    From here on, equal randomisation needs `equal_needs` people to match `further` optimally assigned ones.
    """

    rows: int
    worth: float
    worth_lower: float | None
    worth_paper: float
    capped: bool
    uncertainty: float
    curve: pd.DataFrame
    arms: pd.DataFrame
    gaps: pd.DataFrame
    further: int
    equal_needs: int
    equal_suffices: bool
    pool: int | None
    left_out: dict[str, int]
    assumptions: tuple[str, ...]
    about: About


@dataclass(frozen=True, repr=False)
class Plan(Result):
    """Enrol `size` more people, and give each arm its share. `entry` is None if nothing was stored.

    `goal` and `target` are what was asked for. `arms` has arm, share, people, lowest and highest (the range
    of one person's chance, among the eligible) and places (left under its capacity).
    `audit` (covariate, group, share_of_pool, arm, share) is each arm's share by subgroup.
    `regret` is the forecast shortfall of the learned rule from the best rule, and `curve` (people, regret,
    low, high, equal, bound) the same by size, with an 80% band, the forecast under equal randomisation and a
    ceiling that needs no guess at the effects. Both are None for a test, or without an `sd`.
    For the `guessed` arms, which have few outcomes, the forecast rests mostly on a prior.
    Equal randomisation needs `equal_needs` people to do as well, or None if no number would.

    A plan for a test has this `power` for this `effect` on its weakest comparison of arms, or of `terms`. An
    effect is `per_unit` of a number among the terms, or on the mean time up to a `horizon`.
    The goal "effect" finds the size, "power" the power, and "detectable" the effect. Covariates and strata
    are taken to remove the `explained` share of the variance. Where a small pilot supplied the noise, the
    power allows for an estimate with so few degrees of `freedom`.
    """

    size: int
    shares: dict[str, float]
    goal: Goal
    target: float
    method: str
    entry: int | None
    arms: pd.DataFrame
    audit: pd.DataFrame
    personal: bool
    equal_needs: int | None
    equal_suffices: bool
    regret: float | None
    curve: pd.DataFrame | None
    guessed: tuple[str, ...]
    effect: float | None
    power: float | None
    alpha: float
    margin: float | None
    control: str | None
    terms: tuple[str, ...]
    per_unit: bool
    horizon: float | None
    sd: float | None
    rate: float | None
    explained: float
    freedom: float | None
    clusters: int | None
    cluster_size: float | None
    correlation: float | None
    attrition: float
    design_effect: float
    floor: float | None
    rows: int
    left_out: dict[str, int]
    assumptions: tuple[str, ...]
    about: About


@dataclass(frozen=True, repr=False)
class Recorded(Result):
    """How many people one table changed. `entry` is None if none; `pending` counts the whole study.

    Those `blanked` had a stored value that --missing has now named as a code.
    """

    recorded: int
    corrected: int
    unchanged: int
    blank: int
    added: int
    pending: int
    entry: int | None
    blanked: int = 0


@dataclass(frozen=True, repr=False)
class Withdrawn(Result):
    """`arm` is the allocation that was kept, or None for someone who never had one."""

    id: str
    arm: str | None
    entry: int | None


@dataclass(frozen=True, repr=False)
class StudyStatus(Result):
    """Where the study stands. `assigned` counts those given an arm after the pilot, here or elsewhere.

    `arms` has arm, people, outcomes, pending, withdrawn and places; `waves` has wave, source, people and
    outcomes; `entries` (entry, time, kind, what, retracted) holds the latest of `entry_count` entries.
    `planned` is the current plan's size, of which `enrolled` have an arm. `seed` is None unless asked for.
    """

    people: int
    pilot: int
    assigned: int
    outcomes: int
    pending: int
    withdrawn: int
    planned: int | None
    enrolled: int
    rule: Literal["none", "current", "out of date"]
    arms: pd.DataFrame
    waves: pd.DataFrame
    entries: pd.DataFrame
    entry_count: int
    left_out: dict[str, int]
    seed: int | None
    about: About
